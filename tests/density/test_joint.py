import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

from fastkde import KDE, density, select_bandwidth
from tests import naive
from tests.datasets import REFERENCE, load

FAITHFUL = "faithful.csv:eruptions,waiting"
SLANTED = np.array([[0.05, 0.04], [0.04, 0.06]])


def clusters(rng, size, width):
    return (
        rng.normal(size=(size, width)) + 5 * rng.normal(size=(4, width))[rng.integers(4, size=size)]
    )


def covariance(rng, width):
    root = rng.normal(size=(width, 2 * width))
    return root @ root.T / (20 * width)


def mass(axes, values):
    for axis in axes:
        values = np.trapezoid(values, axis, axis=0)
    return values


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("width", [2, 3, 8, 16])
def test_point_values_match_a_naive_sum(width, weighted, rng):
    data, matrix = clusters(rng, 1200, width) + 1e4, covariance(rng, width)
    weights = rng.lognormal(0, 3, 1200) if weighted else None
    x = data[:120] + rng.normal(size=(120, width)) * np.geomspace(0.01, 1e3, 120)[:, None]
    expected = naive.joint_logpdf(data, x, matrix, weights)
    assert_allclose(
        KDE(data, bandwidth=matrix, weights=weights).logpdf(x), expected, atol=1e-8, rtol=1e-12
    )


@pytest.mark.parametrize("far", [0, 1e5])
def test_many_points_in_the_plane_match_a_naive_sum(far, rng):
    data, weights = (
        rng.standard_t(4, (30_000, 2)) + far * rng.integers(2, size=(30_000, 1)),
        rng.random(30_000),
    )
    x = data + rng.normal(size=data.shape)
    logs = KDE(data, bandwidth=SLANTED, weights=weights).logpdf(x)
    some = np.argsort(logs)[np.r_[0:3000:40, 3000:30_000:600]]
    assert_allclose(
        logs[some], naive.joint_logpdf(data, x[some], SLANTED, weights), atol=1e-8, rtol=1e-10
    )


def test_values_and_scotts_rule_match_r():
    data, reference = load(FAITHFUL), REFERENCE[FAITHFUL]
    kde = KDE(data, bandwidth=reference["Hpi"])
    assert_allclose(kde.pdf(reference["kde"]["x"]), reference["kde"]["pdf"], rtol=1e-8)
    assert_allclose(select_bandwidth(data, "scott"), reference["Hns"])


@pytest.mark.parametrize("size", [2, 50_000])
@pytest.mark.parametrize("width", [2, 3])
def test_grids_hold_true_values_for_a_full_matrix(width, size, rng):
    kde = KDE(rng.normal(size=(size, width)).round(1), bandwidth=4 * covariance(rng, width))
    assert mass(*kde.grid()) == pytest.approx(1, abs=1e-3)
    peak = kde.grid()[1].max()
    for axes, values in [kde.grid([31, 17, 12][:width]), kde.grid(24, (-0.5, 1))]:
        exact = kde.pdf(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1))
        assert_allclose(values, exact, atol=2e-3 * peak)


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize("kernel", naive.KERNELS)
def test_each_kernel_has_mass_one_and_the_stated_covariance(kernel, width, rng):
    matrix = covariance(rng, width)
    kde = KDE(np.zeros((1, width)), bandwidth=matrix, kernel=kernel)
    axes, values = kde.grid()
    points = np.meshgrid(*axes, indexing="ij")
    assert mass(axes, values) == pytest.approx(1, abs=1e-3)
    assert_allclose(
        [[mass(axes, values * a * b) for a in points] for b in points], matrix, atol=5e-4
    )
    assert_allclose(np.cov(kde.sample(50_000, rng=0).T), matrix, atol=4e-3)


STACKED = "auto"
OPTIONS = [
    {},
    {"kernel": "biweight"},
    {"kernel": "triangular"},
    {"bounds": [(0, None), (0, 1)]},
    {"period": [1, None]},
    {"transform": ["log", "logit"]},
    {"transform": {0: "asinh"}, "bounds": {0: (0, 1)}, "period": {1: 1}},
]


@pytest.mark.parametrize("bandwidth", [STACKED, "sj", SLANTED / 4], ids=["auto", "sj", "matrix"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_the_methods_agree(options, bandwidth, rng):
    data = rng.beta(2, 3, (400, 2)) * 0.7 + 0.3 * rng.random((400, 1))
    kde, x = KDE(data, bandwidth=bandwidth, weights=rng.random(400), **options), data[:8]
    axes, values = kde.grid()
    assert mass(axes, values) == pytest.approx(1, abs=1e-3)
    assert_allclose(
        values[::9, ::9],
        kde.pdf(np.stack(np.meshgrid(*axes, indexing="ij"), -1)[::9, ::9]),
        atol=2e-3 * values.max(),
    )
    slopes = [(kde.pdf(x + step) - kde.pdf(x - step)) / 2e-8 for step in 1e-8 * np.eye(2)]
    assert_allclose(kde.gradient(x), np.transpose(slopes), atol=2e-3)
    draws = kde.sample(20_000, rng=0)
    assert_allclose(kde.cdf(x), (draws <= x[:, None]).all(axis=2).mean(axis=1), atol=0.015)
    assert (kde.pdf(draws) > kde.level(0.8)).mean() == pytest.approx(0.8, abs=0.015)
    assert kde.peaks()[0].density >= values.max() * (1 - 2e-3)
    assert_allclose(pickle.loads(pickle.dumps(kde)).pdf(x), kde.pdf(x))
    if "kernel" not in options:
        assert_allclose(
            kde.marginal(0).pdf(axes[0]), np.trapezoid(values, axes[1]), atol=5e-3 * values.max()
        )
        joint = kde.conditional({0: x[0, 0]}).pdf(x[:, 1]) * kde.marginal(0).pdf(x[0, 0])
        assert_allclose(
            joint,
            kde.pdf(np.c_[np.full(8, x[0, 0]), x[:, 1]]),
            rtol=5e-3 if bandwidth is STACKED else 1e-6,
        )


@pytest.mark.parametrize("width", [2, 4])
def test_the_cdf_is_a_mean_of_normal_cdfs(width, rng):
    data, matrix, x = (
        rng.normal(size=(5, width)),
        5 * covariance(rng, width),
        rng.normal(size=(3, width)) + 1,
    )
    expected = np.mean(
        [stats.multivariate_normal(row, matrix, seed=0).cdf(x) for row in data], axis=0
    )
    assert_allclose(KDE(data, bandwidth=matrix).cdf(x), expected, atol=1e-8 if width == 2 else 5e-4)


def test_leave_one_out_is_at_an_optimum(rng):
    data = clusters(rng, 200, 2) @ [[1, 0.5], [0, 1]]
    matrix = select_bandwidth(data)
    root, best = np.linalg.cholesky(matrix), naive.joint_loo_score(data, matrix)
    for change in ([[1, 0], [0, 0]], [[0, 0], [0, 1]], [[0, 1], [1, 0]]):
        for step in (-0.05, 0.05):
            assert (
                naive.joint_loo_score(data, root @ (np.eye(2) + step * np.array(change)) @ root.T)
                < best
            )


@pytest.mark.parametrize("method", ["auto", "scott", "silverman", "sj", "loo", "kfold"])
def test_units_and_row_order_do_not_matter(method, rng):
    data, scales = clusters(rng, 600, 3), np.array([1e-9, 1, 1e9])
    moved = KDE(data[::-1] * scales, bandwidth=method)
    assert_allclose(
        moved.pdf(data[:9] * scales), KDE(data, bandwidth=method).pdf(data[:9]), rtol=1e-4
    )


@pytest.mark.parametrize("width", [2, 5])
def test_the_default_blurs_neither_clusters_nor_for_outliers(width, rng):
    data = rng.normal(size=(3000, width))
    alone, shifted = (
        np.sqrt(np.diag(select_bandwidth(data, "scott"))),
        data + 1e4 * (np.arange(3000) % 2)[:, None],
    )
    assert_allclose(KDE(shifted).bandwidth, alone, rtol=0.5)
    assert_allclose(KDE(np.r_[data, np.full((1, width), 1e5)]).bandwidth, alone, rtol=0.4)
    assert_allclose(
        sorted(
            peak.location.mean()
            for peak in KDE(shifted, bandwidth=0.9).peaks()
            if peak.prominence > 0.3 * KDE(shifted, bandwidth=0.9).pdf(np.zeros(width))
        ),
        [0, 1e4],
        atol=0.3,
    )


@pytest.mark.parametrize("draw", ["clusters", "cauchy", "lognormal", "rounded", "thin"])
def test_default_grids_hold_the_mass(draw, rng):
    normal = rng.normal(size=(5000, 2))
    data = {
        "clusters": normal + 1e4 * (np.arange(5000) % 2)[:, None],
        "cauchy": rng.standard_cauchy((5000, 2)),
        "lognormal": np.exp(2 * normal),
        "rounded": normal.round(),
        "thin": normal @ [[1, 1], [0, 0.02]],
    }[draw]
    assert mass(*density(data)) == pytest.approx(1, abs=1e-3)
    assert draw != "rounded" or len(KDE(data).peaks()) == 1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_column_names_name_axes(frame, rng):
    a, b, c = rng.random((3, 300))
    kde = KDE(
        frame({"a": a, "b": b, "c": c}),
        bounds={"b": (0, 1)},
        bandwidth={"a": 0.1, "b": 0.2, "c": 0.3},
    )
    assert kde.names == ("a", "b", "c")
    assert_allclose(kde.pdf(frame({"c": c, "b": b, "a": a})), kde.pdf(np.c_[a, b, c]))
    assert kde.marginal(["c", "a"]).bandwidth.tolist() == [0.3, 0.1]
    assert kde.conditional({"a": 0.5}).names == ("b", "c")


def test_a_column_may_hold_times_and_rows_may_be_missing(rng):
    table = pd.DataFrame(
        {"when": pd.date_range("2024", periods=200, freq="h"), "y": rng.normal(size=200)}
    )
    table.loc[3, "y"] = np.nan
    kde = KDE(table, nan_policy="omit")
    assert np.isnan(kde.pdf(table)).nonzero()[0].tolist() == [3]
    assert kde.grid(5)[0][0].dtype.kind == "M"
    assert (kde.pdf(kde.sample(4, rng=0)) > 0).all()


def test_plots_label_contours_with_their_mass():
    ax = KDE(pd.DataFrame(load(FAITHFUL), columns=["$a", "b"])).plot(
        Figure().add_subplot(), scatter=True
    )
    ax.figure.draw_without_rendering()
    assert {text.get_text() for text in ax.get_legend().texts} == {"50%", "80%", "95%"}
    assert (ax.get_xlabel(), len(ax.collections[0].get_offsets())) == ("$a", 272)


ROWS = np.random.default_rng(0).normal(size=(50, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: KDE(np.c_[ROWS, ROWS[:, 0] * 2], bandwidth="sj"),
            "column 0 and column 2 of data are collinear",
        ),
        (lambda: KDE(np.c_[ROWS, np.ones(50)], bandwidth="sj"), "column 2 of data is constant"),
        (lambda: KDE(ROWS.T), "transposed"),
        (lambda: KDE(np.ones((2, 10**6))), "transposed"),
        (lambda: KDE(np.r_[ROWS, [[np.nan, 0]]]), "1 NaN"),
        (lambda: KDE(ROWS).pdf(ROWS.T), "50 values per point"),
        (lambda: KDE(ROWS, bandwidth=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: KDE(ROWS, bandwidth=[1, 2, 3]), "3 entries"),
        (lambda: KDE(ROWS, bandwidth="isj"), "does not work in 2"),
        (lambda: KDE(ROWS, adaptive=True), "one dimension"),
        (lambda: KDE(ROWS).grid(10**5), "over the limit"),
        (lambda: KDE(np.tile(ROWS, 2), bandwidth=1).grid(), "at most 3"),
        (lambda: KDE(ROWS).ppf(0.5), "marginal first"),
        (lambda: KDE(ROWS).marginal("a"), "unnamed"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("method", ["auto", "loo", "kfold"])
@pytest.mark.parametrize("share", [0.01, 0.5])
def test_a_flag_does_not_collapse_the_bandwidth(method, share, rng):
    kde = KDE(np.c_[rng.normal(size=800), rng.random(800) < share], bandwidth=method)
    assert 0.1 < kde.bandwidth[0] < 0.8
    assert method == "auto" or 0.01 < kde.bandwidth[1] < 0.3
    assert mass(*kde.grid()) == pytest.approx(1, abs=1e-3)


def test_zeros_do_not_shrink_the_default(rng):
    rows = rng.lognormal(size=(2000, 2)) * (rng.random((2000, 2)) < 0.3)
    scores = [
        np.median(KDE(rows[:1000], bandwidth=h).logpdf(rows[1000:])) for h in ("auto", "scott")
    ]
    assert scores[0] > scores[1]
    assert KDE(rows).bandwidth.min() > 0.1


def test_a_far_row_is_not_collinearity(rng):
    assert_allclose(
        KDE(np.r_[rng.normal(size=(1000, 2)), [[1e12, 1e12]]]).bandwidth, 0.33, rtol=0.5
    )


def test_the_default_finds_hard_edges_in_two_dimensions(rng):
    kde = KDE(np.c_[rng.random(20_000), rng.exponential(size=20_000)])
    assert_allclose(kde.pdf([[0.001, 0.001], [0.5, 0.5], [0.999, 1]]), np.exp([0, -0.5, -1]), 0.15)
    assert kde.cdf([-0.01, 99]) == 0
    assert np.isfinite([kde.logpdf([1.1, 0.1]), kde.marginal(0).logpdf(1.1)]).all()
    (x, y), heights = kde.grid()
    assert np.trapezoid(np.trapezoid(heights, y), x) == pytest.approx(1, abs=2e-3)
