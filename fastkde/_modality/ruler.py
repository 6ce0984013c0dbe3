"""The axis on which valleys are judged: the values, their logs, or a circle cut open."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from .._data.overlay import moved
from .._data.summary import Summary
from .._density.axis import emptiest_cut, wrap
from .._density.base import Density
from .._density.line_model import LineModel
from .._density.transforms import Log
from .._engine.compile import Floats, Interval
from .._types import Auto

Scale = Literal["linear", "log"]

#: Data are strongly skewed if the 95th percentile lies this many times as far from the median as
#: the 5th does. An exponential has 3.6, and a lognormal whose logs have an sd of 1 has 5.2.
STRONG_SKEW = 4.0
#: They must also taper off: the top tenth reaches this share as far again as the 90th percentile
#: does from the median. A plateau has 0.23, and an exponential 1.4.
LONG_TAIL = 0.4
SKEW_LEVELS = np.array([0.05, 0.5, 0.9, 0.95, 0.99])


@dataclass(frozen=True)
class Ruler:
    """On a circle, results lie in `turn`, and are judged in the turn that is `opened`."""

    log: Log | None = None
    turn: Interval | None = None
    opened: Interval | None = None

    @property
    def scale(self) -> Scale:
        return "linear" if self.log is None else "log"

    def unrolled(self, x: Floats) -> Floats:
        return x if self.opened is None else wrap(x, self.opened)

    def shown(self, x: float) -> float:
        return x if self.turn is None else float(wrap(np.array(x), self.turn))

    def opened_out(self, nodes: Summary) -> Summary:
        return nodes if self.opened is None else moved(nodes, self.unrolled)

    def forward(self, x: Floats) -> Floats:
        return x if self.log is None else self.log.forward(x)

    def inverse(self, t: Floats) -> Floats:
        return t if self.log is None else self.log.inverse(t)

    def heights(self, density: Density, t: Floats) -> Floats:
        """The density on this axis."""
        x = self.inverse(t)
        return density.pdf(x) * (1 if self.log is None else x - self.log.edge)

    def masses(self, density: Density, edges: Floats) -> Floats:
        x = self.inverse(edges)
        if self.turn is None:
            return np.maximum(np.diff(density.cdf(x)), 0)
        turns = np.floor((x - self.turn[0]) / (self.turn[1] - self.turn[0]))
        return np.maximum(np.diff(density.cdf(wrap(x, self.turn)) + turns), 0)


def strongly_skewed(quantiles: Floats) -> bool:
    """Given those at `SKEW_LEVELS`."""
    low, middle, ninth, high, top = quantiles.tolist()
    tapers = top - ninth > LONG_TAIL * (ninth - middle)
    return tapers and high - middle > STRONG_SKEW * (middle - low) > 0


def ruler_for(model: LineModel, scale: Auto | Scale) -> Ruler:
    bins, units, period = model.source.recording.bins, model.units, model.axis.period
    if scale == "log" and (period or units.dated or model.source.low < units.zero):
        raise ValueError(
            "scale='log' needs numbers or durations that are not negative, and no period; "
            "pass scale='linear'"
        )
    if not bins.size:
        return Ruler(turn=model.axis.bounds if period else None)
    if period:
        wrapped = moved(bins, partial(wrap, turn=model.axis.bounds))
        cut = emptiest_cut(wrapped, period)
        return Ruler(turn=model.axis.bounds, opened=(cut, cut + period))
    if scale == "auto":
        skewed = strongly_skewed(bins.values[bins.cumulative[1:-1].searchsorted(SKEW_LEVELS)])
        scale = "log" if skewed and not units.dated and model.source.low >= units.zero else "linear"
    if scale == "linear":
        return Ruler()
    # The interval of a rounded 0 reaches below it, so the logs start a step lower, as log1p's do.
    first = bins.lows[0]
    return Ruler(
        Log(
            units.zero
            if first > units.zero
            else float(first - (bins.values[1] - bins.values[0]) / 2)
        )
    )
