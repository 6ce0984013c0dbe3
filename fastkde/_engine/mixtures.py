"""Mixtures of normals and categories, and the one evaluator of their log density.

Rows come in tiles, in single or double precision, and the same loops serve both.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .compile import Floats, Ints, aligned_zeros, entry_point, inlined, subroutine
from .elementary import fast_log
from .lanes import TILE, Vector, exp, filled, load, maximum, store, where_less
from .threads import chunks, run

#: Parts whose densities are held at once while a large mixture is summed.
BATCH = 64
#: In nats below a row's largest term: smaller terms are 0.
FAINTEST = -40.0


class Parts(NamedTuple):
    """`levels` has, for each part, the chance of each level of each category, side by side."""

    weights: Floats
    means: Floats
    covariances: Floats
    levels: Floats

    def take(self, index: int | slice | np.ndarray) -> "Parts":
        return Parts(*(np.array(array[index]) for array in self))


class Ready(NamedTuple):
    """A mixture in the form in which it is evaluated.

    Row a of a part's map holds an offset, and then the slopes, of its a-th whitened coordinate over
    the root of 2. `heights` and `levels` are logs.
    """

    heights: Floats
    maps: Floats
    levels: Floats


class Tiles(NamedTuple):
    """`values` and `codes` have shape (tiles, columns, 64). A code indexes a part's `levels`."""

    values: Floats
    codes: Ints


def joined(mixtures: Sequence[Parts]) -> Parts:
    return Parts(*(np.concatenate(arrays) for arrays in zip(*mixtures, strict=True)))


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Floats:
    return aligned_zeros(math.prod(shape), dtype).reshape(shape)


def tiled(columns: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """From the shape (columns, rows). The last tile is filled with zeros."""
    (count, size), whole = columns.shape, columns.shape[1] // TILE
    tiles = aligned((-(-size // TILE), count, TILE), dtype)
    if whole:
        tiles[:whole] = columns[:, : whole * TILE].reshape(count, whole, TILE).swapaxes(0, 1)
    if size % TILE:
        tiles[whole, :, : size % TILE] = columns[:, whole * TILE :]
    return tiles


def no_codes(size: int) -> Ints:
    return np.empty((0, size), np.int32)


@subroutine
def invert_root(covariance: Floats, inverse: Floats, floor: float) -> float:
    """The inverse of Cholesky's factor, and the log of its determinant.

    Each variance is first raised, in place, until the other axes leave this `floor` of it.
    """
    dimensions, product, log = covariance.shape[0], 1.0, 0.0
    row = inverse[inverse.shape[0] - 1]  # a spare one
    for a in range(dimensions):
        rest = covariance[a, a]
        for b in range(a):
            entry = 0.0
            for c in range(b + 1):
                entry += inverse[b, c] * covariance[a, c]
            row[b] = entry
            rest -= entry * entry
        least = floor * abs(covariance[a, a]) + 1e-200
        if not rest >= least:
            covariance[a, a] += least - rest
            rest = least
        scale = 1 / math.sqrt(rest)
        for c in range(a):
            inverse[a, c] = 0.0
        for b in range(a):
            slope = row[b] * scale
            for c in range(b + 1):
                inverse[a, c] -= slope * inverse[b, c]
        inverse[a, a] = scale
        product *= scale
        if not 1e-100 < product < 1e100:
            log, product = log + fast_log(product), 1.0
    return log + fast_log(product)


@subroutine
def prepare(parts: Parts, floor: float, inverse: Floats, ready: Ready) -> None:
    count, dimensions = parts.means.shape
    for k in range(count):
        height = invert_root(parts.covariances[k], inverse, floor)
        height += fast_log(max(parts.weights[k], 1e-300)) - 0.5 * dimensions * math.log(2 * math.pi)
        ready.heights[k] = height
        for a in range(dimensions):
            offset = 0.0
            for b in range(a + 1):
                ready.maps[k, a, b + 1] = inverse[a, b] * math.sqrt(0.5)
                offset -= ready.maps[k, a, b + 1] * parts.means[k, b]
            ready.maps[k, a, 0] = offset
        for level in range(parts.levels.shape[1]):
            ready.levels[k, level] = fast_log(max(parts.levels[k, level], 1e-300))


@subroutine
def fill_terms(
    tiles: Tiles, tile: int, ready: Ready, first: int, stop: int, width: float, terms: Floats
) -> Vector:
    """Put the log of each part's term in a row of `terms`, and return the greatest.

    Covariances are multiplied by `width`, but the heights stay as they are.
    """
    values, maps, dimensions = tiles.values, ready.maps, tiles.values.shape[1]
    top, start, narrowing = filled(terms, 0, -np.inf), tile * dimensions, 1 / width
    for k in range(first, stop):
        square = filled(terms, 0, 0.0)
        for a in range(dimensions):
            white = load(values, start) * maps[k, a, 1] + maps[k, a, 0]
            for b in range(1, a + 1):
                white += load(values, start + b) * maps[k, a, b + 1]
            square += white * white
        store(terms, k - first, ready.heights[k] - square * narrowing)
        for c in range(tiles.codes.shape[1]):
            for lane in range(TILE):
                terms[k - first, lane] += ready.levels[k, np.uint32(tiles.codes[tile, c, lane])]
        top = maximum(load(terms, k - first), top)
    return top


@inlined
def exponentiate(terms: Floats, count: int, top: Vector) -> Vector:
    """Turn log terms into their ratios to `top`, and add those up."""
    total = filled(terms, 0, 0.0)
    for k in range(count):
        log = load(terms, k) - top
        term = where_less(FAINTEST, log, exp(log), 0.0)
        store(terms, k, term)
        total += term
    return total


@subroutine
def fill_logs(
    tiles: Tiles, first: int, stop: int, ready: Ready, width: float, terms: Floats, out: Floats
) -> None:
    """The log density of these tiles, from the start of `out`."""
    count, lowering = ready.heights.size, 0.5 * tiles.values.shape[1] * fast_log(width)
    for tile in range(first, stop):
        top, total = filled(terms, 0, -np.inf), filled(terms, 0, 0.0)
        for low in range(0, count, BATCH):
            high, earlier = min(low + BATCH, count), top
            top = maximum(fill_terms(tiles, tile, ready, low, high, width, terms), top)
            total *= exp(maximum(earlier - top, FAINTEST))
            total += exponentiate(terms, high - low, top)
        store(terms, 0, top)
        store(terms, 1, total)
        start = np.uint64((tile - first) * TILE)
        for lane in range(TILE):
            out[start + np.uint64(lane)] = terms[0, lane] + fast_log(terms[1, lane]) - lowering


_prepare, _fill_logs = entry_point(prepare), entry_point(fill_logs)


def room_for(count: int, dimensions: int, levels: int, dtype: DTypeLike) -> Ready:
    shapes = count, (count, dimensions, dimensions + 1), (count, levels)
    return Ready(*(np.zeros(shape, dtype) for shape in shapes))


def relative_floor(dtype: DTypeLike) -> float:
    """The share of a variance that rounding leaves unsure."""
    return 1e-6 if np.dtype(dtype).itemsize == 4 else 1e-15


def prepared(parts: Parts, dtype: DTypeLike = np.float64) -> Ready:
    count, dimensions = parts.means.shape
    ready = room_for(count, dimensions, parts.levels.shape[1], dtype)
    copies = Parts(*(np.array(array, np.float64, order="C") for array in parts))
    _prepare(copies, relative_floor(dtype), np.zeros((dimensions + 1, dimensions)), ready)
    return ready


def tile_logs(ready: Ready, tiles: Tiles, workers: int | None = 1) -> Floats:
    count, dimensions, _ = tiles.values.shape
    out, cost = (
        np.empty(count * TILE, ready.heights.dtype),
        ready.heights.size * (dimensions + 4) ** 2,
    )

    def fill(some: slice) -> None:
        terms = aligned((BATCH, TILE), out.dtype)
        _fill_logs(tiles, some.start, some.stop, ready, 1.0, terms, out[some.start * TILE :])

    if count == 1:
        fill(slice(0, 1))
    else:
        run(fill, chunks(count, 1 + (1 << 18) // cost, 1 + (1 << 26) // cost), workers)
    return out


def log_densities(ready: Ready, columns: Floats, codes: Ints, workers: int | None = 1) -> Floats:
    """Of rows that come as `columns` of shape (d, n), and `codes` of shape (c, n)."""
    tiles = Tiles(tiled(columns, ready.heights.dtype), tiled(codes, np.int32))
    return tile_logs(ready, tiles, workers)[: columns.shape[1]]
