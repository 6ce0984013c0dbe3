import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV, KFold

from fastkde import score_bandwidths, select_bandwidth
from fastkde.scipy import gaussian_kde
from fastkde.sklearn import KernelDensity
from tests import naive
from tests.datasets import load


@pytest.mark.slow
@pytest.mark.parametrize(
    "module", ["scipy.stats.tests.test_kdeoth", "sklearn.neighbors.tests.test_kde"]
)
def test_the_originals_own_tests_pass(module):
    options = [
        "-q",
        "-p",
        "tests.adaptors.swap",
        "-o",
        "addopts=",
        "-o",
        "filterwarnings=",
        "--noconftest",
    ]
    command = [sys.executable, "-m", "pytest", *options, "--pyargs", module]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-4000:]


@pytest.mark.parametrize("width", [1, 2, 4])
def test_gaussian_kde_agrees_with_scipy(width, rng):
    data, weights = rng.normal(size=(width, 600)), rng.random(600)
    ours, theirs = (kind(data, 0.3, weights) for kind in (gaussian_kde, stats.gaussian_kde))
    for _ in range(2):
        assert_allclose(ours(data), theirs(data), rtol=1e-8)
        assert_allclose(ours.logpdf(9 * data), theirs.logpdf(9 * data), atol=1e-8)
        assert ours.integrate_kde(ours) == pytest.approx(theirs.integrate_kde(theirs))
        for kde in (ours, theirs):
            kde.set_bandwidth("silverman")
    assert type(ours.marginal(0)) is gaussian_kde
    with pytest.raises(ValueError, match="NaN"):
        ours(data * np.nan)


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize(
    "kernel", ["gaussian", "tophat", "epanechnikov", "linear", "exponential", "cosine"]
)
def test_kernel_density_agrees_with_scikit_learn(kernel, width, rng):
    data, weights = (
        rng.integers(0, 8, (300, width)),
        rng.random(300),
    )  # some lie exactly at the radius
    ours, theirs = (
        kind(kernel=kernel, bandwidth=2).fit(data, sample_weight=weights)
        for kind in (KernelDensity, neighbors.KernelDensity)
    )
    assert_allclose(ours.score_samples(data), theirs.score_samples(data), atol=1e-7)


def test_the_tails_are_right(rng):
    data, x = rng.normal(size=(2000, 16)), 3 * rng.normal(size=(20, 16))
    assert_allclose(
        KernelDensity(bandwidth=0.2).fit(data).score_samples(x),
        naive.joint_logpdf(data, x, 0.04 * np.eye(16)),
    )


@pytest.mark.parametrize("width", [2, 4])
def test_the_cosine_kernel_has_mass_one(width, rng):
    logs = (
        KernelDensity(kernel="cosine")
        .fit(np.zeros((1, width)))
        .score_samples(rng.uniform(-1, 1, (100_000, width)))
    )
    assert np.exp(logs).mean() * 2**width == pytest.approx(1, abs=0.03)


def test_our_selectors_are_accepted():
    data = load("trimodal500.csv:x")
    found = KernelDensity(bandwidth="sj", kernel="epanechnikov").fit(data[:, None]).bandwidth_
    assert found == pytest.approx(select_bandwidth(data, "sj") * 5**0.5)


@pytest.mark.slow
def test_a_grid_search_picks_the_same_bandwidth():
    data, grid = load("trimodal500.csv:x"), {"bandwidth": np.geomspace(0.1, 5, 30)}
    expected = GridSearchCV(neighbors.KernelDensity(), grid, cv=30).fit(data[:, None]).best_index_
    assert (
        GridSearchCV(KernelDensity(), grid, cv=30, n_jobs=2).fit(data[:, None]).best_index_
        == expected
    )
    assert score_bandwidths(data, grid["bandwidth"], folds=KFold(30)).argmax() == expected


def test_wide_data_subclasses_and_a_set_factor_behave_as_the_originals(rng):
    class Tagged(KernelDensity):
        def __init__(self, tag=None, kernel="exponential"):
            super().__init__(kernel=kernel)
            self.tag = tag

    rows = rng.normal(size=(9, 1536))
    for ours, kernel in ((KernelDensity(), "gaussian"), (Tagged(), "exponential")):
        expected = neighbors.KernelDensity(kernel=kernel).fit(rows).score_samples(rows)
        assert_allclose(ours.fit(rows).score_samples(rows), expected)
    data = rng.normal(size=(2, 600))
    ours, theirs = gaussian_kde(data), stats.gaussian_kde(data)
    ours.cho_cov = theirs.cho_cov = np.array([[0.5, 0], [0.2, 0.1]])
    assert_allclose(ours(data), theirs(data), rtol=1e-8)


def test_rows_at_the_edge_of_a_flat_kernel_count_as_in_scikit_learn(rng):
    rows = rng.normal(6, 1, (300, 1)).round(1)
    fits = (
        kind(kernel="tophat", bandwidth=0.3).fit(rows)
        for kind in (KernelDensity, neighbors.KernelDensity)
    )
    assert_allclose(*(fit.score_samples(rows) for fit in fits))
