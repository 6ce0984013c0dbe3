"""Cuts a sample at gaps so wide that each side is best estimated as if alone."""

import numpy as np

from .._data.outliers import stray_counts
from .._data.summary import Summary, thinned
from .._density.tails import Tail, tail_from

#: A gap separates groups when it is this many times as wide as the widest of them.
#: See tools/tune_defaults.py.
SEPARATION = 8
MOST_GROUPS = 32
#: Fewer distinct values show no shape of their own.
FEWEST_POINTS = 10
#: So few effective rows are outliers, and no group.
MOST_STRAYS = 3.5
#: In nats. It is lower than for naming outliers, since a tail serves a chance extreme well too.
STRAY_SURPRISE = 6.0


def split_groups(points: Summary) -> tuple[list[slice], list[Tail]]:
    """The groups of nodes to smooth, and a tail for the rows that stray from them.

    A stray row says that the tail reaches that far, not that there is a peak where it lies. So its
    mass falls away from the nearest group, on the scale of its distance.
    """
    rows = points.weights * (points.effective_size / points.total_weight)
    first, last = stray_counts(points, rows, MOST_STRAYS, STRAY_SURPRISE)
    inner = points.take(slice(first, points.size - last))
    groups = [slice(first + part.start, first + part.stop) for part in _at_vast_gaps(inner)]
    groups = [part for part in groups if rows[part].sum() > MOST_STRAYS] or groups
    stray = np.ones(points.size, np.bool_)
    for part in groups:
        stray[part] = False
    if not stray.any():
        return groups, []
    starts = np.array([points.lows[part.start] for part in groups])
    stops = np.array([points.highs[part.stop - 1] for part in groups])
    strays, tails = thinned(points.take(stray), 16), []
    for value, weight in zip(strays.values.tolist(), strays.weights.tolist(), strict=True):
        group = int(np.maximum(starts - value, value - stops).argmin())
        # It starts inside the last few rows, so that the density falls all the way through them.
        members = points.values[groups[group]]
        depth = min(4, members.size // 4)
        side, end = (1, members[-1 - depth]) if value > stops[group] else (-1, members[depth])
        inward = (stops[group] - starts[group]) / 8
        tails.append(tail_from(end, side, abs(value - end), inward, weight / points.total_weight))
    return groups, tails


def _at_vast_gaps(points: Summary) -> list[slice]:
    """The finest split at the widest gaps that leaves most of the weight in proper groups."""
    whole, gaps = [slice(0, points.size)], points.gaps
    count = min(MOST_GROUPS, gaps.size - 1)
    if points.size <= FEWEST_POINTS:
        return whole
    widest = np.argpartition(gaps, -count)[-count:]
    widest = widest[np.argsort(-gaps[widest], kind="stable")]
    # The k widest gaps leave k + 1 groups, the widest of which is at least their mean.
    cuts = np.arange(1, count + 1)
    left = points.highs[-1] - points.lows[0] - gaps[widest].cumsum()
    for size in cuts[gaps[widest] * (cuts + 1) >= SEPARATION * left][::-1]:
        starts = np.append(0, np.sort(widest[:size]) + 1)
        stops = np.append(starts[1:], points.size)
        widths = points.highs[stops - 1] - points.lows[starts]
        shares = points.cumulative[stops] - points.cumulative[starts]
        proper = shares[stops - starts >= FEWEST_POINTS].sum() > 0.5
        if proper and gaps[widest[size - 1]] >= SEPARATION * widths.max():
            return [slice(start, stop) for start, stop in zip(starts, stops, strict=True)]
    return whole
