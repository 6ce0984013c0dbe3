"""The distribution of the values that a discrete column can take."""

import numpy as np

from .._data.summary import Summary
from .._engine.compile import Floats, dot
from .base import Density
from .quantiles import ppf

#: The counts are believed over the curve only where they miss it by this many times chance.
SURE_MISFIT = 3.0


class Discrete:
    """`trust` of the mass is on the recorded values, and the rest is `smooth` rounded to `step`.

    A smooth curve lends its strength to rare values, and gives unseen ones a chance. It is trusted
    less where the counts heap (James and Stein's shrinkage), and not at all where no value is rare,
    since then a new one is unlikely (Good and Turing's estimate).
    """

    def __init__(self, values: Summary, smooth: Density, step: float | None, noise: float) -> None:
        self.values, self.smooth, self.step = values, smooth, step or 0.0
        self._slack, self.trust = noise + 1e-9 * float(values.gaps.min(initial=1)), 1.0
        rare = values.counts[values.counts < 2].sum() / values.counts.sum()
        if step and values.widest:
            self.trust = 0.0
        elif step and rare:
            misses = np.diff(values.cumulative) - self._smooth_mass(values.values)
            misfit = values.effective_size * dot(misses, misses)
            self.trust = max(min(1 - SURE_MISFIT / max(misfit, 1e-9), 1 - rare), 0.0)

    def _rounded(self, x: Floats, function: np.ufunc) -> Floats:
        first = self.values.lows[0]
        return first + self.step * function((x - first) / self.step)

    def _smooth_mass(self, x: Floats) -> Floats:
        return self.smooth.cdf(x + self.step / 2) - self.smooth.cdf(x - self.step / 2)

    def cdf(self, x: Floats) -> Floats:
        recorded = self.values.cumulative[self.values.values.searchsorted(x + self._slack, "right")]
        if self.trust == 1:
            return recorded
        smooth = self.smooth.cdf(self._rounded(x + self._slack, np.floor) + self.step / 2)
        return self.trust * recorded + (1 - self.trust) * smooth

    def pmf(self, x: Floats) -> Floats:
        return np.maximum(self.cdf(x) - self.cdf(np.nextafter(x - 2 * self._slack, -np.inf)), 0)

    def ppf(self, levels: Floats) -> Floats:
        recorded = self.values.values[self.values.cumulative[1:-1].searchsorted(levels - 1e-14)]
        if self.trust == 1:
            return recorded
        smooth = ppf(self.smooth, levels, 1e-10)
        ends = ~np.isfinite(smooth)
        inward = np.where(levels < 0.5, 1e-6, -1e-6) * self.step
        guesses = self._rounded(np.where(ends, recorded, smooth + inward), np.rint)
        recorded = recorded if self.trust else guesses
        # The quantile of a mixture lies between those of its parts.
        low, high = np.minimum(guesses, recorded) - self.step, np.maximum(guesses, recorded)
        while (open_ := (high - low > 1.5 * self.step).nonzero()[0]).size:
            middle = self._rounded(low[open_] / 2 + high[open_] / 2, np.rint)
            reached = self.cdf(middle) >= np.maximum(levels[open_], 1e-300)
            high[open_[reached]], low[open_[~reached]] = middle[reached], middle[~reached]
        lowest = 0 if self.values.lows[0] >= 0 else -np.inf
        return np.maximum(np.where(ends, smooth, high), lowest)

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        draws = np.empty(size)
        recorded = rng.random(size) < self.trust
        levels = rng.random(np.count_nonzero(recorded))
        draws[recorded] = self.values.values[self.values.cumulative[1:-1].searchsorted(levels)]
        if not recorded.all():
            draws[~recorded] = self._rounded(self.smooth.draw(size - levels.size, rng), np.rint)
        return draws
