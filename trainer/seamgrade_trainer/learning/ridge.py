"""Least squares from features to class values, for any values and any ridge penalty, from one decomposition.

With W the weights and X centred, the objective is |W^1/2 (Sz - Xb)|^2 + alpha |b|^2.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from seamgrade.arrays import Floats
from seamgrade_trainer.learning.examples import Examples, Indices, inverse_deviations, standardising

#: Rows are summed in blocks that stay in the cache, so that the data is never copied whole.
_BLOCK_ROWS = 2048
#: The penalties that leave-one-out chooses from, for each unit of weight.
_PENALTIES = np.logspace(-6, 1.5, 16)


class Ridge:
    """With `standardise`, the penalty is on the weights of features scaled to unit variance."""

    def __init__(self, examples: Examples, *, standardise: bool = True) -> None:
        self.examples = examples
        self._total = float(examples.weights.sum())
        self._means = examples.mean(examples.features)
        count, width = examples.features.shape
        decompose = self._decompose_tall if count > width else self._decompose_wide
        self._scales, variances, axes, cross, products = decompose(standardise)
        real = variances > variances.max() * 1e-13
        #: (r,) and (d, r): the principal components that are more than rounding.
        self._variances, self._axes = variances[real], axes[:, real]
        self._cross = (self._axes.T * self._scales) @ cross
        self._shares = products.sum(axis=0) / self._total
        #: (K, K): z'Tz is the sum of squares of Sz about its mean.
        self.total_scatter: Floats = products - self._total * np.outer(self._shares, self._shares)

    def _blocks(self) -> Iterator[tuple[Floats, Floats]]:
        """Rows of W^1/2 X and W^1/2 S."""
        examples = self.examples
        weighted = (examples.weights != 1).any()
        for start in range(0, len(examples.labels), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            centred, memberships = examples.features[rows] - self._means, examples.memberships(rows)
            if weighted:
                roots = np.sqrt(examples.weights[rows, None])
                centred, memberships = centred * roots, memberships * roots
            yield centred, memberships

    def _decompose_tall(self, standardise: bool) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        width, classes = len(self._means), len(self.examples.grades)
        gram, cross, products = np.zeros((width, width)), np.zeros((width, classes)), np.zeros((classes,) * 2)
        for centred, memberships in self._blocks():
            gram += centred.T @ centred
            cross += centred.T @ memberships
            products += memberships.T @ memberships
        scales = inverse_deviations(self._means, gram.diagonal() / self._total)
        scales = scales if standardise else np.sign(scales)
        variances, axes = np.linalg.eigh(gram * np.outer(scales, scales))
        return scales, variances, axes, cross, products

    def _decompose_wide(self, standardise: bool) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """X'X would be larger than X."""
        centred, memberships = (np.concatenate(parts) for parts in zip(*self._blocks(), strict=True))
        scales = standardising(self.examples)[1]
        scales = scales if standardise else np.sign(scales)
        _, lengths, axes = np.linalg.svd(centred * scales, full_matrices=False)
        return scales, lengths**2, axes.T, centred.T @ memberships, memberships.T @ memberships

    def residual_scatter(self, alpha: float) -> Floats:
        """(K, K) G = S'S - S'HS: z'Gz is the objective's least value for class values z."""
        explained: Floats = (self._cross.T / (self._variances + alpha)) @ self._cross
        return self.total_scatter - explained

    def solve(self, z: Floats, alpha: float) -> Floats:
        """(d + 1,) b, the constant last. Of many exact solutions, that with the shortest weights."""
        weights = self._scales * (self._axes @ (self._cross @ z / (self._variances + alpha)))
        varying = self._scales > 0
        if not alpha and 0 < len(self._variances) < varying.sum():
            span = np.linalg.qr(self._axes[varying] / self._scales[varying, None])[0]
            weights[varying] = span @ (span.T @ weights[varying])
        return np.append(weights, self._shares @ z - self._means @ weights)

    def mean_squared_error(self, z: Floats, alpha: float) -> float:
        penalty = alpha * np.square(self._cross @ z / (self._variances + alpha)).sum()
        centred = z - z.mean()
        return max(float(centred @ self.residual_scatter(alpha) @ centred - penalty), 0.0) / self._total

    def best_penalty(self, z: Floats) -> tuple[float, float]:
        """The alpha with the least leave-one-out mean squared error, and that error."""
        alphas = _PENALTIES * self._total
        errors = self.examples.mean(np.square(self._held_out_residuals(z, alphas)))
        # Where penalties tie but for rounding, the strongest is taken.
        best = np.flatnonzero(errors <= errors.min() * (1 + 1e-9))[-1]
        return float(alphas[best]), float(errors[best])

    def held_out(self, z: Floats, alpha: float) -> Floats:
        """(M,) each sample's output when b is fitted without it, or without its specimen."""
        return self._memberships @ z - self._held_out_residuals(z, np.array([alpha]))[:, 0]

    def _held_out_residuals(self, z: Floats, alphas: Floats) -> Floats:
        """(M, alphas). Leaving out the rows g turns their residuals r into (I - H[g, g])^-1 r."""
        # The constant is one more component, which no penalty reaches.
        components = self._components
        inverses = np.vstack([1 / (self._variances[:, None] + alphas), np.full(len(alphas), 1 / self._total)])
        sums = np.append(self._cross @ z, self._total * self._shares @ z)
        residuals = (self._memberships @ z)[:, None] - components @ (sums[:, None] * inverses)
        weights = self.examples.weights
        leverages = np.minimum(weights, 1)[:, None] * (np.square(components) @ inverses)
        held_out: Floats = residuals / np.maximum(1 - leverages, 1e-9)
        for rows in self._shared_specimens:
            own, identity = components[rows], np.eye(rows.shape[1]) * (1 + 1e-9)
            weighted = (own * weights[rows, None]).transpose(0, 2, 1)
            for column, inverse in enumerate(inverses.T):
                kept = identity - (own * inverse) @ weighted
                held_out[rows, column] = np.linalg.solve(kept, residuals[rows, column, None])[..., 0]
        return held_out

    @cached_property
    def _memberships(self) -> Floats:
        return self.examples.memberships()

    @cached_property
    def _components(self) -> Floats:
        components = (self.examples.features - self._means) @ (self._scales[:, None] * self._axes)
        return np.column_stack([components, np.ones(len(components))])

    @cached_property
    def _shared_specimens(self) -> list[Indices]:
        """For each size above one, the (specimens, size) rows of the specimens with that many samples."""
        if (specimens := self.examples.specimens) is None:
            return []
        order = np.argsort(specimens, kind="stable")
        sizes = np.bincount(specimens)[specimens[order]]
        return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])]
