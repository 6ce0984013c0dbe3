"""The kernels, each scaled to a standard deviation of 1."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import polynomial

from .._engine.compile import Floats


@dataclass(frozen=True)
class Kernel:
    """`shape` is the kernel on [-1, 1] as a polynomial in the depth 1 - |u|; empty if Gaussian.

    Written in the depth, a value near the edge of the support is small without cancelling.
    """

    name: str
    radius: float
    shape: tuple[float, ...] = ()

    @property
    def compact(self) -> bool:
        return bool(self.shape)

    @property
    def kinked(self) -> bool:
        """Whether its two halves are different polynomials."""
        return self.name == "triangular"

    def log_height(self, distance: Floats) -> Floats:
        """The log density at a distance in bandwidths."""
        with np.errstate(divide="ignore", over="ignore"):
            if not self.compact:
                return -0.5 * distance**2 - 0.5 * math.log(2 * math.pi)
            depth = 1 - distance / self.radius
            heights = polynomial.polyval(np.maximum(depth, 0), self.shape) * (depth >= 0)
            return np.log(heights / self.radius)

    @cache  # noqa: B019 (there are six kernels, and they last)
    def halves(self, order: int) -> Floats:
        """Derivative `order` in u, or the integral if -1, for rows below and above a query."""
        if order < 0:
            rising = polynomial.polyint(self.shape)
            return np.array([polynomial.polysub([1], rising), rising])
        slope = polynomial.polyder(self.shape, order)
        return np.array([(-1) ** order * slope, slope])

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        if not self.compact:
            return rng.standard_normal(size)
        if self.name == "triangular":
            return rng.triangular(-self.radius, 0, self.radius, size)
        power = len(self.shape) // 2
        return self.radius * (2 * rng.beta(power + 1, power + 1, size) - 1)


def _beta_kernel(name: str, power: int) -> Kernel:
    """The kernel proportional to (1 - u ** 2) ** power."""
    shape = polynomial.polypow([0, 2, -1], power)
    return Kernel(
        name, math.sqrt(2 * power + 3), tuple(shape / 2 / polynomial.polyint(shape).sum())
    )


GAUSSIAN = Kernel("gaussian", math.inf)
KERNELS = {
    kernel.name: kernel
    for kernel in (
        GAUSSIAN,
        _beta_kernel("uniform", 0),
        Kernel("triangular", math.sqrt(6), (0.0, 1.0)),
        _beta_kernel("epanechnikov", 1),
        _beta_kernel("biweight", 2),
        _beta_kernel("triweight", 3),
    )
}
