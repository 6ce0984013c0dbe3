"""Fits a family to buckets and censored rows, by the chance of the interval that each lies in."""

import math
from dataclasses import replace

import numpy as np

from .._data.coarse import Coarse
from .._data.summary import Summary
from .._engine.compile import Floats
from .likelihood import Arguments, Family, Intervals, climb, is_discrete
from .points import MOST_INTERVALS, few_points

#: A shape may change by this many powers of e, and a scale too.
REACH = 8.0


def observed_intervals(sample: Coarse) -> Intervals:
    """Some hundreds, measured from the user's 0, with weights that sum to the evidence."""
    observed, recording = sample.observed, sample.recording
    observed = observed.mapped(lambda values: values - sample.units.zero)
    parts = [observed]
    if recording.pieces is None:
        left, right = np.isinf(observed.lows), np.isinf(observed.highs)
        exact, step = observed.take(~left & ~right), recording.step or 0.0
        step *= exact.size <= MOST_INTERVALS
        parts = [_compressed(exact, step)]
        for side, rows in ((-1, observed.take(left)), (1, observed.take(right))):
            if rows.size:
                rows = _compressed(rows, 0.0)
                # A limit beyond every exact value also holds its own rounding interval.
                beyond = side * rows.values > side * exact.values[-(side > 0)]
                limits, far = (
                    rows.values - side * beyond * step / 2,
                    np.full(rows.size, side * math.inf),
                )
                lows, highs = (limits, far)[::side]
                parts.append(replace(rows, lows=lows, highs=highs))
    values, lows, highs, _, weights, _ = map(
        np.concatenate, zip(*(p.arrays() for p in parts), strict=True)
    )
    weights *= observed.effective_size / recording.dispersion / weights.sum()
    return Intervals(values, lows, highs, weights, weights, weights)


def _compressed(rows: Summary, step: float) -> Summary:
    points = few_points(rows, step, width=0.06)
    return replace(points, weights=points.shares * rows.total_weight)


def refitted(family: Family, start: Arguments, free: int, intervals: Intervals) -> Arguments:
    """Climb from a fit with this many free parameters: the shapes, the scale, then the edge."""
    first = np.array(start, np.float64)
    moving = list(range(family.numargs))
    if is_discrete(family):
        moving = moving[family.name == "binom" :]  # the number of trials is whole
    else:
        moving += [first.size - 1, first.size - 2][: free - family.numargs]
    location = None if is_discrete(family) else first.size - 2
    bounds = [(-REACH, REACH)] * len(moving)
    has_edge = location in moving and math.isfinite(family.support(*first)[0])
    if has_edge and (intervals.lows == intervals.highs).any():
        bounds[-1] = -REACH, 0.0  # the likelihood may be unbounded as the edge meets a row

    def arguments(steps: Floats) -> Arguments:
        found = list(first)
        for i, step in zip(moving, steps, strict=True):
            if i == location:
                found[i] = first[i] + first[-1] * step
            else:
                signed = family.name == "skewnorm" and i == 0
                found[i] = first[i] + step if signed else first[i] * np.exp(step)
        return found

    return climb(family, arguments, [0.0] * len(moving), bounds, intervals) if moving else start
