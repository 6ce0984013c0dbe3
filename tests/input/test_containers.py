"""Other libraries' containers keep their rows together and their meaning."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray
from numpy.testing import assert_allclose

import fastkde
from fastkde import KDE, Sketch
from fastkde._data import stored_file

_rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": _rng.normal(size=4000),
        "chunks": _rng.normal(size=4000),
        "k": _rng.integers(9, size=4000),
    }
)
FRAME["w"] = np.exp(2 * FRAME.x)


@pytest.mark.parametrize("step", ["sort", "merge", "parquet"])
def test_dask_weights_stay_with_their_rows(step, tmp_path):
    frame = dd.from_pandas(FRAME, 5)
    if step == "parquet":
        frame.to_parquet(tmp_path)
        frame = dd.read_parquet(tmp_path)
    elif step == "sort":
        frame = frame.sort_values("k")
    else:
        frame = frame.merge(dd.from_pandas(pd.DataFrame({"k": range(9), "z": 1}), 3), on="k")
    for columns, point in (("x", 0.0), (["x", "chunks"], [0.0, 0])):
        for name in ("weights", "counts"):
            lazy, eager = (KDE(f[columns], bandwidth=0.3, **{name: f.w}) for f in (frame, FRAME))
            assert lazy.pdf(point) == pytest.approx(eager.pdf(point), rel=1e-3)


def test_a_dask_frame_and_array_are_not_matched_by_chance():
    with pytest.raises(ValueError, match="one data frame"):
        KDE(dd.from_pandas(FRAME, 2).x, weights=da.ones(4000, chunks=2000))


def test_a_lazy_polars_frame():
    lazy = pl.from_pandas(FRAME).lazy()
    for columns, point in ((["x"], 0.0), (["x", "chunks"], [0.0, 0])):
        assert KDE(lazy.select(columns), bandwidth=1).pdf(point) == KDE(
            FRAME[columns], bandwidth=1
        ).pdf(point)
    assert list(fastkde.profile(lazy, "x")) == ["x"]


def test_integer_xarray_data():
    assert_allclose(KDE(xarray.DataArray(FRAME.k.to_numpy())).pdf([1, 2]), KDE(FRAME.k).pdf([1, 2]))


def test_times_with_and_without_a_zone_do_not_mix():
    naive = pd.date_range("2024", periods=99, freq="h")
    zoned = naive.tz_localize("Europe/Oslo")
    for data, point in ((zoned, naive[5]), (naive, zoned[5])):
        with pytest.raises(TypeError, match="time zone"):
            KDE(data).pdf(point)


def test_killed_saves_leave_no_pile(tmp_path, monkeypatch):
    def killed(target, temporary, content):
        temporary.touch()
        raise KeyboardInterrupt

    sketch = Sketch().update(FRAME.x)
    with monkeypatch.context() as patch:
        patch.setattr(stored_file, "_replace", killed)
        for _ in range(3):
            with pytest.raises(KeyboardInterrupt):
                sketch.save(tmp_path / "day.sketch")
    assert len(list(tmp_path.iterdir())) == 1
    sketch.save(tmp_path / "day.sketch")
    assert [path.name for path in tmp_path.iterdir()] == ["day.sketch"]
