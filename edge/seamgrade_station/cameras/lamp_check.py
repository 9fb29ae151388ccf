"""Telling from a pair of frames that one of two lamps has failed. Either way, relief would look flat."""

import cv2
import numpy as np

from seamgrade.arrays import Floats, Frame

#: In grey levels, which rise about as the square root of the light.
DIMMEST_LAMP = 0.6
_DARK_LEVEL = 16
_LEAST_SHADING_LEVELS = 0.6


def brightness(frame: Frame) -> float:
    return float(frame[::8, ::8].mean())


def one_is_dark(frame_a: Frame, frame_b: Frame) -> bool:
    """Both dark is a matter of exposure, which grading refuses."""
    dimmer, brighter = sorted([brightness(frame_a), brightness(frame_b)])
    return brighter > _DARK_LEVEL and dimmer < DIMMEST_LAMP * brighter


def lit_alike(frame_a: Frame, frame_b: Frame) -> bool:
    """The shadows did not change sides: a lamp is stuck on, or a dead one leaves the room's light."""
    a, b = _coarse(frame_a), _coarse(frame_b)
    difference = cv2.blur(a - b * ((a.mean() + 1) / (b.mean() + 1)), (7, 7))
    return float(difference[3:-3, 3:-3].std()) < _LEAST_SHADING_LEVELS


def _coarse(frame: Frame) -> Floats:
    step = max(min(max(frame.shape) // 300, min(frame.shape) // 8), 1)
    return frame[::step, ::step].astype(np.float32)
