"""Point masses: exact in `cdf`, `ppf` and `sample`, and narrow spikes in `pdf`."""

import math
from dataclasses import replace

import numpy as np

from .._data.source import Rows
from .._engine.compile import Floats
from .base import Density
from .line_model import Fit
from .mixture import mix
from .settings import Settings, stated_axis
from .textbook import kernel_estimate

#: The sd of a spike, as a share of the scale of the other rows or of the gap between atoms.
SPIKE_WIDTH = 1e-3


class PointMasses(Density):
    def __init__(self, values: Floats, weights: Floats, spikes: Density) -> None:
        self.jumps, self.weights, self.spikes = values, weights, spikes
        self.support, self.periodic = spikes.support, spikes.periodic
        self._below = np.append(0, weights.cumsum()) / weights.sum()

    def pdf(self, x: Floats) -> Floats:
        return self.spikes.pdf(x)

    def logpdf(self, x: Floats) -> Floats:
        return self.spikes.logpdf(x)

    def cdf(self, x: Floats) -> Floats:
        return self._below[self.jumps.searchsorted(x, "right")]

    def cdf_slope(self, x: Floats) -> Floats:
        return np.zeros(x.size)

    def derivative(self, x: Floats, order: int) -> Floats:
        return self.spikes.derivative(x, order)

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return self.jumps[self._below[1:-1].searchsorted(rng.random(size))]

    def extent(self) -> tuple[float, float]:
        return self.spikes.extent()

    def find_knots(self) -> Floats:
        return np.concatenate([self.spikes.knots, self.jumps, np.nextafter(self.jumps, -np.inf)])


def add_atoms(rest: Fit | None, atoms: Rows, total: float, scale: float, settings: Settings) -> Fit:
    """Mix point masses into the fit of the other rows, whose spread is about `scale`."""
    weights = atoms.weights
    width = SPIKE_WIDTH * min(scale, np.diff(atoms.values).min(initial=math.inf))
    width = max(width, 64 * float(np.spacing(abs(atoms.values).max())))
    bounds = settings.bounds
    axis = stated_axis(atoms, replace(settings, transform=None))
    spikes = kernel_estimate(atoms, width, axis, replace(settings, adaptive=False))
    masses, shares = PointMasses(atoms.values, weights, spikes), tuple((weights / total).tolist())
    if rest is None:
        return Fit(masses, width, bounds, shares=shares, spike_width=width)
    others = max(1 - sum(shares), 1e-300)
    return replace(
        rest,
        density=mix([rest.density, masses], [others, sum(shares)]),
        shares=shares,
        rest=rest.density,
        spike_width=width,
    )
