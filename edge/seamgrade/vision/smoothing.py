"""Smoothing as fixed matrices, which NumPy and the ONNX graph can share."""

import numpy as np

from seamgrade.arrays import Floats


def _gaussian(size: int, sigma: float, outputs: int | None) -> tuple[Floats, Floats]:
    distance = np.arange(size)[:, None] - np.linspace(0, size - 1, outputs or size)
    # Cut off, because weights too small for a normal float32 slow every product down.
    near = np.abs(distance) <= 4 * sigma + 1
    weights = np.zeros_like(distance)
    weights[near] = np.exp(-0.5 * (distance[near] / sigma) ** 2)
    return distance, weights / weights.sum(axis=0)


def local_mean(size: int, sigma: float, outputs: int | None = None) -> Floats:
    """(size, outputs): `curve @ local_mean(...)` is its Gaussian moving average, at evenly spaced places."""
    return _gaussian(size, sigma, outputs)[1].astype(np.float32)


def local_line(size: int, sigma: float, outputs: int | None = None) -> Floats:
    """Like `local_mean`, but a straight line passes unchanged right up to its ends."""
    distance, weights = _gaussian(size, sigma, outputs)
    first, second = (weights * distance).sum(axis=0), (weights * distance**2).sum(axis=0)
    return np.asarray(weights * (second - first * distance) / (second - first**2), np.float32)
