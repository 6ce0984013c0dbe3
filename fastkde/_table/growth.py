"""Grows a mixture by splitting its parts, for as long as held-out rows gain.

tools/tune_stack.py prints the effect of the constants.
"""

import math
from typing import NamedTuple

import numpy as np

from .._engine.compile import Floats, Interval, Ints, dot
from .._engine.mixtures import Parts, Prior, improve, joined, log_densities, prepared
from .columns import Layout
from .cutting import cut_to_limits
from .scales import Scale

#: Each mixture is also offered with its covariances times these, which gives it heavier tails.
#: Normal scores get less, since their margins have the tails already and corners would swell.
WIDTHS, SCORE_WIDTHS = (1.0, 1.5, 4.0), (1.0, 1.25, 2.0)
WIDTH_SHARES = np.array([0.8, 0.15, 0.05])
#: The share of the parts that is split at each rung, and how many sds apart the halves start.
SPLIT_SHARE, SPLIT_STEP = 0.67, 0.7
STEPS, MOST_RUNGS = 15, 11
#: All but the last steps use a batch of the rows, with this many for each part and dimension.
BATCH_ROWS, LAST_STEPS = 12, 3
#: Growth stops after this many rungs that gain under so many nats a row.
PATIENCE, LEAST_GAIN = 2, 0.001
#: With this many held-out rows, one such rung is proof enough, once there are a few parts.
SURE_ROWS, SURE_PARTS = 1500, 7
#: In squared robust sds: no part is thinner than this along an axis.
FLOOR = 1e-12


class Points(NamedTuple):
    """Rows in some coordinates, with the log slope of the map to them."""

    columns: Floats
    codes: Ints
    weights: Floats
    log_slopes: Floats

    def take(self, rows: Ints) -> "Points":
        columns, codes = self.columns.take(rows, axis=1), self.codes.take(rows, axis=1)
        return Points(columns, codes, self.weights[rows], self.log_slopes[rows])

    def logs(self, parts: Parts) -> Floats:
        return log_densities(prepared(parts), self.columns, self.codes, 1) + self.log_slopes


class Coordinates(NamedTuple):
    name: str
    scales: list[Scale]
    limits: list[Interval]
    widths: tuple[float, ...]
    points: Points

    def widened(self, parts: Parts) -> list[Parts]:
        wide = (parts._replace(covariances=parts.covariances * width) for width in self.widths)
        return [cut_to_limits(each, self.limits) for each in wide]


class Rung(NamedTuple):
    """A mixture, and the log density of the held-out rows under each of its widths."""

    parts: Parts
    prior: Prior
    held_logs: Floats


def prior_for(layout: Layout, strength: float) -> Prior:
    width = len(layout.numeric)
    return Prior(np.full(width, FLOOR), strength * (width + 2), layout.shares, 0.3 + 2 * strength)


def standard_part(layout: Layout) -> Parts:
    width = len(layout.numeric)
    return Parts(
        np.ones(1), np.zeros((1, width)), np.eye(width)[None], np.append(layout.shares, 1)[None]
    )


def refit(parts: Parts, points: Points, prior: Prior, steps: int) -> Parts:
    """Parts that are left with under two rows are dropped."""
    size = points.weights.sum()
    improve(*points[:3], parts, prior, steps, 1e-5 * size)
    kept = parts.take(parts.weights >= min(2 / size, parts.weights.max()))
    return kept._replace(weights=kept.weights / kept.weights.sum())


def ladder(
    layout: Layout,
    train: Points,
    held: Points,
    space: Coordinates,
    prior: Prior,
    rng: np.random.Generator,
) -> list[Rung]:
    parts, rungs, scores = refit(standard_part(layout), train, prior, 2), [], []
    floor = None
    while True:
        logs = np.array([held.logs(wide) for wide in space.widened(parts)])
        rungs.append(Rung(parts, prior, logs))
        blend = np.logaddexp.reduce(logs + np.log(WIDTH_SHARES)[:, None])
        # A stray row must not decide: the stack has other members for it.
        floor = np.median(blend) - 20 - 3 * len(layout.columns) if floor is None else floor
        scores.append(dot(np.maximum(blend, floor), held.weights))
        idle = (
            len(rungs)
            - 1
            - np.argmax(scores - LEAST_GAIN * held.weights.sum() * np.arange(len(rungs)))
        )
        sure = held.weights.size >= SURE_ROWS and parts.weights.size >= SURE_PARTS
        if idle >= (1 if sure else PATIENCE) or len(rungs) == MOST_RUNGS:
            return rungs
        parts = _settled(_split(parts, layout, rng), train, prior)


def _settled(parts: Parts, train: Points, prior: Prior) -> Parts:
    size = max(BATCH_ROWS * parts.weights.size * (len(train.columns) + len(train.codes) + 2), 1024)
    size = min(size, max(train.weights.size // 3, 1024))
    if 2 * size > train.weights.size:
        return refit(parts, train, prior, STEPS)
    for start in range(0, (STEPS - LAST_STEPS) // 3 * size, size):
        batch = train.take(np.arange(start, start + size) % train.weights.size)
        improve(
            batch.columns,
            batch.codes,
            batch.weights * (train.weights.size / size),
            parts,
            prior,
            3,
            0.0,
        )
    return refit(parts, train, prior, LAST_STEPS)


def _split(parts: Parts, layout: Layout, rng: np.random.Generator) -> Parts:
    """The heavier parts each become two, which differ along a random direction."""
    order = np.argsort(-parts.weights, kind="stable")
    heavy, light = np.split(order, [math.ceil(SPLIT_SHARE * order.size)])
    weights, means, covariances, levels = parts.take(heavy)
    ways = rng.normal(size=means.shape)
    ways *= SPLIT_STEP / (np.linalg.norm(ways, axis=1, keepdims=True) + 1e-300)
    steps = np.einsum("kab,kb->ka", prepared(parts).covariances[heavy], ways)
    covariances = covariances - steps[:, :, None] * steps[:, None]
    tilts, halves = (
        rng.normal(size=levels.shape) * (np.arange(layout.unseen + 1) < layout.unseen),
        [],
    )
    for side in (-1, 1):
        tilted = levels * np.exp(side * tilts)
        for span in layout.spans.values():
            tilted[:, span] /= tilted[:, span].sum(axis=1, keepdims=True)
        halves.append(Parts(weights / 2, means + side * steps, covariances, tilted))
    return joined([parts.take(light), *halves])
