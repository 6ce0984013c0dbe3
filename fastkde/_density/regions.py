"""The highest-density region of a one-dimensional density."""

from functools import cache

import numpy as np

from .._engine.compile import Floats
from .base import Density
from .peaks import find_peaks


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
