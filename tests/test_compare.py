import re

import numpy as np
import pytest
from scipy import stats

from fastkde import Histogram, Sketch, compare
from fastkde._engine.two_samples import fill_scores

NULLS = {
    "continuous": lambda rng: (rng.normal(size=300), rng.normal(size=900), {}),
    "tiny": lambda rng: (rng.normal(size=4), rng.normal(size=200), {}),
    "heaped": lambda rng: (*(5.0 * rng.poisson(3, (2, 400))), {}),
    "noisy ties": lambda rng: (rng.poisson(9, 500) * 0.1, rng.poisson(9, 500) / 10, {}),
    "rounded apart": lambda rng: (rng.normal(0, 2, 900).round(), rng.normal(0, 2, 900), {}),
    "reweighted": lambda rng: (
        (x := rng.normal(0, 1.6, 1500)),
        rng.normal(size=800),
        {"weights": (stats.norm.pdf(x) / stats.norm.pdf(x, 0, 1.6), None)},
    ),
}


@pytest.mark.parametrize("name", NULLS)
def test_equal_distributions_seldom_differ(name, rng):
    results = [compare(a, b, alpha=0.1, **o) for a, b, o in (NULLS[name](rng) for _ in range(100))]
    assert sum(result.pvalue <= 0.1 for result in results) <= 18
    assert all(bool(result.regions) == (result.pvalue <= 0.1) for result in results)
    assert name == "tiny" or np.mean([result.distance for result in results]) < 0.04


def test_scores_are_those_of_the_g_test():
    out = np.empty(1)
    fill_scores(
        np.array([0.0, 30, 100]), np.array([0.0, 50, 300]), np.array([0]), np.array([1]), out
    )
    table = [[30, 70], [20, 180]]
    expected = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert out[0] == pytest.approx(expected**0.5)


def test_a_shift_has_two_regions_and_its_distance(rng):
    result = compare(rng.normal(0.5, 1, 20_000), rng.normal(size=20_000))
    left, right = result.regions
    assert left.ratio < 1 < right.ratio and -0.3 < left.high <= 0.3 and 0.2 <= right.low < 0.8
    assert result.distance == pytest.approx(2 * stats.norm.cdf(0.25) - 1, abs=0.015)
    assert result.pvalue < 1e-9 and "Differs" in repr(result)
    assert compare(rng.random(50), 5 + rng.random(50)).distance > 0.95


def test_a_spike_is_found_where_it_is(rng):
    a, b = np.append(rng.normal(size=4000), rng.normal(1, 0.002, 70)), rng.normal(size=4000)
    (spike,) = [region for region in compare(a, b).regions if region.ratio > 2]
    assert 0.95 < spike.low < 1 < spike.high < 1.05
    assert spike.shares[0] == pytest.approx(((a >= spike.low) & (a <= spike.high)).mean())
    assert stats.ks_2samp(a, b).pvalue > 100 * compare(a, b).pvalue


def test_every_kind_of_source_can_meet_every_other(rng):
    edges = np.r_[0:9, np.inf]

    def forms(x):
        values, counts = np.unique(x, return_counts=True)
        histogram = Histogram(edges, np.histogram(x, edges)[0])
        return (x, None), (Sketch().update(x), None), (histogram, None), (values, counts)

    same, again, other = (rng.gamma(3, scale, 60_000) for scale in (1, 1, 1.04))
    for a, counts in forms(same):
        for second, differs in ((again, False), (other, True)):
            for b, theirs in forms(second):
                assert bool(compare(a, b, counts=(counts, theirs), alpha=0.001).regions) == differs


def test_times_with_different_origins(rng):
    days = np.datetime64("2024-01-01") + rng.integers(0, 200, (2, 900))
    assert compare(*days).pvalue > 0.01
    assert compare(days[0] + np.timedelta64(50, "D"), days[1]).regions[-1].high > np.datetime64(
        "2024-09-01"
    )
    with pytest.raises(TypeError, match="times and the other numbers"):
        compare(days[0], [1, 2, 3])


def test_constants():
    assert compare([1] * 20, [1] * 30).pvalue == 1
    assert compare([1] * 20, [2] * 30).distance > 0.95


@pytest.mark.parametrize(
    ("b", "options", "message"),
    [
        ([1, np.nan], {}, "for sample b, data holds 1 NaN"),
        ([1, 2], {"weights": [1, 1, 1]}, "must be a pair"),
        ([1, 2], {"alpha": 5}, "alpha must be"),
    ],
)
def test_bad_input_is_named(b, options, message):
    with pytest.raises(ValueError, match=message):
        compare([1, 2, 3], b, **options)


def test_histograms_need_an_edge_in_common():
    with pytest.raises(ValueError, match="no inner edge in common"):
        compare(Histogram([0, 1, 2, 3], [5, 9, 5]), Histogram([0, 1.5, 2.5, 3], [9, 9, 2]))


@pytest.mark.parametrize(
    ("first", "second", "distance"),
    [([9.99, 19.99, 29.99], [12.99, 19.99, 29.99], 1 / 3), ([12, 22, 33], [10, 20, 30], 1)],
)
def test_other_values_are_not_a_finer_rounding(first, second, distance):
    found = compare(np.repeat(first, 300), np.repeat(second, 300))
    assert found.distance == pytest.approx(distance, abs=0.01)


def test_single_precision_is_no_difference():
    prices = np.repeat([9.99, 19.99, 29.99], 300)
    assert not compare(prices, prices.astype(np.float32)).regions


def test_either_way_round():
    counts = [1000, 3000, 100, 0, 0, 900, 0], [1000, 3000, 1000, 0, 0, 0, 0]
    pairs = [[Histogram(np.arange(8), own) for own in counts]]
    assert compare(*pairs[0]).regions
    rng = np.random.default_rng(0)
    pairs += [(rng.normal(size=size), rng.normal(size=300)) for size in (20, 200)]
    for a, b in pairs:
        assert compare(a, b).pvalue == pytest.approx(compare(b, a).pvalue)


def test_a_tiny_change_is_called_tiny():
    rng = np.random.default_rng(0)
    verdict = compare(rng.normal(size=10**6), rng.normal(0.01, 1, 10**6)).verdict
    assert "by a tiny amount" in verdict
    assert not re.search(r"\((\S+) against \1\)", verdict)
