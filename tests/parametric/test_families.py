import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from bench.families import TRUTHS, draw, same_family
from fastkde import fit_families
from tests.datasets import REFERENCE, load


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("name", TRUTHS)
def test_the_true_family_ranks_first(name, moved, rng):
    data = draw(name, moved, rng)
    fits = fit_families(data)
    assert same_family(fits[0].name, name)
    assert fits[0].adequate
    if name not in ("poisson", "nbinom", "binom", "geom"):
        assert [fit.bic for fit in fits] == pytest.approx(sorted(fit.bic for fit in fits))
        for fit in fits:  # also shows that no row has zero density
            assert fit.loglik == pytest.approx(fit.distribution.logpdf(data).sum(), rel=1e-9)
        assert fits[0].distance == pytest.approx(
            stats.kstest(data, fits[0].distribution.cdf).statistic, abs=3e-3
        )


@pytest.mark.parametrize("key", ["galaxies.csv:velocity", "trimodal500.csv:x"])
def test_likelihoods_reach_the_references(key):
    fits, names = (
        fit_families(load(key)),
        {"normal": "norm", "lognormal": "lognorm", "weibull": "weibull_min"},
    )
    for name, reference in REFERENCE[key]["fits"].items():
        if reference:
            assert fits[names.get(name, name)].loglik > reference["loglik"] - 0.5


def test_a_summary_loses_nothing_on_many_rows(rng):
    data = rng.gamma(2.5, 3, 300_000)
    fit = fit_families(data)["gamma"]
    best = stats.gamma(*stats.gamma.fit(data, floc=0)).logpdf(data).sum()
    assert fit.distribution.logpdf(data).sum() == pytest.approx(best, abs=0.01)
    assert fit.loglik == pytest.approx(best, abs=1)


@pytest.mark.parametrize("size", [300, 100_000])
def test_no_family_is_adequate_for_two_clusters(size, rng):
    fits = fit_families(rng.normal(size=size) + 6 * (np.arange(size) % 2))
    assert fits.best is None
    assert "no standard family fits" in repr(fits)


def test_a_slight_misfit_is_adequate_at_any_size(rng):
    assert fit_families(rng.standard_t(30, 1_000_000), families=["norm"])[0].adequate


def test_a_far_location_is_found(rng):
    data = 1000 + 5 * rng.weibull(1.5, 500)
    assert (
        fit_families(data)["weibull_min"].loglik
        >= stats.weibull_min.logpdf(data, 1.5, 1000, 5).sum()
    )


@pytest.mark.parametrize("record", [np.round, np.floor, np.ceil])
def test_rounded_values_are_fitted_as_intervals(record, rng):
    fit = fit_families(record(rng.weibull(1.2, 5000) / 0.3) * 0.3)["weibull_min"]
    assert fit.parameters["c"] == pytest.approx(1.2, abs=0.07)
    assert fit.adequate


def test_no_parameter_runs_off(rng):
    for data in (1 - rng.lognormal(-2, 0.6, 500), rng.normal(size=500), rng.random(50).round(1)):
        assert (
            max(abs(value) for fit in fit_families(data) for value in fit.parameters.values()) < 1e6
        )


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_units_only_move_the_scale(scale, rng):
    data = rng.lognormal(size=500)
    assert fit_families(data * scale)[0].parameters["scale"] / scale == pytest.approx(
        fit_families(data)[0].parameters["scale"]
    )


def test_weights_act_as_repeats(rng):
    data, repeats = rng.gamma(3, size=150), rng.integers(1, 4, 150)
    fit = fit_families(data, weights=repeats, families=["norm", "logistic"])["logistic"]
    assert list(fit.parameters.values()) == pytest.approx(
        stats.logistic.fit(data.repeat(repeats)), rel=1e-3
    )


def test_other_families_can_be_added_and_may_fail_alone(rng):
    fits = fit_families(rng.wald(1, 2, 3000), families="norm", extra=["invgauss", stats.poisson])
    assert [fit.name for fit in fits] == ["invgauss", "norm"]
    assert dict(fits.failures) == {"poisson": "it needs whole numbers"}
    assert fit_families(rng.geometric(0.3, 3000), extra=[stats.geom])[0].parameters[
        "p"
    ] == pytest.approx(0.3, abs=0.02)
    with pytest.raises(ValueError, match="no family of scipy"):
        fit_families([1, 2], families=["normal"])


def test_plots_show_the_best_fits(rng):
    fits = fit_families(rng.poisson(4, 500))
    legend = fits.plot(Figure().add_subplot(), top=2).get_legend()
    assert [text.get_text() for text in legend.texts] == ["poisson", "binom", "estimate"]
    x, y = fits.plot_qq(Figure().add_subplot()).lines[0].get_data()
    assert abs(x - y).max() <= 2


def test_no_family_beats_the_frequencies_themselves(rng):
    data = rng.poisson(0.05, 1000)
    counts, fits = np.bincount(data), fit_families(data)
    assert max(fit.loglik for fit in fits) <= counts @ np.log(counts / 1000) + 1e-6
    assert fits["poisson"].bic < fits[0].bic + 3


@pytest.mark.parametrize(
    "truth",
    [stats.expon(), stats.uniform(3, 2), stats.lognorm(3), stats.gamma(0.6), stats.pareto(2)],
    ids=lambda truth: truth.dist.name,
)
def test_families_with_an_edge_are_found_in_large_samples(truth, rng):
    best = fit_families(truth.rvs(1_000_000, random_state=rng))[0]
    assert (best.name.replace("chi2", "gamma"), best.adequate) == (truth.dist.name, True)


def test_small_normal_samples_are_called_normal_with_a_doubt(rng):
    results = [fit_families(rng.normal(size=20)) for _ in range(20)]
    assert sum(fits[0].name == "norm" for fits in results) >= 16
    assert all("cannot be told from" in repr(fits) for fits in results)


def test_counts_with_many_zeros_get_a_count_family(rng):
    present = rng.random(2000) < 0.33
    poisson = fit_families(rng.poisson(3, 2000) * present).best
    assert (poisson.name, poisson.parameters["zeros"]) == (
        "zipoisson",
        pytest.approx(0.67, abs=0.03),
    )
    assert poisson.distribution.pmf(np.arange(60)).sum() == pytest.approx(1)
    assert fit_families(rng.negative_binomial(2, 0.2, 2000) * present).best.name == "zinbinom"


def test_no_curve_is_adequate_for_a_few_values(rng):
    assert fit_families(rng.integers(1, 6, 2000)).best is None
