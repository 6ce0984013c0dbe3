"""Kernel sums in any dimension: vectorised tiles of rows, skipping those too far to matter.

Rows are in bandwidths. A kernel is a code: GAUSSIAN, CONE, COSINE (which has no gradient), or the
power p of (1 - r ** 2) ** p.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from .compile import Floats, Ints, frozen, jit
from .elementary import fast_arcsine, fast_exp, quarter_sine
from .products import Panels, panels_of, product_log_sums, rounding_error
from .search import guide_to, searched
from .threads import chunks, in_pieces, run

GAUSSIAN, CONE, COSINE = -1, -2, -3
#: Rows in a tile, at most.
TILE = 256
#: The most rows that are ordered by a k-d tree at once.
TREE_ROWS = 1 << 19
#: From this many dimensions, and this many pairs, Gaussian sums are quicker as matrix products.
PRODUCT_DIMENSIONS, PRODUCT_PAIRS = 4, 1 << 20


class Warp(NamedTuple):
    """Changes each squared distance before the kernel sees it.

    With a `sphere` of this radius, chords become arcs. With `root`, the square becomes twice the
    distance, which turns the Gaussian kernel into the exponential.
    """

    sphere: float = 0.0
    root: bool = False


STRAIGHT = Warp()


@jit
def _warp(squares: Floats, size: int, warp: Warp) -> None:
    inverse = 0.5 / warp.sphere if warp.sphere else 0.0
    for j in range(size if warp.sphere else 0):
        arc = 2.0 * warp.sphere * fast_arcsine(min(math.sqrt(squares[j]) * inverse, 1.0))
        squares[j] = arc * arc
    for j in range(size if warp.root else 0):
        squares[j] = 2.0 * math.sqrt(squares[j])


@jit
def squared_distances(columns: Floats, start: int, size: int, point: Floats, out: Floats) -> None:
    first = np.uint64(start)
    for j in range(size):
        out[j] = (columns[0, first + np.uint64(j)] - point[0]) ** 2
    for axis in range(1, columns.shape[0]):
        centre = point[axis]
        for j in range(size):
            out[j] += (columns[axis, first + np.uint64(j)] - centre) ** 2


@jit
def _sums(
    columns: Floats,
    weights: Floats,
    starts: Ints,
    boxes: Floats,
    kernel: int,
    limit: float,
    warp: Warp,
    queries: Floats,
    gaps: Floats,
    terms: Floats,
    out: Floats,
) -> None:
    """A row of `out` is the log sum, then, if there is room, the gradient of that log.

    `limit` is the squared radius of a compact kernel, or the log of total weight over tolerance.
    """
    width, tiles = columns.shape[0], gaps.size
    for i in range(queries.shape[0]):
        query, nearest, total = queries[i], 0, 0.0
        for tile in range(tiles):
            gaps[tile] = 0.0
        for axis in range(width):
            at = query[axis]
            for tile in range(tiles):
                gaps[tile] += max(boxes[0, axis, tile] - at, at - boxes[1, axis, tile], 0.0) ** 2
        _warp(gaps, tiles, warp)
        for tile in range(tiles):
            nearest = tile if gaps[tile] < gaps[nearest] else nearest
        # Gaussian terms are relative to a row at squared distance `base`, so none underflows.
        base, reach = (np.inf, np.inf) if kernel == GAUSSIAN else (0.0, limit)
        for turn in range(tiles):
            tile = nearest if turn == 0 else 0 if turn == nearest else turn
            if gaps[tile] > reach:
                continue
            first, size, part = np.uint64(starts[tile]), starts[tile + 1] - starts[tile], 0.0
            squared_distances(columns, starts[tile], size, query, terms)
            _warp(terms, size, warp)
            if kernel == GAUSSIAN:
                if gaps[tile] < base - 200.0:
                    closest = base
                    for j in range(size):
                        closest = min(closest, terms[j])
                    for axis in range(1, out.shape[1]):
                        out[i, axis] *= math.exp(0.5 * (closest - base))
                    total, base = total * math.exp(0.5 * (closest - base)), closest
                for j in range(size):
                    terms[j] = weights[first + np.uint64(j)] * fast_exp(0.5 * (base - terms[j]))
                    part += terms[j]
            elif kernel == COSINE:
                for j in range(size):
                    depth = max(1.0 - math.sqrt(terms[j] / limit), 0.0)
                    part += weights[first + np.uint64(j)] * quarter_sine(depth)
            else:
                for j in range(size):  # afterwards `terms` holds minus twice the slope in r ** 2
                    depth, weight = 1.0 - terms[j] / limit, weights[first + np.uint64(j)]
                    if kernel == CONE:
                        radius = math.sqrt(terms[j] / limit)
                        height, slope = 1.0 - radius, 1.0 / radius if radius > 0.0 else 0.0
                    else:
                        lower = 1.0 if kernel < 2 else depth if kernel == 2 else depth * depth
                        height, slope = lower * depth if kernel else 1.0, 2.0 * kernel * lower
                    part += weight * height if depth >= 0.0 else 0.0
                    terms[j] = weight * slope / limit if depth >= 0.0 else 0.0
            total += part
            for axis in range(1, out.shape[1]):
                part, at = 0.0, query[axis - 1]
                for j in range(size):
                    part += terms[j] * (columns[axis - 1, first + np.uint64(j)] - at)
                out[i, axis] += part
            if kernel == GAUSSIAN:
                reach = base + 2.0 * (limit - math.log(total))
        out[i, 0] = math.log(total) - 0.5 * base
        for axis in range(1, out.shape[1]):
            out[i, axis] = out[i, axis] / total if total > 0.0 else 0.0


def _neighbours_together(rows: Floats) -> Ints:
    """An order in which each half, and each half of that, is compact."""
    size, width = rows.shape
    if size <= TILE:
        return np.arange(size)
    if size <= TREE_ROWS:
        from scipy.spatial import KDTree

        return KDTree(rows, TILE, compact_nodes=True).indices
    # A tree would take seconds that Ctrl-C cannot cut short, so first halve along the widest axis.
    probe = rows[:: size // 999]
    if width <= 3:  # or better still, sort by the cells of a lattice of quantiles
        side, cells = int(min(size / TILE, 1 << 16) ** (1 / width)), np.zeros(size, np.uint16)
        for column, cuts in zip(
            rows.T, np.quantile(probe, np.arange(1, side) / side, 0).T, strict=True
        ):
            cells *= side
            cells += in_pieces(partial(searched, guide_to(cuts, 8 * side)), column, 1).astype(
                np.uint16
            )
        return np.argsort(cells, kind="stable")
    order = np.argpartition(rows[:, probe.std(axis=0).argmax()], size // 2)
    halves = np.split(order, [size // 2])
    return np.concatenate([half[_neighbours_together(rows.take(half, axis=0))] for half in halves])


class Tiles:
    def __init__(self, rows: Floats, weights: Floats, workers: int | None) -> None:
        order = _neighbours_together(rows)
        self._columns = frozen(np.array([column.take(order) for column in rows.T]))
        self._weights = frozen(weights[order] if weights.size else np.ones(len(rows)))
        starts = np.array([0, len(rows)])
        while starts[-1] - starts[-2] > TILE:  # the same halves as the tree's
            starts = np.union1d(starts, (starts[:-1] + starts[1:]) // 2)
        ends = (
            extreme.reduceat(self._columns, starts[:-1], axis=1)
            for extreme in (np.minimum, np.maximum)
        )
        self._starts, self._boxes, self._workers = starts, frozen(np.array(list(ends))), workers
        self._total, self._order = float(self._weights.sum()), order
        self._panels: dict[type, Panels] = {}

    def log_sums(
        self, queries: Floats, kernel: int, radius: float, rtol: float, warp: Warp = STRAIGHT
    ) -> Floats:
        """The log of the sum of kernels of height 1, at each query."""
        (width, size), logs = self._columns.shape, np.empty(len(queries))
        left: Ints = np.arange(len(queries))
        plain = kernel == GAUSSIAN and warp == STRAIGHT
        if plain and width >= PRODUCT_DIMENSIONS and size * len(queries) >= PRODUCT_PAIRS:
            queries = queries.clip(-1e150, 1e150)
            own = len(queries) == size and np.array_equal(queries[self._order].T, self._columns)
            left = self._order if own else _neighbours_together(queries)
            usual = 2 * self._columns[:, : self._starts[1]].var(axis=1).sum()
            for dtype in (np.float32, np.float64):
                if left.size and rounding_error(usual + 4, width, dtype) < rtol / 2:
                    logs[left], errors = self._by_products(queries[left], rtol, dtype)
                    left = left[~(errors <= rtol / 2)]
        if left.size:
            logs[left] = self._directly(queries[left], kernel, radius, rtol, warp, 1)[:, 0]
        return logs

    def log_sums_and_gradients(
        self, queries: Floats, kernel: int, radius: float, rtol: float
    ) -> Floats:
        """Rows of that log, then of its gradient."""
        return self._directly(queries, kernel, radius, rtol, STRAIGHT, 1 + len(self._columns))

    def _by_products(self, queries: Floats, rtol: float, dtype: type) -> tuple[Floats, Floats]:
        if dtype not in self._panels:
            self._panels[dtype] = panels_of(self._columns, self._weights, self._starts, dtype)
        heaviest = self._weights.max()
        limit = math.log(self._total / heaviest / rtol * 2)
        logs, errors = product_log_sums(self._panels[dtype], frozen(queries), limit, self._workers)
        return logs + math.log(heaviest), errors

    def _directly(
        self, queries: Floats, kernel: int, radius: float, rtol: float, warp: Warp, results: int
    ) -> Floats:
        width, size = self._columns.shape
        limit = math.log(self._total / rtol * 2) if kernel == GAUSSIAN else radius**2
        queries, out = frozen(np.clip(queries, -1e150, 1e150)), np.zeros((len(queries), results))
        data = frozen(self._columns), frozen(self._weights), self._starts, frozen(self._boxes)

        def sum_chunk(part: slice) -> None:
            scratch = np.empty(self._starts.size - 1), np.empty(TILE)
            _sums(*data, kernel, limit, warp, queries[part], *scratch, out[part])

        cost = size * (width + 6)  # of one query, in sixths of a nanosecond
        parts = chunks(len(queries), 1 + (1 << 21) // cost, 2 + (1 << 28) // cost)
        run(sum_chunk, parts, self._workers)
        return out


@jit
def _held_out_scatter(
    columns: Floats,
    weights: Floats,
    groups: Ints,
    floor: float,
    first: int,
    rows: Floats,
    work: Floats,
    scatter: Floats,
) -> float:
    width, size = columns.shape
    terms, pulled, score = work[0], work[1], 0.0
    for i in range(first, first + rows.shape[0]):
        point, closest, total = rows[i - first], np.inf, 0.0
        squared_distances(columns, 0, size, point, terms)
        for j in range(size):
            terms[j] = np.inf if groups[j] == groups[i] else terms[j]
        bits, least = terms.view(np.int64), np.float64(closest).view(np.int64)
        for j in range(size):  # as integers, so that it vectorises
            least = min(least, bits[j])
        closest = np.int64(least).view(np.float64)
        for j in range(size):
            terms[j] = (
                weights[j] * fast_exp(0.5 * (closest - terms[j])) if terms[j] < np.inf else 0.0
            )
            total += terms[j]
        log = math.log(total) - 0.5 * closest
        share = weights[i] / (1.0 + math.exp(min(floor - log, 700.0)))
        score += weights[i] * (max(log, floor) + math.log1p(math.exp(-abs(log - floor))))
        scatter[0, width] += share
        for a in range(width):
            for j in range(size):
                pulled[j] = terms[j] * (columns[a, j] - point[a])
            for b in range(a + 1):
                part, centre = 0.0, point[b]
                for j in range(size):
                    part += pulled[j] * (columns[b, j] - centre)
                scatter[a, b] += part * share / total
    return score


def held_out_scatter(
    rows: Floats, weights: Floats, groups: Ints, floor: float, workers: int | None
) -> tuple[float, Floats]:
    """Score each row by the rows of other groups, plus a background of log height `floor`.

    Returns the weighted log sum, and the mean outer square of the steps to those other rows,
    each weighted by its kernel. That is the identity when the bandwidth is at an optimum.
    """
    rows, columns, (size, width) = frozen(rows), frozen(rows.T), rows.shape

    def add_up(part: slice) -> tuple[float, Floats]:
        work, scatter = np.empty((2, size)), np.zeros((width, width + 1))
        return _held_out_scatter(
            columns, frozen(weights), groups, floor, part.start, rows[part], work, scatter
        ), scatter

    scores, scatters = zip(
        *run(add_up, chunks(size, 200, max((1 << 28) // size // width**2, 8)), workers), strict=True
    )
    lower = np.sum(scatters, axis=0)
    return sum(scores), (lower[:, :width] + np.tril(lower[:, :width], -1).T) / max(
        lower[0, width], 1e-300
    )
