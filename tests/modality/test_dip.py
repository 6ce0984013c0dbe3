import diptest
import numpy as np
import pytest
from scipy import stats

from fastkde import dip_test
from fastkde._engine import dip_cells
from fastkde._engine.compile import frozen
from fastkde._engine.dip import dip
from fastkde._modality.dip import uniform_pvalue
from tests import naive
from tests.datasets import COLUMNS, REFERENCE, load


@pytest.mark.parametrize("key", COLUMNS)
def test_the_textbook_test_matches_r(key):
    result, reference = dip_test(load(key), ties="keep"), REFERENCE[key]["dip"]
    assert result.statistic == pytest.approx(reference["statistic"], abs=1e-12)
    assert result.pvalue == pytest.approx(reference["p_value"], abs=0.02)
    assert result.modal_interval == pytest.approx(reference["modal_interval"])


@pytest.mark.parametrize("size", [4, 5, 7, 12, 20])
def test_the_dip_is_the_distance_to_the_nearest_unimodal_distribution(size, rng):
    for data in (rng.random(size), rng.normal(size=size) + 6 * rng.integers(2, size=size)):
        assert dip_test(data).statistic == pytest.approx(naive.dip(data), abs=1e-8)


def test_the_dip_matches_the_diptest_package(rng):
    for size in [*rng.integers(4, 3000, 200), 100_000, 1_200_000]:
        data = (rng.normal(size=size) + rng.integers(4) * rng.integers(2, size=size)).round(
            rng.integers(1, 12)
        )
        expected = diptest.dipstat(data, allow_zero=False)
        assert dip_test(data, ties="keep").statistic == pytest.approx(expected, abs=1e-12)


def test_spreading_is_the_dip_of_evenly_spread_values(rng):
    data = (rng.normal(size=900) + 3 * rng.integers(2, size=900)).round()
    values, counts = np.unique(data, return_counts=True)
    spread = np.concatenate(
        [v + (np.arange(c) + 0.5) / c - 0.5 for v, c in zip(values, counts, strict=True)]
    )
    assert dip_test(data).statistic == pytest.approx(diptest.dipstat(spread), abs=1e-12)


@pytest.mark.parametrize("size", [2000, 300_000])
def test_rounding_neither_makes_nor_hides_modes(size, rng):
    normal, coin = rng.normal(size=size), rng.random(size)
    for data in (
        normal.round(1),
        np.where(coin < 0.98, (2 * normal).round(), (2 * normal).round(1)),
    ):
        assert dip_test(data).pvalue > 0.3
    for data in ((normal + 8 * (coin < 0.5)).round(1), 100 * (coin < 0.5)):
        assert 0 < dip_test(data).pvalue < 1e-6


@pytest.mark.parametrize("size", [10, 150, 2000])
def test_pvalues_are_uniform_under_the_null(size, rng):
    assert (
        stats.kstest([dip_test(rng.random(size)).pvalue for _ in range(1500)], "uniform").pvalue
        > 0.001
    )


def test_pvalues_are_continuous_in_n():
    sizes = np.geomspace(20, 1e8, 2000)
    assert abs(np.diff([uniform_pvalue(0.4 / np.sqrt(n), n) for n in sizes])).max() < 0.003


@pytest.mark.parametrize(("data", "message"), [([1, 2, 3], "too few"), ([1] * 9, "constant")])
def test_untestable_data_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        dip_test(data)


@pytest.mark.parametrize("seed", range(40))
def test_the_dip_by_cells_is_that_of_the_sorted_rows(seed, monkeypatch):
    monkeypatch.setattr(dip_cells, "FEWEST_ROWS", 0)
    monkeypatch.setattr(dip_cells, "CELL_SHARE", 1.5)
    monkeypatch.setattr(dip_cells, "MOST_SHARE", 1.0)
    monkeypatch.setattr(dip_cells, "MOST_READINGS", 30)
    rng = np.random.default_rng(seed)
    data = rng.normal(size=60_000) if seed % 2 else rng.random(60_000)
    data += (seed % 5) / 2 * (rng.random(data.size) < 0.3)
    data[: seed % 3 * 20] = data[0]
    found, read = dip_cells.dip_by_cells(frozen(data), (data.min(), data.max()), None)
    assert found == pytest.approx(dip(frozen(np.sort(data))), rel=1e-12)
    assert read.size < data.size
