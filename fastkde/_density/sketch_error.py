"""How far a kernel sum over a sketch can be from the sum over its rows.

Two points that keep a cell's first three moments are Gauss's rule. For a cell w bandwidths wide, it
errs by at most the cell's mass times w ** 4 / 1536 times the kernel's fourth derivative.
"""

import math
from collections.abc import Callable

import numpy as np

from .._data.matrix import Matrix
from .._data.rows import Sample
from .._data.sketch_matrix import SketchedMatrix
from .._data.sketch_source import SketchedSample
from .._engine.compile import Bools, Floats, dot
from .kernels import Kernel

#: By dimension, the largest bound that is served. Cells are then about as wide as the kernel.
MOST_ERROR = {1: 0.01, 2: 0.05}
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


def served_line(sample: Sample, kernel: Kernel, bandwidth: float) -> tuple[Sample, float, float]:
    """The points to sum over, a bound on their error as a share of the peak, and its likely size.

    The last two differ where a cell is wider than the kernel but its rows are even.
    """
    if not isinstance(sample, SketchedSample):
        return sample, 0.0, 0.0
    bound = _line_error(sample, kernel, bandwidth, None)
    if bound < HARMLESS:
        return sample, bound, bound
    sample, noise = sample.spread(bandwidth / (8 if kernel.compact else 1))
    if np.isnan(noise).all():
        return sample, bound, bound
    likely = _line_error(sample, kernel, bandwidth, noise)
    return sample, min(bound + _line_error(sample, kernel, bandwidth, 0 * noise + 1), 1), likely


def _line_error(
    sample: SketchedSample, kernel: Kernel, bandwidth: float, known: Floats | None
) -> float:
    """`known` replaces the formula, as a share of each weight, wherever it is not NaN."""
    weights, ratios = sample.weights, np.minimum(sample.widths / bandwidth, 1e9)
    errors = weights * np.minimum(SMOOTH * (ratios * ratios) ** 2 + sample.misfits / bandwidth, 1)
    across = errors * (ratios > 1)
    if kernel.compact:
        order = int(np.flatnonzero(kernel.shape)[0])
        across = weights * np.minimum(KINKED * ratios**order if order else ratios > 0, 1)
    if known is not None:
        errors, across = np.where(np.isnan(known), [errors, across], weights * known / 2)
    error, heaviest = _heaviest_box(np.floor(sample.values / bandwidth), errors, weights)
    inside = sample.values[heaviest]
    z = abs(sample.values - inside[weights[heaviest].argmax()])
    near = z < 4 * bandwidth
    logs = kernel.log_height(z[near] / bandwidth) - kernel.log_height(np.zeros(1))
    peak = dot(np.exp(logs), weights[near])
    reach = COMPACT_REACH if kernel.compact else GAUSSIAN_REACH
    # A cell has two points, and a kernel two ends.
    return min((reach * error + 4 * float(across.max())) / peak, 1.0)


def plane_error(data: Matrix, matrix: Floats) -> float:
    """The same for the Gaussian kernel with this covariance."""
    if not isinstance(data, SketchedMatrix):
        return 0.0
    precision = np.linalg.inv(matrix)
    x, y = np.minimum(data.widths * np.sqrt(np.diag(precision)), 1e9).T
    # Interpolating along one axis magnifies the error along the other by 1.85.
    errors = SMOOTH * 1.85 * (x**4 + y**4) + 2 * data.misfits * x * y
    errors = data.weights * np.minimum(errors, 1)
    white = (data.rows - data.rows[0]) @ np.linalg.cholesky(precision)
    boxes = np.floor(white[:, 0]) * 2.0**26 + np.floor(white[:, 1])
    error, heaviest = _heaviest_box(boxes, errors, data.weights)
    z = np.minimum(abs(white - white[heaviest][data.weights[heaviest].argmax()]), 30)
    peak = dot(np.exp(-0.5 * (z * z).sum(axis=1)), data.weights)
    return min(GAUSSIAN_REACH**2 * error / peak, 1.0)


def least_widening(error_at: Callable[[float], float], width: int) -> float:
    """The least factor, in steps of 19%, by which a bandwidth must grow to be served."""
    low, high = -1, 0
    while error_at(2 ** (high / 4)) > MOST_ERROR[width] and high < 1024:
        low, high = high, 2 * high + 1
    while high - low > 1:
        middle = (low + high) // 2
        served = error_at(2 ** (middle / 4)) <= MOST_ERROR[width]
        low, high = (low, middle) if served else (middle, high)
    return 2 ** (high / 4)


def require_resolved(sample: Sample) -> None:
    """Refuse to guess a shape that lies mostly inside one cell."""
    if isinstance(sample, SketchedSample) and sample.unresolved:
        raise ValueError(
            "many of the rows lie in a spike too narrow, and too far from 0, for a sketch to "
            "resolve; subtract its position from every value, or pass a number as bandwidth"
        )


def refuse_finer(asked: str, served: str) -> ValueError:
    return ValueError(
        f"a bandwidth of {asked} is finer than the sketch's cells can serve; pass one of at least "
        f"{served}, or pass the rows themselves"
    )
