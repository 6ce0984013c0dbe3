"""What every one-dimensional density offers. Variations wrap one and offer the same."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .._engine.cells import sorted_distinct
from .._engine.compile import ABSENT, Floats
from .._engine.locks import cached_property


@dataclass(frozen=True)
class Convolution:
    """Transformed rows, their extremes, and a kernel whose covariance has the Cholesky `factor`.

    For a compact kernel, `log_kernel` gives the log density at squared distances in bandwidths.
    """

    rows: Floats
    weights: Floats
    total_weight: float
    lows: Floats
    highs: Floats
    factor: Floats
    radius: float
    log_kernel: Callable[[Floats], Floats]
    workers: int | None

    @property
    def sds(self) -> Floats:
        return np.sqrt((self.factor**2).sum(axis=1))

    @property
    def whitener(self) -> Floats:
        sds = self.sds
        return np.linalg.inv(self.factor / sds[:, None]) / sds


class PlainSum(Protocol):
    """What a grid by FFT needs."""

    @property
    def convolution(self) -> Convolution: ...

    @property
    def lattice_budget(self) -> float:
        """The most nodes at which the FFT is the quicker way to a grid."""


class Density(ABC):
    """A density in internal units. Its methods take flat arrays of finite values."""

    #: The closed interval that holds all the mass.
    support: tuple[float, float] = (-math.inf, math.inf)
    #: The values at which the cdf jumps.
    jumps: Floats = ABSENT
    #: Whether the two ends of the support are the same point.
    periodic = False
    #: An even spacing that is sure to resolve the curve, or 0 if none is known.
    safe_spacing = 0.0
    #: A density may know quicker ways to its quantiles, its highest region and its default grid.
    own_quantiles: Any = None
    own_region: Any = None
    own_grid: Any = None

    @property
    def plain_sum(self) -> PlainSum | None:
        """The kernel sum of which this is at most a fold and a transform, if there is one."""
        return None

    @abstractmethod
    def pdf(self, x: Floats) -> Floats: ...

    def logpdf(self, x: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.pdf(x))

    def rough_pdf(self, x: Floats) -> Floats:
        """The density within a grid's tolerance, which is relative to the peak."""
        return self.pdf(x)

    @abstractmethod
    def cdf(self, x: Floats) -> Floats: ...

    def cdf_slope(self, x: Floats) -> Floats:
        """The density without the spikes that stand for jumps."""
        return self.pdf(x)

    @abstractmethod
    def derivative(self, x: Floats, order: int) -> Floats: ...

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def extent(self) -> tuple[float, float]:
        """An interval that holds all but a negligible part of the mass."""

    @abstractmethod
    def find_knots(self) -> Floats:
        """Points that resolve the curve wherever it has mass, and follow its tails to zero."""

    @cached_property
    def knots(self) -> Floats:
        """Those points, sorted, distinct and inside the support."""
        knots = self.find_knots().clip(*self.support)
        return sorted_distinct(knots[np.isfinite(knots)])

    def grid_points(self) -> Floats:
        """Sorted points over which the curve integrates well, if fewer than the knots will do."""
        return self.knots

    @cached_property
    def knot_heights(self) -> Floats:
        return self.cdf_slope(self.knots) if self.jumps.size else self.rough_pdf(self.knots)

    @cached_property
    def knot_cdf(self) -> Floats:
        return np.maximum.accumulate(self.cdf(self.knots))


class Wrapper(Density):
    """Passes every call on: those for grids to `base`, and the rest to `exact`."""

    def __init__(self, base: Density) -> None:
        self.base, self.support, self.periodic = base, base.support, base.periodic
        self.safe_spacing = base.safe_spacing

    @property
    def exact(self) -> Density:
        return self.base

    def pdf(self, x: Floats) -> Floats:
        return self.exact.pdf(x)

    def logpdf(self, x: Floats) -> Floats:
        return self.exact.logpdf(x)

    def cdf(self, x: Floats) -> Floats:
        return self.exact.cdf(x)

    def derivative(self, x: Floats, order: int) -> Floats:
        return self.exact.derivative(x, order)

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return self.exact.draw(size, rng)

    def rough_pdf(self, x: Floats) -> Floats:
        return self.base.rough_pdf(x)

    def extent(self) -> tuple[float, float]:
        return self.base.extent()

    def find_knots(self) -> Floats:
        return self.base.knots
