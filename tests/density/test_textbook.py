"""A number as bandwidth gives the exact kernel sum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from fastkde import KDE, density
from tests import naive
from tests.datasets import COLUMNS, REFERENCE, load

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "offset": lambda rng, n: rng.random(n) + 1e9,
    "rounded": lambda rng, n: rng.normal(size=n).round(1),
    "distant": lambda rng, n: rng.normal(size=n) + 1e6 * rng.integers(3, size=n),
}


def queries(data, rng, bandwidth):
    near = rng.choice(data, 150) + bandwidth * rng.normal(0, 3, 150)
    tails = np.r_[0.4:12:0.5, 30, 1e3, 1e6] * bandwidth
    return np.r_[near, data.min() - tails, data.max() + tails]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kernel", naive.KERNELS)
def test_point_values_match_a_naive_sum(kernel, shape, weighted, rng):
    data, bandwidth = SHAPES[shape](rng, 4500), rng.choice([0.003, 0.07, 0.9])
    weights = rng.lognormal(0, 3, data.size) if weighted else None
    kde, x = (
        KDE(data, bandwidth=bandwidth, kernel=kernel, weights=weights),
        queries(data, rng, bandwidth),
    )
    expected = naive.logpdf(data, x, bandwidth, kernel, weights)
    assert_allclose(kde.logpdf(x), expected, atol=1e-8, rtol=1e-13)
    assert_allclose(kde.pdf(x), np.exp(expected), rtol=1e-8, atol=1e-300)
    assert_allclose(kde.cdf(x), naive.cdf(data, x, bandwidth, kernel, weights), atol=1e-10)


def test_a_tight_rtol_is_met(rng):
    data = rng.normal(size=3000)
    x = queries(data, rng, 0.1)[:150]
    assert_allclose(
        KDE(data, bandwidth=0.1, rtol=1e-12).pdf(x), naive.pdf(data, x, 0.1), rtol=1e-12
    )


@pytest.mark.parametrize("size", [3, 300, 500_000])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kernel", naive.KERNELS)
def test_grids_hold_true_values_and_all_the_mass(kernel, shape, size, rng):
    kde = KDE(SHAPES[shape](rng, size), bandwidth=0.11, kernel=kernel)
    x, y = kde.grid()
    assert np.trapezoid(y, x) == pytest.approx(1, abs=1e-3)
    tolerance, centre = (1e-4 if kernel == "gaussian" else 1e-3) * y.max(), x[y.argmax()]
    for x, y in [kde.grid(), kde.grid(7), kde.grid(500, (centre - 1, centre + 0.3))]:
        assert_allclose(y, kde.pdf(x), atol=tolerance, rtol=0)


@pytest.mark.parametrize("key", COLUMNS)
def test_values_match_r(key):
    reference = REFERENCE[key]["kde"]
    kde = KDE(load(key), bandwidth=reference["h"])
    assert_allclose(kde.pdf(reference["x"]), reference["pdf"], rtol=1e-8)
    assert_allclose(kde.cdf(reference["x"]), reference["cdf"], atol=1e-8)


def test_values_match_scipy(rng):
    data = rng.gamma(2, size=1000)
    peer = stats.gaussian_kde(data)
    x, y = density(data, bandwidth=peer.covariance[0, 0] ** 0.5, size=200)
    assert_allclose(y, peer(x), atol=1e-4 * y.max())


@pytest.mark.parametrize("order", range(1, 7))
def test_gaussian_derivatives_match_a_naive_sum(order, rng):
    data, x = rng.normal(size=500), rng.normal(size=200) * 2
    expected = naive.gaussian_derivative(data, x, 0.25, order)
    found = KDE(data, bandwidth=0.25).derivative(x, order=order)
    assert_allclose(found, expected, atol=1e-8 * abs(expected).max())


@pytest.mark.parametrize("kernel", naive.KERNELS)
def test_derivatives_are_the_slopes_of_each_other(kernel, rng):
    kde, x = KDE(rng.normal(size=200), bandwidth=0.4, kernel=kernel), rng.normal(size=30)
    for order in (1, 2, 3):
        after, before = (kde.derivative(x + step, order=order - 1) for step in (1e-7, -1e-7))
        assert_allclose(kde.derivative(x, order=order), (after - before) / 2e-7, atol=1e-5)


@pytest.mark.parametrize("kernel", naive.KERNELS)
def test_one_row_gives_the_kernel_itself(kernel):
    kde, truth = KDE([5.0], bandwidth=2, kernel=kernel), naive.kernel(kernel)
    levels = np.array([0, 1e-6, 0.2, 0.5, 0.99, 1])
    assert_allclose(kde.ppf(levels), 5 + 2 * truth.ppf(levels), atol=1e-7)
    assert stats.kstest((kde.sample(5000, rng=0) - 5) / 2, truth.cdf).pvalue > 0.001


def test_bounds_and_periods_add_up_images(rng):
    data, x = rng.random(50) * 0.6 + 0.3, np.linspace(0, 1, 41)
    for bandwidth in (0.01, 0.2, 1.5):
        turns = np.arange(-20, 21)[:, None]
        for options, images in [
            ({"bounds": (0, None)}, np.r_[data, -data]),
            ({"bounds": (0, 1)}, np.r_[data + 2 * turns, 2 * turns - data].ravel()),
            ({"period": 1}, (data + turns).ravel()),
        ]:
            expected = naive.logpdf(images, x, bandwidth) + np.log(images.size / data.size)
            assert_allclose(
                KDE(data, bandwidth=bandwidth, **options).logpdf(x), expected, atol=1e-8
            )


def test_a_log_transform_is_a_change_of_variable(rng):
    data, x = rng.lognormal(size=300), rng.lognormal(size=50)
    kde = KDE(data, bandwidth=0.3, transform="log")
    assert_allclose(kde.pdf(x), naive.pdf(np.log(data), np.log(x), 0.3) / x, rtol=1e-8)
    assert kde.pdf([-1, 0]).tolist() == [0, 0]


def test_adaptive_kernels_follow_the_square_root_law(rng):
    data, x = rng.standard_t(4, 400), np.linspace(-6, 6, 50)
    pilot = naive.pdf(data, data, 0.3)
    widths = 0.3 * (pilot / stats.gmean(pilot)) ** -0.5
    expected = stats.norm.pdf(x[:, None], data, widths).mean(axis=1)
    assert_allclose(KDE(data, bandwidth=0.3, adaptive=True).pdf(x), expected, rtol=0.1)


def test_leave_one_out_finds_three_peaks_off_the_grid():
    kde = KDE(load("trimodal500.csv:x"), bandwidth="loo")
    places = [peak.location for peak in kde.peaks()]
    assert_allclose(places, [-9.8, -0.4, 7.2], atol=0.1)
    assert_allclose(kde.derivative(places), 0, atol=1e-7)
    assert max(peak.prominence for peak in kde.peaks()) == pytest.approx(kde.pdf(places).max())


def test_the_highest_density_region_of_a_normal():
    assert_allclose(KDE([0.0], bandwidth=1).hdr(0.95), [(-1.959964, 1.959964)], atol=1e-4)


@pytest.mark.parametrize("kernel", ["uniform", "triangular", "epanechnikov", "triweight"])
@pytest.mark.parametrize("shape", ["normal", "standard_cauchy", "rounded"])
def test_compact_sums_of_many_rows_match_the_naive_sum(kernel, shape, rng):
    data = (
        rng.normal(size=70_001).round(2) if shape == "rounded" else getattr(rng, shape)(size=70_001)
    )
    weights = rng.lognormal(0, 2, data.size)
    kde = KDE(data + 1e3, bandwidth=0.0712, kernel=kernel, weights=weights)
    x = 1e3 + np.r_[rng.normal(size=40), np.sort(data)[-20:] + rng.normal(0, 0.1, 20)]
    assert_allclose(kde.pdf(x), naive.pdf(data + 1e3, x, 0.0712, kernel, weights), 1e-8)
    assert_allclose(kde.cdf(x), naive.cdf(data + 1e3, x, 0.0712, kernel, weights), atol=1e-10)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bandwidth": 0.1, "bounds": (0, None)},
        {"bandwidth": 0.1, "kernel": "biweight"},
        {"atoms": [1]},
    ],
)
def test_many_points_at_once_give_what_few_do(options, rng):
    kde = KDE(np.r_[rng.gamma(2, size=70_000), np.ones(9999)], **options)
    x, levels = rng.normal(2, 2, 300_000), rng.random(300_000)
    assert_allclose(kde.logpdf(x)[::300], kde.logpdf(x[::300]), 1e-8, 1e-8)
    assert_allclose(kde.ppf(levels)[::300], kde.ppf(levels[::300]), 1e-6)


def test_the_grids_of_many_rows_agree_with_pdf(rng):
    for data, adaptive in (
        (rng.gamma(2, size=70_000), True),
        (rng.standard_cauchy(500_000), False),
    ):
        kde = KDE(data, bandwidth=0.05, adaptive=adaptive)
        x, y = kde.grid()
        assert_allclose(y, kde.pdf(x), atol=1e-4 * y.max())
        assert np.trapezoid(y, x) == pytest.approx(1, abs=1e-3)
