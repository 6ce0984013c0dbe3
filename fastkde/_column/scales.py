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
#: The lanes. BOLD is quick to see detail, and FLAT is level or exponential. STIFF has one
#: smoothness throughout. So has SPARE, on an asinh scale, or a logit if the rows fill a box.
PLAIN, BOLD, FLAT, STIFF, SKEWED, SPARE, HEAVY, ROOTED = range(WIDTH)
KINDS = np.array([LINEAR, LINEAR, LINEAR, LOG, LOG, ASINH, ASINH, ROOT])
#: Rows fill a box if their middle 90% spans under this many interquartile ranges. For a uniform
#: density it is 1.8, and for a normal 2.44.
BOXED = 2.2
#: On a standardised scale: the prior sd of the slope, and the root of that of the curvature.
STEEPEST = 20.0

#: The first five are 0 or 1, and pick the terms of a scale. `side` is -1 for one from above.
#: `mean` and `precision` standardise it.
HYPOTHESIS_FIELDS = (
    "linear from_low from_high asinh root side low high centre unit mean precision "
    "kind chosen widening cost ends_cost multiplier local_start doubt slope curvature "
    "drift score weight band_weight"
)
#: Distances that are tried, evenly in their logs; and the cells that judge each.
TRIES, COARSE_CELLS = 7, 21
#: In interquartile ranges: an origin that is any farther off makes a scale all but linear.
FARTHEST = 8.0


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
    k = 0
    for part in range(1, COARSE_CELLS + 1):
        u = part / COARSE_CELLS
        stop = int(size * u * u * (3 - 2 * u) + 0.5)  # the outer cells matter most
        share = (edges[stop].weight - edges[k].weight) / edges[size].weight
        high = scaled(hypotheses, edges[stop].place)
        middle, width = (low + high) * 0.5 - origin, maximum(high - low, 1e-300)
        mean += middle * share
        second += (middle * middle + width * width * (1 / 12)) * share
        logs += log(width) * share
        low, k = high, stop
    variance = maximum(second - mean * mean, 1e-300)
    scale.mean, scale.precision = mean + origin, 1.0 / sqrt(variance)
    return logs - log(variance) * 0.5


@subroutine
def set_kinds(edges: Records, job: Record, constants: Record, hypotheses: Record) -> None:
    """Give each lane its kind of scale and its price."""
    first, median, last = _quantile(edges, 0.05), _quantile(edges, 0.5), _quantile(edges, 0.95)
    job.median, job.spread = median, _quantile(edges, 0.75) - _quantile(edges, 0.25)
    free = job.scale == ANY
    if free and job.start - job.low_origin > FARTHEST * job.spread:
        job.low_origin = -math.inf
    boxed = last - first < BOXED * job.spread or job.high_bound - job.low_bound < math.inf
    for lane in range(WIDTH):
        kind = (LOGIT if lane == SPARE and boxed else KINDS[lane]) if free else job.scale
        from_low = median - first <= last - median or not free
        from_low |= kind == ASINH or (lane == STIFF and job.low_origin > -math.inf)
        hypotheses.kind[lane], hypotheses.side[lane] = kind, 1.0 if from_low else -1.0
        hypotheses.linear[lane] = kind == LINEAR
        hypotheses.from_low[lane] = kind == LOGIT or (kind == LOG and from_low)
        hypotheses.from_high[lane] = kind == LOGIT or (kind == LOG and not from_low)
        hypotheses.asinh[lane] = kind == ASINH
        hypotheses.root[lane] = kind == ROOT
        hypotheses.chosen[lane] = free and lane != STIFF
    scale = lanes(hypotheses)
    scale.centre, scale.widening = splat(median), splat(1.0)
    scale.cost = (1.0 - scale.linear) * constants.scale_cost
    if free:
        hypotheses.cost[SPARE] = constants.logit_cost if boxed else constants.heavy_cost
        hypotheses.widening[SPARE] = 1.0 if boxed else constants.heavy_widening


@subroutine
def set_origins(edges: Records, job: Record, constants: Record, hypotheses: Record) -> None:
    scale, second, last_but_one = lanes(hypotheses), 1, edges.size - 2
    while edges[second].shared:  # a bucket shows no pole within itself
        second += 1
    while edges[last_but_one].shared:
        last_but_one -= 1
    first_width, last_width = edges[second].place - job.start, job.end - edges[last_but_one].place
    first_width *= constants.nearest if second == 1 else 0.5
    last_width *= constants.nearest if last_but_one == edges.size - 2 else 0.5
    nearest_below = max(min(first_width, job.spread), 1e-15 * abs(job.start))
    nearest_above = max(min(last_width, job.spread), 1e-15 * abs(job.end))

    # The best of some distances, and then the top of the parabola through it and its neighbours.
    nearest = where_less(0.0, scale.side, nearest_below, nearest_above)
    least = log(where_less(0.0, scale.asinh, job.spread / 100, nearest))
    step = (math.log(FARTHEST * job.spread) - least) * (1 / (TRIES - 1))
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
    distance = exp(least + step * found) * scale.widening
    best = _normal_score(hypotheses, edges, distance, distance)

    # An origin at a bound or at 0 is no choice, so it costs less.
    below = splat(max(job.start - job.low_origin, nearest_below))
    above = splat(max(job.high_origin - job.end, nearest_above))
    farthest = where_less(0.0, scale.side, below, above)
    farthest = where_less(1.0, scale.from_low + scale.from_high, below + above, farthest)
    known = where_less(farthest, math.inf, 1.0 - scale.asinh - scale.linear, 0.0)
    below = where_less(below, math.inf, where_less(0.0, known, below, distance), distance)
    above = where_less(above, math.inf, where_less(0.0, known, above, distance), distance)
    loss = (best - _normal_score(hypotheses, edges, below, above)) * job.worth * scale.chosen
    natural = where_less(loss, scale.cost - constants.natural_cost, known, 0.0)
    below = where_less(0.0, natural, below, distance)
    above = where_less(0.0, natural, above, distance)
    _normal_score(hypotheses, edges, below, above)
    scale.cost = where_less(0.0, natural, constants.natural_cost, scale.cost)
    hypotheses.cost[FLAT] += constants.flat_cost
    hypotheses.cost[BOLD] += constants.bold_cost


@subroutine
def set_priors(job: Record, constants: Record, hypotheses: Record) -> None:
    prior, growth = lanes(hypotheses), job.worth / 1000
    prior.local_start = splat(constants.local_start * growth**constants.local_start_growth)
    prior.doubt = splat(constants.local_doubt * growth**constants.local_doubt_growth)
    prior.drift = splat(constants.global_start * growth**constants.global_start_growth)
    steepest = min(float(job.bins), STEEPEST)  # a few values cannot show a narrow hump
    prior.slope, prior.curvature = splat(steepest**2), splat(steepest**4)
    if job.bins < 3:  # nor anything but a normal
        prior.local_start = prior.drift = splat(0.0)
    hypotheses.doubt[BOLD] *= constants.bold_doubt
    hypotheses.local_start[FLAT] = hypotheses.curvature[FLAT] = hypotheses.drift[FLAT] = 0.0
    hypotheses.local_start[STIFF] = 0.0
    hypotheses.local_start[SPARE] *= hypotheses.kind[SPARE] == LOGIT
