"""Where one class gives way to the next, from the class values z and the (M,) held-out outputs."""

import numpy as np

from seamgrade.arrays import Floats
from seamgrade_trainer.learning.class_values import ascending, midpoints
from seamgrade_trainer.learning.examples import Examples
from seamgrade_trainer.learning.logistic import calibrate


def at_quantiles(examples: Examples, z: Floats, outputs: Floats) -> Floats:
    """Each class is predicted as often as it occurs."""
    order = np.argsort(outputs)
    reached, wanted = examples.weights[order].cumsum(), examples.counts.cumsum()[:-1]
    sides = np.searchsorted(reached, np.outer([1 - 1e-12, 1 + 1e-12], wanted))
    thresholds: Floats = outputs[order].take(sides, mode="clip").mean(axis=0)
    return thresholds


def balanced(examples: Examples, z: Floats, outputs: Floats) -> Floats:
    """The midpoints of z, moved half way to what the outputs suggest: steady on few samples."""
    means = ascending(examples.class_means(outputs), 0.0, examples.counts)
    return midpoints(z) / 2 + (at_quantiles(examples, z, outputs) + midpoints(means)) / 4


def at_medians(examples: Examples, z: Floats, outputs: Floats) -> Floats:
    """Each output gets the median of its calibrated probabilities, for the least absolute error."""
    calibration = calibrate(examples, outputs)
    thresholds: Floats = (calibration.thresholds - calibration.b[1]) / calibration.b[0]
    return thresholds


RULES = {"quantile": at_quantiles, "balanced": balanced, "median": at_medians}
