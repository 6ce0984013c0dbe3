"""The weights of several densities that give held-out rows the greatest likelihood."""

import numpy as np

from .compile import Floats, frozen, jit

#: Members lighter than this are dropped on the way, which makes the later steps cheap.
LIGHTEST = 1e-5


@jit
def _climb(table: Floats, row_shares: Floats, steps: int, weights: Floats, totals: Floats) -> None:
    count, size = table.shape
    for _ in range(steps):
        for i in range(size):
            totals[i] = 1e-300
        for k in range(count):
            weight = weights[k]
            if weight:
                for i in range(size):
                    totals[i] += weight * table[k, i]
        for i in range(size):
            totals[i] = row_shares[i] / totals[i]
        for k in range(count):
            if weights[k]:
                gain = 0.0
                for i in range(size):
                    gain += table[k, i] * totals[i]
                weights[k] *= gain * (weights[k] > LIGHTEST or gain > 1)


def stacking_weights(logs: Floats, row_weights: Floats, steps: int = 100) -> Floats:
    """By EM (Smyth and Wolpert, 1999). `logs` has a row for each member."""
    table = np.exp(np.maximum(logs - logs.max(axis=0), -200))
    weights = np.full(len(logs), 1 / len(logs))
    _climb(
        frozen(table),
        frozen(row_weights / row_weights.sum()),
        steps,
        weights,
        np.empty(logs.shape[1]),
    )
    return weights / weights.sum()
