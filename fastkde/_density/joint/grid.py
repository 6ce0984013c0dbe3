"""Grids in two and three dimensions."""

import math
from functools import partial

import numpy as np

from ..._engine.compile import Floats
from ..fft_grid import by_method, fft_grid
from ..grid import DEFAULT_SIZES
from ..kernel_sum import VISIBLE, stretches
from .density import JointDensity

#: Points per axis that are worth keeping even.
MOST_EVEN = {2: 1024, 3: 160}
#: A default grid is kept well below the limit on any grid.
MOST_DEFAULT_POINTS = 30_000_000
#: A node of an FFT costs as much as this many pairs of an exact sum. Exact sums of a compact kernel
#: skip most pairs, and its FFT may be repeated.
PAIRS_PER_NODE, COMPACT_PAIRS_PER_NODE = 30, 3000


def _transformed_extent(density: JointDensity, i: int) -> tuple[float, float]:
    base, axis = density.base, density.axes[i]
    if axis.periodic:
        return axis.bounds
    margin = base.sds[i] * min(VISIBLE, 1.02 * base.radius)
    return max(base.data.lows[i] - margin, axis.boundaries[0]), min(
        base.data.highs[i] + margin, axis.boundaries[1]
    )


def extent(density: JointDensity, i: int) -> tuple[float, float]:
    low, high = density.axes[i].inverse(np.array(_transformed_extent(density, i)))
    return float(low), float(high)


def _exact(density: JointDensity, axes: list[Floats]) -> Floats:
    shape = tuple(axis.size for axis in axes)
    values = np.empty(math.prod(shape))
    for start in range(0, values.size, 1 << 20):
        places = np.unravel_index(np.arange(start, min(start + (1 << 20), values.size)), shape)
        points = np.column_stack([axis[at] for axis, at in zip(axes, places, strict=True)])
        values[start : start + len(points)] = np.exp(density.logpdf(points))
    return values.reshape(shape)


def on_grid(density: JointDensity, axes: list[Floats], method: str) -> Floats:
    pairs = density.base.data.size * math.prod(axis.size for axis in axes)
    binned = partial(fft_grid, density.base.convolution, density.axes, axes)
    pairs_per_node = COMPACT_PAIRS_PER_NODE if density.base.kernel.compact else PAIRS_PER_NODE
    return by_method(method, binned, pairs / pairs_per_node, partial(_exact, density, axes))


def default_axes(density: JointDensity) -> list[Floats]:
    """Even axes if they resolve the kernel; otherwise even stretches round the rows."""
    base, dimensions, axes = density.base, len(density.axes), []
    # The trapezoid rule is exact to 1e-8 for a Gaussian sampled once per sd; kinks need far more.
    spacings = base.details / (
        1 if not base.kernel.compact else 12 if base.kernel.name == "uniform" else 4
    )
    for i, (axis, spacing) in enumerate(zip(density.axes, spacings, strict=True)):
        low, high = _transformed_extent(density, i)
        spacing = spacing if axis.transform is None else min(spacing, 0.04)
        spacing = spacing if axis.boundaries == (-math.inf, math.inf) else spacing / 2
        if high - low <= spacing * MOST_EVEN[dimensions]:
            t: Floats = np.linspace(
                low, high, max(DEFAULT_SIZES[dimensions], int((high - low) / spacing) + 2)
            )
        else:
            t = _where_the_rows_are(density, i, spacing, (low, high))
        axes.append(np.unique(axis.inverse(t)))
    return _checked(axes)


def _where_the_rows_are(
    density: JointDensity, i: int, spacing: float, ends: tuple[float, float]
) -> Floats:
    base, summary = density.base, density.base.data.column(i).summary
    # A few stray rows would each need a stretch of their own, for mass within the tolerance.
    first, last = summary.cumulative[1:-1].searchsorted([5e-5, 1 - 5e-5])
    points = np.union1d(summary.lows[first : last + 1], summary.highs[first : last + 1])
    sd, reach = base.sds[i], min(VISIBLE, base.radius) + 0.1
    _checked([], np.minimum(np.diff(points), 2 * reach * sd).sum() / spacing + reach * sd / spacing)
    t = stretches(points, sd, reach, sd / spacing)
    # Across a vast gap, even a faint value at its edge would add area.
    gaps = (np.diff(t) > 80 * sd).nonzero()[0]
    guards = np.array([1.5, 4, 36]) * sd
    t = np.concatenate([t, (t[gaps, None] + guards).ravel(), (t[gaps + 1, None] - guards).ravel()])
    return np.unique(
        np.clip(density.axes[i].fold(t), *ends).tolist() + list(ends) * density.axes[i].periodic
    )


def _checked(axes: list[Floats], more: float = 1) -> list[Floats]:
    if (points := more * math.prod(axis.size for axis in axes)) > MOST_DEFAULT_POINTS:
        raise ValueError(
            f"a grid that resolves this bandwidth everywhere needs over {points:,.0f} points; "
            "pass size and limits, or for heavy tails transform='asinh'"
        )
    return axes
