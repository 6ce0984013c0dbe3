"""The weights of several densities that give held-out rows the greatest likelihood.

Smyth and Wolpert (1999) use EM, which crawls when the densities are alike, as they are with many
rows. So a few steps of EM only choose the members, and Newton's method then settles their weights.
"""

import math

import numpy as np

from .compile import Floats, jit, subroutine
from .elementary import fast_log

EM_STEPS = 25
#: The share of its last change that a log weight repeats, and the most that it repeats.
MOMENTUM, FASTEST = 0.7, 0.3
#: The rows from which the curvature of the likelihood is estimated.
CURVATURE_ROWS = 2048
#: Steps of Newton's method, and the exchanges between pairs of members that solve each.
NEWTON_STEPS, EXCHANGES = 6, 300
#: In one step, no weight falls below this share of itself, so that no row loses all its density.
LEAST_KEPT = 0.05


@subroutine
def _fill_gains(
    table: Floats, shares: Floats, weights: Floats, totals: Floats, gains: Floats
) -> None:
    """The blend of each row, and the slope of the log-likelihood in each weight that is not 0."""
    blend, ratios = totals[0], totals[1]
    for i in range(shares.size):
        blend[i] = 1e-30
    for k in range(weights.size):
        weight = np.float32(weights[k])
        for i in range(shares.size if weight else 0):
            blend[i] += weight * table[k, i]
    for i in range(shares.size):
        ratios[i] = shares[i] / blend[i]
    for k in range(weights.size):
        excess = np.float32(0)
        for i in range(shares.size if weights[k] else 0):
            excess += (table[k, i] - blend[i]) * ratios[i]
        gains[k] = 1.0 + excess


@jit
def _climb(
    table: Floats, shares: Floats, prices: Floats, steps: int, vectors: Floats, totals: Floats
) -> None:
    weights, gains, speeds = vectors[0], vectors[1], vectors[2]
    for step in range(1, steps + 1):
        _fill_gains(table, shares, weights, totals, gains)
        total = 0.0
        for k in range(weights.size):
            speeds[k] = math.log(max(gains[k], 1e-6)) + MOMENTUM * min(speeds[k], FASTEST)
            kept = gains[k] > 0.9999 or weights[k] > prices[k] * (step / steps) ** 2
            weights[k] *= math.exp(speeds[k]) * kept
            total += weights[k]
        for k in range(weights.size):
            weights[k] /= total


@subroutine
def _log_likelihood(shares: Floats, blend: Floats) -> float:
    total = 0.0
    for i in range(shares.size):
        total += shares[i] * fast_log(np.float64(blend[i]))
    return total


@jit
def _settle(
    table: Floats, shares: Floats, vectors: Floats, totals: Floats, probe: Floats, curvature: Floats
) -> None:
    weights, gains, moves, count = vectors[0], vectors[1], vectors[2], table.shape[0]
    stride = shares.size // probe.shape[1]
    _fill_gains(table, shares, weights, totals, gains)
    score = _log_likelihood(shares, totals[0])
    for _ in range(NEWTON_STEPS):
        for k in range(count):
            moves[k] = 0.0
            for i in range(probe.shape[1]):
                at = i * stride
                probe[k, i] = (table[k, at] / totals[0, at] - 1) * math.sqrt(shares[at] * stride)
            for j in range(k + 1):
                entry = np.float32(0)
                for i in range(probe.shape[1]):
                    entry += probe[k, i] * probe[j, i]
                curvature[k, j] = curvature[j, k] = entry
        for _ in range(EXCHANGES):
            up, down, best, amount = 0, 0, 0.0, 0.0
            for k in range(count):
                up = k if gains[k] > gains[up] else up
            for k in range(count):
                bend = curvature[up, up] + curvature[k, k] - 2 * curvature[up, k] + 1e-9
                slope = gains[up] - gains[k]
                move = min(slope / bend, weights[k] * (1 - LEAST_KEPT) + moves[k])
                if move * (slope - move * bend / 2) > best:
                    down, best, amount = k, move * (slope - move * bend / 2), move
            if best < 1e-10:
                break
            moves[up], moves[down] = moves[up] + amount, moves[down] - amount
            for k in range(count):
                gains[k] -= amount * (curvature[k, up] - curvature[k, down])
        before, share = score, 1.0
        for _ in range(5):  # after an overshoot, go halfway back
            for k in range(count):
                weights[k] += share * moves[k]
            _fill_gains(table, shares, weights, totals, gains)
            score = _log_likelihood(shares, totals[0])
            if score >= before:
                break
            share = -abs(share) / 2
        if score - before < 1e-6:
            break


def stacking_weights(table: Floats, row_weights: Floats, prices: Floats) -> Floats:
    """`table` has a row of float32 densities for each member. Those under their price go."""
    vectors, shares = (
        np.zeros((3, len(table))),
        (row_weights / row_weights.sum()).astype(np.float32),
    )
    weights, totals = vectors[0], np.empty((2, shares.size), np.float32)
    weights[:] = 1 / len(table)
    _climb(table, shares, prices, EM_STEPS, vectors, totals)
    kept = weights.nonzero()[0]
    own = vectors[:, kept].copy()
    probe = np.empty((kept.size, min(shares.size, CURVATURE_ROWS)), np.float32)
    _settle(table[kept], shares, own, totals, probe, np.empty((kept.size, kept.size)))
    weights[kept] = own[0] * (own[0] >= np.minimum(prices[kept], own[0].max()))
    return weights / weights.sum()
