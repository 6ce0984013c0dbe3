"""Finds the few rows that a wide gap parts from the rest."""

import math

import numpy as np

from .._data.summary import Summary

#: Outliers are at most this share of the rows, or three; a larger group is a mode.
MOST_SHARE = 0.001
#: Such a gap has a chance of about exp(-SURPRISE) in an exponential tail like the one inside it.
SURPRISE = 9.0
#: In interquartile ranges, on a log scale far out; a narrower gap is of no practical concern.
LEAST_GAP = 0.3


def usual_range(summary: Summary, step: float) -> tuple[float, float]:
    """The least and greatest value that is no outlier."""
    low, middle, high = summary.quantiles(np.array([0.25, 0.5, 0.75]))
    spread = max(high - low, 4 * step)
    if summary.counts.sum() < 20 or summary.size < 6 or spread == 0:
        return summary.extent
    # On this scale even a Cauchy tail is exponential, so a heavy tail alone flags nothing.
    places = np.arcsinh((summary.values - middle) / spread)
    first, last = _stray(places, summary.counts), _stray(-places[::-1], summary.counts[::-1])
    return float(summary.lows[first]), float(summary.highs[-1 - last])


def _stray(places: np.ndarray, counts: np.ndarray) -> int:
    """How many of the first nodes are outliers."""
    rows, found = counts.cumsum(), 0
    for node in range(int(rows.searchsorted(max(MOST_SHARE * rows[-1], 3), "right"))):
        gap = places[node + 1] - places[node]
        if gap > LEAST_GAP:
            near = min(node + 3, places.size - 2)  # the next rows may be strays too
            inner = int(rows.searchsorted(min(4 * rows[near] + 30, rows[-1] / 2)))
            inner = min(max(inner, near + 1), places.size - 1)
            scale = (places[inner] - places[near]) / math.log(rows[inner] / (rows[near - 1] + 1))
            found = node + 1 if rows[node] * gap > SURPRISE * scale else found
    return found
