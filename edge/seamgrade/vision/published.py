"""The three published feature sets. Each gives one number for each of four intensity curves."""

import numpy as np

from seamgrade.arrays import Floats
from seamgrade.vision.straighten import COLUMNS, ROWS, SIDE

#: The first row of each strip and the row after its last: two strips on each side, clear of the thread.
STRIPS = ((SIDE - 12, SIDE - 6), (SIDE - 6, SIDE - 2), (SIDE + 2, SIDE + 6), (SIDE + 6, SIDE + 12))
HARMONICS = 40

_ROW, _COLUMN = np.arange(ROWS), np.arange(COLUMNS)
_STRIP_MEANS = np.array([(top <= _ROW) * (end > _ROW) / (end - top) for top, end in STRIPS], np.float32)
_WINDOW = np.abs(_COLUMN[:, None] - _COLUMN) <= 8
_LESS_MOVING_AVERAGE = (np.eye(COLUMNS) - _WINDOW / _WINDOW.sum(axis=0)).astype(np.float32)
_ANGLES = np.outer(_COLUMN, np.arange(1, HARMONICS + 1)) * (2 * np.pi / COLUMNS)
_COSINES, _SINES = (np.array([np.cos(_ANGLES), np.sin(_ANGLES)]) / COLUMNS).astype(np.float32)
#: The curve is drawn as if mid-grey cloth had one pixel for each grey level.
_PIXELS_PER_UNIT = 128
_DILATIONS = range(1, 9)
_LOG_DOT_AREAS = 2 * np.log(2 * np.array(_DILATIONS) + 1)
_SLOPE = np.polyfit(_LOG_DOT_AREAS, np.eye(len(_DILATIONS)), 1)[0].astype(np.float32)


def intensity_curves(patch: Floats) -> Floats:
    """(4, COLUMNS) each strip, averaged across its width."""
    return _STRIP_MEANS @ patch


def roughness(curves: Floats) -> Floats:
    """The mean absolute difference between each curve and its moving average."""
    mean: Floats = np.abs(curves @ _LESS_MOVING_AVERAGE).mean(axis=1)
    return mean


def magnitudes(curves: Floats) -> Floats:
    """(4, HARMONICS) of the Fourier coefficients, from the first harmonic on."""
    centred = curves - curves.mean(axis=1, keepdims=True)
    power: Floats = np.square(centred @ _COSINES) + np.square(centred @ _SINES)
    return np.sqrt(power)


def window_means(spectra: Floats, window: tuple[int, int]) -> Floats:
    """(n,) the mean of each row of magnitudes, from the window's first harmonic to its last."""
    means: Floats = spectra[:, window[0] - 1 : window[1]].mean(axis=1)
    return means


def fractal_dimension(curves: Floats) -> Floats:
    """From how the area S of each curve, dilated by a square, grows with the square's area E."""
    top = bottom = curves * _PIXELS_PER_UNIT
    areas = []
    for dilations in _DILATIONS:
        top = np.maximum(np.maximum(top[:, :-2], top[:, 2:]), top[:, 1:-1])
        bottom = np.minimum(np.minimum(bottom[:, :-2], bottom[:, 2:]), bottom[:, 1:-1])
        areas.append((top - bottom).mean(axis=1, keepdims=True) + (2 * dilations + 1))
    # S / E goes as E ** (-D / 2).
    slope: Floats = np.log(np.concatenate(areas, axis=1)) @ _SLOPE
    return 2 - 2 * slope
