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


def _drift_covariance(places, variances):
    """That of a curve at these places, if its third derivative is white noise between them.

    Returns one covariance for each step, for a unit variance; and their weighted sum.
    """
    points, weights = np.polynomial.legendre.leggauss(3)
    parts = []
    for k, step in enumerate(np.diff(places)):
        at = places[k] + step * (points + 1) / 2
        effects = np.maximum(places[:, None] - at, 0) ** 2 / 2
        parts.append((effects * weights * step / 2) @ effects.T)
    return np.array(parts), np.einsum("k,kij", variances, parts)


def smoothed_counts(counts, widths, start, lane, constants, steps):
    """One lane of the default estimate, between two bounds, by dense algebra.

    The cells have these widths on a standardised scale, from `start`. Returns the log density at
    their middles, and its variance.
    """
    places, size = start + widths.cumsum() - widths / 2, counts.sum()
    exposure, gaps = np.log(widths * size), np.diff(places)
    padded = np.pad(widths, (1, 2), mode="edge")
    reach = (gaps / 2 + (padded[:-4] + padded[3:-1]) / 4) ** -5
    drift, local = lane["drift"], lane["local_start"] * counts.size / size * reach
    expected = counts + 0.3
    level = np.log(expected) - exposure
    basis = np.array([places**0, places, places**2 / 2])
    prior = np.array([1e6, lane["slope"], lane["curvature"]])
    for step in range(steps + 2):
        noise = 1 / np.maximum(expected, (expected + counts) * (0.5 if step < 3 else 0.3))
        pseudo = level + (counts - expected) * noise
        parts, covariance = _drift_covariance(places, drift + local)
        covariance = covariance + (basis.T * prior) @ basis
        precision = np.linalg.inv(covariance + np.diag(noise))
        pulls = precision @ (pseudo + 1)
        level = pseudo - noise * pulls
        slope, curvature = _derivatives(places, drift + local, prior, pulls)
        averaging = np.clip(widths**2 * (curvature + slope**2) / 24, -0.2, 0.5)
        expected = np.exp(level + exposure + averaging)
        if step < steps:
            seen, chance = pulls @ parts @ pulls, np.einsum("kij,ij->k", parts, precision)
            fade = 1 / ((drift + local) * chance / constants["pooling"] + 1.003)
            cells = range(fade.size)
            pooled = np.array(
                [
                    [np.prod(fade[j + 1 : k + 1] if j <= k else fade[k:j]) for j in cells]
                    for k in cells
                ]
            )
            doubt = lane["doubt"] * np.where(curvature[:-1] > 0, constants["valley_doubt"], 1)
            needed = doubt * (pooled @ (chance * local)) + 1e-11
            grown = local * _hastened((pooled @ (seen * local) + 1e-12) / needed)
            local = np.minimum(grown, reach * constants["roughest"])
            needed = drift * chance.sum() * constants["global_doubt"] + 0.02
            drift *= _hastened((drift * seen.sum() + 0.02) / needed)
    return level, noise - noise**2 * precision.diagonal()


def _hastened(ratio):
    return np.clip(ratio**1.5, 0.04, 30)


def _derivatives(places, variances, prior, pulls):
    """The slope and the curvature of the posterior mean, at each place."""
    slope = prior[1] * (pulls @ places) + prior[2] * (pulls @ places**2 / 2) * places
    curvature = np.full(places.size, prior[2] * (pulls @ places**2 / 2))
    points, weights = np.polynomial.legendre.leggauss(3)
    for k, step in enumerate(np.diff(places)):
        at = places[k] + step * (points + 1) / 2
        jerks = variances[k] * (pulls @ (np.maximum(places[:, None] - at, 0) ** 2 / 2))
        slope += np.maximum(places[:, None] - at, 0) @ (jerks * weights * step / 2)
        curvature += (places[:, None] > at) @ (jerks * weights * step / 2)
    return slope, curvature
