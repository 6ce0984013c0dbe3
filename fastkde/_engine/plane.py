"""Gaussian sums in two dimensions in O(n + m), by the expansion of `expansion.py` on each axis.

Rows are in bandwidths, and cells are one bandwidth wide.
"""

import itertools
import math
from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from .compile import Floats, Ints, frozen, jit
from .expansion import PEAK, Precision, translation
from .row_scan import column_extremes
from .threads import chunks, run
from .vectors import add_powers

PRECISION = Precision(1.0, 16, 16, 9.0)
TERMS, REACH = 16, 9
#: Cells along a side of one patch; its two tables then take about 100 MB.
WIDEST = 144
#: In nanoseconds: translating a cell, expanding a row, and one pair summed directly.
CELL_COST, ROW_COST, PAIR_COST = 15_000, 60, 1.5


@jit
def _moments(
    rows: Floats, weights: Floats, left: float, bottom: float, table: Floats, terms: tuple[int, ...]
) -> None:
    """`table[x, j, y, k]` sums t ** j * u ** k, for cells from (`left`, `bottom`)."""
    flat, across = table.reshape(table.size), table.shape[2]
    for i in range(rows.shape[0]):
        t, u = rows[i, 0] - np.rint(rows[i, 0]), rows[i, 1] - np.rint(rows[i, 1])
        x, y = np.rint(rows[i, 0]) - left, np.rint(rows[i, 1]) - bottom
        if 0 <= x < table.shape[0] and 0 <= y < across:
            power = weights[i] if weights.size else 1.0
            for j in range(TERMS):
                start = ((np.int64(x) * TERMS + j) * across + np.int64(y)) * TERMS
                add_powers(flat, start, power, u, terms)
                power *= t


@jit
def _evaluate(
    queries: Floats, corner: Floats, table: Floats, bounds: Floats, work: Floats, out: Floats
) -> None:
    """`table[y, k, x, j]` multiplies t ** j * u ** k. A row of `out` is a sum and its bound."""
    for i in range(queries.shape[0]):
        x, y, power, total = np.rint(queries[i, 0]), np.rint(queries[i, 1]), 1.0, 0.0
        t, u = queries[i, 0] - x, queries[i, 1] - y
        x = min(max(x - corner[0], 0.0), table.shape[2] - 1.0)
        y = min(max(y - corner[1], 0.0), table.shape[0] - 1.0)
        for j in range(TERMS):
            work[j] = power
            power *= t
        for k in range(TERMS - 1, -1, -1):
            inner = 0.0
            for j in range(work.size):
                inner += table[np.uint64(y), k, np.uint64(x), j] * work[j]
            total = total * u + inner
        out[i, 0], out[i, 1] = total, bounds[np.uint64(x), np.uint64(y)]


@cache
def _operator() -> Floats:
    return translation(PRECISION, 1.0, 0) / PEAK


def _translate(table: Floats, operator: Floats) -> Floats:
    """Convolve along the first axis, dropping its margins, then swap the two pairs of axes."""
    cells, terms = table.shape[0] - 2 * REACH, table.shape[1]
    flat, out = (
        table.reshape(table.shape[0] * terms, -1),
        np.empty((*table.shape[2:], cells, len(operator))),
    )
    for cell in range(cells):
        window = flat[cell * terms : (cell + 2 * REACH + 1) * terms]
        out[:, :, cell] = (window.T @ operator.T).reshape(*table.shape[2:], -1)
    return out


def _patch_sums(
    rows: Floats, weights: Floats, queries: Floats, corner: Floats, shape: Ints, workers: int | None
) -> tuple[Floats, Floats]:
    """Sums and error bounds at queries within `shape` cells of the corner."""
    table = np.zeros((shape[0] + 2 * REACH, TERMS, shape[1] + 2 * REACH, TERMS))
    left, bottom = corner - REACH
    quarters = [0.25, 0.5, 0.75] if len(rows) > 1 << 16 else []
    cuts = np.rint(np.quantile(rows[:: 1 + len(rows) // 999, 0], quarters) - left)
    bands = list(itertools.pairwise([0, *cuts.clip(0, len(table)).astype(int), len(table)]))

    def add_band(part: slice, band: tuple[int, int]) -> None:
        # Each thread reads every row, but adds only those in its own band of cells.
        own = table[band[0] : band[1]]
        _moments(rows[part], frozen(weights[part]), left + band[0], bottom, own, (0,) * TERMS)

    for part in chunks(len(rows), 1 << 19, 1 << 19):
        run(partial(add_band, part), bands, workers)
    masses = np.ascontiguousarray(table[:, :1, :, :1])
    for _ in range(2):
        table = _translate(table, _operator()[:-1])
    table = frozen(np.ascontiguousarray(table.transpose(2, 3, 0, 1)))
    # The error along one axis, times the most that the kernel can be along the other.
    error = _operator()[-1:, ::TERMS]
    height = np.exp(-0.5 * np.maximum(abs(np.arange(-REACH, REACH + 1.0)) - 1, 0) ** 2)[None]
    bounds = sum(
        _translate(_translate(masses, a), b) for a, b in ((error, height), (height, error))
    )
    tables = corner, table, frozen(bounds[:, 0, :, 0])  # type: ignore[index]
    out, parts = np.empty((len(queries), 2)), chunks(len(queries), 1 << 13, 1 << 18)
    run(lambda part: _evaluate(queries[part], *tables, np.empty(TERMS), out[part]), parts, workers)
    return out[:, 0], out[:, 1]


def expanded_sums(
    rows: Floats, weights: Floats, queries: Floats, others: Floats, rtol: float, workers: int | None
) -> Iterator[tuple[Ints, Floats]]:
    """Yield the queries for which expansion is both quicker and within `rtol`, and their sums.

    The error is relative to each sum plus its entry in `others`.
    """
    beyond = (weights.sum() if weights.size else len(rows)) * math.exp(-0.5 * REACH**2)
    pending = [(np.arange(len(queries)), rows, weights)]
    while pending:
        chosen, near, near_weights = pending.pop()
        if chosen.size * len(near) * PAIR_COST < 400 * CELL_COST:
            continue
        points = queries if chosen.size == len(queries) else frozen(queries.take(chosen, axis=0))
        lows, highs = np.rint(column_extremes(points, workers))
        box = lows - REACH - 1, highs + REACH + 1
        first, last = column_extremes(near, workers)
        if (first <= box[0]).any() or (last >= box[1]).any():
            x, y = near.T
            kept = (
                (x > box[0][0]) & (x < box[1][0]) & (y > box[0][1]) & (y < box[1][1])
            ).nonzero()[0]
            near = frozen(near.take(kept, axis=0))
            near_weights = near_weights[kept] if weights.size else weights
        shape = highs - lows + 1
        if shape.max() > WIDEST:
            axis = int(shape.argmax())
            left = points[:, axis] <= lows[axis] / 2 + highs[axis] / 2
            if left.any() and not left.all():
                pending += [(chosen[side], near, near_weights) for side in (left, ~left)]
            continue
        cells = (shape + 2 * REACH).prod()
        # Tiles skip far rows, so a direct sum meets at most those within a few bandwidths.
        pairs = chosen.size * len(near) * min(1, 1500 / cells)
        if cells * CELL_COST + (len(near) + chosen.size) * ROW_COST < pairs * PAIR_COST:
            patch = lows, shape.astype(np.int64)
            sums, errors = _patch_sums(near, near_weights, points, *patch, workers)
            good = (sums + others[chosen]) * rtol > errors + beyond
            yield chosen[good], sums[good]
