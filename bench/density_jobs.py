"""Densities, bandwidths and start-up in one dimension."""

import os
import shutil
import subprocess
import sys
import tempfile

import arviz
import numpy as np
from KDEpy import FFTKDE
from kernelsmooth import KernelDensity as Smoother
from scipy import stats
from sklearn.neighbors import KernelDensity
from statsmodels.nonparametric.api import KDEMultivariate, KDEUnivariate

import fastkde
from tests import naive

from .jobs import OURS, Job, column, power
from .rivals import RIVALS

H, POINTS = 0.1, 1024


def grid_error(kernel="gaussian"):
    """The largest error of a curve, relative to its peak."""

    def error(data, curve):
        x, y = curve
        exact = fastkde.KDE(data, bandwidth=H, kernel=kernel, copy=False).pdf(x)
        return abs(y - exact).max() / exact.max()

    return error


def _statsmodels(data):
    fit = KDEUnivariate(data).fit(bw=H, gridsize=POINTS)
    return fit.support, fit.density


def _grids():
    for size in (1e7, 1e6, 1e5, 1e3):
        contenders = {
            OURS: lambda x: fastkde.density(x, bandwidth=H, size=POINTS),
            "KDEpy": lambda x: FFTKDE(bw=H).fit(x).evaluate(POINTS),
            "arviz": lambda x: arviz.kde(x, bw=H, grid_len=POINTS),
            "statsmodels": _statsmodels,
        }
        name = f"`density`, fixed bandwidth, n = {power(size)}"
        yield Job(name, column(size), contenders, grid_error())
    contenders = {
        OURS: lambda x: fastkde.density(x, bandwidth="silverman", size=POINTS),
        "KDEpy": lambda x: FFTKDE(bw="silverman").fit(x).evaluate(POINTS),
        "arviz": lambda x: arviz.kde(x, bw="silverman", grid_len=POINTS),
    }
    yield Job("`density`, Silverman, n = 1e7", column(1e7), contenders)
    for kernel, theirs in (("epanechnikov", "epa"), ("uniform", "box")):
        contenders = {
            OURS: lambda x, k=kernel: fastkde.density(x, bandwidth=H, kernel=k, size=POINTS),
            "KDEpy": lambda x, k=theirs: FFTKDE(k, bw=H).fit(x).evaluate(POINTS),
        }
        yield Job(f"`density`, {kernel}, n = 1e7", column(1e7), contenders, grid_error(kernel))
    contenders = {
        OURS: fastkde.density,
        "arviz": arviz.kde,
        "KDEpy ISJ": lambda x: FFTKDE(bw="ISJ").fit(x).evaluate(),
        "kde1d": lambda x: RIVALS["kde1d"](x)[0](np.linspace(x.min(), x.max(), POINTS)),
        "GetDist": RIVALS["GetDist"],
    }
    for size in (1e7, 1e5, 1e4, 1e3, 1e2):
        for shape in ("bimodal", "gamma", "Cauchy", "rounded"):
            name = f"`density`, defaults, {shape}, n = {power(size)}"
            yield Job(name, column(size, shape), contenders)


def _many():
    contenders = {
        OURS: lambda draws: fastkde.each(draws).grid(512),
        "a loop of arviz": lambda draws: [arviz.kde(column) for column in draws.T],
    }
    name = "`each`, 4,000 draws of 400 parameters, to grids"
    yield Job(name, lambda: np.random.default_rng(0).normal(size=(4000, 400)), contenders)
    contenders = {OURS: lambda x: fastkde.compare(*x), "scipy KS": lambda x: stats.ks_2samp(*x)}
    for size in (1e3, 1e4, 1e7):
        name = f"`compare`, two samples of {power(size)}"
        yield Job(name, lambda size=size: np.split(column(2 * size)(), 2), contenders)


def _streamed():
    def ours(x):
        sketch = fastkde.Sketch()
        for chunk in np.split(x, 10):
            sketch.update(chunk)
        return fastkde.density(sketch, bandwidth=H, size=POINTS)

    contenders = {OURS: ours, "KDEpy in memory": lambda x: FFTKDE(bw=H).fit(x).evaluate(POINTS)}
    yield Job("`Sketch` in ten chunks to a grid, n = 1e7", column(1e7), contenders, grid_error())


def _points():
    for kernel, theirs, radius in (
        ("gaussian", "gaussian", 1),
        ("epanechnikov", "epanechnikov", 5**0.5),
        ("uniform", "tophat", 3**0.5),
    ):
        peer = KernelDensity(kernel=theirs, bandwidth=H * radius, rtol=1e-8)
        contenders = {
            OURS: lambda x, k=kernel: fastkde.KDE(x, bandwidth=H, kernel=k).pdf(x),
            "scikit-learn": lambda x, p=peer: np.exp(p.fit(x[:, None]).score_samples(x[:, None])),
        }
        if kernel == "gaussian":
            contenders["scipy"] = lambda x: stats.gaussian_kde(x, H / x.std(ddof=1))(x)

        def error(x, y, kernel=kernel):
            return abs(y[:300] / naive.pdf(x, x[:300], H, kernel) - 1).max()

        yield Job(f"Build and `pdf`, {kernel}, n = m = 2e4", column(2e4), contenders, error)


def _selectors():
    def lost(x, bandwidth):
        best, found = fastkde.score_bandwidths(x, [fastkde.select_bandwidth(x), bandwidth])
        return abs(best - found)

    contenders = {
        OURS: fastkde.select_bandwidth,
        "statsmodels": lambda x: KDEMultivariate(x, "c", bw="cv_ml").bw[0],
        "kernelsmooth": lambda x: Smoother("mlcv").fit(x[:, None]).bandwidth[0] * x.std(ddof=1),
    }
    yield Job("`loo`, n = 2e3", column(2e3), contenders, lost)
    contenders = {
        OURS: fastkde.select_bandwidth,
        "KDEpy Silverman": lambda x: FFTKDE(bw="silverman").fit(x).bw,
    }
    yield Job("`loo`, n = 1e7", column(1e7), contenders)


def _process(script, cold=False):
    def run(_):
        with tempfile.TemporaryDirectory() as empty:
            settings = dict(os.environ)
            if cold:  # compiled code is also read from beside the source, so run a clean copy
                skipped = shutil.ignore_patterns("__pycache__")
                shutil.copytree(fastkde.__path__[0], f"{empty}/fastkde", ignore=skipped)
                settings |= dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), empty)
            start = "import numpy as np; x = np.random.default_rng(0).normal(size=1000); "
            command = [sys.executable, "-c", start + script]
            subprocess.run(command, check=True, env=settings, cwd=empty)

    return run


def _start_up():
    ours = "import fastkde; fastkde.KDE(x).pdf(x)"
    peer = "from sklearn.neighbors import KernelDensity as K; K().fit(x[:, None]).score(x[:, None])"
    contenders = {OURS: _process(ours), "scikit-learn": _process(peer)}
    yield Job("New process to first result", lambda: None, contenders)
    trivial = "import numba; numba.njit(lambda x: x[0] + 1)(x)"
    contenders = {OURS: _process(ours, cold=True), "a trivial Numba program": _process(trivial)}
    yield Job("First call ever, compiling", lambda: None, contenders)


JOBS = [*_grids(), *_many(), *_streamed(), *_points(), *_selectors(), *_start_up()]
