"""The inverse of a density's cdf."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._engine.compile import Floats, frozen
from .._engine.inverse_cdf import inverse_guesses
from .._engine.search import Guide, guide_to, searched
from .._engine.threads import in_pieces
from .base import Density

#: Enough bisections to exhaust a float between two knots.
MOST_STEPS = 64
#: With knots this many times closer, the first guess is nearly always right.
MOST_SPLITS = 64


class Table(NamedTuple):
    """Points, the density there, and a guide to the cdf there."""

    knots: Floats
    heights: Floats
    guide: Guide


def ppf(
    density: Density, levels: Floats, rtol: float, workers: int | None = 1, piece: int = 1 << 16
) -> Floats:
    """The least x whose cdf reaches each level: Newton's method, bracketed by two knots."""
    if density.own_quantiles is not None:
        return in_pieces(density.own_quantiles, levels, workers, piece)
    knots, below = density.knots, density.knot_cdf
    splits = min(levels.size // (4 * knots.size), MOST_SPLITS if rtol < 1e-4 else 4)
    if splits > 1:
        inner = knots[:-1, None] + np.diff(knots)[:, None] * (np.arange(splits) / splits)
        knots = np.append(inner, knots[-1])
        below = np.maximum.accumulate(density.cdf(knots))
    heights = density.cdf_slope(knots) if splits > 1 else density.knot_heights
    table = Table(
        frozen(knots), frozen(heights), guide_to(below, min(8 * knots.size, 16 + levels.size))
    )
    return in_pieces(partial(_solve, density, table, rtol), levels, workers, piece)


def _tolerance(levels: Floats, rtol: float) -> Floats:
    return 0.1 * rtol * np.minimum(levels, 1 - levels) + 4e-16 * levels


def _solve(density: Density, table: Table, rtol: float, levels: Floats) -> Floats:
    knots, heights, guide = table
    upper = searched(guide, levels).clip(1, knots.size - 1)
    x: Floats = np.empty(levels.size)
    inverse_guesses(upper, knots, guide.ordered, heights, frozen(levels), x)
    pending = (levels > 0) & (levels < 1)
    x[levels == 0], x[levels == 1] = density.support
    if density.jumps.size:
        before, up_to = (
            density.cdf(np.nextafter(density.jumps, to)) for to in (-np.inf, density.jumps)
        )
        jump = np.minimum((up_to + 1e-15).searchsorted(levels), up_to.size - 1)
        on_jump = (levels >= before[jump]) & (levels <= up_to[jump] + 1e-15)
        pending &= ~on_jump
        x = np.where(on_jump, density.jumps[jump], x)

    rows = pending.nonzero()[0]
    at: Floats
    at, levels = x[rows], levels[rows]
    miss: Floats = density.cdf(at) - levels
    wrong = (abs(miss) > _tolerance(levels, rtol)).nonzero()[0]
    rows, at, levels, miss = rows[wrong], at[wrong], levels[wrong], miss[wrong]
    low: Floats = knots[upper[rows] - 1]
    high: Floats = knots[upper[rows]]
    for step in range(2 * MOST_STEPS):
        low, high = np.where(miss < 0, at, low), np.where(miss < 0, high, at)
        middle: Floats = low / 2 + high / 2
        tolerance = _tolerance(levels, rtol)
        going = (abs(miss) > tolerance) & (low < middle) & (middle < high)
        x[rows] = np.where(abs(miss) > tolerance, high, at)
        rows = rows[going]
        at, low, high, levels, miss, middle = (
            array[going] for array in (at, low, high, levels, miss, middle)
        )
        if not rows.size:
            break
        with np.errstate(all="ignore"):
            newton = at - miss / density.cdf_slope(at)
        # Newton's method can crawl, so after a few steps every other one is a bisection.
        trusted = (low < newton) & (newton < high) & (step < 6 or step % 2 == 0)
        at = np.where(trusted, newton, middle)
        miss = density.cdf(at) - levels
    return x
