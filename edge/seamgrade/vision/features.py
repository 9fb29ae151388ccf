"""Features of a straightened seam."""

import numpy as np

from seamgrade.arrays import Floats
from seamgrade.vision.settings import Pipeline
from seamgrade.vision.straighten import COLUMNS, Straightened

HARMONICS = 40
_ANGLES = 2 * np.pi * np.outer(np.arange(COLUMNS), np.arange(1, HARMONICS + 1)) / COLUMNS
_STRIPS = np.kron(np.eye(4), np.full(8, 1 / 8)).astype(np.float32)


def _blur(sigma: float) -> Floats:
    weights = np.exp(-0.5 * ((np.arange(COLUMNS)[:, None] - np.arange(COLUMNS)) / sigma) ** 2)
    return (weights / weights.sum(axis=0)).astype(np.float32)


_BANDS = [_blur(s) - _blur(2 * s) for s in (0.5, 1, 2, 4)]
_COS, _SIN = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)


def spectra(straightened: Straightened) -> Floats:
    """(4, HARMONICS): the `fft` features are the means of columns `first - 1` to `last - 1`."""
    curves = _STRIPS @ straightened.patch
    real, imaginary = curves @ _COS, curves @ _SIN
    return np.sqrt(real * real + imaginary * imaginary)


def measure(straightened: Straightened, pipeline: Pipeline) -> Floats:
    """The (d,) float32 features that `pipeline` names."""
    if pipeline.features == "fft":
        first, last = pipeline.fft_window
        return spectra(straightened)[:, first - 1 : last].mean(axis=1)
    bands = _BANDS if pipeline.features == "relief" else _BANDS[1:2]
    return np.concatenate(
        [np.sqrt((_STRIPS @ np.square(straightened.patch @ b)).mean(axis=1)) for b in bands]
    )


def worst_column(straightened: Straightened) -> int:
    return int((np.square(straightened.patch @ _BANDS[2]).sum(axis=0) @ _blur(6)).argmax())
