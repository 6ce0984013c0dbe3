"""Gaussian sums in many dimensions, as a matrix product and a vector `exp` on each tile.

Rows are in bandwidths. About a tile's centre, |q - r| ** 2 = |q| ** 2 + |r| ** 2 - 2 q . r, which
loses digits where q or r is long. So each sum comes with its error, and single precision is tried
first where that may do.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .compile import Floats, Ints, aligned_zeros, jit
from .elementary import fast_exp, fast_log, single_exp
from .threads import chunks, run

#: Queries, and axes, that one pass over a tile takes together.
GROUP = 4
#: Queries that share a tile while it is in cache.
BLOCK = 64
#: A tile is padded to whole vectors of this many numbers.
LANES = 32
#: Tiles of direct sums in one of these, since a product has a high fixed cost.
JOINED = 4


class Panels(NamedTuple):
    """`columns[tile]` has a row for each axis, about its centre; then |r| ** 2 and weights."""

    columns: Floats
    sizes: Ints
    centres: Floats
    #: The lowest and the highest corner of each tile, and its greatest |r| ** 2.
    boxes: Floats
    radii: Floats


def rounding_error(squares: Floats, dimensions: int, dtype: DTypeLike) -> Floats:
    """The relative error of a term with this |q| ** 2 + |r| ** 2, if roundings add at random."""
    return squares * (2 + math.sqrt(dimensions) / 2) * float(np.finfo(dtype).eps) / 2


def panels_of(columns: Floats, weights: Floats, starts: Ints, dtype: DTypeLike) -> Panels:
    """`starts` are those of the smaller tiles of direct sums, which are joined."""
    starts = np.append(starts[:-1:JOINED], starts[-1])
    boxes = np.array(
        [end.reduceat(columns, starts[:-1], axis=1) for end in (np.minimum, np.maximum)]
    )
    width, sizes = len(columns), -(-np.diff(starts) // LANES) * LANES
    shape = sizes.size, -(-width // GROUP) * GROUP + 2, int(sizes.max())
    table = aligned_zeros(math.prod(shape)).view(dtype)[: math.prod(shape)].reshape(shape)
    centres = np.add.reduceat(columns, starts[:-1], axis=1).T / np.diff(starts)[:, None]
    radii, heaviest = np.empty(sizes.size), weights.max()
    for tile, (first, stop) in enumerate(itertools.pairwise(starts.tolist())):
        rows = (columns[:, first:stop] - centres[tile, :, None]).clip(-1e17, 1e17)
        squares = np.einsum("an,an->n", rows, rows)
        table[tile, :width, : stop - first], radii[tile] = rows, squares.max()
        table[tile, -2], table[tile, -2, : stop - first] = 1e37, squares
        table[tile, -1, : stop - first] = weights[first:stop] / heaviest
    return Panels(table, sizes, centres.copy(), boxes.transpose(2, 0, 1).copy(), radii)


@jit
def _multiply(panel: Floats, size: int, factors: Floats, out: Floats) -> None:
    """Row i of `out` becomes |r| ** 2 + factors[i] . r; sixteen products share eight loads."""
    first, second, third, fourth, squares = out[0], out[1], out[2], out[3], panel[-2]
    for j in range(size):
        first[j] = second[j] = third[j] = fourth[j] = squares[j]
    for axis in range(0, panel.shape[0] - 2, GROUP):
        w, x, y, z = panel[axis], panel[axis + 1], panel[axis + 2], panel[axis + 3]
        a0, a1, a2, a3 = _four(factors, 0, axis)
        b0, b1, b2, b3 = _four(factors, 1, axis)
        c0, c1, c2, c3 = _four(factors, 2, axis)
        d0, d1, d2, d3 = _four(factors, 3, axis)
        for j in range(size):
            p, q, r, s = w[j], x[j], y[j], z[j]
            first[j] = first[j] + a0 * p + a1 * q + a2 * r + a3 * s
            second[j] = second[j] + b0 * p + b1 * q + b2 * r + b3 * s
            third[j] = third[j] + c0 * p + c1 * q + c2 * r + c3 * s
            fourth[j] = fourth[j] + d0 * p + d1 * q + d2 * r + d3 * s


@jit
def _four(table: Floats, row: int, start: int) -> tuple[float, float, float, float]:
    return table[row, start], table[row, start + 1], table[row, start + 2], table[row, start + 3]


@jit
def _exp_sum(terms: Floats, weights: Floats, size: int, base: float) -> float:
    if terms.itemsize == 4:
        single, start = np.float32(0), np.float32(base)
        for j in range(size):
            single += np.float32(weights[j]) * single_exp(
                np.float32(0.5) * (start - np.float32(terms[j]))
            )
        return np.float64(single)
    total = 0.0
    for j in range(size):
        total += weights[j] * fast_exp(0.5 * (base - terms[j]))
    return total


@jit
def _sums(
    panels: Panels,
    order: Ints,
    limit: float,
    queries: Floats,
    factors: Floats,
    terms: Floats,
    bits: Ints,
    state: Floats,
) -> None:
    """`bits` is a view of `terms` as integers. `limit` is the log of total weight over tolerance.

    A row of `state` is a sum and its error in roundings, both relative to a row at the squared
    distance that follows them; then the reach beyond which rows do not matter, and |q| ** 2.
    """
    width = queries.shape[1]
    for tile in order:
        panel, size, centre = panels.columns[tile], panels.sizes[tile], panels.centres[tile]
        lows, highs = panels.boxes[tile, 0], panels.boxes[tile, 1]
        for group in range(0, queries.shape[0], GROUP):
            count, needed = min(GROUP, queries.shape[0] - group), False
            for i in range(count):
                query, square, gap = queries[group + i], 0.0, 0.0
                for axis in range(width):
                    factors[i, axis] = -2.0 * (query[axis] - centre[axis])
                    square += (query[axis] - centre[axis]) ** 2
                    gap += max(lows[axis] - query[axis], query[axis] - highs[axis], 0.0) ** 2
                state[group + i, 4] = square
                needed |= gap <= state[group + i, 3]
            if not needed:
                continue
            _multiply(panel, size, factors, terms)
            for i in range(count):
                own, row, keys = state[group + i], terms[i], bits[i]
                terms[GROUP, 0] = own[4]
                square = terms[GROUP, 0]
                for j in range(size):
                    row[j] += square
                least = keys[0]
                for j in range(size):  # as integers, so that it vectorises
                    least = min(least, keys[j])
                bits[GROUP, 0] = least
                closest = max(np.float64(terms[GROUP, 0]), 0.0)
                if closest > own[3]:
                    continue
                if closest < own[2]:
                    shrink = math.exp(0.5 * (closest - own[2]))
                    own[0], own[1], own[2] = own[0] * shrink, own[1] * shrink, closest
                part = _exp_sum(row, panel[-1], size, own[2])
                # A row that counts lies about as far from the centre as the query, give or take.
                length = min(panels.radii[tile], 2.0 * (own[4] + closest + limit))
                own[0], own[1] = own[0] + part, own[1] + part * (own[4] + length + 4.0)
                own[3] = own[2] + 2.0 * (limit - fast_log(own[0] + 1e-300))


def product_log_sums(
    panels: Panels, queries: Floats, limit: float, workers: int | None
) -> tuple[Floats, Floats]:
    """The log sums, with the heaviest row's weight as 1, and their relative errors.

    Neighbouring queries should be adjacent.
    """
    tiles, lines, length = panels.columns.shape
    dtype, state = panels.columns.dtype, np.zeros((len(queries), 5))
    state[:, 2:4] = np.inf

    def sum_chunk(part: slice) -> None:
        factors, shape = np.zeros((GROUP, lines), dtype), (GROUP + 1, length)
        terms = aligned_zeros(math.prod(shape)).view(dtype)[: math.prod(shape)].reshape(shape)
        bits = terms.view(f"i{dtype.itemsize}")
        for start in range(part.start, part.stop, BLOCK):
            block = slice(start, min(start + BLOCK, part.stop))
            steps = panels.centres - queries[start]
            order = np.einsum("ta,ta->t", steps, steps).argsort()  # near tiles rule out far ones
            _sums(panels, order, limit, queries[block], factors, terms, bits, state[block])

    cost = tiles * length * (lines + 6)
    run(sum_chunk, chunks(len(queries), 1 + (1 << 23) // cost, BLOCK + (1 << 31) // cost), workers)
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = rounding_error(state[:, 1] / state[:, 0], lines - 2, dtype)
        faint = np.exp(-80.0 if dtype.itemsize == 4 else -700.0) * tiles * length / state[:, 0]
        return np.log(state[:, 0]) - state[:, 2] / 2, errors + faint
