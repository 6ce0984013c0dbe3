"""The quantiles and the highest-density regions of any density of one column."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from .._engine.compile import Floats, frozen
from .._engine.search import Guide, guide_to, inverse_guesses, searched
from .._engine.threads import in_pieces
from .base import Density
from .peaks import find_peaks

#: Enough bisections to exhaust a float between two knots.
MOST_STEPS = 64
#: With knots this many times closer, the first guess is nearly always right.
MOST_SPLITS = 64


def highest_density_region(density: Density, mass: float) -> tuple[Floats, float]:
    """The rows (low, high) of the shortest set that holds `mass`, and the density at its edge."""
    if density.own_region is not None and (found := density.own_region(mass)) is not None:
        return found
    x = np.unique(np.concatenate([density.knots, find_peaks(density)[0]]))
    y = density.pdf(x)
    levels = np.unique(np.append(y, 0))

    @cache
    def surplus(level: float) -> float:
        return _mass(density, _region_above(density, x, y, level)) - mass

    # Between the heights of two knots first, starting where the knots alone suggest.
    order = np.argsort(y)
    below = np.gradient(density.cdf(x))[order].cumsum()
    guess = int(levels.searchsorted(y[order[below[:-1].searchsorted(1 - mass)]]))
    first, last, tries = 0, levels.size - 1, [guess + 1, guess - 2]
    while last - first > 1:
        middle = min(max(tries.pop(), first + 1), last - 1) if tries else (first + last) // 2
        first, last = (middle, last) if surplus(levels[middle]) >= 0 else (first, middle)
    low, high = levels[first], levels[last]
    for step in range(24):  # the secant method, until a flat stretch or a jump defeats it
        share = surplus(low) / max(surplus(low) - surplus(high), 1e-300) if step < 4 else 0.5
        level = low + (high - low) * min(max(share, 0), 1)
        if abs(surplus(level)) < 1e-8:
            low = high = level
            break
        low, high = (level, high) if surplus(level) >= 0 else (low, level)
    outer, inner = (_region_above(density, x, y, at) for at in (low, high))
    region = _trim(density, outer, inner, mass)
    for jump in density.jumps:  # a region within a spike is the point itself
        inside = (region[:, 0] <= jump) & (jump <= region[:, 1])
        if inside.any():
            ends = np.append(region[inside][0], [np.nextafter(jump, -np.inf), jump])
            start, stop, before, at = density.cdf(ends)
            if (stop - at) + max(before - start, 0) < 1e-3 * (at - before):
                region[inside] = jump
    return region, low


def _mass(density: Density, region: Floats) -> float:
    below = density.cdf(np.nextafter(region[:, 0], -np.inf))
    return float((density.cdf(region[:, 1].copy()) - below).sum())


def _region_above(density: Density, x: Floats, y: Floats, level: float) -> Floats:
    """The intervals on which the density exceeds `level`."""
    changes = np.diff(y > level, prepend=False, append=False).nonzero()[0]
    entering = np.arange(changes.size) % 2 == 0
    inside = x[changes - ~entering]
    outside = x[np.clip(changes - entering, 0, x.size - 1)]
    rows, steps = np.arange(changes.size), np.arange(33) / 32
    for _ in range(4):
        tried = inside[:, None] + (outside - inside)[:, None] * steps
        above = density.pdf(tried.ravel()).reshape(tried.shape) > level
        above[:, 0], above[:, -1] = True, False
        first_below = above.argmin(axis=1)
        inside, outside = tried[rows, first_below - 1], tried[rows, first_below]
    return inside.reshape(-1, 2)


def _trim(density: Density, outer: Floats, inner: Floats, mass: float) -> Floats:
    """Where the density is flat at the level, keep only as much of the flat part as is needed."""
    surplus = _mass(density, outer) - mass
    if surplus < 1e-4 or density.jumps.size:
        return outer
    flats = np.sort(np.append(outer, inner)).reshape(-1, 2)
    # Each flat stretch shrinks toward the higher ground beside it, or else to its own middle.
    anchors = np.where(np.isin(flats[:, 1], inner), flats[:, 1], flats.mean(axis=1))
    anchors = np.where(np.isin(flats[:, 0], inner), flats[:, 0], anchors)[:, None]
    share = 1 - surplus / _mass(density, flats)
    pieces = np.vstack([inner, anchors + max(share, 0) * (flats - anchors)])
    pieces = pieces[np.lexsort(pieces.T[::-1])]
    apart = pieces[1:, 0] > pieces[:-1, 1]
    return np.column_stack([pieces[np.append(True, apart), 0], pieces[np.append(apart, True), 1]])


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
