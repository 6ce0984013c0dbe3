"""Works out what the plots of modes show."""

import math
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from scipy.special import ndtri

from .._data.source import Source
from .._data.summary import Summary, join, with_steady_weights
from .._density.line_model import LineModel
from .._engine.compile import Floats, frozen
from .._engine.expansion import MEDIUM, Expansion
from .._modality.partition import Partition
from .._types import Name
from .canvas import COLOURS, INK, Canvas, add_legend, axes_or_current, colours, scale_for
from .estimate import draw_curve
from .ticks import set_axis
from .view import bars_on, view_of_models, view_of_modes

SIGN_COLOURS = {"falls": "#d55e00", "unsure": "#e4e0ec", "rises": "#0072b2"}
MAP_COLUMNS, MAP_ROWS = 400, 40
#: With fewer rows under the kernel, a slope is too far from normal to be judged.
FEWEST_ROWS = 5


def draw_modes(partition: Partition, ax: Axes | None, histogram: bool, name: Name = None) -> Canvas:
    model, ax = partition.model, axes_or_current(ax)
    canvas = Canvas(ax, view_of_modes(partition, scale_for(ax, "auto")))
    palette = colours(len(COLOURS))
    if (masses := bars_on(model, canvas.view)) is not None:
        own = partition.labels(masses[0]) * (model.fit.smooth_part is not None)
        canvas.bars(*masses, color=[palette[i % len(palette)] for i in own])
        canvas.finish(masses[1].max(), name)
        return canvas
    x, y, top = draw_curve(canvas, model, histogram, {"color": INK})
    labels, parts = partition.labels(x), partition.parts
    smooth = [i for i, part in enumerate(parts) if not part.atom]
    many = len(smooth) > len(palette)
    # A lone mode is placed on the linear axis, so it would lie beside the peak of the logs.
    marked = not (many or partition.flat or (len(smooth) == 1 and canvas.view.edge is not None))
    for i in sorted(smooth, key=lambda i: -parts[i].rows.total_weight):
        colour, inside = palette[0 if many else smooth.index(i)], labels == i
        touching = inside | np.append(False, inside[:-1])  # so that neighbours leave no seam
        canvas.fill(x, 0.0, y, where=touching.tolist(), color=colour, alpha=0.3)
        place = np.array([partition.ruler.shown(parts[i].location)]).clip(x[0], x[-1])
        if marked:
            canvas.peaks(place, np.minimum(np.interp(place, x, y), top), colour)
    canvas.finish(top, name)
    return canvas


def slope_signs(
    sample: Source, x: Floats, bandwidth: float, alpha: float, blocks: Summary
) -> Floats:
    """One row of SiZer (Chaudhuri and Marron, 1999): +1, -1, 0, or NaN where rows are too few."""
    means, weights, squares = map(frozen, (blocks.values, blocks.weights, blocks.squares))
    extent, workers = (means[0], means[-1]), sample.workers
    first = Expansion(means, weights, extent, bandwidth, MEDIUM, workers)
    # The squared kernel and its squared slope are narrower Gaussians and their derivatives.
    second = Expansion(means, squares, extent, bandwidth / math.sqrt(2), MEDIUM, workers)
    slope, height, noise = first.sums(x, 1), first.sums(x), second.sums(x)
    variance = (second.sums(x, 2) + noise) / 2 / math.sqrt(
        2 * math.pi
    ) - slope**2 / weights.sum() ** 2 * squares.sum()
    tests = max((x[-1] - x[0]) / (2.5 * bandwidth), 1)
    sure = slope**2 > ndtri(alpha / 2 / tests) ** 2 * variance
    enough = height**2 * math.sqrt(2 * math.pi) > FEWEST_ROWS * np.maximum(
        noise, 1e-6 * squares.min()
    )
    return np.where(enough, np.sign(slope) * sure, np.nan)


def draw_slope_map(model: LineModel, alpha: float, ax: Axes | None) -> Axes:
    sample, fit = model.source, model.fit
    sample.require_spread("it has no slopes", "use plot() to show its point mass")
    view = view_of_models([model], False)
    limits = view.low, view.high
    x, span = np.linspace(*limits, MAP_COLUMNS), limits[1] - limits[0]
    finest = min(max(2 * span / MAP_COLUMNS, 0.75 * (fit.resolution or 0)), span / 8)
    bandwidths, blocks = (
        np.geomspace(finest, span / 3, MAP_ROWS),
        with_steady_weights(
            sample.recording.bins if sample.recording.bins.size else sample.summary
        ),
    )
    if fit.density.periodic:
        period = fit.density.support[1] - fit.density.support[0]
        blocks = join(*(blocks.mapped(partial(np.add, turn * period)) for turn in (-1, 0, 1)))
    signs = np.array([slope_signs(sample, x, bandwidth, alpha, blocks) for bandwidth in bandwidths])
    ax, shades = axes_or_current(ax), ListedColormap(list(SIGN_COLOURS.values()))
    bandwidths = bandwidths * sample.units.scale
    ax.pcolormesh(view.shown(x), bandwidths, signs, cmap=shades, vmin=-1, vmax=1, rasterized=True)
    ax.set(yscale="log", ylabel="bandwidth", ylim=(bandwidths[0], bandwidths[-1]))
    set_axis(ax.xaxis, view)
    keys = [Patch(color=colour) for colour in SIGN_COLOURS.values()]
    keys.append(Patch(facecolor="white", edgecolor="0.7"))
    add_legend(ax, keys, [*SIGN_COLOURS, "too few rows"])
    return ax
