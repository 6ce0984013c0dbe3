"""Expectation-maximisation of a mixture (Dempster, Laird and Rubin, 1977), and its splitting."""

import math
from typing import NamedTuple

import numpy as np

from .compile import Floats, Ints, subroutine
from .lanes import FOLDED, TILE, add_folded, load, store
from .mixtures import (
    BATCH,
    Parts,
    Ready,
    Tiles,
    aligned,
    exponentiate,
    fill_terms,
    invert_root,
    prepare,
    room_for,
)

#: How many sds apart the halves of a part start, and the odds with which they share its levels.
SPLIT_STEP, SPLIT_ODDS = 0.7, 300.0
#: A level gives up at most this share of its rows.
MOST_DISCOUNT = 0.8
#: Single-precision sums are moved to double precision after this many tiles.
TILES_IN_SUM = 256


class Prior(NamedTuple):
    """In rows: how hard each shape is shrunk to the pooled one, and that to its diagonal.

    `floors` are added to the variances. Category c has the levels from `starts[c]` to the next.
    Each level that a part has seen gives up `discount` rows to the usual `shares` of all levels
    (Ney, Essen and Kneser, 1994).
    """

    shape_rows: float
    diagonal_rows: float
    discount: float
    relative_floor: float
    floors: Floats
    shares: Floats
    starts: Ints


class Room(NamedTuple):
    """Scratch arrays. `moments` are sums about each part's mean, in the lower half of a matrix."""

    ready: Ready
    terms: Floats
    offsets: Floats
    sums: Floats
    moments: Floats
    level_sums: Floats
    matrices: Floats

    @staticmethod
    def of(count: int, tiles: Tiles, levels: int) -> "Room":
        dimensions, dtype = tiles.values.shape[1], tiles.values.dtype
        held, summed = max(count, BATCH), count * (dimensions + 1) * (dimensions + 2) // 2 * FOLDED
        vectors = aligned(((held + dimensions) * TILE + summed,), dtype)
        both = vectors[: (held + dimensions) * TILE].reshape(-1, TILE)
        return Room(
            room_for(count, dimensions, levels, dtype),
            both[:held],
            both[held:],
            vectors[both.size :],
            np.zeros((count, dimensions + 1, dimensions + 1)),
            np.zeros((count, levels)),
            np.zeros((3, dimensions + 1, dimensions)),
        )


@subroutine
def _add_tile(tiles: Tiles, weights: Floats, tile: int, parts: Parts, room: Room) -> None:
    (count, dimensions), terms, offsets, sums = (
        parts.means.shape,
        room.terms,
        room.offsets,
        room.sums,
    )
    top = fill_terms(tiles, tile, room.ready, 0, count, 1.0, terms)
    scale, at = load(weights, tile) / exponentiate(terms, count, top), 0
    for k in range(count):
        share = load(terms, k) * scale
        add_folded(sums, at, share)
        at += 1
        for a in range(dimensions):
            offset = load(tiles.values, tile * dimensions + a) - parts.means[k, a]
            store(offsets, a, offset)
            pulled = share * offset
            add_folded(sums, at, pulled)
            for b in range(a):
                add_folded(sums, at + 1 + b, pulled * load(offsets, b))
            add_folded(sums, at + 1 + a, pulled * offset)
            at += a + 2
        if tiles.codes.shape[1]:
            store(terms, k, share)
            for lane in range(TILE):
                for c in range(tiles.codes.shape[1]):
                    room.level_sums[k, np.uint32(tiles.codes[tile, c, lane])] += terms[k, lane]


@subroutine
def _carry_sums(room: Room) -> None:
    at = 0
    for k in range(room.moments.shape[0]):
        for a in range(room.moments.shape[1]):
            for b in range(a + 1):
                entry = 0.0
                for lane in range(FOLDED):
                    entry += room.sums[np.uint64(at + lane)]
                    room.sums[np.uint64(at + lane)] = 0.0
                room.moments[k, a, b] += entry
                at += FOLDED


@subroutine
def expect(
    tiles: Tiles, weights: Floats, first: int, count: int, parts: Parts, prior: Prior, room: Room
) -> None:
    """Add the sums of so many tiles, which wrap round at the end."""
    prepare(parts, prior.relative_floor, room.matrices[0], room.ready)
    for done in range(count):
        _add_tile(tiles, weights, (first + done) % tiles.values.shape[0], parts, room)
        if done == count - 1 or done % TILES_IN_SUM == TILES_IN_SUM - 1:
            _carry_sums(room)


@subroutine
def _update_levels(
    seen: Floats, inertia: float, discount: float, prior: Prior, levels: Floats
) -> None:
    for c in range(prior.starts.size - 1):
        mass, given_up = 1e-200, 1e-200
        for level in range(prior.starts[c], prior.starts[c + 1]):
            count = seen[level] + inertia * levels[level]
            levels[level] = count - count * discount / max(count, discount / MOST_DISCOUNT + 1e-300)
            mass, given_up = mass + count, given_up + count - levels[level]
        for level in range(prior.starts[c], prior.starts[c + 1]):
            levels[level] = (levels[level] + given_up * prior.shares[level]) / mass


@subroutine
def maximise(rows: float, inertia: float, prior: Prior, parts: Parts, room: Room) -> None:
    """Use up the sums, which stand for this many rows.

    Each part also keeps this weight of its old self, so that a batch which misses it spares it.
    """
    (count, dimensions), total = parts.means.shape, 1e-300
    for k in range(count):
        total += room.moments[k, 0, 0]
    for k in range(count if total > 1e-30 else 0):
        moments, seen = room.moments[k], room.level_sums[k]
        mass = moments[0, 0] + inertia
        inverse = 1 / (mass + 1e-300)
        parts.weights[k] = max(mass / (total + inertia / parts.weights[k]), 1e-30)
        for a in range(dimensions if mass > 1e-12 * total else 0):
            shift = moments[a + 1, 0] * inverse
            parts.means[k, a] += shift
            for b in range(a + 1):
                entry = moments[a + 1, b + 1] - shift * moments[b + 1, 0]
                entry = (entry + inertia * parts.covariances[k, a, b]) * inverse
                parts.covariances[k, a, b] = parts.covariances[k, b, a] = entry
        _update_levels(seen, inertia, prior.discount * total / rows, prior, parts.levels[k])
    for k in range(count):
        for a in range(dimensions + 1):
            for b in range(a + 1):
                room.moments[k, a, b] = 0.0
        for level in range(room.level_sums.shape[1]):
            room.level_sums[k, level] = 0.0
    if prior.shape_rows and dimensions:
        _shrink(rows, prior, parts, room.matrices)
    for k in range(count):
        for a in range(dimensions):  # a ridge also keeps a matrix from lying flat
            variance, floor = max(parts.covariances[k, a, a], 0.0), prior.floors[a]
            parts.covariances[k, a, a] = (
                max(variance, floor) if dimensions == 1 else variance + floor
            )


@subroutine
def _shrink(rows: float, prior: Prior, parts: Parts, matrices: Floats) -> None:
    """Shrink the pooled shape to its diagonal, and each part to that shape at its own size."""
    (count, dimensions), inverse, precision = parts.means.shape, matrices[0], matrices[2]
    pooled, kept = matrices[1][:dimensions], rows / (rows + prior.diagonal_rows)
    for a in range(dimensions):
        for b in range(a + 1):
            entry = 0.0
            for k in range(count):
                entry += parts.weights[k] * parts.covariances[k, a, b]
            pooled[a, b] = entry + prior.floors[a] if a == b else entry * kept
            precision[a, b] = 0.0
    if count > 1:
        invert_root(pooled, inverse, prior.relative_floor)
        for c in range(dimensions):
            for a in range(c + 1):
                for b in range(a + 1):
                    precision[a, b] += inverse[c, a] * inverse[c, b]
    for k in range(count):
        covariance, mass, trace = parts.covariances[k], parts.weights[k] * rows, 0.0
        for a in range(dimensions):
            for b in range(a):
                trace += 2 * precision[a, b] * covariance[a, b]
            trace += precision[a, a] * covariance[a, a]
        size = (mass * max(trace, 0.0) / dimensions + 1) / (mass + 1) if count > 1 else 1.0
        pull = prior.shape_rows / (mass + prior.shape_rows) if count > 1 else 1.0
        for a in range(dimensions):
            for b in range(a + 1):
                covariance[a, b] += pull * (size * pooled[a, b] - covariance[a, b])
                covariance[b, a] = covariance[a, b]


@subroutine
def copy_part(parts: Parts, k: int, into: Parts, place: int) -> None:
    into.weights[place] = parts.weights[k]
    for a in range(parts.means.shape[1]):
        into.means[place, a] = parts.means[k, a]
        for b in range(parts.means.shape[1]):
            into.covariances[place, a, b] = parts.covariances[k, a, b]
    for level in range(parts.levels.shape[1]):
        into.levels[place, level] = parts.levels[k, level]


@subroutine
def _category_to_split(levels: Floats, starts: Ints, dimensions: int, noise: Floats) -> int:
    """One drawn by how mixed it still is; or -1 for the numbers, each like an even flag."""
    total, chosen, uniform = 0.5 * dimensions + 1e-12, -1, abs(noise[noise.size - 1]) * 1e3 % 1
    for c in range(starts.size - 1):
        impurity = 1.0
        for level in range(starts[c], starts[c + 1]):
            impurity -= levels[level] ** 2
        total += impurity
        share = impurity / total
        chosen = c if uniform < share or chosen + dimensions < 0 else chosen
        uniform = uniform / share if uniform < share else (uniform - share) / (1 - share + 1e-12)
    return chosen


@subroutine
def split(parts: Parts, k: int, other: int, prior: Prior, noise: Floats, step: Floats) -> None:
    """Share part k with the place `other`. `noise` holds normal draws, which choose how.

    The halves differ in the levels of one category, or along a direction that favours long axes.
    """
    dimensions = parts.means.shape[1]
    parts.weights[k] /= 2
    copy_part(parts, k, parts, other)
    category = _category_to_split(parts.levels[k], prior.starts, dimensions, noise)
    if category >= 0:
        first, stop = prior.starts[category], prior.starts[category + 1]
        masses, others = 0.0, 0.0
        for level in range(first, stop):  # each goes to the half that has less, give or take
            chance = parts.levels[k, level]
            lean = masses - others + chance * noise[level % noise.size]
            share = (SPLIT_ODDS if lean < 0 else 1.0) / (SPLIT_ODDS + 1)
            parts.levels[k, level], parts.levels[other, level] = (
                chance * share,
                chance * (1 - share),
            )
            masses, others = masses + chance * share, others + chance * (1 - share)
        for level in range(first, stop):
            parts.levels[k, level] /= masses
            parts.levels[other, level] /= others
        parts.weights[k], parts.weights[other] = (
            2 * parts.weights[k] * masses,
            2 * parts.weights[k] * others,
        )
        return
    covariance, square = parts.covariances[k], 1e-300
    for a in range(dimensions):
        step[a] = 0.0
        for b in range(dimensions):
            step[a] += covariance[a, b] * noise[b]
        square += step[a] * noise[a]
    for a in range(dimensions):
        step[a] *= SPLIT_STEP / math.sqrt(max(square, 1e-300))
        parts.means[k, a] += step[a]
        parts.means[other, a] -= step[a]
        for b in range(a + 1):
            entry = covariance[a, b] - step[a] * step[b]
            covariance[a, b] = covariance[b, a] = entry
            parts.covariances[other, a, b] = parts.covariances[other, b, a] = entry
