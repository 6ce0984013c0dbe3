"""Turns smooth draws into values like those that were recorded."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._data.recording import Recording
from .._engine.compile import ABSENT, Floats, Interval
from .base import Density

#: The most repeated values that are remembered.
MOST_COMMON = 2048


@dataclass(frozen=True)
class Recorded:
    """A draw whose cdf is below `levels[k]` becomes `common[k]`; if that is NaN, it is rounded."""

    extent: Interval
    step: float | None
    levels: Floats
    common: Floats

    @classmethod
    def of(cls, recording: Recording) -> Self:
        values, step = recording.values, recording.step
        common = values.tied & (values.lows == values.highs)
        if common.sum() > MOST_COMMON:
            common &= values.counts > np.sort(values.counts[common])[-MOST_COMMON]
        # Only heaps and catalogue values need remembering; a plain step is enough for the rest.
        if (step and recording.dispersion < 1.5 and not recording.heap_step) or not common.any():
            return cls(values.extent, step, ABSENT, ABSENT)
        last = np.append(common[1:] | common[:-1], True)
        places = np.where(common, values.values, np.nan)
        return cls(values.extent, step, values.cumulative[1:][last], places[last])

    def snapped(self, x: Floats, density: Density) -> Floats:
        low, high = self.extent
        rounded = x if self.step is None else _on_step(x, low, self.step)
        if self.common.size:
            common = self.common[self.levels[:-1].searchsorted(density.cdf(x))]
            rounded = np.where(np.isnan(common), rounded, common)
        return np.where(np.isin(x, density.jumps), x, rounded.clip(low, high))


def _on_step(x: Floats, start: float, step: float) -> Floats:
    """With the digits that a decimal step has, so that 0.3 is not 0.30000000000000004."""
    step = float(f"{step:.9g}")
    rounded = start + step * np.rint((x - start) / step)
    return rounded.round(6 - int(np.floor(np.log10(step)))) + 0.0 if 1e-9 < step < 1e9 else rounded
