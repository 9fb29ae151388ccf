"""The values z of the classes."""

import numpy as np

from seamgrade.arrays import Floats

#: Neighbours that are put in order stay this far apart, as a share of the mean step.
LEAST_STEP = 0.05


def with_fixed_ends(residual: Floats, total: Floats, even: Floats) -> Floats:
    """The z that minimises z'Gz with the ends of `even`; where many do, the one nearest to `even`."""
    strengths, axes = np.linalg.eigh(residual[1:-1, 1:-1])
    real = strengths > 1e-10 * total.trace()
    z = even.copy()
    z[1:-1] -= axes[:, real] @ (axes[:, real].T @ (residual[1:-1] @ even) / strengths[real])
    return z


def with_fixed_variance(residual: Floats, total: Floats, even: Floats) -> Floats:
    """The z that minimises z'Gz / z'Tz, scaled to lie nearest to `even`.

    Fixed ends reward crowding the inner classes together when the end classes are rare. This does not.
    """
    spreads, axes = np.linalg.eigh(total)
    real = spreads > 1e-10 * spreads.max()
    whitening = axes[:, real] / np.sqrt(spreads[real])
    errors, directions = np.linalg.eigh(whitening.T @ residual @ whitening)
    best = whitening @ directions[:, errors <= errors.min(initial=1) + 1e-9]
    z: Floats = best @ (best.T @ total @ even)
    return z + float(even.mean() - z.mean())


def ascending(values: Floats, least_step: float, weights: Floats | None = None) -> Floats:
    """The nearest values, by weighted least squares, that rise by at least `least_step` each."""
    ramp = least_step * np.arange(len(values))
    weights = np.ones(len(values)) if weights is None else weights
    pools: list[tuple[float, float, int]] = []
    for value, weight in zip((values - ramp).tolist(), weights.tolist(), strict=True):
        size = 1
        while pools and pools[-1][0] > value:
            earlier, earlier_weight, earlier_size = pools.pop()
            value = (value * weight + earlier * earlier_weight) / (weight + earlier_weight)
            weight, size = weight + earlier_weight, size + earlier_size
        pools.append((value, weight, size))
    pooled: Floats = np.repeat([pool[0] for pool in pools], [pool[2] for pool in pools])
    return pooled + ramp


def midpoints(values: Floats) -> Floats:
    return (values[1:] + values[:-1]) / 2
