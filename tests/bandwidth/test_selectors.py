import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize, special, stats
from sklearn.model_selection import KFold
from statsmodels.nonparametric import bandwidths

from fastkde import score_bandwidths, select_bandwidth
from tests import naive
from tests.datasets import COLUMNS, REFERENCE, load

ADAPTIVE = ["sj", "isj", "lscv", "loo", "kfold"]
METHODS = ["scott", "silverman", *ADAPTIVE]


@pytest.mark.parametrize("key", COLUMNS)
def test_selectors_match_the_references(key):
    data, reference = load(key), REFERENCE[key]
    assert select_bandwidth(data, "sj") == pytest.approx(reference["bw"]["sj_ste"], rel=1e-3)
    best = reference["loo_ml"]["h"]
    if best is None:  # ties spoil the textbook optimum; the next one is the meaningful one
        assert select_bandwidth(data) == pytest.approx(
            reference["loo_ml"]["local_maxima"][-1][0], rel=0.1
        )
    else:
        assert select_bandwidth(data) == pytest.approx(best, rel=1e-3)
        assert score_bandwidths(data, [best])[0] == pytest.approx(reference["loo_ml"]["loglik"])


@pytest.mark.parametrize("size", [10, 1000, 200_000])
def test_rules_are_those_of_statsmodels(size, rng):
    for data in (rng.standard_t(3, size), rng.random(size), np.r_[np.zeros(size), 1, 2]):
        assert select_bandwidth(data, "scott") == pytest.approx(bandwidths.bw_scott(data), rel=1e-9)
        assert select_bandwidth(data, "silverman") == pytest.approx(
            bandwidths.bw_silverman(data), rel=1e-9
        )


@pytest.mark.parametrize("seed", range(6))
def test_cross_validation_finds_the_global_optimum(seed):
    rng = np.random.default_rng(seed)
    base = rng.standard_t(2 + seed, 60)
    data = np.r_[
        base, base[: 12 * seed] + rng.normal(0, 0.01, 12 * seed)
    ]  # a second, narrow optimum
    tried, weights = np.geomspace(3e-3, 10, 150), rng.random(data.size) if seed % 2 else None
    scores = [naive.loo_score(data, h, weights) for h in tried]
    assert_allclose(score_bandwidths(data, tried, weights=weights), scores, rtol=1e-7)
    assert (
        naive.loo_score(data, select_bandwidth(data, weights=weights), weights)
        >= max(scores) - 1e-4
    )
    least = min(naive.lscv_risk(data, h) for h in tried[tried < 1])
    assert naive.lscv_risk(data, select_bandwidth(data, "lscv")) <= least + 1e-7


@pytest.mark.parametrize("draw", ["normal", "random", "standard_cauchy"])
def test_the_optimum_on_a_summary_is_that_of_all_rows(draw, rng):
    data = getattr(rng, draw)(size=150_000)
    assert score_bandwidths(data, select_bandwidth(data) * np.array([0.98, 1, 1.02])).argmax() == 1


def test_given_splits_are_scored_exactly(rng):
    data = rng.normal(size=90)
    splits = list(KFold(3).split(data))
    expected = [
        sum(naive.logpdf(data[a], data[b], h).sum() for a, b in splits) for h in (0.01, 0.4)
    ]
    assert_allclose(score_bandwidths(data, [0.01, 0.4], folds=splits), expected)
    assert_allclose(score_bandwidths(data, [0.01, 0.4], folds=KFold(3)), expected)
    assert_allclose(score_bandwidths(data, [0.4], folds=90), score_bandwidths(data, [0.4]))


@pytest.mark.parametrize("folds", [1, 91, [], [([0], [500])], "five"])
def test_bad_folds_are_refused(folds):
    with pytest.raises((ValueError, TypeError), match="folds"):
        score_bandwidths(np.arange(90), [1], folds=folds)


@pytest.mark.parametrize("method", ["sj", "isj", "lscv"])
def test_plug_ins_approach_the_best_bandwidth_of_a_normal(method, rng):
    found = select_bandwidth(rng.normal(size=100_000), method)
    assert found == pytest.approx(0.1059, rel=0.3 if method == "lscv" else 0.05)


@pytest.mark.parametrize("size", [2, 500, 50_000])
@pytest.mark.parametrize("method", METHODS)
def test_selectors_ignore_units_order_and_deleted_rows(method, size, rng):
    data, weights = rng.gamma(3, size=size), rng.random(size) + 0.5
    expected = select_bandwidth(data, method, weights=weights)
    for scale in (1e-200, 3.7):
        moved, padded = np.r_[data[::-1] + 50, 1e9] * scale, np.r_[7 * weights[::-1], 0]
        assert select_bandwidth(moved, method, weights=padded) / scale == pytest.approx(
            expected, rel=1e-5
        )


@pytest.mark.parametrize("method", ADAPTIVE)
def test_ties_do_not_collapse_a_selector(method, rng):
    for data in (
        rng.integers(0, 5, 1000) * 10,
        rng.poisson(4, 100_000),
        np.repeat(rng.normal(size=50), 20),
        np.r_[np.zeros(90), rng.lognormal(size=10)],
        100.0 * rng.integers(0, 2, 500),
    ):
        assert 0.02 < select_bandwidth(data, method) / data.std() < 4


def test_isj_is_a_root_of_its_equation_in_small_samples(rng):
    def following(data, h):
        for s in range(7, 1, -1):
            z = (data - data[:, None]) / (h * 2**0.5)
            norm = abs((special.eval_hermitenorm(2 * s, z) * stats.norm.pdf(z)).mean()) / (
                h * 2**0.5
            ) ** (2 * s + 1)
            constant = (
                (1 + 0.5 ** (s - 0.5)) / 3 * special.factorial2(2 * s - 3) / (np.pi / 2) ** 0.5
            )
            h = (constant / data.size / norm) ** (1 / (2 * s + 1))
        return (2 * np.pi**0.5 * data.size * norm) ** -0.2

    for data in rng.normal(size=(8, 100)):
        found = select_bandwidth(data, "isj")
        assert following(data, found) == pytest.approx(found, rel=1e-3)


def test_the_joint_plug_in_matches_direct_sums(rng):
    rows = rng.normal(size=(300, 2)) @ [[1, 0.4], [0, 1]] + 3 * (np.arange(300) % 2)[:, None] * [
        1,
        0,
    ]
    root = linalg.sqrtm(np.cov(rows.T))
    sphered = rows @ np.linalg.inv(root)
    pairs = (sphered - sphered[:, None]).reshape(-1, 2)

    def slope(order, x, sd):
        terms = special.eval_hermitenorm(order, x / sd) * stats.norm.pdf(x / sd)
        return terms.prod(axis=-1).mean() / sd ** (sum(order) + 2)

    psi = {(k, 8 - k): slope((k, 8 - k), np.zeros(2), 2**0.5) for k in range(9)}
    for j in (6, 4):  # Duong and Hazelton's SAMSE pilot
        orders = [(k, j - k) for k in range(j + 1)]
        own = np.array([slope(r, np.zeros(2), 1) for r in orders])
        bias = np.array([psi[a + 2, b] + psi[a, b + 2] for a, b in orders])
        a2, a3, a4 = own @ own, own @ bias, bias @ bias
        pilot = (
            (4 * j + 8) * a2 / 300 / (-j * a3 + (j**2 * a3**2 + (8 * j + 16) * a2 * a4) ** 0.5)
        ) ** (1 / (j + 4))
        psi = {r: slope(r, pairs, pilot) for r in orders}

    def error(entries):
        a, b, c = entries
        bias = (
            a * a * psi[4, 0]
            + 4 * a * b * psi[3, 1]
            + (2 * a * c + 4 * b * b) * psi[2, 2]
            + 4 * b * c * psi[1, 3]
            + c * c * psi[0, 4]
        )
        return 1 / (4 * np.pi * 300 * abs(a * c - b * b) ** 0.5) + bias / 4

    a, b, c = optimize.minimize(error, [0.1, 0, 0.1], method="Nelder-Mead", tol=1e-10).x
    np.testing.assert_allclose(
        select_bandwidth(rows, "sj"), root @ [[a, b], [b, c]] @ root, rtol=0.01
    )
