"""The Python side of the fit: it makes room for the compiled loops, and joins tables."""

import math
from typing import NamedTuple

import numpy as np

from .._engine.compile import Floats, Interval, Record, Records, frozen
from . import grid, table
from .cells import Bins
from .constants import CONSTANTS
from .fit import fit_bins, workspace
from .plan import Request
from .region import VERTEX, regions
from .scales import LINEAR
from .steps import with_steps

#: The first rows that a default grid is given room for.
USUAL_POINTS = 2048
#: Bins whose lows, highs, weights and squared weights are not yet summed up.
Loose = tuple[Floats, Floats, Floats, Floats]


class Estimate(NamedTuple):
    """A table of knots, and the record of the job that made it."""

    knots: Records
    job: Record


def copied(records: Records) -> Records:
    """NumPy's own copy goes field by field, and takes several times as long."""
    return np.frombuffer(bytearray(records.tobytes()), records.dtype)


def alone(knots: Records) -> np.ndarray:
    """The `starts` of a batch of one table."""
    return np.array([0, knots.size])


def logs_at(knots: Records, x: Floats) -> Floats:
    out = np.empty(x.size)
    table.fill_logs(knots, frozen(x), out)
    return out


def masses_below(knots: Records, x: Floats) -> Floats:
    out = np.empty(x.size)
    table.masses_below(knots, frozen(x), out)
    return out


def log_slopes(knots: Records, x: Floats) -> tuple[Floats, Floats, Floats]:
    """The first three derivatives of the log density; 0 beyond a closed end."""
    places = knots["place"]
    k = (places.searchsorted(x, "right") - 1).clip(0, knots.size - 2)
    widths, own = places[k + 1] - places[k], knots[k]
    inner = x.clip(places[0], places[-1])
    u, square, cube = (inner - places[k]) / widths, own["square"], own["cube"]
    slopes = np.array(
        [own["linear"] + u * (2 * square + 3 * u * cube), 2 * square + 6 * u * cube, 6 * cube]
    )
    with np.errstate(all="ignore"):
        slopes /= widths ** np.array([[1], [2], [3]])
        end_slopes = np.where(x < inner, knots["slope_before"][0], knots["slope_after"][-1])
        inverse = 1 / (x - inner - table.FAR_POWER / end_slopes)
        far = table.FAR_POWER * np.array([-inverse, inverse**2, -2 * inverse**3])
    first, second, third = np.where(x == inner, slopes, far)
    return first, second, third


def quantiles(knots: Records, starts: np.ndarray, levels: Floats) -> Floats:
    out = np.empty((starts.size - 1, levels.size))
    table.quantiles(knots, starts, frozen(levels), out)
    return out


def even_grids(knots: Records, starts: np.ndarray, size: int, limits: Interval) -> Floats:
    """The points and the heights, each with a row for each table."""
    out = np.empty((2, starts.size - 1, size))
    grid.even_grids(knots, starts, *limits, out[0], out[1])
    return out


def default_grid(knots: Records, even_size: int) -> tuple[Floats, Floats]:
    room = USUAL_POINTS
    while True:
        x, y = np.empty(room), np.empty(room)
        needed = grid.default_grid(knots, even_size, x, y)
        if needed <= room:
            return x[:needed], y[:needed]
        room = needed


def highest_regions(
    knots: Records, starts: np.ndarray, mass: float
) -> list[tuple[Floats, float] | None]:
    """For each table, rows (low, high) and the density there; None if the curve is too flat."""
    vertices = np.empty(3 * np.diff(starts).max(), VERTEX)
    ends, found = np.empty(3 * knots.size + 2), np.empty((starts.size - 1, 3))
    regions(knots, starts, mass, vertices, ends, found)
    stops = found[:, 0].astype(np.int64).cumsum() // 2
    pairs = ends[: 2 * stops[-1]].reshape(-1, 2).copy()
    return [
        (pairs[stop - int(count) // 2 : stop], level) if held - mass < 1e-4 else None
        for stop, (count, level, held) in zip(stops.tolist(), found.tolist(), strict=True)
    ]


def through(places: Floats, logs: Floats, slopes: Floats, closed: tuple[bool, bool]) -> Records:
    """The table with these heights, up to a factor. An open end's slope must point down."""
    knots = np.zeros(places.size, table.KNOT)
    knots["place"], knots["log"] = places, logs - logs.max()
    knots["slope_before"] = knots["slope_after"] = slopes
    if closed[0]:
        knots["slope_before"][0] = math.inf
    if closed[1]:
        knots["slope_after"][-1] = -math.inf
    table.connect(knots)
    return knots


def variances_at(knots: Records, x: Floats) -> Floats:
    """Those of the log density."""
    return np.interp(x, knots["place"], knots["variance"])


def estimate_sorted(bins: Bins, rows: float, request: Request) -> Estimate:
    room = workspace()
    size = fit_bins(bins, rows, request, CONSTANTS, room)
    job = copied(room[0])[0]
    if size:
        first = job["first_knot"]
        knots = copied(room[4][first : first + size])
        if job["missed"]:
            knots = with_steps(knots, room[1][0, : job["cells"] + 1], job)
        return Estimate(knots, job)
    lows, highs, *sums = bins
    weights, squares = (np.diff(a, prepend=0) if a.size else np.ones(lows.size) for a in sums)
    return _across_gap((lows, highs, weights, squares), job["gap"], rows, request)


def estimate(bins: Loose, rows: float, request: Request) -> Estimate:
    """Fit sorted bins, which stand for this many rows before repeats are discounted."""
    lows, highs, weights, squares = bins
    summed = np.array(lows), np.array(highs), weights.cumsum(), squares.cumsum()
    return estimate_sorted(summed, rows, request)


def _across_gap(bins: Loose, gap: int, rows: float, request: Request) -> Estimate:
    """Fit each side of a vast gap alone, and add the two."""
    sides = [tuple(array[part] for array in bins) for part in (np.s_[:gap], np.s_[gap:])]
    sides.sort(key=lambda side: -side[0].size)
    shares = [side[2].sum() / bins[2].sum() for side in sides]
    fits: list[Estimate] = []
    for (lows, highs, weights, squares), share in zip(sides, shares, strict=True):
        if lows[0] == highs[-1]:  # a lone value is given the other side's spread
            half = max(fits[0].job["spread"] / 2, 1e-9 * abs(lows[0]))
            lows, highs = lows - half, highs + half
        fits.append(estimate((lows, highs, weights, squares), rows * share, request))
    return Estimate(_added([fit.knots for fit in fits], shares), fits[int(np.argmax(shares))].job)


def _added(tables: list[Records], shares: list[float]) -> Records:
    """The weighted sum of two tables. Each keeps its knots wherever it matters."""
    (first, second), places = sorted(tables, key=lambda own: own["place"][own.size // 2]), []
    low, high = (own["place"][own["in_tail"] == 0] for own in (first, second))
    for start, stop, own in ((low[-1], high[0], low), (high[0], low[-1], high)):
        halvings = min(math.log2(max(abs(stop - start) / (own[-1] - own[0]), 2)), 400)
        places.append(start + (stop - start) * 0.5 ** np.arange(1, halvings))
    x = np.unique(np.concatenate([first["place"], second["place"], *places]))
    x = x[np.append(True, np.diff(x) > 1e-14 * abs(x[1:]))]
    logs = np.array([logs_at(own, x) + math.log(s) for own, s in zip(tables, shares, strict=True)])
    total = np.logaddexp.reduce(logs)
    parts, knots = np.exp(logs - total), np.zeros(x.size, table.KNOT)
    knots["place"], knots["log"] = x, total
    for own, part in zip(tables, parts, strict=True):
        knots["variance"] += part * variances_at(own, x)
        slopes, rows = log_slopes(own, x)[0], x.searchsorted(own["place"]).clip(max=x.size - 1)
        for side in ("slope_before", "slope_after"):
            slopes[rows] = own[side]
            knots[side] += part * np.where(part > 0, slopes, 0)
    knots["in_tail"] = (x < low[0]) | (x > high[-1])
    table.connect(knots)
    return knots


def estimate_on_circle(bins: Loose, rows: float, request: Request, turn: Interval) -> Estimate:
    """Fit three turns in a row, and blend the middle one with its neighbours at the seam."""
    period = turn[1] - turn[0]
    shifts = np.array([[-period], [0], [period]])
    lows, highs = ((ends + shifts).ravel() for ends in bins[:2])
    highs = np.minimum(highs, np.append(lows[1:], math.inf))
    tripled = lows, np.maximum(lows, highs), np.tile(bins[2], 3), np.tile(bins[3], 3)
    request = Request(scale=float(LINEAR), adjust=request.adjust, turns=3.0)
    line, job = estimate(tripled, 3 * rows, request)
    places = line["place"]
    x = np.concatenate([turn[:1], places[(places > turn[0]) & (places < turn[1])], turn[1:]])
    copies = x + shifts
    # Each copy's weight falls from 1 to 0 over a quarter turn round the seam.
    offsets = (copies - sum(turn) / 2) / period
    angles = math.pi * (2.5 - 4 * abs(offsets)).clip(0, 1)
    weights = (1 - np.cos(angles)) / 2
    weight_slopes = -2 * math.pi * np.sin(angles) * np.sign(offsets) / period
    logs = logs_at(line, copies.ravel()).reshape(3, -1)
    slopes = weights * log_slopes(line, copies.ravel())[0].reshape(3, -1) + weight_slopes * logs
    knots = through(x, (weights * logs).sum(axis=0), slopes.sum(axis=0), (True, True))
    knots["variance"] = variances_at(line, x)
    return Estimate(knots, job)
