"""The dip statistic, by the algorithm of Hartigan and Hartigan (1985, section 4).

The sorted values are points (value, rank); the empirical distribution steps from `rank` to
`rank + 1` at each. Evenly spaced values may be left out, if the ranks of the rest are given.
"""

import math

import numpy as np

from .compile import ABSENT, Floats, Ints, jit

#: The fewest values per block. A block whose corner cannot matter is skipped unread.
BLOCK = 32
#: Below this many values, a coarse hull saves less than it costs.
FEWEST_TO_PRUNE = 8 * BLOCK
NO_LIMITS = np.empty((0, 4))


@jit
def _block(size: int) -> int:
    """Rows stray from a hull by about the root of their number, so blocks may grow with it."""
    return max(BLOCK, int(math.sqrt(size) / 12))


@jit
def _rank(ranks: Floats, i: int) -> float:
    return ranks[np.uint64(i)] if ranks.size else float(i)


@jit
def _excess(x: Floats, ranks: Floats, a: int, b: int, at: int, level: int) -> float:
    """How far the rank of `level`, placed at the value of `at`, is above the chord a-b.

    It is scaled by the chord's width, so that tied values need no division.
    """
    start, base = x[np.uint64(a)], _rank(ranks, a)
    rise, width = _rank(ranks, b) - base, x[np.uint64(b)] - start
    return (_rank(ranks, level) - base) * width - (x[np.uint64(at)] - start) * rise


@jit
def _push(x: Floats, ranks: Floats, side: float, hull: Ints, size: int, point: int) -> int:
    while size > 1:
        top = hull[size - 1]
        if side * _excess(x, ranks, hull[size - 2], point, top, top) < 0:
            break
        size -= 1
    hull[size] = point
    return size + 1


@jit
def _hull(
    x: Floats, ranks: Floats, low: int, high: int, side: float, hull: Ints, coarse: Ints
) -> int:
    """Fill in the convex minorant (side 1) or concave majorant (side -1); return its size."""
    corners, block = 0, _block(high - low)
    for point in range(low, high, block if high - low > FEWEST_TO_PRUNE else high - low):
        corners = _push(x, ranks, side, coarse, corners, point)
    corners = _push(x, ranks, side, coarse, corners, high)
    # The hull of a subset lies inside the true one: only points beyond it can be vertices.
    hull[0], size = low, 1
    for corner in range(corners - 1):
        a, b = coarse[corner], coarse[corner + 1]
        for first in range(a + 1, b, block):
            last = min(first + block, b)
            at, level = (last, first - 1) if side > 0 else (first - 1, last)
            if side * _excess(x, ranks, a, b, at, level) < 0:
                for point in range(first, last):
                    if side * _excess(x, ranks, a, b, point, point) < 0:
                        size = _push(x, ranks, side, hull, size, point)
        size = _push(x, ranks, side, hull, size, b)
    return size


@jit
def _largest_gap(x: Floats, ranks: Floats, a: int, b: int, side: float, gap: float) -> float:
    """The larger of `gap` and the distribution's distance from the hull segment a-b."""
    width = x[b] - x[a]
    if width <= 0:
        return gap
    beaten = start = (gap - 1) * width
    block = _block(b - a)
    for first in range(a + 1, b, block):
        last = min(first + block, b)
        at, level = (first - 1, last) if side > 0 else (last, first - 1)
        if side * _excess(x, ranks, a, b, at, level) > beaten:
            for point in range(first, last):
                beaten = max(beaten, side * _excess(x, ranks, a, b, point, point))
    return beaten / width + 1 if beaten > start else gap


@jit
def _widest_vertex(
    x: Floats, ranks: Floats, vertices: Ints, count: int, other: Ints, others: int, side: float
) -> tuple[float, int, int]:
    """The largest distance from an inner vertex to the other hull; that vertex and segment."""
    widest, where, facing, segment = 0.0, 0, 0, 0
    for vertex in range(1, count - 1):
        point = vertices[vertex]
        while segment < others - 2 and other[segment + 1] < point:
            segment += 1
        a, b = other[segment], other[segment + 1]
        if x[b] > x[a]:
            gap = 1 - side * _excess(x, ranks, a, b, point, point) / (x[b] - x[a])
            if gap >= widest * (1 - 1e-12):  # of equal gaps the last, whatever the rounding
                widest, where, facing = gap, vertex, segment
    return widest, where, facing


@jit
def _record(hull: Ints, first: int, stop: int, side: float, most: float, limits: Floats) -> None:
    """Note that no point between two vertices is over `most` ranks to one `side` of their chord.

    The first row of `limits` counts the others.
    """
    for vertex in range(first, stop if limits.size else 0):
        limits[0, 0] += 1
        row = limits[min(np.int64(limits[0, 0]), limits.shape[0] - 1)]
        row[0], row[1], row[2], row[3] = hull[vertex], hull[vertex + 1], side, most


@jit
def dip_gap(
    x: Floats, ranks: Floats, lower: Ints, upper: Ints, coarse: Ints, limits: Floats
) -> tuple[float, int, int]:
    """If there is room, `limits` records the lines on which the result rests; see `_record`."""
    low, high, gap = 0, x.size - 1, 1.0
    below, above = np.float64(1.0), np.float64(-1.0)
    while x[high] > x[low]:
        lowers = _hull(x, ranks, low, high, below, lower, coarse)
        uppers = _hull(x, ranks, low, high, above, upper, coarse)
        _record(lower, 0, lowers - 1, above, 0.0, limits)
        _record(upper, 0, uppers - 1, below, 0.0, limits)
        from_lower, left, facing = _widest_vertex(x, ranks, lower, lowers, upper, uppers, below)
        from_upper, right, faced = _widest_vertex(x, ranks, upper, uppers, lower, lowers, above)
        if max(from_lower, from_upper) < gap * (1 - 1e-12):
            break
        level = abs(from_lower - from_upper) <= 1e-12 * from_upper
        if lower[left] > upper[right] if level else from_lower > from_upper:
            right = facing + 1
        else:
            left = faced
        for vertex in range(left):
            gap = _largest_gap(x, ranks, lower[vertex], lower[vertex + 1], below, gap)
        for vertex in range(right, uppers - 1):
            gap = _largest_gap(x, ranks, upper[vertex], upper[vertex + 1], above, gap)
        _record(lower, 0, left, below, gap - 1, limits)
        _record(upper, right, uppers - 1, above, gap - 1, limits)
        if lower[left] == low and upper[right] == high:
            break
        low, high = lower[left], upper[right]
    return gap, low, high


def dip(
    values: Floats, ranks: Floats = ABSENT, limits: Floats = NO_LIMITS
) -> tuple[float, float, float]:
    """The dip of sorted values, and the two ends of the modal interval."""
    # Hulls are short, and memory that is never written costs nothing.
    lower, upper = np.empty(values.size + 1, np.int64), np.empty(values.size + 1, np.int64)
    gap, low, high = dip_gap(
        values, ranks, lower, upper, np.empty(values.size // BLOCK + 3, np.int64), limits
    )
    size = float(ranks[-1]) + 1 if ranks.size else values.size
    return gap / (2 * size), float(values[low]), float(values[high])
