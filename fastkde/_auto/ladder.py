"""The automatic smoother: a bias-corrected kernel fit whose bandwidth varies along the axis.

It climbs down a ladder of bandwidths. Each rung is a local log-quadratic fit, and replaces the
curve so far only where it predicts held-out rows better. The grids of the rungs are nested, so
the log density is one cubic spline.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._density.curve import legendre_rule
from .._engine import local_fit
from .._engine.compile import Floats, frozen

#: The two bandwidths used on each grid, in grid steps.
BANDWIDTHS = (2.5 * math.sqrt(2), 2.5)
#: In bandwidths: where the kernel is cut off.
KERNEL_REACH = 5.0
#: In steps: the nodes at each end of a window that only lend their rows to the kernel.
MARGIN = 20
#: In steps: how far a rung acts beyond the last node with rows enough for it.
OVERHANG = 22
#: The widest window, which bounds time and memory when narrow features lie far apart.
MOST_NODES = 1 << 18
#: Steps are at least 2 ** -MOST_GRIDS of the range, so that positions keep some digits.
MOST_GRIDS = 44
EDGE_RULE = legendre_rule(16)


def _bell(sd: float, reach: float) -> Floats:
    steps = np.arange(-math.ceil(reach * sd), math.ceil(reach * sd) + 1)
    return frozen(np.exp(-0.5 * (steps / sd) ** 2))


_TAPS = [_bell(bandwidth, KERNEL_REACH) for bandwidth in BANDWIDTHS]
#: Evidence is pooled over a window a little wider than the kernel.
_WINDOWS = [_bell(1.8 * bandwidth, 3) for bandwidth in BANDWIDTHS]


class Change(NamedTuple):
    """Spline coefficients on the nodes `(first + i) * step`."""

    coefficients: Floats
    first: float
    step: float


@dataclass(frozen=True)
class Spline:
    """A log density on the unit range, and how much one row's own weight raises it."""

    changes: list[Change]

    def at(self, x: Floats) -> Floats:
        """Three rows: the log density, a row's influence, and the slope of the log density."""
        x, out = frozen(x), np.zeros((3, x.size))
        for coefficients, first, step in self.changes:
            local_fit.add_spline(coefficients, first, 1 / step, x, out)
        return out

    def knots(self) -> Floats:
        found = []
        for coefficients, first, step in self.changes:
            used = coefficients[0] != 0
            for _ in range(2):
                used[1:-1] |= used[2:] | used[:-2]
            found.append((used[2:-3].nonzero()[0] + (first + 2)) * step)
        return np.unique(np.concatenate(found))


def _finest_detail(positions: Floats, weights: Floats, size: float, fewest: float) -> float:
    """The width of the narrowest run of rows that is out of line with the runs beside it.

    This is far cheaper than trying rungs. The log width of a run of k rows has variance 1 / k.
    """
    rows = 0.7 * fewest
    marks = np.interp(np.arange(rows / 2, size, rows), weights.cumsum() - weights / 2, positions)
    finest, stride = 1.0, 1
    while 6 * stride < marks.size:
        widths = np.maximum(marks[stride:] - marks[:-stride], 1e-300)
        logs, runs = np.log(widths), marks.size / stride
        curvatures = logs[2 * stride :] + logs[: -2 * stride] - 2 * logs[stride:-stride]
        scores = curvatures * curvatures * (rows * stride / 6)
        # Capped, since the few runs in a tail or a valley curvature without the rest being rough.
        rough = runs > 30 and np.minimum(scores, 6).mean() > 1 + 5 / math.sqrt(runs)
        odd = scores > (4 if rough else (math.sqrt(2 * math.log(runs)) + 0.7) ** 2)
        finest = min(finest, widths[stride:-stride][odd].min(initial=1))
        stride *= 2
    return finest


def fit_spline(positions: Floats, rows: Floats, edges: tuple[float, float], size: float) -> Spline:
    """Fit sorted `positions` within [0, 1], whose weights sum to the effective `size`.

    The columns of `rows` are weight, squared weight, and the least bandwidth the point supports.
    """
    positions, rows = frozen(positions), frozen(rows)
    # A feature with fewer rows than this could not lower the error of the whole estimate.
    fewest = max(4.0, 0.5 * math.sqrt(size))
    detail = _finest_detail(positions, rows[:, 0], size, fewest)
    step, first = 0.25, -float(MARGIN + OVERHANG)
    nodes = (first + np.arange(2 * (MARGIN + OVERHANG) + 5)) * step
    # A vague start, whose exponential tails remain wherever no row says otherwise.
    current = np.array([1 - np.hypot(4 * (nodes - 0.5), 1), np.zeros(nodes.size)])
    changes = [Change(current.copy(), first, step)]
    for _ in range(MOST_GRIDS):
        change, boundaries = np.zeros(current.shape), np.array(edges) / step - first
        log_scale = math.log(size * step)
        for bandwidth, taps, window in zip(BANDWIDTHS, _TAPS, _WINDOWS, strict=True):
            table = np.zeros((local_fit.TABLE_ROWS, current.shape[1]))
            local_fit.bin_rows(positions, rows, first, 1 / step, bandwidth, table)
            local_fit.compare(table, current, taps, bandwidth, boundaries, log_scale, EDGE_RULE)
            if len(changes) == 1:
                table[local_fit.ODDS] = math.inf  # the first grid's fits replace the vague start
            low, high = local_fit.adopt(table, window, MARGIN, fewest, current, change)
        if change.any():
            changes.append(Change(change, first, step))
        elif step < min(detail / 8, 1 / 48):
            break
        if not 0 <= high - low < MOST_NODES // 2:
            break
        half = (MARGIN + OVERHANG) // 2
        low, high = max(low - half, 1), min(high + half, current.shape[1] - 2)
        current, first, step = _halved(current[:, low - 1 : high + 2]), 2 * (first + low), step / 2
    return Spline(changes)


def _halved(coefficients: Floats) -> Floats:
    """The same splines on a grid twice as fine, without the two end nodes."""
    before, middle, after = coefficients[:, :-2], coefficients[:, 1:-1], coefficients[:, 2:]
    fine = np.empty((2, 2 * middle.shape[1]))
    fine[:, ::2] = (before + after + 6 * middle) / 8
    fine[:, 1::2] = (middle + after) / 2
    return fine
