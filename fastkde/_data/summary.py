"""A sample boiled down to some thousands of sorted nodes, fine wherever the rows are dense."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._engine.cells import merge_runs, run_starts
from .._engine.compile import ABSENT, Bools, Floats, Index, Ints, dot, frozen
from .._engine.locks import cached_property

#: A weight is judged beside this many effective rows on each side, and counts as at least this
#: share of theirs.
STEADY_ROWS, STEADY_SHARE = 100, 0.3
#: Nor is any stretch judged by less than this share of the weight that is usual overall.
LIGHTEST = 0.1
#: A limit on memory when nodes are cut up.
MOST_PIECES = 1 << 21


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
    def shares(self) -> Floats:
        return self.weights / self.total_weight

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
    def widest(self) -> float:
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
        for i, (start, stop, first, last) in enumerate(zip(*self.windows(levels), strict=True)):
            shares = np.diff(np.clip(self.cumulative[first : last + 2], start, stop))
            offsets = self.values[first : last + 1] - self.values[first]
            result[i] = self.values[first] + shares @ offsets / (stop - start)
        return result

    def windows(self, levels: Floats) -> tuple[Floats, Floats, Ints, Ints]:
        width = 1 / self.effective_size
        starts = np.asarray(levels) * (1 - width)
        inner = self.cumulative[1:-1]
        stops = starts + width
        return starts, stops, inner.searchsorted(starts, "right"), inner.searchsorted(stops)

    def arrays(self) -> tuple[Floats, ...]:
        return self.values, self.lows, self.highs, self.counts, self.weights, self.squares

    def take(self, nodes: Index) -> "Summary":
        return Summary(*(array[nodes] for array in self.arrays()))

    def mapped(self, function: Callable[[Floats], Floats]) -> "Summary":
        """The summary of an increasing function of the values."""
        values = function(self.values)
        if self.widest == 0:
            return replace(self, values=values, lows=values, highs=values)
        return replace(self, values=values, lows=function(self.lows), highs=function(self.highs))

    def with_counts(self, counts: Floats) -> "Summary":
        """The same nodes, each with only `counts` of its rows."""
        share = counts / self.counts
        return replace(
            self, counts=counts, weights=self.weights * share, squares=self.squares * share
        )

    def grouped(self, starts: Ints) -> "Summary":
        """Merge each run of nodes, from one of `starts` to the next."""
        merged = np.empty((6, starts.size))
        merge_runs(tuple(map(frozen, self.arrays())), starts, merged)
        return Summary(*merged)


NO_NODES = Summary(*np.empty((6, 0)))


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


def in_blocks(rows: Floats, nodes: int) -> Summary:
    """Sorted rows in about this many nodes, which narrow to single rows at both ends."""
    steps = np.arange(nodes) / nodes
    starts = (rows.size * steps * steps * (3 - 2 * steps)).astype(np.int64)
    starts = rows.searchsorted(rows[starts])  # copies stay together
    starts = starts[run_starts(starts)]
    stops = np.append(starts[1:], rows.size)
    lows, highs, counts = rows[starts], rows[stops - 1], (stops - starts).astype(np.float64)
    means = (np.add.reduceat(rows, starts) / counts).clip(lows, highs)
    return Summary(means, lows, highs, counts, counts, counts)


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


def with_steady_weights(summary: Summary) -> Summary:
    """Rows with tiny weights do not count as extra evidence.

    Between heavy rows lie many light ones, which would otherwise pass for a sure hole.
    """
    counts, weights, squares = summary.arrays()[3:]
    rows = counts.cumsum()
    if rows[-1] < 1.001 * summary.effective_size:
        return summary
    reach = STEADY_ROWS * rows[-1] / summary.effective_size
    block = (rows / reach).astype(np.int64)
    near, mass = (np.convolve(np.bincount(block, a), [1, 1, 1])[1:-1] for a in (squares, weights))
    usual = np.maximum(near / np.maximum(mass, 1e-300), LIGHTEST * squares.sum() / weights.sum())[
        block
    ]
    return replace(summary, squares=np.maximum(squares, STEADY_SHARE * usual * weights))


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


def piece_counts(lengths: Floats, widest: float, rows: Floats) -> Ints:
    """How many pieces keep each length under `widest`, with at least a row in each."""
    while True:
        pieces = np.maximum(np.minimum(np.ceil(lengths / widest), np.rint(rows)), 1)
        if pieces.sum() <= MOST_PIECES:
            return pieces.astype(np.int64)
        widest *= 2
