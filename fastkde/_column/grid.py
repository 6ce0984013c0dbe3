"""A table on a grid: evenly spaced, or on points that follow the curve."""

import math

from .._engine.compile import Floats, Ints, Record, Records, jit, subroutine
from .table import fill_heights, quantile

#: The mass that a grid may leave out.
UNSHOWN = 6.5e-4
#: How far the trapezoid sum may miss the mass on the grid.
MASS_TOLERANCE = 3e-4
#: As a share of the peak: how far straight lines between even points may miss the curve, and how
#: far those between uneven points do.
EVEN_TOLERANCE, UNEVEN_TOLERANCE = 0.01, 0.001
MOST_PARTS = 256


@subroutine
def _limits(knots: Records) -> tuple[float, float]:
    first, last = 0, knots.size - 1
    while knots[first].in_tail:
        first += 1
    while knots[last].in_tail:
        last -= 1
    # What one side leaves unused goes to the other.
    below, above = min(knots[first].below, UNSHOWN / 2), min(1 - knots[last].below, UNSHOWN / 2)
    low = min(knots[first].place, quantile(knots, UNSHOWN - above))
    return low, max(knots[last].place, quantile(knots, 1 - UNSHOWN + below))


@subroutine
def _space_evenly(low: float, high: float, x: Floats) -> None:
    spacing = (high - low) / max(x.size - 1, 1)
    for i in range(x.size):
        x[i] = high if 0 < i == x.size - 1 else low + i * spacing


@jit
def even_grids(knots: Records, starts: Ints, low: float, high: float, x: Floats, y: Floats) -> None:
    """A row for each table. For a limit that is NaN, each covers its rows and its mass."""
    for part in range(starts.size - 1):
        table = knots[starts[part] : starts[part + 1]]
        own_low, own_high = _limits(table)
        first, last = own_low if math.isnan(low) else low, own_high if math.isnan(high) else high
        _space_evenly(first, last, x[part])
        fill_heights(table, x[part], y[part])


@subroutine
def _bend(knot: Record) -> float:
    """The most that the second derivative of the density, in u, is as a share of the density."""
    slope = max(abs(knot.linear), abs(knot.linear + 2 * knot.square + 3 * knot.cube))
    return slope * slope + 2 * max(abs(knot.square), abs(knot.square + 3 * knot.cube))


@jit
def default_grid(knots: Records, even_size: int, x: Floats, y: Floats) -> int:
    """Returns the number of points, and fills that many of x and y if they have the room."""
    low, high = _limits(knots)
    top, spacing, even = -math.inf, (high - low) / (even_size - 1), True
    for k in range(knots.size):
        top = max(top, knots[k].log)
    size, spread = 1, 1 / knots.size
    x[0] = low
    for k in range(knots.size - 1):
        knot, following = knots[k], knots[k + 1]
        start, stop = max(knot.place, low), min(following.place, high)
        if start >= stop:
            continue
        width, mass, bend = following.place - knot.place, following.below - knot.below, _bend(knot)
        error = math.exp(max(knot.log, following.log) - top) * bend / 8
        even &= error * spacing * spacing < EVEN_TOLERANCE * width * width
        for_mass = mass * bend / (6 * MASS_TOLERANCE * (mass + spread))
        parts = math.sqrt(max(error / UNEVEN_TOLERANCE, for_mass))
        count = int(min(max(parts, (stop - start) / spacing / 2), MOST_PARTS)) + 1
        for part in range(1, count + 1):
            place = stop if part == count else start + (stop - start) * part / count
            x[min(size, x.size - 1)] = place
            size += 1
    if even:
        heights = y[:even_size]
        _space_evenly(low, high, heights)
        fill_heights(knots, heights, heights)
        mass = (y[0] + y[even_size - 1]) / -2
        for i in range(even_size):
            mass += y[i]
        if abs(mass * spacing - 1) < UNSHOWN + MASS_TOLERANCE:
            _space_evenly(low, high, x[:even_size])
            return even_size
    if size <= x.size:
        fill_heights(knots, x[:size], y[:size])
    return size
