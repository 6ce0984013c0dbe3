"""The automatic estimate of several columns, on the kinds of table that users bring."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats

from bench.joint_densities import banana, box, clusters, normal
from fastkde import KDE, Sketch, score_rows


def held_out(rows, **options):
    half = len(rows) // 2
    return KDE(rows[:half], **options).logpdf(rows[half:])


@pytest.mark.parametrize(
    ("make", "most"), [(normal, 0.02), (banana, 0.07), (clusters, 0.07), (box, 0.04)]
)
def test_known_densities_are_close_and_have_mass_one(make, most, rng):
    truth = make(3)
    kde, new = KDE(truth.draw(2000, rng)), truth.draw(20_000, rng)
    gaps = truth.logpdf(new) - kde.logpdf(new)
    assert -0.003 < gaps.mean() < most
    assert np.exp(-gaps).mean() < 1.01


def test_price_and_price_paid(rng):
    price = rng.normal(100, 15, 2000)
    logs = held_out(np.c_[price, price + rng.exponential(10, 2000) * (rng.random(2000) < 0.1)])
    assert logs.min() > -30
    assert logs.mean() > -4


def test_a_column_with_two_scales(rng):
    rows = np.c_[rng.normal(0, rng.choice([0.1, 40], 2000)), rng.lognormal(size=2000)]
    assert held_out(rows).mean() > held_out(rows, bandwidth="silverman").mean() + 1


def test_a_small_gap_between_large_values_keeps_its_sign(rng):
    start = rng.uniform(0, 1e5, 1000)
    gaps = np.diff(KDE(np.c_[start, start + rng.exponential(60, 1000)]).sample(5000, rng=0))
    assert (gaps < 0).mean() < 0.08
    assert gaps.std() == pytest.approx(60, rel=0.25)


def test_clusters_of_very_different_sizes(rng):
    kde = KDE(np.r_[rng.normal(0, 0.03, (2000, 2)), rng.normal(4, 1, (2000, 2))])
    assert sum(peak.prominence > 0.01 for peak in kde.peaks()) == 2
    assert kde.pdf([0, 0]) == pytest.approx(88, rel=0.1)


def test_a_thin_curve(rng):
    x = rng.exponential(size=2000)
    assert held_out(np.c_[x, np.log(x) + rng.normal(0, 0.05, 2000)]).mean() > 0.3


def test_a_point_mass_leaves_the_rest_alone(rng):
    kde = KDE(rng.normal(size=(4000, 2)) * (np.arange(4000) % 2)[:, None])
    assert kde.pdf([0.5, 0.1]) == pytest.approx(0.07, rel=0.1)
    assert kde.pdf([0.5, 0]) == pytest.approx(0.07, rel=0.25)
    assert (kde.sample(4000, rng=0) == 0).all(axis=1).mean() == pytest.approx(0.5, abs=0.03)


def test_a_track_with_its_effective_size(rng):
    track = signal.lfilter([0.141], [1, -0.99], rng.normal(size=(12_000, 4)), axis=0)[2000:]
    new = rng.normal(size=(2000, 4))
    scores = [
        KDE(track, counts=0.005, bandwidth=h).logpdf(new).mean() for h in ("auto", "silverman")
    ]
    assert scores[0] > max(scores[1] - 0.3, -8)


def test_copies_of_rows_are_not_memorised(rng):
    rows = rng.normal(size=(400, 3))
    kde = KDE(rows.repeat(2, axis=0))
    assert kde.logpdf(rows).mean() < kde.logpdf(rng.normal(size=(2000, 3))).mean() + 0.3


def test_a_far_row_does_no_harm(rng):
    kde = KDE(np.r_[rng.normal(size=(1000, 2)), [[1e12, 1e12]]])
    assert kde.pdf([0, 0]) == pytest.approx(1 / 2 / np.pi, rel=0.15)


def test_one_heavy_weight_is_named(rng):
    with pytest.raises(ValueError, match="weights"):
        KDE(rng.normal(size=(50, 2)), weights=np.r_[1, np.full(49, 1e-18)])


def test_weights_and_counts_move_the_estimate(rng):
    rows = rng.normal(0, 2, (6000, 2))
    kde = KDE(
        rows, weights=stats.norm.pdf(rows, 1).prod(axis=1) / stats.norm.pdf(rows, 0, 2).prod(axis=1)
    )
    assert kde.pdf([1, 1]) == pytest.approx(1 / 2 / np.pi, rel=0.12)
    cells, counts = np.unique(rows.round(), axis=0, return_counts=True)
    assert_allclose(
        KDE(cells, counts=counts).pdf(rows[:9]), KDE(rows.round()).pdf(rows[:9]), rtol=1e-6
    )


def test_adjust_smooths_the_stack(rng):
    rows = rng.normal(size=(2000, 2))
    plain, wide = KDE(rows), KDE(rows, adjust=3)
    assert_allclose(wide.bandwidth, 3 * plain.bandwidth)
    assert wide.pdf([0, 0]) == pytest.approx(1 / 2 / np.pi / (1 + wide.bandwidth[0] ** 2), rel=0.1)


def test_an_angle_joins_up(rng):
    angle = rng.uniform(0, 360, 3000)
    kde = KDE(
        np.c_[angle, np.sin(np.radians(angle)) + rng.normal(0, 0.3, 3000)], period=[360, None]
    )
    assert_allclose(kde.pdf([[1e-6, 0.1], [720, 0.1]]), kde.pdf([360 - 1e-6, 0.1]), rtol=0.05)


def test_a_sketch_of_a_city_has_the_peak_or_a_bound_that_covers_it(rng):
    places = [
        rng.normal([-74, 40.7], 0.03, (80_000, 2)),
        rng.normal([-73.8, 40.6], 0.004, (20_000, 2)),
    ]
    kde = KDE(Sketch().update(np.vstack([*places, rng.uniform(-90, 90, (100, 2))])))
    assert abs(kde.pdf([-73.8, 40.6]) / (0.2 / 2 / np.pi / 0.004**2) - 1) < kde.error_bound + 0.1


def test_results_ignore_the_workers(rng):
    rows = banana(3).draw(1500, rng)
    assert_array_equal(*(KDE(rows, workers=count).logpdf(rows) for count in (1, 3)))


@pytest.mark.parametrize(("shape", "most"), [(2_000_000, 1e6), (30_000, 1e6), ((150_000, 6), 5e6)])
def test_an_estimate_does_not_keep_its_rows(shape, most, rng):
    rows = rng.lognormal(size=shape)
    kde, points = KDE(rows, copy=False), rows[:5].copy()
    before, rows[:] = kde.pdf(points), 0
    stored = pickle.dumps(kde)
    assert len(stored) < most
    assert_array_equal(pickle.loads(stored).pdf(points), before)


@pytest.fixture(scope="module")
def trips():
    rng, size = np.random.default_rng(0), 3000
    cash, distance = rng.random(size) < 0.3, rng.lognormal(0.5, 0.8, size).round(2)
    fare = ((3 + 2.5 * distance + rng.gamma(2, size=size)) * 2).round() / 2
    return pd.DataFrame(
        {
            "payment": np.where(cash, "cash", "card"),
            "colour": pd.Categorical(rng.choice(["green", "yellow"], size)),
            "cash": cash,
            "riders": 1 + rng.poisson(0.6, size),
            "distance": distance,
            "fare": fare.astype(np.float32),
            "double": 2 * fare,
            "tip": (~cash * fare * rng.uniform(0.1, 0.3, size)).round(2),
            "tolls": 5.76 * (rng.random(size) < 0.05),
            "year": 2019,
            "when": pd.Timestamp("2019-03-01", tz="UTC")
            + pd.to_timedelta(rng.integers(0, 2e6, size), "s"),
        }
    )


@pytest.fixture(scope="module")
def fitted(trips):
    return KDE(trips)


def test_drawn_rows_could_be_real(trips, fitted):
    drawn = fitted.sample_frame(4000, rng=0)
    assert drawn.dtypes.equals(trips.dtypes)
    numbers = trips.select_dtypes("number")
    assert (
        (drawn[numbers.columns] >= numbers.min()) & (drawn[numbers.columns] <= numbers.max())
    ).all(axis=None)
    assert (drawn.fare % 0.5 == 0).all()
    assert (drawn.tip == drawn.tip.round(2)).all()
    assert (drawn.tolls == 0).mean() == pytest.approx(0.95, abs=0.015)
    assert ((drawn.payment == "cash") == drawn.cash).mean() > 0.98
    assert ((drawn.tip == 0) == drawn.cash).mean() > 0.97
    assert np.isfinite(fitted.logpdf(drawn)).all()


def test_marginals_and_conditionals_of_a_mixed_table(trips, fitted):
    payment = fitted.marginal("payment")
    assert_allclose(payment.pdf(["cash", "card", "cheque"]), [0.3, 0.7, 0], atol=0.03)
    assert set(payment.sample_frame(99, rng=0).payment) == {"cash", "card"}
    assert fitted.conditional({"payment": "cash"}).marginal("tip").cdf(0) > 0.95
    assert fitted.conditional({"tip": 2.0}).marginal("payment").pmf("card") > 0.95
    assert fitted.conditional({"distance": 4}).marginal("fare").ppf(0.5) == pytest.approx(
        14.7, abs=0.7
    )
    assert fitted.marginal("riders").pmf(1) == pytest.approx(np.exp(-0.6), abs=0.03)
    assert np.isfinite(fitted.logpdf(trips[:3].assign(payment="cheque"))).all()
    with pytest.raises(ValueError, match="'payment' has no such value"):
        fitted.conditional({"payment": "cheque"})
    with pytest.raises(ValueError, match="'payment' is a category"):
        fitted.marginal(["payment", "tip"]).grid()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_text_in_any_container(frame, rng):
    kind = rng.choice(["a", "b", None], 300).tolist()
    table = {
        "kind": kind,
        "x": rng.normal(size=300) + [9 * (k == "a") for k in kind],
        "n": rng.poisson(3, 300),
    }
    kde = KDE(frame(table), nan_policy="omit")
    assert np.isnan(kde.logpdf(frame(table))).tolist() == [k is None for k in kind]
    assert kde.pdf(["a", 9, 3]) > 20 * kde.pdf(["b", 9, 3])
    assert kde.sample_frame(5).n.dtype == np.int64
    with pytest.raises(ValueError, match=r"column 'id' .* too many for a category"):
        KDE(frame({"x": table["x"], "id": list(map(str, range(300)))}))


def test_one_column_gives_a_frame_too(rng):
    prices = pd.Series(rng.lognormal(3, 1, 2000).round(1), name="price")
    drawn = KDE(prices).sample_frame(500, rng=0).price
    assert (drawn == drawn.round(1)).all()
    assert prices.min() <= drawn.min() < drawn.max() <= prices.max()


@pytest.mark.parametrize("shape", [40, (40, 2), (40, 12)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "biweight"},
        {"kernel": "triangular"},
        {"bounds": (0, None)},
        {"transform": "log"},
    ],
    ids=str,
)
def test_a_kernel_sum_scores_rows_by_leaving_each_out(options, shape, rng):
    rows, weights = rng.lognormal(size=shape), rng.random(40) * (np.arange(40) != 3)
    if "bounds" in options and rows.size > 99:
        rows = rows[:, :4]
    fits = (
        KDE(rows, weights=weights * (np.arange(40) != i), bandwidth=0.6, **options)
        for i in range(40)
    )
    expected = [kde.logpdf(row) for kde, row in zip(fits, rows, strict=True)]
    assert_allclose(
        score_rows(rows, weights=weights, bandwidth=0.6, **options), expected, atol=1e-6
    )


@pytest.mark.parametrize("width", [1, 10])
def test_a_threshold_from_the_scores_holds_on_new_rows(width, rng):
    rows, new = rng.normal(size=(2000, width)), rng.normal(size=(5000, width))
    flagged = KDE(rows).logpdf(new) < np.quantile(score_rows(rows), 0.01)
    assert 0.005 < flagged.mean() < 0.015


def test_drawn_rows_keep_uneven_codes_months_weeks_and_labels(rng):
    memory = rng.choice([2, 4, 8, 16, 24, 32], 1500, p=[0.1, 0.35, 0.35, 0.15, 0.04, 0.01])
    table = pd.DataFrame(
        {
            "memory": memory,
            "price": (500 + 40 * memory + rng.normal(0, 90, 1500)).round(1),
            "month": rng.integers(1, 13, 1500),
            "week": pd.date_range("1990-01-06", periods=1500, freq="7D"),
            "band": pd.cut(memory, 3),
            "rank": rng.choice(["AssocProf", "AsstProf"], 1500),
        }
    )
    kde = KDE(table, period={"month": 12})
    drawn = kde.sample_frame(3000, rng=0)
    assert set(drawn.memory) == set(memory)
    assert kde.marginal("memory").pmf([4, 6]) == pytest.approx([0.35, 0], abs=0.05)
    assert_allclose(np.bincount(drawn.month)[1:] / 3000, 1 / 12, atol=0.03)
    assert set(drawn.week) <= set(table.week)
    assert drawn.band.dtype == table.band.dtype
    labels = KDE(pl.DataFrame({"rank": list(table["rank"]), "x": memory})).sample_frame(50, rng=0)
    assert set(labels["rank"]) == {"AssocProf", "AsstProf"}
