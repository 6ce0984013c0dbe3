"""Moves the nodes of a summary, as a period does, and mends their overlaps."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._engine.compile import Floats
from .sketch_cells import with_natural_gaps
from .summarise import LEAST_SPIKE
from .summary import Summary, join


def _overlaid(cells: Summary) -> Summary:
    """Cells from different turns of a circle, each spread evenly over one set of bins."""
    low, high, widths = cells.values.min(), cells.values.max(), cells.highs - cells.lows
    usual = float(np.average(widths, weights=cells.weights))
    if usual > (high - low) / 16:
        raise ValueError(
            "the cells or bins are too wide for so short a period; take each value modulo the "
            "period before adding it"
        )
    edges = np.linspace(low, high, int(min(4 * (high - low) / usual, 1 << 14)))
    starts = np.minimum(cells.lows.clip(low), edges[-2])
    stops = np.maximum(cells.highs.clip(max=high), starts + (edges[1] - edges[0]))
    knots = np.append(starts, stops)
    order = np.argsort(knots)
    # A row lies at each end of a cell. Spreading those too would leave a dent between cells.
    outer, ends, sums = 1 / np.maximum(cells.counts, 2), np.append(cells.lows, cells.highs), []
    for total in cells.arrays()[3:]:
        at_ends = np.histogram(ends.clip(low, high), edges, weights=np.tile(total * outer, 2))[0]
        inner = total * (1 - 2 * outer)
        rates = np.append(inner, -inner)[order] / np.tile(stops - starts, 2)[order]
        below = np.append(0, (rates.cumsum()[:-1] * np.diff(knots[order])).cumsum())
        sums.append(at_ends + np.diff(np.interp(edges, knots[order], below)))
    bins = Summary(edges[:-1] / 2 + edges[1:] / 2, edges[:-1], edges[1:], *sums)
    return with_natural_gaps(bins.take((np.array(sums) > 0).all(axis=0) & (bins.counts > 1e-3)))


def moved(summary: Summary, function: Callable[[Floats], Floats]) -> Summary:
    """The nodes each moved whole, then shared out or trimmed where they would overlap."""
    values = function(summary.values)
    starts, stops = (values + (end - summary.values) for end in (summary.lows, summary.highs))
    nodes = join(replace(summary, values=values, lows=starts, highs=stops))
    if nodes.widest and (nodes.gaps < -1e-9 * nodes.widest).mean() > 0.01:
        heavy = nodes.tied & (nodes.counts > LEAST_SPIKE)
        nodes = join(nodes.take(heavy), _overlaid(nodes.take(~heavy)))
    reaches = np.diff(nodes.values) * 0.499
    lows, highs = nodes.lows.copy(), nodes.highs.copy()
    overlap = (nodes.gaps <= 0).nonzero()[0]
    highs[overlap] = np.minimum(highs[overlap], nodes.values[overlap] + reaches[overlap])
    lows[overlap + 1] = np.maximum(lows[overlap + 1], nodes.values[overlap + 1] - reaches[overlap])
    return replace(nodes, lows=lows, highs=highs)
