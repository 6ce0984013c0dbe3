"""The plot of a table's modes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from .._data.printing import share_text
from .._data.space import Space
from .._engine.compile import Floats, Ints
from .canvas import INK, add_legend, axes_or_current, colours
from .joint import frame
from .view import View

MOST_KEYS = 12


def framing(space: Space, edges: Sequence[float | None], ends: Floats) -> list[View]:
    """A view of each column from its first end to its second, with a margin."""
    views = []
    for units, edge, (low, high) in zip(space.units, edges, ends.T, strict=True):
        tight = View(units, low, high, edge)
        first, last = tight.ends
        margin = 0.05 * (last - first) or 0.5
        low, high = tight.inverse(np.array([first - margin, last + margin]))
        views.append(View(units, low, high, edge))
    return views


def draw_populations(
    ax: Axes | None,
    space: Space,
    edges: Sequence[float | None],
    rows: Floats,
    labels: Ints,
    peaks: Floats,
    shares: Sequence[float],
) -> Axes:
    """Rows of two columns in the colour of their mode. A column with an edge has a log axis."""
    ax, palette = axes_or_current(ax), to_rgba_array(colours(len(shares)))
    bulk = np.vstack([np.quantile(rows, [0.001, 0.999], axis=0), peaks])
    views = framing(space, edges, np.array([bulk.min(axis=0), bulk.max(axis=0)]))
    order = np.argsort(labels, kind="stable")  # the rarest on top
    x, y = (view.shown(column[order]) for view, column in zip(views, rows.T, strict=True))
    size = np.clip(500 / np.sqrt(len(rows)), 3, 20)
    ax.scatter(x, y, size, palette[labels[order]], alpha=0.6, linewidths=0, rasterized=True)
    x, y = (view.shown(column) for view, column in zip(views, peaks.T, strict=True))
    ax.scatter(x, y, 70, INK, marker="X", edgecolors="white", linewidths=0.8)
    frame(ax, views, space.names)
    keys = [Line2D([], [], marker="o", linestyle="", color=c) for c in palette[:MOST_KEYS]]
    names = [f"{k}: {share_text(share)}" for k, share in enumerate(shares[:MOST_KEYS])]
    add_legend(ax, keys, names, "mode")
    return ax
