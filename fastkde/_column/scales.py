"""The eight hypotheses: for each lane, the scale on which the density is smoothed, and its priors.

A scale is x itself; the log or the root of the distance from an origin beyond one end; the logit
between two such origins; or asinh((x - median) / distance). The distance to the origin is the one
at which the rows look most normal.
"""

import math

import numpy as np

from .._engine.compile import Record, Records, subroutine
from .._engine.lanes import (
    WIDTH,
    Vector,
    clip,
    exp,
    lanes,
    log,
    maximum,
    splat,
    sqrt,
    where_less,
)

#: The kinds of scale, and a job's wish for any of them.
LINEAR, LOG, LOGIT, ASINH, ROOT, ANY = range(6)
#: The lanes that are special: quick to see detail; flat or exponential; one smoothness throughout.
BOLD, FLAT, STIFF = 1, 2, 3
KINDS = np.array([LINEAR, LINEAR, LINEAR, LOG, LOG, LOGIT, ASINH, ROOT])

#: The first five are 0 or 1, and pick the terms of a scale. `side` is 1 for a root from below, and
#: -1 for one from above.
HYPOTHESIS_FIELDS = (
    "linear from_low from_high asinh root side low high centre unit "
    "kind cost chosen local_start doubt curvature drift mean precision score weight band_weight"
)
#: Distances that are tried, evenly in their logs; and the cells that judge each.
TRIES, COARSE_CELLS = 7, 20


@subroutine
def scaled(hypotheses: Record, x: float) -> Vector:
    scale = lanes(hypotheses)
    above, below, z = x - scale.low, scale.high - x, (x - scale.centre) * scale.unit
    inset = where_less(0.0, scale.side, above, below)
    root = sqrt(where_less(0.0, scale.asinh, z * z + 1.0, inset))
    rising = where_less(0.0, scale.asinh * z, root + z, 1.0)
    falling = where_less(scale.asinh * z, 0.0, root - z, 1.0)
    rising = where_less(0.0, scale.from_low, above, rising)
    falling = where_less(0.0, scale.from_high, below, falling)
    return scale.linear * x + scale.root * scale.side * root + log(rising / falling)


@subroutine
def stretch_at(hypotheses: Record, x: float) -> tuple[Vector, Vector]:
    """The slope of each scale, and the slope of the log of that."""
    scale = lanes(hypotheses)
    above, below, z = x - scale.low, scale.high - x, (x - scale.centre) * scale.unit
    inset = where_less(0.0, scale.side, above, below)
    shrink = 1.0 / sqrt(where_less(0.0, scale.asinh, z * z + 1.0, inset))
    from_low, from_high = scale.from_low / above, scale.from_high / below
    asinh, root = scale.asinh * scale.unit * shrink, scale.root * 0.5 * shrink
    slope = scale.linear + from_low + from_high + asinh + root
    second = from_high * from_high - from_low * from_low
    second -= (asinh * z * scale.unit + root * scale.side * 0.5) * shrink * shrink
    return slope, second / slope


@subroutine
def _quantile(edges: Records, level: float) -> float:
    k, weight = 0, level * edges[edges.size - 1].weight
    while edges[k + 1].weight < weight:
        k += 1
    share = (weight - edges[k].weight) / (edges[k + 1].weight - edges[k].weight)
    return edges[k].place + share * (edges[k + 1].place - edges[k].place)


@subroutine
def _normal_score(hypotheses: Record, edges: Records, below: Vector, above: Vector) -> Vector:
    """Put the origins at these distances. Returns the mean log-likelihood of a normal fit."""
    scale, size = lanes(hypotheses), edges.size - 1
    scale.low, scale.high, scale.unit = edges[0].place - below, edges[size].place + above, 1 / below
    low, origin = scaled(hypotheses, edges[0].place), scaled(hypotheses, hypotheses.centre[0])
    mean = second = logs = splat(0.0)
    k, stride = 0, size // COARSE_CELLS + 1
    while k < size:
        step = stride if 3 <= k < size - 3 - stride else 1
        share = (edges[k + step].weight - edges[k].weight) / edges[size].weight
        high = scaled(hypotheses, edges[k + step].place)
        middle, width = (low + high) * 0.5 - origin, maximum(high - low, 1e-300)
        mean += middle * share
        second += (middle * middle + width * width * (1 / 12)) * share
        logs += log(width) * share
        low, k = high, k + step
    variance = maximum(second - mean * mean, 1e-300)
    scale.mean, scale.precision = mean + origin, 1.0 / sqrt(variance)
    return logs - log(variance) * 0.5


@subroutine
def set_hypotheses(edges: Records, job: Record, constants: Record, hypotheses: Record) -> None:
    size, scale = edges.size - 1, lanes(hypotheses)
    start, end = edges[0].place, edges[size].place
    first, median, last = _quantile(edges, 0.05), _quantile(edges, 0.5), _quantile(edges, 0.95)
    spread = _quantile(edges, 0.75) - _quantile(edges, 0.25)
    side = 1.0 if median - first <= last - median or job.scale != ANY else -1.0
    growth = job.size / 1000
    for lane in range(WIDTH):
        kind = KINDS[lane] if job.scale == ANY else job.scale
        from_low = side > 0 or (lane == int(constants.which) and job.low_origin > -math.inf)
        hypotheses.kind[lane] = kind
        hypotheses.linear[lane] = kind == LINEAR
        hypotheses.from_low[lane] = kind == LOGIT or (kind == LOG and from_low)
        hypotheses.from_high[lane] = kind == LOGIT or (kind == LOG and not from_low)
        hypotheses.asinh[lane] = kind == ASINH
        hypotheses.root[lane] = kind == ROOT
        hypotheses.side[lane] = 1.0 if from_low or kind == ASINH else -1.0
        hypotheses.chosen[lane] = lane != int(constants.which) and (
            job.scale == ANY or kind == ASINH
        )
    job.median, job.spread = median, spread
    scale.centre = splat(median)
    scale.local_start = splat(constants.local_start * growth**constants.local_start_growth)
    scale.doubt = splat(constants.local_doubt * growth**constants.doubt_growth)
    scale.curvature = splat(constants.curvature_sd * constants.curvature_sd)
    scale.drift = splat(constants.global_start * growth**constants.global_start_growth)
    hypotheses.local_start[BOLD] *= constants.bold_start / constants.local_start
    hypotheses.doubt[BOLD] *= constants.bold_doubt / constants.local_doubt
    hypotheses.local_start[FLAT] = hypotheses.curvature[FLAT] = hypotheses.drift[FLAT] = 0.0
    hypotheses.local_start[STIFF] = 0.0

    # The best of some distances, and then the top of the parabola through it and its neighbours.
    first_width, last_width = edges[1].place - start, end - edges[size - 1].place
    nearest_below = max(min(first_width * constants.nearest, spread), 1e-14 * abs(start))
    nearest_above = max(min(last_width * constants.nearest, spread), 1e-14 * abs(end))
    nearest = where_less(0.0, scale.side, nearest_below, nearest_above)
    least = log(where_less(0.0, scale.asinh, spread / 100, nearest))
    step = (math.log(8 * spread) - least) * (1 / (TRIES - 1))
    best = before = after = previous = splat(-math.inf)
    found = splat(0.0)
    for attempt in range(TRIES):
        distance = exp(least + step * attempt)
        score = _normal_score(hypotheses, edges, distance, distance)
        after = where_less(attempt - 1.5, found, score, after)
        before = where_less(best, score, previous, before)
        after = where_less(best, score, -math.inf, after)
        found = where_less(best, score, attempt, found)
        best, previous = maximum(score, best), score
    shift = (after - before) * 0.5 / (best * 2.0 - before - after)
    found += where_less(-math.inf, before + after, clip(shift, -0.5, 0.5), 0.0)
    distance = exp(least + step * found)
    best = _normal_score(hypotheses, edges, distance, distance)

    # An origin at a bound or at 0 is no choice, so it costs less.
    below = splat(max(start - job.low_origin, nearest_below))
    above = splat(max(job.high_origin - end, nearest_above))
    known = where_less(where_less(0.0, scale.side, below, above), math.inf, 1.0 - scale.asinh, 0.0)
    below = where_less(below, math.inf, where_less(0.0, known, below, distance), distance)
    above = where_less(above, math.inf, where_less(0.0, known, above, distance), distance)
    loss = (best - _normal_score(hypotheses, edges, below, above)) * job.size
    saving = constants.scale_cost - constants.natural_cost
    natural = where_less(loss * scale.chosen, saving, known, 0.0)
    below = where_less(0.0, natural, below, distance)
    above = where_less(0.0, natural, above, distance)
    _normal_score(hypotheses, edges, below, above)
    scale.cost = (constants.scale_cost - saving * natural) * (1.0 - scale.linear)
    hypotheses.cost[FLAT] += constants.flat_cost
    hypotheses.cost[5] += constants.logit_cost
    hypotheses.cost[6] += constants.asinh_cost
    hypotheses.cost[7] += constants.root_cost
    hypotheses.cost[BOLD] += constants.bold_cost
