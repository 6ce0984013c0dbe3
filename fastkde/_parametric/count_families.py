"""The families for counts, two of which SciPy lacks, and how each is fitted."""

import math
from typing import ClassVar

import numpy as np
from scipy import stats

from .._data.summary import Summary
from .._engine.compile import Bools, Floats
from .families import LARGEST_SHAPE, Candidates, Fitter, mean_and_sd
from .likelihood import Arguments, Family, climb, log_likelihoods


class _ZeroInflated(stats.rv_discrete):
    """With chance `zeros` the count is 0; otherwise it comes from `base`, and may be 0 too."""

    base: ClassVar[stats.rv_discrete]

    def _argcheck(self, *shapes: Floats) -> Bools:
        return (
            (shapes[-1] >= 0)
            & (shapes[-1] < 1)
            & np.all([shape > 0 for shape in np.broadcast_arrays(*shapes[:-1])], axis=0)
        )

    def _logpmf(self, k: Floats, *shapes: Floats) -> Floats:
        *own, zeros = shapes
        logs = np.log1p(-zeros) + self.base.logpmf(k, *own)
        return np.where(k == 0, np.log(zeros + np.exp(logs)), logs)

    def _pmf(self, k: Floats, *shapes: Floats) -> Floats:
        return shapes[-1] * (k == 0) + (1 - shapes[-1]) * self.base.pmf(k, *shapes[:-1])

    def _cdf(self, k: Floats, *shapes: Floats) -> Floats:
        return shapes[-1] + (1 - shapes[-1]) * self.base.cdf(k, *shapes[:-1])

    def _ppf(self, q: Floats, *shapes: Floats) -> Floats:
        *own, zeros = shapes
        return np.maximum(self.base.ppf(np.maximum(q - zeros, 0) / (1 - zeros), *own), 0)


class _ZeroInflatedPoisson(_ZeroInflated):
    base = stats.poisson


class _ZeroInflatedNegativeBinomial(_ZeroInflated):
    base = stats.nbinom


OWN_FAMILIES = {
    "zipoisson": _ZeroInflatedPoisson(name="zipoisson", shapes="mu, zeros"),
    "zinbinom": _ZeroInflatedNegativeBinomial(name="zinbinom", shapes="n, p, zeros"),
}


def _poisson(family: Family, points: Summary) -> Candidates:
    yield (mean_and_sd(points)[0],), 1


def _log_size(mean: float, sd: float) -> float:
    """The negative binomial's size, by moments."""
    return math.log(min(mean**2 / max(sd**2 - mean, 1e-9), LARGEST_SHAPE))


def _nbinom(family: Family, points: Summary) -> Candidates:
    mean, sd = mean_and_sd(points)

    def arguments(v: Floats) -> Arguments:
        return np.exp(v[0]), 1 / (1 + mean * np.exp(-v[0]))

    yield (
        climb(family, arguments, [_log_size(mean, sd)], [(-20, math.log(LARGEST_SHAPE))], points),
        2,
    )


def _binom(family: Family, points: Summary) -> Candidates:
    """The number of trials is whole, so those from the largest count up are tried in turn."""
    mean, largest = mean_and_sd(points)[0], np.rint(points.values[-1])
    trials = largest + np.unique(
        np.r_[np.arange(40), np.geomspace(40, 100 * largest + 40, 200).round()]
    )
    best = trials[log_likelihoods(family, (trials, mean / trials), points).argmax()]
    yield (best, mean / best), 1 if largest == best == 1 else 2


def _geom(family: Family, points: Summary) -> Candidates:
    """SciPy's starts at 1; with a location of -1 it counts the failures instead."""
    mean = mean_and_sd(points)[0]
    yield (1 / (mean + 1), -1), 1
    if points.values[0] > 0.5:
        yield (1 / mean, 0), 1


def _zero_inflated(family: Family, points: Summary) -> Candidates:
    if points.values[0] > 0.5:
        raise ValueError("there are no zeros")
    mean, positive = mean_and_sd(points)[0], mean_and_sd(points.take(points.values > 0.5))

    def arguments(v: Floats) -> Arguments:
        rate = mean * np.exp(v[0])  # at the maximum, the fit has the data's mean
        shapes = (rate,) if len(v) == 1 else (np.exp(v[1]), 1 / (1 + rate * np.exp(-v[1])))
        return *shapes, np.maximum(1 - mean / rate, 0)

    most = math.log(positive[0] / mean)
    start, bounds = [most / 2], [(0.0, most)]
    if family.name == "zinbinom":
        start, bounds = (
            [*start, min(_log_size(*positive), 3)],
            [*bounds, (-9, math.log(LARGEST_SHAPE))],
        )
    yield climb(family, arguments, start, bounds, points), len(start) + 1


COUNT_FITTERS: dict[str, Fitter] = {
    "poisson": _poisson,
    "nbinom": _nbinom,
    "binom": _binom,
    "geom": _geom,
    "zipoisson": _zero_inflated,
    "zinbinom": _zero_inflated,
}
