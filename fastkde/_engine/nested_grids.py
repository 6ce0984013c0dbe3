"""The nested grids of the automatic estimate, and the cubic B-splines on them."""

import math

import numpy as np

from .compile import Floats, jit
from .elementary import fast_log


@jit
def finest_detail(positions: Floats, weights: Floats, rows: float, work: Floats) -> float:
    """The width of the narrowest run of rows that is out of line with the runs beside it.

    This is far cheaper than trying rungs. The log width of a run of k rows has variance 1 / k.
    `work` has two rows, with a place for each run of this many `rows`.
    """
    marks, logs, i, middle = work[0], work[1], 0, weights[0] / 2
    for k in range(marks.size):  # the position of the middle row of each run
        rank = (k + 0.5) * rows
        while i < weights.size - 2 and middle + (weights[i] + weights[i + 1]) / 2 <= rank:
            middle, i = middle + (weights[i] + weights[i + 1]) / 2, i + 1
        share = min(max((rank - middle) / ((weights[i] + weights[i + 1]) / 2), 0.0), 1.0)
        marks[k] = positions[i] + share * (positions[i + 1] - positions[i])
    finest, stride = 1.0, 1
    while 6 * stride < marks.size:
        runs, count, later = marks.size / stride, marks.size - 3 * stride, marks[stride:]
        for k in range(later.size):
            logs[k] = fast_log(max(later[k] - marks[k], 1e-300))
        capped = 0.0
        for k in range(count):
            curvature = logs[k + 2 * stride] + logs[k] - 2.0 * logs[k + stride]
            logs[k] = curvature * curvature * (rows * stride / 6)
            capped += min(logs[k], 6.0)  # a tail or a valley curves without the rest being rough
        rough = runs > 30 and capped / count > 1 + 5 / math.sqrt(runs)
        odd = 4.0 if rough else (math.sqrt(2 * math.log(runs)) + 0.7) ** 2
        for k in range(count):
            if logs[k] > odd:
                finest = min(finest, max(marks[k + 2 * stride] - marks[k + stride], 1e-300))
        stride *= 2
    return finest


@jit
def halve(coefficients: Floats, low: int, fine: Floats) -> None:
    """The same splines from node `low`, on a grid twice as fine."""
    for row in range(2):
        for i in range(fine.shape[1] // 2):
            before, middle = coefficients[row, low + i - 1], coefficients[row, low + i]
            after = coefficients[row, low + i + 1]
            fine[row, 2 * i] = (before + after + 6.0 * middle) / 8.0
            fine[row, 2 * i + 1] = (middle + after) / 2.0


@jit
def list_knots(coefficients: Floats, first: float, step: float, out: Floats, count: int) -> int:
    """Append to `out` the nodes at which the first spline bends; return the new count."""
    for node in range(2, coefficients.shape[1] - 3):
        used = False
        for near in range(node - 2, node + 3):
            used |= coefficients[0, near] != 0.0
        out[count] = (first + node) * step
        count += used
    return count


@jit
def add_spline(coefficients: Floats, first: float, inverse: float, x: Floats, out: Floats) -> None:
    """Add two cubic B-splines at `x` to rows 0 and 1 of `out`, and the first's slope to row 2."""
    for i in range(x.size):
        position = x[i] * inverse - first
        if 1.0 <= position < coefficients.shape[1] - 2.0:
            node, slope = np.int64(position), 0.0
            t = position - node
            for row in range(1, -1, -1):
                a, b = coefficients[row, node - 1], coefficients[row, node]
                c, d = coefficients[row, node + 1], coefficients[row, node + 2]
                linear, square, cube = (
                    (c - a) / 2.0,
                    (a + c) / 2.0 - b,
                    (d - a) / 6.0 + (b - c) / 2.0,
                )
                out[row, i] += (a + 4.0 * b + c) / 6.0 + t * (linear + t * (square + t * cube))
                slope = linear + t * (2.0 * square + 3.0 * t * cube)
            out[2, i] += slope * inverse


@jit
def trim_tail(
    knots: Floats, logs: Floats, slopes: Floats, side: int, size: float, sparse: float
) -> int:
    """The knot beyond the unit range at which the spline stops falling away, on one side.

    From `sparse` outward the curve is made to fall, so that the last few rows make no peak.
    """
    outermost, end = knots.size - 1 if side > 0 else 0, 0.5 + 0.5 * side
    knot = outermost
    while 0 <= knot - side < knots.size and side * (knots[knot - side] - end) >= 0.0:
        knot -= side
    kept, fewest = knot, math.inf
    for at in range(knot, outermost + side, side):
        fall = -side * slopes[at]
        rows_left = size * math.exp(logs[at]) / max(fall, 1e-9)
        slowing = at == outermost or -side * slopes[at + side] < fall
        if rows_left < 0.1 or (slowing and rows_left < 3.0):
            kept = at
            break
        if rows_left < fewest:
            kept, fewest = at, rows_left
    lowest = math.inf
    for at in range(knots.size - 1 - outermost, kept + side, side):
        if side * (knots[at] - sparse) > 0.0:
            if logs[at] > lowest or side * slopes[at] >= 0.0:
                slopes[at] = 0.0
            logs[at] = lowest = min(lowest, logs[at])
    slopes[kept] = -side * max(-side * slopes[kept], 1.0)
    return kept
