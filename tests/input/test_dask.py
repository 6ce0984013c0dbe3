import json
import os
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import fastkde
from fastkde import KDE, Sketch
from fastkde.cli import main

_rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": _rng.normal(size=120_000) + 5 * (_rng.random(120_000) < 0.3),
        "y": _rng.gamma(3, size=120_000),
        "w": _rng.random(120_000),
        "tag": _rng.choice(["a", "b"], 120_000),
    }
)
X = np.linspace(-3, 8, 50)


@pytest.fixture
def lazy():
    return dd.from_pandas(FRAME, npartitions=11)


def test_arrays_and_frames_give_the_estimate_of_their_rows(lazy):
    array, weights = da.from_array(FRAME["x"].to_numpy(), 25_000), FRAME["w"].to_numpy()
    for data in (array, array[:, None], lazy["x"], lazy[["x"]], array[array < 99]):
        assert_allclose(KDE(data).pdf(X), KDE(FRAME["x"]).pdf(X), atol=1e-4)
    expected = fastkde.density(FRAME["x"], weights=weights, bandwidth=0.2, size=99)
    for data, given in (
        (array, weights),
        (array, da.from_array(weights, 7000)),
        (lazy["x"], lazy["w"]),
        (lazy["x"], weights),
    ):
        assert_allclose(
            fastkde.density(data, weights=given, bandwidth=0.2, size=99), expected, atol=1e-6
        )
    pairs = FRAME[["x", "y"]]
    for data in (lazy[["x", "y"]], da.from_array(pairs.to_numpy(), (30_000, 1))):
        heights = (KDE(d, bandwidth="scott").pdf(pairs[:50].to_numpy()) for d in (data, pairs))
        assert_allclose(*heights, atol=1e-5)


def test_bad_dask_input_is_refused(lazy):
    with pytest.raises(ValueError, match="one or two dimensions"):
        KDE(lazy[["x", "y", "w"]])
    with pytest.raises(ValueError, match="NaN"):
        KDE(lazy["x"].where(lazy["x"] > 0))
    with pytest.raises(ValueError, match="pass one per row"):
        KDE(da.arange(99), weights=np.ones(5))


def test_evaluating_stays_lazy(lazy):
    line, plane = KDE(FRAME["x"]), KDE(FRAME[["x", "y"]][:500], bandwidth=0.5)
    rows = FRAME[["x", "y"]][:3000]
    with dask.config.set(scheduler=lambda *_, **__: 1 / 0):
        results = [
            line.pdf(da.from_array(X.reshape(5, 10), 4)),
            line.cdf(lazy["x"]),
            plane.logpdf(da.from_array(rows.to_numpy(), (700, 1))),
            plane.pdf(dd.from_pandas(rows[["y", "x"]], npartitions=3)),
        ]
    expected = line.pdf(X.reshape(5, 10)), line.cdf(FRAME["x"]), plane.logpdf(rows), plane.pdf(rows)
    for result, values in zip(results, expected, strict=True):
        assert_allclose(result.compute(), values, 1e-7)


def test_a_frames_profile_is_that_of_its_rows():
    frame = FRAME.assign(y=FRAME["y"].mask(FRAME["w"] < 0.1).mask(FRAME["w"] > 0.999, np.inf))
    ours = fastkde.profile(dd.from_pandas(frame, npartitions=11), ["x", "y", "tag"], by="tag")
    exact = fastkde.profile(frame, ["x", "y", "tag"], by="tag")
    shown = ["kind", "count", "missing", "infinite", "modes", "family", "suggestion"]
    assert ours.to_frame()[shown].equals(exact.to_frame()[shown])
    assert "come from a sketch" in repr(ours) and "sketch" not in repr(exact)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.slow
def test_a_worker_restarted_mid_job_loses_and_repeats_no_rows(client, tmp_path):
    def block(i):
        if i == 9 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            time.sleep(0.5)
            os._exit(1)
        return np.random.default_rng(i).standard_cauchy(50_000)

    blocks = [da.from_delayed(dask.delayed(block)(i), (50_000,), float) for i in range(20)]
    kde = KDE(da.concatenate(blocks), bandwidth=0.1)
    assert (tmp_path / "died").exists()
    local = KDE(Sketch().update(np.concatenate([block(i) for i in range(20)])), bandwidth=0.1)
    assert repr(kde) == repr(local)
    assert_allclose(kde.pdf(da.from_array(X, 20)).compute(), local.pdf(X), 1e-9)


@pytest.mark.slow
def test_the_command_runs_on_a_cluster(client, tmp_path, capsys):
    FRAME[:70_000].to_parquet(tmp_path / "part-1.parquet")
    FRAME[70_000:].to_csv(tmp_path / "part-2.csv", index=False)
    options = [str(tmp_path / "part-*"), "--json", "--scheduler", client.scheduler.address]
    assert main(options) == 0
    result = json.loads(capsys.readouterr().out)
    found = [(c["name"], c["count"], len(c["modes"]), c["sketched"]) for c in result["columns"]]
    assert found == [("x", 120_000, 2, True), ("y", 120_000, 1, True), ("w", 120_000, 1, True)]
    assert main([*options, "--column", "z"]) == 1
    assert "no column 'z'" in capsys.readouterr().err


def test_a_series_is_a_column_wherever_it_goes(lazy):
    assert Sketch().update([1.0]).update(lazy["x"].clear_divisions()).count == len(FRAME) + 1
    assert fastkde.profile(lazy["y"])["y"].count == len(FRAME)
    kde = KDE(FRAME["x"], weights=lazy["w"], bandwidth=1)
    assert kde.pdf(0) == KDE(FRAME["x"], weights=FRAME["w"], bandwidth=1).pdf(0)
