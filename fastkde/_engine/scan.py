"""Plain passes over the rows: extremes, spread, selection and sorting."""

import numpy as np

from .compile import ABSENT, Floats, Ints, frozen, jit
from .octaves import MAGNITUDE_BITS, as_floats
from .threads import SMALLEST_CHUNK, chunks, run, thread_count

#: Values that NumPy sorts in well under a second, even without vector instructions.
LONGEST_SORT = 1 << 23


@jit
def _ordered_extremes(bits: Ints) -> tuple[int, int]:
    # Integer comparisons vectorise where float ones, which must respect NaN, do not.
    low, high = MAGNITUDE_BITS, -MAGNITUDE_BITS
    for i in range(bits.size):
        key = bits[i] ^ ((bits[i] >> 63) & MAGNITUDE_BITS)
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
    low, high = as_floats(np.array([min(lows), max(highs)])).tolist()
    return low, high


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


@jit
def _moving_sums(values: Floats, weights: Floats, out: Floats) -> None:
    for start in range(0, out.size, 1024):
        sums = out[start : start + 1024]
        for k in range(weights.size):
            window, weight = values[start + k :], weights[k]
            for i in range(sums.size):
                sums[i] += weight * window[i]


def moving_sums(values: Floats, weights: Floats) -> Floats:
    """The weighted sum of each whole window, with its terms always added in the same order."""
    values, weights, out = frozen(values), frozen(weights), np.zeros(values.size - weights.size + 1)
    parts = chunks(out.size, 1 + (1 << 22) // weights.size, (1 << 28) // weights.size)
    run(lambda part: _moving_sums(values[part.start :], weights, out[part]), parts, None)
    return out


@jit
def _count_below(values: Floats, pivot: float) -> int:
    count = 0
    for i in range(values.size):
        count += values[i] < pivot
    return count


@jit
def _split(values: Floats, pivot: float, lower: Floats, upper: Floats) -> None:
    """Both sides are written and one is kept, so there is no branch until a side is full."""
    low = high = 0
    while low < lower.size and high < upper.size:
        value = values[np.uint64(low + high)]
        lower[np.uint64(low)] = upper[np.uint64(high)] = value
        low, high = low + (value < pivot), high + (value >= pivot)
    for i in range(low + high, values.size):
        if low < lower.size:
            lower[i - high] = values[i]
        else:
            upper[i - low] = values[i]


def _halves(values: Floats, out: Floats, workers: int | None) -> list[Floats]:
    """Copy the values into `out`, those below about their median first; return the two parts."""
    pivot, parts = float(np.median(values[:: 1 + values.size // 4001])), chunks(values.size)
    counts = np.array(run(lambda part: _count_below(values[part], pivot), parts, workers))
    sizes = np.append(counts, [part.stop - part.start for part in parts] - counts)
    targets = np.split(out, sizes.cumsum()[:-1])
    jobs = list(zip(parts, targets, targets[len(parts) :], strict=False))
    run(lambda job: _split(values[job[0]], pivot, job[1], job[2]), jobs, workers)
    return [half for half in np.split(out, [counts.sum()]) if half.size]


def sort(values: Floats, weights: Floats, workers: int | None) -> tuple[Floats, Floats]:
    """Sorted copies of the values and of their weights."""
    if weights.size:
        order = _order(values)
        return frozen(values[order]), frozen(weights[order])
    if values.size < 2 * SMALLEST_CHUNK:
        return frozen(np.sort(values)), ABSENT
    ordered = np.empty(values.size)
    pieces = _halves(frozen(values), ordered, workers)
    # Halve at the median until every thread has a piece that it sorts in a moment.
    while (largest := max(map(len, pieces))) >= 2 * SMALLEST_CHUNK and (
        len(pieces) < thread_count(workers) or largest > LONGEST_SORT
    ):
        run(lambda piece: piece.partition(piece.size // 2), pieces, workers)
        pieces = [
            half
            for piece in pieces
            for half in np.array_split(piece, [piece.size // 2])
            if half.size
        ]
    run(np.ndarray.sort, pieces, workers)
    return frozen(ordered), ABSENT


def _order(values: Floats) -> Ints:
    """`argsort`, in steps that are each short enough for Ctrl-C."""
    if values.size <= LONGEST_SORT // 2:
        return np.argsort(values)
    order = np.argpartition(values, values.size // 2)
    for half in np.split(order, [values.size // 2]):
        half[:] = half[_order(values[half])]
    return order
