"""Gaussian sums in three dimensions in O(n + m), by Gaussian gridding (Dutt and Rokhlin, 1993).

Rows are in bandwidths. A Gaussian is the convolution of two with half its variance:

    exp(-(q - r) ** 2 / 2) = sqrt(2 / pi) * integral of exp(-(q - u) ** 2) exp(-(u - r) ** 2) du.

So each row is spread on a lattice, and each query gathers from it. The trapezoid rule errs by
2 exp(-pi ** 2 / (2 step ** 2)) of each term. Cutting the halves off at a distance `reach` loses
under exp(-reach ** 2) of a row's weight.
"""

import itertools
import math
from functools import partial

import numpy as np

from .compile import Floats, Ints, frozen, jit
from .elementary import fast_exp
from .threads import chunks, run, thread_count
from .vectors import ROW, add_column, add_row

#: Nodes along a side of the lattice, which then takes at most 130 MB.
WIDEST = 256
#: In nanoseconds: spreading or gathering one row, clearing one node, and one pair summed directly.
ROW_COST, NODE_COST, PAIR_COST = 1200, 2, 0.6


@jit
def _halves(point: Floats, step: float, out: Floats) -> None:
    """The half kernel at the `ROW` nodes round a point, along each axis. Points are in nodes."""
    for axis in range(3):
        offset = point[axis] - np.floor(point[axis]) + (ROW // 2 - 1)
        for k in range(ROW):
            out[axis, k] = fast_exp(-(((k - offset) * step) ** 2))


@jit
def _spread(
    rows: Floats, weights: Floats, step: float, band: tuple[int, int], table: Floats, work: Floats
) -> None:
    """Only the layers in `band` are written, so that threads can share the table."""
    flat, (_, across, deep) = table.reshape(table.size), table.shape
    least = math.exp(-((ROW // 2 * step) ** 2))
    for i in range(rows.shape[0]):
        x, y, z = int(rows[i, 0]), int(rows[i, 1]), int(rows[i, 2])
        if x + ROW <= band[0] or x >= band[1]:
            continue
        _halves(rows[i], step, work)
        for a in range(max(band[0] - x, 0), min(band[1] - x, ROW)):
            for b in range(ROW):
                height = work[0, a] * work[1, b]
                if height > least:
                    add_row(
                        flat, ((x + a) * across + y + b) * deep + z, weights[i] * height, work[2]
                    )


@jit
def _gather(queries: Floats, step: float, table: Floats, work: Floats, out: Floats) -> None:
    flat, (_, across, deep) = table.reshape(table.size), table.shape
    for i in range(queries.shape[0]):
        x, y, z = int(queries[i, 0]), int(queries[i, 1]), int(queries[i, 2])
        _halves(queries[i], step, work)
        for k in range(ROW):
            work[4, k] = 0.0
        for a in range(ROW):
            for k in range(ROW):
                work[3, k] = 0.0
            add_column(flat, ((x + a) * across + y) * deep + z, deep, work[1], work[3])
            add_row(work[4], 0, work[0, a], work[3])
        total = 0.0
        for k in range(ROW):
            total += work[4, k] * work[2, k]
        out[i] = total


def _by_cell(nodes: Floats, sides: Ints) -> Ints:
    """The points that lie on the lattice, with neighbours together so that it stays in cache."""
    inside = np.flatnonzero(((nodes >= 0) & (nodes < sides)).all(axis=1))
    x, y, z = nodes[inside].astype(np.uint16).T >> 3
    return inside[np.argsort((x << 10) | (y << 5) | z, kind="stable")]


def _spread_all(
    nodes: Floats, weights: Floats, step: float, sides: Ints, workers: int | None
) -> Floats:
    table, threads = np.zeros(sides + ROW), min(thread_count(workers), 1 + sides[0] // ROW)

    def spread_band(part: slice, band: tuple[int, int]) -> None:
        _spread(nodes[part], weights[part], step, band, table, np.empty((3, ROW)))

    for part in chunks(len(nodes), 1 << 17, 1 << 17) if len(nodes) else ():
        cuts = np.quantile(nodes[part, 0], np.arange(1, threads) / threads).astype(int) + ROW // 2
        run(
            partial(spread_band, part),
            list(itertools.pairwise([0, *cuts.tolist(), len(table)])),
            workers,
        )
    return table


def gridded_sums(
    rows: Floats, weights: Floats, queries: Floats, rtol: float, workers: int | None
) -> tuple[Ints, Floats]:
    """The queries for which gridding is both quicker and within `rtol`, and their sums."""
    nothing = np.empty(0, np.int64), np.empty(0)
    pairs_cost = len(rows) * len(queries) * PAIR_COST
    if pairs_cost < 2 * (len(rows) + len(queries)) * ROW_COST:
        return nothing
    step = math.pi / math.sqrt(2 * math.log(12 / min(rtol, 1e-6)))  # half of `rtol`, on three axes
    reach, probe = (ROW // 2 - 0.5) * step, rows[:: 1 + len(rows) // 999]
    lows, highs = rows.min(axis=0), rows.max(axis=0)
    middle, room = np.median(probe, axis=0), (WIDEST - ROW - 1) * step
    lows = np.maximum(lows, np.minimum(middle - room / 2, highs - room))
    sides = np.minimum((highs - lows) / step, WIDEST - ROW - 1).astype(np.int64) + 1
    # Tiles skip far rows, so a direct sum meets only those within several bandwidths.
    near = np.mean(((probe[:99, None] - probe[-99:]) ** 2).sum(axis=2) < 100)
    if (len(rows) + len(queries)) * ROW_COST + (sides + ROW).prod() * NODE_COST > near * pairs_cost:
        return nothing

    weights = weights if weights.size else np.ones(len(rows))
    places, wanted = (rows - lows) / step, (queries - lows) / step
    kept, chosen = _by_cell(places, sides), _by_cell(wanted, sides)
    table = _spread_all(frozen(places[kept]), frozen(weights[kept]), step, sides, workers)
    wanted, sums = frozen(wanted[chosen]), np.empty(chosen.size)
    run(
        lambda part: _gather(wanted[part], step, table, np.empty((5, ROW)), sums[part]),
        chunks(chosen.size, 1 << 10, 1 << 17),
        workers,
    )
    sums *= (step * math.sqrt(2 / math.pi)) ** 3
    # Rows off the lattice are at least as far away as the sides at which it cuts them off.
    insets = np.minimum(
        np.where(lows > rows.min(axis=0), wanted, np.inf),
        np.where((highs - lows) / step >= sides, sides - wanted, np.inf),
    ).min(axis=1)
    missing = (weights.sum() - weights[kept].sum()) * np.exp(-0.5 * (insets * step) ** 2)
    good = sums * rtol / 2 > weights.sum() * math.exp(-(reach**2)) + missing
    return chosen[good], sums[good]
