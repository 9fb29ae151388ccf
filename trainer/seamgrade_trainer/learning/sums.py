"""All that least squares needs to know of the samples, from one pass over them."""

from typing import NamedTuple

import numpy as np

from seamgrade.arrays import Floats
from seamgrade_trainer.learning.examples import Examples

#: Rows are summed in blocks that stay in the cache, so that the data is never copied whole.
_BLOCK_ROWS = 1024


class Sums(NamedTuple):
    """With X less its (d,) means: X'WX (d, d), X'WS (d, K) and S'WS (K, K)."""

    means: Floats
    gram: Floats
    cross: Floats
    products: Floats


def sums_of_products(examples: Examples) -> Sums:
    sums = _about(None, examples)
    # Centring the sums and not the rows saves a third of the time, but loses digits far from the origin.
    if (sums.products.sum() * np.square(sums.means) > 100 * sums.gram.diagonal()).any():
        sums = _about(sums.means, examples)
    return sums


def _about(origin: Floats | None, examples: Examples) -> Sums:
    (count, width), classes = examples.features.shape, len(examples.grades)
    gram, cross, products = np.zeros((width, width)), np.zeros((classes, width)), np.zeros((classes, classes))
    weighted = (examples.weights != 1).any()
    for start in range(0, count, _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        x, memberships = examples.features[rows], examples.memberships(rows)
        if origin is not None:
            x = x - origin
        if weighted:
            roots = np.sqrt(examples.weights[rows, None])
            x, memberships = x * roots, memberships * roots
        gram += x.T @ x
        cross += memberships.T @ x
        if examples.ratings is not None:
            products += memberships.T @ memberships
    if examples.ratings is None:
        products = np.diag(examples.counts)
    counts = products.sum(axis=0)
    means = cross.sum(axis=0) / counts.sum()
    gram -= counts.sum() * means[:, None] * means
    np.fill_diagonal(gram, np.maximum(gram.diagonal(), 0))
    return Sums(
        means if origin is None else origin + means, gram, cross.T - means[:, None] * counts, products
    )
