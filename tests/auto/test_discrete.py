import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastkde import KDE

SHARES = [0.03, 0.07, 0.2, 0.55, 0.15]


def test_counts_give_whole_numbers(rng):
    kde, values = KDE(rng.poisson(2, 5000)), np.arange(30)
    assert kde.discrete
    assert_allclose(kde.pmf(values), stats.poisson(2).pmf(values), atol=0.015)
    assert_allclose(kde.pmf(values).cumsum(), kde.cdf(values), atol=1e-9)
    assert kde.pmf(0.5) == kde.cdf(-1) == 0
    assert_array_equal(kde.ppf([0.1, 0.5, 0.9]), [0, 2, 4])
    assert set(kde.sample(5000, rng=0)) <= set(values)


def test_the_curve_holds_each_values_mass():
    ratings = np.repeat([1, 2, 3, 4, 5], np.rint(20_000 * np.array(SHARES)).astype(int))
    kde, offsets = KDE(ratings), np.linspace(-0.5, 0.5, 999)
    assert_allclose(kde.pmf([1, 2, 3, 4, 5]), SHARES, atol=0.01)
    assert_allclose(
        [np.trapezoid(kde.pdf(v + offsets), offsets) for v in range(1, 6)], SHARES, atol=0.01
    )
    bars = kde.plot(Figure().add_subplot()).patches
    assert_allclose([bar.get_height() for bar in bars], kde.pmf([1, 2, 3, 4, 5]))


def test_a_few_rows_leave_room_for_other_values():
    assert KDE([1, 1, 1, 2, 2, 2, 2, 4, 4, 4]).logpdf([3, 5]).min() > -5


def test_discreteness_can_be_turned_off_and_needs_auto(rng):
    data = rng.poisson(2, 5000)
    for kde in (KDE(data, discrete=False), KDE(data, bandwidth=0.5)):
        assert not kde.discrete
        assert kde.ppf(0.4) % 1


def test_pmf_of_rounded_data_is_the_mass_of_the_interval(rng):
    kde = KDE(rng.normal(50, 2, 5000).round(1))
    assert kde.pmf(50.0) == pytest.approx(kde.cdf(50.05) - kde.cdf(49.95))


def test_counts_have_no_negative_peak_or_quantile(rng):
    for data in (
        rng.geometric(0.2, 9000) - 1,
        rng.lognormal(3, 2, 900).round() * (rng.random(900) < 0.8),
    ):
        assert KDE(data).ppf(0) == 0 <= KDE(data).peaks()[0].location
