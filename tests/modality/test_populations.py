"""The modes of tables."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import optimize, stats
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

from fastkde import find_modes
from fastkde._engine.mixtures import Parts
from fastkde._modality.summits import Terrain


def groups(sizes, apart=8.0, width=3, seed=0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(size=(labels.size, width))
    return noise + apart * np.eye(width)[labels], labels


def test_summits_and_passes_match_a_direct_search():
    means, covariances = (
        np.array([[0, 0], [4.0, 1]]),
        np.array([[[1, 0.5], [0.5, 1]], np.eye(2) / 2]),
    )
    terrain = Terrain(Parts(np.array([0.6, 0.4]), means, covariances, np.empty((2, 0))))

    def height(x):
        first, second = map(stats.multivariate_normal, means, covariances)
        return np.log(0.6 * first.pdf(x) + 0.4 * second.pdf(x))

    summits, owners = terrain.summits()
    direct = [optimize.minimize(lambda x: -height(x), mean).x for mean in means]
    assert summits == pytest.approx(np.array(direct), abs=1e-3)
    grid = np.stack(np.meshgrid(np.linspace(0, 4, 200), np.linspace(-1, 3, 200)), axis=-1)
    (found,) = terrain.passes(summits, owners)
    assert found.heights.min() == pytest.approx(height(grid).max(axis=0).min(), abs=0.05)


def test_rare_groups_are_found_and_described():
    rows, truth = groups([30_000, 19_000, 500, 250, 250], 10, 5)
    modes = find_modes(rows)
    assert [mode.count for mode in modes] == [30_000, 19_000, 500, 250, 250]
    assert adjusted_rand_score(truth, modes.label(rows)) == 1
    own, third = rows[truth == 2], modes[2]
    assert third.location == pytest.approx([0, 0, 10, 0, 0], abs=0.3)
    assert (third.share, third.pvalue) == (0.01, 0.001)
    assert third.mean == pytest.approx(own.mean(axis=0))
    assert third.sd == pytest.approx(own.std(axis=0))
    assert third.interval == (tuple(own.min(axis=0)), tuple(own.max(axis=0)))
    assert third.density == pytest.approx(0.01 / (2 * np.pi) ** 2.5, rel=0.3)


@pytest.mark.parametrize("make", [datasets.make_moons, datasets.make_circles])
def test_groups_of_any_shape(make):
    rows, truth = make(6000, noise=0.025, random_state=0)
    assert adjusted_rand_score(truth, find_modes(rows).label(rows)) > 0.97


@pytest.mark.parametrize(
    "shape",
    [
        stats.norm.cdf,
        lambda z: np.column_stack([z[:, 0], z[:, 1] / 2 + z[:, 0] ** 2]),
        np.exp,
        lambda z: z[:, 1:] / abs(z[:, :1]),
        lambda z: (z + z[:, :1]).round(),
    ],
)
def test_one_mode_seldom_gives_more(shape):
    samples = np.random.default_rng(1).normal(size=(12, 1500, 4))
    assert sum(len(find_modes(shape(z))) > 1 for z in samples) <= 1


def test_no_order_or_unit_matters():
    rows, _ = groups([500, 300, 200])
    modes, other = find_modes(rows), find_modes(rows[::-1, ::-1] * [1, 1e3, 1])
    assert (modes.label(rows) == other.label(rows[:, ::-1] * [1, 1e3, 1])).all()


def test_options():
    rows, truth = groups([1500, 1500], 2.8)
    assert len(find_modes(rows)) == 2
    assert len(find_modes(rows, min_depth=0.9)) == 1
    strict = find_modes(rows, alpha=1e-30)
    assert (len(strict), len(strict.candidates)) == (1, 1)
    weighted = find_modes(rows, weights=1 + truth / 2)
    assert weighted[0].share == pytest.approx(0.6, abs=0.02)
    assert sum(mode.count for mode in find_modes(rows, counts=3)) == 9000
    scales = [find_modes(np.exp(rows), scale=scale).scale for scale in ("auto", "linear")]
    assert scales == ["log", "linear"]


def test_a_frame_with_times_and_a_flag():
    rows, truth = groups([600, 400])
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows[:, 0], unit="D")
    frame = pd.DataFrame({"when": when, "size": rows[:, 1], "flag": truth})
    modes = pickle.loads(pickle.dumps(find_modes(frame)))
    assert [mode.location[2] for mode in modes] == [0, 1]
    assert modes.verdict.startswith("2 modes, at when = 2024-01-0")
    assert (modes.label(frame.iloc[:, ::-1]) == truth).all()
    assert modes.label(frame[:1].assign(size=np.nan)) == [-1]
    legend = modes.plot(Figure().add_subplot()).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["0: 60%", "1: 40%"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.eye(30), {}, "at most 20"),
        (pd.DataFrame({"x": range(40), "kind": list("ab") * 20}), {}, "'kind'.*drop that column"),
        (np.eye(4), {}, "at least 10"),
        (groups([50])[0], {"period": 1}, "only to one column"),
        (groups([50])[0], {"scale": "log"}, "not negative, unlike column 1"),
    ],
)
def test_errors(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        find_modes(data, **options)
