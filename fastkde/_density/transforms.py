"""Increasing changes of variable, and the density of data that was estimated under one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._engine.compile import Bools, Floats
from .base import Density, PlainSum

Real = Floats | float


class Transform(ABC):
    name: ClassVar[str]

    @property
    def domain(self) -> tuple[float, float]:
        """The open interval on which it is defined."""
        return -math.inf, math.inf

    @abstractmethod
    def forward(self, x: Real) -> Floats: ...

    @abstractmethod
    def inverse(self, t: Floats) -> Floats: ...

    @abstractmethod
    def derivative(self, x: Floats, order: int) -> Floats: ...

    def image(self, low: float, high: float) -> tuple[float, float]:
        """The image of an interval, which may reach past the domain."""
        return (
            float(self.forward(low)) if low > self.domain[0] else -math.inf,
            float(self.forward(high)) if high < self.domain[1] else math.inf,
        )


def _log_derivative(x: Floats, order: int) -> Floats:
    """Derivative `order` of log |x|."""
    return 1 / x if order == 1 else -math.factorial(order - 1) * (-1 / x) ** order


@dataclass(frozen=True)
class Log(Transform):
    """The log of the distance from an edge, which lies below the data (side 1) or above (-1)."""

    edge: float
    side: int = 1
    name = "log"

    @property
    def domain(self) -> tuple[float, float]:
        return (self.edge, math.inf) if self.side > 0 else (-math.inf, self.edge)

    def forward(self, x: Real) -> Floats:
        return self.side * np.log(self.side * (x - self.edge))

    def inverse(self, t: Floats) -> Floats:
        return self.edge + self.side * np.exp(self.side * t)

    def derivative(self, x: Floats, order: int) -> Floats:
        return self.side * _log_derivative(x - self.edge, order)


@dataclass(frozen=True)
class Root(Transform):
    """The square root of the distance above an edge, which flattens a peak like chi-square's."""

    edge: float
    name = "sqrt"

    @property
    def domain(self) -> tuple[float, float]:
        return self.edge, math.inf

    def forward(self, x: Real) -> Floats:
        return np.sqrt(np.subtract(x, self.edge))

    def inverse(self, t: Floats) -> Floats:
        return self.edge + np.maximum(t, 0) ** 2

    def derivative(self, x: Floats, order: int) -> Floats:
        return math.prod(0.5 - k for k in range(order)) * (x - self.edge) ** (0.5 - order)

    def image(self, low: float, high: float) -> tuple[float, float]:
        return math.sqrt(max(low - self.edge, 0)), math.sqrt(high - self.edge)


@dataclass(frozen=True)
class Logit(Transform):
    low: float
    high: float
    name = "logit"

    @property
    def domain(self) -> tuple[float, float]:
        return self.low, self.high

    def forward(self, x: Real) -> Floats:
        return np.log((x - self.low) / (self.high - x))

    def inverse(self, t: Floats) -> Floats:
        inset = (self.high - self.low) / (1 + np.exp(np.abs(t)))
        return np.where(t < 0, self.low + inset, self.high - inset)

    def derivative(self, x: Floats, order: int) -> Floats:
        return _log_derivative(x - self.low, order) - _log_derivative(x - self.high, order)


@dataclass(frozen=True)
class Asinh(Transform):
    """Linear within `scale` of the centre and logarithmic beyond."""

    centre: float
    scale: float
    name = "asinh"

    def forward(self, x: Real) -> Floats:
        return np.arcsinh((x - self.centre) / self.scale)

    def inverse(self, t: Floats) -> Floats:
        return self.centre + self.scale * np.sinh(t)

    def derivative(self, x: Floats, order: int) -> Floats:
        # From the generating function of the Legendre polynomials.
        offset = x - self.centre
        huge = abs(offset).max(initial=0) > 1e150 or self.scale < 1e-150
        root = np.hypot(offset, self.scale) if huge else np.sqrt(offset * offset + self.scale**2)
        if order == 1:
            return 1 / root
        legendre = np.polynomial.legendre.legval(-offset / root, [0] * (order - 1) + [1])
        return math.factorial(order - 1) * legendre / root**order


def _finite(ends: tuple[float, float]) -> tuple[float, float]:
    return max(ends[0], -1e300), min(ends[1], 1e300)


class Transformed(Density):
    """The density of x, given that of `transform.forward(x)`."""

    def __init__(self, base: Density, transform: Transform, bounds: tuple[float, float]) -> None:
        self.base, self.transform, self.bounds = base, transform, bounds
        with np.errstate(over="ignore"):
            ends = transform.inverse(np.array(base.support)).tolist()
        # Where a bound cuts the base, it is known exactly; its round trip is not.
        image, (first, last) = transform.image(*bounds), transform.domain
        low, high = (bounds[i] if base.support[i] == image[i] else ends[i] for i in (0, 1))
        self.support = float(min(max(low, first), last)), float(min(max(high, first), last))

    @property
    def plain_sum(self) -> PlainSum | None:
        return self.base.plain_sum

    def _split(self, x: Floats) -> tuple[Bools | slice, Floats, Floats]:
        """Which points may have mass; those points; and their transforms."""
        (low, high), (first, last) = self.transform.domain, self.support
        held = (x > low) & (x < high) & (x >= first) & (x <= last)
        inside = slice(None) if held.all() else held  # far quicker to index by
        inner = x[inside]
        with np.errstate(over="ignore"):
            t = self.transform.forward(inner)
        return inside, inner, t.clip(*_finite(self.base.support))

    def _scaled(self, x: Floats, function: Callable[[Floats], Floats]) -> Floats:
        inside, inner, t = self._split(x)
        result = np.zeros(x.size)
        heights = function(t)
        with np.errstate(over="ignore", invalid="ignore"):
            result[inside] = np.where(heights, heights * self.transform.derivative(inner, 1), 0)
        return result

    def pdf(self, x: Floats) -> Floats:
        return self._scaled(x, self.base.pdf)

    def rough_pdf(self, x: Floats) -> Floats:
        # The slope can magnify an error that is small beside the base's peak, so sum exactly.
        return self.pdf(x)

    def logpdf(self, x: Floats) -> Floats:
        inside, inner, t = self._split(x)
        result = np.full(x.size, -math.inf)
        with np.errstate(over="ignore"):
            slopes = np.minimum(self.transform.derivative(inner, 1), np.finfo(float).max)
        result[inside] = self.base.logpdf(t) + np.log(slopes)
        return result

    def cdf(self, x: Floats) -> Floats:
        inside, _, t = self._split(x)
        result = (x >= self.support[1]).astype(np.float64)
        result[inside] = self.base.cdf(t)
        return result

    def derivative(self, x: Floats, order: int) -> Floats:
        """Derivative `order + 1` of the cdf, by Faà di Bruno's formula on Taylor series."""
        inside, inner, t = self._split(x)
        heights = self.base.pdf(t)
        rows = np.arange(x.size)[inside][heights > 0]
        inner, t = inner[heights > 0], t[heights > 0]
        degrees = range(1, order + 2)
        series: list[Any] = [
            0,
            *(self.transform.derivative(inner, k) / math.factorial(k) for k in degrees),
        ]
        power, total = series, heights[heights > 0] * series[-1]
        for k in degrees[1:]:
            power = [sum(power[i] * series[j - i] for i in range(j)) for j in range(order + 2)]
            total += self.base.derivative(t, k - 1) * power[-1] / math.factorial(k)
        result = np.zeros(x.size)
        result[rows] = total * math.factorial(order + 1)
        return result

    def _back(self, t: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.transform.inverse(t).clip(*_finite(self.support))

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return self._back(self.base.draw(size, rng))

    def extent(self) -> tuple[float, float]:
        low, high = self._back(np.array(self.base.extent()))
        return float(low), float(high)

    def find_knots(self) -> Floats:
        # The transform curves on a scale of 1, however wide the kernels are.
        knots = self.base.knots
        low, high = (min(max(end, -800), 800) for end in self.base.extent())
        extra = np.arange(low, high, 0.05)
        after = knots[1:-1].searchsorted(extra) + 1
        extra = extra[knots[after] - knots[after - 1] > 0.05]
        return np.append(self._back(np.append(knots, extra)), self.support)
