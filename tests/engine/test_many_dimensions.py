"""Matrix products, gridding and the lattice cdf against direct sums."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.metrics.pairwise import haversine_distances

from fastkde import KDE
from fastkde._engine import elementary, gridding
from fastkde._engine.dominance import count_below
from fastkde.sklearn import KernelDensity
from tests import naive


@pytest.mark.parametrize("rtol", [1e-12, 1e-8, 1e-4, 1e-2])
@pytest.mark.parametrize("width", [4, 9, 33])
@pytest.mark.parametrize("tails", [2, 50])
def test_products_keep_rtol(width, rtol, tails, rng):
    rows = rng.standard_t(tails, (1500, width)) + 300 * (rng.random((1500, 1)) < 0.1)
    weights, points = rng.lognormal(0, 3, 1500), np.vstack([rows[:600], 3 * rows[600:803]])
    exact = logsumexp(-cdist(points, rows, "sqeuclidean") / 2 / 0.49, 1, weights / weights.sum())
    exact -= width / 2 * np.log(2 * np.pi * 0.49)
    one, two = (
        KDE(rows, bandwidth=0.7, weights=weights, rtol=rtol, workers=workers).logpdf(points)
        for workers in (1, 2)
    )
    assert_allclose(one, exact, atol=rtol + 1e-11, rtol=1e-13)
    assert_array_equal(one, two)
    assert rtol < 1e-4 or abs(one - exact).max() > 1e-9  # single precision was used


@pytest.mark.parametrize("rtol", [1e-8, 1e-3])
@pytest.mark.parametrize("tails", [1.5, 50])
def test_gridding_keeps_rtol(rtol, tails, rng, monkeypatch):
    monkeypatch.setattr(gridding, "PAIR_COST", 1e3)
    monkeypatch.setattr(gridding, "WIDEST", 90)
    rows, weights = 3 * rng.standard_t(tails, (3000, 3)), rng.random(3000)
    points = 4 * rng.standard_t(tails, (500, 3))
    (chosen, sums), again = (gridding.gridded_sums(rows, weights, points, rtol, w) for w in (1, 2))
    assert 50 < chosen.size < 500
    exact = np.exp(-cdist(points[chosen], rows, "sqeuclidean") / 2) @ weights
    assert_allclose(sums, exact, rtol=rtol)
    assert_array_equal(sums, again[1])


def test_three_columns_give_the_naive_density(rng):
    rows = rng.normal(size=(12_000, 3))
    found = KDE(rows, bandwidth=0.3).logpdf(rows)[:60]
    assert_allclose(found, naive.joint_logpdf(rows, rows[:60], 0.09 * np.eye(3)), atol=1e-8)


@pytest.mark.parametrize("rho", [0, -0.6, 0.9])
def test_the_cdf_of_many_points_is_that_of_each(rho, rng):
    rows, points = rng.normal(size=(2000, 2)), 2.5 * rng.normal(size=(3000, 2))
    points[:3] = [np.inf, 0], [-np.inf, 0], [np.inf, np.inf]
    kde = KDE(rows, bandwidth=0.2 * np.array([[1, rho], [rho, 1]]), weights=rng.random(2000))
    many, each = kde.cdf(points)[:40], [kde.cdf(point) for point in points[:40]]
    assert_allclose(many, each, atol=1e-8)
    assert (many != each).any()


def test_the_sweep_counts_ties(rng):
    points, queries = rng.integers(9, size=(2, 300, 2)) * 1.0
    expected = (points <= queries[:, None]).all(axis=2).sum(axis=1)
    assert_array_equal(count_below(points, queries), expected)


@pytest.mark.parametrize("bandwidth", [0.05, 2.0])
@pytest.mark.parametrize(
    "kernel", ["gaussian", "exponential", "tophat", "epanechnikov", "linear", "cosine"]
)
def test_haversine_sums_are_those_of_great_circles(kernel, bandwidth, rng):
    places = np.c_[np.arcsin(rng.uniform(-1, 1, 900)), rng.uniform(-4, 4, 900)]
    weights = rng.random(900)
    r = haversine_distances(places[:200], places) / bandwidth
    inside = np.minimum(r, 1)
    heights = {
        "gaussian": np.exp(-r * r / 2) / 2,
        "exponential": np.exp(-r) / 2,
        "tophat": r < 1,
        "epanechnikov": 2 * (1 - inside**2),
        "linear": 3 * (1 - inside),
        "cosine": np.cos(np.pi / 2 * inside) / (4 / np.pi - 8 / np.pi**2),
    }[kernel]
    model = KernelDensity(bandwidth=bandwidth, kernel=kernel, metric="haversine")
    found = np.exp(model.fit(places, sample_weight=weights).score_samples(places[:200]))
    assert_allclose(found, heights @ weights / weights.sum() / np.pi / bandwidth**2, rtol=1e-7)
    assert "_original" not in vars(model)


@pytest.mark.parametrize(
    ("ours", "theirs", "points", "rtol"),
    [
        (elementary.fast_log, np.log, np.geomspace(1e-300, 1e300, 999), 2e-15),
        (elementary.fast_arcsine, np.arcsin, np.linspace(0, 1, 999), 2e-14),
        (elementary.single_exp, np.exp, np.linspace(-20, 5, 999, dtype=np.float32), 2e-6),
        (elementary.quarter_sine, lambda x: np.sin(np.pi / 2 * x), np.linspace(0, 1, 999), 1e-14),
    ],
)
def test_elementary_functions(ours, theirs, points, rtol):
    assert_allclose([ours(x) for x in points], theirs(points), rtol=rtol)
