"""A fitted curve as a table of knots, and what is read from it: heights, masses and quantiles.

From each knot to the next, at the share u of the way, the log density is Hermite's cubic
`log + u * (linear + u * (square + u * cube))`. Beyond the outer knots lies no mass to speak of.
"""

import math

from numpy.polynomial.legendre import leggauss

from .._engine.compile import Floats, Ints, Record, Records, jit, record_type, subroutine
from .._engine.elementary import fast_exp
from .._engine.lanes import WIDTH, clip, exp, lanes, total, vector_records

#: The slopes and the variance are those of the log density; `below` is the cdf. `in_tail` is 1
#: beyond the cells.
KNOT = record_type("place log slope_before slope_after variance linear square cube below in_tail")

#: Gauss-Legendre quadrature on [0, 1]: exact to 1e-10 where the log changes by a few units.
RULE = vector_records("points weights", 1)
RULE["points"], RULE["weights"] = (leggauss(WIDTH)[0] + 1) / 2, leggauss(WIDTH)[1] / 2
#: Beyond the table, the density falls as this power of the distance.
FAR_POWER = 3.0


@subroutine
def log_within(knot: Record, u: float) -> float:
    return knot.log + u * (knot.linear + u * (knot.square + u * knot.cube))


@subroutine
def mean_up_to(knot: Record, u: float) -> float:
    """The mass from this knot up to u, over the width of the piece."""
    rule = lanes(RULE[0])
    at = rule.points * u
    logs = at * (at * (at * knot.cube + knot.square) + knot.linear) + knot.log
    return u * total(exp(clip(logs, -700.0, 700.0)) * rule.weights)


@jit
def connect(knots: Records) -> None:
    """From the places, logs and slopes, fill in the cubics and the cdf, with a total mass of 1."""
    mass = 0.0
    for k in range(knots.size):
        knot, following = knots[k], knots[min(k + 1, knots.size - 1)]
        width, rise = following.place - knot.place, following.log - knot.log
        # Within these slopes the cubic is nearly monotone (Fritsch and Carlson, 1980).
        least, most = 3 * min(rise, 0.0) - 2, 3 * max(rise, 0.0) + 2
        knot.linear = min(max(knot.slope_after * width, least), most)
        last = min(max(following.slope_before * width, least), most)
        knot.square, knot.cube = 3 * rise - 2 * knot.linear - last, knot.linear + last - 2 * rise
        knot.below = mass
        mass += width * mean_up_to(knot, 1.0)
    shift = math.log(mass)
    for k in range(knots.size):
        knots[k].log -= shift
        knots[k].below /= mass


@subroutine
def piece_of(knots: Records, x: float, guess: int) -> int:
    """The last knot at or below x, but not the last of all. Sorted points seldom need a search."""
    if knots[guess].place <= x < knots[guess + 1].place:
        return guess
    first, size = 0, knots.size - 1
    while size > 1:
        half = size >> 1
        first = first + half if knots[first + half].place <= x else first
        size -= half
    return first


@jit
def fill_logs(knots: Records, x: Floats, out: Floats) -> None:
    first, last, k = knots[0], knots[knots.size - 1], 0
    for i in range(x.size):
        if first.place <= x[i] <= last.place:
            k = piece_of(knots, x[i], k)
            knot = knots[k]
            out[i] = log_within(knot, (x[i] - knot.place) / (knots[k + 1].place - knot.place))
        else:  # an infinite slope closes an end
            end = first if x[i] < first.place else last
            slope = first.slope_before if x[i] < first.place else -last.slope_after
            drop = math.log(abs(x[i] - end.place) / FAR_POWER + 1 / slope + 1e-300) + math.log(
                slope
            )
            out[i] = end.log - FAR_POWER * drop


@subroutine
def fill_heights(knots: Records, x: Floats, out: Floats) -> None:
    fill_logs(knots, x, out)
    for i in range(out.size):
        out[i] = fast_exp(out[i]) if out[i] > -700.0 else 0.0


@subroutine
def mass_below(knots: Records, k: int, u: float) -> float:
    width = knots[k + 1].place - knots[k].place
    return min(knots[k].below + width * mean_up_to(knots[k], u), knots[k + 1].below)


@jit
def masses_below(knots: Records, x: Floats, out: Floats) -> None:
    k = 0
    for i in range(x.size):
        k = piece_of(knots, x[i], k)
        u = (x[i] - knots[k].place) / (knots[k + 1].place - knots[k].place)
        out[i] = mass_below(knots, k, max(u, 0.0)) if u < 1 else knots[k + 1].below


@jit
def fill_margins(knots: Records, starts: Ints, x: Floats, below: Floats, logs: Floats) -> None:
    """The cdf and the log density of several tables, each at its own row of `x`."""
    for j in range(starts.size - 1):
        table, values = knots[starts[j] : starts[j + 1]], x[j]
        for i in range(values.size):  # searches alone overlap better than among other work
            below[j, i] = piece_of(table, values[i], 0)
        for i in range(values.size):
            k = int(below[j, i])
            u = (values[i] - table[k].place) / (table[k + 1].place - table[k].place)
            if 0 <= u < 1:
                below[j, i], logs[j, i] = mass_below(table, k, u), log_within(table[k], u)
            else:
                below[j, i] = table[k + (u >= 1)].below
                fill_logs(table, values[i : i + 1], logs[j, i : i + 1])


@subroutine
def quantile(knots: Records, level: float) -> float:
    """By Newton's method within one piece, with bisection where that would leave its bracket."""
    k, size = 0, knots.size - 1
    while size > 1:
        half = size >> 1
        k = k + half if knots[k + half].below < level else k
        size -= half
    knot, width = knots[k], knots[k + 1].place - knots[k].place
    wanted, whole = (level - knot.below) / width, (knots[k + 1].below - knot.below) / width
    low, high, u = 0.0, 1.0, min(wanted / (whole + 1e-300), 1.0)
    for _ in range(60):
        miss = mean_up_to(knot, u) - wanted
        low, high = (u, high) if miss < 0 else (low, u)
        step = miss / fast_exp(log_within(knot, u))
        u = u - step if low <= u - step <= high else (low + high) / 2
        if abs(step) < 1e-6:  # the next would be about its square
            break
    return min(knot.place + u * width, knots[k + 1].place)


@jit
def quantiles(knots: Records, starts: Ints, levels: Floats, out: Floats) -> None:
    """A row of `out` for each table; table i runs from `starts[i]` to the next."""
    for part in range(starts.size - 1):
        table = knots[starts[part] : starts[part + 1]]
        for i in range(levels.size):
            out[part, i] = quantile(table, levels[i])
        for i in range(levels.size):
            if levels[i] == 0 and table[0].slope_before < math.inf:
                out[part, i] = -math.inf
            elif levels[i] == 1:
                last = table[table.size - 1]
                out[part, i] = math.inf if last.slope_after > -math.inf else last.place
