"""Thin lines, such as a row of stitches, among edges, folds and print."""

import cv2
import numpy as np

from seamgrade.arrays import Frame


def ridges(lanes: Frame, reach: int, bright: bool) -> Frame:
    """By how much each pixel is brighter (or darker) than both pixels `reach` to its left and right.

    An edge, or anything wider than twice the reach, gives nothing. The result lacks `reach` columns at
    each side.
    """
    left, centre, right = lanes[:, : -2 * reach], lanes[:, reach:-reach], lanes[:, 2 * reach :]
    if bright:
        return np.asarray(cv2.subtract(centre, cv2.max(left, right)), np.uint8)
    return np.asarray(cv2.subtract(cv2.min(left, right), centre), np.uint8)
