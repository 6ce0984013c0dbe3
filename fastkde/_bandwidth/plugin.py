"""Selectors that estimate the integrated squared error: SJ, ISJ and least-squares CV."""

import math
from collections.abc import Callable

import numpy as np

from .._data.summary import Summary
from .._engine.compile import Floats, dot, frozen
from .._engine.expansion import MEDIUM, PEAK, Expansion
from .._engine.locks import cached_property
from .._engine.row_scan import bin_cubic
from .rules import robust_scale
from .search import maximise

#: The integral of the squared Gaussian kernel.
ROUGHNESS = 1 / (2 * math.sqrt(math.pi))
#: The rows are binned on a third of this many nodes, so that kernels up to a fifth of their range
#: do not wrap round. Fewer points are summed as quickly without a spectrum.
SPECTRUM_NODES, FEW_POINTS = 1 << 15, 1000
#: With this many nodes in a bandwidth, cubic binning errs by under 1e-3 for the 14th derivative and
#: 1e-4 for the 4th. Frequencies above the second, in inverse bandwidths, add under 1e-9.
LEAST_NODES, HIGHEST_FREQUENCY = 13, 10


class Functionals:
    """Means over all pairs of rows of a derivative of the kernel.

    Within a range of bandwidths they are sums over the power spectrum of the binned rows.
    """

    def __init__(self, points: Summary, workers: int | None) -> None:
        self._values, self._shares = frozen(points.values), frozen(points.shares)
        self._workers, self._span = workers, float(points.values[-1] - points.values[0])
        self._step = 3 * self._span / SPECTRUM_NODES

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        origin, steps = self._values[:1] - 3 * self._step, np.array([self._step])
        counts = bin_cubic(self._values[:, None], self._shares, origin, steps, (SPECTRUM_NODES,), 1)
        waves = np.fft.rfft(counts)[: SPECTRUM_NODES // 8]
        powers = (waves.real**2 + waves.imag**2) * 2 / (3 * self._span)
        powers[0] /= 2
        return (2 * np.pi / (3 * self._span) * np.arange(powers.size)) ** 2, powers

    def __call__(self, order: int, bandwidth: float) -> float:
        values = self._values
        if values.size > FEW_POINTS and LEAST_NODES * self._step <= bandwidth <= self._span / 5:
            squares, powers = self._spectrum
            kept = int(HIGHEST_FREQUENCY * 3 * self._span / (2 * np.pi * bandwidth)) + 2
            scaled = squares[:kept] * bandwidth**2
            terms = np.exp(-0.5 * scaled) * scaled ** (order // 2)
            return (-1) ** (order // 2) * dot(terms, powers[:kept]) / bandwidth**order
        extent = values[0], values[-1]
        expansion = Expansion(values, self._shares, extent, bandwidth, MEDIUM, self._workers)
        return dot(expansion.sums(values, order), self._shares) / bandwidth ** (order + 1)


def _oversmoothed(points: Summary) -> float:
    """Terrell's (1990) upper bound on the best bandwidth of any density with this sd."""
    return 1.144 * points.sd * points.effective_size**-0.2


def _fixed_point(
    update: Callable[[float], float], start: float, least: float, most: float
) -> float:
    """The solution of h = update(h) next to `start`, or the limit that the search runs into."""
    from scipy.optimize import brentq

    def excess(log: float) -> float:
        return math.log(update(math.exp(log))) - log

    low, high = math.log(least), math.log(max(most, least))
    at = min(max(math.log(start), low), high)
    step = math.copysign(math.log(2), excess(at))
    while (following := min(max(at + step, low), high)) != at:
        if excess(following) * step <= 0:
            return math.exp(brentq(excess, at, following, xtol=1e-8))
        at = following
    return math.exp(at)


def sheather_jones(points: Summary, least: float, workers: int | None) -> float:
    """The solve-the-equation rule of Sheather and Jones (1991)."""
    n, scale, functional = points.effective_size, robust_scale(points), Functionals(points, workers)

    def curvature(order: int, pilot: float) -> float:
        return abs(functional(order, pilot)) * points.bessel_factor

    # The paper's 0.920 and 0.912 interquartile ranges, in sds; 1.357 is also the paper's.
    ratio = curvature(4, 1.24 * scale * n ** (-1 / 7)) / curvature(6, 1.23 * scale * n ** (-1 / 9))

    def update(bandwidth: float) -> float:
        pilot = 1.357 * ratio ** (1 / 7) * bandwidth ** (5 / 7)
        return (ROUGHNESS / (n * curvature(4, pilot))) ** 0.2

    return _fixed_point(update, scale * n**-0.2, least, 4 * _oversmoothed(points))


def improved_sheather_jones(points: Summary, least: float, workers: int | None) -> float:
    """The least fixed point of the seven-stage rule of Botev, Grotowski and Kroese (2010).

    Very small samples may have none; they get the oversmoothed bandwidth.
    """
    n, functional = points.effective_size, Functionals(points, workers)

    def update(bandwidth: float) -> float:
        for stage in range(7, 2, -1):
            norm = abs(functional(2 * stage, math.sqrt(2) * bandwidth))
            odd = math.prod(range(1, 2 * stage - 2, 2))
            constant = (1 + 0.5 ** (stage - 0.5)) / 3 * odd / math.sqrt(math.pi / 2)
            bandwidth = (constant / (n * norm)) ** (1 / (2 * stage + 1))
        return (ROUGHNESS / (n * functional(4, math.sqrt(2) * bandwidth))) ** 0.2

    start = robust_scale(points) * n**-0.2 / 16
    widest = 0.4 * (points.highs[-1] - points.lows[0])  # about as far as the authors search
    root = _fixed_point(update, start, least, widest)
    return root if root < 0.999 * widest else max(_oversmoothed(points), least)


def least_squares(points: Summary, least: float, workers: int | None) -> float:
    """The global minimum of the unbiased risk estimate of Rudemo (1982) and Bowman (1984)."""
    own_share, functional = 1 / points.effective_size, Functionals(points, workers)

    def score(bandwidth: float) -> float:
        others = functional(0, bandwidth) - own_share * PEAK / bandwidth
        square = functional(0, math.sqrt(2) * bandwidth)
        return 2 * others * points.bessel_factor - square

    return maximise(score, least, 2 * _oversmoothed(points))
