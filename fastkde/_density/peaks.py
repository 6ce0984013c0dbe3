"""The peaks and the highest-density regions of a density."""

import itertools
from functools import cache

import numpy as np

from .._engine.compile import Floats
from .base import Density
from .extrema import maxima

#: A ripple below this share of a peak's height is rounding error on a flat stretch.
RIPPLE = 1e-9


def find_peaks(density: Density, rows: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """The location, height and prominence of every local maximum whose hump holds any of `rows`."""
    x = density.knots
    x = np.insert(x, np.arange(1, x.size), x[:-1] / 2 + x[1:] / 2)
    y = density.pdf(x)
    period = x[-1] - x[0]
    if density.periodic:  # cut the circle at its lowest point instead
        cut = int(np.argmin(y[:-1]))
        x, y = np.append(x[cut:-1], x[: cut + 1] + period), np.append(y[cut:-1], y[: cut + 1])
    indices, prominences = maxima(y, None if density.periodic else 0.0)
    real = prominences > RIPPLE * y[indices]
    if rows is not None and real.sum() > 1:
        tops = indices[real]
        valleys = [0, *(a + np.argmin(y[a:b]) for a, b in itertools.pairwise(tops)), x.size - 1]
        places = np.append(rows, rows + period) if density.periodic else rows
        before = places.searchsorted(x[valleys])
        before[-1] = places.searchsorted(x[-1], "right")
        real[real] = np.diff(before) > 0
    indices, bases = indices[real], (y[indices] - prominences)[real]
    places, heights = climb(density, x[np.maximum(indices - 1, 0)], x[indices], x[
        np.minimum(indices + 1, x.size - 1)
    ])  # fmt: skip
    if density.periodic:
        places = np.where(places >= density.support[1], places - period, places)
    order = np.argsort(places)
    return places[order], heights[order], (heights - bases)[order]


def climb(density: Density, low: Floats, best: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Narrow each bracket round its highest point. This needs no slope, so kinks do no harm."""
    rows, steps, heights = np.arange(best.size), np.arange(-4, 5) / 4, best
    for _ in range(11):
        reach = np.where(steps < 0, (best - low)[:, None], (high - best)[:, None])
        x = np.clip(best[:, None] + steps * reach, low[:, None], high[:, None])
        y = density.pdf(x.ravel()).reshape(x.shape)
        top = np.where(y[:, 4] >= y.max(axis=1) * (1 - 1e-15), 4, y.argmax(axis=1))
        low, high = x[rows, np.maximum(top - 1, 0)], x[rows, np.minimum(top + 1, 8)]
        best, heights = x[rows, top], y[rows, top]
    return best, heights


def highest_density_region(density: Density, mass: float) -> tuple[Floats, float]:
    """The rows (low, high) of the shortest set that holds `mass`, and the density at its edge."""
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
