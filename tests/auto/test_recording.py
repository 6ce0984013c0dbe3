"""Rounding, heaps, repeats and arithmetic noise leave the shape as it was."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fastkde
from bench.densities import total_variation
from bench.recording import RECORDINGS, TRUTHS, metropolis, to_step
from fastkde import KDE, Sketch, dip_test, find_modes
from fastkde._data.intake import as_source
from fastkde._data.recording import describe
from tests.datasets import latencies


@pytest.mark.parametrize("truth", TRUTHS)
@pytest.mark.parametrize("way", RECORDINGS)
def test_a_recording_keeps_the_shape_and_the_modes(way, truth, rng):
    truth, modes = TRUTHS[truth]
    rows = truth.draw(20_000, rng)
    data = RECORDINGS[way](rows, rng)
    assert (
        total_variation(truth, KDE(data).pdf) < 1.5 * total_variation(truth, KDE(rows).pdf) + 0.02
    )
    assert sum(mode.share > 0.01 for mode in find_modes(data)) == modes


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_differences_of_rounded_values_are_rounded(kind, rng):
    before = rng.normal(80, 12, 3000).round(1)
    change = (before + rng.normal(-1, 2, 3000)).round(1).astype(kind) - before.astype(kind)
    assert (len(find_modes(change)), KDE(change).resolution) == (1, 0.1)
    assert dip_test(change).pvalue > 0.5
    assert find_modes((before + 0.3) - before).verdict == "Always 0.3."


def test_near_copies_count_as_copies_for_a_selector(rng):
    copies = rng.normal(size=40).repeat(2)
    near = copies + 1e-9 * rng.normal(size=80)
    assert fastkde.select_bandwidth(near) == pytest.approx(fastkde.select_bandwidth(copies))


def test_converted_units_with_strays_are_one_hump(rng):
    fahrenheit = rng.normal(57, 17, 8760)
    fahrenheit = np.where(rng.random(8760) < 0.008, fahrenheit, fahrenheit.round())
    assert len(find_modes(((fahrenheit - 32) / 1.8).round(1))) == 1


def test_incomes_rounded_to_many_steps_have_one_mode(rng):
    incomes = to_step(rng.lognormal(10.3, 0.7, 400_000), rng.choice([1, 100, 1000, 5000], 400_000))
    assert len(find_modes(incomes)) == len(find_modes(Sketch().update(incomes))) == 1


def test_plain_counts_are_not_heaped(rng):
    assert not any("heap on" in find_modes(rng.poisson(20, 300)).verdict for _ in range(40))


def test_a_metropolis_chain_has_one_mode_and_no_atoms(rng):
    chains = [metropolis(TRUTHS["normal"][0], 4000, rng) for _ in range(5)]
    assert {(len(find_modes(chain)), KDE(chain).atoms) for chain in chains} == {(1, ())}


def test_importance_weights_make_no_modes(rng):
    draws = rng.normal(1, 3, 20_000)
    assert len(find_modes(draws, weights=stats.norm.pdf(draws) / stats.norm.pdf(draws, 1, 3))) == 1


def test_capped_latencies_in_whole_milliseconds(rng):
    size = 1_000_000
    slow = 200 * (1 + rng.pareto(1.1, size))
    data = (
        np.where(rng.random(size) < 0.01, slow, latencies(rng, size, 2, 0.5)).clip(0, 5000).round()
    )
    values, counts = np.unique(data, return_counts=True)
    for kde in (KDE(data), KDE(values, counts=counts)):
        assert abs(kde.cdf(values) - counts.cumsum() / size).max() < 1.63 / size**0.5
        assert kde.ppf(0.999) == pytest.approx(np.quantile(data, 0.999), rel=0.05)
        assert 5000 in [atom.value for atom in kde.atoms]


def test_a_stated_bound_is_kept(rng):
    assert KDE(0.9 + rng.exponential(size=2000), bounds=(0, None)).bounds == (0, None)


def test_a_column_near_zero_gives_no_negative_draws(rng):
    for size in (15, 100, 3000):
        assert KDE(rng.gamma(1.5, size=size)).sample(20_000, rng=0).min() >= 0


def test_no_new_row_is_all_but_impossible():
    for seed in range(60, 90):
        data = np.random.default_rng(seed).normal(size=20)
        assert KDE(data).logpdf([data.min() - 0.3, data.max() + 0.3]).min() > -9


def test_a_farther_outlier_is_no_likelier(rng):
    logs = KDE(np.r_[rng.normal(size=1000), 8, 100]).logpdf([4, 6, 8, 50, 100, 1000])
    assert (np.diff(logs) < 0).all()


def test_a_few_rows_in_three_groups_give_three_peaks():
    assert len(KDE([9, 8, 22, 45, 46, 41, 20, 19, 7, 10, 11, 20, 21, 24]).peaks()) == 3


def test_angles_stay_in_their_own_turn(rng):
    angles = rng.vonmises(0.1, 2, 2000)
    assert_allclose(KDE(angles, period=2 * np.pi).ppf([0, 0.5, 1]), [-np.pi, 0.1, np.pi], atol=0.06)
    assert find_modes(angles, period=2 * np.pi)[0].median == pytest.approx(0.1, abs=0.06)


@pytest.mark.parametrize("bandwidth", ["auto", "sj", 0.3])
def test_adjust_multiplies_the_smoothing(bandwidth, rng):
    data = rng.normal(size=2000)
    plain, wide = (KDE(data, bandwidth=bandwidth, adjust=adjust) for adjust in (1, 3))
    assert wide.bandwidth == pytest.approx(3 * plain.bandwidth)
    assert wide.pdf(0) < 0.9 * plain.pdf(0)


def test_small_counts_make_no_point_masses(rng):
    assert not any(KDE(rng.normal(44, 5.5, 340).round(1)).atoms for _ in range(150))


def test_a_steep_onset_in_whole_numbers_is_followed_at_ten_million_rows(rng):
    fast, slow, size = stats.lognorm(0.5, scale=2), stats.lognorm(0.7, scale=80), 10**7
    edges = np.arange(3000) + 0.5
    exact = 0.6 * fast.cdf(edges) + 0.4 * slow.cdf(edges)
    counts = rng.multinomial(size, np.diff(exact, prepend=0))
    kde = KDE(edges - 0.5, counts=counts, discrete=False)
    assert abs(kde.cdf(edges) - exact).max() < 1.36 / size**0.5


def test_chance_is_not_taken_for_scatter_among_the_cells_of_many_rows():
    for seed in range(30):
        rows = np.random.default_rng(seed).normal(size=10**6)
        assert describe(as_source(rows).summary).plain
