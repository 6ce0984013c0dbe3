"""The compiled fit and its table, against plain twins."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate

from bench.densities import GROUPED, MARRON_WAND, OTHERS
from fastkde import KDE
from fastkde._column import scales
from fastkde._column.constants import CONSTANTS, TUNED
from fastkde._column.estimate import estimate_sorted
from fastkde._column.fit import NO_SUMS, STEPS, workspace
from fastkde._column.plan import Request
from fastkde._density.curve import Curve
from fastkde._density.mixture import Mixture
from fastkde._density.quantiles import highest_density_region, ppf
from tests import naive

TRUTHS = MARRON_WAND | OTHERS | GROUPED
SHAPES = ["Bimodal", "Claw", "gamma(2)", "t(3)", "three groups"]


def fitted(rows, request):
    """The job, the edges, the hypotheses and the states of a fit."""
    rows = np.sort(rows)
    job = estimate_sorted((rows, rows, NO_SUMS, NO_SUMS), float(rows.size), request).job
    _, edges, hypotheses, states, _ = workspace()
    return job, edges[0, : job["cells"] + 1], hypotheses[0], states[: job["cells"]]


@pytest.mark.parametrize("name", [*SHAPES, "Cauchy", "chi2(1)", "two boxes"])
@pytest.mark.parametrize("size", [5, 300, 30_000])
def test_the_cells_count_the_rows_and_widen_slowly(name, size, rng):
    rows = TRUTHS[name].draw(size, rng)
    _, edges, *_ = fitted(rows, Request())
    below = [np.sort(rows).searchsorted(edges["place"], side) for side in ("left", "right")]
    assert_allclose(edges["count"][:-1], np.diff(np.mean(below, axis=0)), atol=1e-9)
    assert abs(np.diff(np.log(np.diff(edges["place"])))).max() < np.log(2.6)


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("lane", [scales.PLAIN, scales.BOLD, scales.STIFF, scales.HEAVY])
def test_each_lane_is_the_dense_smoother_on_its_scale(name, lane, rng):
    rows = TRUTHS[name].draw(400, rng)
    job, edges, hypotheses, states = fitted(rows, Request(rows.min() - 1e-3, rows.max() + 1e-3))
    assert (edges["boost"][:-1] == 1).all()
    x, own = edges["place"], {field: hypotheses[field][lane] for field in hypotheses.dtype.names}
    if own["kind"] == scales.ASINH:
        x = np.arcsinh((x - own["centre"]) * own["unit"])
    elif own["kind"] == scales.LOG:
        x = np.log(x - own["low"]) if own["side"] > 0 else -np.log(own["high"] - x)
    z = (x - own["mean"]) * own["precision"]
    own["drift"] = CONSTANTS.global_start * (job["worth"] / 1000) ** CONSTANTS.global_start_growth
    levels, variances = naive.smoothed_counts(
        edges["count"][:-1], np.diff(z), z[0], own, TUNED, STEPS
    )
    assert_allclose(states["level"][:, lane], levels, atol=2e-3)
    assert_allclose(states["variance"][:, lane], variances, rtol=1e-2)


@pytest.mark.parametrize("name", [*SHAPES, "uniform", "Pareto(1.5)"])
def test_a_table_gives_what_general_code_finds_from_its_heights(name, rng):
    curve = KDE(TRUTHS[name].draw(2000, rng))._model.density
    assert isinstance(curve, Curve)
    general, levels = Mixture([curve], [1.0]), np.array([1e-4, 0.03, 0.5, 0.9, 0.9999])
    x = ppf(curve, levels, 1e-8)
    assert_allclose(x, ppf(general, levels, 1e-10), rtol=1e-7)
    knots = curve.table["place"]
    for low, high in pairwise(x):
        inner = knots[(knots > low) & (knots < high)]
        mass = integrate.quad(
            lambda at: curve.pdf(np.array([at]))[0], low, high, points=inner, limit=999
        )
        assert np.diff(curve.cdf(np.array([low, high]))) == pytest.approx(mass[0], rel=1e-7)
    (own, level), (found, expected) = (highest_density_region(d, 0.8) for d in (curve, general))
    assert level == pytest.approx(expected, rel=1e-4)
    assert_allclose(curve.cdf(own.ravel()), curve.cdf(found.ravel()), atol=1e-3)


@pytest.mark.parametrize("name", ["Bimodal", "lognormal(2)", "Cauchy", "chi2(1)", "beta(2, 5)"])
def test_what_is_reported_as_the_transform_is_accepted(name, rng):
    rows = TRUTHS[name].draw(3000, rng)
    kde, x = KDE(rows), np.quantile(rows, [0.2, 0.5, 0.8])
    for bandwidth in ("auto", kde.bandwidth):
        again = KDE(rows, transform=kde.transform, bandwidth=bandwidth)
        assert again.transform == kde.transform
        assert_allclose(again.pdf(x), kde.pdf(x), rtol=0.15)


def test_adjust_changes_the_detail_gradually(rng):
    rows, x = TRUTHS["Claw"].draw(600, rng), np.linspace(-2.5, 2.5, 500)
    curves = [KDE(rows, adjust=adjust).pdf(x) for adjust in (0.25, 0.5, 0.99, 1, 1.01, 2, 4)]
    roughness = [abs(np.diff(curve)).sum() for curve in curves]
    assert (
        roughness[0] > 1.2 * roughness[1] > 1.44 * roughness[3] > 1.7 * roughness[5] > roughness[6]
    )
    assert_allclose(curves[2], curves[3], atol=0.02)
    assert_allclose(curves[4], curves[3], atol=0.02)
