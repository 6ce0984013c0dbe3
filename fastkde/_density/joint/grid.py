"""Grids in two and three dimensions."""

import math

import numpy as np

from ..._engine.compile import Floats
from ..fft_grid import fft_grid
from ..grid import DEFAULT_SIZES
from ..kernel_sum import VISIBLE, stretches
from .density import JointDensity

#: Points per axis that are worth keeping even.
MOST_EVEN = {2: 1024, 3: 160}
#: A default grid is kept well below the limit on any grid.
MOST_DEFAULT_POINTS = 30_000_000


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


def even_grid(density: JointDensity, axes: list[Floats]) -> Floats:
    # A transform's slope would magnify the error of binning, so only plain axes are binned.
    plain = all(axis.transform is None for axis in density.axes)
    values = fft_grid(density.base, axes) if plain and not density.folded else None
    if values is None and plain and density.folded:
        values = _binned_images(density, axes)
    return _exact(density, axes) if values is None else values


def _binned_images(density: JointDensity, axes: list[Floats]) -> Floats | None:
    boundaries = [axis.boundaries for axis in density.axes]
    if any(x[0] < low or x[-1] > high for x, (low, high) in zip(axes, boundaries, strict=True)):
        return None
    base, total = density.base, fft_grid(density.base, axes)
    for image in density.other_images():
        moved = [
            (pivot + sign * (x - anchor))[:: int(sign)]
            for x, (sign, pivot, anchor) in zip(axes, image.T, strict=True)
        ]
        nearest = [np.clip(low, x[0], x[-1]) for x, low in zip(moved, base.data.lows, strict=True)]
        if total is not None and base.log_ceiling(np.array([nearest]))[0] > base.log_height - 12:
            values = fft_grid(base, moved)
            total = (
                None
                if values is None
                else total + np.flip(values, tuple((image[0] < 0).nonzero()[0]))
            )
    return total


def default_grid(density: JointDensity) -> tuple[list[Floats], Floats]:
    """Even axes if they resolve the kernel; otherwise even stretches round the rows."""
    base, dimensions, axes, even = density.base, len(density.axes), [], True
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
            t, even = _where_the_rows_are(density, i, spacing, (low, high)), False
        axes.append(np.unique(axis.inverse(t)))
    return axes, even_grid(density, axes) if even else _exact(density, _checked(axes))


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
