"""The stretch of a seam that gets graded."""

from dataclasses import dataclass

import numpy as np

from seamgrade.arrays import Floats
from seamgrade.vision.curves import POINTS, Curve, curve_through
from seamgrade.vision.frames import Working
from seamgrade.vision.search import GATHERS_REACH, find_stitching
from seamgrade.vision.stitching import STATIONS

#: Left out at each end, where back-tacks, loose thread and the cloth's edge lie.
_END_SHARE = 0.03
#: Under this clarity, the thread's ends cannot be told from places where it is merely faint.
_CLEAR_ENOUGH_FOR_ENDS = 16.0
_LEAST_EXTENT = 0.25
_OVER_A_FEW_STITCHES = np.array([1, 2, 3, 4, 3, 2, 1], np.float32) / 16
_POINTS, _STATIONS = np.linspace(0, 1, POINTS), np.linspace(0, 1, STATIONS)


@dataclass(frozen=True, eq=False)
class Seam:
    #: Midway between the rows of stitching, if there are two.
    curve: Curve
    #: From the curve to each of two rows; 0 for one row.
    half_gauge_px: float
    #: False if only the gathers around it were found.
    thread_seen: bool
    #: False if another seam is in view too.
    alone: bool
    #: The share of its way across the picture that the seam covers.
    extent: float
    #: How strongly the thread shows at each point between its ends; about 1 where it is plain to see.
    presence: Floats


def find_seam(working: Working) -> Seam | None:
    stitching = find_stitching(working)
    if stitching is None:
        return None
    offsets, strength = stitching.follow()
    strength = np.convolve(strength, _OVER_A_FEW_STITCHES, "same")
    plain = np.sort(strength).item(2 * POINTS // 3) + 1e-3
    presence, first, last = strength / plain, 0, POINTS
    if stitching.clarity > _CLEAR_ENOUGH_FOR_ENDS:
        first, last = _ends(presence, least=min(0.1 + stitching.chance_strength() / plain, 0.4))
    if last - first < _LEAST_EXTENT * POINTS:
        return None
    to_middle = 0.0 if stitching.twin_column is None else (stitching.twin_column - stitching.column) / 2
    offsets_px = np.interp(_POINTS, _STATIONS, (offsets + to_middle) * working.unit_px)
    points = stitching.curve.points + stitching.curve.normals * offsets_px
    trim = round(_END_SHARE * (last - first))
    kept = slice(first + trim, last - trim)
    return Seam(
        curve=curve_through(points[:, kept]),
        half_gauge_px=abs(to_middle) * working.unit_px,
        thread_seen=stitching.reach != GATHERS_REACH,
        alone=stitching.alone,
        extent=(last - first) / POINTS,
        presence=presence[kept],
    )


def _ends(presence: Floats, least: float) -> tuple[int, int]:
    """The run of points in which the thread shows most above `least`."""
    gained = np.zeros(POINTS + 1)
    np.add.accumulate(np.minimum(presence, 1) - least, out=gained[1:])
    last = int((gained - np.minimum.accumulate(gained)).argmax())
    return int(gained[: last + 1].argmin()), last
