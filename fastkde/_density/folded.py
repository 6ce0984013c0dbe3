"""Bounds and periods: the mass that a kernel sum puts outside an interval is folded back in."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from .._engine.compile import Floats, Ints
from .axis import Axis
from .base import Density, PlainSum
from .kernel_sum import KernelSum
from .mixture import FAINT

#: In bandwidths: beyond this, the mass of a Gaussian is lost in rounding.
REACH = 9.0
#: An image whose density is below exp(-NEGLIGIBLE) of the sum is skipped.
NEGLIGIBLE = 32.0


class Folded(Density):
    """The sum of `base` over the images of a point."""

    def __init__(self, base: KernelSum, axis: Axis) -> None:
        (low, high), periodic = axis.boundaries, axis.periodic
        self.base, self.low, self.high, self.periodic = base, low, high, periodic
        self.axis, self._fold = axis, axis.fold
        self.safe_spacing = min(base.safe_spacing, (high - low) / 64)
        whole = max(low, base.support[0]), min(high, base.support[1])
        self.support = (low, high) if periodic else whole
        self._images = axis.images(min(base.radius, REACH * base.bandwidth))

    @property
    def plain_sum(self) -> PlainSum | None:
        return self.base.plain_sum

    def _near_images(
        self, x: Floats, floor: Floats | float
    ) -> Iterator[tuple[float, Ints, Floats]]:
        """For each image: its sign, the rows where its log density may pass `floor`, and it."""
        for sign, pivot, anchor in self._images:
            image = pivot + sign * (x - anchor)
            rows = (self.base.log_ceiling(image) > floor).nonzero()[0]
            if rows.size:
                yield sign, rows, image[rows]

    def _inside(self, x: Floats, function: Callable[[Floats], Floats], outside: float) -> Floats:
        if self.periodic:
            return function(self._fold(x))
        inside = (x >= self.low) & (x <= self.high)
        result = np.full(x.size, outside)
        result[inside] = function(x[inside])
        return result

    def _sum(self, x: Floats, function: Callable[[Floats], Floats], odd: bool = False) -> Floats:
        """Add up images, with an error that is small beside the peak."""
        total, floor = function(x), -0.5 * REACH**2 - math.log(self.base.bandwidth)
        for sign, rows, image in self._near_images(x, floor):
            total[rows] += function(image) * (sign if odd else 1)
        return total

    def _log_sum(self, x: Floats) -> Floats:
        total = self.base.pdf(x)
        faint = (total < FAINT).nonzero()[0]
        logs = np.log(np.maximum(total, FAINT))
        for _, rows, image in self._near_images(x, logs - NEGLIGIBLE):
            total[rows] += self.base.pdf_beside(image, total[rows] / len(self._images))
        np.log(np.maximum(total, FAINT), out=logs)
        if faint.size:
            logs[faint] = self._faint_log_sum(x[faint])
        return logs

    def _faint_log_sum(self, x: Floats) -> Floats:
        logs = self.base.logpdf(x)
        for _, rows, image in self._near_images(x, logs - NEGLIGIBLE):
            logs[rows] = np.logaddexp(logs[rows], self.base.logpdf(image))
        return logs

    def logpdf(self, x: Floats) -> Floats:
        return self._inside(x, self._log_sum, -math.inf)

    def pdf(self, x: Floats) -> Floats:
        return np.exp(self.logpdf(x))

    def rough_pdf(self, x: Floats) -> Floats:
        return self._inside(x, lambda inner: self._sum(inner, self.base.rough_pdf), 0.0)

    def derivative(self, x: Floats, order: int) -> Floats:
        def slope(inner: Floats) -> Floats:
            return self._sum(inner, lambda at: self.base.derivative(at, order), order % 2 == 1)

        return self._inside(x, slope, 0.0)

    def cdf(self, x: Floats) -> Floats:
        points = np.append(np.clip(x, self.low, self.high), self.low)
        total = self.base.cdf(points)
        reach = min(self.base.radius, REACH * self.base.bandwidth)
        for sign, pivot, anchor in self._images:
            image = pivot + sign * (points - anchor)
            masses = (image > self.high) * 1.0
            near = ((image > self.low - reach) & (image < self.high + reach)).nonzero()[0]
            masses[near] = self.base.cdf(image[near])
            total += sign * masses
        return np.clip(total[:-1] - total[-1], 0, 1)

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return self._fold(self.base.draw(size, rng))

    def extent(self) -> tuple[float, float]:
        low, high = self.support if self.periodic else self.base.extent()
        return max(low, self.low), min(high, self.high)

    def find_knots(self) -> Floats:
        knots, even = self.base.knots, np.linspace(*self.extent(), 65)
        if not self.periodic:
            return np.append(knots, even)
        # Wrapped knots are wanted only where there are none yet.
        inside = (knots >= self.low) & (knots <= self.high)
        wrapped = self._fold(knots[~inside])
        if inside.any():
            wrapped = wrapped[(wrapped < knots[inside][0]) | (wrapped > knots[inside][-1])]
        return np.concatenate([knots[inside], wrapped, even])
