"""Fills a row's missing cells with a draw from a mixture, given the cells that are there."""

import math

import numpy as np

from .compile import Bools, Floats, Ints, jit, subroutine
from .elementary import fast_exp
from .lanes import TILE
from .mixtures import Ready, Tiles, invert_root


@subroutine
def _given_the_rest(maps: Floats, row: Floats, absent: Ints, room: Floats) -> tuple[float, float]:
    """What the absent cells add to a part's height, and the present ones' half squared distance.

    The absent cells of `row` are 0.

    With W the absent columns of the map, and z the whitened row, the precision of the absent cells
    is 2 W'W. `room[1]` gets the inverse V of the root of W'W, and `room[2, 0]` gets V W'z.
    """
    count, square, slopes = absent.size, 0.0, room[2, 1]
    gram, inverse = room[0][:count], room[1]
    for i in range(count):
        slopes[i] = 0.0
        for j in range(i + 1):
            gram[i, j] = 0.0
    for a in range(row.size):
        white = maps[a, 0] * 1.0
        for b in range(a + 1):
            white += maps[a, b + 1] * row[b]
        square += white * white
        for i in range(count):
            slopes[i] += maps[a, absent[i] + 1] * white
            for j in range(i + 1):
                gram[i, j] += np.float64(maps[a, absent[i] + 1]) * maps[a, absent[j] + 1]
    log = invert_root(gram, inverse, 1e-12)
    for i in range(count):
        room[2, 0, i] = 0.0
        for j in range(i + 1):
            room[2, 0, i] += inverse[i, j] * slopes[j]
        square -= room[2, 0, i] ** 2
    return log + 0.5 * count * math.log(math.pi), max(square, 0.0)


@jit
def redraw(
    tiles: Tiles,
    places: Ints,
    gaps: Bools,
    ready: Ready,
    noise: Floats,
    widths: Floats,
    absent: Ints,
    room: Floats,
    terms: Floats,
    logs: Floats,
) -> None:
    """Row `places[i]` lacks the cells `gaps[i]`. `noise[i]` is normal draws, then a uniform.

    Its `logs` become those of the present cells, under the mixture at each of the `widths`.
    """
    dimensions, row, parts = gaps.shape[1], room[3, 0], ready.heights.size
    for i in range(places.size):
        tile, lane, count = places[i] // TILE, places[i] % TILE, 0
        for a in range(dimensions):
            row[a] = 0.0 if gaps[i, a] else tiles.values[tile, a, lane]
            absent[count] = a
            count += gaps[i, a]
        for k in range(parts):
            height, terms[1, k] = _given_the_rest(ready.maps[k], row, absent[:count], room)
            for c in range(tiles.codes.shape[1]):
                height += ready.levels[k, tiles.codes[tile, c, lane]]
            terms[0, k] = height + ready.heights[k]
        total = 0.0
        for j in range(widths.size - 1, -1, -1):  # the last sums to be made are at the first width
            top, total = -np.inf, 0.0
            for k in range(parts):
                top = max(top, terms[0, k] - terms[1, k] / widths[j])
            for k in range(parts):
                total += fast_exp(terms[0, k] - terms[1, k] / widths[j] - top)
                terms[2, k] = total
            logs[j, places[i]] = (
                top + math.log(total) - 0.5 * (dimensions - count) * math.log(widths[j])
            )
        chosen = 0
        while chosen < parts - 1 and terms[2, chosen] < noise[i, dimensions] * total:
            chosen += 1
        _given_the_rest(ready.maps[chosen], row, absent[:count], room)
        for j in range(count):
            value = 0.0
            for m in range(j, count):
                value += room[1, m, j] * (noise[i, m] * math.sqrt(0.5) - room[2, 0, m])
            tiles.values[tile, absent[j], lane] = value
