"""The band of cloth around a seam, resampled so that the seam runs straight along its middle."""

import math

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
#: The blur's variance in px^2 is _BLUR * cell^2 - _SHARPENING / cell, which sharpens a thumbnail. Both are
#: set so that resized and cropped copies of real photographs keep their score.
_BLUR, _SHARPENING = 0.17, 0.24
#: Folds scale the light, so their logarithm is the same at any exposure and on any shade of cloth.
LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 2)


def row_offsets_px(seam: Seam) -> Floats:
    """Each row's distance from the seam. The cloth between two rows of stitching is left out."""
    cell_px = seam.curve.length_px / (COLUMNS - 1)
    offsets: Floats = _FROM_SEAM * cell_px + np.sign(_FROM_SEAM) * seam.half_gauge_px
    return offsets


def log_band(working: Working, seam: Seam) -> Floats:
    """(ROWS, COLUMNS) the logarithm of the brightness, equally sharp whatever the size of the frame."""
    cell_px, offsets_px = seam.curve.length_px / (COLUMNS - 1), row_offsets_px(seam)
    kernel = _kernel(_BLUR * cell_px**2 - _SHARPENING / cell_px)
    # Only the box around the band is worth filtering.
    points, margin = seam.curve.points, offsets_px.item(-1) + len(kernel)
    left, top = (max(int(least - margin), 0) for least in points.min(axis=1).tolist())
    right, bottom = (int(most + margin) for most in points.max(axis=1).tolist())
    box = cv2.sepFilter2D(working.pixels[top:bottom, left:right], -1, kernel, kernel)
    in_box = seam.curve._replace(points=points - np.array([[left], [top]], np.float32))
    band = sample_band(np.asarray(box, np.uint8), in_box, offsets_px)
    return np.asarray(cv2.LUT(cv2.transpose(band), LOGARITHM), np.float32)


def straighten(bands: list[Floats]) -> Floats:
    """With lamps at opposite ends, print and colour are alike in both bands and the folds are reversed."""
    return bands[0] if len(bands) == 1 else (bands[0] - bands[1]) / 2


def _kernel(variance: float) -> Floats:
    """A blur of this variance; a mild sharpening if it is negative."""
    if variance > 0.5:
        return np.asarray(
            cv2.getGaussianKernel(2 * math.ceil(2 * variance**0.5) + 1, variance**0.5), np.float64
        )
    side = max(variance, -0.4) / 2
    return np.array([side, 1 - 2 * side, side])
