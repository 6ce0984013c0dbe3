"""Finds where a density stops abruptly, from how the outermost rows are spaced."""

import math
from typing import NamedTuple

import numpy as np

from .._data.recording import Recording
from .._data.summary import Summary
from .._density.settings import Settings
from .._engine.compile import ABSENT, Floats, Interval, dot

# tools/tune_defaults.py prints the effect of the first three constants on the error.
#: Fewer rows cannot tell an edge from a tail.
FEWEST_ROWS = 80
#: Mass within x of an end goes as x ** power: 1 at a boundary, 2 where the density meets zero.
STEP_POWER, SPIKE_POWER = 1.39, 0.85
#: A tail would leave a value beyond one with this many rows empty with chance about exp(-5).
FILLED_ROWS = 5
#: The true edge lies over k spacings out with probability exp(-k).
MOST_SPACINGS = 8


class End(NamedTuple):
    """One end of the data. `spacing` is the usual distance between its outermost rows."""

    hard: bool
    infinite: bool
    spacing: float


class Edges(NamedTuple):
    """Where the data are `found` to stop, within the `given` bounds.

    A kernel sum has no tail beyond an edge, so it is cut off farther out, at the `padded` edges.
    """

    given: Interval
    found: Interval
    padded: Interval


def examine_ends(points: Summary, bin_rows: Floats = ABSENT) -> tuple[End, End]:
    size = points.effective_size
    if size < FEWEST_ROWS or points.size < 3:
        return End(False, False, 0.0), End(False, False, 0.0)
    # Hill's estimate of the power needs only the outermost few times sqrt(n) rows.
    share, scale = min(3 / math.sqrt(size), 1 / 3), size / points.total_weight
    first, last = points.cumulative[1:-1].searchsorted([share, 1 - share]).tolist()
    left, right = slice(max(first, 8) + 1), slice(-1, -max(points.size - last, 9) - 1, -1)
    low, high = points.lows[0], points.highs[-1]
    ends = [
        _examine(points.values[left] - low, points.highs[left] - low, points.weights[left] * scale),
        _examine(
            high - points.values[right], high - points.lows[right], points.weights[right] * scale
        ),
    ]
    for i in (0, -1):
        if bin_rows.size and bin_rows[i] >= FILLED_ROWS:  # the rows reach the end of their interval
            ends[i] = End(True, False, 0.0)
    return ends[0], ends[1]


def _examine(distances: Floats, reaches: Floats, rows: Floats) -> End:
    within, last = rows.cumsum(), rows.size - 1
    first = int(distances[0] <= 0)
    count = within[last] - first * rows[0]
    logs = np.log(reaches[last] / np.maximum(distances[first : last + 1], 1e-300 * reaches[last]))
    power, error = count / max(dot(logs, rows[first : last + 1]), 1e-9), 1 / math.sqrt(count)
    infinite = power < SPIKE_POWER * (1 - error)
    # In a spike the rows crowd ever closer, so only the nearest tell the spacing.
    near = max(int(within.searchsorted(4)), 1) if infinite else last
    spacing = reaches[near] / within[near] ** (1 / min(power, 1) if infinite else 1)
    return End(power < STEP_POWER * (1 - error), infinite, float(spacing))


def find_edges(points: Summary, ends: tuple[End, End], settings: Settings) -> Edges:
    given, span = settings.bounds, points.highs[-1] - points.lows[0]
    found, padded = list(given), list(given)
    for i, side, extreme in ((0, -1, points.lows[0]), (1, 1, points.highs[-1])):
        spacing = ends[i].spacing
        if (
            settings.detect_bounds
            and ends[i].hard
            and side * (given[i] - extreme) > max(MOST_SPACINGS * spacing, 1e-9 * span)
        ):
            found[i] = float(extreme + side * spacing)
            padded[i] = float(
                extreme + side * spacing * min(max(points.effective_size / 1000, 3), MOST_SPACINGS)
            )
    return Edges(given, (found[0], found[1]), (padded[0], padded[1]))


def starts_near(recording: Recording, zero: float) -> bool:
    """Whether data that are not negative come so near zero that it is their natural bound.

    So it is if they reach it, lean away from it, or stop abruptly a few rows short of it.
    """
    values = recording.values
    low, high = values.extent
    middle = values.values[values.cumulative[1:-1].searchsorted(0.5)]
    if low - zero > middle - low:
        return False
    if low <= zero + (recording.step or 0) or high - middle > 1.5 * (middle - low):
        return True
    end = examine_ends(values)[0]
    return end.hard and low - zero <= MOST_SPACINGS * end.spacing
