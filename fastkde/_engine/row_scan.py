"""Plain passes over rows of several columns: extremes, moments and binning."""

import math

import numpy as np

from .cells import BLOCK
from .compile import Floats, Ints, aligned_zeros, frozen, jit
from .octaves import MAGNITUDE_BITS, as_floats
from .threads import chunks, run, stream
from .vectors import add_cubic


@jit
def _lane_extremes(bits: Ints, lows: Ints, highs: Ints) -> None:
    # Several rows side by side make lanes enough to vectorise; see `scan.extremes` for the keys.
    for start in range(0, bits.size, lows.size):
        for lane in range(min(lows.size, bits.size - start)):
            word = bits[np.uint64(start + lane)]
            key = word ^ ((word >> 63) & MAGNITUDE_BITS)
            lows[lane], highs[lane] = min(lows[lane], key), max(highs[lane], key)


def column_extremes(rows: Floats, workers: int | None) -> tuple[Floats, Floats]:
    """The least and greatest of each column. One of them is not finite if any value is not."""
    width = rows.shape[1]

    def scan(part: slice) -> Ints:
        found = np.full((2, -(-256 // width) * width), MAGNITUDE_BITS) * np.array([[1], [-1]])
        _lane_extremes(rows[part].ravel().view(np.int64), found[0], found[1])
        return found.reshape(2, -1, width)

    found = np.concatenate(run(scan, chunks(len(rows)), workers), axis=1)
    keys = np.array([found[0].min(axis=0), found[1].max(axis=0)])
    lows, highs = as_floats(keys)
    return lows, highs


@jit
def _central_sums(
    rows: Floats, weights: Floats, origin: Floats, block: Floats, sums: Floats
) -> None:
    """Row a of `sums` gets the products of column a with the columns up to it, then its sum."""
    width, length = rows.shape[1], block.shape[1]
    for start in range(0, rows.shape[0], length):
        size = min(length, rows.shape[0] - start)
        for a in range(width):
            total = 0.0
            for i in range(size):
                block[a, i] = rows[np.uint64(start + i), a] - origin[a]
            for i in range(size):
                block[width, i] = block[a, i] * (
                    weights[np.uint64(start + i)] if weights.size else 1.0
                )
                total += block[width, i]
            sums[a, width] += total
            for b in range(a + 1):
                total = 0.0
                for i in range(size):
                    total += block[width, i] * block[b, i]
                sums[a, b] += total


def central_sums(
    rows: Floats, weights: Floats, origin: Floats, workers: int | None
) -> tuple[Floats, Floats]:
    """The weighted sums of `row - origin` and of its outer square."""
    width = rows.shape[1]

    def add_up(part: slice) -> Floats:
        sums = np.zeros((width, width + 1))
        _central_sums(
            frozen(rows[part]), frozen(weights[part]), origin, np.empty((width + 1, 256)), sums
        )
        return sums

    most = max((1 << 26) // width**2, 256)
    sums = np.sum(run(add_up, chunks(len(rows), min(most, 1 << 17), most), workers), axis=0)
    return sums[:, width], sums[:, :width] + np.tril(sums[:, :width], -1).T


@jit
def _cubic_weights(t: float) -> tuple[float, float, float, float]:
    outer, inner = t * (t - 1.0) * (1 / 6), (t + 1.0) * (t - 2.0) * 0.5
    return outer * (2.0 - t), inner * (t - 1.0), -inner * t, outer * (t + 1.0)


@jit
def _bin_cubic(
    rows: Floats,
    weights: Floats,
    origin: Floats,
    inverse: Floats,
    shape: tuple[int, ...],
    table: Floats,
) -> None:
    last = len(shape) - 1
    for i in range(rows.shape[0]):
        u = (rows[i, last - 1] - origin[last - 1]) * inverse[last - 1]
        v = (rows[i, last] - origin[last]) * inverse[last]
        if not ((u >= 1.0) & (u < shape[last - 1] - 2) & (v >= 1.0) & (v < shape[last] - 2)):
            continue
        weight, line, column = weights[i] if weights.size else 1.0, np.int64(u), np.int64(v)
        start, shares = (line - 1) * shape[last] + column - 1, _cubic_weights(u - line)
        if len(shape) == 2:
            for k in range(4):
                add_cubic(table, start + k * shape[last], weight * shares[k], v - column)
            continue
        t = (rows[i, 0] - origin[0]) * inverse[0]
        if 1.0 <= t < shape[0] - 2:
            layers = _cubic_weights(t - np.int64(t))
            for j in range(4):
                corner = start + (np.int64(t) - 1 + j) * shape[1] * shape[last]
                for k in range(4):
                    add_cubic(
                        table, corner + k * shape[last], weight * layers[j] * shares[k], v - column
                    )


@jit
def _bin_line(
    values: Floats,
    weights: Floats,
    origin: float,
    inverse: float,
    table: Floats,
    starts: Ints,
    offsets: Floats,
) -> None:
    """Each node has its own four shares, so that no two additions overlap. The last is spare."""
    spare = table.size // 4 - 1.0
    for block in range(0, values.size, starts.size):
        rows, heavy = values[block : block + starts.size], weights[block:]
        for j in range(rows.size):  # apart from the scattered additions, this vectorises
            place = (rows[j] - origin) * inverse
            place = place if (place >= 1.0) & (place < spare - 2.0) else spare
            starts[j], offsets[j] = 4 * np.int32(place), place - np.floor(place)
        for j in range(0 if weights.size else rows.size):
            add_cubic(table, starts[j], 1.0, offsets[j])
        for j in range(rows.size if weights.size else 0):
            add_cubic(table, starts[j], heavy[j], offsets[j])


def _binned_line(values: Floats, weights: Floats, origin: float, step: float, size: int) -> Floats:
    shares, table = aligned_zeros(4 * size + 4), np.zeros(size)
    _bin_line(values, weights, origin, 1 / step, shares, np.empty(BLOCK, np.int32), np.empty(BLOCK))
    for k in range(4):
        table[k : size - 3 + k] += shares[4 + k : -12 : 4]
    return table


def bin_cubic(
    rows: Floats,
    weights: Floats,
    origin: Floats,
    steps: Floats,
    shape: tuple[int, ...],
    workers: int | None,
) -> Floats:
    """Share rows of up to three columns among nodes, keeping three moments along each axis.

    Node 0 is at `origin`. Rows within a step of the border, or beyond it, are left out.
    """

    def bin_chunk(part: slice) -> Floats:
        if len(shape) == 1:
            line = frozen(rows[part, 0]), frozen(weights[part])
            return _binned_line(*line, float(origin[0]), float(steps[0]), shape[0])
        table = np.zeros(math.prod(shape))
        _bin_cubic(frozen(rows[part]), frozen(weights[part]), origin, 1 / steps, shape, table)
        return table

    smallest = max(1 << 18, 4 * math.prod(shape))  # each chunk pays for a table
    tables = stream(bin_chunk, chunks(len(rows), smallest, max(1 << 22, 2 * smallest)), workers)
    total = next(tables)
    for table in tables:
        total += table
    return total.reshape(shape)


@jit
def _whiten(rows: Floats, centre: Floats, matrix: Floats, out: Floats) -> None:
    for i in range(rows.shape[0]):
        for b in range(matrix.shape[0]):
            total = 0.0
            for a in range(matrix.shape[1]):
                step = rows[i, a] - centre[a]
                total += (math.copysign(1e150, step) if abs(step) > 1e150 else step) * matrix[b, a]
            out[i, b] = total


def whitened(rows: Floats, centre: Floats, matrix: Floats, workers: int | None) -> Floats:
    """`(rows - centre) @ matrix`, with vast differences cut down so that it stays finite."""
    rows, centre, matrix, out = frozen(rows), frozen(centre), frozen(matrix.T), np.empty(rows.shape)
    parts = chunks(len(rows), 1 + (1 << 18) // matrix.size, 2 + (1 << 25) // matrix.size)
    run(lambda part: _whiten(rows[part], centre, matrix, out[part]), parts, workers)
    return frozen(out)
