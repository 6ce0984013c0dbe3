"""Merges runs of neighbouring nodes."""

from .compile import Floats, Ints, jit


@jit
def unresolved_runs(values: Floats, shares: Floats, span: float, parts: float, starts: Ints) -> int:
    """List runs that are `parts` times narrower than the `span` of shares on either side of them.

    `shares` is the share of the weight below each node. Returns the number of runs.
    """
    count = left = right = start = 0
    while start < values.size:
        starts[count], count = start, count + 1
        while shares[left + 1] <= shares[start] - span:
            left += 1
        while right < values.size - 1 and shares[right] < shares[start] + span:
            right += 1
        limit = (
            values[start] + min(values[start] - values[left], values[right] - values[start]) / parts
        )
        inner, start = span <= shares[start] <= 1.0 - span, start + 1
        while inner and start < right and values[start] < limit:
            start += 1
    return count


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
