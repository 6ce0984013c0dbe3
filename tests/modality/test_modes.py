import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from bench.densities import MARRON_WAND, OTHERS
from fastkde import find_modes, unidip
from tests.datasets import load


def two_clusters(rng, size, gap=8, share=0.3):
    return rng.normal(size=size) + gap * (np.arange(size) < share * size)


@pytest.mark.parametrize(
    ("key", "count"),
    [("faithful.csv:eruptions", 2), ("faithful.csv:waiting", 2), ("trimodal500.csv:x", 3)],
)
def test_real_columns(key, count):
    assert len(find_modes(load(key))) == len(unidip(load(key))) == count


@pytest.mark.parametrize("name", ["uniform", "exponential", "lognormal(2)", "Cauchy", "logistic"])
def test_false_alarms_are_rare(name, rng):
    draws = [OTHERS[name].draw(size, rng) for size in [20, 300, 3000] * 20 + [200_000]]
    draws += [data.round(1) for data in draws[1::2] if name != "lognormal(2)"]
    assert np.mean([len(find_modes(data)) > 1 for data in draws]) <= 0.05


@pytest.mark.parametrize("name", MARRON_WAND)
def test_marron_wand_modes_are_counted_at_a_million_rows(name, rng):
    assert len(find_modes(MARRON_WAND[name].draw(1_000_000, rng))) == MARRON_WAND[name].modes


def test_small_samples_keep_their_power(rng):
    assert (
        np.mean([len(find_modes(two_clusters(rng, 250, 4.5, 0.5))) > 1 for _ in range(40)]) >= 0.95
    )


@pytest.mark.parametrize("size", [1000, 200_000])
def test_each_mode_describes_its_rows(size, rng):
    data = two_clusters(rng, size)
    modes = find_modes(data)
    assert_allclose([mode.location for mode in modes], [0, 8], atol=0.25)
    assert modes[0].interval[1] == modes[1].interval[0]
    for i, mode in enumerate(modes):
        rows = data[modes.label(data) == i]
        assert (mode.count, mode.share) == (rows.size, pytest.approx(rows.size / size))
        assert_allclose([mode.mean, mode.sd], [rows.mean(), rows.std(ddof=1)], atol=1e-6)
        assert_allclose(
            [mode.median, *mode.quartiles], np.quantile(rows, [0.5, 0.25, 0.75]), atol=1e-3
        )
        assert mode.pvalue == 0.001
    assert_array_equal(modes.label([np.nan, -np.inf, 1e9]), [-1, 0, 1])


@pytest.mark.parametrize("size", [2000, 300_000])
def test_rounding_and_heaping_make_no_modes(size, rng):
    data, coin = 20 * rng.normal(size=size), rng.random(size)
    heaped = np.where(coin < 0.3, data.round(-1), np.where(coin < 0.9, data.round(), data.round(1)))
    for rounded in (
        data.round(-1),
        heaped,
        np.where(coin < 0.2, data.round(-1), data),
        np.repeat(data[:500], 9),
    ):
        assert len(find_modes(rounded)) == 1
    assert len(find_modes(two_clusters(rng, size).round(1))) == 2


def test_a_small_separate_group_survives_and_a_narrow_hole_does_not(rng):
    assert [mode.count for mode in find_modes(two_clusters(rng, 300_000, 12, 0.002))] == [
        299_400,
        600,
    ]
    data = rng.normal(size=300_000)
    holed = data[abs(data - 0.3) > 0.01]
    assert (len(find_modes(holed)), len(find_modes(holed, min_depth=0))) == (1, 2)


def test_atoms_are_modes(rng):
    assert [(m.location, m.atom) for m in find_modes(100 * rng.integers(2, size=99))] == [
        (0, True),
        (100, True),
    ]
    modes = find_modes(np.r_[np.zeros(700), rng.normal(5, 1, 300)])
    assert [(mode.count, mode.atom) for mode in modes] == [(700, True), (300, False)]
    assert modes.label([0, 0.1]).tolist() == [0, 1]
    assert [(mode.location, mode.share) for mode in find_modes([3, 3])] == [(3, 1)]


def test_modes_may_lie_at_edges(rng):
    assert_allclose(
        [mode.location for mode in find_modes(rng.beta(0.5, 0.5, 3000))], [0, 1], atol=0.01
    )


def test_weights_make_and_remove_modes(rng):
    data = rng.uniform(-6, 6, 5000)
    modes = find_modes(data, weights=np.exp(-((abs(data) - 3) ** 2) / 2) * np.where(data > 0, 3, 1))
    assert_allclose([mode.share for mode in modes], [0.25, 0.75], atol=0.03)


def test_a_mode_may_cross_the_end_of_a_period(rng):
    assert len(find_modes(rng.normal(0, 30, 2000), period=360)) == 1
    assert len(find_modes(rng.integers(24, size=5000), period=24)) == 1
    modes = find_modes(np.r_[rng.normal(5, 15, 900), rng.normal(150, 20, 500)], period=360)
    assert [mode.count for mode in modes] == [900, 500]
    assert modes.label([355, -5, 150]).tolist() == [0, 0, 1]


def test_times_give_times(rng):
    times = np.datetime64("2024-01-01") + (two_clusters(rng, 900) * 86400).astype("m8[s]")
    modes = find_modes(times)
    assert [str(mode.mean + np.timedelta64(12, "h"))[:10] for mode in modes] == [
        "2024-01-01",
        "2024-01-09",
    ]
    assert modes.label(times).sum() == 270


def test_plots_shade_each_mode_and_map_the_slopes(rng):
    modes = find_modes(two_clusters(rng, 2000))
    assert len(modes.plot(Figure().add_subplot()).collections) == 2
    signs = modes.plot_slopes(Figure().add_subplot()).collections[0].get_array()
    row = signs[25].compressed()
    assert np.count_nonzero(np.diff(row[row != 0])) == 3


@pytest.mark.parametrize("seed", range(10))
def test_unidip_intervals_hold_the_centres(seed):
    rng = np.random.default_rng(seed)
    for count in (1, 2, 4):
        data = (rng.normal(size=3000) + 8 * rng.integers(count, size=3000)).round(1)
        intervals = unidip(data)
        assert len(intervals) == count
        assert all(low < 8 * i < high for i, (low, high) in enumerate(intervals))


@pytest.mark.parametrize("seed", range(60))
def test_any_sample_is_partitioned(seed):
    rng = np.random.default_rng(seed)
    parts = [
        list(OTHERS.values())[i].draw(int(10 ** rng.uniform(0.2, 4)), rng) + 9 * i
        for i in rng.integers(20, size=3)
    ]
    data = np.concatenate(parts).round(rng.integers(0, 7))
    modes = find_modes(data, period=50 if seed % 5 == 0 else None)
    assert np.bincount(modes.label(data)).tolist() == [mode.count for mode in modes]
    assert sum(mode.share for mode in modes) == pytest.approx(1)


def test_a_pole_is_one_mode(rng):
    assert len(find_modes(rng.gamma(0.02, size=1000))) == 1
