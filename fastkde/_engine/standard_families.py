"""The likelihood of points or intervals under SciPy's standard families."""

import math

import numpy as np

from .compile import Floats, frozen, jit
from .elementary import fast_exp, fast_log

#: SciPy's names. Those from "gamma" on start at 0, but "pareto" at 1; the last two end at 1.
NAMES = (
    "norm", "t", "cauchy", "laplace", "logistic", "gumbel_r", "skewnorm",
    "gamma", "expon", "lognorm", "weibull_min", "pareto", "uniform", "beta",
)  # fmt: skip
(
    NORM, T, CAUCHY, LAPLACE, LOGISTIC, GUMBEL, SKEWNORM,
    GAMMA, EXPON, LOGNORM, WEIBULL, PARETO, UNIFORM, BETA,
) = range(len(NAMES))  # fmt: skip
LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
#: The outer nodes of the three-point Gauss-Legendre rule, in widths from the middle.
GAUSS_NODE = math.sqrt(0.15)


def _tanh_sinh() -> Floats:
    """Nodes and log weights on [0, 1], which bear a pole at 0 (Takahasi and Mori, 1974)."""
    t = (np.arange(-32, 24) + 0.5) / 8
    u = math.pi * np.sinh(t)
    return frozen([1 / (1 + np.exp(-u)), np.log(math.pi / 32 * np.cosh(t) / np.cosh(u / 2) ** 2)])


TANH_SINH = _tanh_sinh()


@jit
def _log_normal_cdf(z: float) -> float:
    if z > -30.0:
        return fast_log(0.5 * math.erfc(-z * math.sqrt(0.5)))
    return -0.5 * z * z - fast_log(-z) - LOG_ROOT_TWO_PI - 1.0 / (z * z)


@jit
def _on_the_line(family: int, a: float, z: Floats) -> None:
    """Replace each z by its log density; `a` is the shape."""
    if family == NORM:
        for i in range(z.size):
            z[i] = -0.5 * z[i] * z[i] - LOG_ROOT_TWO_PI
    elif family <= CAUCHY:
        a = a if family == T else 1.0
        height = math.lgamma((a + 1) / 2) - math.lgamma(a / 2) - 0.5 * math.log(a * math.pi)
        for i in range(z.size):
            z[i] = height - (a + 1) / 2 * fast_log(1.0 + z[i] * z[i] * (1.0 / a))
    elif family == LAPLACE:
        for i in range(z.size):
            z[i] = -abs(z[i]) - math.log(2.0)
    elif family == LOGISTIC:
        for i in range(z.size):
            z[i] = -abs(z[i]) - 2.0 * fast_log(1.0 + fast_exp(-abs(z[i])))
    elif family == GUMBEL:
        for i in range(z.size):
            z[i] = -z[i] - fast_exp(min(-z[i], 600.0))
    else:
        for i in range(z.size):
            z[i] = math.log(2.0) - 0.5 * z[i] * z[i] - LOG_ROOT_TWO_PI + _log_normal_cdf(a * z[i])


@jit
def _from_an_edge(family: int, a: float, b: float, z: Floats) -> None:
    if family <= EXPON:
        a = a if family == GAMMA else 1.0
        height = -math.lgamma(a)
        for i in range(z.size):
            log = height + (a - 1.0) * fast_log(max(z[i], 1e-300)) - z[i]
            z[i] = log if z[i] >= 0.0 else -np.inf
    elif family == LOGNORM:
        height = -math.log(a) - LOG_ROOT_TWO_PI
        for i in range(z.size):
            log = fast_log(max(z[i], 1e-300))
            z[i] = height - log - 0.5 * (log * (1.0 / a)) ** 2 if z[i] > 0.0 else -np.inf
    elif family == WEIBULL:
        height = math.log(a)
        for i in range(z.size):
            log = fast_log(max(z[i], 1e-300))
            log = height + (a - 1.0) * log - fast_exp(min(a * log, 600.0))
            z[i] = log if z[i] >= 0.0 else -np.inf
    elif family == PARETO:
        height = math.log(a)
        for i in range(z.size):
            z[i] = height - (a + 1.0) * fast_log(max(z[i], 1.0)) if z[i] >= 1.0 - 1e-15 else -np.inf
    else:
        a, b = (a, b) if family == BETA else (1.0, 1.0)
        height = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
        for i in range(z.size):
            log = (a - 1.0) * fast_log(max(z[i], 1e-300)) + (b - 1.0) * fast_log(
                max(1.0 - z[i], 1e-16)
            )
            z[i] = height + log if (z[i] >= 0.0) & (z[i] <= 1.0) else -np.inf


@jit
def _log_densities(family: int, a: float, b: float, z: Floats) -> None:
    if family < GAMMA:
        _on_the_line(family, a, z)
    else:
        _from_an_edge(family, a, b, z)


@jit
def _log_mass(family: int, a: float, b: float, low: float, high: float, work: Floats) -> float:
    """For an interval over which the density is rough. It is cut at 0, where a peak may be."""
    middle, size = 0.0 if low < 0.0 < high else high, TANH_SINH.shape[1]
    logs = work[: 2 * size if middle < high else size]
    for i in range(logs.size):
        start, stop = (middle, low) if middle <= 0.0 else (low, middle)
        start, stop = (start, stop) if i < size else (middle, high)
        logs[i] = start + (stop - start) * TANH_SINH[0, i % size]
    _log_densities(family, a, b, logs)
    top, total = -np.inf, 0.0
    for i in range(logs.size):
        top = max(top, logs[i] + TANH_SINH[1, i % size])
    for i in range(logs.size):
        width = middle - low if i < size else high - middle
        total += width * fast_exp(logs[i] + TANH_SINH[1, i % size] - top)
    return top + math.log(total)


@jit
def _interval_loglik(
    family: int, a: float, b: float, z: Floats, width: float, weights: Floats, work: Floats
) -> float:
    """Gauss's rule where the density is smooth over an interval, and tanh-sinh where it is not."""
    size = z.size
    left, middle, right = work[:size], work[size : 2 * size], work[2 * size : 3 * size]
    for i in range(size):
        left[i], middle[i], right[i] = z[i] - GAUSS_NODE * width, z[i], z[i] + GAUSS_NODE * width
    _log_densities(family, a, b, work[: 3 * size])
    for i in range(size):  # afterwards `right` is the roughness, and `left` the log mean density
        down, up = left[i] - middle[i], right[i] - middle[i]
        right[i] = max(abs(down - up), 20.0 * abs(down + up)) if middle[i] > -1e300 else np.inf
        ratio = (8.0 + 5.0 * (fast_exp(min(down, 9.0)) + fast_exp(min(up, 9.0)))) / 18.0
        left[i] = middle[i] + fast_log(ratio)
    first = -np.inf if family < GAMMA else 1.0 if family == PARETO else 0.0
    last, total = 1.0 if family >= UNIFORM else np.inf, 0.0
    for i in range(size):
        low, high, log = z[i] - width / 2, z[i] + width / 2, left[i]
        kinked = family == LAPLACE and low < 0.0 < high
        if kinked or not right[i] < 1.0 or low < first + width or high > last - width:
            low, high = max(low, first), min(high, last)
            if not low < high:
                return -np.inf
            shapes = a, b
            if family == BETA and low + high > 1.0:  # floats are finer beside 0 than beside 1
                shapes, low, high = (b, a), 1.0 - high, 1.0 - low
            log = _log_mass(family, *shapes, low, high, work[3 * size :]) - math.log(width)
        total += weights[i] * log
    return total


@jit
def _log_likelihoods(
    family: int,
    arguments: Floats,
    x: Floats,
    weights: Floats,
    step: float,
    work: Floats,
    out: Floats,
) -> None:
    z, shapes = work[: x.size], arguments.shape[0] - 2
    for k in range(out.size):
        a, b = arguments[0, k] if shapes else 1.0, arguments[1, k] if shapes > 1 else 1.0
        loc, scale = arguments[shapes, k], arguments[shapes + 1, k]
        out[k], total, rows = -np.inf, 0.0, 0.0
        if not (scale > 0.0 and b > 0.0 and (a > 0.0 or family == SKEWNORM)):
            continue
        for i in range(z.size):
            z[i], rows = (x[i] - loc) / scale, rows + weights[i]
        if step:
            total = _interval_loglik(family, a, b, z, step / scale, weights, work[z.size :])
        else:
            _log_densities(family, a, b, z)
            for i in range(z.size):
                total += weights[i] * z[i]
        if abs(total - rows * math.log(scale)) < np.inf:
            out[k] = total - rows * math.log(scale)


def standard_log_likelihoods(
    name: str, arguments: Floats, x: Floats, weights: Floats, step: float
) -> Floats:
    """One for each column of `arguments`, whose rows are SciPy's; -inf where they are invalid."""
    work, out = np.empty(4 * x.size + 2 * TANH_SINH.shape[1]), np.empty(arguments.shape[1])
    _log_likelihoods(NAMES.index(name), arguments, frozen(x), frozen(weights), step, work, out)
    return out
