"""Curves through a picture, and the pixels beside them."""

from typing import NamedTuple

import cv2
import numpy as np

from seamgrade.arrays import Floats, Frame
from seamgrade.vision.smoothing import local_line

POINTS = 192
_STEPS = np.arange(POINTS, dtype=np.float64)
_SMOOTH = local_line(POINTS, 4)
#: Normals follow only the broad sweep; on a tight bend they would cross within the band.
_HEADING = np.gradient(local_line(POINTS, 20), axis=1)


class Curve(NamedTuple):
    #: (2, POINTS) float32 x and y, evenly spaced.
    points: Floats
    #: (2, POINTS) float32 unit vectors.
    normals: Floats
    length_px: float


def curve_through(corners: Floats) -> Curve:
    """A smooth curve along (2, n) corners."""
    x, y = corners
    travelled = np.zeros(len(x))
    np.cumsum(np.hypot(x[1:] - x[:-1], y[1:] - y[:-1]), out=travelled[1:])
    length_px = float(travelled[-1])
    stops = _STEPS * (length_px / (POINTS - 1))
    points = np.array([np.interp(stops, travelled, x), np.interp(stops, travelled, y)], np.float32)
    dx, dy = points @ _HEADING
    return Curve(points @ _SMOOTH, np.array([-dy, dx]) / np.hypot(dx, dy), length_px)


def sample_band(picture: Frame, curve: Curve, offsets_px: Floats) -> Frame:
    """(points, offsets) the pixels at each offset along each normal."""
    steps = np.array([np.ones_like(offsets_px), offsets_px])
    x, y = np.stack([curve.points, curve.normals], axis=2) @ steps
    return np.asarray(cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT), np.uint8)


def distance_px(curve: Curve, other: Curve) -> float:
    """How far a typical point of `curve` is from the nearest point of `other`."""
    dx, dy = curve.points[:, ::8, None] - other.points[:, None]
    return float(np.median(np.hypot(dx, dy).min(axis=1)))
