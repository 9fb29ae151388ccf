"""The window of harmonics that the `fft` features average."""

import numpy as np

from seamgrade.arrays import Floats


def best_window(spectra: Floats, labels: Floats) -> tuple[int, int]:
    """The first and last harmonic whose mean in (M, curves, harmonics) spectra best follows the labels."""
    pooled = spectra.mean(axis=1)
    pooled = pooled - pooled.mean(axis=0)
    # A window's sum is the difference of two running sums, so all their correlations come from one product.
    running = np.column_stack([np.zeros(len(pooled)), pooled.cumsum(axis=1)])
    products, with_labels = running.T @ running, running.T @ (labels - labels.mean())
    before, last = np.triu_indices(len(products), 1)
    variances = products[last, last] + products[before, before] - 2 * products[before, last]
    best = np.argmax(np.square(with_labels[last] - with_labels[before]) / np.maximum(variances, 1e-12))
    return int(before[best]) + 1, int(last[best])
