"""The automatic smoother: a bias-corrected kernel fit whose bandwidth varies along the axis.

It climbs down a ladder of bandwidths. Each rung is a local log-quadratic fit, and replaces the
curve so far only where it predicts held-out rows better. The grids of the rungs are nested, so
the log density is one cubic spline.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._data.ungroup import Pieces
from .._density.curve import legendre_rule
from .._engine import local_fit, nested_grids
from .._engine.cells import sorted_distinct
from .._engine.compile import Floats, frozen
from .._engine.runs import unresolved_runs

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
#: The finest feature is 2.5 bandwidths wide, so merging its rows into this many runs takes at
#: most (2.5 / 6) ** 2 / 12, or 1.4%, off the finest kernel's variance.
RUNS_PER_FEATURE = 6.0
#: Fewer nodes are smoothed in less time than it takes to merge them.
FEW_NODES = 1500
EDGE_RULE = legendre_rule(local_fit.EDGE_POINTS)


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
            nested_grids.add_spline(coefficients, first, 1 / step, x, out)
        return out

    def knots(self) -> Floats:
        found, count = np.empty(sum(change.coefficients.shape[1] for change in self.changes)), 0
        for change in self.changes:
            count = nested_grids.list_knots(*change, found, count)
        return sorted_distinct(found[:count])


def _vague_start() -> Change:
    """Its exponential tails remain wherever no row says otherwise."""
    step, first = 0.25, -float(MARGIN + OVERHANG)
    nodes = (first + np.arange(2 * (MARGIN + OVERHANG) + 5)) * step
    return Change(np.array([1 - np.hypot(4 * (nodes - 0.5), 1), 0 * nodes]), first, step)


_START = _vague_start()


def fewest_rows(size: float) -> float:
    """A feature with fewer rows than this could not lower the error of the whole estimate."""
    return max(4.0, 0.5 * math.sqrt(size))


def coarsened(pieces: Pieces) -> Pieces:
    """Merge the nodes that even the finest rung could not tell apart."""
    nodes, starts = pieces.nodes, np.empty(pieces.nodes.size, np.int64)
    if nodes.size <= FEW_NODES:
        return pieces
    span = fewest_rows(nodes.effective_size) / nodes.effective_size
    count = unresolved_runs(frozen(nodes.values), nodes.cumulative, span, RUNS_PER_FEATURE, starts)
    starts = starts[:count]
    runs, least = nodes.grouped(starts), np.maximum.reduceat(pieces.min_bandwidths, starts)
    merged = np.diff(starts, append=nodes.size) > 1
    least = np.maximum(least, 2 * (runs.highs - runs.lows) * merged)
    return Pieces(runs, least, pieces.bin_rows[starts])


def fit_spline(positions: Floats, rows: Floats, edges: tuple[float, float], size: float) -> Spline:
    """Fit sorted `positions` within [0, 1], whose weights sum to the effective `size`.

    The three `rows` are weight, squared weight, and the least bandwidth that a point supports.
    """
    positions, (weights, squares, least) = frozen(positions), frozen(rows)
    fewest = fewest_rows(size)
    run = 0.7 * fewest
    work = np.empty((2, math.ceil(size / run - 0.5)))
    detail = nested_grids.finest_detail(positions, weights, run, work)
    unweighted = weights[0] == squares[0] and (weights == squares).all()
    current, first, step = _START.coefficients.copy(), _START.first, _START.step
    changes = [_START]
    for _ in range(MOST_GRIDS):
        table = np.zeros((local_fit.TABLE_ROWS, current.shape[1]))
        change, grid = np.zeros(current.shape), (first, 1 / step)
        boundaries, log_scale = (
            (edges[0] / step - first, edges[1] / step - first),
            math.log(size * step),
        )
        local_fit.bin_rows(positions, weights, *grid, table[local_fit.ROWS])
        if unweighted:
            table[local_fit.SQUARES] = table[local_fit.ROWS]
        else:
            local_fit.bin_rows(positions, squares, *grid, table[local_fit.SQUARES])
        for bandwidth, taps, window in zip(BANDWIDTHS, _TAPS, _WINDOWS, strict=True):
            local_fit.mark_coarse(positions, least, *grid, bandwidth, table[local_fit.COARSE])
            local_fit.compare(table, current, taps, bandwidth, boundaries, log_scale, EDGE_RULE)
            if len(changes) == 1:
                table[local_fit.ODDS] = math.inf  # the first grid's fits replace the vague start
            low, high = local_fit.adopt(table, window, MARGIN, fewest, current, change)
        if np.count_nonzero(change):
            changes.append(Change(change, first, step))
        elif step < min(detail / 8, 1 / 48):
            break
        if not 0 <= high - low < MOST_NODES // 2:
            break
        half = (MARGIN + OVERHANG) // 2
        low, high = max(low - half, 1), min(high + half, current.shape[1] - 2)
        coarse, current = current, np.empty((2, 2 * (high - low + 1)))
        nested_grids.halve(coarse, low, current)
        first, step = 2 * (first + low), step / 2
    return Spline(changes)
