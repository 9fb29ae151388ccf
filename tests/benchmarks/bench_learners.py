"""The ordinal learners against skordinal, mord and scikit-learn: time and memory."""

import tracemalloc
import warnings
from functools import partial
from itertools import product

import numpy as np
from sklearn.linear_model import LinearRegression

from seamgrade_trainer import LSOC
from tests.benchmarks.harness import Row, Skip, best_times


def ordinal_peers():
    try:
        from mord import LogisticAT
        from skordinal.classifiers import POM
    except ModuleNotFoundError as error:
        raise Skip(f"the peers need {error.name}, from the 'bench' extra") from error
    warnings.filterwarnings("ignore", module="mord")
    return {"skordinal POM": POM, "mord LogisticAT": LogisticAT}


def _problem(count, width, correlated=False):
    """Independent features are the best case for the peers, whose optimisers then need few steps."""
    random = np.random.default_rng(count)
    X = random.normal(size=(count, width))
    if correlated:
        X = X.cumsum(axis=1) / np.sqrt(np.arange(1, width + 1))
    output = X @ random.normal(size=width) + random.normal(0, width**0.5 / 3, count)
    return X, np.digitize(output, np.quantile(output, [0.2, 0.4, 0.6, 0.8]))


def _fit(learner, X, y):
    return learner().fit(X, y)


def _peak_mb(X, y):
    tracemalloc.start()
    LSOC().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def run(bench):
    X, y = _problem(1_000_000, 12)
    ours, theirs = best_times(partial(_fit, LSOC, X, y), partial(_fit, LinearRegression, X, y))
    yield Row("`LSOC().fit`, 1,000,000 x 12", ours, "LinearRegression", theirs, at_least_times_faster=3)
    tenth = _peak_mb(X[:100_000], y[:100_000])
    yield Row("Its peak memory", _peak_mb(X, y), "a tenth of the rows", tenth, at_most=11, unit="MB")

    peers = ordinal_peers()
    for (count, width, times), kind in product(
        [(325, 12, 4), (10_000, 40, 10)], ["independent", "correlated"]
    ):
        X, y = _problem(count, width, kind == "correlated")
        ours, *theirs = best_times(
            *(partial(_fit, each, X, y) for each in (LSOC, *peers.values())), repeats=9
        )
        seconds, name = min(zip(theirs, peers, strict=True))
        yield Row(
            f"`LSOC().fit`, {count:,} x {width}, {kind}", ours, name, seconds, at_least_times_faster=times
        )
