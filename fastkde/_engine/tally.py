"""A histogram whose cells also know their least and greatest value, and so their ties."""

import math

import numpy as np

from .cells import BLOCK
from .compile import Bools, Floats, Ints, aligned_zeros, inlined, jit
from .search import first_at_least
from .threads import chunks, run, stream
from .vectors import add_powers, add_tally

#: The columns of a tally. The last two are kept only for weighted rows.
COUNT, OFFSET, LOW, HIGH, WEIGHT, SQUARE = range(6)
#: Spare lines for the rows outside the window; with one, each would wait for the last.
SPARE = 8
#: An odd number with well-mixed bits: 2 ** 64 over the golden ratio (Knuth, 1973).
MIXER = 0x9E3779B97F4A7C15


@inlined
def stretched(offset: float) -> float:
    """About log2(1 + |offset|), with its sign: a float's bits rise as its logarithm does."""
    bits = np.float64(1.0 + abs(offset)).view(np.int64) - 0x3FF0000000000000
    return math.copysign(bits * 2.0**-52, offset)


@jit
def _tally(
    values: Floats,
    weights: Floats,
    window: tuple[float, float, float],
    depth: float,
    table: Floats,
    starts: Ints,
    positions: Floats,
) -> None:
    (low, centre, high), width = window, 6 if weights.size else 4
    cells, inverse, graded = table.size // width - SPARE, depth / (high - low), depth > 1
    first, span = (low - centre) * inverse, depth
    if graded:
        first, span = stretched(first), stretched((high - centre) * inverse) - stretched(first)
    scale, last = cells / span, cells - 1.0
    for block in range(0, values.size, starts.size):
        rows, heavy = values[block : block + starts.size], weights[block:]
        for j in range(rows.size):  # apart from the scattered additions, this vectorises
            inside = (low <= rows[j]) & (rows[j] <= high)
            positions[j] = offset = (rows[j] - centre) * inverse if inside else 0.0
            place = ((stretched(offset) if graded else offset) - first) * scale
            cell = np.int32(place if place < last else last) if place > 0.0 else 0
            starts[j] = (cell if inside else cells + (j & SPARE - 1)) * width
        for j in range(0 if weights.size else rows.size):
            add_tally(table, starts[j], 1.0, positions[j], rows[j], rows[j])
        for j in range(rows.size if weights.size else 0):
            add_tally(table, starts[j], 1.0, heavy[j] * positions[j], rows[j], rows[j])
            add_powers(table, starts[j] + WEIGHT, heavy[j], heavy[j], (0, 0))


def tally(
    values: Floats,
    weights: Floats,
    window: tuple[float, float, float],
    depth: float,
    cells: int,
    workers: int | None,
) -> Floats:
    """Tally the rows from the low to the high end of a window (low, centre, high).

    Cells are about `depth` times narrower at the centre than at the ends. OFFSET becomes the mean
    distance from it.
    """
    low, _, high = window

    def tally_chunk(part: slice) -> Floats:
        flat = aligned_zeros((cells + SPARE) * (6 if weights.size else 4))
        table = flat.reshape(cells + SPARE, -1)[:cells]
        table[:, LOW], table[:, HIGH] = np.inf, -np.inf
        scratch = np.empty(BLOCK, np.int32), np.empty(BLOCK)
        _tally(values[part], weights[part], window, depth, flat, *scratch)
        return table

    tables = stream(tally_chunk, chunks(values.size, 1 << 19, 1 << 23), workers)
    total = next(tables)
    for table in tables:
        np.minimum(total[:, LOW], table[:, LOW], out=total[:, LOW])
        np.maximum(total[:, HIGH], table[:, HIGH], out=total[:, HIGH])
        for column in (COUNT, OFFSET, WEIGHT, SQUARE)[: total.shape[1] - 2]:
            total[:, column] += table[:, column]
    sums = np.maximum(total[:, WEIGHT if weights.size else COUNT], 1e-300)
    total[:, OFFSET] = total[:, OFFSET] / sums * ((high - low) / depth)
    return total


@jit
def _pick_by_hash(bits: Ints, threshold: np.uint64, picked: Ints) -> int:
    count = 0
    for block in range(0, bits.size, 256):
        rows, found = bits[block : block + 256], False
        for j in range(rows.size):  # this vectorises, and passes over nearly every block
            found |= rows[j] * np.uint64(MIXER) < threshold
        for j in range(rows.size if found else 0):
            if rows[j] * np.uint64(MIXER) < threshold:
                picked[min(count, picked.size - 1)] = rows[j]
                count += 1
    return count


def hashed_sample(values: Floats, size: int, workers: int | None) -> Floats:
    """About this many rows, picked by their value and not their place; none if ties swamp them."""
    bits, threshold = values.view(np.uint64), np.uint64(2**64 // values.size * size)

    def pick(part: slice) -> Ints:
        picked = np.empty(2 * size, np.uint64)
        return picked[: _pick_by_hash(bits[part], threshold, picked)]

    sample = np.concatenate(run(pick, chunks(values.size), workers)).view(np.float64)
    return sample if sample.size < 2 * size else sample[:0]


@jit
def _select(
    values: Floats,
    lows: Floats,
    highs: Floats,
    inverse: float,
    marked: Bools,
    rows: Ints,
    maybe: Ints,
) -> int:
    low, last, count = lows[0], marked.size - 1, 0
    for block in range(0, values.size, maybe.size):
        part, found = values[block : block + maybe.size], 0
        for j in range(part.size):  # far rows wrap round the table
            position = (part[j] - low) * inverse
            maybe[j] = np.int64(position if abs(position) < 1e18 else 0.0) & last
        for j in range(part.size):  # it turns most rows away, with no branch
            slot = np.uint64(maybe[j])
            maybe[np.uint64(found)] = j
            found += marked[slot]
        for k in range(found):
            value = part[np.uint64(maybe[k])]
            start = np.uint64(min(first_at_least(highs, value, 0.0), highs.size - 1))
            if lows[start] <= value <= highs[start] and count < rows.size:
                rows[count] = block + maybe[k]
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
        count = _select(values[part], lows, highs, inverse, marked, rows, np.empty(BLOCK, np.int32))
        return rows[:count] + part.start

    return np.concatenate(run(select_chunk, chunks(values.size), workers))
