"""Merges runs of neighbouring nodes."""

from .compile import Floats, Ints, jit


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
