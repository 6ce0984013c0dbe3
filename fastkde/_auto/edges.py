"""Finds where a density stops abruptly, from how the outermost rows are spaced."""

import math
from typing import NamedTuple

import numpy as np

from .._data.summary import Summary
from .._density.settings import Settings
from .._engine.compile import Floats, Interval, dot

#: Fewer rows cannot tell an edge from a tail.
FEWEST_ROWS = 80
#: Mass within x of an end goes as x ** power: 1 at a boundary, 2 where the density meets zero.
STEP_POWER, SPIKE_POWER = 1.39, 0.85


class End(NamedTuple):
    """One end of the data. `spacing` is the usual distance between its outermost rows."""

    hard: bool
    infinite: bool
    spacing: float
    #: The edge is put this many spacings out.
    margin: float = 1.0


def examine_ends(points: Summary) -> tuple[End, End]:
    size = points.effective_size
    if size < FEWEST_ROWS:
        return End(False, False, 0.0), End(False, False, 0.0)
    rows = points.weights * (size / points.total_weight)
    low, high = points.lows[0], points.highs[-1]
    ends = [
        _examine(points.values - low, points.highs - low, rows, size),
        _examine(high - points.values[::-1], high - points.lows[::-1], rows[::-1], size),
    ]
    for i, gap in ((0, points.gaps[0]), (-1, points.gaps[-1])):
        # A well-filled rounded value with nothing beyond it: its interval ends at a boundary.
        if points.tied[i] and points.counts[i] >= 2:
            ends[i] = End(True, False, float(gap) / 2)
    return ends[0], ends[1]


def _examine(distances: Floats, reaches: Floats, rows: Floats, size: float) -> End:
    """Hill's estimate of the power, from the outermost few times sqrt(n) rows."""
    within = rows.cumsum()
    last = min(max(int(within.searchsorted(min(3 * math.sqrt(size), size / 3))), 8), rows.size - 1)
    first = int(distances[0] <= 0)
    count = within[last] - first * rows[0]
    logs = np.log(reaches[last] / np.maximum(distances[first : last + 1], 1e-300 * reaches[last]))
    power, error = count / max(dot(logs, rows[first : last + 1]), 1e-9), 1 / math.sqrt(count)
    infinite = power < SPIKE_POWER * (1 - error)
    # In a spike the rows crowd ever closer, so only the nearest tell the spacing.
    near = max(int(within.searchsorted(4)), 1) if infinite else last
    spacing = reaches[near] / within[near] ** (1 / min(power, 1) if infinite else 1)
    # The true edge lies beyond k spacings with probability exp(-k); each costs a row of mass.
    margin = min(max(size / 1000, 3), 10)
    return End(power < STEP_POWER * (1 - error), infinite, float(spacing), margin)


def find_edges(
    points: Summary, ends: tuple[End, End], settings: Settings
) -> tuple[Interval, Interval]:
    """Where the fit takes the data to stop, and where the density does, a little farther out."""
    given = settings.bounds
    boundaries, bounds = list(given), list(given)
    for i, side, extreme in ((0, -1, points.lows[0]), (1, 1, points.highs[-1])):
        if settings.detect_bounds and ends[i].hard:
            beyond = float(extreme + side * ends[i].margin * ends[i].spacing)
            if math.isinf(given[i]) or side * (given[i] - beyond) > 0:
                boundaries[i], bounds[i] = float(extreme + side * ends[i].spacing), beyond
    return (boundaries[0], boundaries[1]), (bounds[0], bounds[1])
