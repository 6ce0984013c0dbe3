"""Rising maps from a column to the coordinate in which a mixture is fitted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import cast

import numpy as np
from scipy.special import ndtr, ndtri

from .._column.table import fill_margins
from .._density.axis import UNBOUNDED, Axis, wrap
from .._density.curve import Curve
from .._density.line_model import Fit
from .._density.quantiles import ppf
from .._engine.compile import Floats, Interval, frozen

#: In sds of its spike: a value this near a point mass belongs to it.
SPIKE_REACH = 4.0
#: In the data's own coordinates, where their spread is 1, a spike is stretched to this width.
ROOM = 2.0
#: How far those stretches lie from the other values, so that no part spills from one to the other.
CLEARANCE = 6.0


class Scale(ABC):
    #: The coordinates between which there is mass, and the length of a turn if they are one.
    limits: Interval
    period: float | None = None

    @abstractmethod
    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        """The coordinates, and the log of the map's slope: -inf where there is no mass."""

    @abstractmethod
    def inverse(self, t: Floats) -> Floats:
        """Point masses come back exactly."""


class Own(Scale):
    """The column as it is, or as the user transformed it.

    Each point mass is moved to a room of its own below the `lowest` value, so that it leaves no
    gap among the other values.
    """

    def __init__(
        self, axis: Axis, fit: Fit, centre: float, spread: float, lowest: float, opened: Interval
    ) -> None:
        self.axis, self.centre, self.spread, self.opened = axis, centre, spread, opened
        self.fit, self.lowest = fit, lowest
        self.atoms, self.width = fit.density.jumps, fit.spike_width
        low, high = self._standard(np.array(axis.boundaries)).tolist()
        self.floor = max(low, (lowest - centre) / spread - CLEARANCE) if self.atoms.size else low
        self._rooms = self.floor - ROOM * (np.arange(self.atoms.size) + 0.5)
        self.limits = self.floor - ROOM * self.atoms.size, high
        self.period = axis.period and axis.period / spread

    @property
    def is_linear(self) -> bool:
        return not (self.atoms.size or self.axis.transform or self.axis.periodic)

    def _standard(self, y: Floats) -> Floats:
        return (y - self.centre) / self.spread

    def smooth_forward(self, x: Floats) -> tuple[Floats, Floats]:
        """As if no value were a point mass."""
        with np.errstate(all="ignore"):
            t = self._standard(self.axis.forward(x))
            inside = self.axis.holds(x) & (t >= self.floor)
            logs = np.where(inside, np.log(self.axis.slope(x) / self.spread), -np.inf)
        return np.where(np.isnan(t), -1e100, t.clip(-1e100, 1e100)), logs

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        t, logs = self.smooth_forward(x)
        stretch = ROOM / 2 / SPIKE_REACH / (self.width or 1)
        for atom, room in zip(self.atoms, self._rooms, strict=True):
            near = abs(x - atom) < SPIKE_REACH * self.width
            t[near], logs[near] = room + stretch * (x[near] - atom), math.log(stretch)
        return t, logs

    def opened_out(self, x: Floats) -> Floats:
        """The coordinates on a circle that is cut open where it is emptiest."""
        return self._standard(wrap(x, self.opened))

    def inverse(self, t: Floats) -> Floats:
        x = self.axis.inverse(self.centre + self.spread * t).clip(*self.axis.bounds)
        if not self.atoms.size:
            return x
        rooms = ((self.floor - t) // ROOM).astype(np.int64)
        return np.where(t < self.floor, self.atoms.take(rooms, mode="clip"), x)


class Scores(Scale):
    """Normal scores of the column's own estimate.

    They stop where the chance is `rare`. The joint density is then at most a multiple of the
    margins' product, so it has their tails and no spike at an edge.
    """

    def __init__(self, axis: Axis, fit: Fit, rare: float) -> None:
        self.axis, self.fit, self.rare = axis, fit, rare
        self.limits = float(ndtri(rare)), -float(ndtri(rare))

    @property
    def curve(self) -> Curve:
        return cast(Curve, self.fit.smooth_part)

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        x = self.axis.fold(x) if self.axis.periodic else x
        below, logs = self.with_atoms(x, self.curve.cdf(x), self.curve.logpdf(x))
        return _normal_scores(below, logs, self.rare)

    def with_atoms(self, x: Floats, below: Floats, logs: Floats) -> tuple[Floats, Floats]:
        """From the cdf and log density of the smooth part to those of the whole column."""
        if not self.fit.shares:
            return below, logs
        rest, width = max(1 - sum(self.fit.shares), 1e-300), self.fit.spike_width
        below, logs = rest * below, math.log(rest) + logs
        for atom, share in zip(self.fit.density.jumps, self.fit.shares, strict=True):
            offsets = ((x - atom) / width).clip(-1e100, 1e100)
            below += share * ndtr(offsets)
            logs = np.logaddexp(logs, math.log(share / width) + log_normal(offsets))
        return np.minimum(below, 1), logs

    def inverse(self, t: Floats) -> Floats:
        levels = (ndtr(t) - self.rare) / (1 - 2 * self.rare)
        return ppf(self.fit.density, levels.clip(1e-9, 1 - 1e-9), 1e-4)


def log_normal(z: Floats) -> Floats:
    return -0.5 * z * z - 0.5 * math.log(2 * math.pi)


def _normal_scores(below: Floats, logs: Floats, rare: Floats | float) -> tuple[Floats, Floats]:
    kept = 1 - 2 * rare
    t = ndtri(rare + kept * below)
    return t, logs + np.log(kept) - log_normal(t)


class Mapper:
    """Maps all the columns at once. Only the unusual ones need a call of their own."""

    def __init__(self, scales: Sequence[Scale]) -> None:
        self.scales = scales
        self._scores = {
            i: s for i, s in enumerate(scales) if isinstance(s, Scores) and not s.axis.periodic
        }
        self._linear = {i: s for i, s in enumerate(scales) if isinstance(s, Own) and s.is_linear}
        self._others = [
            i for i in range(len(scales)) if i not in self._scores and i not in self._linear
        ]
        if self._scores:
            tables = [scale.curve.table for scale in self._scores.values()]
            self._knots = np.concatenate([table.view(np.uint8) for table in tables]).view(
                tables[0].dtype
            )
            self._starts = np.cumsum([0, *map(len, tables)])
            self._rare = np.array([[scale.rare] for scale in self._scores.values()])
        lines = [(s.centre, s.spread, *s.axis.bounds) for s in self._linear.values()]
        self._lines = np.reshape(lines, (-1, 4)).T[:, :, None]

    def __call__(self, x: Floats) -> tuple[Floats, Floats]:
        """The coordinates and log slopes of a row of values for each column."""
        if len(self._scores) == len(x) > 0:
            return self._to_scores(x)
        if len(self._linear) == len(x):
            return self._to_lines(x)
        t, logs = np.empty((2, *x.shape))
        for group, mapping in ((self._scores, self._to_scores), (self._linear, self._to_lines)):
            if axes := list(group):
                t[axes], logs[axes] = mapping(x[axes])
        for i in self._others:
            t[i], logs[i] = self.scales[i].forward(x[i])
        return t, logs

    def _to_scores(self, x: Floats) -> tuple[Floats, Floats]:
        below, logs = np.empty((2, *x.shape))
        fill_margins(self._knots, self._starts, frozen(x), below, logs)
        for i, scale in enumerate(self._scores.values()):
            if scale.fit.shares:
                below[i], logs[i] = scale.with_atoms(x[i], below[i], logs[i])
        return _normal_scores(below, logs, self._rare)

    def _to_lines(self, x: Floats) -> tuple[Floats, Floats]:
        centres, spreads, lows, highs = self._lines
        t = (
            np.minimum(np.maximum(x, centres - 1e100 * spreads), centres + 1e100 * spreads)
            - centres
        ) / spreads
        return t, np.where((x >= lows) & (x <= highs), -np.log(spreads), -np.inf)


def open_limits(scale: Scale) -> Interval:
    """The limits while fitting, when a circle is still a line."""
    return UNBOUNDED if scale.period else scale.limits
