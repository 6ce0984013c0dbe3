"""Turns smooth draws into values like those that were recorded."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._data.recording import Recording
from .._engine.compile import ABSENT, Floats, Interval
from .base import Density

#: The most repeated values that are remembered.
MOST_COMMON = 2048
#: Between two values with this many rows, an empty step is seldom chance.
WELL_FILLED = 5


@dataclass(frozen=True)
class Recorded:
    """A draw whose cdf is below `levels[k]` becomes `common[k]`; if that is NaN, it is rounded.

    On a circle of this `period`, results lie in the turn that starts at the data's least value.
    """

    extent: Interval
    step: float | None
    levels: Floats
    common: Floats
    period: float | None = None

    @classmethod
    def of(cls, recording: Recording, extent: Interval, period: float | None) -> Self:
        values = recording.values
        written = _as_written(values.lows)
        step = _decimal_step(written) or recording.step
        if extent[0] == values.lows[0]:
            extent = float(written[0]), extent[1]
        common = values.tied & (values.lows == values.highs)
        if common.sum() > MOST_COMMON:
            common &= values.counts > np.sort(values.counts[common])[-MOST_COMMON]
        # Heaps, catalogue values and uneven codes need remembering; a step is enough for the rest.
        filled = np.minimum(values.counts[1:], values.counts[:-1]) >= WELL_FILLED
        by_chance = np.count_nonzero(filled) * math.exp(-values.counts.mean())
        holes = np.count_nonzero(values.gaps[filled] >= 1.5 * (step or 0))
        even = step and holes <= by_chance + 3 * math.sqrt(by_chance)
        if (
            (even and recording.dispersion < 1.5 and not recording.heap_step)
            or period
            or not common.any()
        ):
            return cls(extent, step, ABSENT, ABSENT, period)
        last = np.append(common[1:] | common[:-1], True)
        places = np.where(common, values.values, np.nan)
        return cls(extent, step, values.cumulative[1:][last], places[last])

    def snapped(self, x: Floats, density: Density) -> Floats:
        (low, high), on_atom = self.extent, np.isin(x, density.jumps)
        if self.period:
            start = low - (self.step or 0) / 2
            x = start + (x - start) % self.period
        rounded = x if self.step is None else _on_step(x, low, self.step)
        if self.common.size:
            common = self.common[self.levels[:-1].searchsorted(density.cdf(x))]
            rounded = np.where(np.isnan(common), rounded, common)
        return np.where(on_atom, x, rounded.clip(low, high))


def _as_written(values: Floats) -> Floats:
    """If they came from float32, the shortest decimals that it stands for."""
    with np.errstate(over="ignore"):
        if values[0] != np.float32(values[0]).item() or (values.astype(np.float32) != values).any():
            return values
    for decimals in range(7):
        if ((rounded := values.round(decimals)).astype(np.float32) == values).all():
            return rounded
    return values


def _decimal_step(values: Floats) -> float | None:
    """The largest decimal step that joins all the values, as a week joins Saturdays."""
    first = values[:: 1 + values.size // 4].tolist()
    if any(abs(value - round(value, 6)) > 1e-13 * max(-values[0], values[-1]) for value in first):
        return None  # a few values rule out most columns
    for decimals in range(7):
        scaled = values * 10.0**decimals
        if (
            abs(scaled).max() < 1e11
            and (abs(scaled - np.rint(scaled)) <= 1e-14 * abs(scaled).max()).all()
        ):
            return (
                float(np.gcd.reduce(np.diff(np.rint(scaled)).astype(np.int64))) / 10**decimals
                or None
            )
    return None


def _on_step(x: Floats, start: float, step: float) -> Floats:
    """With the digits that a decimal step has, so that 0.3 is not 0.30000000000000004."""
    step = float(f"{step:.9g}")
    rounded = start + step * np.rint((x - start) / step)
    return rounded.round(6 - int(np.floor(np.log10(step)))) + 0.0 if 1e-9 < step < 1e9 else rounded
