"""The learners that `train --method` names."""

from functools import partial

from seamgrade_trainer.learning.examples import Learner
from seamgrade_trainer.learning.kernel import KernelLsoc
from seamgrade_trainer.learning.logistic import fit_logistic
from seamgrade_trainer.learning.lsoc import OLS, Lsoc
from seamgrade_trainer.learning.selection import CANDIDATES, TUNED, fit_best

# Few centres keep the model file small and grading quick.
_KERNEL = KernelLsoc(linear=TUNED, max_centres=64)

METHODS: dict[str, Learner] = {
    "tuned": TUNED,
    "lsoc": Lsoc(ordered=True),
    "ols": OLS,
    "logistic": partial(fit_logistic, alpha=1.0),
    "kernel": _KERNEL,
    "auto": partial(fit_best, {"tuned": TUNED} | CANDIDATES | {"kernel": _KERNEL}),
}
