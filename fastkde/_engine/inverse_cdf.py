"""First guesses at the inverse of a tabled cdf."""

import numpy as np

from .compile import Floats, Ints, jit


@jit
def inverse_guesses(
    uppers: Ints, knots: Floats, below: Floats, heights: Floats, levels: Floats, out: Floats
) -> None:
    """Hermite's cubic for the quantiles between two knots, with slopes cut to keep it monotone."""
    for i in range(levels.size):
        high = np.uint64(uppers[i])
        low = high - np.uint64(1)
        width, rise = knots[high] - knots[low], max(below[high] - below[low], 1e-300)
        t = min(max((levels[i] - below[low]) / rise, 0.0), 1.0)
        first = rise / max(heights[low] * width, rise / 3) - 1.0
        last = rise / max(heights[high] * width, rise / 3) - 1.0
        share = t + t * (1.0 - t) * (first * (1.0 - t) - last * t)
        out[i] = min(knots[low] + width * share, knots[high])
