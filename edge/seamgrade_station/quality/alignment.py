"""Finding where a specimen lies in one picture, given where it lay in another."""

import math
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from seamgrade.arrays import Floats

_TURNS_DEG = np.linspace(-9, 9, 13)
_SCALES = np.linspace(0.88, 1.12, 13)


class Alignment(NamedTuple):
    #: Correlation of the two pictures once aligned.
    likeness: float
    #: As a fraction of the picture's long side.
    shift: float
    turn_deg: float
    scale: float
    #: (2, 3): from a place in the earlier picture to the same cloth in the later one.
    matrix: Floats


def middle(image: Floats) -> Floats:
    """The part of a picture that stays in view when the specimen is laid a little differently."""
    top, left = _margins(image)
    return image[top : image.shape[0] - top, left : image.shape[1] - left]


def align(earlier: Floats, later: Floats) -> Alignment:
    """Try every likely turn and scale. Feature matching would be misled by a weave, which repeats."""
    height, width = earlier.shape
    top, left = _margins(earlier)

    def attempt(turn_deg: float, scale: float) -> Alignment:
        matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), turn_deg, scale)
        turned = cv2.warpAffine(earlier, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
        likeness = cv2.matchTemplate(later, middle(np.asarray(turned, np.float32)), cv2.TM_CCOEFF_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(likeness)
        shift = np.array([x - left, y - top])
        moved = np.column_stack([matrix[:, :2], matrix[:, 2] + shift])
        return Alignment(best, math.hypot(*shift) / max(width, height), turn_deg, scale, moved)

    # A flat, straight seam looks much the same at any scale or place along it: prefer the least movement.
    return max(
        (attempt(float(turn), float(scale)) for turn, scale in product(_TURNS_DEG, _SCALES)),
        key=lambda found: found.likeness - 0.2 * (abs(found.scale - 1) + found.shift),
    )


def _margins(image: Floats) -> tuple[int, int]:
    return image.shape[0] // 5, image.shape[1] // 8
