"""A picture laid out for seeking lines in one direction."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from seamgrade.arrays import Floats, Frame
from seamgrade.vision.frames import Working

#: A route is straight for this many rows of a scan at a time: one leg.
LEG = 8
_ROW_UNITS = 4
#: A seam at the very edge has no cloth beside it to judge, and that is where a strip of table shows.
_SEARCHED_WIDTH = 0.9


class Scan(NamedTuple):
    """A picture turned so that one direction runs down it, and squeezed that way to quieten the weave."""

    lanes: Frame
    #: (2, 3) from a column and row of `lanes` to x and y in the picture.
    to_picture: Floats


def scan(working: Working, angle_deg: float, *, fine: bool) -> Scan:
    """Its columns are one unit apart."""
    (height, width), unit = working.pixels.shape, working.unit_px
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    length, breadth = width * abs(cos) + height * abs(sin), width * abs(sin) + height * abs(cos)
    rows = 2 * LEG * max(round(length / (LEG * _ROW_UNITS * unit)), 2)
    columns = 2 * round(breadth * _SEARCHED_WIDTH / unit / 2)
    step = length / rows
    down, over = step * (rows - 1) / 2, unit * (columns - 1) / 2 + 0.01  # off the tie between two pixels
    x, y = (width - 1) / 2 + sin * over - cos * down, (height - 1) / 2 - cos * over - sin * down
    across_x, across_y, down_x, down_y = -sin * unit, cos * unit, cos * step, sin * step
    turning = np.array([[across_x, down_x, x], [across_y, down_y, y]])
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LINEAR if fine else cv2.INTER_NEAREST)
    turned = cv2.warpAffine(working.pixels, turning, (columns, rows), flags=flags)
    lanes = cv2.addWeighted(turned[0::2], 0.5, turned[1::2], 0.5, 0)
    # Row r starts half a turned row before turned row 2r.
    to_picture = np.array([[across_x, 2 * down_x, x - down_x / 2], [across_y, 2 * down_y, y - down_y / 2]])
    return Scan(np.asarray(lanes, np.uint8), to_picture)
