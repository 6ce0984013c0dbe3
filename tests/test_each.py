import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from fastkde import KDE, Sketch, each, profile
from fastkde._engine import threads

X = np.linspace(-3, 9, 50)


@pytest.fixture
def table(rng):
    return {
        "a": rng.normal(size=900),
        "b": rng.poisson(3, 900),
        "w": rng.random(900),
        "g": rng.choice(["x", "y", "z"], 900).tolist(),
    }


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("options", [{}, {"bandwidth": "sj", "kernel": "biweight", "counts": 0.5}])
def test_each_part_is_its_own_kde(table, container, options):
    many = each(container(table), by="g", weights="w", **options)
    assert list(many) == [(column, group) for column in "ab" for group in "xyz"]
    for (column, group), kde in many.items():
        rows = np.array(table["g"]) == group
        alone = KDE(table[column][rows], weights=table["w"][rows], **options)
        assert repr(kde) == repr(alone)
        assert_array_equal(kde.pdf(X), alone.pdf(X))


def test_results_have_a_row_for_each_part(rng):
    data = rng.normal(size=(500, 3)) + np.array([0, 2, 4])
    many = pickle.loads(pickle.dumps(each(data)))
    x, y = many.grid(50, (-3, 9))
    assert_array_equal(y[2], KDE(data[:, 2]).grid(50, (-3, 9))[1])
    assert x.shape == (3, 50) and many.grid()[1].shape == (3, 1024)
    assert many.ppf([0.5, 0.9])[:, 0] == pytest.approx([0, 2, 4], abs=0.2)
    assert many.hdr(0.5)[1] == many[1].hdr(0.5)
    assert many.to_frame()["median"].tolist() == many.ppf(0.5).tolist()


def test_a_part_that_cannot_be_fitted_is_reported(table):
    many = each(table | {"flat": np.ones(900), "gaps": np.full(900, np.nan)})
    assert list(many) == ["a", "b", "w"] and set(many.skipped) == {"g", "flat", "gaps"}
    assert "constant" in many.skipped["flat"] and "constant" in repr(many)
    assert "constant" in many.to_frame().loc["flat", "skipped"]
    with pytest.raises(KeyError, match="constant"):
        many["flat"]
    assert list(each([1.0, 2, 4, 7], by=[0, 0, 0, 1]).skipped) == [1]


def test_chains_are_pooled(rng):
    draws = xr.DataArray(
        rng.normal(size=(2, 300, 2)), {"school": ["p", "q"]}, ("chain", "draw", "school"), "theta"
    )
    many = each(xr.Dataset({"theta": draws, "mu": draws.mean("school")}))
    assert list(many) == ["theta[p]", "theta[q]", "mu"]
    assert_array_equal(many["theta[q]"].pdf(X), KDE(draws.to_numpy()[:, :, 1].ravel()).pdf(X))
    assert list(each(draws.transpose("school", "draw", "chain"))) == ["theta[p]", "theta[q]"]


def test_threads_change_nothing(table, monkeypatch):
    monkeypatch.setattr(threads, "THREADED_FIT", 1)
    assert_array_equal(*(each(table, by="g", workers=workers).grid()[1] for workers in (1, 2)))


def test_sketches_and_later_changes_to_the_data(rng):
    data = rng.normal(size=300)
    many = each({"rows": data, "sketch": Sketch().update(data)}, bandwidth=0.5)
    data[:] = 0
    assert many["rows"].pdf(X) == pytest.approx(many["sketch"].pdf(X), abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "G"}, "no column 'G' for by"),
        ({"by": [1, 2]}, "one label for each row"),
        ({"kernel": "gausian"}, "^kernel must be"),
        ({"by": "g", "weights": [1, 2]}, "one weight per row"),
        ({"bandwidth": -1.0}, "no part of data can be fitted.*bandwidth"),
    ],
)
def test_bad_options_are_errors(table, options, message):
    with pytest.raises(ValueError, match=message):
        each(table, **options)


def test_limits_on_the_number_of_parts():
    with pytest.raises(ValueError, match="at most 100,000"):
        each(np.zeros((2, 100_001)))
    assert len(profile({"x": np.arange(600.0), "g": np.arange(600) // 2}, by="g").groups) == 300


def test_stacked_draws_trees_and_their_weights(rng):
    theta = xr.DataArray(rng.normal(size=(2, 300, 2)), dims=("chain", "draw", "s"), name="t")
    assert list(each(theta.stack(sample=("chain", "draw")))) == ["t[0]", "t[1]"]
    assert len(each(xr.DataTree.from_dict({"posterior": theta.to_dataset()}))) == 2
    assert each(theta, weights=1.0 * (theta[..., 0].T > 0))["t[0]"].ppf(0.01) > -0.1
    with pytest.raises(ValueError, match="repeat a label"):
        each(theta.assign_coords(s=["a", "a"]))


def test_groups_by_several_columns_and_in_the_order_of_their_categories(table):
    frame = pd.DataFrame(table)[["a", "g"]].assign(h=[0, 1] * 450)
    assert list(each(frame, by=["g", "h"]))[:3] == [("x", 0), ("x", 1), ("y", 0)]
    assert list(each(frame.a, pd.Categorical(frame.g, list("zxy"), ordered=True))) == list("zxy")


def test_a_batch_gives_each_part_the_results_that_it_has_alone(rng):
    draws = [
        lambda n: rng.normal(size=n),
        lambda n: rng.lognormal(size=n),
        lambda n: rng.standard_cauchy(n).round(1),
        lambda n: rng.poisson(3, n),
        lambda n: rng.integers(10**6, size=n),
        lambda n: np.maximum(rng.normal(size=n), 0),
        lambda n: np.append(rng.gamma(2, size=n).astype(np.float32), 1e9),
        lambda n: rng.normal(size=n).round(2).repeat(3),
        lambda n: rng.normal(1e12, 1, n),
    ]
    table = {(i, size): draw(size) for size in (7, 90, 1300) for i, draw in enumerate(draws)}
    many = each(table | {"constant": np.ones(9), "gappy": np.array([1, 2, np.nan])})
    assert set(many.skipped) == {"constant", "gappy"}
    found = many.grid(50), many.grid(9, (0, 2)), many.ppf([0, 0.3, np.nan]), many.hdr(0.7)
    for i, (name, summary) in enumerate(many.to_frame()[: len(table)].iterrows()):
        alone = KDE(table[name])
        assert repr(many[name]) == repr(alone)
        assert_allclose([half[i] for half in found[0]], alone.grid(50), rtol=1e-7)
        assert_allclose(found[1][1][i], alone.grid(9, (0, 2))[1], rtol=1e-7, atol=1e-300)
        assert_allclose(found[2][i], alone.ppf([0, 0.3, np.nan]), rtol=1e-9)
        assert_allclose(found[3][name], alone.hdr(0.7), rtol=1e-7)
        assert_allclose(
            summary[["2.5%", "median", "97.5%"]].astype(float), alone.ppf([0.025, 0.5, 0.975])
        )
        assert (summary["count"], summary["bandwidth"]) == (
            table[name].size,
            pytest.approx(alone.bandwidth),
        )
        assert summary["transform"] == alone.transform or alone.transform is None
