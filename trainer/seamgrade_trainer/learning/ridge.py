"""Least squares from features to class values, for any values and any ridge penalty, from one decomposition.

With W the weights and X centred, the objective is |W^1/2 (Sz - Xb)|^2 + alpha |b|^2.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seamgrade.arrays import Floats
from seamgrade_trainer.learning.examples import Examples, Indices, inverse_deviations, standardising
from seamgrade_trainer.learning.sums import sums_of_products

#: Penalties for each unit of weight: those to choose from, and those to average over.
_WIDE_RANGE = np.logspace(-6, 1.5, 16)
_FIRM_RANGE = np.geomspace(0.003, 100, 10)


class Penalised(NamedTuple):
    """What some penalties do to r principal components, a column for each penalty."""

    alphas: Floats
    #: (r, penalties) the weight that a component gets for each unit of its sum of products with the target.
    gains: Floats
    #: (r, penalties) and for each unit of the lead feature's.
    pulls: Floats

    def mixed(self, shares: Floats) -> "Penalised":
        """One column, whose b is that mean of theirs."""
        return Penalised(
            self.alphas[None] @ shares, self.gains @ shares[:, None], self.pulls @ shares[:, None]
        )


class Ridge:
    """With `standardise`, the penalty is on the weights of features scaled to unit variance.

    `lead` is a feature that is known to be good alone: b is then drawn towards its fit, not towards zero.
    """

    def __init__(self, examples: Examples, *, standardise: bool = True, lead: int | None = None) -> None:
        self.examples = examples
        self._total = float(examples.weights.sum())
        count, width = examples.features.shape
        if count > width:
            self._means, gram, cross, products = sums_of_products(examples)
            scales = inverse_deviations(self._means, gram.diagonal() / self._total)
            self._scales = scales if standardise else np.sign(scales)
            variances, axes = np.linalg.eigh(gram * self._scales * self._scales[:, None])
        else:  # X'X would be larger than X.
            self._means, scales = standardising(examples)
            self._scales = scales if standardise else np.sign(scales)
            roots = np.sqrt(examples.weights[:, None])
            centred, memberships = (examples.features - self._means) * roots, self._memberships * roots
            cross, products = centred.T @ memberships, memberships.T @ memberships
            axes, lengths, _ = np.linalg.svd((centred * self._scales).T, full_matrices=False)
            variances = lengths**2
        real = variances > variances.max() * 1e-12
        #: (r,) and (d, r): the principal components that are more than rounding.
        self._variances, self._axes = variances[real], axes[:, real]
        self._lead = np.zeros(len(self._variances)) if lead is None else self._axes[lead]
        self._cross = (self._axes.T * self._scales) @ cross
        self._shares = products.sum(axis=0) / self._total
        #: (K, K): z'Tz is the sum of squares of Sz about its mean.
        self.total_scatter: Floats = products - self._total * self._shares[:, None] * self._shares

    def penalised(self, alpha: float) -> Penalised:
        """Towards zero, or towards the lead's own fit if there is a lead."""
        return self._penalised(np.array([alpha], float), to_lead=True)

    def best(self, z: Floats) -> tuple[Penalised, float]:
        """The penalty with the least leave-one-out mean squared error, and that error."""
        choices, errors = self._tried(z, _WIDE_RANGE)
        # Where penalties tie but for rounding, the strongest is taken.
        best = np.flatnonzero(errors <= errors.min() * (1 + 1e-9))[-1]
        return choices.mixed(np.eye(len(errors))[best]), float(errors[best])

    def averaged(self, z: Floats) -> Penalised:
        """A mean over penalties, by how likely each makes the held-out samples: steadier than the best."""
        choices, errors = self._tried(z, _FIRM_RANGE)
        # The square root of the likelihood, as leave-one-out errors are not independent.
        support = ((errors + 1e-300) / (errors.min() + 1e-300)) ** (-self._total / 4)
        return choices.mixed(support / support.sum())

    def residual_scatter(self, penalised: Penalised) -> Floats:
        """(K, K) G = S'S - S'HS: z'Gz is the objective's least value for class values z."""
        explained = self._cross.T @ self._coefficients(self._cross, penalised)
        residual: Floats = self.total_scatter - (explained + explained.T) / 2
        return residual

    def solve(self, z: Floats, penalised: Penalised) -> Floats:
        """(d + 1,) b, the constant last. Of many exact solutions, that with the shortest weights."""
        weights = self._scales * (self._axes @ self._coefficients(self._cross @ z[:, None], penalised)[:, 0])
        if not penalised.alphas[0] and 0 < len(self._variances) < np.count_nonzero(self._scales):
            varying = self._scales > 0
            span = np.linalg.qr(self._axes[varying] / self._scales[varying, None])[0]
            weights[varying] = span @ (span.T @ weights[varying])
        return np.concatenate([weights, [self._shares @ z - self._means @ weights]])

    def mean_squared_error(self, z: Floats, penalised: Penalised) -> float:
        centred, sums = z - z[0], self._cross @ z
        fit = self._coefficients(sums[:, None], penalised)[:, 0]
        error = centred @ self.total_scatter @ centred - fit @ (2 * sums - self._variances * fit)
        return max(float(error), 0.0) / self._total

    def held_out(self, z: Floats, penalised: Penalised) -> Floats:
        """(M,) each sample's output when b is fitted without it, or without its specimen."""
        if not penalised.alphas[0]:
            # A fit that passes through every sample leaves residuals of 0 / 0, and this is their limit.
            penalised = self.penalised(_WIDE_RANGE[0] * self._total)
        return self._memberships @ z - self._held_out_residuals(z, penalised)[:, 0]

    def _penalised(self, alphas: Floats, to_lead: NDArray[np.bool_] | bool) -> Penalised:
        gains = 1 / (self._variances[:, None] + alphas)
        pulls = to_lead * alphas * gains * self._lead[:, None] / self._total
        return Penalised(alphas, gains, pulls)

    def _tried(self, z: Floats, strengths: Floats) -> tuple[Penalised, Floats]:
        """With a lead, each strength is tried both towards its fit and towards zero."""
        to_lead = np.array([False, True] if self._lead.any() else [False])
        choices = self._penalised(
            strengths.repeat(len(to_lead)) * self._total, np.tile(to_lead, len(strengths))
        )
        return choices, self.examples.mean(np.square(self._held_out_residuals(z, choices)))

    def _coefficients(self, sums: Floats, penalised: Penalised) -> Floats:
        """The weights of the components, from their sums of products with a target."""
        coefficients: Floats = penalised.gains * sums + penalised.pulls * (self._lead @ sums)
        return coefficients

    def _held_out_residuals(self, z: Floats, penalised: Penalised) -> Floats:
        """(M, penalties). Leaving out the rows g turns their residuals r into (I - H[g, g])^-1 r.

        That is exact for ridge towards zero, and close towards a lead.
        """
        components, weights = self._components, self.examples.weights
        fitted = self._shares @ z + components @ self._coefficients(self._cross @ z[:, None], penalised)
        residuals = (self._memberships @ z)[:, None] - fitted
        pulled, leads = components @ penalised.pulls, components @ self._lead
        leverages = 1 / self._total + np.square(components) @ penalised.gains + pulled * leads[:, None]
        held_out: Floats = residuals / np.maximum(1 - np.minimum(weights, 1)[:, None] * leverages, 1e-9)
        for rows in self._shared_specimens:
            ones = np.ones((*rows.shape, 1))
            right = np.dstack([components[rows], leads[rows], ones]) * weights[rows, None]
            for column, gains in enumerate(penalised.gains.T):
                left = np.dstack([components[rows] * gains, pulled[rows, column], ones / self._total])
                held_out[rows, column] = _left_out(
                    left, right.transpose(0, 2, 1), residuals[rows, column, None]
                )
        return held_out

    @cached_property
    def _memberships(self) -> Floats:
        return self.examples.memberships()

    @cached_property
    def _components(self) -> Floats:
        components: Floats = (self.examples.features - self._means) @ (self._scales[:, None] * self._axes)
        return components

    @cached_property
    def _shared_specimens(self) -> list[Indices]:
        """For each size above one, the (specimens, size) rows of the specimens with that many samples."""
        if (specimens := self.examples.specimens) is None:
            return []
        order = np.argsort(specimens, kind="stable")
        sizes = np.bincount(specimens)[specimens[order]]
        return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])]


def _left_out(left: Floats, right: Floats, residuals: Floats) -> Floats:
    """(I - left right)^-1 residuals for a stack of each, through the smaller of the two square products."""
    size, rank = left.shape[1:]
    identity = np.eye(min(size, rank)) * (1 + 1e-9)
    solved: Floats
    if size <= rank:
        solved = np.linalg.solve(identity - left @ right, residuals)
    else:
        solved = residuals + left @ np.linalg.solve(identity - right @ left, right @ residuals)
    return solved[..., 0]
