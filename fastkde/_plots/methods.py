"""Checks the options of the `plot` methods of estimates, and chooses the picture."""

from collections.abc import Mapping
from typing import cast

import numpy as np
from matplotlib.axes import Axes

from .._data.categories import Category
from .._data.options import as_fraction, check_choice, check_flag
from .._data.units import PLAIN
from .._density.line_model import LineModel
from .._density.model import Model, TableModel
from .._types import Name
from .canvas import Canvas, Style, axes_or_current, scale_for
from .estimate import draw_estimate
from .joint import draw_corner, draw_pair
from .many import MOST_ROWS, draw_many
from .surface import views_of
from .view import View, view_of_models

#: More curves than this are hard to follow when they lie over each other.
MOST_OVERLAID = 5


def axes_of_size(ax: Axes | None, width: float, height: float) -> Axes:
    """The given or current axes; a figure that is still empty first grows to this many inches."""
    if ax is None:
        import matplotlib.pyplot as plt

        if not (figure := plt.gcf()).axes:
            figure.set_size_inches(np.maximum(figure.get_size_inches(), (width, height)))
            figure.set_layout_engine(figure.get_layout_engine() or "tight")
    return axes_or_current(ax)


def band_level(band: object) -> float | None:
    if isinstance(band, bool | np.bool_):
        return 0.95 if band else None
    return as_fraction(band, "band, if not True or False,")


def line_canvas(ax: Axes | None, model: LineModel, log_scale: object = "auto") -> Canvas:
    ax = axes_or_current(ax)
    if isinstance(model.units, Category):
        return Canvas(ax, View(model.units, 0.0, 1.0))
    return Canvas(ax, view_of_models([model], scale_for(ax, log_scale)))


def plot_model(
    model: Model,
    name: Name,
    ax: Axes | None,
    histogram: bool,
    peaks: bool,
    band: object,
    kind: str,
    masses: object,
    scatter: bool,
    log_scale: object,
    style: Style,
) -> Axes:
    for flag, option in ((histogram, "histogram"), (peaks, "peaks"), (scatter, "scatter")):
        check_flag(flag, option)
    check_choice(kind, "kind", ("auto", "filled", "contour", "heatmap", "scatter"))
    level = band_level(band)
    if isinstance(model, LineModel):
        if scatter or masses is not None or kind != "auto":
            raise ValueError(
                "kind, scatter and masses need two columns; for one, pass histogram=True"
            )
        return draw_estimate(
            line_canvas(ax, model, log_scale), model, name, histogram, peaks, level, style
        )
    if histogram or level or not peaks:
        raise ValueError("histogram, band and peaks need one column; for two, pass scatter=True")
    given = [0.5, 0.8, 0.95] if masses is None else PLAIN.inward(masses, "masses").ravel().tolist()
    shares = np.array(sorted({as_fraction(mass, "masses") for mass in given}))
    table, count = cast(TableModel, model), len(model.axes)
    if kind == "auto":  # lines let other layers show through
        kind = "contour" if scatter or style or (ax is not None and ax.has_data()) else "filled"
    if count > 2 or any(isinstance(units, Category) for units in model.space.units):
        ax = axes_of_size(ax, 1 + 1.7 * count, 1 + 1.6 * count)
        return draw_corner(
            ax, table, "scatter" if scatter else kind, shares, scale_for(ax, log_scale), style
        )
    ax = axes_or_current(ax)
    views = views_of([table], [scale_for(ax, log_scale, vertical) for vertical in (False, True)])
    return draw_pair(ax, table, views, kind, shares, scatter, style)


def plot_many(
    models: Mapping[Name, LineModel],
    names: tuple[Name, Name],
    ax: Axes | None,
    kind: str,
    band: object,
    log_scale: object,
    style: Style,
) -> Axes:
    check_choice(kind, "kind", ("auto", "overlay", "ridgeline", "violin"))
    if len(models) > MOST_ROWS:
        raise ValueError(
            f"a plot shows at most {MOST_ROWS} parts; pass fewer columns or groups to each"
        )
    level = band_level(band)
    if kind == "auto":
        kind = "overlay" if level or len(models) <= MOST_OVERLAID else "ridgeline"
    if level and kind != "overlay":
        raise ValueError('band needs kind="overlay"; leave out one or the other')
    ax = axes_of_size(ax, 0, 0 if kind == "overlay" else min(1 + 0.25 * len(models), 40))
    canvas = Canvas(ax, view_of_models(list(models.values()), scale_for(ax, log_scale)))
    return draw_many(canvas, models, kind, names, level, style)
