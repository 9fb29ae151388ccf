"""Frames as JPEG files, for people to look at."""

import cv2

from seamgrade.arrays import Frame


def thumbnail(frame: Frame, width_px: int) -> bytes:
    """A JPEG at most `width_px` wide."""
    height, width = frame.shape[:2]
    size = (width_px, max(1, round(height * width_px / width)))
    small = cv2.resize(frame, size, interpolation=cv2.INTER_AREA) if width > width_px else frame
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
