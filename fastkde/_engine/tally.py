"""A histogram whose cells also know their least and greatest value, and so their ties."""

import numpy as np

from .compile import Bools, Floats, Ints, aligned_zeros, jit
from .threads import chunks, run, stream

#: The columns of a tally. The last two are kept only for weighted rows.
LOW, HIGH, COUNT, OFFSET, WEIGHT, SQUARE = range(6)


@jit
def _tally(values: Floats, weights: Floats, low: float, high: float, table: Floats) -> None:
    cells = table.shape[0]
    inverse, last = cells / (high - low), cells - 1.0
    for i in range(values.size):
        value = values[i]
        if low <= value <= high:
            position = (value - low) * inverse
            cell = np.uint64(np.int64(position if position < last else last))
            least, most = table[cell, LOW], table[cell, HIGH]
            table[cell, LOW] = value if value < least else least
            table[cell, HIGH] = value if value > most else most
            table[cell, COUNT] += 1.0
            if weights.size:
                table[cell, OFFSET] += weights[i] * position
                table[cell, WEIGHT] += weights[i]
                table[cell, SQUARE] += weights[i] * weights[i]
            else:
                table[cell, OFFSET] += position


def tally(
    values: Floats, weights: Floats, low: float, high: float, cells: int, workers: int | None
) -> Floats:
    """Tally the rows within [low, high]. OFFSET sums their distances from `low`, in cells."""

    def tally_chunk(part: slice) -> Floats:
        table = aligned_zeros(cells * (6 if weights.size else 4)).reshape(cells, -1)
        table[:, LOW], table[:, HIGH] = np.inf, -np.inf
        _tally(values[part], weights[part], low, high, table)
        return table

    tables = stream(tally_chunk, chunks(values.size, 1 << 20, 1 << 23), workers)
    total = next(tables)
    for table in tables:
        np.minimum(total[:, LOW], table[:, LOW], out=total[:, LOW])
        np.maximum(total[:, HIGH], table[:, HIGH], out=total[:, HIGH])
        for column in range(COUNT, total.shape[1]):
            total[:, column] += table[:, column]
    return total


@jit
def _select(
    values: Floats, lows: Floats, highs: Floats, inverse: float, marked: Bools, rows: Ints
) -> int:
    low, last, count = lows[0], marked.size - 1, 0
    for i in range(values.size):
        # A coarse table turns most rows away with one easy branch. Far rows wrap round it.
        position = (values[i] - low) * inverse
        if marked[np.uint64(np.int64(position if abs(position) < 1e18 else 0.0) & last)]:
            start, size = 0, lows.size
            while size > 1:
                half = size >> 1
                start = start + half if lows[start + half] <= values[i] else start
                size -= half
            if lows[start] <= values[i] <= highs[start] and count < rows.size:
                rows[count] = i
                count += 1
    return count


def rows_within(
    values: Floats, lows: Floats, highs: Floats, most: int, workers: int | None
) -> Ints:
    """The rows, at most `most`, that lie in any of the sorted, disjoint, closed intervals."""
    slots = 1 << 14
    # Slots are no finer than the intervals need, or the wrapped rows would often hit them.
    span = max(highs[-1] - lows[0], min(float((highs - lows).sum()) * 256, 1e300), 1e-290)
    inverse = (slots - 2) / span
    starts = ((lows - lows[0]) * inverse).astype(np.int64)
    stops = ((highs - lows[0]) * inverse).astype(np.int64) + 1
    changes = np.bincount(starts, minlength=slots) - np.bincount(stops, minlength=slots)
    marked = changes.cumsum() > 0

    def select_chunk(part: slice) -> Ints:
        rows = np.empty(min(most, part.stop - part.start), np.int64)
        return rows[: _select(values[part], lows, highs, inverse, marked, rows)] + part.start

    return np.concatenate(run(select_chunk, chunks(values.size), workers))
