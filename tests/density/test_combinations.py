"""Every combination of options gives a proper, self-consistent distribution."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastkde import KDE
from tests.naive import KERNELS

DOMAINS = [
    {},
    {"bounds": (0, None)},
    {"bounds": (0, 1)},
    {"bounds": None, "transform": None, "atoms": None},
    {"period": 1},
    {"transform": "log"},
    {"transform": "log", "bounds": (None, 1)},
    {"transform": "asinh", "bounds": (0, 1)},
    {"transform": "logit"},
]
CASES = list(
    itertools.product(DOMAINS, ["auto", "sj", 0.15], [False, True], ["plain", "atom", "rounded"])
)


@pytest.mark.parametrize(("domain", "bandwidth", "adaptive", "ties"), CASES, ids=str)
def test_the_methods_agree(domain, bandwidth, adaptive, ties):
    rng = np.random.default_rng(CASES.index((domain, bandwidth, adaptive, ties)))
    data = rng.beta(rng.choice([0.7, 1, 3]), 2, rng.choice([6, 60, 600]))
    options = {"kernel": rng.choice(["gaussian"] * 4 + KERNELS).item(), **domain}
    if ties == "atom":
        data[: data.size // 3], options["atoms"] = 0.25, [0.25]
    elif ties == "rounded":
        data = np.floor(data * 20) / 20 + 0.025
    weights = rng.random(data.size) if rng.random() < 0.5 else None
    kde = KDE(data, bandwidth=bandwidth, adaptive=adaptive, weights=weights, **options)

    x, y = kde.grid()
    assert np.trapezoid(y, x) == pytest.approx(1, abs=1e-3)
    assert_allclose(y, kde.pdf(x), atol=1e-3 * y.max())
    assert_allclose(np.exp(kde.logpdf(x)), kde.pdf(x), rtol=1e-7, atol=1e-300)
    below = kde.cdf(x)
    assert np.diff(below).min() > -1e-10
    away = (abs(x[1:] - 0.25) > 0.01) & (x[1:] < x[-1])
    assert_allclose(np.cumsum(np.diff(x) * (y[1:] + y[:-1]) / 2)[away], below[1:][away], atol=4e-3)

    levels = np.linspace(0.001, 0.999, 41)
    quantiles = kde.ppf(levels)
    smooth = ~np.isin(quantiles, [atom.value for atom in kde.atoms])
    assert_allclose(kde.cdf(quantiles)[smooth], levels[smooth], atol=1e-8)
    assert (kde.cdf(quantiles) >= levels - 1e-8).all()
    draws = kde.sample(4000, rng=0)
    assert_allclose((draws[:, None] <= quantiles).mean(axis=0), kde.cdf(quantiles), atol=0.035)

    inner, step = quantiles[smooth][3:-3], 1e-8
    slopes = (kde.pdf(inner + step) - kde.pdf(inner - step)) / (2 * step)
    assert_allclose(kde.derivative(inner), slopes, rtol=1e-3, atol=1e-4 * y.max())
    if not kde.atoms:
        assert sum(kde.cdf(b) - kde.cdf(a) for a, b in kde.hdr(0.8)) == pytest.approx(0.8, abs=2e-3)
    assert_allclose(pickle.loads(pickle.dumps(kde)).pdf(x), kde.pdf(x), rtol=1e-12)
