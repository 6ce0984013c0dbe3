"""`kdeplot`, with seaborn's arguments."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.typing import ColorType

from .._data.options import as_count, as_real, check_choice, check_flag
from .._data.units import PLAIN
from .._density.settings import Options, as_interval
from .._engine.compile import Floats
from .._types import ArrayLike, Name
from .canvas import (
    Canvas,
    Handle,
    Style,
    add_legend,
    axes_or_current,
    colours,
    declutter,
    name_text,
    scale_for,
)
from .hues import fit_hues
from .joint import draw_contours, frame
from .many import Layer, draw_overlay, draw_stack
from .surface import Surface, emptiest_corner, levels_of, views_of
from .view import LogScale, View, view_of_models

#: The Matplotlib keywords that are passed on.
STYLES = (
    "alpha",
    "cmap",
    "label",
    "linestyle",
    "linestyles",
    "linewidth",
    "linewidths",
    "ls",
    "lw",
    "zorder",
)
#: What to do instead of passing seaborn's other arguments.
INSTEAD = {
    "bw_method": "the bandwidth is chosen for you, and bw_adjust scales it",
    "cut": "edges are found for you, and clip limits the curve",
    "gridsize": "the grid follows the curve",
    "cumulative": "draw KDE(x).cdf instead",
    "cbar": 'use KDE(...).plot(kind="heatmap")',
}


def _palette(palette: Any, names: Sequence[Name]) -> list[ColorType]:
    if palette is None:
        return colours(len(names))
    if isinstance(palette, Mapping):
        if missing := [name for name in names if name not in palette]:
            raise ValueError(f"palette has no colour for {missing[0]!r}; add one")
        return [palette[name] for name in names]
    if isinstance(palette, str):
        if palette not in matplotlib.colormaps:
            raise ValueError(
                f"palette={palette!r} is no Matplotlib colormap; pass one, or a list of colours"
            )
        palette = matplotlib.colormaps[palette]
    if callable(palette):
        listed = palette.N <= 20  # its colours are meant to be used in turn
        places = (
            np.arange(len(names)) % palette.N if listed else np.linspace(0, 1, len(names) + 2)[1:-1]
        )
        return list(map(tuple, palette(places)))
    if not len(palette) or not all(map(is_color_like, palette)):
        raise ValueError(
            f"palette must be a colormap, or a list or dict of colours; got {palette!r}"
        )
    return [palette[i % len(palette)] for i in range(len(names))]


def _log_scale(ax: Axes, option: object, vertical: bool) -> tuple[LogScale, float]:
    """Whether to take logs, and to which base."""
    if option is None or isinstance(option, bool | np.bool_):
        return scale_for(ax, "auto" if option is None else option, vertical), 10.0
    return True, as_real(option, "log_scale, if not True or False,", 1.01)


def _clipped(view: View, clip: object, base: float) -> View:
    if clip is None:
        return replace(view, base=base)
    low, high = as_interval(view.units, clip, "clip", (-np.inf, np.inf))
    if not max(low, view.low) < min(high, view.high):
        raise ValueError(f"clip={clip!r} leaves out all of the data; pass a wider one")
    return replace(view, low=max(low, view.low), high=min(high, view.high), base=base)


def _shares_above(levels: object, thresh: float) -> Floats:
    if isinstance(levels, numbers.Integral):
        return (
            1 - np.linspace(as_real(thresh, "thresh", 0, 1), 1, as_count(levels, "levels", 2))[:-1]
        )
    shares = PLAIN.inward(levels, "levels").ravel()
    if not (shares.size and ((shares >= 0) & (shares <= 1)).all() and shares.min() < 1):
        raise ValueError(f"levels must be a count, or shares from 0 to 1; got {levels!r}")
    return 1 - shares[shares < 1]


def _curves(
    ax: Axes,
    layers: list[Layer],
    name: Name,
    vertical: bool,
    multiple: str,
    fill: bool,
    log_scale: object,
    clip: object,
    style: Style,
) -> Sequence[Handle]:
    logs, base = _log_scale(
        ax, log_scale[vertical] if isinstance(log_scale, tuple | list) else log_scale, vertical
    )
    canvas = Canvas(
        ax, _clipped(view_of_models([layer.model for layer in layers], logs), clip, base), vertical
    )
    if multiple == "layer":
        handles, top = draw_overlay(canvas, layers, fill, None, style)
    else:
        handles, top = draw_stack(canvas, layers, multiple == "fill", fill, style)
    if multiple == "fill":
        top = 1.0
        (ax.set_xlabel if vertical else ax.set_ylabel)("share")
        ax.margins(0)
    canvas.finish(top, name, 1.0 if multiple == "fill" else 1.08)
    return handles


def _contours(
    ax: Axes,
    layers: list[Any],
    names: list[Name],
    shares: Floats,
    common: bool,
    fill: bool,
    log_scale: object,
    clip: Any,
    style: Style,
) -> tuple[Sequence[Handle], str]:
    options = log_scale if isinstance(log_scale, tuple | list) else (log_scale, log_scale)
    logs, bases = zip(*(_log_scale(ax, options[i], bool(i)) for i in range(2)), strict=True)
    clips = clip if clip is not None and any(map(np.iterable, clip)) else (clip, clip)
    views = list(map(_clipped, views_of([layer.model for layer in layers], logs), clips, bases))
    surfaces = [
        Surface(views, Surface.of(layer.model, views).masses * layer.weight) for layer in layers
    ]
    plural = {
        "linewidth": "linewidths",
        "lw": "linewidths",
        "linestyle": "linestyles",
        "ls": "linestyles",
    }
    style = {plural.get(key, key): value for key, value in style.items()}
    label, handles = style.pop("label", None), []
    for layer, surface in zip(layers, surfaces, strict=True):
        handles.append(ax.plot([], [], color=layer.colour, label=label)[0])
        heights = levels_of(surfaces if common else [surface], shares)
        if (heights := heights[heights < surface.heights.max()]).size:
            draw_contours(
                ax,
                surface,
                heights,
                fill,
                handles[-1].get_color(),
                style,
                0.85 / len(layers) ** 0.3,
            )
    frame(ax, views, names)
    return handles, emptiest_corner(surfaces)


def kdeplot(
    data: ArrayLike | Mapping[Any, ArrayLike | Sequence[object]] | None = None,
    *,
    x: Name | ArrayLike = None,
    y: Name | ArrayLike = None,
    hue: Name | ArrayLike = None,
    weights: Name | ArrayLike = None,
    palette: str | Sequence[ColorType] | Mapping[Any, ColorType] | None = None,
    hue_order: Iterable[Name] | None = None,
    color: ColorType | None = None,
    fill: bool | None = None,
    multiple: Literal["layer", "stack", "fill"] = "layer",
    common_norm: bool = True,
    log_scale: bool | float | tuple[bool | float, bool | float] | None = None,
    levels: int | Sequence[float] = 10,
    thresh: float = 0.05,
    bw_adjust: float = 1.0,
    clip: Sequence[object] | None = None,
    legend: bool = True,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw densities as `seaborn.kdeplot` does, from the automatic estimate.

    Rows with a missing value are left out. A few discrete values are drawn as bars, and a point
    mass as a stem.

    Parameters
    ----------
    data : data frame, dict or list of columns, or array, optional
        Without `x` and `y`, each of its columns of numbers is drawn.
    x, y : column name or array-like, optional
        One of them gives curves along that axis, and both give contours.
    hue : column name or array-like, optional
        Groups the rows, with a colour for each.
    weights : column name or array-like, optional
        Relative weights of the rows.
    palette : Matplotlib colormap or its name, or list or dict of colours, optional
        The colours of the groups. The default is safe for colour-blind readers.
    hue_order : list, optional
        The groups to draw, in order.
    color : colour, optional
        The colour when there are no groups.
    fill : bool, optional
        Fill under curves or between contours; by default, only when curves are stacked.
    multiple : {"layer", "stack", "fill"}
        Lay curves over each other, stack them, or stack each group's share.
    common_norm : bool
        Scale each group by its share of the rows, so that all together have an area of 1.
    log_scale : bool, number or pair, optional
        Use a log axis, to this base, and draw the density of the logs. By default that is done
        for strongly skewed data.
    levels : int or sequence of float
        The number of contours, or the share of the mass that lies below each.
    thresh : float
        The share below the lowest contour, if `levels` is a number.
    bw_adjust : float
        Multiplies the smoothing.
    clip : (low, high), or one for each axis, optional
        Draw nothing outside these limits.
    legend : bool
        Name the groups.
    ax : matplotlib.axes.Axes, optional
        By default the current axes.
    **style
        `alpha`, `label`, `linestyle`, `linewidth` or `zorder`; for contours also `cmap`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    for name in style.keys() - set(STYLES):
        remedy = INSTEAD.get(name, "see help(fastkde.kdeplot) for those that it has")
        raise TypeError(f"kdeplot has no argument {name!r}; {remedy}")
    check_choice(multiple, "multiple", ("layer", "stack", "fill"))
    for flag, option in ((common_norm, "common_norm"), (legend, "legend"), (fill or False, "fill")):
        check_flag(flag, option)
    options = Options(adjust=as_real(bw_adjust, "bw_adjust", 1e-3, 1e3))
    variables = {"x": x, "y": y, "hue": hue, "weights": weights}
    order, models, shares, titles = fit_hues(data, variables, hue_order, options)
    ax, grouped = axes_or_current(ax), hue is not None or len(order) > 1
    shades = dict(zip(order, _palette(palette, order) if grouped else [color], strict=True))
    layers = [
        Layer(name, model, shades[name], shares[name] if common_norm else 1.0)
        for name, model in models.items()
    ]
    names = [titles[axis] for axis in "xy" if axis in titles]
    names = names or [order[0] if not grouped and isinstance(order[0], str) else None]
    filled = multiple != "layer" if fill is None else fill
    if len(names) == 2:
        if multiple != "layer":
            raise ValueError('multiple must be "layer" for contours; leave it out, or leave out y')
        handles, place = _contours(
            ax,
            layers,
            names,
            _shares_above(levels, thresh),
            common_norm,
            filled,
            log_scale,
            clip,
            style,
        )
    else:
        vertical = x is None and y is not None
        place = "best"
        handles = _curves(ax, layers, names[0], vertical, multiple, filled, log_scale, clip, style)
    if legend and grouped:
        add_legend(ax, handles, list(map(name_text, models)), titles.get("hue"), place)
        declutter(ax)
    return ax
