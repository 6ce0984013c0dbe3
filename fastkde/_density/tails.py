"""Slowly falling tails, so that no new row is all but impossible, and a farther one no likelier."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._data.summary import Summary
from .._engine.compile import Floats, Interval, frozen
from .._engine.locks import cached_property
from .._engine.log_spline import add_tails
from .base import Density, Wrapper
from .curve import Curve
from .mixture import mix

#: In rows: the mass of each faint tail. It is too little to show in a plot or a sample, and
#: enough to stay within a few nats of any true tail; bench/recording.py measures that.
FAINT_ROWS = 0.002
#: In rows: the mass let past an infinite peak at an end, whose place is only inferred.
POLE_ROWS = 0.25
#: The scales of the faint tails differ by this ratio, from the outermost gaps to the whole spread.
SCALE_RATIO, MOST_SCALES = 16, 6
#: The mass that a default grid may leave out on each side.
UNSHOWN = 1e-4
#: The cube of a scale must be a float.
NARROWEST = 1e-90


class Tail(NamedTuple):
    """A share of the mass that falls away from `start` like Student's t with 2 degrees of freedom.

    Its scales to the `left` and to the `right` differ, so that it lies mostly on one side.
    """

    start: float
    left: float
    right: float
    share: float

    def below(self, x: float) -> float:
        """The mass from `start` up to x."""
        scale = self.left if x < self.start else self.right
        angle = math.atan2(x - self.start, scale)
        return self.share * scale / (self.left + self.right) * math.sin(angle)


def tail_from(start: float, side: int, scale: float, inner: float, share: float) -> Tail:
    scale = max(scale, 1024 * math.ulp(start), NARROWEST)
    inner = min(max(inner, 1e-6 * scale, 1024 * math.ulp(start)), scale)
    return Tail(start, *((inner, scale) if side > 0 else (scale, inner)), share)


def faint_tails(
    points: Summary, share: float = 1.0, poles: Sequence[bool] = (False, False)
) -> list[Tail]:
    """For both ends of a group that holds this share of the rows."""
    middle = sum(points.values[points.cumulative[1:-1].searchsorted([0.499, 0.501])].tolist()) / 2
    rank, span = min(3, points.size - 1), points.highs[-1] - points.lows[0]
    row, tails = share / max(points.effective_size, 10), []
    for side, end, inner in (
        (-1, points.lows[0], points.highs[rank]),
        (1, points.highs[-1], points.lows[-1 - rank]),
    ):
        far = max(abs(end - middle), span / 8)
        near = max(abs(end - inner) / 3, far * 1e-30, NARROWEST)
        count = min(math.ceil(math.log(max(far / near, 1), SCALE_RATIO)) + 1, MOST_SCALES)
        for step in range(count):
            scale = far * (near / far) ** (step / max(count - 1, 1))
            tails.append(tail_from(float(end), side, float(scale), far / 4, FAINT_ROWS * row))
        if poles[side > 0]:
            tails.append(tail_from(float(end), side, float(near), float(near), POLE_ROWS * row))
    return tails


def _as_curve(tails: Floats, bounds: Interval, reach: float, workers: int | None) -> Curve:
    starts, lefts, rights, shares = tails.T
    parts = [np.array([end for end in bounds if math.isfinite(end)]), starts]
    for start in set(starts.tolist()):
        least = min(lefts[starts == start].min(), rights[starts == start].min()) / 4
        steps = least * 2.0 ** np.arange(math.log2(reach) - math.log2(least))
        parts += [start - steps, start + steps]
    x = np.unique(np.concatenate(parts))
    x = x[(x >= max(bounds[0], starts.min() - reach)) & (x <= min(bounds[1], starts.max() + reach))]
    apart = np.diff(x) > 64 * np.spacing(abs(x[1:])) + NARROWEST / 1e8
    x = x[np.r_[True, apart[1:] & (x[1:-1] - x[0] > NARROWEST / 1e8) & apart[:-1], True]]
    offsets = x[:, None] - starts
    scales = np.where(offsets < 0, lefts, rights)
    roots = np.hypot(offsets, scales)
    logs = np.log(shares / (lefts + rights)) + 3 * np.log(scales / roots)
    tops = logs.max(axis=1)
    terms = np.exp(logs - tops[:, None])
    totals = terms.sum(axis=1)
    slopes = -3 * (terms * (offsets / roots) / roots).sum(axis=1) / totals
    closed = bool(x[0] == bounds[0]), bool(x[-1] == bounds[1])
    return Curve(x, tops + np.log(totals), slopes, closed, workers)


class Tails(Wrapper):
    """The sum of some tails, within bounds. Grids of faint ones never pay for the exact curve."""

    safe_spacing = math.inf

    def __init__(self, tails: Sequence[Tail], bounds: Interval, workers: int | None) -> None:
        starts, lefts, rights, shares = zip(*tails, strict=True)
        self._table, self._bounds, self._workers = frozen(tails), bounds, workers
        self._reach = min(4096 * max(*lefts, *rights), 1e300)
        self._starts, self.share = (float(min(starts)), float(max(starts))), math.fsum(shares)
        self._faint = self.share <= 2 * UNSHOWN
        self.support = (
            bounds[0] if bounds[0] >= self._starts[0] - self._reach else -math.inf,
            bounds[1] if bounds[1] <= self._starts[1] + self._reach else math.inf,
        )
        self._within = sum(tail.below(bounds[1]) - tail.below(bounds[0]) for tail in tails)

    @cached_property
    def exact(self) -> Curve:
        return _as_curve(self._table, self._bounds, self._reach, self._workers)

    def rough_pdf(self, x: Floats) -> Floats:
        if not self._faint:
            return self.pdf(x)
        heights = np.zeros(x.size)
        add_tails(self._table, 1 / self._within, frozen(x), heights)
        heights[(x < self.support[0]) | (x > self.support[1])] = 0
        return heights

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return self.exact.draw(size, rng) if size else np.empty(0)

    def extent(self) -> Interval:
        if self._faint:
            return self._starts
        below = self.knot_cdf * self.share
        first, last = below.searchsorted([UNSHOWN, self.share - UNSHOWN])
        low, high = self.knots[max(first - 1, 0)], self.knots[min(last, below.size - 1)]
        return min(float(low), self._starts[0]), max(float(high), self._starts[1])

    def grid_points(self) -> Floats:
        return np.array(self._starts) if self._faint else self.knots

    def find_knots(self) -> Floats:
        return self.exact.places if self._faint else self.exact.knots


def with_tails(
    density: Density, tails: Sequence[Tail], bounds: Interval, workers: int | None
) -> Density:
    if not tails:
        return density
    added = Tails(tails, bounds, workers)
    return mix([density, added], [1 - added.share, added.share])
