"""How a curve ends: its outermost knots, and the tails beyond them."""

import math

from .._engine.compile import Record, Records, subroutine

#: The most that the log density rises over the last part of an outer bucket.
END_RISE = 0.2
#: So few rows at an end make no hump: the density falls as at least this power of the distance.
LONE_ROWS, LEAST_POWER = 2.5, 0.1
#: The most knots in a tail, and the log of the mass that they may leave beyond them.
TAIL_KNOTS, LOST_LOG_MASS = 56, math.log(1e-9)
#: The heaviest tail falls as the distance to the power -(1 + 1 / this).
HEAVIEST_SHAPE = 1.5


@subroutine
def level_end_bucket(edges: Records, knots: Records, side: int) -> None:
    """A bucket's count is no evidence of a spike at its far end, so the last piece levels off."""
    end = edges.size - 1 if side > 0 else 0
    if edges[end - side].shared and knots[end].log > knots[end - side].log:
        knots[end].log = min(knots[end].log, knots[end - side].log + END_RISE)
        knots[end].slope_before = knots[end].slope_after = 0.0


@subroutine
def level_lone_rows(edges: Records, knots: Records, side: int, job: Record) -> None:
    """A row or two make no hump, so over the outermost the density only falls.

    It becomes the mean of the nearest such curves from below and from above.
    """
    end = inner = edges.size - 1 if side > 0 else 0
    rows, beside_bound = 0.0, edges[end].place == (job.high_bound if side > 0 else job.low_bound)
    while (
        not (beside_bound or edges[inner - side].shared)
        and side * (edges[inner - side].place - job.median) > job.spread
    ):
        cell = edges[inner - 1 if side > 0 else inner]
        rows += cell.count * cell.evidence
        if rows > LONE_ROWS:
            break
        inner -= side
    highest, lowest = -math.inf, math.inf
    for k in range(end, inner - side, -side):  # the cubic's terms are not yet in use
        knots[k].linear = LEAST_POWER * math.log(abs(knots[k].place - job.median))
        knots[k].cube = highest = max(highest, knots[k].log + knots[k].linear)
    for k in range(inner, end + side, side):
        knot = knots[k]
        lowest = min(lowest, knot.log + knot.linear)
        if lowest < knot.cube:
            knot.log = (lowest + knot.cube) / 2 - knot.linear
            knot.slope_before = knot.slope_after = LEAST_POWER / (job.median - knot.place)


@subroutine
def add_tail(
    knots: Records, end: int, side: int, bound: float, job: Record, constants: Record
) -> int:
    """Go on from knot `end`, on this side, up to the bound. Returns the outermost knot.

    The tail is a generalised Pareto law with the curve's height and slope. If that would hold more
    than about a row, as it does at a cliff, it is also divided by (1 + distance / cliff) ** 2.
    """
    first, inner = knots[end], knots[end - side]
    origin, height = first.place, math.exp(first.log)
    fall, inner_fall = -side * first.slope_after, -side * inner.slope_after
    least_fall = constants.tail_fall / (job.end - job.start)
    fall, shape = max(fall, least_fall), job.high_shape if side > 0 else job.low_shape
    if fall < inner_fall:  # 1 / fall grows at the rate shape / (1 + shape)
        rate = min((1 / fall - 1 / inner_fall) / abs(origin - inner.place), 0.9)
        shape = max(rate / (1 - rate), shape)
    shape = min(shape, HEAVIEST_SHAPE, job.worth / 40)
    power, rate = 1 + 1 / shape, fall * shape / (1 + shape)
    steepness = max(height * (job.worth + 1) / constants.tail_rows - fall / (1 + shape), 0.0)
    room, distance, height_there = side * (bound - origin), 0.0, first.log
    step = max(0.7 / max(steepness, fall), 1e-15 * abs(origin))
    for count in range(TAIL_KNOTS + 1):
        knot, slow, fast = knots[end], 1 + rate * distance, 1 + steepness * distance
        slope = -side * (fall / slow + 2 * steepness / fast)
        if count:
            decay = power * math.log(slow) + 2 * math.log(fast)
            knot.place = origin + side * distance if distance < room else bound
            knot.log, knot.variance = first.log - decay, first.variance + decay * decay / 4
            knot.slope_before = knot.slope_after = slope
            knot.in_tail, height_there = 1.0, knot.log
        slope = slope if distance < room else -side * math.inf
        if side > 0:
            knot.slope_after = slope
        else:
            knot.slope_before = slope
        faded = count > 0 and height_there + math.log(distance) < LOST_LOG_MASS
        if distance >= room or faded or count == TAIL_KNOTS:
            break
        distance = 2 * distance + step
        distance = distance if distance < 0.9 * room else room
        end += side
    return end
