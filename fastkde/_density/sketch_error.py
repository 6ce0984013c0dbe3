"""How far a kernel sum over a sketch can be from the sum over its rows.

Two points that keep a cell's first three moments are Gauss's rule. For a cell w bandwidths wide, it
errs by at most the cell's mass times w ** 4 / 1536 times the kernel's fourth derivative.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._data.matrix import Matrix
from .._data.source import PointErrors, Rows, Source
from .._data.summary import piece_counts, split_evenly
from .._engine.compile import Bools, Floats, dot, frozen
from .kernels import Kernel

#: By dimension, the largest bound that is served. Cells are then about as wide as the kernel.
MOST_ERROR = {1: 0.01, 2: 0.05}
#: In bandwidths: the width of a cell from which its two points show through.
COMB = 1.5
#: A bound below this is not worth more points.
HARMLESS = 3e-4
#: Every kernel's fourth derivative is within 3.6 exp(-z ** 2 / 4) of its height, or is compact.
SMOOTH = 3.6 / 1536
#: Times w to the order of a compact kernel's kink: the error of a cell that lies across it.
KINKED = 0.25
#: Stretches one bandwidth wide that a Gaussian's errors add up over, and a compact kernel's.
GAUSSIAN_REACH, COMPACT_REACH = 1 + math.sqrt(4 * math.pi), 7.0


def _heaviest_box(boxes: Floats, *masses: Floats) -> tuple[float, Bools]:
    """The largest sum of the first masses in any box, and the rows in that of the second."""
    boxes -= boxes.min()
    few = boxes.max() < boxes.size
    which = boxes.astype(np.int64) if few else np.unique(boxes, return_inverse=True)[1]
    first, second = (np.bincount(which, mass) for mass in masses)
    return float(first.max()), which == second.argmax()


def served_line(source: Source, kernel: Kernel, bandwidth: float) -> tuple[Rows, float, float]:
    """The points to sum over, a bound on their error as a share of the peak, and its likely size.

    The last two differ where a cell is wider than the kernel but its rows are even.
    """
    points, cells = source.points, source.point_errors
    bound = 0.0 if cells is None else _line_error(points, cells, kernel, bandwidth, None)
    if cells is None or bound < HARMLESS:
        return points, bound, bound
    widest = bandwidth / (8 if kernel.compact else 1)
    points, cells, noise = _spread(points, cells, source.count, widest)
    if np.isnan(noise).all():
        return points, bound, bound
    likely = _line_error(points, cells, kernel, bandwidth, noise)
    worst = _line_error(points, cells, kernel, bandwidth, 0 * noise + 1)
    return points, min(bound + worst, 1), likely


def _spread(
    points: Rows, cells: PointErrors, count: int, bandwidth: float
) -> tuple[Rows, PointErrors, Floats]:
    """Share out the even cells that two points would show as a comb at this bandwidth.

    Also return each point's chance error as a share of its weight; NaN if it was not spread.
    """
    starts, stops = points.values + cells.reaches
    rows = points.weights * (count / points.total_weight)
    pieces = piece_counts(stops - starts, bandwidth, rows * (cells.widths > COMB * bandwidth))
    whole, values = split_evenly(starts, stops, pieces)
    values = np.where(pieces[whole] > 1, values.clip(*points.extent), points.values[whole])
    noise = np.where(pieces > 1, np.sqrt(pieces / np.maximum(rows, pieces)), np.nan)[whole]
    weights = (points.weights / pieces)[whole]
    spread = replace(points, values=frozen(values), weights=frozen(weights))
    return spread, cells.take(whole), noise


def _line_error(
    points: Rows, cells: PointErrors, kernel: Kernel, bandwidth: float, known: Floats | None
) -> float:
    """`known` replaces the formula, as a share of each weight, wherever it is not NaN."""
    weights, ratios = points.weights, np.minimum(cells.widths / bandwidth, 1e9)
    errors = weights * np.minimum(SMOOTH * (ratios * ratios) ** 2 + cells.misfits / bandwidth, 1)
    across = errors * (ratios > 1)
    if kernel.compact:
        order = int(np.flatnonzero(kernel.shape)[0])
        across = weights * np.minimum(KINKED * ratios**order if order else ratios > 0, 1)
    if known is not None:
        errors, across = np.where(np.isnan(known), [errors, across], weights * known / 2)
    error, heaviest = _heaviest_box(np.floor(points.values / bandwidth), errors, weights)
    inside = points.values[heaviest]
    z = abs(points.values - inside[weights[heaviest].argmax()])
    near = z < 4 * bandwidth
    logs = kernel.log_height(z[near] / bandwidth) - kernel.log_height(np.zeros(1))
    peak = dot(np.exp(logs), weights[near])
    reach = COMPACT_REACH if kernel.compact else GAUSSIAN_REACH
    # A cell has two points, and a kernel two ends.
    return min((reach * error + 4 * float(across.max())) / peak, 1.0)


def plane_error(data: Matrix, matrix: Floats) -> float:
    """The same for the Gaussian kernel with this covariance."""
    if (cells := data.cell_errors) is None:
        return 0.0
    precision = np.linalg.inv(matrix)
    x, y = np.minimum(cells.widths * np.sqrt(np.diag(precision)), 1e9).T
    # Interpolating along one axis magnifies the error along the other by 1.85.
    errors = SMOOTH * 1.85 * (x**4 + y**4) + 2 * cells.misfits * x * y
    errors = data.weights * np.minimum(errors, 1)
    white = (data.rows - data.rows[0]) @ np.linalg.cholesky(precision)
    boxes = np.floor(white[:, 0]) * 2.0**26 + np.floor(white[:, 1])
    error, heaviest = _heaviest_box(boxes, errors, data.weights)
    z = np.minimum(abs(white - white[heaviest][data.weights[heaviest].argmax()]), 30)
    peak = dot(np.exp(-0.5 * (z * z).sum(axis=1)), data.weights)
    return min(GAUSSIAN_REACH**2 * error / peak, 1.0)


def least_widening(error_at: Callable[[float], float], dimensions: int) -> float:
    """The least factor, in steps of 19%, by which a bandwidth must grow to be served."""
    low, high = -1, 0
    while error_at(2 ** (high / 4)) > MOST_ERROR[dimensions] and high < 1024:
        low, high = high, 2 * high + 1
    while high - low > 1:
        middle = (low + high) // 2
        served = error_at(2 ** (middle / 4)) <= MOST_ERROR[dimensions]
        low, high = (low, middle) if served else (middle, high)
    return 2 ** (high / 4)


def refuse_finer(asked: str, served: str) -> ValueError:
    return ValueError(
        f"a bandwidth of {asked} is finer than the sketch's cells can serve; pass one of at least "
        f"{served}, or pass the rows themselves"
    )
