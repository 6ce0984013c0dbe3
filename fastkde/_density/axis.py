"""How one column is mapped before it is smoothed: its units, transform, bounds and period."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._data.source import Source
from .._data.summary import Summary
from .._data.units import PLAIN, Units
from .._engine.compile import Bools, Floats, Interval
from .transforms import Transform

UNBOUNDED = -math.inf, math.inf
#: A kernel this many times wider than the bounds or the period is flat, and slow to fold.
WIDEST_FOLD = 100

#: The sign, pivot and anchor of the map from x to `pivot + sign * (x - anchor)`.
Image = tuple[float, float, float]


@dataclass(frozen=True)
class Axis:
    """`bounds` are in internal units, before the transform; if `periodic`, they are one turn."""

    units: Units
    transform: Transform | None = None
    bounds: Interval = UNBOUNDED
    periodic: bool = False

    @property
    def plain(self) -> bool:
        return self.transform is None and self.bounds == UNBOUNDED

    @property
    def period(self) -> float | None:
        return self.bounds[1] - self.bounds[0] if self.periodic else None

    @property
    def boundaries(self) -> Interval:
        """The bounds in transformed units."""
        return self.bounds if self.transform is None else self.transform.image(*self.bounds)

    @property
    def kernel_units(self) -> Units:
        """The units of a bandwidth."""
        return self.units if self.transform is None else PLAIN

    def holds(self, x: Floats) -> Bools:
        """Where there may be mass."""
        low, high = UNBOUNDED if self.transform is None else self.transform.domain
        bounded = (x >= self.bounds[0]) & (x <= self.bounds[1])
        return (x > low) & (x < high) & (self.periodic | bounded)

    def forward(self, x: Floats) -> Floats:
        if self.transform is None:
            return self.fold(x) if self.periodic else x
        with np.errstate(over="ignore"):
            return self.transform.forward(x)

    def inverse(self, t: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return t if self.transform is None else np.clip(self.transform.inverse(t), *self.bounds)

    def slope(self, x: Floats, order: int = 1) -> Floats:
        if self.transform is None:
            return np.full(x.shape, float(order == 1))
        return self.transform.derivative(x, order)

    def fold(self, t: Floats) -> Floats:
        """The points within the boundaries whose images these are."""
        low, high = self.boundaries
        width = high - low
        if (low, high) == UNBOUNDED:
            return t
        if math.isinf(width):
            folded = low + abs(t - low) if math.isfinite(low) else high - abs(high - t)
        else:
            turned = (t - low) % (width if self.periodic else 2 * width)
            folded = np.clip(low + np.minimum(turned, 2 * width - turned), low, high)
        return np.where((t >= low) & (t < high), t, folded)

    def images(self, reach: float) -> list[Image]:
        """The reflections or turns of a point that may lie within reach of the data."""
        low, high = self.boundaries
        width, found = high - low, []
        if math.isinf(width):
            return [(-1.0, edge, edge) for edge in (low, high) if math.isfinite(edge)]
        for turn in range(1, math.ceil(reach / width) + 1):
            if self.periodic or turn % 2 == 0:
                found += [(1.0, low + side * turn * width, low) for side in (-1, 1)]
            else:
                shift = (turn - 1) * width
                found += [(-1.0, low - shift, low), (-1.0, high + shift, high)]
        return found

    def check_bandwidth(self, bandwidth: float) -> None:
        low, high = self.boundaries
        if bandwidth > WIDEST_FOLD * (high - low):
            name = "the period" if self.periodic else "the width of bounds"
            raise ValueError(f"bandwidth is over {WIDEST_FOLD} times {name}; pass a smaller one")

    def applied(self, source: Source) -> Source:
        """The data in the units in which they are smoothed."""
        if self.transform is not None:
            return source.mapped(self.forward, self.slope)
        inside = self.bounds[0] <= source.low and source.high < self.bounds[1]
        if self.periodic and not inside:
            return source.mapped(partial(wrap, turn=self.bounds))
        return source

    def unrolled(self, source: Source) -> Source:
        """Data on a circle, cut open where they are sparsest, since selectors work on a line."""
        if self.period is None or source.low == source.high:
            return source
        return source.mapped(partial(wrap, turn=self.emptiest_turn(source)))

    def emptiest_turn(self, source: Source) -> Interval:
        period = self.bounds[1] - self.bounds[0]
        cut = emptiest_cut(source.summary, period)
        return cut, cut + period


def circle(source: Source, period: float) -> Interval:
    """The turn that starts at 0, unless the data lie in the one that is centred on it.

    For times, it is the turn that holds the bulk of the data.
    """
    zero = source.units.zero
    if source.units.dated:
        start = -(-zero % period)
    else:
        centred = zero - period / 2 <= source.low < zero and source.high <= zero + period / 2
        start = zero - period / 2 if centred else zero
    return start, start + period


def wrap(values: Floats, turn: tuple[float, float]) -> Floats:
    wrapped = turn[0] + (values - turn[0]) % (turn[1] - turn[0])
    return np.where(wrapped < turn[1], wrapped, turn[0])


def emptiest_cut(summary: Summary, period: float) -> float:
    """The middle of the widest arc that holds at most a twentieth of the weight."""
    twice = np.append(summary.values, summary.values + period)
    shares = np.append(summary.cumulative[1:], summary.cumulative[1:] + 1)
    ends = twice[shares.searchsorted(shares[: summary.size] + 0.05)]
    first = int(np.argmax(ends - summary.values))
    last = int(twice.searchsorted(ends[first]))
    widest = first + int(np.argmax(np.diff(twice[first : last + 1])))
    return float(twice[widest] + twice[widest + 1]) / 2
