"""What `find_modes` says, and that the tests keep their level."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import fastkde
from bench.modality import ONE_MODE
from fastkde import find_modes, modality_test
from tests.datasets import latencies, load


@pytest.mark.parametrize("size", [3000, 300_000])
@pytest.mark.parametrize("hits", [(10, 0.3), (2, 0.5)])
def test_cache_hits_and_misses_are_two_modes(hits, size, rng):
    data = latencies(rng, size, *hits)
    for modes in (find_modes(data), find_modes(data.round())):
        assert (len(modes), modes.scale) == (2, "log")
        assert modes[1].share == pytest.approx(0.4, abs=0.03)
        assert modes.verdict.startswith("2 modes on a log scale")
        assert modes.plot(Figure().add_subplot(), histogram=True).get_xscale() in (
            "log",
            "function",
        )


def test_the_classic_data():
    stamps, galaxies = (
        find_modes(load("stamps.csv:thickness")),
        find_modes(load("galaxies.csv:velocity")),
    )
    assert len(find_modes(load("acidity.csv:acidity"))) == 2
    assert len(stamps) >= 2
    assert len(stamps.candidates) >= 2
    assert all(mode.pvalue > 0.05 for mode in stamps.candidates)
    assert galaxies[0].location == pytest.approx(9700, abs=200)


def test_a_near_miss_is_named_with_its_pvalue():
    modes = find_modes(load("galaxies.csv:velocity"), alpha=0.005)
    assert "no sure sign of a second mode; a possible one at 9,7" in modes.verdict
    assert f"p = {modes.candidates[0].pvalue:.2g}" in modes.verdict


@pytest.mark.parametrize("data", [np.arange(1000), np.tile(np.arange(24), 50)])
def test_even_data_are_flat(data):
    assert find_modes(data).verdict == "Flat."


@pytest.mark.parametrize("name", ["steep step", "spike on a plateau", "shoulder"])
def test_steps_and_shoulders_make_few_false_modes(name, rng):
    counts = [len(find_modes(ONE_MODE[name].draw(2000, rng), scale="linear")) for _ in range(60)]
    assert np.count_nonzero(np.array(counts) > 1) <= 7  # the 1% point, at a level of 5%


def test_the_location_interval_holds_the_peak(rng):
    intervals = np.array(
        [find_modes(rng.gamma(4, size=1000))[0].location_interval for _ in range(50)]
    )
    assert np.mean((intervals[:, 0] < 3) & (intervals[:, 1] > 3)) >= 0.9
    assert np.diff(intervals).mean() < 2.5


def test_a_gap_that_was_ignored_is_named(rng):
    data = rng.normal(size=1_000_000)
    said = repr(fastkde.profile({"x": data[abs(data - 0.3) > 0.005]}))
    assert "The dip test sees a gap at 0.3" in " ".join(said.split())


@pytest.mark.parametrize(
    ("method", "draw"),
    [
        ("hall_york", lambda rng: rng.normal(size=2000)),
        ("silverman", lambda rng: rng.standard_cauchy(200)),
        ("excess_mass", lambda rng: rng.normal(size=150).repeat(2)),
        ("mode_existence", lambda rng: (rng.normal(67, 4, 500).round() * 2.54).round()),
    ],
)
def test_tests_keep_their_level(method, draw, rng):
    pvalues = [modality_test(draw(rng), method, resamples=39, rng=rng).pvalue for _ in range(40)]
    assert np.count_nonzero(np.array(pvalues) <= 0.05) <= 6  # the 1% point, at a level of 5%


def test_a_rounded_spike_on_a_plateau_is_one_mode(rng):
    results = [
        find_modes(ONE_MODE["spike on a plateau"].draw(2000, rng).round(1)) for _ in range(20)
    ]
    assert (
        sum(
            [(m.location, m.count) for m in modes] == [(pytest.approx(0.5, abs=0.02), 2000)]
            for modes in results
        )
        >= 17
    )


def test_an_exact_value_has_its_own_share():
    values = np.repeat([2.7, 2.8, 2.9, 3.0, 147.5], [10, 12, 3, 3, 1])
    assert "exactly 2.8 (41%)" in fastkde.find_modes(values).verdict


def test_two_rows_are_no_mode():
    assert len(fastkde.find_modes(np.r_[np.random.default_rng(0).normal(size=300), 50, 50.01])) == 1


def test_a_peak_beside_a_point_mass_lies_on_the_log_axis():
    budgets = np.r_[np.random.default_rng(0).gamma(0.5, 9e7, 3000) + 400, np.zeros(60)]
    assert 1e7 < fastkde.find_modes(budgets)[-1].location < 1e8
