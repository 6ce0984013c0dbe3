"""Default grids, which put their points where the mass is."""

from collections.abc import Callable

import numpy as np

from .._engine.cells import sorted_distinct
from .._engine.compile import Floats, dot
from .base import Density

#: Points per axis, by dimension.
DEFAULT_SIZES = {1: 1024, 2: 256, 3: 64}
#: An even grid is preferred while it needs no more points than this.
MOST_EVEN = 8192
#: 800 MB for each of x and y.
MOST_POINTS = 100_000_000
#: Half of the promised error of the trapezoid sum.
MASS_TOLERANCE = 5e-4

#: Moves points to the nearest ones that the user's units can express.
Snap = Callable[[Floats], Floats]


def evenly(limits: tuple[float, float], size: int) -> Floats:
    """`np.linspace`, at a quarter of its fixed cost."""
    x = np.arange(size, dtype=np.float64)
    x *= (limits[1] - limits[0]) / max(size - 1, 1)
    x += limits[0]
    x[-1] = limits[1] if size > 1 else x[-1]
    return x


def _even_grid(
    density: Density, size: int, limits: tuple[float, float], snap: Snap
) -> tuple[Floats, Floats]:
    x = evenly(limits, size)
    return x, density.rough_pdf(snap(x))


def default_grid(density: Density, snap: Snap) -> tuple[Floats, Floats]:
    """An even grid if a modest one resolves the curve; otherwise its knots, refined."""
    limits = density.extent()
    if limits[1] - limits[0] < density.safe_spacing * (MOST_EVEN - 1):
        size = max(DEFAULT_SIZES[1], int((limits[1] - limits[0]) / density.safe_spacing) + 2)
        x, y = _even_grid(density, size, limits, snap)
        if _holds_the_mass(x, y):
            return x, y
    inner = density.grid_points()
    knots = snap(np.concatenate([limits, inner[(inner > limits[0]) & (inner < limits[1])]]))
    knots = sorted_distinct(knots[np.isfinite(knots)])
    heights = density.rough_pdf(knots)
    x, y = _even_grid(density, DEFAULT_SIZES[1], limits, snap)
    if _holds_the_mass(x, y) and abs(np.interp(knots, x, y, 0, 0) - heights).max() < 0.01 * y.max():
        return x, y
    return refine(density, knots, heights, snap)


def _holds_the_mass(x: Floats, y: Floats) -> bool:
    return abs(dot(y[1:] + y[:-1], x[1:] - x[:-1]) / 2 - 1) < MASS_TOLERANCE


def refine(density: Density, x: Floats, y: Floats, snap: Snap) -> tuple[Floats, Floats]:
    """Halve the intervals over which the curve changes most, until its mass is right."""
    for _ in range(200):
        if _holds_the_mass(x, y) or x.size > MOST_POINTS // 8:
            break
        middles = snap(x[:-1] / 2 + x[1:] / 2)
        change = abs(np.diff(y)) * np.diff(x) * ((x[:-1] < middles) & (middles < x[1:]))
        split = (change > max(change.mean(), 1e-12)).nonzero()[0]
        if not split.size:
            break
        x = np.insert(x, split + 1, middles[split])
        y = np.insert(y, split + 1, density.rough_pdf(middles[split]))
    return x, y
