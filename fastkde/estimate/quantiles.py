"""The inverse of a density's cdf."""

import numpy as np

from .._engine.compile import Floats
from .base import Density

#: Enough bisections to exhaust a float between two knots.
MOST_STEPS = 64


def ppf(density: Density, levels: Floats, rtol: float) -> Floats:
    """The least x whose cdf reaches each level: Newton's method, bracketed by two knots."""
    knots, below = density.knots, density.knot_cdf
    upper = np.clip(below.searchsorted(levels), 1, knots.size - 1)
    low: Floats = knots[upper - 1]
    high: Floats = knots[upper]
    rise = np.maximum(below[upper] - below[upper - 1], 1e-300)
    x = low + (high - low) * np.clip((levels - below[upper - 1]) / rise, 0, 1)
    pending = (levels > 0) & (levels < 1)
    x[levels == 0], x[levels == 1] = density.support
    if density.jumps.size:
        jump = np.minimum(density.cdf(density.jumps).searchsorted(levels), density.jumps.size - 1)
        before = density.cdf(np.nextafter(density.jumps, -np.inf))[jump]
        on_jump = (levels >= before) & (levels <= density.cdf(density.jumps)[jump] + 1e-15)
        x[on_jump] = density.jumps[jump[on_jump]]
        pending &= ~on_jump

    rows = pending.nonzero()[0]
    at: Floats
    at, low, high, levels = x[rows], low[rows], high[rows], levels[rows]
    for step in range(2 * MOST_STEPS):
        miss: Floats = density.cdf(at) - levels
        low, high = np.where(miss < 0, at, low), np.where(miss < 0, high, at)
        middle: Floats = low / 2 + high / 2
        tolerance = 0.01 * rtol * np.minimum(levels, 1 - levels) + 4e-16 * levels
        going = (abs(miss) > tolerance) & (low < middle) & (middle < high)
        x[rows] = np.where(abs(miss) > tolerance, high, at)
        rows = rows[going]
        at, low, high, levels, miss, middle = (
            array[going] for array in (at, low, high, levels, miss, middle)
        )
        if not rows.size:
            break
        with np.errstate(all="ignore"):
            newton = at - miss / density.pdf(at)
        # Newton's method can crawl, so after a few steps every other one is a bisection.
        trusted = (low < newton) & (newton < high) & (step < 6 or step % 2 == 0)
        at = np.where(trusted, newton, middle)
    return x
