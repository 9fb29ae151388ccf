"""The default features: how much the cloth's shading varies, by size of fold and distance from the seam.

Each is the logarithm of a band-passed part of the patch, with the two sides pooled. So there are few weights
to learn, and turning or mirroring the picture changes none of them.
"""

import numpy as np

from seamgrade.arrays import Floats
from seamgrade.vision.smoothing import local_mean
from seamgrade.vision.straighten import COLUMNS, SIDE

#: Rows this near to the seam hold the thread.
_THREAD = 2
_CLOTH = SIDE - _THREAD
#: Under the noise of any camera; it keeps the logarithm finite.
_FLOOR = 1e-4


def _rows(first: int, end: int, weights: Floats) -> Floats:
    """A matrix that gives, for each side, the rows from `first` to `end` cells out, mixed by `weights`."""
    outward = np.pad(weights.T[first - _THREAD : end - _THREAD], ((0, 0), (_THREAD, 0)))
    nothing = np.zeros_like(outward)
    return np.block([[outward[:, ::-1], nothing], [nothing, outward]]).astype(np.float32)


def _across(sigma: float) -> Floats:
    return local_mean(_CLOTH, sigma)


def _along(finest: float, broadest: float) -> Floats:
    return local_mean(COLUMNS, finest) - local_mean(COLUMNS, broadest)


_FINE, _MEDIUM, _ALL_FOLDS = _along(1, 2.5), _along(1.5, 4), _along(0.8, 10)
_AT_SEAM, _AT_SEAM_SHARP = _rows(2, 4, _across(1.5)), _rows(2, 4, _across(0.7))
_NEAR, _WIDE = _rows(2, 6, _across(1.5)), _rows(2, 9, _across(1.5))
_ONLY_AT_SEAM = _rows(3, 4, _across(1)) - _rows(9, 10, _across(1.5))
_RIDGED, _LENGTHWISE = _rows(3, 8, _across(1) - _across(3)), local_mean(COLUMNS, 2)
_FAR, _FAR_SOFT, _SOFT = _rows(8, 16, np.eye(_CLOTH)), _rows(8, 16, _across(0.6)), local_mean(COLUMNS, 0.6)
_OVER_A_FOLD = local_mean(COLUMNS, 6)


def relief(patch: Floats) -> Floats:
    return np.concatenate(
        [
            _log_rms(np.minimum(_AT_SEAM @ patch @ _ALL_FOLDS, 0)),  # shadows
            _log_rms(_WIDE @ patch @ _ALL_FOLDS),  # the largest folds count most
            _log_mean(_AT_SEAM_SHARP @ patch @ _MEDIUM),
            _log_mean(_NEAR @ patch @ _FINE),
            _log_mean(_ONLY_AT_SEAM @ patch @ _FINE),  # dimples that die out, unlike ribs and moire
            _log_mean(_RIDGED @ patch @ _LENGTHWISE),  # folds that slant or run with the seam
            # The weave shows how much the light and the camera bring out any relief.
            _log_mean(_FAR @ patch - _FAR_SOFT @ patch @ _SOFT),
        ]
    )


def fold_strength(patch: Floats) -> Floats:
    """(COLUMNS,) how puckered each place along the seam is."""
    strength: Floats = np.sqrt(np.square(_NEAR @ patch @ _ALL_FOLDS).mean(axis=0) @ _OVER_A_FOLD)
    return strength


def _log_mean(band: Floats) -> Floats:
    mean: Floats = np.abs(band).reshape(1, -1).mean(axis=1)
    return np.log(mean + _FLOOR)


def _log_rms(band: Floats) -> Floats:
    energy: Floats = np.square(band).reshape(1, -1).mean(axis=1)
    return np.log(energy + _FLOOR**2) / 2
