"""The distribution of the values that a discrete or rounded column can take."""

import math

import numpy as np

from .._data.recording import FEW_VALUES
from .._data.summary import Summary
from .._engine.compile import Floats, dot
from .base import Density
from .quantiles import highest_density_region, ppf

#: The counts are believed over the curve only where they miss it by this many times chance.
SURE_MISFIT = 3.0
#: Over the root of n: the most by which the curve's share may move the cdf from the rows'.
MOST_SHIFT = 1.0
#: With more values than this in reach, a region is found on the curve.
MOST_RANKED = 1 << 16


def cdf_misses(values: Summary, smooth: Density, step: float = math.inf) -> Floats:
    """The curve's cdf less the rows': a row for just before each gap, and one for just after."""
    halves = np.minimum(values.gaps, step) / 2
    places = np.append(values.highs[:-1] + halves, values.lows[1:] - halves)
    return smooth.cdf(places).reshape(2, -1) - values.cumulative[1:-1]


def trust_in_counts(values: Summary, smooth: Density, step: float) -> float:
    """The share of the mass that stays on the recorded values.

    A smooth curve lends its strength to rare values, and gives unseen ones a chance. It is trusted
    less where the counts heap (James and Stein's shrinkage), and not at all where no value is rare,
    since then a new one is unlikely (Good and Turing's estimate).
    """
    rare = values.counts[values.counts < 2].sum() / values.counts.sum()
    size, misses = values.effective_size, cdf_misses(values, smooth, step)
    if not rare and not values.widest:
        return 1.0
    in_shares = misses[0, 1:] - misses[1, :-1]
    shrunk = 1 - SURE_MISFIT / max(size * dot(in_shares, in_shares), 1e-9)
    needed = 1 - MOST_SHIFT / max(math.sqrt(size) * abs(misses).max(initial=0), 1e-9)
    return max(min(shrunk, 1 - rare), needed, 0.0)


def rounded_pmf(values: Summary, smooth: Density, step: float, x: Floats) -> Floats:
    """For a column that is rounded, but not discrete. No two values share any of the curve."""
    nearest = (values.highs[:-1] / 2 + values.lows[1:] / 2).searchsorted(x)
    offsets = abs(x - x.clip(values.lows[nearest], values.highs[nearest]))
    seen = (offsets <= 1e-3 * step) & (values.lows == values.highs)[nearest]
    halves = np.minimum(np.concatenate([[step], values.gaps, [step]]), step) / 2
    # The values within a node may lie as close as any two are known to.
    usual = np.where(offsets > 0, step, min(step, values.gaps.min())) / 2
    below, above = (np.where(seen, halves[nearest + side], usual) for side in (0, 1))
    masses = np.maximum(smooth.cdf(x + above) - smooth.cdf(x - below), 0)
    masses *= (offsets <= 1e-3 * step) | (offsets > 0.9 * step)
    trust = trust_in_counts(values, smooth, step)
    return (1 - trust) * masses + trust * seen * values.shares[nearest]


class Discrete:
    """`trust` of the mass is on the recorded values, and the rest is `smooth` rounded to `step`.

    The steps are counted from `anchor`, and stay within the curve's support.
    """

    def __init__(
        self,
        values: Summary,
        smooth: Density,
        step: float | None,
        noise: float,
        anchor: float = 0.0,
        trust: float | None = None,
    ) -> None:
        self.values, self.smooth, self.step = values, smooth, step or 0.0
        self.noise, self.anchor = noise, anchor
        self._slack = noise + 1e-9 * (step or float(values.gaps.min(initial=1)))
        self.trust, (self._first, self._last) = 1.0, values.extent
        if step:
            if trust is None:
                trust = trust_in_counts(values, smooth, step) if values.size > 1 else 0.0
            self.trust = trust
            low, high = smooth.support
            low = max(low, 0.0) if values.lows[0] >= 0 else low
            self._first = float(self._rounded(np.array(low - self._slack), np.ceil))
            self._last = float(self._rounded(np.array(high + self._slack), np.floor))

    def _rounded(self, x: Floats, function: np.ufunc) -> Floats:
        return self.anchor + self.step * function((x - self.anchor) / self.step)

    def _nearest(self, x: Floats) -> Floats:
        return self._rounded(x, np.rint).clip(self._first, self._last) + 0.0

    def _recorded_quantiles(self, levels: Floats) -> Floats:
        found = self.values.values[self.values.cumulative[1:-1].searchsorted(levels)]
        return self._nearest(found) if self.step else found

    def cdf(self, x: Floats) -> Floats:
        x = x + self._slack
        if self.step:
            x = self._rounded(x, np.floor) + self.step / 2
        recorded = self.values.cumulative[self.values.values.searchsorted(x, "right")]
        if self.trust == 1:
            return recorded
        smooth = np.where(x > self._last, 1.0, self.smooth.cdf(x) * (x > self._first))
        return self.trust * recorded + (1 - self.trust) * smooth

    def _below(self, x: Floats) -> Floats:
        return self.cdf(np.nextafter(x - 2 * self._slack, -np.inf))

    def pmf(self, x: Floats) -> Floats:
        return np.maximum(self.cdf(x) - self._below(x), 0)

    def ppf(self, levels: Floats) -> Floats:
        recorded = self._recorded_quantiles(levels - 1e-14)
        if self.trust == 1:
            return recorded
        guesses = self._nearest(ppf(self.smooth, levels, 1e-10))
        ends = (levels == 0) | (levels == 1)
        recorded = recorded if self.trust else guesses
        # The quantile of a mixture lies between those of its parts.
        low = np.where(ends, 0, np.minimum(guesses, recorded)) - 2 * self.step
        high = np.where(ends, low, np.maximum(guesses, recorded))
        for _ in range(64):
            if not (open_ := (high - low > 1.5 * self.step).nonzero()[0]).size:
                break
            middle = self._rounded(low[open_] / 2 + high[open_] / 2, np.rint)
            reached = self.cdf(middle) >= levels[open_]
            high[open_[reached]], low[open_[~reached]] = middle[reached], middle[~reached]
        return np.where(ends, guesses, high) + 0.0

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        draws = np.empty(size)
        recorded = rng.random(size) < self.trust
        levels = rng.random(np.count_nonzero(recorded))
        draws[recorded] = self._recorded_quantiles(levels)
        if not recorded.all():
            draws[~recorded] = self._nearest(self.smooth.draw(size - levels.size, rng))
        return draws

    def region(self, mass: float) -> Floats:
        """Rows (low, high) of the values where the curve is highest, which hold at least `mass`."""
        places = self.values.values
        if self.step:
            low, high = self.ppf(np.array([1e-3 * (1 - mass), 1 - 1e-3 * (1 - mass)]))
            if high - low > MOST_RANKED * self.step:
                region = highest_density_region(self.smooth, mass)[0]
                ends = self._rounded(region[:, 0], np.floor), self._rounded(region[:, 1], np.ceil)
                return np.column_stack(ends).clip(self._first, self._last)
            places = np.arange(low, high + self.step / 2, self.step)
        chances = self.pmf(places)
        few = self.trust == 1 and self.values.size <= FEW_VALUES
        order = np.argsort(-chances if few else -self.smooth.pdf(places), kind="stable")
        kept = np.sort(order[: chances[order].cumsum().searchsorted(mass - 1e-12) + 1])
        apart = (np.diff(kept) > 1) | (self.smooth.jumps.size == self.values.size)  # point masses
        return places[np.column_stack([kept[np.append(True, apart)], kept[np.append(apart, True)]])]
