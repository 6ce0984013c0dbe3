"""The compiled likelihoods against SciPy's, and Newton's climb against a known maximum."""

import numpy as np
import pytest
from scipy import stats

from fastkde._parametric.likelihood import STANDARD, climb, log_likelihoods
from fastkde._parametric.points import as_points


@pytest.mark.parametrize("step", [0, 0.01, 0.4, 3])
@pytest.mark.parametrize("shape", [0.3, 1, 7])
@pytest.mark.parametrize("family", STANDARD, ids=lambda family: family.name)
def test_likelihoods_are_scipys(family, shape, step, rng):
    arguments = *(shape, 0.4)[: family.numargs], 1.3, 2.0
    x, weights = family.ppf(np.linspace(0.002, 0.998, 99), *arguments), rng.random(99)
    if step:
        x, (cdf, sf) = step * np.rint(x / step), (family(*arguments).cdf, family(*arguments).sf)
        lows, highs = x - step / 2, x + step / 2
        masses = np.where(cdf(lows) < 0.5, cdf(highs) - cdf(lows), sf(lows) - sf(highs))
        logs = np.log(masses / step)
    else:
        x = np.maximum(x, family.support(*arguments)[0] + 1e-9)
        logs = family.logpdf(x, *arguments)
    found = log_likelihoods(family, arguments, as_points(x, weights, step))[0]
    assert found == pytest.approx(logs @ weights, abs=2e-3 if step else 1e-6)


def test_a_climb_stops_at_the_maximum_or_at_its_bound(rng):
    x = rng.normal(3, 2, 500)
    points = as_points(x, np.ones(500))
    for most, scale in ((5, x.std()), (0, 1)):
        bounds = [(None, None), (-5, most)]
        found = climb(stats.norm, lambda v: (v[0], np.exp(v[1])), (-4, -1), bounds, points)
        assert found == pytest.approx([x.mean(), scale], abs=3e-3)
