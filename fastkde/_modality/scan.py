"""The quick test for a valley, at every scale. Its p-value holds for any shape with one mode."""

import math
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from .._data.summary import Summary, with_steady_weights
from .._engine.compile import Floats, Interval, Ints, frozen
from .._engine.valleys import FIELDS, surest_valley

#: Knots are every row up to this many, and then this many times the root of n, up to a limit.
ALL_ROWS, KNOTS_PER_ROOT, MOST_KNOTS = 256, 4, 2048
#: The lengths of the stretches that are compared grow by this factor.
GROWTH = 1.4


class Valley(NamedTuple):
    """It lies within `floor`, between the `peaks`; `depth` is its share of the lower one."""

    pvalue: float
    floor: Interval
    peaks: Interval
    depth: float


def running_sums(bins: Summary) -> Floats:
    """Rows of places, and the weight, the squared weight and the effective rows below each."""
    bins = with_steady_weights(bins)
    scale = bins.effective_size / bins.total_weight
    sums = np.array([bins.weights * scale, bins.squares * scale**2, bins.weights**2 / bins.squares])
    after, point = sums.cumsum(axis=1), bins.lows == bins.highs
    before = after - sums * np.where(point, 0.5, 1.0)  # a point lies in the middle of its step
    ends = np.stack(
        [np.vstack([bins.lows, before]), np.vstack([bins.highs, np.where(point, before, after)])],
        axis=2,
    )
    return ends.reshape(4, -1)


def knot_ranks(size: float, most: int = MOST_KNOTS) -> Floats:
    """Even ranks from 0 to `size`, which close up toward the ends so that small groups show."""
    count = int(min(max(round(size), 1), max(ALL_ROWS, KNOTS_PER_ROOT * math.sqrt(size)), most))
    step = size / count
    outer = (
        step / 2.0 ** np.arange(1, math.log2(max(step, 1)) + 1e-9)
        if most == MOST_KNOTS
        else np.empty(0)
    )
    return np.sort(np.r_[np.arange(count + 1) * step, outer, size - outer])


class Scan:
    def __init__(self, sums: Floats, min_depth: float, most: int = MOST_KNOTS) -> None:
        self.size = float(sums[3, -1] - sums[3, 0])
        ranks = sums[3, 0] + knot_ranks(self.size, most)
        self.knots = frozen([np.interp(ranks, sums[3], row) for row in sums[:3]])
        self._ratio = max(1 - min_depth, 1e-9)

    def score(self, low: float = -math.inf, high: float = math.inf) -> tuple[float, Ints]:
        """The best score between two places, and the knots that bound its three stretches."""
        start, stop = self.knots[0].searchsorted(low), self.knots[0].searchsorted(high, "right") - 1
        found = np.zeros(6, np.int64)
        if stop - start < 3:
            return -math.inf, found
        lengths = np.unique(GROWTH ** np.arange(math.log((stop - start) / 2, GROWTH)) // 1).astype(
            np.int64
        )
        peaks = np.empty((2, self.knots.shape[1], FIELDS, lengths.size))
        return surest_valley(
            self.knots, int(start), int(stop), lengths, self._ratio, peaks, found
        ), found

    def valley(self, low: float, high: float) -> Valley | None:
        score, found = self.score(low, high)
        if score == -math.inf:
            return None
        x, weights, _ = self.knots[:, found]
        left, floor, right = np.diff(weights)[::2] / np.maximum(np.diff(x)[::2], 1e-300)
        peaks = float(x[:2].mean()), float(x[4:].mean())
        return Valley(
            scan_pvalue(score, self.size), (x[2], x[3]), peaks, 1 - floor / min(left, right)
        )


@cache
def _table() -> Floats:
    with files(__package__).joinpath("valley_table.csv").open() as file:
        return np.loadtxt(file, delimiter=",")


def scan_pvalue(score: float, size: float) -> float:
    """From the quantiles on the least favourable shape, a spike beside a plateau.

    Beyond the table the tail is extended at its last slope, which overstates a normal tail.
    """
    table = _table()
    logs, sizes = np.log(table[0, 1:]), np.log(table[1:, 0])
    scores = [np.interp(math.log(size), sizes, column) for column in table[1:, 1:].T]
    if score <= scores[-1]:
        return math.exp(np.interp(score, scores, logs, left=0))
    slope = (logs[-1] - logs[-4]) / (scores[-1] - scores[-4])
    return math.exp(max(logs[-1] + slope * (score - scores[-1]), -700))
