"""The band of cloth around a seam, resampled so that the seam runs straight along its middle."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from seamgrade.arrays import Floats
from seamgrade.vision.curves import POINTS, sample_band
from seamgrade.vision.frames import Working
from seamgrade.vision.seam import Seam

#: Cells are square, so the patch reaches about a tenth of the seam's length to each side.
SIDE, COLUMNS = 18, POINTS
ROWS = 2 * SIDE
_FROM_SEAM = np.arange(ROWS, dtype=np.float32) - (ROWS - 1) / 2
_SOFTNESS_CELLS = 0.35
#: Folds scale the light, so their logarithm is the same at any exposure and on any shade of cloth.
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 2)


class Straightened(NamedTuple):
    #: (ROWS, COLUMNS) float32 shading, with the seam between the middle rows.
    patch: Floats


def row_offsets_px(seam: Seam) -> Floats:
    """Each row's distance from the seam. The cloth between two rows of stitching is left out."""
    cell_px = seam.curve.length_px / (COLUMNS - 1)
    offsets: Floats = _FROM_SEAM * cell_px + np.sign(_FROM_SEAM) * seam.half_gauge_px
    return offsets


def log_band(working: Working, seam: Seam) -> Floats:
    """(ROWS, COLUMNS) the logarithm of the brightness, equally sharp whatever the size of the frame."""
    cell_px = seam.curve.length_px / (COLUMNS - 1)
    kernel = _kernel((_SOFTNESS_CELLS * cell_px) ** 2 + 1 / 12 - working.softness)
    softened = np.asarray(cv2.sepFilter2D(working.pixels, -1, kernel, kernel), np.uint8)
    band = sample_band(softened, seam.curve, row_offsets_px(seam))
    return np.asarray(cv2.LUT(cv2.transpose(band), _LOGARITHM), np.float32)


def straighten(bands: list[Floats]) -> Straightened:
    """With lamps at opposite ends, print and colour are alike in both bands and the folds are reversed."""
    return Straightened(bands[0] if len(bands) == 1 else (bands[0] - bands[1]) / 2)


def _kernel(variance: float) -> Floats:
    """A blur of this variance; a mild sharpening if it is negative."""
    passes = max(math.ceil(2 * variance), 1)
    side = max(variance, -0.6) / (2 * passes)
    kernel = np.ones(1)
    for _ in range(passes):
        kernel = np.convolve(kernel, [side, 1 - 2 * side, side])
    return kernel
