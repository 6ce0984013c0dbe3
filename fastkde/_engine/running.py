"""Sums of a polynomial kernel in constant time, from running sums of powers of the sorted values.

Rows are taken in blocks, and blocks in stretches no wider than the kernel. Sums start afresh in
each stretch, about its first value, so that they cancel little. A block's line holds that value,
the first block of the next stretch, and the sums up to and including the block.
"""

import math
from typing import Any

import numpy as np

from .compile import Floats, Ints, aligned_zeros, frozen, inlined, jit
from .search import Guide, bucket_of, first_between, guide_to
from .threads import chunks, run
from .tree import horner

BLOCK_BITS = 2
#: Queries are put in order to within about this many, so that they read the rows in order too.
GROUP = 4
#: A bound on the rounding error, as a share of the weight that the sums ran over.
ROUNDING = 2e-12
#: A sum that cancels too much is redone row by row if it has at most this many.
FEW_ROWS = 200


@jit
def _build(values: Floats, weights: Floats, radius: float, lines: Floats) -> None:
    first, blocks, terms = 0, lines.shape[0], lines.shape[1] - 2
    while first < blocks:
        origin, stop = values[first << BLOCK_BITS], first + 1
        while stop < blocks and values[((stop + 1) << BLOCK_BITS) - 1] - origin <= radius:
            stop += 1
        for block in range(first, stop):
            lines[block, 0], lines[block, 1] = origin, stop
            for k in range(terms if block > first else 0):
                lines[block, 2 + k] = lines[block - 1, 2 + k]
            for row in range(block << BLOCK_BITS, (block + 1) << BLOCK_BITS):
                power, t = (
                    weights[row] if weights.size else 1.0,
                    min((values[row] - origin) / radius, 9.0),
                )
                for k in range(terms):
                    lines[block, 2 + k] += power
                    power *= t
        first = stop


@inlined
def _direct(
    values: Floats,
    weights: Floats,
    start: int,
    stop: int,
    query: float,
    slope: float,
    shape: tuple[float, ...],
) -> float:
    total = 0.0
    for row in range(np.uint64(start), np.uint64(stop)):
        height = horner(shape, 1.0 + (values[row] - query) * slope)
        total += height * (weights[row] if weights.size else 1.0)
    return total


@jit
def _add_sums(
    values: Floats,
    weights: Floats,
    lines: Floats,
    ends: Ints,
    queries: Floats,
    slope: float,
    shape: tuple[float, ...],
    binomials: Floats,
    out: Floats,
) -> None:
    """Add the sum of `weight * shape(1 + slope * (value - query))` between two rows of `ends`.

    The rows of `out` are the sums, and the weights that they ran over.
    """
    terms = len(shape)
    for i in range(queries.size):
        query, start, stop = queries[i], ends[0, i], ends[1, i]
        block = min((start + (1 << BLOCK_BITS) - 1) >> BLOCK_BITS << BLOCK_BITS, stop) >> BLOCK_BITS
        last = stop >> BLOCK_BITS
        if block >= last:
            out[0, i] += _direct(values, weights, start, stop, query, slope, shape)
            continue
        total = _direct(values, weights, start, block << BLOCK_BITS, query, slope, shape)
        total += _direct(values, weights, last << BLOCK_BITS, stop, query, slope, shape)
        before = np.uint64(max(block - 1, 0))
        inside = 1.0 if block > 0 and lines[before, 1] > block else 0.0
        while block < last:
            block = min(np.int64(lines[np.uint64(block), 1]), last)
            line = np.uint64(block - 1)
            depth, sign = 1.0 + (lines[line, 0] - query) * slope, 1.0
            for k in range(terms):  # the kernel's Taylor coefficients at the stretch's first value
                coefficient = 0.0
                for j in range(terms - 1, k - 1, -1):
                    coefficient = coefficient * depth + binomials[j, k] * shape[j]
                total += sign * coefficient * (lines[line, 2 + k] - inside * lines[before, 2 + k])
                sign = sign if slope > 0 else -sign
            out[1, i] += lines[line, 2]
            inside = 0.0
        out[0, i] += total


@jit
def _find_ends(guide: Guide, queries: Floats, offset: float, ends: Ints) -> None:
    """The first row whose value less each query is at least `offset`."""
    values, firsts, start, inverse = guide
    for i in range(queries.size):
        query = queries[i]
        slack = 1e-15 * (abs(query) + abs(offset))  # their sum is rounded
        low = firsts[np.uint64(bucket_of(query + offset - slack, start, inverse, firsts))]
        high = firsts[np.uint64(bucket_of(query + offset + slack, start, inverse, firsts) + 1)]
        ends[i] = first_between(values, query, offset, low, high)


@jit
def _group(guide: Guide, queries: Floats, counts: Ints, order: Ints) -> None:
    """A counting sort of the queries by the part of the values that they lie in."""
    _, firsts, start, inverse = guide
    scale = (counts.size - 2) / firsts.size
    for turn in range(2):
        for i in range(queries.size):
            part = np.uint64(bucket_of(queries[i], start, inverse, firsts) * scale)
            if turn:
                order[np.uint64(counts[part])] = i
                counts[part] += 1
            else:
                counts[part + np.uint64(1)] += 1
        for k in range(1, 0 if turn else counts.size):
            counts[k] += counts[k - 1]


@jit
def _redo(
    values: Floats,
    weights: Floats,
    ends: Ints,
    queries: Floats,
    radius: float,
    shape: Floats,
    rtol: float,
    out: Floats,
) -> None:
    """Sum a weak result again row by row, or if it has too many mark it as NaN."""
    for i in range(queries.size):
        if out[0, i] * rtol < out[1, i] * ROUNDING or ends[-1, i] - ends[0, i] < 2 << BLOCK_BITS:
            out[0, i] = 0.0 if ends[-1, i] - ends[0, i] <= FEW_ROWS else np.nan
            for row in range(ends[0, i], ends[-1, i] if out[0, i] == 0 else 0):
                height = horner(shape, 1 - abs(values[row] - queries[i]) / radius)
                out[0, i] += height * (weights[row] if weights.size else 1.0)


class RunningSums:
    """Sums over sorted values of polynomials with up to `terms` coefficients."""

    def __init__(
        self, values: Floats, weights: Floats, radius: float, terms: int, workers: int | None
    ) -> None:
        self._values, self._weights, self._radius, self._workers = values, weights, radius, workers
        blocks = values.size >> BLOCK_BITS
        self._lines = aligned_zeros(blocks * (2 + terms)).reshape(blocks, 2 + terms)
        jobs = (
            lambda: guide_to(values, 1 + values.size // 3),
            lambda: _build(values, weights, radius, self._lines),
        )
        self._guide: Any = run(lambda job: job(), jobs, workers if blocks > 1 << 14 else 1)[0]
        self._binomials = frozen([[math.comb(j, k) for k in range(terms)] for j in range(terms)])

    def sums(
        self, queries: Floats, halves: Floats, kinked: bool, rtol: float | None = None
    ) -> tuple[Floats, Ints]:
        """The sum of `weight * p(1 - distance / radius)` within `radius`, and the rows below that.

        The rows of `halves` are p for values below and above the query; unless `kinked`, the first
        holds throughout. With `rtol`, a sum that could not be kept within it is NaN.
        """
        radius, rows, queries = self._radius, (self._values, self._weights), frozen(queries)
        offsets = -radius, *[0.0] * kinked, np.nextafter(radius, np.inf)
        sums, below = np.empty(queries.size), np.empty(queries.size, np.int64)

        order = np.arange(queries.size)
        if self._values.size > 1 << 16:
            _group(self._guide, queries, np.zeros(queries.size // GROUP + 3, np.int32), order)

        def sum_chunk(part: slice) -> None:
            x = frozen(queries.take(order[part]))
            ends, out = np.empty((len(offsets), x.size), np.int64), np.zeros((2, x.size))
            for found, offset in zip(ends, offsets, strict=True):
                _find_ends(self._guide, x, offset, found)
            for half, slope in enumerate((1 / radius, -1 / radius)[: 1 + kinked]):
                shape = tuple(halves[half].tolist())
                _add_sums(*rows, self._lines, ends[half:], x, slope, shape, self._binomials, out)
            if rtol is not None:
                _redo(*rows, ends, x, radius, frozen(halves[0]), rtol, out)
            sums[order[part]], below[order[part]] = out[0], ends[0]

        run(sum_chunk, chunks(queries.size, 1 << 12, 1 << 14), self._workers)
        return sums, below
