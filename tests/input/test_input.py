"""Containers, units and the errors for bad input."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastkde import KDE, density, dip_test, select_bandwidth

VALUES = np.random.default_rng(0).integers(0, 10_000, 200).astype(float)
CONTAINERS = {
    "float32": lambda x: x.astype(np.float32),
    "uint16": lambda x: x.astype(np.uint16),
    "big-endian": lambda x: x.astype(">f8"),
    "strided": lambda x: x.repeat(2)[::2],
    "unaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), offset=1),
    "column": lambda x: x[:, None],
    "list": list,
    "decimals": lambda x: [decimal.Decimal(value) for value in x],
    "masked": lambda x: np.ma.masked_invalid(np.r_[x, np.nan]),
    "pandas": pd.Series,
    "pandas nullable": lambda x: pd.Series(x, dtype="Int64"),
    "pandas frame": lambda x: pd.DataFrame({"a": x}),
    "polars": pl.Series,
    "polars frame": lambda x: pl.DataFrame({"a": x}),
    "arrow": pa.array,
    "arrow chunks": lambda x: pa.chunked_array([x[:9], x[9:]]),
    "arrow table": lambda x: pa.table({"a": x}),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_result(name):
    assert_array_equal(density(CONTAINERS[name](VALUES)), density(VALUES))


def test_a_memory_map_is_read_in_place(tmp_path):
    np.save(tmp_path / "x.npy", VALUES)
    assert_array_equal(density(np.load(tmp_path / "x.npy", mmap_mode="r")), density(VALUES))


@pytest.mark.parametrize("wrap", [list, lambda x: pd.array(x, "Int64"), pl.Series, pa.array])
def test_nulls_are_counted_or_omitted_and_large_integers_stay_exact(wrap):
    data = wrap([1_700_000_000_000_000_000 + int(value) for value in VALUES] + [None])
    with pytest.raises(ValueError, match=r'1 NaN or missing value; pass nan_policy="omit"'):
        KDE(data)
    found = select_bandwidth(data, "scott", nan_policy="omit")
    assert found == pytest.approx(select_bandwidth(VALUES, "scott"), rel=1e-12)


def test_nanosecond_integers_keep_their_digits(rng):
    offsets, origin = rng.normal(0, 1e6, 1000).astype(np.int64), 1_700_000_000_000_000_001
    assert_allclose(
        KDE(origin + offsets).pdf(origin + offsets), KDE(offsets).pdf(offsets), rtol=1e-7
    )


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_times_go_in_and_come_out(unit):
    start, second = np.datetime64("2024-05-01", unit), np.timedelta64(1, "s")
    times = start + VALUES.astype("m8[s]")
    kde, plain = KDE(times, bandwidth=datetime.timedelta(minutes=5)), KDE(VALUES, bandwidth=300)
    assert_allclose(kde.pdf(times), plain.pdf(VALUES))
    assert (kde.ppf(0.3) - start) / second == pytest.approx(plain.ppf(0.3))
    assert kde.bandwidth == 300 * second
    outputs = kde.grid()[0], kde.sample(3), kde.peaks()[0].location, kde.hdr()[0][0]
    assert {out.dtype.kind for out in (*outputs, dip_test(times).modal_interval[0])} == {"M"}
    assert KDE(times - start).grid(9, (0 * second, None))[0].dtype.kind == "m"
    with pytest.raises(TypeError, match="must be a duration"):
        KDE(times, bandwidth=3)
    with pytest.raises(TypeError, match="x must hold times"):
        kde.pdf(3.0)


@pytest.mark.parametrize(
    "wrap", [pd.Series, list, pa.array, lambda x: pl.from_pandas(pd.Series(x))]
)
def test_time_zones_are_kept(wrap):
    times = pd.Timestamp("2024-03-31", tz="Europe/Paris") + pd.to_timedelta(VALUES, unit="s")
    kde = KDE(wrap(times))
    assert str(kde.ppf(0.5).tz) == str(kde.grid()[0].tz) == "Europe/Paris"
    assert kde.cdf(times[0].tz_convert("Asia/Tokyo")) == pytest.approx(
        KDE(VALUES - 1e3, discrete=False).cdf(VALUES[0] - 1e3)
    )


def test_a_daily_period_finds_the_hour(rng):
    days, hours = rng.integers(0, 300, 2000).astype("m8[D]"), rng.normal(9, 1, 2000)
    times = np.datetime64("2024-01-01") + days + (hours * 3600).astype("m8[s]")
    (peak,) = KDE(times, period=np.timedelta64(1, "D")).peaks()
    assert pd.Timestamp(peak.location).round("h").hour == 9


def test_odd_queries_affect_only_themselves():
    kde = KDE(VALUES, bandwidth=100)
    x = np.array([[np.nan, 5000], [-np.inf, 1e308]])
    assert_array_equal(kde.pdf(x), [[np.nan, kde.pdf(5000)], [0, 0]])
    assert_allclose(kde.cdf(x), [[np.nan, kde.cdf(5000)], [0, 1]])
    assert kde.pdf([]).shape == kde.ppf([]).shape == (0,)
    assert np.isnan(kde.ppf(np.nan))


def test_the_callers_data_is_neither_changed_nor_kept():
    data, weights = VALUES.copy(), VALUES + 1
    kde = KDE(data, bandwidth=100, weights=weights)
    dip_test(data)
    assert_array_equal(data, VALUES)
    data[:], weights[:] = 0, 1
    assert kde.pdf(5000) == KDE(VALUES, bandwidth=100, weights=VALUES + 1).pdf(5000)
    with pytest.raises(AttributeError):
        kde.bandwidth = 1


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([], {}, "data is empty"),
        ([np.nan], {"nan_policy": "omit"}, "empty once"),
        ([1, np.nan, np.inf], {}, "1 NaN or missing value and 1 infinite value"),
        (np.r_[np.zeros(40_000), -np.nan], {}, "1 NaN"),
        ([2, 2], {}, "is constant.*pass a number"),
        ([2], {"bandwidth": "scott"}, "has one row"),
        (["1", "2"], {}, "holds strings"),
        (pd.Series(["a", "b"]), {}, "of type str"),
        ([1j], {}, "complex"),
        ([[1], [2, 3]], {}, "ragged"),
        (3.0, {}, "single value"),
        ([1, 2, 3, 1e300], {"bandwidth": 1}, "placeholders"),
        ([1, 2], {"weights": [1]}, "one weight per row"),
        ([1, 2], {"weights": [1, -1]}, "1 negative"),
        ([1, 2], {"weights": [1, np.nan]}, "NaN"),
        ([1, 2], {"weights": [0, 0]}, "all zero"),
        ([1, 2], {"bandwidth": 0}, "positive"),
        ([1, 2], {"bandwidth": 1e-200}, "units of the data"),
        ([1, 2], {"bandwidth": "best"}, "'silverman'"),
        ([1, 2], {"bandwidth": None}, "must be a number"),
        ([1, 2], {"kernel": "box"}, "'epanechnikov'"),
        ([1, 2], {"rtol": 0}, "rtol"),
        ([1, 2], {"workers": 0}, "workers"),
        ([1, 2], {"nan_policy": "drop"}, "'omit'"),
        ([1, 2], {"adaptive": "yes"}, "True or False"),
        ([1, 2], {"bounds": (1.5, None)}, "1 value outside"),
        ([1, 2], {"bounds": (3, 0)}, "low below high"),
        ([1, 2], {"bounds": 0}, "pair"),
        ([0, 1, 2], {"transform": "log"}, "holds 1 other"),
        ([1, 2], {"transform": "logit"}, "strictly within"),
        ([1, 2], {"period": 5, "bounds": (0, 5)}, "period cannot"),
        ([1, 2], {"period": 5, "transform": "log"}, "period cannot"),
        ([1, 2], {"period": 5, "bandwidth": 1e4}, "times the period"),
        ([1e300, 2e300], {"period": 24}, "proportion"),
        ([1, 2], {"size": 10**12}, "size must be at most"),
        ([1, 2], {"limits": (0, np.inf)}, "limits must be finite"),
    ],
)
def test_bad_input_names_its_cause(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        density(data, **options)


def test_nanosecond_times_may_span_centuries():
    kde = KDE(np.array(["1900-06", "2200-06"], "M8[ns]"), bandwidth=np.timedelta64(1, "D"))
    assert [str(time)[:4] for time in kde.ppf([0.1, 0.9])] == ["1900", "2200"]


def test_floats_with_few_varying_digits_are_as_if_shifted(rng):
    data = 1e15 + rng.normal(size=500)
    assert_allclose(KDE(data).pdf(data), KDE(data - 1e15).pdf(data - 1e15))
