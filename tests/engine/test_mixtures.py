"""The loops over a mixture's parts, against SciPy's densities and a plain step of EM."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from fastkde._engine.em import Prior, Room
from fastkde._engine.mixtures import Parts, Tiles, log_densities, prepared, tiled
from fastkde._engine.part_grid import parts_on_grid
from fastkde._engine.stacking import stacking_weights
from fastkde._parametric.mixture_search import expect, maximise
from fastkde._table.cutting import rough_masses, total_mass


def random_parts(rng, count, width):
    roots = rng.normal(size=(count, width, 2 * width))
    levels = np.c_[rng.dirichlet(np.ones(3), count), np.ones(count)]
    return Parts(
        rng.dirichlet(np.ones(count)),
        rng.normal(size=(count, width)),
        roots @ roots.transpose(0, 2, 1) / width,
        levels,
    )


def terms(parts, rows):
    return np.array(
        [w * stats.multivariate_normal(m, c).pdf(rows) for w, m, c, _ in zip(*parts, strict=True)]
    )


@pytest.mark.parametrize("width", [1, 2, 3, 6])
@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-7), (np.float32, 1e-4)])
def test_densities_and_one_step_of_em(width, dtype, error, rng):
    parts, rows, codes = (
        random_parts(rng, 90, width),
        rng.normal(size=(700, width)),
        rng.integers(3, size=(1, 700)),
    )
    joint, weights = terms(parts, rows) * parts.levels[:, codes[0]], rng.random(700)
    logs = log_densities(prepared(parts, dtype), rows.T, codes)
    assert_allclose(logs, np.log(joint.sum(axis=0)), error)
    tiles = Tiles(tiled(rows.T, dtype), tiled(codes, np.int32))
    prior = Prior(0.0, 0.0, 0.0, 1e-15, np.zeros(width), np.zeros(3), np.array([0, 3]))
    room = Room.of(90, tiles, 4)
    expect(tiles, tiled(weights[None], dtype).ravel(), 3, len(tiles.values), parts, prior, room)
    maximise(700.0, 0.0, prior, parts, room)
    for k, shares in enumerate(weights * joint / joint.sum(axis=0)):
        assert parts.weights[k] == pytest.approx(shares.sum() / weights.sum(), 10 * error)
        assert_allclose(parts.means[k], np.average(rows, 0, shares), atol=10 * error)
        assert_allclose(
            parts.covariances[k], np.cov(rows.T, aweights=shares, ddof=0), atol=10 * error
        )
        assert_allclose(
            parts.levels[k, :3], np.bincount(codes[0], shares) / shares.sum(), atol=10 * error
        )


@pytest.mark.parametrize("width", [1, 2, 3])
def test_parts_on_a_grid(width, rng):
    parts, axes = (
        random_parts(rng, 5, width),
        [np.sort(rng.normal(0, 3, 11 + i)) for i in range(width)],
    )
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    expected = terms(parts, points.reshape(-1, width)).sum(axis=0)
    assert_allclose(parts_on_grid(parts, axes).ravel(), expected, atol=1e-6)


def test_the_mass_within_limits(rng):
    parts, limits = random_parts(rng, 3, 3), [(0, np.inf), (-2, 2), (-np.inf, 1)]
    lows, highs = np.transpose(limits)
    expected = sum(
        w * stats.multivariate_normal(m, c).cdf(highs, lower_limit=lows)
        for w, m, c, _ in zip(*parts, strict=True)
    )
    rough = parts.weights * rough_masses(parts, limits)
    assert rough.sum() == pytest.approx(expected, rel=0.1)
    assert total_mass(parts, limits, rough) == pytest.approx(expected, rel=2e-3)


def test_stacking_finds_the_shares_of_a_mixture(rng):
    x = rng.normal(size=5000) + 4 * (rng.random(5000) < 0.3)
    table = stats.norm.pdf(x, [[0], [4], [9]]).astype(np.float32)
    assert_allclose(stacking_weights(table, np.ones(5000), np.zeros(3)), [0.7, 0.3, 0], atol=0.02)
