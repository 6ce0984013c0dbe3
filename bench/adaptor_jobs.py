"""The drop-ins, beside the classes that they replace."""

import numpy as np
from scipy import stats
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV, KFold

import fastkde
from fastkde.scipy import gaussian_kde
from fastkde.sklearn import KernelDensity
from tests.datasets import load

from .jobs import OURS, Job, power
from .joint_jobs import clustered

BANDWIDTHS = np.geomspace(0.1, 5, 30)


def _drop_ins():
    for width, size, target in ((1, 2e4, 300), (1, 200, 1), (2, 2e4, 30)):
        data, case = clustered(size, width), f"d = {width}, n = {power(size)}"
        contenders = {
            OURS: lambda x: gaussian_kde(x.T)(x.T),
            "scipy": lambda x: stats.gaussian_kde(x.T)(x.T),
        }
        yield Job(f"`gaussian_kde`, {case}", data, contenders, target)
        contenders = {
            name: lambda x, kind=kind: kind(bandwidth=0.3).fit(x).score_samples(x)
            for name, kind in ((OURS, KernelDensity), ("scikit-learn", neighbors.KernelDensity))
        }
        yield Job(f"`KernelDensity`, {case}", data, contenders, target)


def _search():
    search = GridSearchCV(neighbors.KernelDensity(), {"bandwidth": BANDWIDTHS}, cv=KFold(30))
    contenders = {
        OURS: lambda x: fastkde.score_bandwidths(x, BANDWIDTHS, folds=KFold(30)),
        "scikit-learn": lambda x: search.fit(x[:, None]),
    }
    yield Job(
        "`score_bandwidths`, 30 by 30 folds, n = 500",
        lambda: load("trimodal500.csv:x"),
        contenders,
        100,
    )


JOBS = [*_drop_ins(), *_search()]
