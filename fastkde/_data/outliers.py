"""Finds the few rows that a wide gap parts from the rest."""

import math

import numpy as np

from .._data.summary import Summary
from .._engine.compile import Floats

#: Outliers are at most this share of the rows, or three; a larger group is a mode.
MOST_SHARE = 0.001
#: Such a gap has a chance of about exp(-SURPRISE) in an exponential tail like the one inside it.
SURPRISE = 9.0
#: In interquartile ranges, on a log scale far out; a narrower gap is of no practical concern.
LEAST_GAP = 0.3


def usual_range(summary: Summary, step: float) -> tuple[float, float]:
    """The least and greatest value that is no outlier."""
    most = max(MOST_SHARE * summary.counts.sum(), 3)
    first, last = stray_counts(summary, summary.counts, most, SURPRISE, step)
    return float(summary.lows[first]), float(summary.highs[-1 - last])


def stray_counts(
    summary: Summary, rows: Floats, most: float, surprise: float, step: float = 0.0
) -> tuple[int, int]:
    """How many nodes at each end are outliers, which hold at `most` this many of the `rows`."""
    low, middle, high = summary.values[summary.cumulative[1:-1].searchsorted([0.25, 0.5, 0.75])]
    spread = max(high - low, 4 * step)
    if rows.sum() < 20 or summary.size < 6 or spread == 0:
        return 0, 0
    scores = (summary.values - middle) * (1 / spread)
    return _stray(scores, rows, most, surprise), _stray(-scores[::-1], rows[::-1], most, surprise)


def _stray(scores: Floats, counts: Floats, most: float, surprise: float) -> int:
    """How many of the first nodes are outliers."""
    rows, found = counts.cumsum(), 0
    # On this scale even a Cauchy tail is exponential, so a heavy tail alone flags nothing.
    outer = np.arcsinh(scores[: rows.searchsorted(most, "right") + 1])
    gaps = outer[1:] - outer[:-1]
    for node in (gaps > LEAST_GAP).nonzero()[0].tolist():
        near = min(node + 3, scores.size - 2)  # the next rows may be strays too
        inner = int(rows.searchsorted(min(4 * rows[near] + 30, rows[-1] / 2)))
        inner = min(max(inner, near + 1), scores.size - 1)
        thinning = math.log(max(rows[inner] / (rows[near - 1] + 1), 1.01))
        span = math.asinh(scores[inner]) - math.asinh(scores[near])
        if max(rows[node], 1) * gaps[node] > surprise * span / thinning:
            found = node + 1
    return found
