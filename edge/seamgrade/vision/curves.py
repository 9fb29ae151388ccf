"""Curves through a picture, and the pixels beside them."""

from typing import NamedTuple

import cv2
import numpy as np

from seamgrade.arrays import Floats, Frame
from seamgrade.vision.smoothing import local_line

POINTS = 192
_KNOTS = 48
_STEPS = np.linspace(0, 1, _KNOTS)
_SMOOTH = local_line(_KNOTS, 1, POINTS)
#: Normals follow only the broad sweep; on a tight bend they would cross within the band.
_HEADING = np.gradient(local_line(_KNOTS, 5, POINTS), axis=1)


class Curve(NamedTuple):
    #: (2, POINTS) float32 x and y, evenly spaced.
    points: Floats
    #: (2, POINTS) float32 unit vectors.
    normals: Floats
    length_px: float


def curve_through(corners: Floats) -> Curve:
    """A smooth curve along (2, n) corners."""
    travelled = np.zeros(corners.shape[1])
    np.add.accumulate(np.hypot(*(corners[:, 1:] - corners[:, :-1])), out=travelled[1:])
    length_px = travelled.item(-1)
    stops = _STEPS * length_px
    knots = np.array([np.interp(stops, travelled, axis) for axis in corners], np.float32)
    dx, dy = knots @ _HEADING
    return Curve(knots @ _SMOOTH, np.array([-dy, dx]) / np.sqrt(dx * dx + dy * dy), length_px)


def sample_band(picture: Frame, curve: Curve, offsets_px: Floats) -> Frame:
    """(points, offsets) the pixels at each offset along each normal."""
    steps = np.ones((2, len(offsets_px)), np.float32)
    steps[1] = offsets_px
    x, y = (np.array([curve.points, curve.normals]).reshape(2, -1).T @ steps).reshape(2, POINTS, -1)
    return np.asarray(cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT), np.uint8)


def distance_px(curve: Curve, other: Curve) -> float:
    """How far a typical point of `curve` is from the nearest point of `other`."""
    dx, dy = curve.points[:, ::8, None] - other.points[:, None]
    return float(np.median(np.hypot(dx, dy).min(axis=1)))
