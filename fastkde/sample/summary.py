"""A sample boiled down to some thousands of sorted nodes, fine wherever the rows are dense.

Small samples are sorted. Large ones are tallied between their extremes, and crowded stretches
are tallied again between theirs. Either way the result ignores row order, offset and units.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._engine import tally as columns
from .._engine.cells import bin_cells, run_starts, width_below
from .._engine.compile import ABSENT, Bools, Floats, Ints, dot, frozen
from .._engine.scan import sort
from .._engine.tally import rows_within, tally

#: Cells in a tally: its table fits a core's cache.
CELLS = 1 << 14
#: Up to this many rows, sorting is as quick as tallying.
SORTED_ROWS = 1 << 15
#: A node of different values holds at most this share of the rows.
CROWDED_SHARE = 1 / 512
#: A stretch with this share of the rows is cheaper to tally again than to sort.
ZOOM_SHARE = 1 / 16
MOST_ZOOMS = 6
#: Chance all but never puts this many rows in a cell between two empty ones.
LEAST_SPIKE = 12
#: Cells beside a crowded one that are read exactly too, so that resolution falls off gently.
FLANK = 12


@dataclass(frozen=True)
class Summary:
    """Node i stands for `counts[i]` rows from `lows[i]` to `highs[i]`, with mean `values[i]`.

    `weights` and `squares` sum the rows' weights and squared weights.
    """

    values: Floats
    lows: Floats
    highs: Floats
    counts: Floats
    weights: Floats
    squares: Floats

    @property
    def size(self) -> int:
        return self.values.size

    @property
    def extent(self) -> tuple[float, float]:
        return float(self.lows[0]), float(self.highs[-1])

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def effective_size(self) -> float:
        """Kish's effective sample size."""
        return self.total_weight**2 / float(self.squares.sum())

    @property
    def bessel_factor(self) -> float:
        return self.effective_size / max(self.effective_size - 1, 1e-9)

    @cached_property
    def mean(self) -> float:
        middle = self.values[self.size // 2]
        return float(middle + dot(self.values - middle, self.weights) / self.total_weight)

    @cached_property
    def sd(self) -> float:
        variance = dot((self.values - self.mean) ** 2, self.weights) / self.total_weight
        return float(np.sqrt(variance * self.bessel_factor))

    @cached_property
    def blur(self) -> float:
        """The width of the widest node; 0 if the summary is exact."""
        return float((self.highs - self.lows).max(initial=0))

    @cached_property
    def gaps(self) -> Floats:
        """True gaps between adjacent distinct values: those that separate the nodes."""
        return self.lows[1:] - self.highs[:-1]

    @cached_property
    def tied(self) -> Bools:
        return (self.counts > 1) & (self.lows == self.highs)

    @cached_property
    def cumulative(self) -> Floats:
        """The share of the weight below each node, and lastly 1."""
        sums = np.zeros(self.size + 1)
        np.cumsum(self.weights, out=sums[1:])
        return sums / sums[-1]

    def quantiles(self, levels: Floats) -> Floats:
        """NumPy's default quantiles, extended to weights by the effective sample size.

        Each is the mean of the quantile function over a window one effective row wide.
        """
        result = np.empty(len(levels))
        for i, (start, stop, first, last) in enumerate(zip(*self._windows(levels), strict=True)):
            shares = np.diff(np.clip(self.cumulative[first : last + 2], start, stop))
            offsets = self.values[first : last + 1] - self.values[first]
            result[i] = self.values[first] + shares @ offsets / (stop - start)
        return result

    def _windows(self, levels: Floats) -> tuple[Floats, Floats, Ints, Ints]:
        width = 1 / self.effective_size
        starts = np.asarray(levels) * (1 - width)
        inner = self.cumulative[1:-1]
        stops = starts + width
        return starts, stops, inner.searchsorted(starts, "right"), inner.searchsorted(stops)

    def arrays(self) -> tuple[Floats, ...]:
        return self.values, self.lows, self.highs, self.counts, self.weights, self.squares

    def itself(self) -> "Summary":
        return self

    def take(self, nodes: Any) -> "Summary":
        return Summary(*(array[nodes] for array in self.arrays()))

    def mapped(self, function: Any) -> "Summary":
        """The summary of an increasing function of the values."""
        values = function(self.values)
        if self.blur == 0:
            return replace(self, values=values, lows=values, highs=values)
        return replace(self, values=values, lows=function(self.lows), highs=function(self.highs))

    def grouped(self, starts: Ints) -> "Summary":
        """Merge each run of nodes, from one of `starts` to the next."""
        sizes = np.diff(starts, append=self.size)
        lows, highs = self.lows[starts], np.maximum.reduceat(self.highs, starts)
        counts, weights, squares = (np.add.reduceat(a, starts) for a in self.arrays()[3:])
        offsets = np.add.reduceat((self.values - lows.repeat(sizes)) * self.weights, starts)
        return Summary(lows + offsets / weights, lows, highs, counts, weights, squares)


def join(*parts: Summary) -> Summary:
    arrays = zip(*(part.arrays() for part in parts), strict=True)
    joined = Summary(*map(np.concatenate, arrays))
    joined = joined.take(np.argsort(joined.values, kind="stable"))
    starts = run_starts(joined.values)
    return joined if starts.size == joined.size else joined.grouped(starts)


def of_sorted(values: Floats, weights: Floats = ABSENT) -> Summary:
    """The exact summary: one node for each distinct value."""
    starts = run_starts(values)
    counts = np.empty(starts.size)
    counts[:-1], counts[-1] = starts[1:] - starts[:-1], values.size - starts[-1]
    distinct = values[starts]
    if not weights.size:
        return Summary(distinct, distinct, distinct, counts, counts, counts)
    sums = np.add.reduceat(weights, starts), np.add.reduceat(weights * weights, starts)
    return Summary(distinct, distinct, distinct, counts, *sums)


def with_exact_ends(summary: Summary) -> Summary:
    """The least and the greatest row each as a node of its own."""
    if summary.size < 2:
        return summary
    nodes = np.flatnonzero((summary.lows < summary.highs) & (summary.counts >= 2))
    nodes = nodes[(nodes == 0) | (nodes == summary.size - 1)]
    ends, rest = summary.take(nodes), summary.take(np.arange(summary.size))
    places, shares = np.where(nodes == 0, ends.lows, ends.highs), 1 / ends.counts
    means = np.clip((ends.values - shares * places) / (1 - shares), ends.lows, ends.highs)
    inner = np.nextafter(places, ends.values)
    rest.values[nodes] = np.where(means == places, inner, means)
    rest.lows[nodes] = np.where(nodes == 0, inner, ends.lows)
    rest.highs[nodes] = np.where(nodes == 0, ends.highs, inner)
    for sums in rest.arrays()[3:]:
        sums[nodes] *= 1 - shares
    return join(rest, Summary(places, places, places, *(a * shares for a in ends.arrays()[3:])))


def split_evenly(starts: Floats, stops: Floats, pieces: Ints) -> tuple[Ints, Floats]:
    """For each piece of these intervals, the interval that it belongs to and its middle."""
    whole = np.arange(pieces.size).repeat(pieces)
    position = (np.arange(whole.size) - (pieces.cumsum() - pieces)[whole] + 0.5) / pieces[whole]
    return whole, starts[whole] + position * (stops - starts)[whole]


def thinned(summary: Summary, nodes: int) -> Summary:
    """Merge neighbours until about `nodes` remain, but keep heavy ties and wide gaps apart."""
    if summary.size <= nodes:
        return summary
    rows = 2 * summary.counts.sum() / nodes
    groups = (summary.counts.cumsum() / rows).astype(np.int64)
    heavy = summary.counts >= max(rows / 2, 2)
    wide = summary.gaps > np.partition(summary.gaps, -nodes // 4)[-nodes // 4]
    breaks = (groups[1:] != groups[:-1]) | heavy[1:] | heavy[:-1] | wide
    return summary.grouped(np.append(0, breaks.nonzero()[0] + 1))


def summarise(
    values: Floats, weights: Floats, extent: tuple[float, float], workers: int | None
) -> Summary:
    if values.size <= SORTED_ROWS or extent[1] - extent[0] < 1e-290:
        return of_sorted(*sort(values, weights, workers))
    windows, settled, crowded, zooms = [extent], [], [], 0
    while windows:
        nodes, suspect, beside = _tally(values, weights, *windows.pop(), workers)
        beside[[0, -1]] |= zooms > 0
        runs = _heavy_runs(nodes, suspect, ZOOM_SHARE * values.size)
        suspect |= beside & (nodes.lows < nodes.highs)
        for run in runs:
            window = nodes.lows[run.start], nodes.highs[run.stop - 1]
            if zooms < MOST_ZOOMS and window[1] - window[0] > 1e-290:
                windows.append(window)
                zooms += 1
                suspect[run], nodes.counts[run] = False, 0
        crowded.append(nodes.take(suspect))
        settled.append(nodes.take(~suspect & (nodes.counts > 0)))
    unsettled = join(*crowded)
    if unsettled.size:
        settled.append(thinned(_reread(unsettled, values, weights, workers), 4 * CELLS))
    return join(*settled) if len(settled) > 1 else settled[0]


def _tally(
    values: Floats, weights: Floats, low: float, high: float, workers: int | None
) -> tuple[Summary, Bools, Bools]:
    """The occupied cells, which of them may hide structure, and which lie beside those."""
    table = tally(values, weights, low, high, CELLS, workers)
    occupied = table[:, columns.COUNT].nonzero()[0]
    padded = np.concatenate([[0], table[:, columns.COUNT], [0]])
    table = table.take(occupied, axis=0).T.copy()
    lows, highs, counts = table[columns.LOW], table[columns.HIGH], table[columns.COUNT]
    sums, squares = table[columns.WEIGHT :] if weights.size else (counts.copy(), counts.copy())
    means = np.clip(low + table[columns.OFFSET] / sums * ((high - low) / CELLS), lows, highs)
    # A cell far above its neighbours holds a point mass or a tight cluster.
    spiked = counts > LEAST_SPIKE + 1.5 * (padded[occupied] + padded[occupied + 2])
    suspect = (spiked | (counts > CROWDED_SHARE * values.size)) & (lows < highs)
    marks = np.concatenate([[-2 * CELLS], occupied[suspect], [3 * CELLS]])
    beside = np.zeros_like(suspect)
    if marks.size > 2:
        after = marks.searchsorted(occupied)
        beside = np.minimum(marks[after] - occupied, occupied - marks[after - 1]) <= FLANK
    return Summary(means, lows, highs, counts, sums, squares), suspect, beside


def _heavy_runs(nodes: Summary, suspect: Bools, least: float) -> list[slice]:
    """Runs of suspect nodes that hold many rows in a small part of the window."""
    edges = np.diff(suspect, prepend=False, append=False).nonzero()[0]
    narrow = (nodes.highs[-1] - nodes.lows[0]) / 16
    return [
        slice(start, stop)
        for start, stop in zip(edges[::2], edges[1::2], strict=True)
        if nodes.counts[start:stop].sum() >= least
        and nodes.highs[stop - 1] - nodes.lows[start] < narrow
    ]


def _reread(nodes: Summary, values: Floats, weights: Floats, workers: int | None) -> Summary:
    """The exact summary of the rows in these nodes."""
    most = int(nodes.counts.sum())
    rows = rows_within(values, frozen(nodes.lows), frozen(nodes.highs), most, workers)
    return of_sorted(*sort(values[rows], weights[rows] if weights.size else ABSENT, workers))


def exact_quantiles(
    summary: Summary, values: Floats, weights: Floats, levels: Floats, workers: int | None
) -> Floats:
    """Quantiles of the rows themselves, which rereads only the nodes that they fall in."""
    if summary.blur > 0:
        needed = np.zeros(summary.size, np.bool_)
        for first, last in zip(*summary._windows(levels)[2:], strict=True):
            needed[first : last + 1] = True
        needed &= summary.lows < summary.highs
        if needed.any():
            exact = _reread(summary.take(needed), values, weights, workers)
            summary = join(summary.take(~needed), exact)
    return summary.quantiles(levels)


def summarise_evenly(
    values: Floats, weights: Floats, extent: tuple[float, float], blur: float, workers: int | None
) -> Summary:
    """A summary with no node wider than `blur`, however sparse the rows around it."""
    width = width_below(blur)
    cells = bin_cells(values, weights, extent, width, 2, workers)
    counts = sums = squares = cells.moments[:, 0].copy()
    if weights.size:
        counts, squares = (
            bin_cells(values, other, extent, width, 2, workers).moments[:, 0].copy()
            for other in (ABSENT, frozen(weights * weights))
        )
    means, single = cells.means(), counts == 1
    lows, highs = (np.where(single, means, (cells.keys + side) * width) for side in (-0.5, 0.5))
    return Summary(means, lows, highs, counts, sums, squares)
