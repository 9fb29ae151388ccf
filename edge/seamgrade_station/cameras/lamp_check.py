"""Telling that one of two lamps has gone out, without a seam to look at. Grading has a finer test."""

from seamgrade.arrays import Frame

#: In grey levels, which rise about as the square root of the light.
DIMMEST_LAMP = 0.6
_DARK_LEVEL = 16


def brightness(frame: Frame) -> float:
    return float(frame[::8, ::8].mean())


def one_is_dark(frame_a: Frame, frame_b: Frame) -> bool:
    """Both dark is a matter of exposure, which grading refuses."""
    dimmer, brighter = sorted([brightness(frame_a), brightness(frame_b)])
    return brighter > _DARK_LEVEL and dimmer < DIMMEST_LAMP * brighter
