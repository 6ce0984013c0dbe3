"""Densities in several dimensions."""

import numpy as np
from KDEpy import FFTKDE
from kernelsmooth import KernelDensity as Smoother
from scipy import stats
from sklearn.ensemble import IsolationForest
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity
from statsmodels.nonparametric.api import KDEMultivariate

import fastkde
from fastkde.sklearn import DensityOutlierDetector
from tests import naive

from .jobs import OURS, Job, power
from .joint_accuracy import getdist_plane
from .joint_densities import banana


def clustered(size, width):
    def draw():
        rng = np.random.default_rng(width)
        centres = 4 * rng.normal(size=(8, width))
        return rng.normal(size=(int(size), width)) + centres[rng.integers(8, size=int(size))]

    return draw


def _grid():
    def theirs(x):
        points, values = FFTKDE(bw=0.3).fit(x).evaluate(256)
        return (points[::256, 0], points[:256, 1]), values.reshape(256, 256)

    def error(x, grid):
        points = np.stack(np.meshgrid(*grid[0], indexing="ij"), axis=-1)
        return abs(fastkde.KDE(x, bandwidth=0.3).pdf(points) - grid[1]).max() / grid[1].max()

    contenders = {OURS: lambda x: fastkde.density(x, bandwidth=0.3, size=256), "KDEpy": theirs}
    yield Job("256 x 256 grid, n = 4e6", clustered(4e6, 2), contenders, error)
    contenders = {
        OURS: lambda x: fastkde.density(x, size=128),
        "KDEpy, fixed bandwidth": lambda x: FFTKDE(bw=0.3).fit(x).evaluate(128),
    }
    name = "128 x 128 x 128 grid, defaults, skewed, n = 5e4"
    yield Job(name, lambda: np.random.default_rng(0).lognormal(size=(50_000, 3)), contenders)


def _points():
    for width, rtol in ((2, 1e-8), (3, 1e-8), (8, 1e-8), (32, 1e-8), (32, 1e-4)):
        matrix = stats.gaussian_kde(clustered(2e4, width)().T).covariance
        root = np.linalg.cholesky(matrix)

        def sklearn(x, root=root):
            white = np.linalg.solve(root, x.T).T
            return np.exp(KernelDensity(rtol=1e-8).fit(white).score_samples(white)) / np.linalg.det(
                root
            )

        def error(x, y, matrix=matrix):
            return abs(y[:50] / np.exp(naive.joint_logpdf(x, x[:50], matrix)) - 1).max()

        contenders = {
            OURS: lambda x, m=matrix, rtol=rtol: fastkde.KDE(x, bandwidth=m, rtol=rtol).pdf(x),
            "scipy": lambda x: stats.gaussian_kde(x.T)(x.T),
            "kernelsmooth": lambda x, factor=2e4 ** (-1 / (width + 4)): (
                Smoother(factor).fit(x).pdf(x, normalize=True)
            ),
        }
        if width <= 3:  # its tree takes minutes in more dimensions
            contenders["scikit-learn"] = sklearn
        yield Job(
            f"`pdf` at the data, d = {width}, n = 2e4" + ", `rtol=1e-4`" * (rtol > 1e-8),
            clustered(2e4, width),
            contenders,
            error,
        )


def _selector():
    contenders = {
        OURS: fastkde.select_bandwidth,
        "statsmodels": lambda x: np.diag(KDEMultivariate(x, "cc", "cv_ml").bw ** 2),
    }

    def lost(x, matrix):
        return naive.joint_loo_score(x, fastkde.select_bandwidth(x)) - naive.joint_loo_score(
            x, matrix
        )

    yield Job("`loo`, d = 2, n = 2e3", clustered(2e3, 2), contenders, lost)


def _defaults():
    def bent(size, width):
        return lambda: banana(width).draw(int(size), np.random.default_rng(0))

    contenders = {OURS: fastkde.KDE, "one mixture of 16": GaussianMixture(16, random_state=0).fit}
    yield Job("`KDE`, defaults, d = 5, n = 2e4", bent(2e4, 5), contenders)
    contenders = {
        OURS: lambda x: DensityOutlierDetector().fit(x).score_samples(x),
        "IsolationForest": lambda x: IsolationForest().fit(x).score_samples(x),
    }
    yield Job("The detector, fit and score, d = 5, n = 1e4", bent(1e4, 5), contenders)
    contenders = {OURS: fastkde.density, "GetDist": getdist_plane}
    for size in (1e3, 1e4, 1e5, 1e6):
        yield Job(f"`density`, defaults, d = 2, n = {power(size)}", bent(size, 2), contenders)


JOBS = [*_grid(), *_defaults(), *_points(), *_selector()]
