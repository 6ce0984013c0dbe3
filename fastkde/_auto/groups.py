"""Cuts a sample at gaps so wide that each side is best estimated as if alone."""

import numpy as np

from .._data.summary import Summary

#: A gap separates groups when it is this many times as wide as the widest of them.
#: See tools/tune_defaults.py.
SEPARATION = 8
MOST_GROUPS = 32
#: Fewer distinct values show no shape of their own.
FEWEST_POINTS = 10


def split_groups(points: Summary) -> list[slice]:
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
