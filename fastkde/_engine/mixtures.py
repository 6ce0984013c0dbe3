"""Mixtures of normals and categories: their log density, and expectation-maximisation.

Rows come as `columns` of shape (d, n), and as `codes` of shape (c, n) that index a part's `levels`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .compile import Floats, Ints, frozen, inlined, jit
from .elementary import fast_exp
from .threads import chunks, run

BLOCK = 256
#: Parts whose densities are held at once while a large mixture is summed.
BATCH = 32
#: In rows: a part with less of a block's mass than this is not updated by that block.
NEGLIGIBLE = 1e-12


class Parts(NamedTuple):
    """`levels` has, for each part, the chance of each level of each category, side by side."""

    weights: Floats
    means: Floats
    covariances: Floats
    levels: Floats

    def take(self, index: slice | np.ndarray) -> "Parts":
        return Parts(*(np.array(array[index]) for array in self))


def joined(mixtures: Sequence[Parts]) -> Parts:
    return Parts(*(np.concatenate(arrays) for arrays in zip(*mixtures, strict=True)))


class Prior(NamedTuple):
    """Each shape is shrunk to the pooled one by `rows`, and each level to its `shares`."""

    floors: Floats
    rows: float
    shares: Floats
    level_rows: float


@jit
def _factorise(covariance: Floats, factor: Floats) -> float:
    """Cholesky's factor, and the log of the normal's height."""
    width = factor.shape[0]
    log = -0.5 * width * math.log(2 * math.pi)
    for a in range(width):
        for b in range(a + 1):
            rest = covariance[a, b]
            for c in range(b):
                rest -= factor[a, c] * factor[b, c]
            if a == b:
                factor[a, b] = math.sqrt(max(rest, 1e-15 * covariance[a, a]))
            else:
                factor[a, b] = rest / factor[b, b]
        log -= math.log(factor[a, a])
    return log


@jit
def prepare(parts: Parts, ready: Parts) -> None:
    """Fill `ready` with the log heights, the means, the factors and the logs of the levels."""
    for k in range(parts.weights.size):
        height = _factorise(parts.covariances[k], ready.covariances[k])
        ready.weights[k] = math.log(max(parts.weights[k], 1e-300)) + height
        for a in range(parts.means.shape[1]):
            ready.means[k, a] = parts.means[k, a]
        for level in range(parts.levels.shape[1]):
            ready.levels[k, level] = math.log(parts.levels[k, level])


@inlined
def _part_logs(
    columns: Floats,
    codes: Ints,
    start: int,
    size: int,
    ready: Parts,
    k: int,
    white: Floats,
    logs: Floats,
) -> None:
    first, factor, constant = np.uint64(start), ready.covariances[k], ready.weights[k]
    for i in range(size):
        logs[i] = constant
    for a in range(columns.shape[0]):
        own, mean, inverse = white[a], ready.means[k, a], 1.0 / factor[a, a]
        for i in range(size):
            own[i] = columns[a, first + np.uint64(i)] - mean
        for b in range(0, a - 1, 2):  # two at a time, since stores limit the speed
            one, two, slope, other = white[b], white[b + 1], factor[a, b], factor[a, b + 1]
            for i in range(size):
                own[i] -= slope * one[i] + other * two[i]
        last, slope = white[max(a - 1, 0)], factor[a, max(a - 1, 0)] * (a % 2)
        if a == 0:
            for i in range(size):
                own[i] *= inverse
                logs[i] -= 0.5 * own[i] * own[i]
        else:
            for i in range(size):
                own[i] = (own[i] - slope * last[i]) * inverse
                logs[i] -= 0.5 * own[i] * own[i]
    for c in range(codes.shape[0]):
        for i in range(size):
            logs[i] += ready.levels[k, np.uint64(codes[c, first + np.uint64(i)])]


@jit
def _add_batch(
    columns: Floats,
    codes: Ints,
    start: int,
    size: int,
    ready: Parts,
    low: int,
    high: int,
    white: Floats,
    work: Floats,
) -> None:
    """Add some parts to the sums in `work[-2]`, which are scaled by the exp of `work[-1]`.

    Each part's own term is left in a row of `work`.
    """
    earlier, total, top = work[-3], work[-2], work[-1]
    for i in range(size):
        earlier[i] = top[i]
    for k in range(low, high):
        logs = work[k - low]
        _part_logs(columns, codes, start, size, ready, k, white, logs)
        for i in range(size):
            top[i] = logs[i] if logs[i] > top[i] else top[i]
    for i in range(size):
        total[i] *= fast_exp(earlier[i] - top[i])
    for k in range(high - low):
        terms, near = work[k], 0
        for i in range(size):
            terms[i] -= top[i]
            near += terms[i] > -36.0
        if near:
            for i in range(size):
                terms[i] = fast_exp(max(terms[i], -300.0))
                total[i] += terms[i]
        else:
            for i in range(size):
                terms[i] = 0.0


@jit
def _log_sums(
    columns: Floats,
    codes: Ints,
    first: int,
    stop: int,
    ready: Parts,
    white: Floats,
    work: Floats,
    out: Floats,
) -> None:
    count = ready.weights.size
    for start in range(first, stop, BLOCK):
        size = min(BLOCK, stop - start)
        for i in range(size):
            work[-2, i], work[-1, i] = 0.0, -1e300
        for low in range(0, count, BATCH):
            _add_batch(
                columns, codes, start, size, ready, low, min(low + BATCH, count), white, work
            )
        for i in range(size):
            out[start + i] = work[-1, i] + math.log(work[-2, i])


@jit
def _expect(
    columns: Floats,
    codes: Ints,
    weights: Floats,
    ready: Parts,
    white: Floats,
    work: Floats,
    sums: Parts,
) -> float:
    """Set `sums`, which are taken about each part's mean, and return the log-likelihood."""
    (width, rows), count, loglik = columns.shape, ready.weights.size, 0.0
    pulled, total, top = work[-3], work[-2], work[-1]
    for k in range(count):
        sums.weights[k] = 0.0
        for a in range(width):
            sums.means[k, a] = 0.0
            for b in range(width):
                sums.covariances[k, a, b] = 0.0
        for level in range(sums.levels.shape[1]):
            sums.levels[k, level] = 0.0
    for start in range(0, rows, BLOCK):
        size, first = min(BLOCK, rows - start), np.uint64(start)
        for i in range(size):
            total[i], top[i] = 0.0, -1e300
        _add_batch(columns, codes, start, size, ready, 0 * count, count, white, work)
        for i in range(size):
            loglik += weights[first + np.uint64(i)] * (top[i] + math.log(total[i]))
            total[i] = weights[first + np.uint64(i)] / total[i]
        for k in range(count):
            shares, mass = work[k], 0.0
            for i in range(size):
                shares[i] *= total[i]
                mass += shares[i]
            if mass < NEGLIGIBLE:
                continue
            sums.weights[k] += mass
            for a in range(width):
                offsets, part, mean = white[a], 0.0, ready.means[k, a]
                for i in range(size):
                    offsets[i] = columns[a, first + np.uint64(i)] - mean
                    pulled[i] = shares[i] * offsets[i]
                    part += pulled[i]
                sums.means[k, a] += part
                for b in range(a + 1):
                    other, part = white[b], 0.0
                    for i in range(size):
                        part += pulled[i] * other[i]
                    sums.covariances[k, a, b] += part
            for c in range(codes.shape[0]):
                for i in range(size):
                    sums.levels[k, np.uint64(codes[c, first + np.uint64(i)])] += shares[i]
    return loglik


@jit
def _maximise(sums: Parts, prior: Prior, parts: Parts, square: Floats) -> None:
    (count, width), total = parts.means.shape, 0.0
    for k in range(count):
        total += sums.weights[k]
    for k in range(count):
        mass = sums.weights[k]
        parts.weights[k] = max(mass / total, 1e-300)
        if mass > 0:
            for a in range(width):
                for b in range(a + 1):
                    entry = sums.covariances[k, a, b] - sums.means[k, a] * sums.means[k, b] / mass
                    parts.covariances[k, a, b] = parts.covariances[k, b, a] = entry / mass
                parts.means[k, a] += sums.means[k, a] / mass
        for level in range(prior.shares.size):
            seen = sums.levels[k, level] + prior.level_rows * prior.shares[level]
            parts.levels[k, level] = seen / (mass + prior.level_rows)
    if prior.rows and width:
        _shrink(sums.weights, total, prior, parts, square)
    for k in range(count):
        for a in range(width):  # a ridge also keeps a matrix from lying flat
            variance, floor = max(parts.covariances[k, a, a], 0.0), prior.floors[a]
            parts.covariances[k, a, a] = max(variance, floor) if width == 1 else variance + floor


@jit
def _shrink(masses: Floats, total: float, prior: Prior, parts: Parts, square: Floats) -> None:
    """Shrink the pooled shape to its diagonal, and each part to that shape at its own size."""
    (count, width), pooled, factor, inverse = parts.means.shape, square[0], square[1], square[2]
    for a in range(width):
        for b in range(width):
            entry = 0.0
            for k in range(count):
                entry += masses[k] * parts.covariances[k, a, b]
            pooled[a, b] = (
                entry / total + prior.floors[a] if a == b else entry / (total + prior.rows)
            )
    _factorise(pooled, factor)
    for b in range(width):
        for a in range(width):
            rest = 1.0 * (a == b)
            for c in range(b, a):
                rest -= factor[a, c] * inverse[c, b]
            inverse[a, b] = rest / factor[a, a]
    for a in range(width):
        for b in range(width):
            entry = 0.0
            for c in range(max(a, b), width):
                entry += inverse[c, a] * inverse[c, b]
            factor[a, b] = entry
    for k in range(count):
        covariance, trace = parts.covariances[k], 0.0
        for a in range(width):
            for b in range(width):
                trace += factor[a, b] * covariance[a, b]
        size = (masses[k] * max(trace, 0.0) / width + 1) / (masses[k] + 1)
        pull = prior.rows / (masses[k] + prior.rows) if count > 1 else 1.0
        size = size if count > 1 else 1.0
        for a in range(width):
            for b in range(width):
                covariance[a, b] += pull * (size * pooled[a, b] - covariance[a, b])


@jit
def _iterate(
    columns: Floats,
    codes: Ints,
    weights: Floats,
    parts: Parts,
    prior: Prior,
    ready: Parts,
    sums: Parts,
    white: Floats,
    work: Floats,
    square: Floats,
    steps: int,
    tolerance: float,
) -> tuple[float, bool]:
    loglik = -np.inf
    for _ in range(steps):
        prepare(parts, ready)
        before, loglik = loglik, _expect(columns, codes, weights, ready, white, work, sums)
        _maximise(sums, prior, parts, square)
        if abs(loglik - before) < tolerance:
            return loglik, True
    return loglik, False


def _like(parts: Parts) -> Parts:
    return Parts(*(np.zeros(array.shape) for array in parts))


def _scratch(width: int, count: int) -> tuple[Floats, Floats]:
    return np.zeros((width, BLOCK)), np.empty((count + 3, BLOCK))


def prepared(parts: Parts) -> Parts:
    ready = _like(parts)
    prepare(Parts(*(np.array(array, np.float64, order="C") for array in parts)), ready)
    return ready


def no_codes(size: int) -> Ints:
    return np.empty((0, size), np.int64)


def log_densities(ready: Parts, columns: Floats, codes: Ints, workers: int | None) -> Floats:
    """The log density of a `prepared` mixture."""
    (width, size), columns, codes = columns.shape, frozen(columns), np.ascontiguousarray(codes)
    out, cost = np.empty(size), ready.weights.size * (width + 4) ** 2

    def fill(rows: slice) -> None:
        _log_sums(columns, codes, rows.start, rows.stop, ready, *_scratch(width, BATCH), out)

    run(fill, chunks(size, BLOCK + (1 << 24) // cost, BLOCK + (1 << 31) // cost), workers)
    return out


def improve(
    columns: Floats,
    codes: Ints,
    weights: Floats,
    parts: Parts,
    prior: Prior,
    steps: int,
    tolerance: float,
) -> float:
    """Improve `parts` in place, and return about their log-likelihood."""
    count, width = parts.means.shape
    data = frozen(columns), np.ascontiguousarray(codes), frozen(weights), parts, prior
    scratch = _like(parts), _like(parts), *_scratch(width, count), np.zeros((3, width, width))
    burst = max((1 << 25) // (weights.size * count * (width + 3) ** 2) * 16, 3)
    for done in range(0, steps, burst):  # returns to Python now and then, for Ctrl-C
        loglik, settled = _iterate(*data, *scratch, min(burst, steps - done), tolerance)
        if settled:
            break
    return loglik


def step_on_rows(
    rows: Floats, weights: Floats, parts: Parts, prior: Prior | None, workers: int | None
) -> float:
    """The log-likelihood of many rows; with a `prior`, also improve `parts` by one step."""
    ready, (count, width) = prepared(parts), parts.means.shape

    def expect(part: slice) -> tuple[float, Parts]:
        sums, data = (
            _like(parts),
            (frozen(rows[part].T), no_codes(len(rows[part])), frozen(weights[part])),
        )
        return _expect(*data, ready, *_scratch(width, count), sums), sums

    logliks, sums = zip(*run(expect, chunks(len(rows), 1 << 14, 1 << 17), workers), strict=True)
    if prior is not None:
        totals = Parts(*(np.sum(arrays, axis=0) for arrays in zip(*sums, strict=True)))
        _maximise(totals, prior, parts, np.zeros((3, width, width)))
    return sum(logliks)
