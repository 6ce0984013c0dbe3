"""A small normal mixture, for samples too small for a local fit to find their clusters."""

import math
from typing import NamedTuple

import numpy as np

from .._data.summary import Summary
from .._engine.clusters import fit_clusters
from .._engine.compile import Floats, dot, frozen

#: With more effective rows, the local fit does as well.
MOST_ROWS = 300
MOST_CLUSTERS = 4
#: In nats: what each parameter costs. See tools/tune_defaults.py.
PARAMETER_COST = 2.6


class Clusters(NamedTuple):
    """`score` is on the scale of a local fit's."""

    score: float
    means: Floats
    shares: Floats
    sd: float


def best_clusters(points: Summary, min_bandwidths: Floats) -> Clusters | None:
    """The best of two or more clusters, each begun between the widest gaps."""
    size = points.effective_size
    if size > MOST_ROWS:
        return None
    x = frozen((points.values - points.mean) / points.sd)
    rows = frozen(points.weights * (size / points.total_weight))
    least = max(float(min_bandwidths.max()) / points.sd, 1e-3) ** 2
    # A gap counts for more where it parts many rows.
    inner = points.cumulative[1:-1]
    cuts = np.argsort(-np.diff(x) * np.sqrt(inner * (1 - inner)), kind="stable") + 1
    found = []
    for count in range(2, min(MOST_CLUSTERS, int(size / 4)) + 1):
        starts = np.append(0, np.sort(cuts[: count - 1]))
        totals = np.add.reduceat(rows, starts)
        means, shares = np.add.reduceat(rows * x, starts) / totals, totals / size
        variance = max(1 - dot(shares, means**2), least)
        loglik, variance = fit_clusters(
            x, rows, means, shares, variance, least, np.empty((3, count))
        )
        score = loglik - size * math.log(points.sd) - PARAMETER_COST * 2 * count
        if shares.min() * size > max(2.5, 0.05 * size):  # fewer rows are outliers
            found.append(
                Clusters(score, points.mean + points.sd * means, shares, points.sd * variance**0.5)
            )
    return max(found, key=lambda clusters: clusters.score, default=None)
