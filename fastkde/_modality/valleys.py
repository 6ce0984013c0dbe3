"""The valleys between modes, from the surest to the least sure, and which are deep enough."""

import itertools
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from .._data.summary import Summary
from .._density.axis import UNBOUNDED
from .._density.base import Density
from .._engine.compile import Floats, Interval
from .resampling import STAGES, resampled_valley
from .ruler import Ruler
from .scan import Scan, Valley, running_sums

#: The shares of `alpha` for the scan and for resampling. They err together, so these may pass 1.
SCAN_SHARE, RESAMPLING_SHARE = 0.3, 0.95
#: At this p-value the scan leaves no doubt that resampling could settle.
NO_DOUBT = 0.01
#: With fewer rows than this in a mode, the estimate may smooth over a valley that is sure.
FEW_ROWS = 500
#: One or two rows are outliers, and no mode. The outermost row counts as a half.
FEWEST_ROWS = 2.2
#: A valley's floor is averaged over this share of the narrower peak's width, so a slit is shallow.
FLOOR_WIDTH = 0.5
#: Knots in the search for broad modes, each of which then holds several percent of the rows.
BROAD_KNOTS = 32


class Sampled(NamedTuple):
    """A density on the ruler's axis, sampled finely enough for trapezoid sums."""

    x: Floats
    y: Floats

    def between(self, low: float, high: float) -> "Sampled":
        first = min(int(self.x.searchsorted(low)), self.x.size - 1)
        rows = slice(first, max(int(self.x.searchsorted(high, "right")), first + 1))
        return Sampled(self.x[rows], self.y[rows])

    def highest_mean(self, window: float) -> float:
        """The most that the curve averages over a stretch this long."""
        window = min(window, float(self.x[-1] - self.x[0]))
        if not window > 0:
            return float(self.y.max())
        below = np.append(0, (np.diff(self.x) * (self.y[1:] + self.y[:-1]) / 2).cumsum())
        return float((np.interp(self.x + window, self.x, below) - below).max() / window)

    def width_above(self, level: float) -> float:
        """The length of the stretch round the top that stays above a level."""
        top, below = int(self.y.argmax()), (self.y < level).nonzero()[0]
        first, last = (
            below[below < top].max(initial=0),
            below[below > top].min(initial=self.x.size - 1),
        )
        return float(self.x[last] - self.x[first])


class Cut(NamedTuple):
    """`pvalue` allows for the whole search up to this valley."""

    place: float
    pvalue: float
    depth: float


class Search:
    """Splits the column at its surest valley, and then looks within each side."""

    def __init__(self, bins: Summary, ruler: Ruler, density: Density, min_depth: float) -> None:
        self.min_depth, self._masses = min_depth, partial(ruler.masses, density)
        bins = ruler.opened_out(bins)
        x = ruler.unrolled(density.knots)
        x = ruler.forward(
            np.union1d(x[(x > bins.lows[0]) & (x < bins.highs[-1])], bins.values[[0, -1]])
        )
        self.curve = Sampled(x, ruler.heights(density, x))
        self.bins = bins.mapped(ruler.forward)
        self._sums = running_sums(self.bins)
        self._scan = Scan(self._sums, min_depth / 2)
        self._scanned: dict[Interval, Valley | None] = {}
        self._resampled: dict[Interval, Valley | None] = {}

    def cuts(self, alpha: float) -> list[Cut]:
        """Every valley with a p-value up to `alpha`, deep or not, from left to right."""
        cuts: list[Cut] = []
        while (found := self._next(cuts, alpha)) is not None and found.pvalue <= alpha:
            pvalue = max([found.pvalue, *(cut.pvalue for cut in cuts)])
            cuts = sorted([*cuts, Cut(self._place(found), pvalue, found.depth)])
        while (
            cuts and (rows := self._rows_between([cut.place for cut in cuts])).min() < FEWEST_ROWS
        ):
            lightest = int(rows.argmin())
            beside = range(max(lightest - 1, 0), min(lightest + 1, len(cuts)))
            del cuts[max(beside, key=lambda i: cuts[i].pvalue)]
        return cuts

    def _rows_between(self, places: list[float]) -> Floats:
        return np.diff(np.interp([-math.inf, *places, math.inf], *self._sums[:2]))

    def broad_cuts(self, alpha: float) -> list[Cut]:
        scan, cuts, stretches = Scan(self._sums, self.min_depth, BROAD_KNOTS), [], [UNBOUNDED]
        while stretches:
            low, high = stretches.pop()
            if (valley := scan.valley(low, high)) and valley.pvalue <= alpha:
                cuts.append(Cut(self._place(valley), valley.pvalue, valley.depth))
                stretches += [(low, cuts[-1].place), (cuts[-1].place, high)]
        return sorted(cuts)

    def _next(self, cuts: list[Cut], alpha: float) -> Valley | None:
        stretches = list(itertools.pairwise([-math.inf, *(cut.place for cut in cuts), math.inf]))
        found = []
        for ends in stretches:
            if ends not in self._scanned:
                self._scanned[ends] = self._scan.valley(*ends)
            if valley := self._scanned[ends]:
                found.append(valley._replace(pvalue=valley.pvalue / SCAN_SHARE))
        chances = len(stretches) / RESAMPLING_SHARE
        if min(found, default=[1])[0] > NO_DOUBT and chances / (STAGES[1][0] + 1) <= alpha:
            for ends in stretches:
                if valley := self._resample(ends):
                    found.append(valley._replace(pvalue=valley.pvalue * chances))
        return min(found, default=None)

    def _resample(self, ends: Interval) -> Valley | None:
        if ends not in self._resampled:
            bins = self.bins
            middle = min(
                bins.values.searchsorted(np.clip(ends, *bins.extent)).sum() // 2, bins.size - 1
            )
            valley = None
            if self._scanned[ends] is not None:  # or nothing here is deep enough
                inset = max(0.5 - bins.effective_size / bins.counts.sum(), 0)
                valley = resampled_valley(
                    self._sums, ends, self._masses, bins.highs[middle] - bins.lows[middle], inset
                )
            self._resampled[ends] = valley
        return self._resampled[ends]

    def _place(self, valley: Valley) -> float:
        """The lowest point of the estimate, if that lies in the same valley."""
        (x, y), (low, high) = self.curve.between(*valley.peaks), valley.floor
        lowest, middle = int(y.argmin()), (low + high) / 2
        start = min(int(x.searchsorted(middle)), x.size - 1)
        downhill = y[min(start, lowest) : max(start, lowest) + 1].max() <= y[start]
        near = abs(x[lowest] - middle) < 2 * (high - low)
        return float(x[lowest] if 0 < lowest < x.size - 1 and (near or downhill) else middle)

    def deep(self, cuts: list[Cut]) -> list[Cut]:
        """Drop the shallowest valley until all are deep enough. That can deepen its neighbours."""
        cuts = list(cuts)
        depths = [self._depth(cuts, i) for i in range(len(cuts))]
        while depths and min(depths) < self.min_depth:
            weakest = int(np.argmin(depths))
            del cuts[weakest], depths[weakest]
            for i in range(max(weakest - 1, 0), min(weakest + 1, len(cuts))):
                depths[i] = self._depth(cuts, i)
        return cuts

    def _depth(self, cuts: list[Cut], i: int) -> float:
        """How far the floor lies below the lower peak, as a share of that peak's height."""
        ends = [
            cuts[j].place if 0 <= j < len(cuts) else (j - i) * math.inf for j in (i - 1, i, i + 1)
        ]
        lighter = np.diff(np.interp(ends, self._sums[0], self._sums[1])).min()
        seen = self._seen_depth(ends)
        return max(seen, cuts[i].depth) if lighter < FEW_ROWS else seen

    def _seen_depth(self, ends: list[float]) -> float:
        left, right = (self.curve.between(*pair) for pair in itertools.pairwise(ends))
        rim = min(left.y.max(), right.y.max())
        x, y = self.curve.between(left.x[left.y.argmax()], right.x[right.y.argmax()])
        if x.size < 3 or rim <= y.min():
            return 0.0
        tops = [float(side.y.max()) for side in (left, right)]
        for _ in range(2):  # the curve rings beside a cliff, so a peak's height is a short mean
            widths = (
                left.width_above((tops[0] + y.min()) / 2),
                right.width_above((tops[1] + y.min()) / 2),
            )
            window = FLOOR_WIDTH * min(widths)
            tops = [side.highest_mean(window / 4) for side in (left, right)]
        rim = min(tops)
        lacking = np.append(0, (np.diff(x) * np.maximum(rim - (y[1:] + y[:-1]) / 2, 0)).cumsum())
        return float(
            (np.interp(x + window, x, lacking) - lacking).max() / max(window * rim, 1e-300)
        )
