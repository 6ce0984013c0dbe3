"""Counts and histograms give the results of the rows that they stand for."""

import json

import boost_histogram
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastkde
from bench.recording import BUCKETS
from fastkde import KDE, Histogram, Sketch
from fastkde.cli import main

ROWS = np.random.default_rng(0).gamma(6, 5, 4000).round()
VALUES, COUNTS = np.unique(ROWS, return_counts=True)
AT = np.linspace(10, 60, 11)
RESULTS = {
    "auto": lambda data, **more: KDE(data, **more).pdf(AT),
    "textbook": lambda data, **more: KDE(data, bandwidth="silverman", **more).pdf(AT),
    "density": lambda data, **more: fastkde.density(data, limits=(0, 90), **more)[1],
    "selector": lambda data, **more: fastkde.select_bandwidth(data, "sj", **more),
    "scores": lambda data, **more: fastkde.score_bandwidths(data, [1, 3], **more),
    "dip": lambda data, **more: fastkde.dip_test(data, **more).statistic,
    "modes": lambda data, **more: [(m.location, m.count) for m in fastkde.find_modes(data, **more)],
    "families": lambda data, **more: fastkde.fit_families(data, **more)[0].bic,
    "mixture": lambda data, **more: fastkde.fit_mixture(data, **more).means,
    "gaussian": lambda data, **more: fastkde.fit_gaussian(data, **more).covariance,
    "advice": lambda data, **more: fastkde.suggest_transform(data, **more).normality_after,
    "sketch": lambda data, **more: KDE(Sketch().update(data, **more)).pdf(AT),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_frequency_table_gives_the_result_of_its_rows(name):
    assert_allclose(RESULTS[name](VALUES, counts=COUNTS), RESULTS[name](ROWS), rtol=2e-3, atol=1e-6)


def test_one_count_serves_all_rows(rng):
    data = rng.normal(size=3200)
    full, thin = (fastkde.select_bandwidth(data, "scott", counts=count) for count in (1, 1 / 32))
    assert thin == pytest.approx(2 * full, rel=0.02)


@pytest.mark.parametrize("counts", [[1, -1, 1], [1, np.nan, 1], [1, 1], [0, 0, 0], "many"])
def test_bad_counts_are_named(counts):
    for call in (KDE, Sketch().update):
        if counts != [0, 0, 0] or call is KDE:
            with pytest.raises((ValueError, TypeError), match="counts"):
                call([1.0, 2.0, 4.0], counts=counts)


def test_profiles_and_the_command_take_a_column_of_counts(tmp_path, capsys):
    table = pd.DataFrame({"ms": [*VALUES, np.nan], "n": [*COUNTS, 7], "host": "a"})
    table.to_csv(path := tmp_path / "table.csv", index=False)
    expected = fastkde.profile({"ms": ROWS})["ms"].modes[0].location
    for source in (table, dask.dataframe.from_pandas(table, 3)):
        result = fastkde.profile(source, by="host", counts="n")
        for column in (result["ms"], result.groups["a"]["ms"]):
            assert (list(result), column.count, column.missing) == (["ms"], 4000, 7)
            assert column.modes[0].location == pytest.approx(expected, rel=1e-3)
    for more in ([], ["--stream"], ["--column", "ms"]):
        assert main([str(path), "--counts", "n", "--json", *more]) == 0
        (column,) = json.loads(capsys.readouterr().out)["columns"]
        assert (column["count"], column["missing"]) == (4000, 7)
    for more in ([], ["--stream"]):
        assert main([str(path), "--counts", "rows", *more]) == 1
        assert "no column 'rows'" in capsys.readouterr().err


def test_latency_buckets_give_the_quantiles(rng):
    data = rng.lognormal(np.log(60), 1.2, 1_000_000)
    counts = np.histogram(data, BUCKETS)[0]
    kde, levels = KDE(Histogram(BUCKETS, counts)), [0.5, 0.95, 0.99]
    assert_allclose(np.diff(kde.cdf(BUCKETS)), counts / data.size, atol=0.003)
    assert_allclose(kde.ppf(levels), np.quantile(data, levels), rtol=0.04)


def test_a_boost_histogram_is_taken_as_it_is(rng):
    filled = boost_histogram.Histogram(boost_histogram.axis.Regular(30, -6, 6)).fill(
        rng.normal(size=5000)
    )
    own = Histogram(filled.axes[0].edges, filled.values())
    assert_allclose(KDE(filled).pdf([0, 1]), KDE(own).pdf([0, 1]))


@pytest.mark.parametrize(
    ("edges", "counts", "name"),
    [
        ([0, 2, 1], [1, 1], "edges"),
        ([0, np.nan, 2], [1, 1], "edges"),
        ([0, 1, 2], [1], "counts"),
        ([0, 1, 2], [1, -1], "counts"),
    ],
)
def test_bad_histograms_are_named(edges, counts, name):
    with pytest.raises(ValueError, match=name):
        Histogram(edges, counts)


def test_a_full_first_bin_is_no_spike():
    visits = Histogram([0, 1, 2, 3, 5, 10, 20, np.inf], [6308, 3817, 2797, 3229, 2883, 925, 231])
    assert KDE(visits).bounds[0] == 0
    # The next bin is 1.65 times lower, and an exponential through the two starts at 0.40.
    assert_allclose(KDE(visits).pdf([0.01, 0.5]), [0.40, 0.312], rtol=0.2)
    assert not {"gamma", "expon", "weibull_min"} & set(fastkde.fit_families(visits).failures)


def test_a_coarse_histogram_keeps_its_valley():
    edges = [-np.inf, 50, 55, 60, 70, 75, 80, 85, 90, np.inf]
    assert len(fastkde.find_modes(Histogram(edges, [21, 32, 24, 26, 23, 54, 57, 23, 12]))) == 2


def test_shares_are_not_counts():
    with pytest.raises(ValueError, match="as weights"):
        KDE(VALUES, counts=COUNTS / COUNTS.sum())
    with pytest.raises(ValueError, match="name of a column"):
        fastkde.profile({"x": VALUES}, counts=COUNTS)
