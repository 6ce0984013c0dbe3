"""Plain passes over the rows: extremes, spread, selection and sorting."""

import struct

import numpy as np

from .compile import ABSENT, Floats, Ints, frozen, jit
from .threads import SMALLEST_CHUNK, chunks, run, thread_count

_MAGNITUDE_BITS = 0x7FFFFFFFFFFFFFFF


@jit
def _ordered_extremes(bits: Ints) -> tuple[int, int]:
    # Integer comparisons vectorise where float ones, which must respect NaN, do not.
    low, high = _MAGNITUDE_BITS, -_MAGNITUDE_BITS
    for i in range(bits.size):
        key = bits[i] ^ ((bits[i] >> 63) & _MAGNITUDE_BITS)
        low = key if key < low else low
        high = key if key > high else high
    return low, high


def extremes(values: Floats, workers: int | None) -> tuple[float, float]:
    """The least and greatest value. One of them is not finite if any value is not."""
    if values.size < 1 << 15:
        return float(np.minimum.reduce(values)), float(np.maximum.reduce(values))
    bits = values.view(np.int64)
    parts = chunks(values.size, SMALLEST_CHUNK, 16 * SMALLEST_CHUNK)
    lows, highs = zip(*run(lambda part: _ordered_extremes(bits[part]), parts, workers), strict=True)
    low, high = (key ^ ((key >> 63) & _MAGNITUDE_BITS) for key in (min(lows), max(highs)))
    return struct.unpack("dd", struct.pack("qq", low, high))


@jit
def _squares(values: Floats, weights: Floats, centre: float, inverse: float) -> float:
    total = 0.0
    for i in range(values.size):
        offset = (values[i] - centre) * inverse
        total += offset * offset * (weights[i] if weights.size else 1.0)
    return total


def sum_of_squares(
    values: Floats, weights: Floats, centre: float, scale: float, workers: int | None
) -> float:
    """The weighted sum of `((value - centre) / scale) ** 2`."""
    return sum(
        run(
            lambda part: _squares(values[part], weights[part], centre, 1 / scale),
            chunks(values.size),
            workers,
        )
    )


def sort(values: Floats, weights: Floats, workers: int | None) -> tuple[Floats, Floats]:
    """Sorted copies of the values and of their weights."""
    if weights.size:
        order = np.argsort(values)
        return frozen(values[order]), frozen(weights[order])
    ordered = values.copy()
    pieces = [ordered]
    # Halve at the median until every thread has a piece that it sorts in a moment.
    while pieces[0].size >= 2 * SMALLEST_CHUNK and (
        len(pieces) < thread_count(workers) or pieces[0].size > 32 * SMALLEST_CHUNK
    ):
        run(lambda piece: piece.partition(piece.size // 2), pieces, workers)
        pieces = [half for piece in pieces for half in np.split(piece, [piece.size // 2])]
    run(np.ndarray.sort, pieces, workers)
    ordered.flags.writeable = False
    return ordered, ABSENT
