"""Proposes the change of variable under which a sample is easiest to smooth."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from .._data.summary import Summary
from .._density.transforms import Asinh, Log, Logit, Probit, Root, Transform
from .._engine.compile import Floats, Interval, dot, frozen
from .._engine.transform_scores import LOG_SD, LOG_SLOPE, MEAN, asinh_moments, log_moments
from .edges import FEWEST_ROWS, End

#: The quantiles on which transforms are compared.
LEVELS = (np.arange(200) + 0.5) / 200
#: Distances from the data to the edge of a log, and scales of an asinh, in interquartile ranges.
OFFSETS = 2.0 ** np.arange(3, -22, -0.75)
SCALES = 2.0 ** np.arange(1.5, -9, -0.75)
# tools/tune_defaults.py prints the effect of the constants below on the error.
#: To be worth trying, a transform must make a normal fit likelier by these nats a row and in all.
LEAST_GAIN, LEAST_TOTAL_GAIN = 0.004, 2.5
#: With this gain a row and no boundary, the untransformed fit is not worth trying.
DECISIVE_GAIN = 0.2
#: Over the number of rows: the distance to a log's edge, in interquartile ranges, below which
#: each factor of e costs these nats.
UNSURE_ROWS = 20
NEARNESS_COST = 1.5
#: An infinite peak lies at a known bound if that is within this many spacings of the outer rows.
NEAR_BOUND = 1000
#: With fewer rows, averaging over two scales gains more than it costs.
FEW_ROWS = 500
#: In nats: the credit of a log from a known bound over one whose edge was chosen.
KNOWN = 4.0
#: The log-likelihood per row of a normal fit with an sd of 1, and of an exponential with that mean.
NORMAL, EXPONENTIAL = -0.5 * math.log(2 * math.pi * math.e), -1.0


def propose_transforms(
    points: Summary, ends: tuple[End, End], min_bandwidths: Floats, bounds: Interval
) -> list[Transform | None]:
    """A log from any infinite peak at an end; otherwise none, and whatever looks most normal."""
    low, high = points.extent
    # An edge must differ from the data by more than rounding.
    least = (
        max(8 * math.ulp(low), min_bandwidths[0] / 2),
        max(8 * math.ulp(high), min_bandwidths[-1] / 2),
    )
    if ends[0].infinite or ends[1].infinite:
        below = _pole(low, bounds[0], -max(ends[0].spacing, least[0]))
        above = _pole(high, bounds[1], max(ends[1].spacing, least[1]))
        if ends[0].infinite and ends[1].infinite:
            return [Probit(below, above, True) if (below, above) == bounds else Logit(below, above)]
        if ends[0].infinite and below == bounds[0] and points.effective_size < FEW_ROWS:
            return [Log(below), Root(below)]
        return [Log(below) if ends[0].infinite else Log(above, -1)]

    x = np.interp(LEVELS, points.cumulative[1:] / 2 + points.cumulative[:-1] / 2, points.values)
    if not x[150] > x[49]:
        return [None]
    scores = [*_asinh_scores(x), *_log_scores(x, points, ends, least, bounds)]
    hard = ends[0].hard or ends[1].hard  # a transform from the bound would send that step to 0
    if not hard and bounds[0] < low and high < bounds[1] and math.isfinite(bounds[1] - bounds[0]):
        probit = Probit(*bounds)
        slope = float(np.log(probit.derivative(x, 1)).mean())
        scores.append((_normal_score(probit.forward(x), slope), probit))
    score, best = max(scores, key=lambda pair: pair[0])
    gain = score - _normal_score(x, 0.0)
    if gain < LEAST_GAIN + LEAST_TOTAL_GAIN / points.effective_size:
        return [None]
    unsure = hard or points.effective_size < FEW_ROWS
    return [best] if gain > DECISIVE_GAIN and not unsure else [None, best]


def _pole(extreme: float, bound: float, step: float) -> float:
    return bound if 0 < (bound - extreme) / step < NEAR_BOUND else extreme + step


def _normal_score(transformed: Floats, log_slope: float) -> float:
    """The log-likelihood per row of the best normal fit, given the transform's mean log slope."""
    offsets = transformed - transformed.sum() / transformed.size
    widest = float(abs(offsets).max())
    variance = dot(offsets / widest, offsets / widest) / offsets.size
    return NORMAL + log_slope - math.log(widest) - math.log(variance) / 2


def _family_scores(loop: Callable[..., None], x: Floats, options: Floats) -> tuple[Floats, Floats]:
    """That score under each option of a transform, and the mean of the transformed points."""
    found = np.empty((3, options.size))
    loop(frozen(x), frozen(options), np.empty(x.size), found)
    return NORMAL + found[LOG_SLOPE] - found[LOG_SD], found[MEAN]


def _asinh_scores(x: Floats) -> Iterator[tuple[float, Transform]]:
    centre, scales = float(x[100] + x[99]) / 2, SCALES * (x[150] - x[49])
    scores, _ = _family_scores(asinh_moments, x - centre, scales)
    yield float(scores.max()), Asinh(centre, float(scales[scores.argmax()]))


def _log_scores(
    x: Floats, points: Summary, ends: tuple[End, End], least: Interval, bounds: Interval
) -> Iterator[tuple[float, Transform]]:
    """Logs from an edge on the short side of the data."""
    centre, spread = float(x[100] + x[99]) / 2, float(x[150] - x[49])
    side, at = (1, 0) if x[-10] - centre > centre - x[9] else (-1, 1)
    end, to_bound = points.extent[at], abs(points.extent[at] - bounds[at])
    # An edge right beside a stray row would blow that row up into a peak; and a few rows hardly
    # show that the data stop just beyond them, unless a bound says so.
    unsure = min(UNSURE_ROWS / points.effective_size * spread, to_bound)
    nearest = max(least[at], abs(points.values[-3 if at else 2] - end))
    offsets = np.maximum(OFFSETS * spread, nearest)
    scores, logs = _family_scores(log_moments, side * (x - end), offsets)
    doubts = NEARNESS_COST * np.log(np.maximum(unsure / offsets, 1)) / points.effective_size
    scores -= doubts
    best = int(scores.argmax())
    yield float(scores[best]), Log(end - side * float(offsets[best]), side)
    if least[at] < to_bound < 8 * spread and not ends[at].hard:  # a known edge costs no parameter
        known = np.log(side * (x - bounds[at]))
        yield (
            _normal_score(known, -float(known.mean())) + KNOWN / points.effective_size,
            Log(bounds[at], side),
        )
    if ends[at].hard or (
        to_bound < 0.1 * spread and points.effective_size < FEWEST_ROWS
    ):  # Pareto's tail is exponential in the logs
        scores = EXPONENTIAL - np.log(logs - np.log(offsets)) - logs - doubts
        best = int(scores.argmax())
        yield float(scores[best]), Log(end - side * float(offsets[best]), side)
