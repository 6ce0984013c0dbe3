"""The loops over a mixture's parts, against SciPy's densities and a plain step of EM."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from fastkde._engine.mixtures import Parts, Prior, improve, log_densities, prepared
from fastkde._engine.part_grid import parts_on_grid
from fastkde._engine.stacking import stacking_weights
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
def test_densities_and_one_step_of_em(width, rng):
    parts, rows, codes = (
        random_parts(rng, 40, width),
        rng.normal(size=(700, width)),
        rng.integers(3, size=(1, 700)),
    )
    joint, weights = terms(parts, rows) * parts.levels[:, codes[0]], rng.random(700)
    assert_allclose(log_densities(prepared(parts), rows.T, codes, 1), np.log(joint.sum(axis=0)))
    improve(rows.T, codes, weights, parts, Prior(np.zeros(width), 0.0, np.zeros(3), 0.0), 1, 0.0)
    for k, shares in enumerate(weights * joint / joint.sum(axis=0)):
        assert parts.weights[k] == pytest.approx(shares.sum() / weights.sum())
        assert_allclose(parts.means[k], np.average(rows, 0, shares), atol=1e-6)
        assert_allclose(parts.covariances[k], np.cov(rows.T, aweights=shares, ddof=0), atol=1e-6)
        assert_allclose(
            parts.levels[k, :3], np.bincount(codes[0], shares) / shares.sum(), atol=1e-6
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
    logs = stats.norm.logpdf(x, [[0], [4], [9]])
    assert_allclose(stacking_weights(logs, np.ones(5000)), [0.7, 0.3, 0], atol=0.02)
