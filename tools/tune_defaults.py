"""Search for the constants of the default estimate, from those in `_column/constants.py`.

Run `python -m tools.tune_defaults [GENERATIONS]`. It prints the loss of the table, then the table
that an evolution strategy reaches and its loss. The table is right if that gains under about 0.01.
With 0 generations it prints the loss with each constant moved down and up instead.

The loss is the mean log of our error over that of version 0.2.0, on the tuning densities: the total
variation, and at a lower weight the KL divergence. It also prices any density that loses, and mass
in empty valleys.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
import pandas as pd

from bench.densities import GROUPED, MARRON_WAND, OTHERS
from bench.release import RECORDED
from fastkde._column.constants import TUNED, as_record
from fastkde._column.estimate import logs_at, masses_below
from fastkde._column.fit import NO_SUMS, fit_bins, workspace
from fastkde._column.plan import Request

TRUTHS = MARRON_WAND | OTHERS | GROUPED
REPEATS = {30: 60, 100: 30, 1000: 14, 100_000: 3}
DIVERGENCE_WEIGHTS = {30: 1.0, 100: 0.3, 1000: 0.3, 100_000: 0.3}
#: The band's constants, and those that were set by eye for soft ends and short grids.
HELD = {"inflation", "inflation_growth", "bold_share", "padding", "end_rows", "tail_onset"}
NAMES = [name for name in TUNED if name not in HELD]
OFFSPRING, PARENTS = 24, 8
VALLEYS = (5 + 10 * np.arange(4)[:, None] + [-1.5, 1.5]).ravel()


def moved(steps):
    """Prices and powers move by sums, and the rest by ratios."""
    constants = dict(TUNED)
    for name, step in zip(NAMES, steps, strict=True):
        if name.endswith("_growth") or name in ("bold_cost", "flat_cost", "natural_cost"):
            constants[name] += step * (0.15 if name.endswith("_growth") else 2)
        else:
            constants[name] *= np.exp(step)
    return constants


def table_of(rows, constants):
    """None for the few samples that have a vast gap."""
    room, zero = workspace(), 0.0 if rows[0] >= 0 else -np.inf
    bins, request = (rows, rows, NO_SUMS, NO_SUMS), Request(zero=zero, finds_bound=1.0)
    size = fit_bins(bins, float(rows.size), request, constants, room)
    return room[4][room[0][0].first_knot :][:size] if size else None


@cache
def samples(name, size):
    rngs = (np.random.default_rng([7, size, i]) for i in range(REPEATS.get(size, 16)))
    return [np.sort(TRUTHS[name].draw(size, rng)) for rng in rngs]


@cache
def recorded():
    return pd.read_csv(RECORDED, index_col=["density", "n"]).T.to_dict("list")


def errors(name, size, constants):
    count = max((300 if size <= 1000 else 1500) // len(TRUTHS[name].parts), 100 + size // 250)
    points, weights, heights = TRUTHS[name].tail_quadrature(count)
    tables = (table_of(rows, constants) for rows in samples(name, size))
    logs = np.array([logs_at(table, points) for table in tables if table is not None])
    logs = np.maximum(logs - np.log(heights), -30)
    variation = -(np.expm1(np.minimum(logs, 0)) * weights).sum(axis=1).mean()
    return variation, max(-(logs * weights).sum(axis=1).mean(), 2 * variation**2)  # Pinsker


def loss(steps):
    constants, terms = as_record(moved(steps)), []
    for name in TRUTHS:
        for size, weight in DIVERGENCE_WEIGHTS.items():
            ratios = np.divide(errors(name, size, constants), recorded()[name, size])
            variation, divergence = np.log(ratios)
            terms.append(variation + weight * divergence + 1.5 * max(variation - 0.1, 0) ** 2)
    below = [masses_below(table_of(x, constants), VALLEYS) for x in samples("five groups", 500)]
    in_valleys = np.diff(below)[:, ::2].sum(axis=1)
    return np.mean(terms) + 0.05 * np.log(in_valleys / 0.003).clip(0).mean() + 5e-4 * steps @ steps


def search(pool, generations):
    rng, mean, spread = np.random.default_rng(0), np.zeros(len(NAMES)), np.full(len(NAMES), 0.2)
    weights = np.log((PARENTS + 0.5) / np.arange(1, PARENTS + 1))
    weights /= weights.sum()
    for _ in range(generations):
        draws = rng.normal(size=(OFFSPRING // 2, len(NAMES)))
        draws = np.vstack([draws, -draws])
        best = draws[np.argsort(list(pool.map(loss, mean + spread * draws)))[:PARENTS]]
        mean = mean + spread * (weights @ best)
        spread *= 0.97 * np.exp(0.12 * (weights @ best**2 - 1))
    return mean


if __name__ == "__main__":
    generations = int(sys.argv[1]) if sys.argv[1:] else 30
    print(f"loss of the table: {loss(np.zeros(len(NAMES))):.3f}")
    with ProcessPoolExecutor() as pool:
        if generations:
            steps = search(pool, generations)
            print({name: float(f"{value:.2g}") for name, value in moved(steps).items()})
            print(f"its loss: {loss(steps):.3f}")
        for name, step in zip(NAMES, 0.4 * np.eye(len(NAMES)), strict=True):
            if not generations:
                print(f"{name:20}", *(f"{found:.3f}" for found in pool.map(loss, [-step, step])))
