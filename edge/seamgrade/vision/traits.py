"""What a picture and its cloth are like, whatever the pucker."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from seamgrade.arrays import Floats
from seamgrade.vision.curves import POINTS, sample_band
from seamgrade.vision.frames import Working
from seamgrade.vision.seam import Seam
from seamgrade.vision.smoothing import local_mean
from seamgrade.vision.straighten import ROWS, SIDE

_ACROSS_THREAD = np.arange(-7, 8, dtype=np.float32)
_CLOTH_ROWS = np.r_[0 : SIDE - 4, SIDE + 4 : ROWS]
_PRINT = local_mean(POINTS, 1.5) - local_mean(POINTS, 8)
_GAP_POINTS = POINTS // 12


class Traits(NamedTuple):
    """All are logarithms, so a step of 0.1 is about 10 %."""

    brightness: float
    #: Of the thread's edges.
    sharpness: float
    #: Fine detail along the thread; that of the cloth; and how much more of it runs along than across.
    stitches: float
    weave: float
    grain: float
    #: Broad marks away from the seam.
    pattern: float
    thread_contrast: float
    #: How far the seam reaches across the picture, and how well its faintest stretch shows.
    extent: float
    continuity: float
    #: With two lamps: how much brighter the first frame is, and how much the two differ beyond that.
    lamp_balance: float
    lamp_contrast: float


def describe(working: Working, seam: Seam, bands: list[Floats]) -> Traits:
    """`working` and the first of `bands` are under the first lamp."""
    cloth = bands[0][_CLOTH_ROWS]
    level = cv2.mean(cloth)[0]
    across = _ACROSS_THREAD * working.pitch_px + seam.half_gauge_px
    thread = sample_band(working.pixels, seam.curve, across).astype(np.float32)
    steady = np.asarray(cv2.blur(thread, (1, 5)), np.float32)
    edges, line = (np.abs(_bend(steady.T, reach)).max(axis=0).mean() for reach in (1, 3))
    faintest = np.convolve(np.minimum(seam.presence, 1), np.ones(_GAP_POINTS), "valid").min() / _GAP_POINTS
    weave_along = _log(_size(_bend(cloth.T, 1)))
    weave_across = _log(sum(_size(_bend(side, 1)) for side in (cloth[: SIDE - 4], cloth[SIDE - 4 :])) / 2)
    balance = contrast = 0.0
    if len(bands) == 2:
        difference = bands[0] - bands[1]
        balance, contrast = cv2.mean(difference)[0], _log(cv2.meanStdDev(difference)[1].item())
    return Traits(
        brightness=level,
        sharpness=_log(edges) - _log(line),
        stitches=_log(_size(_bend(thread[:, 6:9].mean(axis=1), 1))) - _log(line),
        weave=(weave_along + weave_across) / 2,
        grain=weave_along - weave_across,
        pattern=_log(_size(cloth[[0, 1, -2, -1]] @ _PRINT)),
        thread_contrast=_log(line) - level,
        extent=_log(seam.extent),
        continuity=_log(faintest),
        lamp_balance=balance,
        lamp_contrast=contrast,
    )


def _bend(values: Floats, reach: int) -> Floats:
    """The second difference down the first axis."""
    middle = values[reach:-reach]
    return values[: -2 * reach] + values[2 * reach :] - middle - middle


def _size(values: Floats) -> float:
    return cv2.norm(values, cv2.NORM_L1) / values.size


def _log(value: float) -> float:
    return math.log(value + 1e-4)
