"""Known densities to measure estimates against."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from scipy import stats


class Blend:
    """A mixture of frozen SciPy distributions."""

    def __init__(self, *weighted):
        self.weights = np.array(weighted[::2], float) / sum(weighted[::2])
        self.parts = weighted[1::2]

    def draw(self, size, rng):
        counts = rng.multinomial(size, self.weights)
        draws = [part.rvs(n, random_state=rng) for part, n in zip(self.parts, counts, strict=True)]
        return rng.permutation(np.concatenate(draws))

    def pdf(self, x):
        return sum(w * part.pdf(x) for w, part in zip(self.weights, self.parts, strict=True))

    @cache  # noqa: B019 (the blends live as long as the program)
    def quadrature(self, size=4000):
        """Points and weights that turn a sum into an expectation under this density."""
        levels = (np.arange(size) + 0.5) / size
        points = np.concatenate([part.ppf(levels) for part in self.parts])
        return points, np.repeat(self.weights / size, size)

    @cache  # noqa: B019
    def tail_quadrature(self, size=3000):
        """The same with points that crowd into the tails, and the density at each."""
        steps = np.arange(2 * size + 1) / (2 * size)
        levels = steps**3 / (steps**3 + (1 - steps) ** 3)
        points = np.concatenate([part.ppf(levels[1::2]) for part in self.parts])
        weights = np.outer(self.weights, np.diff(levels[::2])).ravel()
        heights = self.pdf(points)
        usable = (heights > 0) & np.isfinite(heights)
        return points[usable], weights[usable], heights[usable]


def _marron_wand():
    mixtures = json.loads((Path(__file__).parent / "marron_wand.json").read_text())["mixtures"]
    for mixture in mixtures:
        parts = zip(mixture["weights"], mixture["means"], mixture["sds"], strict=True)
        blend = Blend(*(item for w, mean, sd in parts for item in (w, stats.norm(mean, sd))))
        blend.modes = mixture["n_modes"]
        yield mixture["name"], blend


MARRON_WAND = dict(_marron_wand())

#: Not normal mixtures: skewed, bounded, heavy-tailed and multi-scale. The defaults were tuned here.
OTHERS = {
    "exponential": Blend(1, stats.expon()),
    "uniform": Blend(1, stats.uniform()),
    "half-normal": Blend(1, stats.halfnorm()),
    "gamma(2)": Blend(1, stats.gamma(2)),
    "chi2(1)": Blend(1, stats.chi2(1)),
    "lognormal(0.5)": Blend(1, stats.lognorm(0.5)),
    "lognormal(2)": Blend(1, stats.lognorm(2)),
    "Pareto(1.5)": Blend(1, stats.pareto(1.5)),
    "beta(2, 5)": Blend(1, stats.beta(2, 5)),
    "beta(0.5, 0.5)": Blend(1, stats.beta(0.5, 0.5)),
    "triangular": Blend(1, stats.triang(0.3)),
    "Laplace": Blend(1, stats.laplace()),
    "logistic": Blend(1, stats.logistic()),
    "t(3)": Blend(1, stats.t(3)),
    "Cauchy": Blend(1, stats.cauchy()),
    "Gumbel": Blend(1, stats.gumbel_r()),
    "two lognormals": Blend(2, stats.lognorm(0.4), 1, stats.lognorm(0.3, scale=30)),
    "spike on a slab": Blend(1, stats.laplace(3, 0.01), 3, stats.uniform(0, 10)),
    "two boxes": Blend(1, stats.uniform(0, 1), 1, stats.uniform(2, 3)),
    "decay and bump": Blend(3, stats.expon(), 1, stats.logistic(5, 0.2)),
}

#: Groups with empty valleys between them. The defaults were tuned here too.
GROUPED = {
    "five groups": Blend(*(item for i in range(5) for item in (1, stats.norm(10 * i)))),
    "three groups": Blend(5, stats.norm(9, 1.5), 6, stats.norm(21, 1.7), 3, stats.norm(44, 2.5)),
    "two satellites": Blend(
        1, stats.norm(-8, 0.3), 10, stats.logistic(0, 0.8), 1, stats.norm(9, 0.6)
    ),
    "ages": Blend(8, stats.norm(95, 4), 5, stats.norm(165, 6), 5, stats.norm(1080, 60)),
}

#: Kept out of tuning, to show whether the figures carry over.
UNSEEN = {
    "Weibull(0.7)": Blend(1, stats.weibull_min(0.7)),
    "Weibull(3)": Blend(1, stats.weibull_min(3)),
    "Rayleigh": Blend(1, stats.rayleigh()),
    "inverse gamma(2)": Blend(1, stats.invgamma(2)),
    "F(5, 4)": Blend(1, stats.f(5, 4)),
    "log-uniform": Blend(1, stats.loguniform(1, 1e4)),
    "beta(5, 1)": Blend(1, stats.beta(5, 1)),
    "semicircle": Blend(1, stats.semicircular()),
    "truncated normal": Blend(1, stats.truncnorm(-1, 2)),
    "skew-normal(8)": Blend(1, stats.skewnorm(8)),
    "trapezoid": Blend(1, stats.trapezoid(0.2, 0.7)),
    "Levy": Blend(1, stats.levy()),
    "two Cauchy": Blend(1, stats.cauchy(-5), 1, stats.cauchy(5, 0.3)),
    "three gammas": Blend(1, stats.gamma(3), 1, stats.gamma(40, scale=0.3), 1, stats.gamma(30)),
    "hyperbolic secant": Blend(1, stats.hypsecant()),
}


def total_variation(truth, pdf, mass=1):
    """Half the integrated absolute error: the mass that is lacking, plus half of any excess."""
    points, weights = truth.quadrature()
    return float(weights @ np.maximum(1 - pdf(points) / truth.pdf(points), 0)) + (mass - 1) / 2


def both_errors(truth, logpdf, size=3000):
    """The total variation, and the Kullback-Leibler divergence with log ratios cut off at 30."""
    points, weights, heights = truth.tail_quadrature(size)
    logs = np.maximum(logpdf(points) - np.log(heights), -30)
    lacking = -np.expm1(np.minimum(logs, 0))
    return float((weights * lacking).sum()), float(-(weights * logs).sum())
