"""Rising maps from a column to the coordinate in which a mixture is fitted."""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.special import ndtr, ndtri

from .._density.axis import UNBOUNDED, Axis, wrap
from .._density.line_model import Fit
from .._density.quantiles import ppf
from .._engine.compile import Floats, Interval

#: In sds of its spike: a value this near a point mass belongs to it.
SPIKE_REACH = 4.0
#: In the data's own coordinates, where their spread is 1, a spike is stretched to this width.
ROOM = 2.0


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

    def for_fitting(self, x: Floats) -> tuple[Floats, Floats]:
        return self.forward(x)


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
        self.floor = max(low, (lowest - centre) / spread - 1) if self.atoms.size else low
        self._rooms = self.floor - ROOM * (np.arange(self.atoms.size) + 0.5)
        self.limits = self.floor - ROOM * self.atoms.size, high
        self.period = axis.period and axis.period / spread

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

    def for_fitting(self, x: Floats) -> tuple[Floats, Floats]:
        """A circle is cut open where it is emptiest."""
        t, logs = self.forward(x)
        return self._standard(wrap(x, self.opened)) if self.period else t, logs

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

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        smooth, shares, width = self.fit.smooth_part, self.fit.shares, self.fit.spike_width
        assert smooth is not None
        x = self.axis.fold(x) if self.axis.periodic else x
        rest = max(1 - sum(shares), 1e-300)
        below, logs = rest * smooth.cdf(x), math.log(rest) + smooth.logpdf(x)
        for atom, share in zip(self.fit.density.jumps, shares, strict=True):
            offsets = ((x - atom) / width).clip(-1e100, 1e100)
            below += share * ndtr(offsets)
            logs = np.logaddexp(logs, math.log(share / width) + log_normal(offsets))
        t = ndtri(self.rare + (1 - 2 * self.rare) * below.clip(0, 1))
        return t, logs + math.log(1 - 2 * self.rare) - log_normal(t)

    def inverse(self, t: Floats) -> Floats:
        levels = (ndtr(t) - self.rare) / (1 - 2 * self.rare)
        return ppf(self.fit.density, levels.clip(1e-9, 1 - 1e-9), 1e-4)


def log_normal(z: Floats) -> Floats:
    return -0.5 * z * z - 0.5 * math.log(2 * math.pi)


def open_limits(scale: Scale) -> Interval:
    """The limits while fitting, when a circle is still a line."""
    return UNBOUNDED if scale.period else scale.limits
