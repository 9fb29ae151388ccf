"""The learners of `seamgrade_trainer.learning` as scikit-learn classifiers. See docs/learners.md."""

from seamgrade_trainer.estimators.auto import AutoOrdinal
from seamgrade_trainer.estimators.least_squares import LSOC, KernelLSOC, OrdinalOLS
from seamgrade_trainer.estimators.logistic import OrdinalLogistic

__all__ = ["LSOC", "AutoOrdinal", "KernelLSOC", "OrdinalLogistic", "OrdinalOLS"]
