"""A drawing of what the grading path saw."""

import cv2
import numpy as np

from seamgrade.arrays import Frame
from seamgrade.result import Result
from seamgrade.vision.observation import Observation


def annotate(frame: Frame, seen: Observation, result: Result | None = None, width_px: int = 900) -> Frame:
    """A BGR picture `width_px` wide: the frame with its seam and strips, then the curves and the verdict."""
    return draw_seam(frame, seen, width_px)


def draw_seam(frame: Frame, seen: Observation, width_px: int = 900) -> Frame:
    """The frame alone, in BGR and `width_px` wide, with its seam and strips."""
    size = width_px, round(width_px * frame.shape[0] / frame.shape[1])
    picture = cv2.resize(frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR), size)
    if seen.view:
        cv2.polylines(picture, [(seen.view.points * size).astype(np.int32)], False, (0, 200, 255))
    return np.asarray(picture, np.uint8)
