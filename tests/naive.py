"""Slow versions of everything, written to be obviously right. Nothing here imports fastkde."""

import itertools

import numpy as np
from scipy import optimize, special, stats
from scipy.cluster import hierarchy

POWERS = {"uniform": 0, "epanechnikov": 1, "biweight": 2, "triweight": 3}
KERNELS = ["gaussian", "triangular", *POWERS]


def kernel(name):
    """The kernel as a SciPy distribution with a standard deviation of 1."""
    if name == "gaussian":
        return stats.norm()
    family = (
        (stats.triang, (0.5,)) if name == "triangular" else (stats.beta, (POWERS[name] + 1,) * 2)
    )
    width = 1 / family[0].std(*family[1])
    return family[0](*family[1], loc=-width / 2, scale=width)


def _shares(data, weights):
    weights = np.ones(len(data)) if weights is None else np.asarray(weights, float)
    return weights / weights.sum()


def logpdf(data, x, bandwidth, name="gaussian", weights=None):
    with np.errstate(divide="ignore"):
        logs = kernel(name).logpdf((np.asarray(x)[:, None] - data) / bandwidth)
        return special.logsumexp(logs, b=_shares(data, weights), axis=1) - np.log(bandwidth)


def pdf(*args, **options):
    return np.exp(logpdf(*args, **options))


def cdf(data, x, bandwidth, name="gaussian", weights=None):
    return kernel(name).cdf((x[:, None] - data) / bandwidth) @ _shares(data, weights)


def gaussian_derivative(data, x, bandwidth, order):
    z = (x[:, None] - data) / bandwidth
    terms = (-1) ** order * special.eval_hermitenorm(order, z) * stats.norm.pdf(z)
    return terms.mean(axis=1) / bandwidth ** (order + 1)


def loo_score(data, bandwidth, weights=None):
    shares = _shares(data, weights)
    others = shares * (1 - np.eye(len(data)))
    logs = stats.norm.logpdf(data[:, None], data, bandwidth)
    return len(data) * shares @ (special.logsumexp(logs, b=others, axis=1) - np.log(1 - shares))


def lscv_risk(data, bandwidth):
    n, gaps = len(data), data[:, None] - data
    others = stats.norm.pdf(gaps, scale=bandwidth).sum() - n * stats.norm.pdf(0, scale=bandwidth)
    return stats.norm.pdf(gaps, scale=bandwidth * 2**0.5).mean() - 2 * others / (n * (n - 1))


def dip(data):
    """The definition, for untied data: one linear programme for each place of the mode."""
    x, n, best = np.sort(data), len(data), np.inf
    for mode in range(n):
        # Unknowns: the fitted cdf at each point, its left limit at the mode, and the distance.
        unit, rows, limits = np.eye(n + 2), [], []
        left = [unit[n] if i == mode else unit[i] for i in range(n)]
        for i in range(n):
            for value, target in ((left[i], i / n), (unit[i], (i + 1) / n)):
                rows += [value - unit[-1], -value - unit[-1]]
                limits += [target, -target]
        slopes = [(left[i + 1] - unit[i]) / (x[i + 1] - x[i]) for i in range(n - 1)]
        shape = [unit[n] - unit[mode], *(-slope for slope in slopes)]
        shape += [slopes[i] - slopes[i + 1] for i in range(mode - 1)]
        shape += [slopes[i + 1] - slopes[i] for i in range(mode, n - 2)]
        result = optimize.linprog(unit[-1], rows + shape, limits + [0] * len(shape), bounds=(0, 1))
        best = min(best, result.fun)
    return best


def excess_mass(data, modes):
    """From the shortest way to cover each number of rows with k intervals, found by trying all."""
    x, n = np.sort(data), len(data)

    def shortest(k):
        lengths = {0: 0.0}
        for used in range(1, k + 1):
            for ends in itertools.combinations_with_replacement(range(n), 2 * used):
                if all(ends[i] < ends[i + 1] for i in range(1, 2 * used - 1, 2)):
                    pairs = list(zip(ends[::2], ends[1::2], strict=True))
                    rows, length = (
                        sum(b - a + 1 for a, b in pairs),
                        sum(x[b] - x[a] for a, b in pairs),
                    )
                    lengths[rows] = min(lengths.get(rows, np.inf), length)
        return np.array(list(lengths)) / n, np.array(list(lengths.values()))

    (masses, lengths), (more_masses, more_lengths) = shortest(modes), shortest(modes + 1)
    with np.errstate(all="ignore"):
        levels = ((masses[:, None] - masses) / (lengths[:, None] - lengths)).ravel()
    levels = levels[np.isfinite(levels) & (levels > 0)][:, None]
    return ((more_masses - levels * more_lengths).max(1) - (masses - levels * lengths).max(1)).max()


def runt(rows):
    merges = hierarchy.linkage(rows, "single")
    sizes = np.r_[np.ones(len(rows)), merges[:, 3]]
    return sizes[merges[:, :2].astype(int)].min(axis=1).max()


def joint_logpdf(data, x, matrix, weights=None):
    steps = np.linalg.solve(np.linalg.cholesky(matrix), (x[:, None] - data)[..., None])[..., 0]
    logs = special.logsumexp(-0.5 * (steps**2).sum(axis=2), b=_shares(data, weights), axis=1)
    return logs - 0.5 * np.linalg.slogdet(2 * np.pi * matrix)[1]


def joint_loo_score(data, matrix):
    others = [joint_logpdf(np.delete(data, i, 0), data[[i]], matrix) for i in range(len(data))]
    return np.sum(others)


def local_likelihood(data, x, bandwidth, low=-np.inf, high=np.inf):
    """Loader's (1996) log-quadratic estimate at x, by maximising its definition."""
    from scipy.optimize import minimize

    u = np.linspace(max((low - x) / bandwidth, -8), min((high - x) / bandwidth, 8), 2001)
    z = (data - x) / bandwidth

    def cost(coefficients):
        fitted = np.mean(stats.norm.pdf(z) * np.polyval(coefficients, z))
        return np.trapezoid(stats.norm.pdf(u) * np.exp(np.polyval(coefficients, u)), u) - fitted

    return np.exp(minimize(cost, [0, 0, -2], method="Nelder-Mead", tol=1e-9).x[-1]) / bandwidth


def smoother_rung(data, nodes, bandwidth, before, fewest, constants):
    """One rung of the automatic smoother on an open line, from rows and with no binning.

    `before` is the density so far, in rows per node. Returns the change in its log.
    """
    z = (data - nodes[:, None]) / bandwidth
    kernel = np.exp(-z * z / 2)
    mass, first, second = ((kernel * z**power).sum(axis=1) for power in range(3))

    def fit(mass):
        mean = first / mass
        variance = (np.maximum(second - first * mean, 0) + 1) / (mass + 1)  # one pseudo-count
        sd = np.sqrt(np.maximum(variance, constants.LEAST_VARIANCE))
        return mass / bandwidth * stats.norm.pdf(0, mean, sd)

    fitted, held_out = fit(mass), fit(mass - 1)
    floor = constants.FLOOR_ROWS * stats.norm.pdf(0, 0, bandwidth)
    ratio = (fitted + floor) / (before + floor)
    rows = np.sinc(data - nodes[:, None]).sum(axis=1)  # the rows as a function on the nodes
    gain = rows * np.log((held_out + 10 * floor) / (before + 10 * floor)) - before * (ratio - 1)
    window = np.exp(-0.5 * ((nodes - nodes[:, None]) / (1.8 * bandwidth)) ** 2)
    log_odds = constants.SHARPNESS * window @ gain - constants.SPARSE_PENALTY / (mass + 1)
    odds = np.exp(np.clip(log_odds + constants.LEAP_PENALTY * np.log2(0.02), -40, 40))
    votes, prior = mass / (mass + fewest) * 2.4 / (2 * np.ceil(5.4 * bandwidth) + 1), 1
    for _ in range(12):
        against = votes / (1 + prior * odds)
        better = constants.WINDOWS_FOR + (votes - against).sum()
        prior = better / (constants.WINDOWS_AGAINST + against.sum())
    odds *= constants.CAUTION * prior
    return np.maximum(odds / (1 + odds) - constants.CUT, 0) / (1 - constants.CUT) * np.log(ratio)
