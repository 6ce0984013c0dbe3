"""Averages the lanes into one curve with a knot and a variance at each edge."""

import math

from .._engine.compile import Record, Records, subroutine
from .._engine.lanes import (
    WIDTH,
    Vector,
    clip,
    exp,
    lanes,
    log,
    maximum,
    minimum,
    splat,
    total,
    where_less,
)
from .scales import BOLD, stretch_at

#: In rows: the least that a cell holds, so that no new row is all but impossible.
FAINT_ROWS = 1e-4
#: In a bucket that holds a quarter of the rows, this makes the band reach its mean density.
LACK_WEIGHT = 16.0


@subroutine
def weigh_lanes(hypotheses: Record, constants: Record) -> int:
    """Turn the scores into weights for the curve and for its band. Returns the best lane."""
    lane, best = lanes(hypotheses), 0
    for other in range(WIDTH):
        best = other if hypotheses.score[other] > hypotheses.score[best] else best
    odds = exp(maximum((lane.score - hypotheses.score[best]) / constants.temperature, -50.0))
    odds = maximum(odds - 1e-3, 0.0)
    lane.weight = lane.band_weight = odds / total(odds)
    # Detail that the rows hint at, but do not prove, widens the band.
    if hypotheses.score[BOLD] > hypotheses.score[best] - 10 * constants.temperature:
        lane.band_weight = lane.weight * (1 - constants.bold_share)
        hypotheses.band_weight[BOLD] += constants.bold_share
    return best


@subroutine
def _mean(weights: Vector, values: Vector) -> float:
    """A lane with no weight may hold NaN."""
    return total(where_less(0.0, weights, weights * values, 0.0))


@subroutine
def average_lanes(
    edges: Records, states: Records, hypotheses: Record, size: float, lift: float, knots: Records
) -> None:
    lane, last = lanes(hypotheses), states.size - 1
    for k in range(edges.size):
        before, after = max(k - 1, 0), min(k, last)
        left, right = lanes(states[before]), lanes(states[after])
        if before == after:  # an end, to which the outer cell's parabola leads
            h = left.width * (0.5 if k else -0.5)
            slope = left.slope + h * left.curvature
            level = left.level + clip(h * (left.slope + slope) * 0.5, -30.0, 1.5)
        else:  # Hermite's cubic between the middles of two cells
            u, rise = left.width * 0.5 / left.step, right.level - left.level
            first, second = left.slope * left.step - rise, right.slope * left.step - rise
            swing = (1.0 - u) * first - u * second
            level = left.level + u * rise + clip(u * (1.0 - u) * swing, -1.0, 1.0)
            slope = (rise + (1.0 - u * 2.0) * swing - u * (1.0 - u) * (first + second)) / left.step
        stretch, bend = stretch_at(hypotheses, edges[k].place)
        stretch *= lane.precision
        floor = math.log(FAINT_ROWS / size / (edges[after + 1].place - edges[before].place))
        logs = level + log(stretch)
        ceiling = floor + math.log(size / FAINT_ROWS * 100)
        slopes = where_less(
            floor, logs, where_less(logs, ceiling, slope * stretch + bend, 0.0), 0.0
        )
        logs = clip(logs, floor, ceiling)

        knot, mean = knots[k], _mean(lane.weight, logs)
        variance = left.variance * edges[before].boost + right.variance * edges[after].boost
        variance = minimum(variance * 0.5 + (logs - mean) * (logs - mean), 1e6)
        knot.place, knot.variance = edges[k].place, _mean(lane.band_weight, variance)
        knot.in_tail = 0.0
        knot.log = mean + lift * min(_mean(lane.weight, variance), 2.0)
        knot.slope_before = knot.slope_after = _mean(lane.weight, slopes)


@subroutine
def plain_bandwidth(states: Records, hypotheses: Record, size: float) -> float:
    """At the median, the bandwidth that would best suit a Gaussian kernel sum on these scales.

    It minimises the asymptotic squared error, but is at most Terrell's (1990) oversmoothed one.
    """
    lane, roughness = lanes(hypotheses), splat(0.0)
    for k in range(states.size):
        cell = lanes(states[k])
        second = exp(clip(cell.level, -300.0, 300.0)) * (cell.curvature + cell.slope * cell.slope)
        roughness += second * second * cell.width
    standard = log(0.5 / math.sqrt(math.pi) / clip(roughness, 1e-300, 1e300)) * 0.2
    stretch = stretch_at(hypotheses, hypotheses.centre[0])[0] * lane.precision
    return (
        math.exp(_mean(lane.weight, minimum(standard, math.log(1.144)) - log(stretch))) / size**0.2
    )


@subroutine
def widen_in_buckets(edges: Records, knots: Records, job: Record, inflation: float) -> None:
    """The shape within a bucket is only interpolated, with an error of second order in its size.

    In an open one it is only continued, with an error that grows as the curve falls.
    """
    first, total = 0, edges[edges.size - 1].weight
    for k in range(edges.size):
        knots[k].variance *= inflation
        if not edges[k].shared:
            share = (edges[k].weight - edges[first].weight) / total
            for inside in range(first, k + 1 if k - first > 1 else 0):
                height = math.exp(knots[inside].log)
                lack = max(share / (edges[k].place - edges[first].place) / height - 1, 0.0)
                knots[inside].variance += share**4 + LACK_WEIGHT * share**2 * lack
                if not job.first_limit <= edges[inside].place <= job.last_limit:
                    limit = first if edges[inside].place > job.last_limit else k
                    knots[inside].variance += (knots[inside].log - knots[limit].log) ** 2 / 16
            first = k
    for k in range(edges.size):  # no cell can hold more than all the mass
        width = edges[min(k + 1, edges.size - 1)].place - edges[max(k - 1, 0)].place
        knots[k].variance = min(knots[k].variance, 4 / (width * math.exp(knots[k].log)))
