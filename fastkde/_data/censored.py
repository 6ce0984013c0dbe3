"""Rows that are known only to be at least, or at most, their value."""

import math
from dataclasses import replace

import numpy as np

from .._column.cells import NEAR_BINS
from .._engine.compile import Floats
from .coarse import Coarse, OpenEnd, coarse_source
from .options import counted
from .recording import Buckets, describe
from .source import Source
from .summary import NO_NODES, Summary, join
from .units import Units

#: With rows censored on both sides, the sweeps stop when no share moves by more than this.
SETTLED, MOST_SWEEPS = 1e-9, 500


def _pushed_right(masses: Floats, waiting: Floats) -> Floats:
    """Kaplan and Meier's (1958) estimate: `waiting[i]` is shared among place i and all later."""
    at_risk = (masses + waiting)[::-1].cumsum()[::-1] - waiting
    with np.errstate(invalid="ignore", divide="ignore"):
        return masses * np.where(at_risk > 0, 1 + waiting / at_risk, 1).cumprod()


def _self_consistent(exact: Floats, right: Floats, left: Floats) -> Floats:
    """Turnbull's (1974) estimate: Kaplan and Meier's, with left-censored rows shared out in turn.

    `right[i]` lies at place i or later, and `left[i]` at place i or earlier.
    """
    masses = _pushed_right(_pushed_right(exact[::-1], left[::-1])[::-1], right)
    for _ in range(MOST_SWEEPS if left.any() and right.any() else 0):
        shared = masses * (left / np.maximum(masses.cumsum(), 1e-300))[::-1].cumsum()[::-1]
        masses, before = _pushed_right(exact + shared, right), masses
        if abs(masses - before).max() < SETTLED * masses.sum():
            break
    return masses


def _beyond(rows: Summary, side: int, exact: Summary) -> Summary:
    """As one node, the rows that are censored at the farthest value, if no exact one passes it."""
    end = slice(-1, None) if side > 0 else slice(1)
    passes = rows.size and side * rows.values[end][0] >= side * exact.values[end][0]
    return rows.take(end) if passes else NO_NODES


def censored_source(given: Summary, flags: Floats, units: Units, workers: int | None) -> Coarse:
    """Each censored row hands its weight to the exact ones that it could be, or to an open end."""
    left, exact, right = (join(given.take(flags == flag)) for flag in (-1, 0, 1))
    if exact.size < 2:
        raise ValueError(
            f"censored leaves {counted(exact.size, 'exact value')} in data, so it has no shape; "
            "flag only the rows that are limits, or pass bounded intervals as a Histogram"
        )
    first, last = _beyond(left, -1, exact), _beyond(right, 1, exact)
    # The places are the open end below, each exact value, and the open end above.
    size, seen = (
        exact.size + 2,
        np.concatenate([[first.total_weight], exact.weights, [last.total_weight]]),
    )
    inner_left, inner_right = (
        left.take(slice(first.size, None)),
        right.take(slice(right.size - last.size)),
    )
    after = exact.values.searchsorted(inner_right.values, "right") + 1
    before = exact.values.searchsorted(inner_left.values)
    masses = _self_consistent(
        seen,
        np.bincount(after, inner_right.weights, size) * 1.0,
        np.bincount(before, inner_left.weights, size) * 1.0,
    )

    def raised(nodes: Summary, own: Floats) -> Summary:
        factors = own[: nodes.size] / nodes.weights
        return replace(nodes, weights=nodes.weights * factors, squares=nodes.squares * factors**2)

    closed, ends = describe(raised(exact, masses[1:-1])), []
    half = (closed.step or 0) / 2
    for side, node in ((-1, raised(first, masses[:1])), (1, raised(last, masses[-1:]))):
        if node.size:
            # It is known as well as the exact rows beside it are, however few rows show it.
            beside = closed.values.take(np.s_[-NEAR_BINS:] if side > 0 else np.s_[:NEAR_BINS])
            squares = node.weights * beside.squares.sum() / beside.total_weight
            node = replace(node, squares=np.minimum(node.squares, squares))
            reached = (closed.bins if closed.bins.size else closed.values).extent[side > 0]
            limit = side * max(side * node.values[0] - half, side * reached)
            ends.append(OpenEnd(side, float(limit), node))
    # What is never negative where it is seen, such as a concentration, is not where it is hidden.
    positive = given.lows.min() >= units.zero and not units.dated and first.size
    floor = min(units.zero, closed.bins.lows.min(initial=math.inf)) if positive else -math.inf
    buckets = Buckets(closed.bins, closed.rows_in_bins, (floor, math.inf))
    left = replace(left, lows=np.full(left.size, -math.inf))
    right = replace(right, highs=np.full(right.size, math.inf))
    observed = Summary(
        *map(np.concatenate, zip(left.arrays(), exact.arrays(), right.arrays(), strict=True))
    )
    return coarse_source(closed, buckets, ends, observed, units, workers)


def with_limits(exact: Source, limits: dict[int, Source]) -> Coarse:
    """Exact values, and for each flag the limits that were summarised apart from them."""
    parts, flags = [exact.distinct()], [0]
    for flag, source in limits.items():
        nodes = source.distinct()
        values = exact.units.adopted(nodes.values, source.units)
        parts.append(replace(nodes, values=values, lows=values, highs=values))
        flags.append(flag)
    given = Summary(*map(np.concatenate, zip(*(part.arrays() for part in parts), strict=True)))
    sides = np.repeat(flags, [part.size for part in parts]) * 1.0
    return censored_source(given, sides, exact.units, exact.workers)


def as_given(source: Coarse) -> tuple[Summary, Floats]:
    """The nodes and flags of censored rows, from which they can be made again."""
    nodes = source.observed
    flags = 1.0 * np.isinf(nodes.highs) - np.isinf(nodes.lows)
    lows, highs = (np.where(flags, nodes.values, end) for end in (nodes.lows, nodes.highs))
    return replace(nodes, lows=lows, highs=highs), flags
