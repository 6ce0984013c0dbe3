"""One step of Newton's method within a box, from values on a stencil of finite differences."""

import math
from functools import cache

import numpy as np

from .compile import Floats, frozen, jit

#: The width of the differences, for numbers of about unit scale; and the longest step.
DIFFERENCE, LONGEST_STEP = 2e-4, 2.0


@cache
def stencil(size: int) -> Floats:
    """Columns of offsets: none, then both ways along each axis and each sum of two."""
    axes = np.eye(size)
    ways = [axes[i] + axes[j] * (j < i) for i in range(size) for j in range(i + 1)]
    return frozen(
        DIFFERENCE * np.array([0 * axes[0], *(s * way for way in ways for s in (1, -1))]).T
    )


@jit
def _bend(values: Floats, i: int, j: int) -> float:
    at = 1 + i * (i + 1) + 2 * j
    return (2.0 * values[0] - values[at] - values[at + 1]) / DIFFERENCE**2


@jit
def newton_step(values: Floats, at: Floats, box: Floats, work: Floats, step: Floats) -> float:
    """Fill in the step toward a maximum, and return the gain that it promises.

    The slopes are left in row `at.size` of `work`.
    Cholesky's pivots are made positive, so the step rises even where the curvature is wrong.
    """
    size = at.size
    slopes, free = work[size], work[size + 1]
    for i in range(size):
        ahead, behind = values[1 + i * (i + 3)], values[2 + i * (i + 3)]
        sides = (ahead > -np.inf) + (behind > -np.inf)
        rise = (ahead - values[0] if ahead > -np.inf else 0.0) + (
            values[0] - behind if behind > -np.inf else 0.0
        )
        slopes[i] = rise / (max(sides, 1) * DIFFERENCE)
        stuck_low = slopes[i] < 0.0 and (at[i] <= box[0, i] or behind == -np.inf)
        stuck_high = slopes[i] > 0.0 and (at[i] >= box[1, i] or ahead == -np.inf)
        free[i] = not (stuck_low or stuck_high)
    gain = longest = 0.0
    for i in range(size):
        for j in range(i + 1):
            bend = _bend(values, i, j)
            if j < i:
                bend = (bend - _bend(values, i, i) - _bend(values, j, j)) / 2
            bend = bend if abs(bend) < np.inf and free[i] and free[j] else 1.0 * (i == j)
            for k in range(j):
                bend -= work[i, k] * work[j, k]
            work[i, j] = bend / work[j, j] if j < i else math.sqrt(max(abs(bend), 1e-7))
        step[i] = slopes[i] * free[i]
        for k in range(i):
            step[i] -= work[i, k] * step[k]
        step[i] /= work[i, i]
        gain += step[i] * step[i] / 2
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            step[i] -= work[k, i] * step[k]
        step[i] /= work[i, i]
        longest = max(longest, abs(step[i]))
    for i in range(size):
        step[i] *= min(LONGEST_STEP / max(longest, 1e-300), 1.0)
    return gain
