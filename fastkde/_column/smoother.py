"""Smooths the log density through the cells' counts, under eight hypotheses at once.

The log density is a curve whose second derivative drifts like a random walk, and the counts are
Poisson. Each Newton step is one pass of Kalman's filter and smoother, in the notation of Durbin and
Koopman (2012, chapters 4 and 10): the state a is level, slope and curvature, with covariance p; r
and n are the backward sums. The drift's variance has a global part and a local one, and both follow
the fixed point of Fellner and Schall (Wood and Fasiolo, 2017). With no drift the curve is a normal.
"""

import math

from .._engine.compile import Record, Records, subroutine
from .._engine.lanes import (
    Vector,
    clip,
    exp,
    lanes,
    log,
    maximum,
    minimum,
    splat,
    sqrt,
    where_less,
)
from .scales import scaled

#: `seen` is the energy of the drift in a cell, and `chance` what it would be by chance alone.
STATE_FIELDS = (
    "width step reach exposure level slope curvature observed expected local variance "
    "a0 a1 a2 p00 p01 p02 p11 p12 p22 surprise precision noise "
    "seen chance seen_before chance_before fade"
)
#: The prior variance of the level, which is vague.
VAGUE_LEVEL = 1e6
#: The log of a cell's expected count is kept within this of 0.
LARGEST_LOG = 40.0
#: The most drift that `adjust` adds over the span of a cell.
SHARPEST = 100.0
#: The rows that the first guess at the shape within a bucket is worth.
GUESSED_ROWS = 8.0
#: Information that is as good as none.
NO_INFORMATION = 1e-12


@subroutine
def start(edges: Records, hypotheses: Record, size: float, states: Records) -> None:
    """Lay the cells out on each standardised scale, with their own counts as the first curve."""
    prior, last = lanes(hypotheses), states.size - 1
    low, prior.multiplier = scaled(hypotheses, edges[0].place), splat(0.0)
    for k in range(states.size):
        cell, high = lanes(states[k]), scaled(hypotheses, edges[k + 1].place)
        cell.width = maximum((high - low) * prior.precision, 1e-50)
        cell.exposure = log(cell.width * size)
        cell.observed = splat(edges[k].count)
        cell.expected = splat(edges[k].count + 0.3 / edges[k].evidence)
        cell.level = log(cell.expected) - cell.exposure
        low = high
    for k in range(states.size):
        cell = lanes(states[k])
        cell.step = (cell.width + lanes(states[min(k + 1, last)]).width) * 0.5
        outer = lanes(states[max(k - 1, 0)]).width + lanes(states[min(k + 2, last)]).width
        span = cell.step * 0.5 + outer * 0.25
        square = span * span
        cell.reach = 1.0 / (square * square * span)
        cell.local = prior.local_start * (states.size / size) * cell.reach


@subroutine
def expect_beyond(
    edges: Records, job: Record, constants: Record, states: Records, pulls: bool
) -> Vector:
    """No row lies past an end, so the outer cell also expects those that the curve puts there.

    The density may instead stop at a cliff, so that pull is limited to a few rows, and so is the
    price that is returned.
    """
    cost = splat(0.0)
    for side in (-1, 1):
        k = 0 if side < 0 else states.size - 1
        unbounded = job.start > job.low_bound if side < 0 else job.end < job.high_bound
        if unbounded and not edges[max(k, 1)].shared:  # a bucket does not show how it ends
            cell, evidence = lanes(states[k]), edges[k].evidence * edges[k].boost
            fall = maximum((cell.slope + cell.curvature * cell.width * (side / 2)) * -side, 0.7)
            rows = (
                cell.expected
                * evidence
                * exp(clip(cell.slope * cell.width * (side / 2), -9.0, 1.0))
            )
            rows /= fall * cell.width
            if pulls:
                cell.expected += (
                    constants.end_pull / (1.0 / rows + 1 / constants.end_rows) / evidence
                )
            cost += 1.0 / (1.0 / rows + 1 / constants.cliff_cost)
    return cost


@subroutine
def keep_total(edges: Records, hypotheses: Record, size: float, states: Records) -> None:
    """Move Lagrange's multiplier for the total count, so that the least sure cells make it up.

    With uneven evidence the total could drift, and scaling it back would move the surest cells.
    """
    excess, slack, least = splat(-size), splat(0.0), math.inf
    for k in range(states.size):
        expected, evidence = lanes(states[k]).expected, edges[k].evidence * edges[k].boost
        excess, slack = excess + expected, slack + expected * (1 / evidence)
        least = min(least, evidence)
    lane = lanes(hypotheses)
    lane.multiplier = clip(lane.multiplier + excess / slack, -0.7 * least, least)


@subroutine
def pool_buckets(edges: Records, states: Records) -> None:
    """Only a bucket's total is seen. It informs the curve at the bucket's median cell.

    A few rows' worth of the first guess at its shape is kept, so that none is invented in it.
    """
    first = 0
    for stop in range(1, edges.size):
        if edges[stop].shared:
            continue
        if stop - first > 1:
            observed, expected = 0.0, splat(0.0)
            for k in range(first, stop):
                observed += edges[k].count
                expected += lanes(states[k]).expected
            half, before = expected * 0.5, splat(0.0)
            guess = min(GUESSED_ROWS / (observed * edges[first].evidence * edges[first].boost), 0.1)
            for k in range(first, stop):
                cell = lanes(states[k])
                after = before + cell.expected
                median = where_less(before, half, where_less(after, half, 0.0, 1.0), 0.0)
                cell.observed = median * observed + guess * edges[k].count
                cell.expected, before = median * expected + cell.expected * guess, after
        first = stop


@subroutine
def filter_forward(edges: Records, hypotheses: Record, damping: float, states: Records) -> None:
    """Kalman's filter on one Newton step's pseudo-data."""
    prior = lanes(hypotheses)
    z = (scaled(hypotheses, edges[0].place) - prior.mean) * prior.precision
    z += lanes(states[0]).width * 0.5
    a0, a1, a2, drift = splat(-1.0), splat(0.0), splat(0.0), prior.drift
    p22 = prior.curvature
    p12 = z * p22
    p02 = z * p12 * 0.5
    p11 = p02 * 2.0 + prior.slope
    p01 = z * (p02 + prior.slope)
    p00 = z * z * (p02 * 0.5 + prior.slope) + VAGUE_LEVEL
    for k in range(states.size):
        cell, evidence = lanes(states[k]), edges[k].evidence * edges[k].boost
        observed, expected = cell.observed * evidence, cell.expected * evidence
        # Far too low a curve would overshoot, so its step is damped.
        noise = 1.0 / (maximum(expected, (expected + observed) * damping) + NO_INFORMATION)
        surprise = (
            cell.level + (observed - expected - prior.multiplier * cell.expected) * noise - a0
        )
        precision = 1.0 / (p00 + noise)
        cell.a0, cell.a1, cell.a2 = a0, a1, a2
        cell.p00, cell.p01, cell.p02, cell.p11, cell.p12, cell.p22 = p00, p01, p02, p11, p12, p22
        cell.surprise, cell.precision, cell.noise = surprise, precision, noise

        # Update by this cell's count.
        k1, k2, kept = p01 * precision, p02 * precision, precision * noise
        a0, a1, a2 = a0 + p00 * precision * surprise, a1 + k1 * surprise, a2 + k2 * surprise
        p11, p12, p22 = p11 - k1 * p01, p12 - k1 * p02, p22 - k2 * p02
        p00, p01, p02 = p00 * kept, p01 * kept, p02 * kept

        # Predict the next cell, a step h away, with a drift of variance q.
        h = cell.step
        h2, q = h * h * 0.5, (drift + cell.local) * h
        a0, a1 = a0 + h * a1 + h2 * a2, a1 + h * a2
        b0 = p00 + h * p01 + h2 * p02
        b1 = p01 + h * p11 + h2 * p12
        b2 = p02 + h * p12 + h2 * p22
        c1, c2 = p11 + h * p12, p12 + h * p22
        p00 = q * h2 * h2 * 0.2 + b0 + h * b1 + h2 * b2
        p01 = q * h * h2 * 0.25 + b1 + h * b2
        p02 = b2 + q * h2 * (1 / 3)
        p11 = q * h2 * (2 / 3) + c1 + h * c2
        p12 = c2 + q * h * 0.5
        p22 = p22 + q


@subroutine
def smooth_backward(states: Records, final: bool) -> tuple[Vector, Vector]:
    """Set the curve. Returns the energy of the drift that is seen, and that of chance."""
    r0 = r1 = r2 = n00 = n01 = n02 = n11 = n12 = n22 = all_seen = all_chance = splat(0.0)
    for k in range(states.size - 1, -1, -1):
        cell = lanes(states[k])
        h = cell.step
        h2 = h * h * 0.5
        seen = r0 * h2 * (r0 * h2 * 0.2 + r1 * h * 0.5 + r2 * (2 / 3))
        seen = h * (seen + r1 * h * (r1 * h * (1 / 3) + r2) + r2 * r2)
        chance = h2 * (n00 * h2 * 0.2 + n01 * h * 0.5 + (n02 + n11) * (2 / 3))
        chance = maximum(h * (chance + n12 * h + n22), 0.0)
        cell.seen, cell.chance = seen, chance
        all_seen, all_chance = all_seen + seen, all_chance + chance

        # Step back to this cell.
        r1, r2 = r1 + h * r0, r2 + h * r1 + h2 * r0
        b1 = n01 + h * n00
        b2 = n02 + h * n01 + h2 * n00
        c2 = n12 + h * n11 + h2 * n01
        n22 = n22 + h * (n12 + c2) + h2 * (n02 + b2)
        n01, n02, n11, n12 = b1, b2, n11 + h * (n01 + b1), c2 + h * b2

        # Take in its count.
        precision, p00, p01, p02 = cell.precision, cell.p00, cell.p01, cell.p02
        m0 = n00 * p00 + n01 * p01 + n02 * p02
        m1 = n01 * p00 + n11 * p01 + n12 * p02
        m2 = n02 * p00 + n12 * p01 + n22 * p02
        explained = p00 * m0 + p01 * m1 + p02 * m2
        r0 += precision * (cell.surprise - (p00 * r0 + p01 * r1 + p02 * r2))
        n00 += precision * (1.0 + precision * explained - m0 * 2.0)
        n01, n02 = n01 - m1 * precision, n02 - m2 * precision
        if final:
            kept = precision * cell.noise
            cell.variance = maximum(kept * (p00 - kept * explained), 0.0)

        level = cell.a0 + p00 * r0 + p01 * r1 + p02 * r2
        slope = cell.a1 + p01 * r0 + cell.p11 * r1 + cell.p12 * r2
        curvature = cell.a2 + p02 * r0 + cell.p12 * r1 + cell.p22 * r2
        # The mean over the cell is not quite the height at its middle.
        averaging = clip(
            cell.width * cell.width * (curvature + slope * slope) * (1 / 24), -0.2, 0.5
        )
        cell.level, cell.slope, cell.curvature = level, slope, curvature
        cell.expected = exp(clip(level + cell.exposure + averaging, -LARGEST_LOG, LARGEST_LOG))
    return all_seen, all_chance


@subroutine
def growth_factor(seen: Vector, needed: Vector) -> Vector:
    """A step of the fixed point, hastened and kept within bounds."""
    ratio = seen / needed
    return clip(ratio * sqrt(ratio), 0.04, 30.0)


@subroutine
def update_local(hypotheses: Record, constants: Record, states: Records) -> None:
    """Each local variance grows if the drift near it is surely more than chance."""
    drift, doubt = lanes(hypotheses).drift, lanes(hypotheses).doubt
    seen = chance = splat(0.0)
    valley_doubt = doubt * constants.valley_doubt
    for k in range(states.size):
        cell = lanes(states[k])
        cell.fade = 1.0 / ((drift + cell.local) * cell.chance * (1 / constants.pooling) + 1.003)
        seen = seen * cell.fade + cell.seen * cell.local
        chance = chance * cell.fade + cell.chance * cell.local
        cell.seen_before, cell.chance_before = seen, chance
    seen = chance = splat(0.0)
    for k in range(states.size - 1, -1, -1):
        cell = lanes(states[k])
        local, seen, chance = cell.local, seen * cell.fade, chance * cell.fade
        needed = (
            where_less(0.0, cell.curvature, valley_doubt, doubt) * (cell.chance_before + chance)
            + 1e-11
        )
        grown = local * growth_factor(cell.seen_before + seen + 1e-12, needed)
        cell.local = minimum(grown, cell.reach * constants.roughest)
        seen, chance = seen + cell.seen * local, chance + cell.chance * local


@subroutine
def penalised_likelihood(edges: Records, states: Records, freedom_cost: float) -> Vector:
    """Minus half the deviance, less a price for each degree of freedom; -inf if a lane failed."""
    score = splat(0.0)
    for k in range(states.size):
        cell = lanes(states[k])
        observed, expected = cell.observed, cell.expected
        fit = observed * log((expected + 1e-30) / (observed + 1e-30)) + observed - expected
        leverage = clip(cell.variance / cell.noise, 0.0, 1.0)
        failed = (cell.level + cell.slope) * 0.0  # NaN, unless both are finite
        score += fit * (edges[k].evidence * edges[k].boost) - leverage * freedom_cost + failed
    return maximum(score, -1e300)


@subroutine
def sharpen(
    edges: Records, hypotheses: Record, adjust: float, size: float, states: Records
) -> None:
    """Narrow the smoothing by this factor. Its width goes as the drift to the power -1 / 6.

    A normal has no drift to scale, so that of the normal reference bandwidth is added. An open
    bucket, or any other, has no more detail to show.
    """
    drift, gain = lanes(hypotheses).drift + 2.3 * size**0.2, max(adjust**-6, 1.0) - 1
    for k in range(states.size):
        cell = lanes(states[k])
        if not (edges[k].shared and edges[k + 1].shared):
            cell.local += minimum((drift + cell.local) * gain, cell.reach * SHARPEST)
