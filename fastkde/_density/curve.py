"""A density whose logarithm is a piecewise cubic, with exponential tails."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial.legendre import leggauss

from .._engine import log_spline
from .._engine.compile import Floats, frozen
from .._engine.search import guide_to, searched
from .base import Density
from .quantiles import ppf


def legendre_rule(size: int) -> Floats:
    """The points and weights of Gauss-Legendre quadrature on [0, 1]."""
    points, weights = leggauss(size)
    return frozen(np.array([points + 1, weights]) / 2)


#: Exact to 1e-10 over a piece on which the log density changes by a few units.
RULE = legendre_rule(8)
#: In scales of a tail: its knots go on in fifths, then leap to where it vanishes.
TAIL_STEPS = np.r_[0:8:0.2, 8:36, 60, 200, 800]


class Curve(Density):
    """Passes through `logs` with `slopes` at `places`, then is normalised.

    An end that is not `closed` goes on as an exponential tail, so its slope must point down.
    """

    def __init__(
        self,
        places: Floats,
        logs: Floats,
        slopes: Floats,
        closed: tuple[bool, bool],
        workers: int | None,
        periodic: bool = False,
    ) -> None:
        self.places, self.periodic, self.workers = frozen(places), periodic, workers
        self.support = (
            float(places[0]) if closed[0] else -math.inf,
            float(places[-1]) if closed[1] else math.inf,
        )
        # A row is four coefficients and the place about which they hold; the ends are the tails.
        cubics, top = np.zeros((places.size + 1, 5)), float(logs.max())
        log_spline.fill_cubics(self.places, frozen(logs), frozen(slopes), top, cubics)
        masses = np.zeros(places.size + 2)
        self._guide = guide_to(places, 4 * places.size)
        tables = frozen(cubics), RULE, frozen(masses)
        masses[1:-1] = self._map(log_spline.piece_masses, places, *tables)
        masses[1] = 0 if closed[0] else math.exp(cubics[0, 0]) / slopes[0]
        masses[-1] = 0 if closed[1] else math.exp(cubics[-1, 0]) / -slopes[-1]
        below = masses.cumsum()
        self.log_total = math.log(below[-1]) + top
        cubics[:, 0] -= math.log(below[-1])
        self._cubics, self._below = frozen(cubics), frozen(below[:-1] / below[-1])
        self._heavy = masses[2:-1] > 1e-5 * below[-1]
        self.safe_spacing = self.spacing_under(lambda x: x)

    def spacing_under(self, function: Callable[[Floats], Floats]) -> float:
        places = function(self.places)
        return float((places[1:] - places[:-1])[self._heavy].min()) / 2

    def _map(self, loop: Callable[..., None], x: Floats, *tables: Floats) -> Floats:
        x, out = frozen(x), np.empty(x.size)
        loop(searched(self._guide, x), *tables, x, out)
        return out

    def _on_support(self, x: Floats) -> Floats:
        low, high = self.support
        return low + (x - low) % (high - low) if self.periodic else x

    def logpdf(self, x: Floats) -> Floats:
        x, (low, high) = self._on_support(x), self.support
        logs = self._map(log_spline.log_values, x, self._cubics)
        if not self.periodic and (low > -math.inf or high < math.inf):
            logs[(x < low) | (x > high)] = -math.inf
        return logs

    def pdf(self, x: Floats) -> Floats:
        logs = self.logpdf(x)
        return np.exp(logs, out=logs)

    def cdf(self, x: Floats) -> Floats:
        first, last = self.places[0], self.places[-1]
        sums = self._map(
            log_spline.piece_masses, x.clip(first, last), self._cubics, RULE, self._below
        )
        left, right = (x <= first).nonzero()[0], (x >= last).nonzero()[0]
        with np.errstate(over="ignore"):
            sums[left] = self._below[1] * np.exp(abs(self._cubics[0, 1]) * (x[left] - first))
            tail = np.exp(abs(self._cubics[-1, 1]) * (last - x[right]))
        sums[right] = 1 - (1 - self._below[-1]) * tail
        return np.minimum(sums, 1)

    def log_slopes(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """The first three derivatives of the log density."""
        _, linear, square, cube, centre = self._cubics.take(searched(self._guide, x), 0).T
        t = np.where((square != 0) | (cube != 0), x - centre, 0)
        return linear + t * (2 * square + 3 * t * cube), 2 * square + 6 * t * cube, 6 * cube

    def derivative(self, x: Floats, order: int) -> Floats:
        """By Leibniz's rule on f' = p' f."""
        slopes = self.log_slopes(self._on_support(x))
        found = [self.pdf(x)]
        for done in range(order):
            terms = range(min(done + 1, 3))
            found.append(sum(math.comb(done, k) * slopes[k] * found[done - k] for k in terms))  # type: ignore[arg-type]
        return found[-1]

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return ppf(self, np.clip(rng.random(size), 1e-300, None), 1e-3, self.workers)

    def _reach(self, mass: float) -> tuple[float, float]:
        """Points with at most `mass` beyond them."""
        ends = []
        for end, side, beyond in ((0, -1, self._below[1]), (-1, 1, 1 - self._below[-1])):
            lengths = math.log(beyond / mass) if beyond > mass else 0.0
            ends.append(
                float(self.places[end] + side * (lengths and lengths / abs(self._cubics[end, 1])))
            )
        return ends[0], ends[1]

    def extent(self) -> tuple[float, float]:
        return self._reach(2e-5)

    def find_knots(self) -> Floats:
        places = self.places
        inner = places[:-1, None] + np.diff(places)[:, None] * (np.arange(4) / 4)
        left = (
            places[0] - TAIL_STEPS / self._cubics[0, 1]
            if math.isinf(self.support[0])
            else places[:1]
        )
        right = (
            places[-1] - TAIL_STEPS / self._cubics[-1, 1]
            if math.isinf(self.support[1])
            else places[-1:]
        )
        return np.concatenate([left, inner.ravel(), right])
