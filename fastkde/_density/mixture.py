"""Weighted sums of densities."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .._engine.cells import sorted_distinct
from .._engine.compile import Floats
from .axis import UNBOUNDED
from .base import Density

#: Below this a density is about to underflow, so it is summed in logs.
FAINT = 1e-280


def mix(parts: Sequence[Density], weights: Sequence[float]) -> Density:
    return parts[0] if len(parts) == 1 else Mixture(parts, weights)


class Mixture(Density):
    def __init__(self, parts: Sequence[Density], weights: Sequence[float]) -> None:
        self.parts, self.weights = tuple(parts), np.array(weights)
        self.shares = self.weights / math.fsum(weights)
        self.support = _hull([part.support for part in parts])
        if jumps := [part.jumps for part in parts if part.jumps.size]:
            self.jumps = sorted_distinct(np.concatenate(jumps))
        self.periodic = parts[0].periodic
        self.safe_spacing = min(part.safe_spacing for part in parts)

    def _sum(self, function: Callable[[Density], Floats]) -> Floats:
        total = self.shares[0] * function(self.parts[0])
        for share, part in zip(self.shares[1:], self.parts[1:], strict=True):
            total += share * function(part)
        return total

    def pdf(self, x: Floats) -> Floats:
        return self._sum(lambda part: part.pdf(x))

    def logpdf(self, x: Floats) -> Floats:
        heights = self.pdf(x)
        faint = (heights < FAINT).nonzero()[0]
        heights[faint] = 1.0
        logs = np.log(heights, out=heights)
        if faint.size:
            parts = np.array([part.logpdf(x[faint]) for part in self.parts])
            logs[faint] = np.logaddexp.reduce(parts + np.log(self.shares)[:, None])
        return logs

    def rough_pdf(self, x: Floats) -> Floats:
        return self._sum(lambda part: part.rough_pdf(x))

    def cdf(self, x: Floats) -> Floats:
        return np.minimum(self._sum(lambda part: part.cdf(x)), 1)

    def cdf_slope(self, x: Floats) -> Floats:
        return self._sum(lambda part: part.cdf_slope(x))

    def derivative(self, x: Floats, order: int) -> Floats:
        return self._sum(lambda part: part.derivative(x, order))

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        counts = rng.multinomial(size, self.shares)
        draws = [part.draw(count, rng) for part, count in zip(self.parts, counts, strict=True)]
        return rng.permutation(np.concatenate(draws))

    def extent(self) -> tuple[float, float]:
        return _hull([part.extent() for part in self.parts])

    def _outside(self) -> list[float]:
        """A part may start with a jump, which shows only if there is a knot on either side."""
        ends = [(part.support[i], to) for part in self.parts for i, to in enumerate(UNBOUNDED)]
        return [math.nextafter(*pair) for pair in ends if math.isfinite(pair[0])]

    def find_knots(self) -> Floats:
        return np.concatenate([*(part.knots for part in self.parts), self._outside()])

    def grid_points(self) -> Floats:
        points = np.concatenate([*(part.grid_points() for part in self.parts), self._outside()])
        return sorted_distinct(points.clip(*self.support))


def _hull(intervals: list[tuple[float, float]]) -> tuple[float, float]:
    return min(low for low, _ in intervals), max(high for _, high in intervals)
