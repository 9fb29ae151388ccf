"""Choosing a learner by cross-validation."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from seamgrade.arrays import Floats
from seamgrade.head import Head
from seamgrade_trainer.learning.examples import Examples, Learner, classify
from seamgrade_trainer.learning.folds import Split, shuffled_folds
from seamgrade_trainer.learning.kernel import KernelLsoc
from seamgrade_trainer.learning.logistic import fit_logistic
from seamgrade_trainer.learning.lsoc import OLS, ROBUST, TUNED, Lsoc

#: The steadiest on few samples first, since a near tie goes to the earlier.
CANDIDATES: dict[str, Learner] = {
    "lsoc-median": ROBUST,
    "logistic-ridge": partial(fit_logistic, alpha=1.0),
    "lsoc-balanced": TUNED,
    "logistic": fit_logistic,
    "lsoc-quantile": Lsoc(thresholds="quantile"),
    "lsoc": Lsoc(ordered=True),
    "ols": OLS,
    "kernel": KernelLsoc(),
}


def held_out_grades(learner: Learner, examples: Examples, split: Split) -> Floats:
    known, features = examples.take(split[0]), examples.features[split[1]]
    if len(known.grades) < 2:
        return np.full(len(features), known.grades[0] if len(known.grades) else examples.grades[0])
    return classify(learner(known), features)


def choose(
    candidates: Mapping[str, Learner], examples: Examples, splits: Sequence[Split]
) -> tuple[str, dict[str, float]]:
    """The name of the best candidate, and the cross-validated mean absolute error of each."""
    tested = examples.take(np.concatenate([test for _, test in splits]))
    errors = {
        name: np.abs(np.concatenate([held_out_grades(learner, examples, s) for s in splits]) - tested.labels)
        for name, learner in candidates.items()
    }
    means = {name: float(tested.mean(error)) for name, error in errors.items()}
    least = errors[min(means, key=lambda name: round(means[name], 9))]
    near_ties = (
        name for name, error in errors.items() if not gains(error - least, tested, standard_errors=0.5)
    )
    return next(near_ties), means


def gains(savings: Floats, tested: Examples, standard_errors: float) -> bool:
    """Whether the mean of the errors saved on each sample is above zero by that many standard errors."""
    mean = tested.mean(savings)
    variance = tested.mean(np.square(savings - mean)) / max(tested.weights.sum(), len(savings))
    return bool(mean > standard_errors * np.sqrt(variance) + 1e-9)


def fit_best(candidates: Mapping[str, Learner], examples: Examples) -> Head:
    name, _ = choose(candidates, examples, shuffled_folds(examples.labels, examples.specimens, 5, seed=0))
    return candidates[name](examples)
