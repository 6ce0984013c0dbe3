"""Even binning that keeps only occupied cells, each with the moments of its rows.

Cell widths are powers of two, so a row's cell and its offset in that cell are exact at any
magnitude. Cell `key` is centred on `key * width`; keys are whole numbers held as floats.
"""

import math
from typing import NamedTuple

import numpy as np

from .compile import ABSENT, Floats, Ints, aligned_zeros, frozen, jit
from .scan import sort
from .threads import chunks, stream
from .vectors import add_powers

#: Numbers in a dense table: 2 MB, so that it stays in cache and costs little to clear.
TABLE_SIZE = 1 << 18
#: Rows whose cells are worked out together.
BLOCK = 256
#: Rows looked at to place a dense table over data that it cannot cover whole.
PROBE_SIZE = 512


@jit
def merge_runs(nodes: tuple[Floats, ...], starts: Ints, out: Floats) -> None:
    """Fill the six rows of `out` with the same six arrays, for each run."""
    values, lows, highs, counts, weights, squares = nodes
    for run in range(starts.size):
        first = starts[run]
        stop = starts[run + 1] if run + 1 < starts.size else values.size
        low, high = lows[first], highs[first]
        offset = count = weight = square = 0.0
        for i in range(first, stop):
            high, offset = max(high, highs[i]), offset + (values[i] - low) * weights[i]
            count, weight, square = count + counts[i], weight + weights[i], square + squares[i]
        out[0, run], out[1, run], out[2, run] = low + offset / weight, low, high
        out[3, run], out[4, run], out[5, run] = count, weight, square


class Cells(NamedTuple):
    """`moments[i, k]` sums `weight * offset ** k` over cell `keys[i]`; offsets are in widths."""

    width: float
    keys: Floats
    moments: Floats

    def means(self) -> Floats:
        return (self.keys + self.moments[:, 1] / self.moments[:, 0]) * self.width


def width_below(limit: float) -> float:
    """The largest power of two that does not exceed `limit`."""
    return math.ldexp(0.5, math.frexp(limit)[1])


@jit
def _accumulate(
    values: Floats,
    weights: Floats,
    inverse: float,
    first: float,
    table: Floats,
    spilled: Ints,
    starts: Ints,
    offsets: Floats,
    terms: tuple[int, ...],
) -> int:
    """The table's last row takes the rows outside it, which are listed if there is room."""
    # The length of a tuple is known when compiling, so each number of terms gets its own loop.
    cells, count = float(table.size // len(terms) - 1), 0
    for block in range(0, values.size, starts.size):
        size = np.uint64(min(starts.size, values.size - block))
        for j in range(size):  # apart from the scattered additions, this vectorises
            scaled = values[np.uint64(block) + np.uint64(j)] * inverse
            key = np.rint(scaled)
            cell = key - first
            cell = cell if cell >= 0.0 else cells
            starts[j], offsets[j] = (cell if cell < cells else cells) * len(terms), scaled - key
        if weights.size:
            for j in range(size):
                add_powers(
                    table, starts[j], weights[np.uint64(block) + np.uint64(j)], offsets[j], terms
                )
        else:
            for j in range(size):
                add_powers(table, starts[j], 1.0, offsets[j], terms)
        if spilled.size and table[table.size - len(terms)] > 0:
            table[table.size - len(terms)] = 0.0
            for j in range(size):
                spilled[min(count, spilled.size - 1)] = block + np.int64(j)
                count += starts[j] == table.size - len(terms)
    return count


def _bin_window(
    values: Floats,
    weights: Floats,
    width: float,
    terms: int,
    window: tuple[float, int],
    spills: bool,
    workers: int | None,
) -> tuple[Floats, Floats, list[Ints]]:
    """Bin into a dense table; also return, by chunk, the rows that fall outside it."""
    first, size = window

    def bin_chunk(part: slice) -> tuple[Floats, Ints]:
        table = aligned_zeros((size + 1) * terms)
        spilled = np.empty(part.stop - part.start if spills else 0, np.int64)
        scratch = np.empty(BLOCK, np.int32), np.empty(BLOCK)
        rows = values[part], weights[part], 1 / width, first
        count = _accumulate(*rows, table, spilled, *scratch, (0,) * terms)
        return table[:-terms], spilled[:count] + part.start

    results = stream(bin_chunk, chunks(values.size), workers)
    total, rows = next(results)
    outside = [rows]
    for table, rows in results:
        total += table
        outside.append(rows)
    moments = total.reshape(size, terms)
    occupied = moments[:, 0].nonzero()[0]
    return first + occupied, moments.take(occupied, axis=0), outside


def _busiest_window(values: Floats, width: float, size: int) -> tuple[float, float]:
    """The first key of the `size` cells that hold most of a probe, and their share of it."""
    probe = np.sort(np.rint(values[:: max(1, values.size // PROBE_SIZE)] / width))
    ends = np.searchsorted(probe, probe + (size - 1), side="right")
    start = int(np.argmax(ends - np.arange(probe.size)))
    slack = size - 1 - (probe[ends[start] - 1] - probe[start])
    return probe[start] - max(slack // 2, 0), (ends[start] - start) / probe.size


def _bin_sorted(values: Floats, weights: Floats, width: float, terms: int) -> tuple[Floats, Floats]:
    scaled = values / width
    keys = np.rint(scaled)
    scaled -= keys
    starts = run_starts(keys)
    moments = np.empty((starts.size, terms))
    power = weights.copy() if weights.size else np.ones(values.size)
    for k in range(terms):
        moments[:, k] = np.add.reduceat(power, starts)
        power *= scaled
    return keys[starts], moments


def run_starts(ordered: Floats | Ints) -> Ints:
    """Where each run of equal values starts."""
    changes = np.ones(ordered.size, np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:])
    return changes.nonzero()[0]


def sorted_distinct(values: Floats) -> Floats:
    """`np.unique` of values that are not NaN, at a third of its fixed cost."""
    values = np.sort(values)
    return values[run_starts(values)]


def bin_cells(
    values: Floats,
    weights: Floats,
    extent: tuple[float, float],
    width: float,
    terms: int,
    workers: int | None,
) -> Cells:
    """Bin rows that lie within `extent`, in time and memory that ignore the empty cells.

    Dense tables take the busy stretches, one after another, and what is left is sorted.
    """
    first, last = round(extent[0] / width), round(extent[1] / width)
    size = min(TABLE_SIZE // terms, 4 * values.size + 1024)
    if last - first < size:
        window = float(first), last - first + 1
        keys, moments, _ = _bin_window(values, weights, width, terms, window, False, workers)
        return Cells(width, frozen(keys), frozen(moments))

    parts = []
    while values.size > 8 * PROBE_SIZE:
        start, share = _busiest_window(values, width, size)
        if share < 0.2:  # five more passes would cost as much as a sort
            break
        keys, moments, outside = _bin_window(
            values, weights, width, terms, (start, size), True, workers
        )
        parts.append((keys, moments))
        rows = np.concatenate(outside)
        values, weights = frozen(values[rows]), frozen(weights[rows]) if weights.size else ABSENT
    if values.size:
        parts.append(_bin_sorted(*sort(values, weights, workers), width, terms))
    keys, moments = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(keys, kind="stable")
    return Cells(width, frozen(keys[order]), frozen(moments.take(order, axis=0)))
