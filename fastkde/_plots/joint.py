"""Works out what the plot of a joint estimate shows."""

from typing import TYPE_CHECKING

import numpy as np

from .._density.joint.density import JointDensity
from .._density.joint.grid import default_grid
from .._density.joint.peaks import levels_holding
from .._engine.compile import Floats
from . import curves, regions
from .curves import Style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_joint(
    density: JointDensity, ax: "Axes | None", masses: Floats, scatter: bool, style: Style
) -> "Axes":
    data = density.base.data
    if data.dimensions != 2:
        raise ValueError(
            f"a plot needs two dimensions, but the data have {data.dimensions}; "
            "take a marginal first"
        )
    ax = curves.axes_or_new(ax)
    axes, values = default_grid(density)
    if scatter:
        rows = np.column_stack(
            [axis.inverse(t) for axis, t in zip(density.axes, data.rows.T, strict=True)]
        )
        heights = np.exp(density.logpdf(rows)) / data.space.scales.prod()
        order = np.argsort(heights)  # the densest on top
        x, y = (
            units.outward(column[order])
            for units, column in zip(data.space.units, rows.T, strict=True)
        )
        regions.draw_scatter(ax, x, y, heights[order])
    *levels, faintest = levels_holding(density, np.append(masses, max(0.99, masses.max(initial=0))))
    if masses.size:
        # Far tails and outliers may not squeeze the contours into a corner.
        shown = [(values >= faintest / 2).any(axis=1 - i).nonzero()[0] for i in range(2)]
        parts = [slice(max(at[0] - 1, 0), at[-1] + 2) for at in shown]
        x, y = (
            units.outward(axis[part])
            for units, axis, part in zip(data.space.units, axes, parts, strict=True)
        )
        labels = {level: f"{100 * mass:.3g}%" for level, mass in zip(levels, masses, strict=True)}
        regions.draw_contours(ax, x, y, values[tuple(parts)], labels, style)
    if data.space.names:
        ax.set_xlabel(str(data.space.names[0]), parse_math=False)
        ax.set_ylabel(str(data.space.names[1]), parse_math=False)
    return ax
