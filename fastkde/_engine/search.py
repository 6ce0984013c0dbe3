"""Searches of sorted values, for compiled loops."""

from typing import NamedTuple

import numpy as np

from .compile import Floats, Ints, frozen, inlined, jit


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


@jit
def first_at_least(ordered: Floats, origin: float, offset: float) -> int:
    """The first index whose value minus `origin` is at least `offset`.

    Subtracting first keeps an offset that is small beside the origin from being rounded away.
    """
    return first_between(ordered, origin, offset, 0, ordered.size)


@inlined
def first_between(ordered: Floats, origin: float, offset: float, low: int, high: int) -> int:
    """The same, given that the answer is from `low` to `high`."""
    size = high - low
    while size > 0:
        half = size >> 1
        below = ordered[np.uint64(low + half)] - origin < offset
        low = low + size - half if below else low
        size = half
    return low


class Guide(NamedTuple):
    """Even buckets over sorted values; bucket i holds those from `firsts[i]` to `firsts[i + 1]`."""

    ordered: Floats
    firsts: Ints
    start: float
    inverse: float


@inlined
def bucket_of(value: float, start: float, inverse: float, firsts: Ints) -> int:
    position = (value - start) * inverse
    return np.int64(min(position, firsts.size - 2.0) if position > 0.0 else 0.0)  # type: ignore[return-value]


@jit
def _fill_guide(ordered: Floats, start: float, inverse: float, firsts: Ints) -> None:
    for i in range(ordered.size):
        firsts[np.uint64(bucket_of(ordered[i], start, inverse, firsts) + 1)] = i + 1
    for bucket in range(1, firsts.size):
        firsts[bucket] = max(firsts[bucket], firsts[bucket - 1])


def guide_to(ordered: Floats, buckets: int) -> Guide:
    """The buckets skip the outermost values, which could squeeze the rest into one."""
    ordered, skipped = frozen(ordered), ordered.size >> 9
    start, span = float(ordered[skipped]), float(ordered[-1 - skipped] - ordered[skipped])
    guide = Guide(ordered, np.zeros(buckets + 1, np.int64), start, buckets / max(span, 1e-290))
    _fill_guide(ordered, start, guide.inverse, guide.firsts)
    return guide


@jit
def search_all(guide: Guide, x: Floats, out: Ints) -> None:
    """For each x, the first index whose value is at least that."""
    ordered, firsts, start, inverse = guide
    for i in range(x.size):
        bucket = np.uint64(bucket_of(x[i], start, inverse, firsts))
        out[i] = first_between(ordered, x[i], 0.0, firsts[bucket], firsts[bucket + np.uint64(1)])


def searched(guide: Guide, x: Floats) -> Ints:
    found = np.empty(x.size, np.int64)
    search_all(guide, frozen(x), found)
    return found
