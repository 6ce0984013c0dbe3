"""Densities in several dimensions."""

import numpy as np
from KDEpy import FFTKDE
from scipy import stats
from sklearn.neighbors import KernelDensity
from statsmodels.nonparametric.api import KDEMultivariate

import fastkde
from tests import naive

from .jobs import OURS, Job, power
from .joint_accuracy import getdist_plane, mixture_by_bic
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
    yield Job("256 x 256 grid, n = 4e6", clustered(4e6, 2), contenders, 10, error)


def _points():
    for width, target in ((2, 30), (3, 10), (8, 5)):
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
            OURS: lambda x, matrix=matrix: fastkde.KDE(x, bandwidth=matrix).pdf(x),
            "scipy": lambda x: stats.gaussian_kde(x.T)(x.T),
            "scikit-learn": sklearn,
        }
        yield Job(
            f"`pdf` at the data, d = {width}, n = 2e4",
            clustered(2e4, width),
            contenders,
            target,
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

    yield Job("`loo`, d = 2, n = 2e3", clustered(2e3, 2), contenders, 50, lost)


def _defaults():
    def bent(size, width):
        return lambda: banana(width).draw(int(size), np.random.default_rng(0))

    contenders = {OURS: fastkde.KDE, "mixture by BIC": mixture_by_bic}
    yield Job("`KDE`, defaults, d = 5, n = 2e4", bent(2e4, 5), contenders, 5)
    contenders = {OURS: fastkde.density, "GetDist": getdist_plane}
    for size in (1e3, 1e6):
        yield Job(f"`density`, defaults, d = 2, n = {power(size)}", bent(size, 2), contenders, 1)


JOBS = [*_grid(), *_defaults(), *_points(), *_selector()]
