"""The default grid of a stack: even if that holds its mass, and else fine where the mass is."""

import numpy as np

from ..._engine.compile import Floats, Interval
from ..grid import DEFAULT_SIZES, MASS_TOLERANCE
from .columns import Levels
from .density import Stack
from .scales import SPIKE_REACH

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
    (start, stop), spikes = smooth.extent(), _spikes(stack, i)
    domain = smooth.support
    ends = [
        start if np.isfinite(column.axis.bounds[0]) else -np.inf,
        stop if np.isfinite(column.axis.bounds[1]) else np.inf,
    ]
    low, high = (
        max(low, min(ends[0], draws.min()), domain[0]),
        min(high, max(ends[1], draws.max()), domain[1]),
    )
    return float(spikes.min(initial=low)), float(spikes.max(initial=high))


def _spikes(stack: Stack, i: int) -> Floats:
    """Points that resolve each point mass, and the step at either end of its room."""
    column = stack.layout.columns[i]
    if isinstance(column, Levels):
        atoms, width = column.values, column.width or 0.0
    else:
        atoms, width = column.fit.density.jumps, column.fit.spike_width
    offsets = np.r_[np.arange(0, SPIKE_REACH, 0.25), SPIKE_REACH + np.array([-1e-3, 1e-3, 1, 3])]
    return (atoms[:, None] + width * np.append(-offsets, offsets)).ravel()


def _uneven_axis(stack: Stack, i: int, draws: Floats, size: int) -> Floats:
    """Spaced as a power of the density between 0 and 1, which suits the trapezoid rule."""
    low, high = extent(stack, i, draws)
    marks = np.unique(
        np.r_[
            low,
            np.sort(draws)[:: draws.size // 512],
            np.sort(draws)[-16:],
            np.sort(draws)[:16],
            high,
        ].clip(low, high)
    )
    column = stack.layout.columns[i]
    marks = marks[:: marks.size - 1] if isinstance(column, Levels) else marks
    probe = np.union1d(marks, _spikes(stack, i).clip(low, high))
    line = stack.marginal([i])
    for _ in range(12):  # halve the stretches across which the density changes most
        heights = line.on_grid([probe])
        change = abs(np.diff(heights)) * np.diff(probe)
        coarse = change > 0.05 / size
        if not coarse.any():
            break
        probe = np.union1d(probe, (probe[1:] / 2 + probe[:-1] / 2)[coarse])
    heights = line.on_grid([probe])
    lengths = np.diff(probe) * (heights[1:] + heights[:-1]) / 2
    lengths = np.sqrt(np.sqrt(lengths**2 + 1e-12) * 1e-3) / 2 + np.cbrt(
        abs(np.diff(heights)) * np.diff(probe) * lengths
    )
    marks = np.append(0, lengths.cumsum())
    points = np.interp(np.linspace(0, marks[-1], size), marks, probe)
    wide = np.diff(probe) > 8 * np.median(np.diff(probe))  # a gap must start where all has faded
    return np.unique(
        np.r_[
            points,
            probe[:-1][wide],
            probe[1:][wide],
            np.linspace(low, high, size // 8),
            _spikes(stack, i),
        ]
    )


def _miss(axes: list[Floats], heights: Floats) -> float:
    for axis in axes:
        heights = np.einsum("i...,i->...", heights, np.convolve(np.diff(axis), [0.5, 0.5]))
    return abs(float(heights) - 1)


def default_grid(stack: Stack, draws: Floats) -> tuple[list[Floats], Floats]:
    width, size = draws.shape[1], DEFAULT_SIZES[draws.shape[1]]
    if not any(_spikes(stack, i).size for i in range(width)):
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
