"""Several estimates on one axis: over each other, stacked, as a ridgeline or as violins."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from .._density.line_model import LineModel
from .._engine.compile import Floats
from .._types import Name
from .canvas import Canvas, Handle, Style, add_legend, colours, name_text
from .estimate import BAR_STYLE, draw_band, draw_errors, with_room
from .view import MOST_BARS, View, bars_on, ceiling, curve

#: More rows than this could not be told apart.
MOST_ROWS = 500
#: In a stack a point mass is a bump, whose sd is this share of the view.
BUMP = 0.006


class Layer(NamedTuple):
    name: Name
    model: LineModel
    colour: ColorType | None
    weight: float = 1.0


def layers_of(models: Mapping[Name, LineModel]) -> list[Layer]:
    return list(map(Layer, models, models.values(), colours(len(models))))


def shared_masses(layers: Sequence[Layer], view: View) -> tuple[Floats, Floats] | None:
    """The values and a row of probabilities for each layer, if all have few values in common."""
    found = [bars_on(layer.model, view) for layer in layers]
    if any(masses is None for masses in found):
        return None
    pairs = [
        (view.units.adopted(masses[0], layer.model.units), masses[1])
        for masses, layer in zip(found, layers, strict=True)
        if masses is not None
    ]
    places = np.unique(np.concatenate([own for own, _ in pairs]))
    if places.size > MOST_BARS + 1:
        return None
    return places, np.array(
        [np.bincount(places.searchsorted(own), p, places.size) for own, p in pairs]
    )


def _atoms(model: LineModel, view: View) -> tuple[Floats, Floats]:
    return view.units.adopted(model.density.jumps, model.units), np.array(model.fit.shares)


def _side_by_side(
    canvas: Canvas,
    layers: Sequence[Layer],
    places: Floats,
    rows: Floats,
    level: float | None,
    style: Style,
) -> tuple[list[Handle], float]:
    own, tops = {key: style[key] for key in BAR_STYLE if key in style}, []
    handles: list[Handle] = []
    for i, (layer, row) in enumerate(zip(layers, rows, strict=True)):
        heights, look = layer.weight * row, Style(color=layer.colour) | own
        handles.append(canvas.bars(places, heights, (i, len(layers)), **look))
        tops.append(draw_errors(canvas, layer.model, row, level) if level else heights.max())
    return handles, max(tops) * (1.3 if len(layers) > 1 else 1)  # a legend needs room


def draw_overlay(
    canvas: Canvas, layers: Sequence[Layer], fill: bool, level: float | None, style: Style
) -> tuple[list[Handle], float]:
    """Returns a handle for each layer, and the height to show."""
    view, top = canvas.view, 0.0
    if (masses := shared_masses(layers, view)) is not None:
        return _side_by_side(canvas, layers, *masses, level, style)
    handles: list[Handle] = []
    shade = style.get("alpha", 0.25)
    style = {key: value for key, value in style.items() if key != "alpha" or not fill}
    for layer in layers:
        x, y = curve(layer.model, view, 512)
        line = canvas.line(x, layer.weight * y, **{"color": layer.colour} | style)
        handles.append(line)
        colour, own_top = line.get_color(), ceiling(layer.model, view, y)
        if fill:
            canvas.fill(x, 0.0, layer.weight * y, color=colour, alpha=shade)
        if level and own_top:
            own_top = with_room(own_top, draw_band(canvas, layer.model, x, level, colour))
        if layer.model.fit.shares:
            places, shares = _atoms(layer.model, view)
            canvas.stems(places, layer.weight * shares, colour, labelled=len(layers) == 1)
        top = max(top, layer.weight * own_top)
    return handles, top


def _with_bumps(model: LineModel, view: View, x: Floats) -> Floats:
    (low, high), (places, shares) = view.ends, _atoms(model, view)
    shown, sd = view.holds(places), BUMP * (high - low)
    scores = (view.forward(x)[:, None] - view.forward(places[shown])) / sd
    width = math.sqrt(2 * math.pi) * sd * (view.units.scale if view.edge is None else 1)
    edges = np.concatenate([x[:1], x[1:] / 2 + x[:-1] / 2, x[-1:]])
    means = np.zeros(x.size)  # over cells, so that a narrow peak between two points still counts
    if (smooth := model.fit.smooth_part) is not None:
        masses = np.maximum(np.diff(smooth.cdf(model.units.adopted(edges, view.units))), 0)
        means = (1 - shares.sum()) * masses / view.widths(edges)
    return means + np.exp(-0.5 * scores**2) @ shares[shown] / width


def draw_stack(
    canvas: Canvas, layers: Sequence[Layer], as_shares: bool, fill: bool, style: Style
) -> tuple[list[Handle], float]:
    """The first layer is on top, as it is in the legend."""
    masses = shared_masses(layers, canvas.view)
    x = canvas.view.points(600) if masses is None else masses[0]
    rows = (
        np.array([_with_bumps(layer.model, canvas.view, x) for layer in layers])
        if masses is None
        else masses[1]
    )
    rows *= np.array([layer.weight for layer in layers])[:, None]
    if as_shares:
        rows /= np.maximum(rows.sum(axis=0), 1e-300)
    tops = rows[::-1].cumsum(axis=0)[::-1]
    handles: list[Handle] = []
    for layer, row, top in zip(layers, rows, tops, strict=True):
        own: Style = {"color": layer.colour, "alpha": 0.8 if fill else 1.0} | style
        if masses is not None:
            handles.append(canvas.bars(x, row, base=top - row, **own))
        elif fill:
            handles.append(canvas.fill(x, top - row, top, **own))
        else:
            handles.append(canvas.line(x, top, **own))
    return handles, float(tops.max())


def draw_rows(canvas: Canvas, layers: Sequence[Layer], violins: bool, style: Style) -> None:
    """A row for each layer, from the top down. Each is scaled to its own height."""
    view, ax, masses = canvas.view, canvas.ax, shared_masses(layers, canvas.view)
    reach = 0.45 if violins else 0.85 if masses is not None else 1.25
    colour = style.get("color", colours(1)[0])
    for row, layer in enumerate(layers):
        own = {"color": colour, "zorder": 2 + row / len(layers)} | style
        if masses is not None:
            sizes = masses[1][row] / masses[1].max() * reach
            shared = {key: own[key] for key in BAR_STYLE if key in own}
            canvas.bars(masses[0], -sizes * (1 + violins), base=row + sizes * violins, **shared)
            continue
        x, y = curve(layer.model, view, 400)
        y = np.minimum(y / (ceiling(layer.model, view, y) or 1), 1) * reach
        y *= min(1.0, 2 * (1 - sum(layer.model.fit.shares)))
        canvas.fill(x, row + y * violins, row - y, color=colour, alpha=0.3, zorder=own["zorder"])
        for side in (-1, 1) if violins else (-1,):
            visible = np.where(y > 0.004 * reach, row + side * y, np.nan)
            canvas.line(x, visible, **{"linewidth": 1.1} | own)
        for place, share in zip(*_atoms(layer.model, view), strict=True):
            if view.holds(place):
                ends = row + share * reach * np.array([violins, -1])
                canvas.line(np.full(2, place), ends, marker="D", markevery=[1], markersize=3, **own)
        if violins:
            quartiles = view.units.adopted(
                layer.model.ppf(np.array([0.25, 0.5, 0.75])), layer.model.units
            )
            marks = {"marker": "o", "markevery": [1], "markerfacecolor": "white", "markersize": 5}
            canvas.line(
                quartiles.clip(view.low, view.high),
                np.full(3, row),
                color="0.15",
                linewidth=2.5,
                zorder=4,
                **marks,
            )
    ax.set_ylim(len(layers) - (0.4 if violins else 0.85), -reach - 0.15)
    canvas.name_rows(ax.yaxis, [name_text(layer.name) for layer in layers])
    ax.grid(axis="y", color="0.5", alpha=0.25, linewidth=0.6)
    ax.set_axisbelow(True)


def draw_many(
    canvas: Canvas,
    models: Mapping[Name, LineModel],
    kind: str,
    names: tuple[Name, Name],
    level: float | None,
    style: Style,
) -> Axes:
    """`names` are those of the values and of the groups."""
    layers = layers_of(models)
    if kind == "overlay":
        handles, top = draw_overlay(canvas, layers, not level and len(layers) <= 4, level, style)
        add_legend(canvas.ax, handles, list(map(name_text, models)), names[1])
        return canvas.finish(top, names[0])
    draw_rows(canvas, layers, kind == "violin", style)
    canvas.finish(None, names[0])
    canvas.ax.set_ylabel("" if names[1] is None else name_text(names[1]), parse_math=False)
    return canvas.ax
