"""Splitting samples for cross-validation."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from seamgrade.arrays import Floats
from seamgrade_trainer.learning.examples import Indices

#: The rows to learn from and the rows to test on.
Split: TypeAlias = tuple[Indices, Indices]


def consecutive_folds(
    strata: Floats | Indices, specimens: Indices | None = None, count: int = 5
) -> list[Split]:
    """Cut each stratum into `count` runs of whole specimens, in the order in which they are listed.

    Pictures taken one after another tend to be alike, so a shuffled split would flatter a model.
    """
    specimens = np.arange(len(strata)) if specimens is None else specimens
    _, firsts, specimen_of_row = np.unique(specimens, return_index=True, return_inverse=True)
    folds, turn = np.zeros(len(firsts), int), 0
    for members in _by_stratum(strata[firsts], np.argsort(firsts)):
        # The odd ones go to each fold in turn, which keeps the folds level when the strata are small.
        folds[members] = np.sort((turn + np.arange(len(members))) % count)
        turn += len(members)
    tested = (folds[specimen_of_row] == fold for fold in np.unique(folds))
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tested]


def shuffled_folds(
    strata: Floats, specimens: Indices | None, count: int, seed: int | None, most: int | None = None
) -> list[Split]:
    """Stratified splits of all the rows, or of `most` of them."""
    order = np.random.default_rng(seed).permutation(len(strata))[:most]
    splits = consecutive_folds(strata[order], None if specimens is None else specimens[order], count)
    return [(order[train], order[test]) for train, test in splits]


def stratified_draw(labels: Floats, specimens: Indices, size: int, random: np.random.Generator) -> Indices:
    """The rows of `size` random specimens: one of each grade, then the grades in proportion."""
    numbers, firsts = np.unique(specimens, return_index=True)
    turns = np.zeros(len(numbers))
    for members in _by_stratum(labels[firsts], random.permutation(len(numbers))):
        turns[members] = np.arange(len(members)) / len(members)
    drawn = np.lexsort((random.random(len(numbers)), turns))[:size]
    return np.flatnonzero(np.isin(specimens, numbers[drawn]))


def _by_stratum(strata: Floats | Indices, order: Indices) -> Iterator[Indices]:
    for stratum in np.unique(strata):
        yield order[strata[order] == stratum]
