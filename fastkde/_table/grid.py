"""The default grid of a stack: even if that holds its mass, and else fine where the mass is."""

import numpy as np

from .._density.grid import DEFAULT_SIZES, MASS_TOLERANCE
from .._engine.compile import Floats, Interval
from .columns import Levels
from .scales import SPIKE_REACH
from .stack import Stack

#: The most points per axis, by dimension.
MOST_POINTS = {2: 2048, 3: 256}


def extent(stack: Stack, i: int, draws: Floats) -> Interval:
    """The range of some draws of a column, widened to where the density has faded."""
    column, low, high = stack.layout.columns[i], float(draws.min()), float(draws.max())
    first, last = np.quantile(draws, [0.002, 0.998])
    margin = 0.12 * (last - first) or column.spread
    low, high = low - margin, high + margin
    if isinstance(column, Levels):
        return low, high
    if column.axis.periodic:
        return column.axis.bounds
    smooth = column.fit.smooth_part or column.fit.density
    (start, stop), spikes = smooth.extent(), spike_points(stack, i)
    if np.isfinite(column.axis.bounds[0]):
        low = max(low, min(start, draws.min()), smooth.support[0])
    if np.isfinite(column.axis.bounds[1]):
        high = min(high, max(stop, draws.max()), smooth.support[1])
    return float(spikes.min(initial=low)), float(spikes.max(initial=high))


def spike_points(stack: Stack, i: int) -> Floats:
    """Points that resolve each point mass, and the step at either end of its room."""
    column = stack.layout.columns[i]
    if isinstance(column, Levels):
        atoms, width = column.values, column.width or 0.0
    else:
        atoms, width = column.fit.density.jumps, column.fit.spike_width
    offsets = np.r_[np.arange(0, SPIKE_REACH, 0.25), SPIKE_REACH + np.array([-1e-3, 1e-3, 1, 3])]
    return (atoms[:, None] + width * np.append(-offsets, offsets)).ravel()


def _traced(line: Stack, x: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Halve the stretches across which a column's density changes most."""
    heights = line.on_grid([x])
    for _ in range(12):
        coarse = abs(np.diff(heights)) * np.diff(x) > tolerance
        if not coarse.any():
            break
        x = np.union1d(x, (x[1:] / 2 + x[:-1] / 2)[coarse])
        heights = line.on_grid([x])
    return x, heights


def _uneven_axis(stack: Stack, i: int, draws: Floats, size: int) -> Floats:
    """Closest where the column's density is high and changes fast, as suits the trapezoid rule."""
    (low, high), spikes, ordered = extent(stack, i, draws), spike_points(stack, i), np.sort(draws)
    quantiles = np.r_[ordered[:16], ordered[:: draws.size // 512], ordered[-16:]]
    start = np.unique(np.r_[low, high, quantiles, spikes].clip(low, high))
    x, heights = _traced(stack.marginal([i]), start, 0.05 / size)
    widths = np.diff(x)
    masses = widths * (heights[1:] + heights[:-1]) / 2
    needs = np.sqrt(masses + 1e-6) / 64 + np.cbrt(abs(np.diff(heights)) * widths * masses)
    totals = np.append(0, needs.cumsum())
    points = np.interp(np.linspace(0, totals[-1], size), totals, x)
    gaps = widths > 8 * np.median(widths)  # each must start where the density has faded
    even = np.linspace(low, high, size // 8)
    return np.unique(np.r_[points, x[:-1][gaps], x[1:][gaps], even, spikes])


def _miss(axes: list[Floats], heights: Floats) -> float:
    for axis in axes:
        heights = np.einsum("i...,i->...", heights, np.convolve(np.diff(axis), [0.5, 0.5]))
    return abs(float(heights) - 1)


def default_grid(stack: Stack, draws: Floats) -> tuple[list[Floats], Floats]:
    width, size = draws.shape[1], DEFAULT_SIZES[draws.shape[1]]
    if not any(spike_points(stack, i).size for i in range(width)):
        axes: list[Floats] = [
            np.linspace(*extent(stack, i, draws[:, i]), size) for i in range(width)
        ]
        heights = stack.on_grid(axes)
        steepest = max(abs(np.diff(heights, 2, axis=i)).max() for i in range(width))
        if _miss(axes, heights) < 1.6 * MASS_TOLERANCE and steepest < 0.5 * heights.max():
            return axes, heights
    while True:
        axes = [_uneven_axis(stack, i, draws[:, i], size) for i in range(width)]
        heights, size = stack.on_grid(axes), 2 * size
        if _miss(axes, heights) < 1.6 * MASS_TOLERANCE or size > MOST_POINTS[width]:
            return axes, heights
