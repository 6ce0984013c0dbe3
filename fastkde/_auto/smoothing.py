"""Turns one connected group of points into a curve, under a transform if that predicts better."""

import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from .._data.summary import Summary, join
from .._density.base import Density
from .._density.curve import Curve
from .._density.transforms import Probit, Transform, Transformed
from .._engine import nested_grids
from .._engine.compile import Floats, Interval, dot
from .edges import Edges
from .groups import MOST_STRAYS
from .ladder import Spline, fit_spline

#: Influences are scaled by this, since they ignore that rungs were chosen on the same rows.
#: See tools/tune_defaults.py.
OPTIMISM = 2.5
#: In rows: the mass let through an edge that lies one spacing beyond the data. A new row passes
#: the true extreme with chance 1 / (n + 1), and that edge with chance 1 / (2n).
ROWS_BEYOND = 0.5
#: Distances at which a probit's tail gets knots. No float has a probit beyond the last.
PROBIT_STEPS = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 9, 15, 25, 40])


@dataclass(frozen=True)
class Smoothed:
    """`score` is the held-out log-likelihood; `bandwidth` is that of a plain KDE as flexible."""

    density: Density
    transform: Transform | None
    bandwidth: float
    score: float


def smooth(
    points: Summary,
    min_bandwidths: Floats,
    transform: Transform | None,
    edges: Edges,
    workers: int | None,
) -> Smoothed:
    """Fit as if no row could lie beyond the edges that were found, and let a tail through them.

    `min_bandwidths` is the least bandwidth that each point supports.
    """
    boundaries, bounds = edges.found, edges.given
    t, log_slopes, limits = points.values, np.zeros(1), bounds
    if transform is not None:
        slopes = transform.derivative(t, 1)
        t, min_bandwidths, log_slopes = (
            transform.forward(t),
            min_bandwidths * slopes,
            np.log(slopes),
        )
        boundaries, limits = transform.image(*boundaries), transform.image(*bounds)
    origin, span = float(t[0]), float(t[-1] - t[0])
    positions, size = (t - origin) / span, points.effective_size
    rows = _rows(points, min_bandwidths / span)
    cuts = (boundaries[0] - origin) / span, (boundaries[1] - origin) / span
    spline = fit_spline(positions, rows, cuts, size)

    knots, below = spline.knots(), rows[0].cumsum()
    outer = below[:-1].searchsorted([MOST_STRAYS, size - MOST_STRAYS])
    sparse = (positions[outer[0]], positions[outer[1]]) if size > 10 * MOST_STRAYS else (0.0, 1.0)
    ends = (limits[0] - origin) / span, (limits[1] - origin) / span
    knots, logs, slopes, closed = _with_tails(spline, knots, cuts, ends, size, sparse)
    places = origin + span * knots
    places[0], places[-1] = (limits[i] if closed[i] else places[-i] for i in (0, 1))
    distinct = np.concatenate([places[1:] > places[:-1], [True]])
    table = np.array([places, logs, slopes / span])[:, distinct]
    if isinstance(transform, Probit) and not transform.poles:
        table = _with_normal_tails(table, closed)
    curve = Curve(table[0], table[1], table[2], closed, workers)

    logs, influences, _ = spline.at(positions)
    score = dot(logs - curve.log_total - OPTIMISM * influences + log_slopes, rows[0])
    density = curve if transform is None else Transformed(curve, transform, bounds)
    return Smoothed(
        density, transform, _equivalent(logs - curve.log_total, influences, rows), score
    )


def _rows(points: Summary, min_bandwidths: Floats) -> Floats:
    scale = points.effective_size / points.total_weight
    return np.array([points.weights * scale, points.squares * scale**2, min_bandwidths])


def _equivalent(logs: Floats, influences: Floats, rows: Floats) -> float:
    """The bandwidth at which a row would add as much to a plain Gaussian estimate."""
    own_height = dot(np.exp(logs) * np.maximum(influences, 1e-12), rows[0])
    return 1 / (math.sqrt(2 * math.pi) * own_height)


def _with_tails(
    spline: Spline, knots: Floats, cuts: Interval, ends: Interval, size: float, sparse: Interval
) -> tuple[Floats, Floats, Floats, tuple[bool, bool]]:
    """Cut the spline where it stops falling away from the data, or at a bound before that."""
    logs, _, slopes = spline.at(knots)
    loose = [
        math.isinf(cut) or abs(cut - start) > 1 for start, cut in zip(sparse, cuts, strict=True)
    ]
    first = nested_grids.trim_tail(
        knots, logs, slopes, -1, size, sparse[0] if loose[0] else -math.inf
    )
    last = nested_grids.trim_tail(knots, logs, slopes, 1, size, sparse[1] if loose[1] else math.inf)
    table, closed = np.array([knots, logs, slopes])[:, first : last + 1], []
    for side, cut, bound in zip((-1, 1), cuts, ends, strict=True):
        table, reached = _cut_at(spline, table, side, cut)
        if reached and cut != bound:
            table, reached = _cut_at(None, _with_drop(table, side, size), side, bound)
        closed.append(reached)
    return table[0], table[1], table[2], (closed[0], closed[1])


def _cut_at(spline: Spline | None, table: Floats, side: int, bound: float) -> tuple[Floats, bool]:
    """End a table of knots, logs and slopes at a bound, unless its tail underflows before that."""
    knot, log, slope = table[:, 0 if side < 0 else -1].tolist()
    overshoot = side * (bound - knot) * abs(slope)  # in scales of the tail
    if overshoot >= 700:
        return table, False
    if overshoot > 0 or spline is None:  # follow the tail, in pieces that integrate well
        pieces = 1 + int(max(overshoot, 0) / 2)
        extra = bound + (knot - bound) / pieces * np.arange(pieces - 1, -1, -1)
        added = np.array([extra, log + slope * (extra - knot), np.full(extra.size, slope)])
    else:
        log, _, slope = spline.at(np.array([bound]))[:, 0]
        added = np.array([[bound], [log], [slope]])
    table = table[:, side * (bound - table[0]) > 1e-14]
    return np.concatenate([table, added] if side > 0 else [added[:, ::-1], table], axis=1), True


def _with_normal_tails(table: Floats, closed: tuple[bool, bool]) -> Floats:
    """Under a probit, a tail that falls more slowly than the normal's is a pole at the bound."""
    for side in (side for side, shut in zip((-1, 1), closed, strict=True) if not shut):
        place, log, slope = table[:, 0 if side < 0 else -1].tolist()
        steps, fall = PROBIT_STEPS, max(-side * slope, side * place)
        added = np.array(
            [place + side * steps, log - fall * steps - steps**2 / 2, -side * (fall + steps)]
        )
        table = np.concatenate([table, added] if side > 0 else [added[:, ::-1], table], axis=1)
    return table


def _with_drop(table: Floats, side: int, size: float) -> Floats:
    """Go on past an edge with a steep exponential tail."""
    knot, log, _ = table[:, 0 if side < 0 else -1]
    scale = min(max(ROWS_BEYOND / size / math.exp(max(log, -700)), 1e-10), 0.05)
    added = np.array([[knot + side * scale / 8], [log - 1 / 16], [-side / scale]])
    return np.concatenate([table, added] if side > 0 else [added, table], axis=1)


def smooth_on_circle(
    points: Summary, min_bandwidths: Floats, turn: Interval, workers: int | None
) -> Smoothed:
    """Fit with half a turn repeated on each side, then fade the two ends into each other."""
    low, period = turn[0], turn[1] - turn[0]
    early = points.values < low + period / 2
    before, after = points.take(~early), points.take(early)
    repeated = join(before.mapped(lambda x: x - period), points, after.mapped(lambda x: x + period))
    min_bandwidths = np.interp(repeated.values, points.values, min_bandwidths, period=period)
    boundaries = low - period / 2, low + 1.5 * period
    fit = smooth(repeated, min_bandwidths, None, Edges(boundaries, boundaries, boundaries), workers)
    line = cast(Curve, fit.density)

    phases = np.append((line.places - low) / period % 1, np.arange(32) / 32)
    phases = np.append(np.unique(phases.round(12) % 1), 1)
    x = low + period * phases
    twin = x + np.where(phases < 0.5, period, -period)
    depth = np.minimum(0.5 + 2 * np.minimum(phases, 1 - phases), 1)
    share = depth * depth * (3 - 2 * depth)
    share_slope = 12 * depth * (1 - depth) * np.sign(0.5 - phases) / period
    own, other = line.logpdf(x), line.logpdf(twin)
    slopes = share * line.log_slopes(x)[0] + (1 - share) * line.log_slopes(twin)[0]
    logs, slopes = other + share * (own - other), slopes + share_slope * (own - other)
    return replace(fit, density=Curve(x, logs, slopes, (True, True), workers, periodic=True))
