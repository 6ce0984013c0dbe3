import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastkde import KDE
from fastkde._data.intake import as_matrix
from fastkde._engine import scan, search, tiles
from fastkde._engine.compile import ABSENT, frozen

SHAPES = {
    "random": lambda r, n: r.standard_cauchy(n),
    "falling": lambda r, n: -np.arange(n, dtype=float),
    "constant": lambda r, n: np.ones(n),
    "mostly tied": lambda r, n: (r.random(n) < 0.1) * 1.0,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_sorting_and_searching_match_numpys(shape, rng, monkeypatch):
    monkeypatch.setattr(scan, "LONGEST_SORT", 1 << 18)
    values = frozen(SHAPES[shape](rng, 1_100_001))
    ordered = np.sort(values)
    assert_array_equal(scan.sort(values, ABSENT, 3)[0], ordered)
    assert_array_equal(scan.sort(values, 2 * values, 3), [ordered, 2 * ordered])
    x = np.r_[values[:999], rng.normal(size=999), -np.inf, np.inf]
    assert_array_equal(search.searched(search.guide_to(ordered, 999), x), ordered.searchsorted(x))


def test_picked_rows_are_those_of_fixed_ranks(rng):
    rows = rng.normal(size=(9000, 2)).round(1)
    places, ranks = rows @ [1, np.pi], np.random.default_rng(1).choice(9000, 500, replace=False)
    picked = as_matrix(rows, None, "raise", None).picked(places, 500)[0]
    assert_array_equal(picked, rows[np.argsort(places)[np.sort(ranks)]])


@pytest.mark.parametrize("width", [2, 3, 5])
def test_tiles_of_many_rows_sum_as_those_of_few_do(width, rng, monkeypatch):
    rows = rng.standard_t(3, (9000, width))
    expected = KDE(rows, bandwidth=0.2).logpdf(3 * rows[:50])
    monkeypatch.setattr(tiles, "TREE_ROWS", 2000)
    assert_allclose(KDE(rows, bandwidth=0.2).logpdf(3 * rows[:50]), expected, 1e-8)
