"""A density that is a table of knots, whose logarithm is a piecewise cubic."""

import math

import numpy as np

from .._column import estimate
from .._engine.compile import Floats, Interval, Records
from .base import Density

#: Knots in each piece, for code that knows a density only by its values.
PARTS = 4


class Curve(Density):
    def __init__(self, table: Records, periodic: bool = False) -> None:
        self.table, self.periodic = table, periodic

    @property
    def support(self) -> Interval:  # type: ignore[override]
        first, last = self.table[0], self.table[-1]
        return (
            float(first["place"]) if math.isinf(first["slope_before"]) else -math.inf,
            float(last["place"]) if math.isinf(last["slope_after"]) else math.inf,
        )

    def _on_support(self, x: Floats) -> Floats:
        if not self.periodic:
            return x
        low, high = self.support
        return np.minimum(low + (x - low) % (high - low), high)

    def logpdf(self, x: Floats) -> Floats:
        return estimate.logs_at(self.table, self._on_support(x))

    def pdf(self, x: Floats) -> Floats:
        logs = self.logpdf(x)
        return np.exp(logs, out=logs)

    def cdf(self, x: Floats) -> Floats:
        return estimate.masses_below(self.table, x)

    def variance(self, x: Floats) -> Floats:
        """That of the log density."""
        return estimate.variances_at(self.table, self._on_support(x))

    def derivative(self, x: Floats, order: int) -> Floats:
        """By Leibniz's rule on f' = p' f."""
        found = [self.pdf(x)]
        slopes = np.where(found[0] > 0, estimate.log_slopes(self.table, self._on_support(x)), 0)
        with np.errstate(over="ignore", invalid="ignore"):
            for done in range(order):
                terms = [
                    math.comb(done, k) * slopes[k] * found[-1 - k] for k in range(min(done, 2) + 1)
                ]
                found.append(np.sum(terms, axis=0))
        return found[-1]

    def own_quantiles(self, levels: Floats) -> Floats:
        return estimate.quantiles(self.table, estimate.alone(self.table), levels)[0]

    def own_region(self, mass: float) -> tuple[Floats, float] | None:
        return estimate.highest_regions(self.table, estimate.alone(self.table), mass)[0]

    def own_grid(self, even_size: int) -> tuple[Floats, Floats]:
        return estimate.default_grid(self.table, even_size)

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return self.own_quantiles(np.maximum(rng.random(size), 1e-300))

    def extent(self) -> Interval:
        unknown = math.nan, math.nan
        low, high = estimate.even_grids(self.table, estimate.alone(self.table), 2, unknown)[0, 0]
        return float(low), float(high)

    def find_knots(self) -> Floats:
        places = self.table["place"]
        inner = places[:-1, None] + np.diff(places)[:, None] * (np.arange(PARTS) / PARTS)
        return np.append(inner, places[-1])

    def grid_points(self) -> Floats:
        return self.own_grid(1024)[0]
