"""The drop-ins and `kdeplot`, beside what they replace."""

from functools import partial

import numpy as np
import pandas as pd
import seaborn
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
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
    for width, size in ((1, 2e4), (1, 200), (2, 2e4)):
        data, case = clustered(size, width), f"d = {width}, n = {power(size)}"
        contenders = {
            OURS: lambda x: gaussian_kde(x.T)(x.T),
            "scipy": lambda x: stats.gaussian_kde(x.T)(x.T),
        }
        yield Job(f"`gaussian_kde`, {case}", data, contenders)
        contenders = {
            name: lambda x, kind=kind: kind(bandwidth=0.3).fit(x).score_samples(x)
            for name, kind in ((OURS, KernelDensity), ("scikit-learn", neighbors.KernelDensity))
        }
        yield Job(f"`KernelDensity`, {case}", data, contenders)


def _other_kernels():
    def places():
        return np.radians(np.random.default_rng(0).normal([40, 0], [8, 20], (20_000, 2)))

    for label, options in (
        ("haversine", {"metric": "haversine"}),
        ("exponential", {"kernel": "exponential"}),
    ):
        contenders = {
            name: lambda x, kind=kind, o=options: (
                kind(bandwidth=0.03, rtol=1e-8, **o).fit(x).score_samples(x)
            )
            for name, kind in ((OURS, KernelDensity), ("scikit-learn", neighbors.KernelDensity))
        }
        yield Job(f"`KernelDensity`, {label}, n = 2e4", places, contenders)


def _plots():
    def table(size):
        rng = np.random.default_rng(0)
        groups = rng.integers(4, size=int(size))
        x = rng.gamma(3 + groups)
        return pd.DataFrame({"x": x, "y": rng.normal(x / 2), "g": np.array(list("abcd"))[groups]})

    def drawn(plot, options, data):
        plot(data, ax=(figure := Figure()).add_subplot(), **options)
        FigureCanvasAgg(figure).draw()

    for name, size, options in (
        ("four groups", 1e6, {"x": "x", "hue": "g"}),
        ("2-D", 3e4, {"x": "x", "y": "y"}),
    ):
        contenders = {
            OURS: partial(drawn, fastkde.kdeplot, options),
            "seaborn": partial(drawn, seaborn.kdeplot, options),
        }
        yield Job(f"`kdeplot`, drawn, {name}, n = {power(size)}", partial(table, size), contenders)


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
    )


JOBS = [*_drop_ins(), *_other_kernels(), *_plots(), *_search()]
