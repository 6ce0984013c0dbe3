import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.mixture import GaussianMixture

from fastkde import GaussianPrior, fit_gaussian, fit_mixture
from tests.datasets import REFERENCE, load


@pytest.mark.parametrize(
    "key", ["galaxies.csv:velocity", "trimodal500.csv:x", "faithful.csv:eruptions"]
)
def test_likelihoods_reach_those_of_mclust(key):
    for count, loglik in enumerate(REFERENCE[key]["mclust"]["loglik"], 1):
        assert fit_mixture(load(key), components=count).loglik > loglik - 0.5


@pytest.mark.parametrize("size", [1500, 60_000])
@pytest.mark.parametrize("width", [1, 2, 4])
def test_components_are_recovered_as_well_as_by_scikit_learn(width, size, rng):
    labels = rng.choice(3, size, p=[0.5, 0.3, 0.2])[:, None]
    data = rng.normal(size=(size, width)) * (1 + labels / 2) + 7 * labels
    mixture = fit_mixture(data)
    assert_allclose(mixture.weights, [0.5, 0.3, 0.2], atol=0.04)
    covariances = mixture.covariances.reshape(3, width, width)
    parts = [
        w * stats.multivariate_normal(m, c).pdf(data)
        for w, m, c in zip(mixture.weights, mixture.means, covariances, strict=True)
    ]
    assert_allclose(mixture.pdf(data), np.sum(parts, axis=0))
    assert_allclose(
        mixture.responsibilities(data), np.transpose(parts / np.sum(parts, axis=0)), atol=1e-12
    )
    assert mixture.loglik == pytest.approx(mixture.logpdf(data).sum(), abs=0.1)
    assert mixture.loglik > GaussianMixture(3, random_state=0).fit(data).score(data) * size - 0.1
    assert_allclose(mixture.sample(20_000, rng=0).std(axis=0), data.std(axis=0), rtol=0.03)
    if width < 3:
        assert len(mixture.plot(Figure().add_subplot()).lines) == 4


def test_ties_and_distances_cause_no_collapse(rng):
    normal = rng.normal(size=5000)
    assert (
        len(fit_mixture(normal.round()).weights)
        == len(fit_mixture(normal.reshape(-1, 2).round()).weights)
        == 1
    )
    assert_allclose(fit_mixture(normal + 1e6 * (normal[::-1] > 0)).covariances, 1, atol=0.1)
    assert_allclose(fit_mixture(np.r_[normal + 9, np.zeros(5000)]).weights, 0.5)
    assert_allclose(fit_mixture(np.r_[normal, 1e9]).covariances[0], 1, atol=0.05)
    with pytest.raises(ValueError, match="too few distinct"):
        fit_mixture([0, 1] * 9, components=3)


def test_weights_shift_the_components(rng):
    data = rng.normal(size=2000) + 8 * (np.arange(2000) % 2)
    assert_allclose(
        fit_mixture(data, weights=1 + 2 * (np.arange(2000) % 2)).weights, [0.25, 0.75], atol=1e-3
    )


@pytest.mark.parametrize("ddof", [0, 1])
def test_a_gaussian_has_numpys_moments(ddof, rng):
    data, weights = rng.normal(size=(300, 3)) * [1e-6, 1, 1e6] + [0, 1e4, 0], rng.random(300)
    fit = fit_gaussian(data, ddof=ddof, weights=weights)
    assert_allclose(fit.mean, np.average(data, 0, weights))
    assert_allclose(fit.covariance, np.cov(data.T, ddof=ddof, aweights=weights))
    assert np.isfinite(fit.logpdf(fit.sample(5, rng=0))).all()


def test_a_known_variance_gives_the_textbook_posterior():
    fit = fit_gaussian([3.0, 5.0], prior=GaussianPrior(0, 4, mean_covariance=2))
    assert (fit.mean, fit.posterior.mean_covariance) == pytest.approx((2, 1))
    assert fit.pdf(1.0) == pytest.approx(stats.norm.pdf(1, 2, 5**0.5))


def test_the_predictive_is_the_mean_over_the_posterior(rng):
    fit = fit_gaussian([[1.0, 2.0]], prior=GaussianPrior([0, 0], [[1, 0.3], [0.3, 2]], 2, dof=3))
    belief, x = fit.posterior, np.array([0.5, -1])
    covariances = stats.invwishart(belief.dof, belief.dof * belief.covariance).rvs(3000, rng)
    heights = [
        stats.multivariate_normal.pdf(x, belief.mean, c * (1 + 1 / belief.strength))
        for c in covariances
    ]
    assert (
        fit.pdf(x)
        == pytest.approx(fit.distribution.pdf(x))
        == pytest.approx(np.mean(heights), rel=0.04)
    )


@pytest.mark.parametrize("dof", [None, 4])
def test_updating_twice_is_updating_once(dof, rng):
    data, prior = rng.normal(size=(9, 2)), GaussianPrior(1, [1, 2], 0.5, dof)
    twice = fit_gaussian(data[4:], prior=fit_gaussian(data[:4], prior=prior).posterior)
    assert_allclose(twice.pdf(data), fit_gaussian(data, prior=prior).pdf(data))


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (None, "pass a prior"),
        ("flat", "GaussianPrior"),
        (GaussianPrior(0, -1), "positive definite"),
        (GaussianPrior(0, 1, dof=0), "dof"),
    ],
)
def test_bad_priors_are_refused(prior, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit_gaussian([1.0], prior=prior)


def test_long_parallel_clusters_are_found(rng):
    rows = rng.normal(0, [10, 0.2], (5000, 2)) + np.outer(np.arange(5000) % 5, [0, 1.5])
    assert len(fit_mixture(rows @ [[0.8, 0.6], [-0.6, 0.8]]).weights) == 5


@pytest.mark.parametrize("shape", [2000, (2000, 2)])
def test_uneven_weights_are_no_components(shape, rng):
    for _ in range(4):
        assert (
            len(fit_mixture(rng.normal(size=shape), weights=rng.lognormal(0, 2, 2000)).weights) == 1
        )
