"""The weights of several densities that give held-out rows the greatest likelihood."""

import math

import numpy as np

from .compile import Floats, jit

#: The share of its last change that a log weight repeats, and the most that it repeats.
MOMENTUM, FASTEST = 0.7, 0.3


@jit
def _climb(
    table: Floats,
    shares: Floats,
    prices: Floats,
    steps: int,
    weights: Floats,
    speeds: Floats,
    totals: Floats,
) -> None:
    count, size = table.shape
    for step in range(1, steps + 1):
        for i in range(size):
            totals[i] = 1e-30
        for k in range(count):
            weight = np.float32(weights[k])
            for i in range(size if weight else 0):
                totals[i] += weight * table[k, i]
        for i in range(size):
            totals[i] = shares[i] / totals[i]
        total = 0.0
        for k in range(count):
            gain = np.float32(0)
            for i in range(size if weights[k] else 0):
                gain += table[k, i] * totals[i]
            speeds[k] = math.log(gain + 1e-30) + MOMENTUM * min(speeds[k], FASTEST)
            kept = gain > 0.9999 or weights[k] > prices[k] * (step / steps) ** 2
            weights[k] *= math.exp(speeds[k]) * kept
            total += weights[k]
        for k in range(count):
            weights[k] /= total


def stacking_weights(table: Floats, row_weights: Floats, prices: Floats, steps: int = 40) -> Floats:
    """By EM with momentum (Smyth and Wolpert, 1999). A member that stays under its price is dropped.

    `table` holds single-precision densities, with a row for each member.
    """
    weights = np.full(len(table), 1 / len(table))
    shares = (row_weights / row_weights.sum()).astype(np.float32)
    _climb(table, shares, prices, steps, weights, np.zeros(len(table)), np.empty_like(shares))
    return weights
