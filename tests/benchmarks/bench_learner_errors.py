"""`AutoOrdinal` against skordinal and mord on public ordinal tables: mean absolute error."""

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.preprocessing import StandardScaler

from seamgrade_trainer import AutoOrdinal
from tests.benchmarks.bench_learners import ordinal_peers
from tests.benchmarks.harness import Row
from tests.support import shared_data

TABLES = ("swd", "era", "winequality-red", "automobile", "car")


def _mean_errors(name, learners):
    """Over 10 stratified 75/25 splits, with features standardised for the peers' sake."""
    table = np.loadtxt(shared_data("ordinal", f"{name}.csv"), delimiter=",", skiprows=1)
    X, y, errors = table[:, :-1], table[:, -1].astype(int) - 1, []
    for train, test in StratifiedShuffleSplit(10, test_size=0.25, random_state=0).split(X, y):
        scaled = StandardScaler().fit(X[train]).transform(X)
        guesses = [learner().fit(scaled[train], y[train]).predict(scaled[test]) for learner in learners]
        errors.append(np.abs(guesses - y[test]).mean(axis=1))
    return np.mean(errors, axis=0)


def run(bench):
    peers = ordinal_peers()
    pairs = []
    for table in TABLES:
        ours, *theirs = _mean_errors(table, [AutoOrdinal, *peers.values()])
        error, name = min(zip(theirs, peers, strict=True))
        pairs.append((ours, error))
        yield Row(f"`AutoOrdinal`'s error on {table}", ours, name, error, at_most=1.05, unit="classes")
    ours, theirs = np.mean(pairs, axis=0)
    yield Row("Its mean error", ours, "the better peer", theirs, at_most=1, unit="classes")
