"""LSOC with a Gaussian kernel, as ridge LSOC on Nystrom features."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from seamgrade.arrays import Floats
from seamgrade.head import Head
from seamgrade_trainer.learning.examples import Examples, standardising
from seamgrade_trainer.learning.lsoc import Lsoc, Solution
from seamgrade_trainer.learning.ridge import Ridge

#: The widths that leave-one-out chooses from.
_GAMMAS = (0.1, 0.4, 1.6)


class _Basis(NamedTuple):
    scale: Floats
    whitening: Floats
    ridge: Ridge


@dataclass(frozen=True, kw_only=True)
class KernelLsoc:
    """The kernel is exp(-gamma * the mean squared difference of the standardised features).

    Up to `max_centres` distinct samples it is exact; above, time and memory grow linearly.
    """

    linear: Lsoc = Lsoc(alpha="auto", anchor="variance", shrinkage=0.5, thresholds="median")
    gamma: float | Literal["auto"] = "auto"
    max_centres: int = 500

    def __call__(self, examples: Examples) -> Head:
        return self.solve(examples).head

    def solve(self, examples: Examples) -> Solution:
        centres = np.unique(examples.features, axis=0)
        if len(centres) > self.max_centres:
            centres = np.random.default_rng(0).choice(centres, self.max_centres, replace=False)
        scales = standardising(examples)[1]
        scales /= np.sqrt(max(np.count_nonzero(scales), 1))
        gammas = _GAMMAS if self.gamma == "auto" else (self.gamma,)
        bases = (_basis(examples, centres, scales * np.sqrt(gamma)) for gamma in gammas)
        basis = min(bases, key=lambda basis: round(basis.ridge.best_penalty(examples.grades)[1], 9))
        solution = self.linear.solve(basis.ridge)
        b = np.append(basis.whitening @ solution.head.b[:-1], solution.head.b[-1])
        return replace(solution, head=replace(solution.head, b=b, centres=centres, kernel_scale=basis.scale))


def _basis(examples: Examples, centres: Floats, scale: Floats) -> _Basis:
    """Features whose inner products are the kernel, so that ridge on them is kernel ridge."""
    strengths, axes = np.linalg.eigh(_kernel(centres * scale, centres * scale))
    real = strengths > 1e-8 * strengths.max()
    whitening = axes[:, real] / np.sqrt(strengths[real])
    features = _kernel(examples.features * scale, centres * scale) @ whitening
    return _Basis(scale, whitening, Ridge(replace(examples, features=features), standardise=False))


def _kernel(x: Floats, centres: Floats) -> Floats:
    return np.exp(2 * x @ centres.T - (x * x).sum(axis=1, keepdims=True) - (centres * centres).sum(axis=1))
