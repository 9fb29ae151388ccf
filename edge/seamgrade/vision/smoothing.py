"""Smoothing as fixed matrices, which NumPy and the ONNX graph can share."""

import numpy as np

from seamgrade.arrays import Floats


def _gaussian(size: int, sigma: float) -> tuple[Floats, Floats]:
    distance = np.arange(size, dtype=np.float64)[:, None] - np.arange(size)
    # Cut off, because weights too small for a normal float32 slow every product down.
    weights = np.exp(-0.5 * (distance / sigma) ** 2) * (np.abs(distance) <= 4 * sigma + 1)
    return distance, weights / weights.sum(axis=0)


def local_mean(size: int, sigma: float) -> Floats:
    """(size, size): `curve @ local_mean(...)` is the curve's Gaussian moving average."""
    return _gaussian(size, sigma)[1].astype(np.float32)


def local_line(size: int, sigma: float) -> Floats:
    """Like `local_mean`, but a straight line passes unchanged right up to its ends."""
    distance, weights = _gaussian(size, sigma)
    first, second = (weights * distance).sum(axis=0), (weights * distance**2).sum(axis=0)
    return np.asarray(weights * (second - first * distance) / (second - first**2), np.float32)
