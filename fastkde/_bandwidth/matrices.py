"""Selectors of a full bandwidth matrix, which is the kernel's covariance."""

import itertools
import math

import numpy as np
from numpy.polynomial.hermite_e import hermeval

from .._data.matrix import Matrix
from .._data.recording import FEW_VALUES, describe
from .._data.summary import of_sorted
from .._engine.compile import Floats
from .._engine.row_scan import bin_cubic, column_extremes, whitened
from .._engine.tiles import held_out_scatter
from .leave_one_out import FOLDS
from .rules import FACTORS, robust_scale
from .select import SMOOTH_STEPS

METHODS = ("scott", "silverman", "sj", "loo", "kfold")
#: Cross-validation costs n ** 2, so it runs on this many rows and is rescaled to the rest.
MOST_ROWS = {"loo": 5000, "kfold": 5000, "auto": 2000}


def select_matrix(data: Matrix, method: str) -> Floats:
    if method not in (*METHODS, "auto") or (method == "sj" and data.dimensions > 3):
        raise ValueError(
            f"bandwidth={method!r} does not work in {data.dimensions} dimensions; use 'scott', "
            "'silverman', 'loo', 'kfold', or up to three dimensions 'sj'"
        )
    remedy = "pass a number or one number per column as bandwidth"
    try:
        data.require_full_rank(remedy)
    except ValueError:
        if method != "auto":
            raise
        data = _without_wild_rows(data)  # one far row can make the rest look collinear
        data.require_full_rank(remedy)
    scott = data.covariance * _normal_reference(data.effective_size, data.dimensions) ** 2
    if method in FACTORS:
        return scott * (FACTORS[method] / FACTORS["scott"]) ** 2
    rows, weights = subsample(data, MOST_ROWS.get(method, 5000))
    steps = _tie_widths(data, rows)
    matrix = (
        _plug_in(data) if method == "sj" else _cross_validated(data, rows, weights, steps, method)
    )
    if method == "auto" or (np.diag(matrix) < (steps / 2) ** 2).any():  # or it would be a comb
        matrix = matrix + np.diag(np.maximum((SMOOTH_STEPS * steps) ** 2 - np.diag(matrix), 0))
    return matrix


def _without_wild_rows(data: Matrix) -> Matrix:
    low, high = np.quantile(data.rows, [0.05, 0.95], axis=0)
    reach = np.where(high > low, 1e3 * (high - low), np.inf)
    kept = ((data.rows >= low - reach) & (data.rows <= high + reach)).all(axis=1)
    return data.with_rows(data.rows[kept], data.weights[kept] if data.weights.size else None)


def _tie_widths(data: Matrix, rows: Floats) -> Floats:
    """How far to spread each column, since its ties would reward a kernel of no width."""
    distinct, widths = np.unique(rows, axis=0), np.zeros(data.dimensions)
    for axis, column in enumerate(rows.T):
        widths[axis] = describe(of_sorted(np.sort(column))).resolution or 0
        values, counts = np.unique(distinct[:, axis], return_counts=True)
        if widths[axis] or counts.max() <= max(0.02 * len(distinct), 1):
            continue
        if values.size <= FEW_VALUES:  # a flag or a few levels, which must stay apart
            widths[axis] = np.diff(values).min(initial=data.highs[axis] - data.lows[axis]) / 4
        else:
            widths[axis] = robust_scale(of_sorted(values)) * _normal_reference(
                len(rows), data.dimensions
            )
    return widths


def _normal_reference(size: float, dimensions: int) -> float:
    """The best factor for normal data; 1.059 n ** (-1/5) in one dimension."""
    return (4 / (dimensions + 2) / size) ** (1 / (dimensions + 4))


def subsample(data: Matrix, most: int) -> tuple[Floats, Floats]:
    """Rows picked by their rank along one slanted direction, so that row order is immaterial."""
    slant = np.random.default_rng(0).uniform(1, 2, data.dimensions) / np.sqrt(
        np.diag(data.covariance)
    )
    return data.picked(np.einsum("nd,d->n", data.rows, slant), most)


def _symmetric(matrix: Floats, function: np.ufunc) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return (
        vectors * function(np.maximum(values, 1e-30) if function is np.log else values) @ vectors.T
    )


def _cross_validated(
    data: Matrix, rows: Floats, weights: Floats, steps: Floats, method: str
) -> Floats:
    """Climb the held-out likelihood. "auto" adds a background, so that outliers have no say."""
    rng, (size, dimensions) = np.random.default_rng(2), rows.shape
    rows = rows + steps * rng.uniform(-0.5, 0.5, rows.shape) if steps.any() else rows
    groups = np.unique(rows, axis=0, return_inverse=True)[1].ravel()  # copies are held out together
    if method == "kfold":
        groups = rng.permutation(groups.max() + 1)[groups] % FOLDS
    weights = weights / weights.mean()
    effective = (
        size**2 / (np.bincount(groups, weights) ** 2 if method != "kfold" else weights**2).sum()
    )
    factor = np.linalg.cholesky(data.covariance) * _normal_reference(effective, dimensions)
    if groups.min() == groups.max():
        return factor @ factor.T
    rows = np.linalg.solve(factor, (rows - np.median(rows, axis=0)).T).T
    # A row far less likely than is usual at this bandwidth counts as background.
    floor = -1.5 * dimensions - 4 if method == "auto" else -math.inf
    # With few rows for so many entries, keep near the shape that the search starts from.
    caution = min(dimensions * dimensions / (2 * effective), 1.0)
    pace, last = 1.0, None
    for turn in range(60):
        scatter = held_out_scatter(rows, weights, groups, floor, data.workers)[1]
        # The step of expectation-maximisation, lengthened by Barzilai and Borwein's rule.
        slope = _symmetric(scatter + 1e-12 * np.trace(scatter) * np.eye(dimensions), np.log)
        if last is not None:
            change = ((last[1] - slope) * last[0]).sum()
            pace = min(max((last[0] ** 2).sum() / change, 1), 60) if change > 0 else 2 * pace
        longest = float(np.linalg.norm(slope, 2))
        move = slope * min(pace, max(1 / max(longest, 1e-12), 1))
        if caution == 1 or turn >= 1 / caution:
            move = np.eye(dimensions) * np.trace(move) / dimensions
        rows, factor = rows @ _symmetric(-move / 2, np.exp), factor @ _symmetric(move / 2, np.exp)
        last = move, slope
        if np.linalg.norm(move, 2) < (0.02 if method == "auto" else 2e-3) and pace > 1:
            break
    return factor @ factor.T * min(size / data.count, 1) ** (2 / (dimensions + 4))


def _orders(dimensions: int, total: int) -> list[tuple[int, ...]]:
    return [r for r in itertools.product(range(total + 1), repeat=dimensions) if sum(r) == total]


def _normal_slope(order: tuple[int, ...], sd: float) -> float:
    """A mixed derivative at 0 of the normal density."""
    terms = (hermeval(0, [0] * k + [1]) / sd ** (k + 1) / math.sqrt(2 * math.pi) for k in order)
    return float(math.prod(terms))


def _functionals(
    rows: Floats, data: Matrix, pilot: float, total: int
) -> dict[tuple[int, ...], float]:
    """The means over pairs of each mixed derivative of the kernel, from the power spectrum."""
    from scipy import fft

    # Sphered rows beyond ten sd are so few that they add nothing.
    lows, highs = np.clip(column_extremes(rows, data.workers), -10, 10)
    step = max(pilot / 4, float((highs - lows).max()) / (2000 if data.dimensions == 2 else 200))
    shape = tuple(fft.next_fast_len(int(n)) for n in (highs - lows + 7 * pilot) / step + 6)
    counts = bin_cubic(
        rows, data.weights, lows - 2 * step, np.full(data.dimensions, step), shape, data.workers
    )
    table = abs(fft.fftn(counts / data.total_weight)) ** 2 / (
        math.prod(shape) * step**data.dimensions
    )
    for size in shape:
        omega = 2 * np.pi * fft.fftfreq(size, step)[:, None]
        table = np.tensordot(
            table, omega ** np.arange(total + 1) * np.exp(-0.5 * (pilot * omega) ** 2), (0, 0)
        )
    return {order: (-1) ** (total // 2) * table[order] for order in _orders(data.dimensions, total)}


def _plug_in(data: Matrix) -> Floats:
    """Duong and Hazelton (2003): two stages, with one pilot for the sphered data at each."""
    from scipy.optimize import minimize

    dimensions, size = data.dimensions, data.effective_size
    sds = np.sqrt(np.diag(data.covariance))
    root = sds[:, None] * _symmetric(data.covariance / sds / sds[:, None], np.sqrt)
    rows = whitened(data.rows, data.moments[0], np.linalg.inv(root).T, data.workers)
    known = {order: _normal_slope(order, math.sqrt(2)) for order in _orders(dimensions, 8)}
    twice = 2 * np.eye(dimensions, dtype=int)
    for total in (6, 4):
        # The pilot g minimises the sum over functionals of (a / (n g^(d + j)) + b g^2) ** 2.
        orders, power = _orders(dimensions, total), dimensions + total
        a = np.array([_normal_slope(order, 1) for order in orders])
        b = np.array([sum(known[tuple(order + step)] for step in twice) / 2 for order in orders])
        u = np.roots([-power * a @ a, (2 - power) * a @ b, 2 * b @ b]).real.max()
        known = _functionals(rows, data, (size * u) ** (-1 / (power + 2)), total)
    axes = itertools.product(range(dimensions), repeat=4)
    bias = np.reshape(
        [known[tuple(np.bincount(four, minlength=dimensions))] for four in axes],
        (dimensions**2,) * 2,
    )

    def matrix_of(entries: Floats) -> Floats:
        logs = entries.reshape(dimensions, dimensions)
        return _symmetric(logs + logs.T, np.exp) * _normal_reference(size, dimensions) ** 2

    def log_error(entries: Floats) -> float:
        matrix = matrix_of(entries)
        variance = (4 * math.pi) ** (-dimensions / 2) / size / math.sqrt(np.linalg.det(matrix))
        return math.log(variance + matrix.ravel() @ bias @ matrix.ravel() / 4)

    return (
        root
        @ matrix_of(
            minimize(log_error, np.zeros(dimensions**2), bounds=[(-4, 1)] * dimensions**2).x
        )
        @ root.T
    )
