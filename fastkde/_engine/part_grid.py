"""Adds normal parts to a grid of three axes, each part only where it reaches."""

import math

import numpy as np

from .compile import Floats, frozen, jit
from .elementary import fast_exp
from .mixtures import Parts, prepared

#: In squared sds: how far a part reaches. It is then under 2e-7 of its own peak.
REACH = 31.0


@jit
def _span(axis: Floats, centre: float, sd: float, room: float) -> tuple[int, int]:
    """The indices within `sqrt(room)` sds of the centre."""
    half, first, stop = sd * math.sqrt(max(room, 0.0)), 0, 0
    for side in range(2):
        low, high, limit = 0, axis.size, centre + (2 * side - 1) * half
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if axis[middle] < limit else (low, middle)
        first, stop = stop, low
    return first, stop


@jit
def _add_parts(x: Floats, y: Floats, z: Floats, ready: Parts, out: Floats) -> None:
    for k in range(ready.weights.size):
        mean, factor = ready.means[k], ready.covariances[k]
        first, stop = _span(x, mean[0], factor[0, 0], REACH)
        for i in range(first, stop):
            u = (x[i] - mean[0]) / factor[0, 0]
            middle = mean[1] + factor[1, 0] * u
            low, high = _span(y, middle, factor[1, 1], REACH - u * u)
            for j in range(low, high):
                v = (y[j] - middle) / factor[1, 1]
                centre, used = mean[2] + factor[2, 0] * u + factor[2, 1] * v, u * u + v * v
                start, end = _span(z, centre, factor[2, 2], REACH - used)
                log, inverse, row = ready.weights[k] - used / 2, 1 / factor[2, 2], out[i, j]
                for step in range(end - start):
                    at = np.uint64(start + step)
                    row[at] += fast_exp(log - 0.5 * ((z[at] - centre) * inverse) ** 2)


def parts_on_grid(parts: Parts, axes: list[Floats]) -> Floats:
    """The density on the grid of up to three rising axes."""
    count, width = parts.means.shape
    spare = 3 - width
    covariances = np.tile(np.eye(3) / (2 * math.pi), (count, 1, 1))  # a spare axis has height 1
    covariances[:, spare:, spare:] = parts.covariances
    padded = Parts(
        parts.weights, np.pad(parts.means, ((0, 0), (spare, 0))), covariances, np.ones((count, 0))
    )
    x, y, z = map(frozen, [np.zeros(1)] * spare + axes)
    out = np.zeros((x.size, y.size, z.size))
    _add_parts(x, y, z, prepared(padded), out)
    return out.reshape([axis.size for axis in axes])
