"""The default features: how much the cloth's shading varies, by size of fold and distance from the seam.

Each measures a band-passed part of the patch, with the two sides pooled. So there are few weights to learn,
and turning or mirroring the picture changes no feature.
"""

import numpy as np

from seamgrade.arrays import Floats
from seamgrade.vision.smoothing import local_mean
from seamgrade.vision.straighten import COLUMNS, SIDE

#: Rows this near to the seam hold the thread.
_THREAD = 2
_CLOTH = SIDE - _THREAD
#: Under the noise of any camera; it keeps logarithms finite.
_FLOOR = 1e-4
#: Of a camera's tone curve. tanh(gamma * patch) is contrast in linear light, which follows the cloth's slope.
_GAMMA = 2.2


def _rows(first: int, end: int, weights: Floats) -> Floats:
    """A matrix that gives, for each side, the rows from `first` to `end` cells out, mixed by `weights`."""
    outward = np.pad(weights.T[first - _THREAD : end - _THREAD], ((0, 0), (_THREAD, 0)))
    nothing = np.zeros_like(outward)
    return np.block([[outward[:, ::-1], nothing], [nothing, outward]]).astype(np.float32)


def _across(sigma: float) -> Floats:
    return local_mean(_CLOTH, sigma)


def _along(finest: float, broadest: float) -> Floats:
    return local_mean(COLUMNS, finest) - local_mean(COLUMNS, broadest)


def _weights(ramp: int) -> Floats:
    """(COLUMNS, 1) that sum to 1, and fall away over `ramp` columns at each end."""
    weights = np.minimum(np.minimum(np.arange(COLUMNS), np.arange(COLUMNS)[::-1]) + 0.5, ramp)
    return np.asarray(weights[:, None] / weights.sum(), np.float32)


_DIMPLES, _SHORT_FOLDS, _ALL_FOLDS = _along(0.6, 1.5), _along(1, 2.5), _along(0.6, 10)
_SLIGHT, _LENGTHWISE, _OVER_A_FOLD = (local_mean(COLUMNS, sigma) for sigma in (0.6, 2, 3))
_AT_SEAM, _NEAR, _WIDE = _rows(2, 4, _across(0.7)), _rows(2, 4, _across(1.5)), _rows(2, 10, _across(1.5))
# Less the cloth further out, which cancels ribs, moire and whatever else does not start at the seam.
_ONLY_AT_SEAM = _rows(2, 3, _across(0.7)) - _rows(6, 7, _across(1.5))
_ONLY_NEAR = _rows(3, 4, _across(1)) - _rows(9, 10, _across(1.5))
_FAR, _FAR_SLIGHT = _rows(8, 16, np.eye(_CLOTH)), _rows(8, 16, _across(0.6))
_FAR_RIDGES = _rows(8, 16, _across(1) - _across(3))
# On real garments the ends hold cloth edges and back-tacks, so most features favour the middle.
_WHOLE, _MIDDLE = _weights(1), _weights(60)


def relief(patch: Floats) -> Floats:
    """The first is the lead: alone, it is nearly linear in the grade when the light is controlled."""
    at_seam = _AT_SEAM @ patch
    slope = np.sqrt(np.sqrt(_mean(np.square(_slopes(patch)), _WHOLE)))
    sizes = [
        _mean(np.square(np.minimum(_NEAR @ patch @ _ALL_FOLDS, 0)), _WHOLE),  # shadows
        _mean(np.square(_ONLY_NEAR @ patch @ _DIMPLES), _MIDDLE),
        np.square(_mean(np.abs(_ONLY_AT_SEAM @ patch @ _DIMPLES), _MIDDLE)),
        _mean(np.square(_FAR_RIDGES @ patch @ _LENGTHWISE), _MIDDLE),  # slanted folds and drape
        # The weave shows how much the light and the camera bring out any relief.
        np.square(_mean(np.abs(_FAR @ patch - _FAR_SLIGHT @ patch @ _SLIGHT), _WHOLE)),
    ]
    typical = [_typical(at_seam @ _SHORT_FOLDS), _typical(at_seam @ _ALL_FOLDS)]
    return np.concatenate([slope, np.log(np.concatenate(sizes) + _FLOOR**2), *typical])


def fold_strength(patch: Floats) -> Floats:
    """(COLUMNS,) how puckered each place along the seam is."""
    energy: Floats = np.square(_slopes(patch)).sum(axis=0) @ _OVER_A_FOLD @ _OVER_A_FOLD
    return np.sqrt(energy / len(_WIDE))


def _slopes(patch: Floats) -> Floats:
    return np.tanh(_WIDE @ patch @ _ALL_FOLDS * _GAMMA)


def _mean(values: Floats, weights: Floats) -> Floats:
    """(1,) over all rows, with the columns weighted."""
    total: Floats = (values @ weights).sum(axis=0)
    return total / values.shape[0]


def _typical(band: Floats) -> Floats:
    """The mean log energy: high where the whole seam puckers, and little moved by one fold or speck."""
    rows = band.shape[0] // 2
    each_side = np.square(band).reshape(2, rows, COLUMNS).sum(axis=1) / rows
    return _mean(np.log(each_side @ _OVER_A_FOLD + 100 * _FLOOR**2), _MIDDLE)
