"""The default grid of a stack: even if that holds its mass, and else fine where the mass is."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from .._density.grid import DEFAULT_SIZES, MASS_TOLERANCE
from .._engine.compile import Floats, Interval
from .columns import Levels
from .scales import SPIKE_REACH, Own
from .stack import Stack

#: The most points per axis, by dimension.
MOST_POINTS = {2: 2048, 3: 256}
#: This many points are spread evenly for each two that go where it is needed.
EVEN_SHARE = 0.2
BULK_LEVELS = np.array([1.2e-4, 0.002, 0.998, 1 - 1.2e-4])


def bulk_of(stack: Stack, i: int) -> Floats:
    """The quantiles of a column's own curve, or of the parts in its units if farther out."""
    column, axis = stack.layout.numeric[i], list(stack.layout.numeric).index(i)
    bulk = column.scores.curve.own_quantiles(BULK_LEVELS)
    for member in stack.members:
        if isinstance(scale := member.scales[axis], Own) and not scale.period:
            sds = np.sqrt(member.parts.covariances[:, axis, axis])
            reaches = -ndtri(np.minimum(BULK_LEVELS[0] / member.parts.weights, 0.5)) * sds
            heavy, means = reaches > 0, member.parts.means[:, axis]
            if heavy.any():
                ends = np.array([(means - reaches)[heavy].min(), (means + reaches)[heavy].max()])
                low, high = scale.inverse(ends.clip(scale.floor, scale.limits[1])).tolist()
                bulk[0], bulk[-1] = min(bulk[0], low), max(bulk[-1], high)
    return bulk


def extent(stack: Stack, i: int, bulk: Floats) -> Interval:
    """A column's quantiles at `BULK_LEVELS`, widened to where the density has faded."""
    column, (least, first, last, greatest) = stack.layout.columns[i], bulk.tolist()
    margin = 0.12 * (last - first) or column.spread
    low, high = least - margin, greatest + margin
    if isinstance(column, Levels):
        return low, high
    if column.axis.periodic:
        return column.axis.bounds
    smooth = column.fit.smooth_part or column.fit.density
    spikes = spike_points(stack, i)
    if np.isfinite(column.axis.bounds[0]):
        low = max(low, min(smooth.extent()[0], least), smooth.support[0])
    if np.isfinite(column.axis.bounds[1]):
        high = min(high, max(smooth.extent()[1], greatest), smooth.support[1])
    return float(spikes.min(initial=low)), float(spikes.max(initial=high))


def spike_points(stack: Stack, i: int) -> Floats:
    """Points that resolve each point mass, and the step at either end of its room."""
    column = stack.layout.columns[i]
    if isinstance(column, Levels):
        atoms, width = column.values, column.width or 0.0
    else:
        atoms, width = column.fit.density.jumps, column.fit.spike_width
    if not atoms.size:
        return atoms
    offsets = np.r_[np.arange(0, SPIKE_REACH, 0.25), SPIKE_REACH + np.array([-1e-3, 1e-3, 1, 3])]
    return (atoms[:, None] + width * np.append(-offsets, offsets)).ravel()


def _needs(stack: Stack, i: int, ends: Interval) -> tuple[Floats, Floats]:
    """Places along a column, and a running total of the points that it needs up to each.

    The trapezoid rule needs points where the parts are heavy and narrow, at steps that vary slowly.
    """
    column, axis = stack.layout.numeric[i], list(stack.layout.numeric).index(i)
    x = np.unique(
        np.r_[ends, column.scores.curve.table["place"], spike_points(stack, i)].clip(*ends)
    )
    x = np.interp(np.arange(0, x.size - 0.9, 0.5), np.arange(x.size), x)
    densities = np.zeros(x.size)
    for member in stack.members:
        t, log_slopes = member.scales[axis].forward(x)
        sds = np.sqrt(member.parts.covariances[:, axis, axis])
        # Along this axis alone, with the others held fixed, a slanted part is narrower.
        details = 1 / np.sqrt(2 * (member.ready.maps[:, :, axis + 1] ** 2).sum(axis=1))
        squares = ((t - member.parts.means[:, axis, None]) / sds[:, None]).clip(-1e9, 1e9) ** 2
        own = (member.masses**0.25 / np.sqrt(details * sds))[:, None] / (1 + squares / 9)
        densities = np.maximum(densities, own.max(axis=0) * np.exp(log_slopes.clip(max=600)))
    widths, heights = np.diff(x), column.scores.curve.pdf(x)
    for_parts = widths * np.sqrt(densities[1:] * densities[:-1])
    # The column's own curve shows through the members that are fitted in normal scores.
    for_curve = np.cbrt(abs(np.diff(heights)) * widths**2 * (heights[1:] + heights[:-1])) + 1e-300
    needs = (
        for_parts / for_parts.sum()
        + for_curve / for_curve.sum()
        + EVEN_SHARE * widths / widths.sum()
    )
    return x, np.append(0, needs.cumsum())


def _uneven_axis(stack: Stack, i: int, needs: tuple[Floats, Floats], size: int) -> Floats:
    x, totals = needs
    return np.union1d(
        np.interp(np.linspace(0, totals[-1], size), totals, x), spike_points(stack, i)
    )


def _miss(axes: list[Floats], heights: Floats) -> float:
    for axis in axes:
        heights = np.einsum("i...,i->...", heights, np.convolve(np.diff(axis), [0.5, 0.5]))
    return abs(float(heights) - 1)


def _is_resolved(heights: Floats) -> bool:
    """Whether no line through the highest point bends by half its height in one step."""
    top: Any = np.unravel_index(heights.argmax(), heights.shape)
    lines = (heights[(*top[:i], slice(None), *top[i + 1 :])] for i in range(heights.ndim))
    return all(abs(np.diff(line, 2)).max() < 0.5 * heights[top] for line in lines)


def default_grid(stack: Stack, extents: list[Interval]) -> tuple[list[Floats], Floats]:
    dimensions, size = len(extents), DEFAULT_SIZES[len(extents)]
    if not any(spike_points(stack, i).size for i in range(dimensions)):
        axes: list[Floats] = [np.linspace(*ends, size) for ends in extents]
        heights = stack.on_grid(axes)
        if _miss(axes, heights) < 1.6 * MASS_TOLERANCE and _is_resolved(heights):
            return axes, heights
    needs = {i: _needs(stack, i, extents[i]) for i in stack.layout.numeric}
    while True:
        axes = [
            _uneven_axis(stack, i, needs[i], size)
            if i in needs
            else np.union1d(ends, spike_points(stack, i))
            for i, ends in enumerate(extents)
        ]
        heights, size = stack.on_grid(axes), 2 * size
        if _miss(axes, heights) < 1.6 * MASS_TOLERANCE or size > MOST_POINTS[dimensions]:
            return axes, heights
