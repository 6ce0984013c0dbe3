"""Works out what the plots of fits show."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtr, ndtri

from .._auto.recipe import default_model
from .._data.matrix import Matrix
from .._data.source import Source
from .._density.line_model import LineModel
from .._engine.compile import Floats
from .._engine.mixtures import Parts
from .canvas import (
    COLOURS,
    INK,
    Canvas,
    Style,
    add_legend,
    axes_or_current,
    colours,
    declutter,
    name_text,
)
from .estimate import draw_estimate, draw_histogram, with_room
from .methods import line_canvas
from .ticks import set_height_axis
from .view import View, bars_on, drawable


class FamilyFit(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def adequate(self) -> bool: ...
    @property
    def distribution(self) -> Any: ...


def draw_fits(sample: Source, fits: Sequence[FamilyFit], ax: Axes | None, histogram: bool) -> Axes:
    model = default_model(sample)
    canvas = line_canvas(ax, model)
    bars = bars_on(model, canvas.view) is not None
    draw_estimate(canvas, model, None, histogram, style={"color": "0.75" if bars else INK})
    own = (
        canvas.ax.containers[-1]
        if bars
        else next(line for line in canvas.ax.lines if line.get_color() == INK)
    )
    return draw_over(canvas, model, fits, {"estimate": own})


def draw_over(canvas: Canvas, model: LineModel, fits: Sequence[FamilyFit], others: Style) -> Axes:
    """Add fits to the plot of a model; over bars, as the mass of one step."""
    view, ax, bars, keys = canvas.view, canvas.ax, bars_on(model, canvas.view), {}
    x, top = view.points(600) if bars is None else bars[0], ax.get_ylim()[1]
    step = np.diff(x).min() if x.size > 1 else 1.0
    values, stretch = (x - view.units.zero) * view.units.scale, view.stretch(x) * view.units.scale
    for fit, colour in zip(fits, itertools.cycle(COLOURS[4:0:-1])):
        if hasattr(fit.distribution, "pmf"):
            y = fit.distribution.pmf(np.rint(values)) * (stretch if bars is None else 1)
        elif bars is None:
            y = fit.distribution.pdf(values) * stretch
        else:
            y = np.diff(fit.distribution.cdf(values + step * np.array([[-0.5], [0.5]])), axis=0)[0]
        style = {"color": colour, "linestyle": "--", "marker": "" if bars is None else "."}
        keys[fit.name if fit.adequate else f"{fit.name} (inadequate)"] = canvas.line(x, y, **style)
        ax.set_ylim(0, max(ax.get_ylim()[1], min(1.05 * np.nanmax(y), 1.5 * top)))
    add_legend(ax, list((keys | others).values()), list(keys | others))
    declutter(ax)
    return ax


def draw_quantiles(sample: Source, fit: FamilyFit | None, ax: Axes | None) -> Axes:
    """Against a fit, or if that is None against a normal of the same mean and sd."""
    size = sample.summary.effective_size
    levels = (
        (np.arange(round(size)) + 0.5) / round(size)
        if size <= 200
        else ndtr(np.linspace(1, -1, 200) * ndtri(0.5 / size))
    )
    nodes = sample.summary.cumulative[1:-1].searchsorted(levels)
    found = (sample.summary.values[nodes] - sample.units.zero) * sample.units.scale
    ax = axes_or_current(ax)
    normal = (
        sample.summary.mean - sample.units.zero + sample.summary.sd * ndtri(levels)
    ) * sample.units.scale
    expected = fit.distribution.ppf(levels) if fit else normal
    ax.plot(expected, found, ".", markersize=4)
    middle = float(np.median(found))
    ax.axline((middle, middle), slope=1, color="0.4", linewidth=0.8)
    for axis in (ax.xaxis, ax.yaxis):
        set_height_axis(axis)
    ax.set(xlabel=f"{fit.name if fit else 'normal'} quantiles", ylabel="data quantiles")
    return ax


def draw_mixture(
    data: Matrix,
    components: Parts,
    component_logs: Callable[[Floats], Floats],
    ax: Axes | None,
    histogram: bool,
) -> Axes:
    if data.dimensions > 2:
        raise ValueError(f"a plot needs one or two dimensions, but the data have {data.dimensions}")
    ax, means = axes_or_current(ax), components.means
    palette = colours(len(means))
    if data.dimensions == 2:
        angles = np.linspace(0, 2 * np.pi, 100)
        circle = math.sqrt(-2 * math.log(0.05)) * np.array([np.cos(angles), np.sin(angles)])  # 95%
        shapes = [
            data.rows[:: 1 + data.size // 5000].T,
            *(means[:, :, None] + np.linalg.cholesky(components.covariances) @ circle),
        ]
        for i, shape in enumerate(shapes):
            x, y = (
                drawable(units.outward(row))
                for units, row in zip(data.space.units, shape, strict=True)
            )
            ax.plot(x, y, "-" if i else ".", color=palette[i - 1] if i else "0.7", markersize=2)
        for axis, name in zip((ax.xaxis, ax.yaxis), data.space.names or (), strict=False):
            axis.set_label_text(name_text(name), parse_math=False)
        return ax
    sample, sds = data.column(0), np.sqrt(components.covariances[:, 0])
    x = np.unique(means + sds * np.linspace(-3.5, 3.5, 200))
    heights = np.exp(component_logs(x[:, None])) / sample.units.scale
    canvas, top = Canvas(ax, View(sample.units, x[0], x[-1])), heights.sum(axis=0).max()
    if histogram:
        top = with_room(top, draw_histogram(canvas, sample))
    for part, colour in zip(heights, palette, strict=True):
        canvas.line(x, part, linestyle="--", linewidth=1, color=colour)
    canvas.line(x, heights.sum(axis=0), color=INK)
    return canvas.finish(top, data.space.names and data.space.names[0])
