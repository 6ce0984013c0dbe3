"""Each public result beside a value worked out in another way, and each option's effect."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import fastkde
from fastkde import KDE, find_modes, modality_test, select_bandwidth
from fastkde import sklearn as estimators


@pytest.fixture
def two(rng):
    return np.r_[rng.normal(0, 1, 600), rng.normal(7, 2, 400)]


def even_pair(size, gap):
    """Two normal groups of evenly spaced quantiles, so that the evidence is no matter of luck."""
    half = stats.norm.ppf((np.arange(size // 2) + 0.5) / (size // 2))
    return np.r_[half, half + gap]


def test_isj_solves_its_own_equation(two):
    n, gaps = two.size, two[:, None] - two

    def squared_norm(order, time):  # of that derivative of the estimate
        sd = np.sqrt(2 * time)
        hermite = np.polynomial.hermite_e.hermeval(gaps / sd, [0] * 2 * order + [1])
        return abs(np.mean(hermite * stats.norm.pdf(gaps / sd))) / sd ** (2 * order + 1)

    time = found = select_bandwidth(two, "isj") ** 2
    for order in range(6, 1, -1):
        odd = np.prod(np.arange(1, 2 * order, 2))
        constant = (1 + 0.5 ** (order + 0.5)) / 3 * odd / np.sqrt(np.pi / 2)
        time = (constant / (n * squared_norm(order + 1, time))) ** (2 / (3 + 2 * order))
    assert (2 * n * np.sqrt(np.pi) * squared_norm(2, time)) ** -0.4 == pytest.approx(found, 1e-4)


def test_kfold_maximises_the_score_of_five_folds(rng):
    data = rng.normal(size=60)
    best = optimize.minimize_scalar(
        lambda h: -fastkde.score_bandwidths(data, [h], folds=5)[0], bounds=(0.1, 1)
    ).x
    assert select_bandwidth(data, "kfold") == pytest.approx(best, rel=1e-3)
    assert select_bandwidth(data, "loo") != pytest.approx(best, rel=5e-3)


@pytest.mark.parametrize(("method", "factor"), [("scott", 1), ("silverman", 0.9 / 1.059)])
def test_joint_rules_scale_the_covariance(method, factor, rng):
    rows = rng.normal(size=(400, 2))
    assert_allclose(select_bandwidth(rows, method), np.cov(rows.T) * factor**2 * 400 ** (-1 / 3))


def test_one_columns_covariance_and_level():
    kde = KDE([0.0], bandwidth=3)
    assert_allclose(kde.covariance, [[9]])
    assert kde.level(0.9) == pytest.approx(stats.norm.pdf(stats.norm.ppf(0.95)) / 3, rel=1e-5)
    assert kde.gradient(3.0) == pytest.approx(-stats.norm.pdf(1) / 9)


def test_a_peaks_prominence_is_its_height_above_the_pass():
    kde = KDE([0, 0, 4], bandwidth=1)
    high, low = kde.peaks()
    assert low.prominence == pytest.approx(
        low.density - kde.pdf(np.linspace(0, 4, 999)).min(), 0.01
    )
    assert (high.prominence, high.density) == pytest.approx([kde.pdf(high.location)] * 2)


def test_an_automatic_sketch_owns_up_to_its_error(rng):
    data = np.r_[rng.normal(0, 1, 400_000), rng.normal(2.1, 0.0008, 100_000)]
    kde, x = KDE(fastkde.Sketch().update(data)), np.linspace(2.09, 2.11, 400)
    exact = KDE(data).pdf(x)
    assert 1e-3 < abs(kde.pdf(x) - exact).max() / exact.max() < 2 * kde.error_bound


def test_a_modes_density_is_the_estimates(two):
    for mode in find_modes(1e30 * two):
        assert mode.density == pytest.approx(KDE(1e30 * two).pdf(mode.location), abs=0)


def test_alpha_decides_a_faint_mode_and_its_pvalue_falls_with_the_evidence():
    faint, firm = even_pair(250, 3.4), even_pair(1000, 3.4)
    assert [len(find_modes(faint, alpha=alpha)) for alpha in (1e-9, 0.4)] == [1, 2]
    assert find_modes(firm, alpha=0.4)[1].pvalue < find_modes(faint, alpha=0.4)[1].pvalue < 0.4


def test_unidip_splits_at_the_dips_pvalue(rng):
    data = rng.normal(size=300) + 3.2 * (np.arange(300) % 2)
    pvalue = fastkde.dip_test(data).pvalue
    assert [len(fastkde.unidip(data, alpha=k * pvalue)) for k in (0.5, 2)] == [1, 2]


def share_with_several_modes(data, noise, bandwidth, rng, shrink=1):
    x, several = np.linspace(data.min(), data.max(), 200), []
    for _ in range(3000):
        draw = rng.choice(data, data.size) + noise * rng.normal(size=data.size) - data.mean()
        heights = np.exp(-0.5 * ((x[:, None] - data.mean() - shrink * draw) / bandwidth) ** 2)
        rising = np.diff(heights.sum(axis=1)) > 0
        several.append(np.count_nonzero(rising[:-1] & ~rising[1:]) > 1)
    return np.mean(several)


def test_silvermans_test_is_the_smoothed_bootstrap_with_the_datas_variance(rng):
    data = even_pair(40, 3)
    result = modality_test(data, "silverman", null="bootstrap", resamples=9999, rng=0)
    h, shrink = result.statistic, 1 / np.hypot(1, result.statistic / data.std(ddof=1))
    expected = share_with_several_modes(data, h, h, rng, shrink)
    assert result.pvalue == pytest.approx(expected, abs=0.02)


def test_hall_and_yorks_pvalue_is_the_level_at_which_their_rule_just_rejects(rng):
    data = even_pair(40, 3)
    result = modality_test(data, "hall_york", resamples=9999, rng=0)
    h, level = result.statistic, result.pvalue
    above, below = (0.94029, -1.59914, 0.17695, 0.48971), (1, -1.77793, 0.36162, 0.42423)
    factor = np.polyval(above, level) / np.polyval(below, level)
    assert share_with_several_modes(data, h, factor * h, rng) == pytest.approx(level, abs=0.02)


@pytest.mark.parametrize("dimensions", [1, 2])
def test_the_runt_tests_normal_null_is_the_less_cautious(dimensions, rng):
    rows = rng.random((300, dimensions))
    rows[:60, 0] += 1.2
    uniform, normal = (
        modality_test(rows, "runt", null=null, resamples=199, rng=0).pvalue
        for null in ("uniform", "normal")
    )
    assert normal < uniform - 0.1


def test_the_dips_modal_interval_holds_the_taller_mode(two):
    low, high = fastkde.dip_test(two).modal_interval
    assert -2 < low < 0 < high < 2


def test_a_familys_figures_are_scipys(rng):
    data = rng.gamma(3, size=150)
    fit = fastkde.fit_families(data)["gamma"]
    loglik = fit.distribution.logpdf(data).sum()
    assert (fit.free, fit.loglik) == (2, pytest.approx(loglik))
    assert (fit.aic, fit.bic) == pytest.approx([4 - 2 * loglik, 2 * np.log(150) - 2 * loglik])
    assert fit.distance == pytest.approx(stats.kstest(data, fit.distribution.cdf).statistic)


def test_a_mixtures_criterion_and_draws(two):
    mixture = fastkde.fit_mixture(two, components=2)
    assert mixture.loglik == pytest.approx(mixture.logpdf(two).sum())
    assert mixture.bic == pytest.approx(5 * np.log(1000) - 2 * mixture.loglik)
    assert stats.ks_2samp(mixture.sample(5000, rng=0), two).pvalue > 0.1


def test_a_gaussians_draws_have_its_moments(rng):
    fit = fastkde.fit_gaussian(rng.normal(size=(99, 2)) @ [[3, 1], [0, 1]] + 5)
    draws = fit.sample(50_000, rng=0)
    assert_allclose(draws.mean(axis=0), fit.mean, atol=0.05)
    assert_allclose(np.cov(draws.T), fit.covariance, rtol=0.04)


def test_advice_gives_the_figures_that_it_names(two, rng):
    data = rng.normal(50, 7, 500)
    advice = fastkde.suggest_transform(data)
    assert advice.parameters == pytest.approx({"centre": data.mean(), "scale": data.std(ddof=1)})
    skewed = np.exp(data / 7)
    fit = stats.probplot(skewed)[1][2] ** 2
    assert fastkde.suggest_transform(skewed).normality_before == pytest.approx(fit, abs=0.02)
    assert 2 < fastkde.suggest_transform(two).parameters["cuts"][0] < 4


def test_a_profiles_frame_repeats_its_columns(two):
    result = fastkde.profile({"x": np.r_[two, np.nan, np.nan, np.inf]})
    row = result.to_frame().loc["x"]
    assert (row["count"], row.missing, row.infinite, row.modes) == (1000, 2, 1, 2)
    assert row.dip_pvalue == fastkde.dip_test(two).pvalue
    assert result.to_dict()["columns"][0]["bandwidth"] == KDE(two).bandwidth


def test_estimators_pass_their_options_on(two):
    rows, labels = two[:, None], two > 3
    narrow = estimators.DensityQuantileTransformer(bandwidth=0.123).fit(rows)
    assert narrow.densities_[0].bandwidth == 0.123
    model = estimators.DensityClassifier("mixture", components=3).fit(rows, labels)
    assert [len(density.weights) for density in model.densities_] == [3, 3]
    assert (
        estimators.DensityClassifier(bandwidth=0.5).fit(rows, labels).densities_[0].bandwidth == 0.5
    )
    faint = even_pair(250, 3.4)[:, None]
    assert [estimators.ModeDiscretizer(alpha=a).fit(faint).n_bins_[0] for a in (1e-12, 0.4)] == [
        1,
        2,
    ]


def test_results_scale_with_the_datas_units(two):
    """Data this large are scaled inside, so each result must be scaled back."""
    unit, rows = 2.0**100, np.column_stack([two, two[::-1] ** 2])
    assert find_modes(unit * two)[0].sd == pytest.approx(unit * find_modes(two)[0].sd)
    big, small = (modality_test(x, "silverman", resamples=1).statistic for x in (unit * two, two))
    assert big == pytest.approx(unit * small, rel=1e-5)
    for fit in (lambda x: fastkde.fit_families(x, families=["norm"])[0], fastkde.fit_mixture):
        assert fit(unit * two).loglik == pytest.approx(fit(two).loglik - 1000 * np.log(unit))
    slopes = KDE(unit * rows, bandwidth=unit).gradient(unit * rows[:3])
    assert_allclose(slopes * unit**3, KDE(rows, bandwidth=1).gradient(rows[:3]), rtol=1e-6)


def test_mode_existence_reports_the_second_heaviest_mode(two):
    result = modality_test(two, "mode_existence", resamples=19, rng=0)
    assert result.statistic == sorted(mode.mass for mode in result.each_mode)[-2] > 0.2


def test_advice_gives_the_robust_scale_and_the_normality_that_it_reaches(rng):
    data = np.r_[rng.normal(50, 7, 500), 900, -700]
    assert fastkde.suggest_transform(data).parameters["scale"] == pytest.approx(stats.iqr(data))
    skewed = rng.lognormal(size=300)
    reached = np.corrcoef(np.sort(np.log(skewed)), even_pair(600, 0)[:300])[0, 1] ** 2
    assert fastkde.suggest_transform(skewed).normality_after == pytest.approx(reached, abs=5e-4)
    assert fastkde.profile({"x": skewed}).to_dict()["columns"][0]["transform"] == "log"


def test_a_joint_peaks_prominence_is_its_height_above_the_pass():
    kde = KDE([[0, 0], [0, 0], [4, 0]], bandwidth=1)
    lowest = kde.pdf(np.linspace([0, 0], [4, 0], 999)).min()
    assert kde.peaks()[1].prominence == pytest.approx(kde.peaks()[1].density - lowest, rel=0.01)
