"""The plot of one estimate."""

import math

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from .._auto.band import smooth_band
from .._data.printing import share_text
from .._data.source import Source
from .._density.extrema import maxima
from .._density.line_model import LineModel
from .._engine.compile import ABSENT, Floats
from .._types import Name
from .canvas import MOST_LABELS, Canvas, Style
from .view import View, bars_on, ceiling, curve

#: Ripples below this share of the top get no label.
LEAST_PROMINENCE = 0.04
#: Nor does a plateau, whose top is under this many times its usual height.
FLAT = 1.12
#: A tail that is left out of the view is noted from this share.
NOTED = 0.005
#: The keywords of a line that also suit bars.
BAR_STYLE = ("color", "alpha", "label", "zorder")


def with_room(top: float, backdrop: float) -> float:
    """The height to show. A histogram or a band may raise it, but not so as to dwarf the curve."""
    return max(top, min(backdrop, 1.5 * top))


def histogram_of(sample: Source, view: View, atoms: Floats = ABSENT) -> tuple[Floats, Floats]:
    """Without the point masses; on rounded data, a whole number of steps a bar."""
    count = int(np.clip(3.5 * sample.recording.effective_size ** (1 / 3), 5, 80))
    edges = view.points(count + 1)
    if sample.recording.pieces is not None:
        edges = np.append(sample.blocks.lows, sample.high)
    elif step := sample.recording.heap_step or sample.recording.resolution:
        common = sample.summary.lows[np.argmax(sample.summary.counts)] - 0.4999 * step
        if view.edge is None:
            stride = step * max(round((edges[1] - edges[0]) / step), 1)
            edges = np.arange(edges[0] - step / 2, edges[-1] + stride, stride)
        edges = np.unique(common + step * np.floor((edges - common) / step + 0.5 + 1e-6))
    edges = edges[edges > view.edge] if view.edge is not None else edges
    if edges.size < 2:
        edges = np.array([view.low, view.high])
    sums = sample.sums_between(edges)[0]
    total = sums.sum()
    if atoms.size:
        points = sample.points
        on_atoms = np.isin(points.values, atoms)
        shares = points.weights[on_atoms] if points.weights.size else np.ones(on_atoms.sum())
        cells = edges.searchsorted(points.values[on_atoms])
        sums -= np.bincount(cells, shares, sums.size) * (total / points.total_weight)
    heights = np.maximum(sums[1:-1], 0) / total / view.widths(edges)
    shown = (edges[1:] > view.low) & (edges[:-1] < view.high)
    if sample.censored:  # an open end has no bar
        low, high = sample.recording.closed_bins.extent
        shown &= (edges[1:] > low) & (edges[:-1] < high)
    return np.append(edges[:-1][shown], edges[1:][shown][-1:]).clip(view.low, view.high), heights[
        shown
    ]


def draw_histogram(canvas: Canvas, sample: Source, atoms: Floats = ABSENT) -> float:
    """Returns its height."""
    edges, heights = histogram_of(sample, canvas.view, atoms)
    if not heights.size:
        return 0.0
    canvas.histogram(edges, heights)
    return float(heights.max())


def draw_curve(
    canvas: Canvas, model: LineModel, histogram: bool, style: Style
) -> tuple[Floats, Floats, float]:
    """The curve and the point masses. Returns its points, and the height to show."""
    view, fit = canvas.view, model.fit
    x, y = curve(model, view)
    colour, top = canvas.line(x, y, **style).get_color(), ceiling(model, view, y)
    if histogram:
        top = with_room(top, draw_histogram(canvas, model.source, fit.density.jumps))
    if fit.shares:
        canvas.stems(fit.density.jumps, np.array(fit.shares), colour, surplus=fit.surplus)
    if fit.smooth_part is not None and not fit.smooth_part.periodic:
        below, up_to = fit.smooth_part.cdf(np.array([view.low, view.high]))
        for above, share in enumerate(np.array([below, 1 - up_to]) * (1 - sum(fit.shares))):
            if share >= NOTED:
                canvas.note(f"{share_text(share)} beyond", bool(above), 0.3)
    return x, y, top


def draw_band(canvas: Canvas, model: LineModel, x: Floats, level: float, colour: object) -> float:
    view = canvas.view
    limits = smooth_band(model, model.units.adopted(x, view.units), level)
    low, high = (limit * view.stretch(x) * view.units.scale / model.units.scale for limit in limits)
    canvas.fill(x, low, high, color=colour, alpha=0.22)
    return float(high.max())


def draw_errors(canvas: Canvas, model: LineModel, shares: Floats, level: float) -> float:
    """For bars. The arcsine of the root of a share has an sd of 1 / sqrt(4 n)."""
    error = ndtri((1 + level) / 2) / math.sqrt(4 * model.source.summary.effective_size)
    angles = np.arcsin(np.sqrt(shares)) + np.array([[-error], [error]])
    low, high = np.sin(angles.clip(0, math.pi / 2)) ** 2
    canvas.whiskers(low, high)
    return float(high.max())


def draw_estimate(
    canvas: Canvas,
    model: LineModel,
    name: Name,
    histogram: bool = False,
    peaks: bool = False,
    level: float | None = None,
    style: Style | None = None,
) -> Axes:
    style = style or {}
    if (masses := bars_on(model, canvas.view)) is not None:
        canvas.bars(*masses, **{key: style[key] for key in BAR_STYLE if key in style})
        top = draw_errors(canvas, model, masses[1], level) if level else masses[1].max()
        return canvas.finish(top, name)
    first = len(canvas.ax.lines)
    x, y, top = draw_curve(canvas, model, histogram, style)
    colour = canvas.ax.lines[first].get_color()
    if level:
        top = with_room(top, draw_band(canvas, model, x, level, colour))
    if peaks and top:
        places, prominences = maxima(y, None if model.density.periodic else 0.0)
        inner = (places > 0) & (places < x.size - 1)
        shown = (prominences >= LEAST_PROMINENCE * top) & (y[places] <= top) & inner
        shown &= y.max() > FLAT * np.median(y[y >= y.max() / 4])
        shown &= np.count_nonzero(shown) <= 2 * MOST_LABELS  # among so many, none stands out
        places = places[shown][np.argsort(-prominences[shown], kind="stable")[:MOST_LABELS]]
        peaks_at = x[places] if model.sliced else x[places].clip(*model.source.extent)
        canvas.peaks(peaks_at, np.interp(peaks_at, x, y), colour)
    return canvas.finish(top, name)
