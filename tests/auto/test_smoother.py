"""The compiled local-likelihood smoother against its definition and a plain twin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastkde import KDE
from fastkde._auto import ladder, smoothing
from fastkde._engine import local_fit
from fastkde._engine.compile import frozen
from tests import naive

NODES, RUNG = 200, 1
BANDWIDTH = ladder.BANDWIDTHS[RUNG]


def one_rung(data, before, boundaries=(-np.inf, np.inf)):
    """The log of the local fit over a flat start, and the change that the rung adopts."""
    table, current = np.zeros((local_fit.TABLE_ROWS, NODES)), np.zeros((2, NODES))
    ones, change = frozen(np.ones(data.size)), np.zeros((2, NODES))
    for row in (local_fit.ROWS, local_fit.SQUARES):
        local_fit.bin_rows(frozen(np.sort(data)), ones, 0.0, 1.0, table[row])
    limits, taps = tuple(map(float, boundaries)), ladder._TAPS[RUNG]
    local_fit.compare(table, current, taps, BANDWIDTH, limits, np.log(before), ladder.EDGE_RULE)
    local_fit.adopt(table, ladder._WINDOWS[RUNG], ladder.MARGIN, 4.0, current, change)
    return table[local_fit.LOG], np.convolve(change[0], [1 / 6, 4 / 6, 1 / 6], "same")


@pytest.mark.parametrize("low", [-np.inf, 60])
def test_the_fit_maximises_the_local_likelihood(low, rng):
    data = rng.normal(70, 8, 20_000)
    data, nodes = data[data > low], np.array([60, 61, 63, 70, 80])
    expected = [naive.local_likelihood(data, node, BANDWIDTH, low) * data.size for node in nodes]
    assert_allclose(100 * np.exp(one_rung(data, 100, (low, np.inf))[0][nodes]), expected, rtol=0.01)


@pytest.mark.parametrize("bump", [0, 220, 300, 900])
def test_a_rung_adopts_what_its_twin_does(bump, rng):
    data = np.r_[rng.uniform(0, NODES, 50 * NODES), rng.normal(100, 3, bump)]
    nodes = np.arange(ladder.MARGIN, NODES - ladder.MARGIN)
    expected = naive.smoother_rung(data, nodes * 1.0, BANDWIDTH, 50, 4, local_fit)
    assert_allclose(one_rung(data, 50)[1][nodes][20:-20], expected[20:-20], atol=0.02)
    assert (expected.max() > 0.2) == (bump > 0)


def test_a_transforms_score_is_less_than_its_fit_to_the_same_rows(rng, monkeypatch):
    scores, smooth = [], smoothing.smooth

    def recorded(*arguments):
        scores.append(smooth(*arguments))
        return scores[-1]

    monkeypatch.setattr("fastkde._auto.automatic.smooth", recorded)
    data = rng.normal(size=1000)
    KDE(data)
    # A smooth hump has a few degrees of freedom, and each is charged more than once.
    assert 4 < scores[0].density.logpdf(data).sum() - scores[0].score < 30
