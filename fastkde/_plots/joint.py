"""Works out what the plot of a joint estimate shows."""

from typing import TYPE_CHECKING

import numpy as np

from .._density.joint.peaks import levels_holding
from .._density.model import TableModel
from .._engine.compile import Floats
from . import curves, regions
from .curves import Style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_joint(
    model: TableModel, ax: "Axes | None", masses: Floats, scatter: bool, style: Style
) -> "Axes":
    space = model.space
    if space.dimensions != 2:
        raise ValueError(
            f"a plot needs two dimensions, but the data have {space.dimensions}; "
            "take a marginal first"
        )
    ax = curves.axes_or_new(ax)
    axes, values = model.default_grid()
    if scatter:
        rows = model.rows
        heights = np.exp(model.logpdf(rows)) / space.scales.prod()
        order = np.argsort(heights)  # the densest on top
        x, y = (
            units.outward(column[order]) for units, column in zip(space.units, rows.T, strict=True)
        )
        regions.draw_scatter(ax, x, y, heights[order])
    *levels, faintest = levels_holding(model, np.append(masses, max(0.99, masses.max(initial=0))))
    if masses.size:
        # Far tails and outliers may not squeeze the contours into a corner.
        shown = [(values >= faintest / 2).any(axis=1 - i).nonzero()[0] for i in range(2)]
        ends = np.quantile(model.rows, [0.002, 0.998], axis=0)
        for i, (low, high) in enumerate(
            ends.T
        ):  # the spike of a point mass is high however far out
            near = abs(axes[i][shown[i]] - (low + high) / 2) < 0.75 * (high - low)
            shown[i] = shown[i][near] if near.sum() > 1 and len(model.rows) >= 500 else shown[i]
        parts = [slice(max(at[0] - 1, 0), at[-1] + 2) for at in shown]
        x, y = (
            units.outward(axis[part])
            for units, axis, part in zip(space.units, axes, parts, strict=True)
        )
        labels = {level: f"{100 * mass:.3g}%" for level, mass in zip(levels, masses, strict=True)}
        regions.draw_contours(ax, x, y, values[tuple(parts)], labels, style)
    if space.names:
        ax.set_xlabel(str(space.names[0]), parse_math=False)
        ax.set_ylabel(str(space.names[1]), parse_math=False)
    return ax
