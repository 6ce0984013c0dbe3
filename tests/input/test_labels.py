"""Labelled data are read as their libraries mean them."""

import datetime

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import fastkde
from fastkde import KDE, Sketch, each, kdeplot


@pytest.fixture
def table(rng):
    groups = rng.permutation(np.repeat(["a", "b"], 200))
    values = rng.normal(size=400) + 10 * (groups == "b")
    return pd.DataFrame({"v": values, "g": groups, "w": 1 + 8.0 * (groups == "b")})


def peaks_drawn(*args, **options):
    ax = kdeplot(*args, ax=plt.figure().gca(), **options)
    plt.close("all")
    return sorted(round(line.get_xdata()[line.get_ydata().argmax()], -1) for line in ax.lines)


def test_groups_are_paired_by_label(table):
    ordered = table.v.sort_values()
    assert_allclose(each(ordered, by=table.g).ppf(0.5), each(table.v, by=table.g).ppf(0.5))
    assert_allclose(each({"v": ordered, "g": table.g}, by="g").ppf(0.5), [0, 10], atol=0.3)
    assert peaks_drawn(x=ordered, hue=table.g) == peaks_drawn(table, x=ordered, hue="g") == [0, 10]
    groups = fastkde.profile({"v": ordered, "g": table.g}, by="g").groups
    assert [len(group["v"].modes) for group in groups.values()] == [1, 1]


@pytest.mark.parametrize("option", ["weights", "counts"])
@pytest.mark.parametrize("wrap", [lambda column: column, xr.DataArray])
def test_weights_and_counts_are_paired_by_label(table, option, wrap):
    ordered, given = wrap(table.v.sort_values()), {option: wrap(table.w)}
    sketch = Sketch().update(ordered, **given)
    for kde in (KDE(ordered, **given), each(ordered, **given)["v"], KDE(sketch)):
        assert kde.cdf(5) == pytest.approx(0.1, abs=0.01)
    assert fastkde.fit_gaussian(ordered, **given).mean == pytest.approx(9, abs=0.2)


def test_flags_and_the_weights_of_a_table_are_paired_by_label(table):
    shuffled, flags = table.sample(frac=1, random_state=0), table.v > 11
    assert_allclose(KDE(shuffled.v, censored=flags).cdf(11), KDE(table.v, censored=flags).cdf(11))
    kde = KDE(shuffled[["v", "w"]], weights=table.w, bandwidth=0.5)
    assert kde.marginal("v").cdf(5) == pytest.approx(0.1, abs=0.01)


def test_a_subset_takes_its_own_weights(table):
    some = table[table.v > -1]
    assert KDE(some.v, weights=table.w).pdf(10) == KDE(some.v, weights=some.w).pdf(10)


def test_draws_are_paired_by_their_coordinates(rng):
    coordinates = {"chain": [0, 1], "draw": np.arange(200)}
    draws = xr.DataArray(rng.normal(size=(2, 200)), coordinates, name="mu") + 10 * xr.DataArray(
        [0, 1], {"chain": [0, 1]}
    )
    weights = (1 + 8.0 * (draws > 5)).transpose().sortby("chain", ascending=False)
    assert each(draws.rename("mu"), weights=weights)["mu"].cdf(5) == pytest.approx(0.1, abs=0.01)
    assert_allclose(each(draws, by=draws.chain).ppf(0.5), [0, 10], atol=0.3)


@pytest.mark.parametrize(
    ("index", "cause"), [(np.arange(400) + 1, "lacks 1 of"), ([0] * 400, "repeats")]
)
def test_labels_that_cannot_be_paired_are_refused(table, index, cause):
    with pytest.raises(ValueError, match=f"index of weights {cause}.*to_numpy"):
        KDE(table.v, weights=table.w.set_axis(index))


def test_equal_indexes_may_repeat(table):
    twice = pd.concat([table, table])
    assert KDE(twice.v, weights=twice.w).cdf(5) == pytest.approx(0.1, abs=0.01)


def test_a_row_and_an_option_are_read_by_name(table):
    kde, row = KDE(table), table.iloc[0]
    assert kde.logpdf(row[::-1]) == kde.logpdf(dict(row[::-1])) == kde.logpdf(table[:1])[0]
    with pytest.raises(ValueError, match="x has labels"):
        kde.logpdf(row.rename({"v": "V"}))
    assert KDE(table[["v", "w"]], bandwidth=pd.Series({"w": 2, "v": 1})).bandwidth.tolist() == [
        1,
        2,
    ]


@pytest.mark.parametrize("sizes", [(200, 200, 200), (200, 300, 100)])
def test_a_list_of_arrays_has_a_part_for_each(sizes, rng):
    arrays = [rng.normal(10 * i, 1, size) for i, size in enumerate(sizes)]
    assert_allclose(each(arrays).ppf(0.5), [0, 10, 20], atol=0.4)
    assert peaks_drawn(arrays) == peaks_drawn([a.tolist() for a in arrays]) == [0, 10, 20]
    assert list(each([pd.Series(a, name=n) for a, n in zip(arrays, "xyz", strict=True)])) == list(
        "xyz"
    )


def test_plain_lists_of_one_length_are_rows(rng):
    assert len(each(rng.normal(size=(50, 2)).tolist())) == 2


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.table])
def test_a_categorical_of_numbers_holds_labels(table, convert, rng):
    table = convert(table[["v"]].assign(code=pd.Categorical(rng.choice([*range(30), 999], 400))))
    kde = KDE(table)
    assert kde.marginal("code").pdf(999) == pytest.approx(1 / 31, abs=0.02)
    assert set(kde.sample_frame(2000, rng=0).code) == {*range(30), 999}
    assert list(each(table).skipped) == list(fastkde.profile(table).categories) == ["code"]
    with pytest.raises(TypeError, match="categorical"):
        KDE(table["code"])


DAYS = pd.Series(pd.date_range("2024-01-01", periods=400, tz="Europe/Paris"))
TIMES = DAYS + pd.to_timedelta(np.random.default_rng(0).integers(86400, size=400), "s")
COUNTS = pd.Series(np.random.default_rng(0).poisson(3, 400))


@pytest.mark.parametrize(
    "column",
    [
        TIMES,
        TIMES.dt.tz_localize(None).astype("timestamp[ms][pyarrow]"),
        TIMES.astype(pd.ArrowDtype(pa.timestamp("us", "Europe/Paris"))),
        (TIMES - DAYS).astype("duration[s][pyarrow]"),
        COUNTS.astype("Sparse[int]"),
        COUNTS.astype("int32[pyarrow]"),
        (COUNTS / 7).astype("Sparse[float]"),
        pd.cut(COUNTS, 3),
    ],
    ids=lambda column: str(column.dtype),
)
def test_drawn_rows_have_the_types_of_the_data(column, table, tmp_path):
    kde = KDE(table.assign(own=column))
    kde.save(tmp_path / "fit")
    drawn = kde.sample_frame(50, rng=0)
    assert drawn.own.dtype == column.dtype
    pd.testing.assert_frame_equal(KDE.load(tmp_path / "fit").sample_frame(50, rng=0), drawn)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table])
def test_drawn_times_of_other_libraries_keep_their_zone(convert, table):
    drawn = KDE(convert(table.assign(own=TIMES))).sample_frame(50, rng=0).own
    assert str(drawn.dt.tz) == "Europe/Paris"
    assert drawn.between(TIMES.min(), TIMES.max()).all()


def test_objects_that_are_flags_are_drawn_as_flags(table):
    assert KDE(table.assign(own=(COUNTS > 2).astype(object))).sample_frame(9).own.dtype == bool


@pytest.mark.parametrize("alone", [True, False])
def test_drawn_values_stay_at_midnight_and_on_their_decimal(table, alone, rng):
    readings = pd.Series(rng.normal(900, 30, 400).round(1), dtype="float32")
    days, drawn = (
        KDE(own.rename("own") if alone else table.assign(own=own)).sample_frame(500, rng=0).own
        for own in (DAYS, readings)
    )
    assert (days == days.dt.normalize()).all() and days.nunique() > 200
    assert (drawn == drawn.astype(float).round(1).astype("float32")).all()


def test_groups_of_times_are_named_by_times(table):
    days = np.datetime64("2024-01-01", "ns") + (table.g == "b").to_numpy() * np.timedelta64(1, "D")
    assert list(each(table.v, by=days)) == [datetime.datetime(2024, 1, day) for day in (1, 2)]


def test_the_index_that_pandas_stores_in_arrow_is_no_column(table):
    stored = pa.Table.from_pandas(table[["v"]].sample(frac=1, random_state=0))
    assert stored.num_columns == 2
    assert KDE(stored).pdf(0) == KDE(table.v).pdf(0)
    assert list(each(stored)) == list(fastkde.profile(stored)) == ["v"]


def test_options_may_be_given_by_column(rng):
    draws = xr.Dataset(
        {
            "tau": (("chain", "draw"), rng.exponential(size=(2, 300)) + 1),
            "theta": (("chain", "draw", "school"), rng.normal(size=(2, 300, 9))),
        }
    )
    found = each(draws, bounds={"tau": (1, None)}, counts={"theta": 0.1, "theta[2]": 0.5})
    tau, theta = draws.tau.values.ravel(), draws.theta.values.reshape(600, 9)
    assert found["tau"].pdf(1.5) == KDE(tau, bounds=(1, None)).pdf(1.5)
    assert found["theta[0]"].pdf(0) == KDE(theta[:, 0], counts=0.1).pdf(0)
    assert found["theta[2]"].pdf(0) == KDE(theta[:, 2], counts=0.5).pdf(0)
    with pytest.raises(ValueError, match="no column 'Tau' for bounds"):
        each(draws, bounds={"Tau": (0, None)})


def test_rows_in_a_list_and_a_matrix_are_read_by_name(table):
    pair, turned = table[["v", "w"]], table[["w", "v"]][:3]
    kde = KDE(pair, bandwidth=turned.assign(w=[1, 2, 4]).cov())
    assert kde.covariance[1, 1] == pytest.approx(7 / 3)
    for rows in (
        [row for _, row in turned.iterrows()],
        list(turned.itertuples()),
        turned.to_dict("records"),
    ):
        assert_allclose(kde.logpdf(rows), kde.logpdf(pair[:3]))


def test_several_keys_and_levels_in_another_order(table):
    table["half"] = np.arange(400) % 2
    expected = each(table[["v", "g", "half"]], by=["g", "half"]).ppf(0.5)
    for by in (table[["g", "half"]], [table.g, table.half]):
        assert_allclose(each(table.v.sort_values(), by=by).ppf(0.5), expected)
    table = table.rename_axis("row").set_index("g", append=True)
    assert KDE(table.v, weights=table.w.swaplevel()[::-1]).cdf(5) == pytest.approx(0.1, abs=0.01)
    with pytest.raises(TypeError, match="already grouped"):
        each(table.groupby("half").v)


def test_drawn_integers_keep_their_digits(rng):
    drawn = KDE(pd.Series(2**60 + rng.poisson(50, 400), name="id")).sample_frame(99, rng=0).id
    assert (drawn - 2**60).between(20, 80).all() and drawn.nunique() > 15
