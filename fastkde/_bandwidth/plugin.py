"""Selectors that estimate the integrated squared error: SJ, ISJ and least-squares CV."""

import math
from collections.abc import Callable

from .._data.summary import Summary
from .._engine.compile import dot, frozen
from .._engine.expansion import MEDIUM, PEAK, Expansion
from .rules import robust_scale
from .search import maximise

#: The integral of the squared Gaussian kernel.
ROUGHNESS = 1 / (2 * math.sqrt(math.pi))


def _functional(points: Summary, order: int, bandwidth: float, workers: int | None) -> float:
    """The mean, over all pairs of rows, of derivative `order` of the kernel."""
    values, weights = frozen(points.values), frozen(points.weights)
    expansion = Expansion(values, weights, (values[0], values[-1]), bandwidth, MEDIUM, workers)
    pairs = dot(expansion.sums(values, order), weights) / points.total_weight**2
    return pairs / bandwidth ** (order + 1)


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
    n, scale = points.effective_size, robust_scale(points)

    def curvature(order: int, pilot: float) -> float:
        return abs(_functional(points, order, pilot, workers)) * points.bessel_factor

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
    n = points.effective_size

    def update(bandwidth: float) -> float:
        for stage in range(7, 2, -1):
            norm = abs(_functional(points, 2 * stage, math.sqrt(2) * bandwidth, workers))
            odd = math.prod(range(1, 2 * stage - 2, 2))
            constant = (1 + 0.5 ** (stage - 0.5)) / 3 * odd / math.sqrt(math.pi / 2)
            bandwidth = (constant / (n * norm)) ** (1 / (2 * stage + 1))
        return (ROUGHNESS / (n * _functional(points, 4, math.sqrt(2) * bandwidth, workers))) ** 0.2

    start = robust_scale(points) * n**-0.2 / 16
    widest = 0.4 * (points.highs[-1] - points.lows[0])  # about as far as the authors search
    root = _fixed_point(update, start, least, widest)
    return root if root < 0.999 * widest else max(_oversmoothed(points), least)


def least_squares(points: Summary, least: float, workers: int | None) -> float:
    """The global minimum of the unbiased risk estimate of Rudemo (1982) and Bowman (1984)."""
    own_share = 1 / points.effective_size

    def score(bandwidth: float) -> float:
        others = _functional(points, 0, bandwidth, workers) - own_share * PEAK / bandwidth
        square = _functional(points, 0, math.sqrt(2) * bandwidth, workers)
        return 2 * others * points.bessel_factor - square

    return maximise(score, least, 2 * _oversmoothed(points))
