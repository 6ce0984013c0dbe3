"""Makes the summary of rows.

Small samples are sorted. Large ones are tallied between their extremes, and crowded stretches are
tallied again in cells that narrow toward them. Either way row order, offset and units are ignored.
"""

import numpy as np

from .._engine import tally as columns
from .._engine.cells import bin_cells, width_below
from .._engine.compile import ABSENT, Bools, Floats, Ints, frozen
from .._engine.scan import sort
from .._engine.tally import hashed_sample, rows_within, tally
from .summary import Summary, join, of_sorted, thinned

#: Cells in a tally: its table fits a core's cache.
CELLS = 1 << 14
#: Up to this many rows, sorting is as quick as tallying.
SORTED_ROWS = 1 << 15
#: A node of different values holds at most this share of the rows.
CROWDED_SHARE = 1 / 512
#: A stretch with this share of the rows is cheaper to tally again than to sort.
ZOOM_SHARE = 1 / 32
MOST_ZOOMS = 6
#: Chance all but never puts this many rows in a cell between two empty ones.
LEAST_SPIKE = 12
#: Cells on each side of a crowded stretch that are refined with it, so that resolution falls off
#: gently: when it is tallied again, and when it is sorted.
ZOOM_FLANK, SORT_FLANK = 128, 8

#: A stretch is tallied again in cells that are this many times narrower at its centre than at its
#: ends; with only one side to cover, they go deeper.
DEPTH = 2.0**20
#: Tails this many times as long as the bulk is wide would crowd it into a few even cells.
LONG_TAILS, SAMPLE_ROWS = 64.0, 1024

#: The low end, the centre and the high end of a tally, and its depth.
Window = tuple[float, float, float, float]


def summarise(
    values: Floats, weights: Floats, extent: tuple[float, float], workers: int | None
) -> Summary:
    if values.size <= SORTED_ROWS or extent[1] - extent[0] < 1e-290:
        return of_sorted(*sort(values, weights, workers))
    windows, settled, unsettled, zooms = [_first_window(values, extent, workers)], [], [], 0
    while windows:
        nodes, cells = _tally(values, weights, windows.pop(), workers)
        crowded = (nodes.counts > CROWDED_SHARE * values.size) & (nodes.lows < nodes.highs)
        suspect, kept = crowded | _spiked(nodes, cells), np.ones(nodes.size, np.bool_)
        for run in _heavy_runs(nodes, suspect, ZOOM_SHARE * values.size):
            reach = cells[run.start] - ZOOM_FLANK, cells[run.stop - 1] + ZOOM_FLANK
            wider = (cells >= reach[0]) & (cells <= reach[1]) & _unbroken(kept, run.start)
            if zooms < MOST_ZOOMS and kept[run].all():
                low, high = float(nodes.lows[wider][0]), float(nodes.highs[wider][-1])
                if high - low > 1e-290:
                    centre = _centre(nodes, run)
                    windows.append(
                        (low, centre, high, DEPTH if low < centre < high else DEPTH**1.5)
                    )
                    zooms, kept = zooms + 1, kept & ~wider
        suspect |= _near(cells, cells[crowded & kept]) & (nodes.lows < nodes.highs)
        unsettled.append(nodes.take(suspect & kept))
        settled.append(nodes.take(~suspect & kept))
    if (rest := join(*unsettled)).size:
        settled.append(thinned(_reread(rest, values, weights, workers), 4 * CELLS))
    return join(*settled) if len(settled) > 1 else settled[0]


def _first_window(values: Floats, extent: tuple[float, float], workers: int | None) -> Window:
    """Even cells; or with long tails, cells that narrow toward the bulk."""
    (low, high), probe = extent, np.sort(values[:: values.size // 256])
    # The probe depends on the order of the rows, so it only rules out what is plainly not so.
    if LONG_TAILS / 4 * (probe[-probe.size // 10] - probe[probe.size // 10]) < high - low:
        sample = np.sort(hashed_sample(values, SAMPLE_ROWS, workers))
        if sample.size > SAMPLE_ROWS // 2:
            bulk = float(sample[-sample.size // 10] - sample[sample.size // 10])
            if 0 < LONG_TAILS * bulk < high - low:
                return (
                    low,
                    float(sample[sample.size // 2]),
                    high,
                    min(4 * (high - low) / bulk, 1e30),
                )
    return low, low, high, 1.0


def _tally(
    values: Floats, weights: Floats, window: Window, workers: int | None
) -> tuple[Summary, Ints]:
    """The occupied cells, and their numbers."""
    table = tally(values, weights, window[:3], window[3], CELLS, workers)
    occupied = table[:, columns.COUNT].nonzero()[0]
    table = table.take(occupied, axis=0).T.copy()
    lows, highs, counts = table[columns.LOW], table[columns.HIGH], table[columns.COUNT]
    sums, squares = table[columns.WEIGHT :] if weights.size else (counts, counts)
    means = np.clip(window[1] + table[columns.OFFSET], lows, highs)
    return Summary(means, lows, highs, counts, sums, squares), occupied


def _spiked(nodes: Summary, cells: Ints) -> Bools:
    """A cell far above its neighbours holds a point mass or a tight cluster."""
    padded = np.zeros(CELLS + 2)
    padded[cells + 1] = nodes.counts
    beside = padded[cells] + padded[cells + 2]
    return (nodes.counts > LEAST_SPIKE + 1.5 * beside) & (nodes.lows < nodes.highs)


def _near(cells: Ints, marked: Ints) -> Bools:
    near = np.zeros(CELLS + 2 * SORT_FLANK, np.bool_)
    near[marked[:, None] + np.arange(2 * SORT_FLANK + 1)] = True
    return near[cells + SORT_FLANK]


def _unbroken(kept: Bools, node: int) -> Bools:
    """The kept nodes that no other window parts from this one."""
    parts = (~kept).cumsum()
    return kept & (parts == parts[node])


def _heavy_runs(nodes: Summary, suspect: Bools, least: float) -> list[slice]:
    """Runs of suspect nodes that hold many rows, the heaviest first."""
    edges = np.diff(suspect, prepend=False, append=False).nonzero()[0]
    rows = np.diff(np.append(0, nodes.counts.cumsum())[edges])[::2]
    heavy = np.argsort(-rows, kind="stable")[: np.count_nonzero(rows >= least)]
    return [slice(edges[2 * i], edges[2 * i + 1]) for i in heavy]


def _centre(nodes: Summary, run: slice) -> float:
    """The mean of a run's fullest node; or the end of the data, if its rows crowd toward that."""
    node = run.start + int(nodes.counts[run].argmax())
    low, mean, high = (float(array[node]) for array in (nodes.lows, nodes.values, nodes.highs))
    if node == 0 and mean - low < 0.4 * (high - low):
        return low
    return high if node == nodes.size - 1 and high - mean < 0.4 * (high - low) else mean


def _reread(nodes: Summary, values: Floats, weights: Floats, workers: int | None) -> Summary:
    """The exact summary of the rows in these nodes."""
    most = int(nodes.counts.sum())
    rows = rows_within(values, frozen(nodes.lows), frozen(nodes.highs), most, workers)
    return of_sorted(*sort(values[rows], weights[rows] if weights.size else ABSENT, workers))


def exact_quantiles(
    summary: Summary, values: Floats, weights: Floats, levels: Floats, workers: int | None
) -> Floats:
    """Quantiles of the rows themselves, which rereads only the nodes that they fall in."""
    if summary.widest > 0:
        needed = np.zeros(summary.size, np.bool_)
        for first, last in zip(*summary.windows(levels)[2:], strict=True):
            needed[first : last + 1] = True
        needed &= summary.lows < summary.highs
        if needed.any():
            exact = _reread(summary.take(needed), values, weights, workers)
            summary = join(summary.take(~needed), exact)
    return summary.quantiles(levels)


def summarise_evenly(
    values: Floats, weights: Floats, extent: tuple[float, float], widest: float, workers: int | None
) -> Summary:
    """A summary with no node wider than `widest`, however sparse the rows around it."""
    width = width_below(widest)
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
