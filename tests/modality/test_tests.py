import numpy as np
import pytest

from fastkde import modality_test
from fastkde._modality.api import METHODS
from tests import naive
from tests.datasets import COLUMNS, REFERENCE, load


def statistic(data, method, modes=1):
    return modality_test(data, method, modes=modes, ties="keep", resamples=1).statistic


@pytest.mark.parametrize("key", COLUMNS)
def test_statistics_match_brute_force(key):
    data, exact = load(key), REFERENCE[key]["exact"]
    assert [statistic(data, "silverman", k) for k in (1, 2, 3)] == pytest.approx(
        exact["bw_crit"], rel=1e-4
    )
    assert [statistic(data, "excess_mass", k) for k in (1, 2)] == pytest.approx(
        exact["excess_mass"], rel=1e-10
    )


@pytest.mark.parametrize("modes", [1, 2])
def test_excess_mass_is_its_definition(modes, rng):
    for _ in range(5):
        data = rng.normal(size=9)
        assert statistic(data, "excess_mass", modes) == pytest.approx(
            naive.excess_mass(data, modes)
        )


@pytest.mark.parametrize("width", [1, 2, 5])
def test_the_runt_is_that_of_scipys_tree(width, rng):
    for _ in range(10):
        rows = rng.normal(size=(150, width)) + 4 * rng.integers(2, size=(150, 1))
        assert statistic(rows, "runt") == naive.runt(rows / rows.std(axis=0))


@pytest.mark.parametrize("size", [400, 50_000])
@pytest.mark.parametrize("method", METHODS)
def test_two_clusters_are_detected_reproducibly(method, size, rng):
    data = (rng.normal(size=size) + 12 * (np.arange(size) % 2)).round(1)
    result = modality_test(data, method, resamples=199, rng=1)
    assert 0 < result.pvalue < 0.03
    assert modality_test(data[::-1], method, resamples=199, rng=1) == result


@pytest.mark.parametrize("method", ["excess_mass", "silverman", "mode_existence"])
def test_the_number_of_modes_can_be_stepped_up(method, rng):
    data = rng.normal(size=900) + 6 * rng.integers(3, size=900)
    pvalues = [modality_test(data, method, modes=k, resamples=199, rng=0).pvalue for k in (2, 3)]
    assert pvalues[0] < 0.02 < pvalues[1]


@pytest.mark.parametrize("method", ["excess_mass", "mode_existence", "runt"])
def test_flat_data_is_rarely_rejected(method, rng):
    pvalues = [
        modality_test(rng.random(150), method, resamples=39, rng=rng).pvalue for _ in range(150)
    ]
    assert np.mean(np.array(pvalues) <= 0.05) < 0.1


def test_each_mode_gets_a_pvalue():
    result = modality_test(load("trimodal500.csv:x"), "mode_existence", modes=2, rng=0)
    sure = [mode.location for mode in result.each_mode if mode.pvalue < 0.05]
    assert sure == pytest.approx([-9.8, -0.4, 7.2], abs=0.3)


def test_the_runt_test_works_in_several_dimensions(rng):
    rows = rng.normal(size=(300, 3))
    assert modality_test(rows, "runt", resamples=99, rng=0).pvalue > 0.3
    rows[:150] += 6
    assert modality_test(rows.round(1), "runt", resamples=99, rng=0, null="normal").pvalue == 0.01


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("data", [[0, 0, 0, 1], [0, 100] * 30, [1, 2, 3, 1e12]])
def test_degenerate_samples_give_a_pvalue(method, data):
    assert 0 < modality_test(data, method, resamples=9, rng=0).pvalue <= 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "map"}, "'runt'"),
        ({"method": "dip", "modes": 2}, "only modes=1"),
        ({"resamples": 0}, "resamples"),
        ({"rng": "a"}, "rng"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        modality_test(range(9), **options)


def test_two_point_masses_both_exist():
    assert modality_test([0, 100] * 200, "mode_existence", rng=0).pvalue < 0.01
