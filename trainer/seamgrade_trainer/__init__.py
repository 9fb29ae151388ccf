"""The trainer: data sets, ordinal learners, export, reports, rating and the simulator."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from seamgrade_trainer.estimators import LSOC, AutoOrdinal, KernelLSOC, OrdinalLogistic, OrdinalOLS

__all__ = ["LSOC", "AutoOrdinal", "KernelLSOC", "OrdinalLogistic", "OrdinalOLS"]


def __getattr__(name: str) -> object:
    # Loaded on use: scikit-learn takes longer to import than `train` takes to run.
    if name not in __all__:
        raise AttributeError(f"module 'seamgrade_trainer' has no attribute {name!r}")
    return getattr(import_module("seamgrade_trainer.estimators"), name)
