"""Works out what the plot of a joint estimate shows, and hands arrays to `plotting`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._density.joint.density import JointDensity
from .._density.joint.grid import default_grid
from .._density.joint.peaks import levels_holding
from .._engine.compile import Floats
from . import curves, regions

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_joint(
    density: JointDensity, ax: "Axes | None", masses: Floats, scatter: bool, style: dict[str, Any]
) -> "Axes":
    data = density.base.data
    if data.width != 2:
        raise ValueError(
            f"a plot needs two dimensions, but the data have {data.width}; take a marginal first"
        )
    ax = curves.axes_or_new(ax)
    axes, values = default_grid(density)
    if scatter:
        rows = np.column_stack(
            [axis.inverse(t) for axis, t in zip(density.axes, data.rows.T, strict=True)]
        )
        heights = np.exp(density.logpdf(rows)) / data.scales.prod()
        order = np.argsort(heights)  # the densest on top
        x, y = (
            units.outward(column[order]) for units, column in zip(data.units, rows.T, strict=True)
        )
        regions.draw_scatter(ax, x, y, heights[order])
    *levels, faintest = levels_holding(density, np.append(masses, max(0.99, masses.max(initial=0))))
    if masses.size:
        # Far tails and outliers may not squeeze the contours into a corner.
        shown = [(values >= faintest / 2).any(axis=1 - i).nonzero()[0] for i in range(2)]
        parts = [slice(max(at[0] - 1, 0), at[-1] + 2) for at in shown]
        x, y = (
            units.outward(axis[part])
            for units, axis, part in zip(data.units, axes, parts, strict=True)
        )
        labels = {level: f"{100 * mass:.3g}%" for level, mass in zip(levels, masses, strict=True)}
        regions.draw_contours(ax, x, y, values[tuple(parts)], labels, style)
    if data.names:
        ax.set_xlabel(str(data.names[0]), parse_math=False)
        ax.set_ylabel(str(data.names[1]), parse_math=False)
    return ax
