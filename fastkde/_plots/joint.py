"""The plots of a joint estimate."""

import itertools
from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.colors import LogNorm, to_rgba
from matplotlib.typing import ColorType

from .._data.categories import Category
from .._density.line_model import LineModel
from .._density.model import TableModel
from .._engine.compile import Floats
from .._types import Name
from .canvas import Canvas, Style, add_legend, colours, name_text
from .estimate import draw_estimate
from .surface import CELLS, Surface, emptiest_corner, levels_of, views_of
from .ticks import set_axis, set_height_axis
from .view import LogScale, View

#: The share of the mass that a heat map colours.
HEAT_MASS = 0.998
#: A corner plot of more columns could not be read.
MOST_COLUMNS = 10
LETTERS_PER_INCH = 13
MOST_DOTS = 50_000


def draw_contours(
    ax: Axes,
    surface: Surface,
    levels: Floats,
    filled: bool,
    colour: ColorType,
    style: Style,
    deepest: float = 0.85,
) -> Sequence[Artist]:
    """Returns a key for each distinct level, from the lowest up."""
    levels, heights = np.unique(levels), surface.heights
    x, y = surface.coordinates()
    own_colours = "cmap" in style or "colors" in style
    if not filled:
        style = (
            {"linewidths": np.linspace(0.7, 1.6, levels.size)}
            | ({} if own_colours else {"colors": [colour]})
            | style
        )
        return ax.contour(x, y, heights, levels, **style).legend_elements()[0]
    shades = [to_rgba(colour, alpha) for alpha in np.linspace(0.2, 1, levels.size) * deepest]
    ends = np.append(levels, 1.01 * max(heights.max(), levels[-1]))
    style = ({} if own_colours else {"colors": shades}) | style
    return ax.contourf(x, y, heights, ends, **style).legend_elements()[0]


def _draw_heat_map(ax: Axes, surface: Surface, style: Style) -> Collection:
    heights, (x, y) = surface.heights, surface.coordinates(False)
    least = max(float(levels_of([surface], np.array([HEAT_MASS]))[0]), 1e-5 * heights.max())
    style = Style(norm=LogNorm(least, max(heights.max(), 10 * least)), rasterized=True) | style
    return ax.pcolormesh(x, y, np.ma.masked_less(heights, least), **style)


def _draw_scatter(ax: Axes, model: TableModel, views: Sequence[View], style: Style) -> Collection:
    rows = model.rows
    rows = rows[:: 1 + len(rows) // MOST_DOTS]
    heights = np.exp(model.logpdf(rows))
    for view, column in zip(views, rows.T, strict=True):
        heights *= view.stretch(column)
    order = np.argsort(heights)  # the densest on top
    x, y = (view.shown(column[order]) for view, column in zip(views, rows.T, strict=True))
    positive = heights[heights > 0]
    low, high = np.quantile(positive, [0.01, 0.99]) if positive.size else (1.0, 1.0)
    own = {"s": np.clip(400 / np.sqrt(len(rows)), 1.5, 20), "linewidths": 0, "rasterized": True}
    own["norm"] = LogNorm(low, max(high, 10 * low))
    return ax.scatter(x, y, c=heights[order], **own | style)


def frame(ax: Axes, views: Sequence[View], names: Sequence[Name] | None) -> None:
    x, y = (view.shown(np.array([view.low, view.high])) for view in views)
    ax.set_xlim(*x, auto=None)
    ax.set_ylim(*y, auto=None)
    for i, (axis, view) in enumerate(zip((ax.xaxis, ax.yaxis), views, strict=True)):
        set_axis(axis, view)
        if names and names[i] is not None and not axis.get_label_text():
            axis.set_label_text(name_text(names[i], 60), parse_math=False)


def draw_pair(
    ax: Axes,
    model: TableModel,
    views: Sequence[View],
    kind: str,
    masses: Floats,
    scatter: bool,
    style: Style,
    keyed: bool = True,
) -> Axes:
    surface, coloured = Surface.of(model, views, CELLS if keyed else CELLS // 2), None
    if kind == "heatmap":
        coloured = _draw_heat_map(ax, surface, style)
    elif scatter or kind == "scatter":
        coloured = _draw_scatter(ax, model, views, style if kind == "scatter" else {})
    if kind in ("filled", "contour") and masses.size:
        levels = levels_of([surface], masses)
        colour = "0.15" if scatter else colours(1)[0]
        keys = draw_contours(ax, surface, levels, kind == "filled", colour, style)
        named = dict(zip(levels.tolist(), masses.tolist(), strict=True))
        if keyed and "colors" not in style and keys:
            names = [f"{100 * named[level]:.3g}%" for level in sorted(named)]
            add_legend(ax, keys[::-1], names[::-1], "share inside", emptiest_corner([surface]))
    if coloured is not None and keyed:
        logs = any(view.edge is not None for view in views)
        bar = ax.figure.colorbar(
            coloured, ax=ax, label="density of the logs" if logs else "density"
        )
        if isinstance(coloured.norm, LogNorm):
            set_height_axis(bar.ax.yaxis, logs=True)
    frame(ax, views, model.space.names)
    return ax


def draw_corner(
    ax: Axes, model: TableModel, kind: str, masses: Floats, log_scale: LogScale, style: Style
) -> Axes:
    """Each column on the diagonal and each pair below it, as insets of `ax`. Text is left out."""
    space = model.space
    kept = [i for i, units in enumerate(space.units) if not isinstance(units, Category)]
    if not 2 <= len(kept) <= MOST_COLUMNS:
        raise ValueError(
            f"a plot needs from 2 to {MOST_COLUMNS} columns of numbers, but the data have "
            f"{len(kept)}; take a marginal first, or use each(data, by=...) to draw groups"
        )
    names = [f"column {i}" if space.names is None else space.names[i] for i in kept]
    views = views_of([cast(TableModel, model.marginal(kept))], [log_scale] * len(kept))
    size = 1 / len(kept)
    inches = np.divide(ax.get_window_extent().size, ax.figure.dpi) * size
    letters = np.maximum(inches * LETTERS_PER_INCH, 4).astype(int)
    ax.set_axis_off()
    for column, row in itertools.combinations_with_replacement(range(len(kept)), 2):
        panel = ax.inset_axes((column * size, 1 - (row + 1) * size, 0.9 * size, 0.9 * size))
        panel.tick_params(labelsize="small")
        if column == row:
            line = cast(LineModel, model.marginal([kept[row]]))
            draw_estimate(
                Canvas(panel, views[row]), line, names[row], style={"color": colours(1)[0]}
            )
            for label in list(panel.texts):
                label.remove()
            if not panel.containers:
                panel.set_xlim(*views[row].shown(np.array([views[row].low, views[row].high])))
            panel.yaxis.set_visible(False)
            panel.spines[["left", "top", "right"]].set_visible(False)
        else:
            pair = cast(TableModel, model.marginal([kept[column], kept[row]]))
            draw_pair(panel, pair, [views[column], views[row]], kind, masses, False, style, False)
        bottom, left = row == len(kept) - 1, column == 0
        panel.tick_params(labelbottom=bottom, labelleft=left)
        panel.set_xlabel(
            name_text(names[column], letters[0]) * bottom, parse_math=False, size="small"
        )
        panel.set_ylabel(name_text(names[row], letters[1]) * left, parse_math=False, size="small")
        panel.xaxis.get_offset_text().set_visible(bottom)
        panel.yaxis.get_offset_text().set_visible(False)
    return ax
