"""The binned FFT against sums at every point."""

import numpy as np
import pytest

from fastkde import KDE, density
from fastkde._density.kernels import KERNELS
from tests import naive

AXES = {
    "plain": {},
    "log": {"transform": "log"},
    "asinh": {"transform": "asinh"},
    "bounds": {"bounds": (0, 40)},
    "period": {"period": 3},
}


def error(kde, size, limits=None):
    (_, binned), (_, exact) = (kde.grid(size, limits, method=m) for m in ("fft", "exact"))
    return abs(binned - exact).max() / exact.max()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("axis", AXES)
def test_a_line_meets_its_error(kernel, axis, rng):
    data, weights = rng.gamma(3, size=20_000), rng.random(20_000)
    kde = KDE(data, bandwidth=0.3, kernel=kernel, weights=weights, **AXES[axis])
    for limits in ((0.3, 15), (1, 2.5), (-30, 4)):
        assert 0 < error(kde, 300, limits) < (1e-4 if kernel == "gaussian" else 1e-3)


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("rows", [1, 3, 500])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_a_gaussian_meets_its_error_even_on_single_rows(width, rows, axis, rng):
    data = rng.gamma(5, 0.4, size=(rows + (axis == "asinh"), width))
    matrix = 0.09 * (0.5 + 0.5 * np.eye(width))
    kde = KDE(data, bandwidth=matrix if width > 1 else 0.3, **AXES[axis])
    assert error(kde, (0, 400, 60, 24)[width], (0.5, 4)) < (1e-4 if width == 1 else 2e-3)


@pytest.mark.parametrize("kernel", ["triangular", "epanechnikov", "biweight", "triweight"])
@pytest.mark.parametrize("width", [2, pytest.param(3, marks=pytest.mark.slow)])
def test_compact_kernels_meet_their_error_in_several_dimensions(width, kernel, rng):
    kde = KDE(rng.random((20_000, width)), bandwidth=0.3, kernel=kernel)
    assert 0 < error(kde, 12, (0.3, 0.7)) < 2e-3


def test_the_exact_grid_is_the_naive_sum(rng):
    data = rng.normal(size=500_000)
    x, y = density(data, bandwidth=0.2, size=9, limits=(-3, 3), method="exact")
    np.testing.assert_allclose(y, naive.pdf(data, x, 0.2), rtol=1e-8)
    assert 0 < abs(density(data, bandwidth=0.2, size=9, limits=(-3, 3))[1] - y).max() < 4e-5


def test_a_grid_far_from_the_rows_is_zero():
    assert not density([0.0, 1.0], bandwidth=1, limits=(50, 60), method="fft")[1].any()


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([0, 1, 1e9], {"bandwidth": 1}, "so narrow"),
        ([[0, 0], [1, 1]], {"bandwidth": 1, "kernel": "uniform"}, "so sharp"),
        ([1, 2, 4], {}, "plain kernel sum"),
        ([[1, 2], [2, 1], [4, 4], [0, 3]], {}, "plain kernel sum"),
        ([1, 2, 4], {"bandwidth": 1, "adaptive": True}, "plain kernel sum"),
    ],
)
def test_a_forced_fft_says_why_it_cannot_serve(data, options, cause):
    with pytest.raises(ValueError, match=cause):
        density(data, size=50, method="fft", **options)
    assert density(data, size=50, **options)[1].max() > 0


def test_an_unknown_method_is_refused():
    with pytest.raises(ValueError, match="method must be one of"):
        density([1, 2], bandwidth=1, method="FFT")
