"""Keeps the log density finite beyond an edge that was only inferred."""

import math

import numpy as np

from .._engine.compile import Floats
from .base import Density, Wrapper

#: The mass let through: far below `rtol`, so every other method may ignore it.
LEAK = 1e-12


class Leaky(Wrapper):
    """`base`, with a faint exponential tail wherever it is 0 inside the user's own `bounds`."""

    def __init__(self, base: Density, bounds: tuple[float, float], extent: tuple[float, float]):
        super().__init__(base)
        self._bounds, self._centre, self._scale = bounds, sum(extent) / 2, extent[1] - extent[0]

    def _tail(self, x: Floats) -> Floats:
        with np.errstate(over="ignore"):
            logs = math.log(LEAK / 2 / self._scale) - abs(x - self._centre) / self._scale
        return np.where((x >= self._bounds[0]) & (x <= self._bounds[1]), logs, -math.inf)

    def pdf(self, x: Floats) -> Floats:
        heights = self.base.pdf(x)
        if (empty := (heights == 0).nonzero()[0]).size:
            heights[empty] = np.exp(self.logpdf(x[empty]))
        return heights

    def logpdf(self, x: Floats) -> Floats:
        logs = self.base.logpdf(x)
        if (empty := (logs == -math.inf).nonzero()[0]).size:
            logs[empty] = self._tail(x[empty])
        return logs
