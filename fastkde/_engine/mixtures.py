"""Gaussian mixtures: one step of expectation-maximisation, and the loop round it."""

import math

import numpy as np

from .compile import Floats, frozen, jit
from .threads import chunks, run
from .tiles import fast_exp

BLOCK = 256

# A component is a (d + 2, d) array: its mean, its covariance, then its weight in the last row.
# Its sums have the same layout, and are taken about its mean.


@jit
def _factorise(component: Floats, factor: Floats) -> float:
    """Cholesky's factor, and the log of the weight over the normalising constant."""
    width = factor.shape[0]
    log = math.log(component[width + 1, 0]) - 0.5 * width * math.log(2 * math.pi)
    for a in range(width):
        for b in range(a + 1):
            rest = component[1 + a, b]
            for c in range(b):
                rest -= factor[a, c] * factor[b, c]
            factor[a, b] = (
                math.sqrt(max(rest, 1e-15 * component[1 + a, a])) if a == b else rest / factor[b, b]
            )
        log -= math.log(factor[a, a])
    return log


@jit
def _expect(
    columns: Floats,
    weights: Floats,
    components: Floats,
    factors: Floats,
    work: Floats,
    sums: Floats,
) -> float:
    """Set `sums`, and return the log-likelihood."""
    (width, rows), count = columns.shape, components.shape[0]
    top, total, pulled, constants = (
        count + width,
        count + width + 1,
        count + width + 2,
        count + width + 3,
    )
    for k in range(count):
        work[constants, k] = _factorise(components[k], factors[k])
        for a in range(width + 2):
            for b in range(width):
                sums[k, a, b] = 0.0
    loglik = 0.0
    for start in range(0, rows, BLOCK):
        size, first = min(BLOCK, rows - start), np.uint64(start)
        for i in range(size):
            work[top, i], work[total, i] = -np.inf, 0.0
        for k in range(count):
            for i in range(size):
                work[k, i] = work[constants, k]
            for a in range(width):
                white, mean, inverse = work[count + a], components[k, 0, a], 1.0 / factors[k, a, a]
                for i in range(size):
                    white[i] = columns[a, first + np.uint64(i)] - mean
                for b in range(a):
                    earlier, slope = work[count + b], factors[k, a, b]
                    for i in range(size):
                        white[i] -= slope * earlier[i]
                for i in range(size):
                    white[i] *= inverse
                    work[k, i] -= 0.5 * white[i] * white[i]
            for i in range(size):
                work[top, i] = work[k, i] if work[k, i] > work[top, i] else work[top, i]
        for k in range(count):
            for i in range(size):
                work[k, i] = fast_exp(work[k, i] - work[top, i])
                work[total, i] += work[k, i]
        for i in range(size):
            loglik += weights[first + np.uint64(i)] * (work[top, i] + math.log(work[total, i]))
            work[total, i] = weights[first + np.uint64(i)] / work[total, i]
        for k in range(count):
            part = 0.0
            for i in range(size):
                work[k, i] = work[k, i] * work[total, i] if work[k, i] > 1e-300 else 0.0
                part += work[k, i]
            sums[k, width + 1, 0] += part
            for a in range(width):
                part, mean = 0.0, components[k, 0, a]
                for i in range(size):
                    work[count + a, i] = columns[a, first + np.uint64(i)] - mean
                    work[pulled, i] = work[k, i] * work[count + a, i]
                    part += work[pulled, i]
                sums[k, 0, a] += part
                for b in range(a + 1):
                    part = 0.0
                    for i in range(size):
                        part += work[pulled, i] * work[count + b, i]
                    sums[k, 1 + a, b] += part
    return loglik


@jit
def _maximise(sums: Floats, floors: Floats, components: Floats) -> None:
    count, width, total = components.shape[0], floors.size, 0.0
    for k in range(count):
        total += sums[k, width + 1, 0]
    for k in range(count):
        mass = sums[k, width + 1, 0]
        components[k, width + 1, 0] = max(mass / total, 1e-300)
        if mass > 1e-200 * total:
            for a in range(width):
                for b in range(a + 1):
                    entry = (sums[k, 1 + a, b] - sums[k, 0, a] * sums[k, 0, b] / mass) / mass
                    if a == b:  # a ridge also keeps a matrix from lying flat
                        entry = max(entry, floors[a]) if width == 1 else max(entry, 0.0) + floors[a]
                    components[k, 1 + a, b] = components[k, 1 + b, a] = entry
                components[k, 0, a] += sums[k, 0, a] / mass


@jit
def _iterate(
    columns: Floats,
    weights: Floats,
    components: Floats,
    factors: Floats,
    work: Floats,
    sums: Floats,
    floors: Floats,
    steps: int,
    tolerance: float,
) -> tuple[float, bool]:
    loglik = -np.inf
    for _ in range(steps):
        before, loglik = loglik, _expect(columns, weights, components, factors, work, sums)
        _maximise(sums, floors, components)
        if abs(loglik - before) < tolerance:
            return loglik, True
    return loglik, False


def _scratch(components: Floats) -> tuple[Floats, Floats, Floats]:
    count, width = components.shape[0], components.shape[2]
    return (
        np.empty((count, width, width)),
        np.empty((count + width + 4, BLOCK)),
        np.empty(components.shape),
    )


def improve(
    columns: Floats,
    weights: Floats,
    components: Floats,
    floors: Floats,
    steps: int,
    tolerance: float,
) -> float:
    """Improve `components` in place, and return about their log-likelihood."""
    data, scratch = (frozen(columns), frozen(weights), components), _scratch(components)
    burst = max((1 << 25) // (weights.size * len(components) * (len(columns) + 3) ** 2) * 4, 3)
    for done in range(0, steps, burst):  # returns to Python now and then, for Ctrl-C
        loglik, settled = _iterate(*data, *scratch, floors, min(burst, steps - done), tolerance)
        if settled:
            break
    return loglik


def step_on_rows(
    rows: Floats, weights: Floats, components: Floats, floors: Floats | None, workers: int | None
) -> float:
    """The log-likelihood of many rows; with `floors`, also improve `components` by one step."""

    def expect(part: slice) -> tuple[float, Floats]:
        scratch = _scratch(components)
        return _expect(frozen(rows[part].T), frozen(weights[part]), components, *scratch), scratch[
            -1
        ]

    logliks, sums = zip(*run(expect, chunks(len(rows), 1 << 14, 1 << 17), workers), strict=True)
    if floors is not None:
        _maximise(np.sum(sums, axis=0), floors, components)
    return sum(logliks)
