"""The highest-density region of a table."""

import math

from .._engine.compile import Floats, Ints, Record, Records, jit, record_type, subroutine
from .table import log_within, mass_below

#: A knot, or a turning point at the share `u` of a piece. Between two, the curve is monotone.
VERTEX = record_type("u log", "piece")


@subroutine
def _find_vertices(knots: Records, vertices: Records) -> int:
    size = 0
    for k in range(knots.size):
        knot = knots[k]
        # The roots of the cubic's slope, in the form that is safe when its top term vanishes.
        root = math.sqrt(max(knot.square * knot.square - 3 * knot.cube * knot.linear, 0.0))
        half = -(knot.square + math.copysign(root, knot.square))
        one, other = half / (3 * knot.cube), knot.linear / half
        for turn, u in enumerate((0.0, min(other, one), max(other, one))):
            if turn == 0 or (root > 0 and 0 < u < 1 and k < knots.size - 1):
                vertex = vertices[size]
                vertex.piece, vertex.u, vertex.log = k, u, log_within(knot, u)
                size += 1
    return size


@subroutine
def _crossing(knot: Record, before: Record, after: Record, level: float) -> float:
    low, high = before.u, after.u if after.piece == before.piece else 1.0
    u = low + (high - low) * (level - before.log) / (after.log - before.log)
    for _ in range(50):
        miss = log_within(knot, u) - level
        low, high = (u, high) if (miss < 0) == (before.log < after.log) else (low, u)
        step = miss / (knot.linear + u * (2 * knot.square + 3 * u * knot.cube))
        u = u - step if low <= u - step <= high else (low + high) / 2
        if abs(step) < 1e-7:
            break
    return u


@subroutine
def _above(knots: Records, vertices: Records, level: float, ends: Floats) -> tuple[int, float]:
    """Fill in the ends of the stretches above a log density. Returns their number and the mass."""
    inside = vertices[0].log > level
    ends[0], count, mass = knots[0].place, int(inside), 0.0
    for i in range(1, vertices.size):
        if (vertices[i].log > level) != inside:
            k, inside = vertices[i - 1].piece, not inside
            u = _crossing(knots[k], vertices[i - 1], vertices[i], level)
            ends[count] = knots[k].place + u * (knots[k + 1].place - knots[k].place)
            mass += mass_below(knots, k, u) * (-1.0 if inside else 1.0)
            count += 1
    ends[count] = knots[knots.size - 1].place
    return count + inside, mass + inside


@jit
def regions(
    knots: Records, starts: Ints, mass: float, vertices: Records, ends: Floats, found: Floats
) -> None:
    """For each table: the number of ends, the level and the mass held, in a row of `found`.

    The ends follow each other in `ends`. That and `vertices` need three places for each knot.
    """
    done = 0
    for part in range(starts.size - 1):
        table = knots[starts[part] : starts[part + 1]]
        own = vertices[: _find_vertices(table, vertices)]
        low, high, count, held = math.inf, -math.inf, 0, 1.0
        for i in range(own.size):
            low, high = min(low, own[i].log - 1), max(high, own[i].log)
        for step in range(64):
            level = (low + high) / 2 if step < 63 else low
            count, held = _above(table, own, level, ends[done:])
            if 0 <= held - mass < 1e-9:
                break
            low, high = (level, high) if held >= mass else (low, level)
        found[part, 0], found[part, 1], found[part, 2] = count, math.exp(level), held
        done += count
