"""A table's profile, beside the glue that it replaces."""

import diptest
import numpy as np
from scipy import stats

import fastkde

from .jobs import OURS, SHAPES, Job


def _table():
    return {name: draw(np.random.default_rng(1), 200_000) for name, draw in SHAPES.items()}


def _glue(table):
    for x in table.values():
        diptest.diptest(x)
        stats.gaussian_kde(x)(np.linspace(x.min(), x.max(), 512))
        for family in (stats.norm, stats.gamma, stats.lognorm, stats.weibull_min, stats.t):
            family.fit(x[:5000])


def _wide():
    rng = np.random.default_rng(0)
    return {i: rng.gamma(2 + i % 9, 3, 200).round(i % 2) for i in range(30)}


JOBS = [
    Job(
        "`profile`, 2e5 rows by 5 columns",
        _table,
        {OURS: fastkde.profile, "diptest and scipy": _glue},
    ),
    Job(
        "`profile`, 200 rounded rows by 30 columns",
        _wide,
        {OURS: fastkde.profile, "diptest and scipy": _glue},
    ),
]
