import copy
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastkde
from fastkde import KDE, Sketch
from fastkde._data.sketch import snapshot

N = 400_000
SHAPES = {
    "normal": lambda r: r.normal(size=N),
    "Cauchy": lambda r: r.standard_cauchy(N),
    "offset": lambda r: r.normal(1e9, 1, N),
    "offset Cauchy": lambda r: 1e9 + r.standard_cauchy(N),
    "two scales": lambda r: r.normal(size=N) * np.where(r.random(N) < 0.5, 100, 0.01),
    "narrow cluster": lambda r: np.r_[r.normal(size=N), r.normal(5, 0.01, N)],
    "drift": lambda r: r.normal(size=N) + np.linspace(0, 300, N),
    "outlier": lambda r: np.r_[r.normal(size=N), 1e9],
    "rounded": lambda r: r.normal(size=N).round(1),
    "point mass": lambda r: np.where(r.random(N) < 0.2, 1.1, r.normal(size=N)),
    "clipped": lambda r: r.normal(size=N).clip(None, np.pi / 2),
    "huge": lambda r: 1e300 * r.gamma(3, size=N),
    "tiny": lambda r: 1e-300 * r.normal(size=N),
}
DATA = Path(__file__).parents[1] / "data"


def streamed(data, weights=None, chunks=5):
    sketch = Sketch()
    for rows in np.array_split(np.arange(len(data)), chunks):
        sketch.update(data[rows], weights=None if weights is None else weights[rows])
    return sketch


def gap(ours, exact, x):
    heights = exact.pdf(x)
    return abs(ours.pdf(x) - heights).max() / heights.max()


def places(data):
    return np.quantile(data, np.linspace(0.002, 0.998, 300))


@pytest.mark.parametrize("shape", SHAPES)
def test_estimates_agree_with_those_of_the_rows(shape, rng):
    data = SHAPES[shape](rng)
    sketch, x = streamed(data), places(data)
    for bandwidth in ("auto", "silverman"):
        ours, exact = KDE(sketch, bandwidth=bandwidth), KDE(data, bandwidth=bandwidth)
        # On a short, steep flank the automatic fit feels which rows its cells' edges cut off.
        assert gap(ours, exact, x) < (4e-3 if (shape, bandwidth) == ("drift", "auto") else 1e-3)
        assert (ours.transform, ours.resolution) == (exact.transform, exact.resolution)
        assert [atom.value for atom in ours.atoms] == [atom.value for atom in exact.atoms]
        assert exact.error_bound == 0 <= ours.error_bound < 0.05
    assert repr(ours).startswith(f"KDE(n={data.size},")
    assert len(fastkde.find_modes(sketch)) == len(fastkde.find_modes(data))
    assert len(pickle.dumps(sketch)) < 4e6


@pytest.mark.parametrize("shape", ["Cauchy", "offset Cauchy", "two scales", "rounded", "pairs"])
def test_the_order_of_chunks_and_merges_does_not_matter(shape, rng):
    data = rng.standard_t(4, (N // 4, 2)) if shape == "pairs" else SHAPES[shape](rng)
    weights = rng.exponential(size=len(data))
    order = np.argsort(data.reshape(len(data), -1)[:, 0])
    parts = [
        Sketch().update(data[rows], weights=weights[rows])
        for rows in np.split(order, [0, 1, 50, 9000, 60_000, 61_000])
    ]
    one, *others = (
        streamed(data, weights, 1),
        streamed(data[order], weights[order], 40),
        reduce(Sketch.merge, parts),
        reduce(lambda a, b: b.merge(a), parts[::-1]),
    )
    exact, x = 4**data.ndim + np.array([0, 2, 3]), data[:200]
    for other in others:
        assert_array_equal(snapshot(other)[1][:, exact], snapshot(one)[1][:, exact])
        assert gap(KDE(other, bandwidth=0.3), KDE(one, bandwidth=0.3), x) < 1e-9


def test_cells_hold_what_a_plain_count_finds(rng):
    data, weights = rng.standard_cauchy(N), rng.random(N)
    total, first, _, _, counts, squares, lows, highs = snapshot(streamed(data, weights))[1].T
    cell = lows.searchsorted(data, "right") - 1
    assert (data <= highs[cell]).all() and np.isin([lows, highs], data).all()
    assert_array_equal(counts, np.bincount(cell))
    assert_allclose([total, squares], [np.bincount(cell, weights**k) for k in (1, 2)])
    offsets = np.bincount(cell, weights * (data - lows[cell]))
    assert_allclose(first * np.spacing(abs(lows)), offsets, atol=1e-9)


@pytest.mark.parametrize("kernel", ["gaussian", "uniform", "epanechnikov", "triweight"])
@pytest.mark.parametrize(
    "options", [{}, {"transform": "log"}, {"bounds": (0, None)}, {"period": 5}, {"atoms": [2.3]}]
)
def test_the_error_bound_holds(kernel, options, rng):
    data = np.where(rng.random(N // 2) < 0.1 * ("atoms" in options), 2.3, rng.gamma(2, size=N // 2))
    weights, x = rng.exponential(size=data.size), places(data)
    sketch = streamed(data, weights)
    for bandwidth in (0.3, 0.07 if kernel == "uniform" else 0.01):
        ours = KDE(sketch, bandwidth=bandwidth, kernel=kernel, **options)
        exact = KDE(data, weights=weights, bandwidth=bandwidth, kernel=kernel, **options)
        assert gap(ours, exact, x) <= min(ours.error_bound + 1e-8, 0.02)


@pytest.mark.parametrize("method", ["scott", "sj", "isj", "lscv", "loo", "kfold"])
def test_selectors_agree_with_those_of_the_rows(method, rng):
    data = rng.normal(size=150_000) + 4 * (rng.random(150_000) < 0.3)
    ours, exact = (fastkde.select_bandwidth(d, method) for d in (streamed(data), data))
    assert ours == pytest.approx(exact, rel=0.25 if method == "kfold" else 0.01)


@pytest.mark.parametrize("digits", [1, 12])
def test_tests_and_fits_agree_with_those_of_the_rows(digits, rng):
    data = np.r_[rng.normal(0, 1, N), rng.normal(3.5, 1, N // 2)].round(digits)
    sketch = streamed(data)
    for ties in ("spread", "keep"):
        ours, exact = (fastkde.dip_test(d, ties=ties).statistic for d in (sketch, data))
        assert ours == pytest.approx(exact, rel=0.01)
    ours, exact = (fastkde.fit_mixture(d) for d in (sketch, data))
    assert_allclose([*ours.means, ours.bic], [*exact.means, exact.bic], 1e-4, 1e-3)
    assert_allclose(fastkde.fit_gaussian(sketch, ddof=1).covariance, data.var(ddof=1))
    assert fastkde.suggest_transform(sketch).name == "split_by_mode"
    best = fastkde.fit_families(streamed(rng.lognormal(size=N).round(digits)))[0]
    assert (best.name, best.adequate) == ("lognorm", True)


def test_a_small_sketch_is_its_rows(rng):
    data = rng.normal(size=500)
    sketch = streamed(data).update([]).update([np.nan], nan_policy="omit").update([9], weights=[0])
    assert_allclose(KDE(sketch).pdf(data), KDE(data).pdf(data))
    assert fastkde.unidip(sketch) == fastkde.unidip(data)
    assert KDE(sketch, bandwidth=1e-9).error_bound == 0


def test_two_columns_agree_with_their_rows(rng):
    rows = rng.normal(size=(N // 2, 2)) @ [[1, 0.5], [0, 30]] + [0, 1e6]
    rows[::3] += [5, 0]
    frame, sketch = pd.DataFrame(rows, columns=["a", "b"]), Sketch()
    sketch.update(frame[:99]).update(frame[99:][["b", "a"]])
    for bandwidth in ("scott", "sj", [0.1, 3]):
        ours, exact = KDE(sketch, bandwidth=bandwidth), KDE(frame, bandwidth=bandwidth)
        assert_allclose(ours.bandwidth, exact.bandwidth, 0.01)
        assert gap(ours, exact, rows[:300]) < 1e-3
    assert gap(ours, exact, rows[:300]) < ours.error_bound < 0.05
    assert gap(ours.marginal("a"), exact.marginal("a"), rows[:300, 0]) < 1e-4
    assert gap(KDE(sketch), KDE(frame), rows[:300]) < 0.1
    assert_allclose(fastkde.fit_mixture(sketch).weights, [2 / 3, 1 / 3], atol=0.01)
    with pytest.raises(ValueError, match="only kernel='gaussian'"):
        KDE(sketch, kernel="biweight")


def test_times_come_out_as_they_went_in(rng, tmp_path):
    hours = pd.to_timedelta(rng.gamma(3, size=N // 4), "h")
    times = pd.Timestamp("2024-05-01", tz="Europe/Oslo") + hours
    streamed(times).save(tmp_path / "times")
    median = KDE(Sketch.load(tmp_path / "times")).ppf(0.5)
    assert str(median.tz) == "Europe/Oslo"
    assert abs(median - KDE(times).ppf(0.5)) < pd.Timedelta("1s")
    assert abs(KDE(streamed(hours)).ppf(0.5) - KDE(hours).ppf(0.5)) < np.timedelta64(1, "s")


def test_a_finer_bandwidth_is_refused_with_one_that_works(rng):
    sketch = streamed(rng.normal(size=N))
    with pytest.raises(ValueError, match=r"finer than the sketch's cells") as refusal:
        KDE(sketch, bandwidth=1e-6)
    least = float(str(refusal.value).split("at least ")[1].split(",")[0])
    assert KDE(sketch, bandwidth=least).bandwidth < 0.01


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.update(np.ones((5, 3))), "one or two dimensions"),
        (lambda s: s.update(np.ones((5, 2))), "same columns"),
        (lambda s: s.update(np.array(["2024"], "M8[D]")), "holds times"),
        (lambda s: s.update([1, np.nan]), "1 NaN"),
        (lambda s: s.update([1, 2], weights=[1, -1]), "negative"),
        (lambda s: s.update([1, 2], weights=[1e200, 1]), "scale"),
        (lambda s: s.update(s), "not a sketch"),
        (lambda s: s.merge([1]), "must be a Sketch"),
        (lambda s: s.merge(Sketch().update([[1, 2]])), "same columns"),
        (lambda s: KDE(s, weights=[1]), "its update"),
        (lambda s: KDE(Sketch()), "empty"),
        (lambda s: KDE(s, bounds=(0.5, 9e9)), "1 value outside"),
        (lambda s: KDE(Sketch().update(np.arange(99) + 17 * 10**17)), "subtract"),
        (fastkde.unidip, "needs the rows"),
        (fastkde.modality_test, "needs the rows"),
        (lambda s: fastkde.score_bandwidths(s, [1]), "not a sketch"),
        (lambda s: fastkde.dip_test(copy.copy(s).update([1], weights=[2])), "no weights"),
    ],
)
def test_what_a_sketch_cannot_do_is_an_error_that_changes_nothing(call, message):
    sketch = Sketch().update(np.arange(50_000.0))
    with pytest.raises((ValueError, TypeError), match=message):
        call(sketch)
    assert sketch.count == 50_000


def test_estimates_and_merges_do_not_share_a_sketchs_future(rng):
    data = rng.normal(size=N)
    sketch = streamed(data)
    kde, both = KDE(sketch), sketch.merge(Sketch())
    before = kde.pdf(0.0)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(sketch.update, [data + 1] * 3))
    assert (sketch.count, both.count) == (4 * N, N)
    assert pickle.loads(pickle.dumps(kde)).pdf(0.0) == before == pytest.approx(KDE(both).pdf(0.0))


def test_a_saved_sketch_goes_on_as_before(rng, tmp_path):
    data, path = rng.standard_cauchy(N), tmp_path / "a.sketch"
    Sketch().save(path)
    Sketch.load(path).update(data[:300_000]).save(path)
    resumed = Sketch.load(path).update(data[300_000:])
    assert_array_equal(snapshot(resumed)[1][:, 4:], snapshot(streamed(data))[1][:, 4:])
    assert gap(KDE(resumed), KDE(streamed(data)), places(data)) < 1e-9
    assert [file.name for file in tmp_path.iterdir()] == ["a.sketch"]


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "a.sketch"
    Sketch().update([1, 2]).save(path)
    monkeypatch.setattr("os.fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Sketch().update([1, 2, 3]).save(path)
    assert (Sketch.load(path).count, len(list(tmp_path.iterdir()))) == (2, 1)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda raw: raw[:-9], "truncated"),
        (lambda raw: raw[:18], "truncated"),
        (lambda raw: raw[:-30] + b"\x01" + raw[-29:], "damaged"),
        (lambda raw: b"", "not a sketch"),
        (lambda raw: pickle.dumps([1]), "not a sketch"),
        (lambda raw: raw[:16] + struct.pack("<I", 2) + raw[20:], "version 2.*upgrade"),
    ],
)
def test_a_bad_file_is_named_as_such(damage, message, tmp_path):
    path = tmp_path / "a.sketch"
    Sketch().update([1, 2]).save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        Sketch.load(path)


def test_version_1_files_still_open():
    """Never write these two files again: they stand for what users have stored."""
    i = np.arange(100_000)
    values, weights = 1.5 + np.sin(i) / 4 + i / 1e6, 1.0 + i % 3
    sketch = Sketch.load(DATA / "line-v1.sketch")
    exact = KDE(values, weights=weights, bandwidth=0.01)
    assert sketch.count == 100_000
    assert gap(KDE(sketch, bandwidth=0.01), exact, places(values)) < 1e-7

    start = pd.Timestamp("2024-05-01", tz="Europe/Oslo")
    frame = pd.DataFrame({"when": start + pd.to_timedelta(i[:2000], "min"), "size": i[:2000] % 2})
    kde, bandwidth = Sketch.load(DATA / "plane-v1.sketch"), [np.timedelta64(1, "h"), 0.3]
    assert gap(KDE(kde, bandwidth=bandwidth), KDE(frame, bandwidth=bandwidth), frame[::9]) < 1e-5
    assert str(KDE(kde, bandwidth=bandwidth).marginal("when").ppf(0.5).tz) == "Europe/Oslo"


def test_many_turns_of_a_period_fold_into_one(rng):
    times = 1.7e9 + rng.integers(0, 365, N // 4) * 86400.0 + rng.normal(40_000, 3000, N // 4)
    assert len(fastkde.find_modes(streamed(times), period=86400)) == 1
    assert gap(KDE(streamed(times), period=86400), KDE(times, period=86400), times[:300]) < 0.02
    with pytest.raises(ValueError, match="modulo"):
        KDE(streamed(times), period=60)


def test_a_spike_inside_a_cell_is_refused_and_fools_no_test(rng):
    sketch = streamed(np.r_[rng.normal(1000, 1e-3, N), rng.normal(1000, 300, N)])
    assert fastkde.dip_test(sketch).pvalue > 0.05
    with pytest.raises(ValueError, match="spike too narrow"):
        KDE(sketch)
    assert (
        KDE(streamed(np.r_[rng.normal(1000, 0.2, N), rng.normal(1000, 300, N)])).resolution is None
    )


def test_microseconds_and_mixed_steps_survive(rng):
    times = np.datetime64("2024-03-01", "us") + rng.normal(0, 30, N).round().astype("m8[us]")
    assert KDE(streamed(times)).resolution == np.timedelta64(1, "us")
    mixed = np.r_[rng.normal(50, 10, N // 4).round(1), rng.normal(50, 10, N // 8)]
    assert 0.3 < fastkde.select_bandwidth(streamed(mixed), "isj") < 3


def test_two_columns_are_widened_no_more_than_their_cells_need(rng):
    spend = rng.gamma(2, size=N // 4) * (rng.random(N // 4) < 0.7)
    rows = np.c_[spend, rng.poisson(3, N // 4)]
    assert_allclose(KDE(streamed(rows)).bandwidth[1], KDE(rows).bandwidth[1], 0.3)
    thin = stats.multivariate_normal([0, 0], [[1, 0.99999], [0.99999, 1]])
    kde = KDE(streamed(thin.rvs(N // 4, random_state=rng)))
    assert abs(kde.pdf([0, 0]) / thin.pdf([0, 0]) - 1) < kde.error_bound
