"""Families and mixtures."""

import numpy as np
from scipy import stats
from sklearn.mixture import GaussianMixture

import fastkde

from .jobs import OURS, Job, column

SIX = ("norm", "gamma", "lognorm", "weibull_min", "cauchy", "t")


def _three_parts():
    rng = np.random.default_rng(0)
    return np.r_[rng.normal(-10, 3, 400_000), rng.normal(0, 2, 400_000), rng.normal(7, 2, 200_000)]


def _lost_by_families(x, fitted):
    return sum(
        fastkde.fit_families(x, families=name)[0].distribution.logpdf(x).sum()
        - fitted[name].logpdf(x).sum()
        for name in SIX
    )


def _lost_by_mixture(x, logpdf):
    return fastkde.fit_mixture(x, components=3).logpdf(x).sum() - logpdf(x[:, None]).sum()


JOBS = [
    Job(
        "`fit_families`, all of ours against six, n = 2e5",
        column(2e5, "gamma"),
        {
            OURS: lambda x: {fit.name: fit.distribution for fit in fastkde.fit_families(x)},
            "scipy": lambda x: {
                name: getattr(stats, name)(*getattr(stats, name).fit(x)) for name in SIX
            },
        },
        _lost_by_families,
    ),
    Job(
        "`fit_mixture`, three parts, n = 1e6",
        _three_parts,
        {
            OURS: lambda x: fastkde.fit_mixture(x, components=3).logpdf,
            "scikit-learn": lambda x: (
                GaussianMixture(3, random_state=0).fit(x[:, None]).score_samples
            ),
        },
        _lost_by_mixture,
    ),
]
