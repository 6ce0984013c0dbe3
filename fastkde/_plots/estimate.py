"""Works out what the plot of an estimate shows."""

from typing import TYPE_CHECKING, cast

import numpy as np

from .._data.categories import Category
from .._data.options import as_fraction, check_flag
from .._data.source import Source
from .._data.units import PLAIN
from .._density.base import Density
from .._density.line_model import LineModel
from .._density.model import Model, TableModel
from .._density.peaks import find_peaks
from .._density.quantiles import ppf
from .._engine.compile import ABSENT, Floats
from .._types import ArrayLike, Number
from . import curves
from .curves import Style
from .joint import draw_joint

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: More labels than this, or labels on ripples below this share of the top, only clutter.
MOST_LABELS, LEAST_PROMINENCE = 8, 0.02
#: Discrete data get a bar for each value, up to this many.
MOST_BARS = 30


def view(density: Density) -> tuple[float, float]:
    """The range worth showing: tails and outliers may not squeeze the bulk into a sliver."""
    first, low, high, last = ppf(density, np.array([1e-4, 0.02, 0.98, 1 - 1e-4]), 1e-3)
    first, last = max(first, low - (high - low)), min(last, high + (high - low))
    margin = 0.02 * (last - first)
    return max(first - margin, density.support[0]), min(last + margin, density.support[1])


def curve(density: Density, limits: tuple[float, float]) -> tuple[Floats, Floats]:
    knots = density.knots[(density.knots > limits[0]) & (density.knots < limits[1])]
    x = np.union1d(np.linspace(*limits, 1024), knots[:: 1 + knots.size // 20_000])
    return x, density.pdf(x) if density.plain_sum is None else density.rough_pdf(x)


def bars(
    sample: Source, limits: tuple[float, float], atoms: Floats = ABSENT
) -> tuple[Floats, Floats]:
    """A histogram without the point masses; on rounded data, a whole number of steps a bar."""
    points = sample.points
    values, weights = points.values, points.weights if points.weights.size else None
    if atoms.size:
        weights = ~np.isin(values, atoms) * (1.0 if weights is None else weights)
    start, stop = limits
    width = (stop - start) / np.clip(4 * sample.count ** (1 / 3), 5, 120).round()
    if step := sample.recording.resolution:
        width = step * max(round(width / step), 1)
        common = sample.summary.lows[np.argmax(sample.summary.counts)] - step / 2
        start = common - step * np.ceil((common - start) / step)
    count = max(int(np.ceil((stop - start) / width - 1e-9)), 1)
    masses, edges = np.histogram(values, count, (start, start + count * width), weights=weights)
    return edges, masses / (points.total_weight * width)


def few_masses(model: LineModel) -> tuple[Floats, Floats] | None:
    """The values of discrete data and their probabilities, if bars can show them all."""
    discrete = model.fit.discrete
    if discrete is not None and isinstance(model.units, Category):
        return discrete.values.values, discrete.values.shares
    if discrete is None or model.fit.smooth_part is None:
        return None
    values, step = discrete.values.extent, discrete.step
    if values[-1] - values[0] > MOST_BARS * step:
        return None
    places = values[0] + step * np.arange(round((values[-1] - values[0]) / step) + 1)
    return places, discrete.pmf(places)


def draw_estimate(
    model: LineModel, ax: "Axes | None", histogram: bool, peaks: bool, style: Style
) -> "Axes":
    sample, fit = model.source, model.fit
    ax, units, smooth = curves.axes_or_new(ax), sample.units, fit.smooth_part
    if (masses := few_masses(model)) is not None:
        curves.draw_bars(ax, units.outward(masses[0]), masses[1], style)
        return ax
    colour = None
    if smooth is not None:
        limits, factor = view(smooth), (1 - sum(fit.shares)) / units.scale
        if histogram:
            edges, heights = bars(sample, limits, fit.density.jumps)
            curves.draw_histogram(ax, units.outward(edges), heights / units.scale)
        x, y = curve(smooth, limits)
        colour = curves.draw_curve(ax, units.outward(x), y * factor, style)
        # Beside an infinite peak nothing else would show.
        top = 3 * smooth.pdf(ppf(smooth, np.linspace(0.03, 0.97, 95), 1e-3)).max()
        if y.max() > 3 * top:
            ax.set_ylim(0, top * factor)
        if peaks:
            places, heights, prominences = find_peaks(smooth, fit.rows)
            places = places.clip(*sample.extent) if model.discrete else places
            shown = (places >= limits[0]) & (places <= limits[1]) & (heights <= 3 * top)
            shown &= prominences >= LEAST_PROMINENCE * min(y.max(), top)
            main: list[int] = []
            for peak in shown.nonzero()[0][np.argsort(-prominences[shown])]:
                crowded = abs(places[main] - places[peak]) < 0.04 * (limits[1] - limits[0])
                if len(main) < MOST_LABELS and not crowded.any():
                    main.append(peak)
            span = (limits[1] - limits[0]) * units.scale
            curves.label_peaks(
                ax, units.outward(places[main]), heights[main] * factor, span, colour
            )
    if fit.density.jumps.size:
        curves.draw_stems(ax, units.outward(fit.density.jumps), np.array(fit.shares), colour)
    return ax


def draw_model(
    model: Model,
    ax: "Axes | None",
    histogram: bool,
    peaks: bool,
    masses: Number | ArrayLike | None,
    scatter: bool,
    style: Style,
) -> "Axes":
    check_flag(scatter, "scatter")
    if isinstance(model, LineModel):
        if scatter or masses is not None:
            raise ValueError("scatter and masses need two columns; for one, pass histogram=True")
        return draw_estimate(model, ax, histogram, peaks, style)
    if histogram or not peaks:
        raise ValueError("histogram and peaks need one column; for two, pass scatter=True")
    given = [0.5, 0.8, 0.95] if masses is None else PLAIN.inward(masses, "masses").ravel().tolist()
    shares = sorted({as_fraction(mass, "masses") for mass in given})
    return draw_joint(cast(TableModel, model), ax, np.array(shares), scatter, style)
