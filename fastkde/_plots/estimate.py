"""Works out what the plot of an estimate shows, and hands arrays to `plotting`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.rounding import find_rounding
from .._data.rows import Sample
from .._density.base import Density
from .._density.peaks import find_peaks
from .._density.quantiles import ppf
from .._density.textbook import Fit
from .._engine.compile import ABSENT, Floats
from . import curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: More labels than this, or labels on ripples below this share of the top, only clutter.
MOST_LABELS, LEAST_PROMINENCE = 8, 0.02


def view(density: Density) -> tuple[float, float]:
    """The range worth showing: tails and outliers may not squeeze the bulk into a sliver."""
    first, low, high, last = ppf(density, np.array([1e-4, 0.02, 0.98, 1 - 1e-4]), 1e-3)
    first, last = max(first, low - (high - low)), min(last, high + (high - low))
    margin = 0.02 * (last - first)
    return max(first - margin, density.support[0]), min(last + margin, density.support[1])


def curve(density: Density, limits: tuple[float, float]) -> tuple[Floats, Floats]:
    knots = density.knots[(density.knots > limits[0]) & (density.knots < limits[1])]
    x = np.union1d(np.linspace(*limits, 1024), knots[:: 1 + knots.size // 20_000])
    return x, density.rough_pdf(x)


def bars(
    sample: Sample, limits: tuple[float, float], atoms: Floats = ABSENT
) -> tuple[Floats, Floats]:
    """A histogram without the point masses; on rounded data, a whole number of steps a bar."""
    values, weights = sample.values, sample.weights if sample.weights.size else None
    if atoms.size:
        weights = ~np.isin(values, atoms) * (1.0 if weights is None else weights)
    start, stop = limits
    width = (stop - start) / np.clip(4 * sample.count ** (1 / 3), 5, 120).round()
    if step := find_rounding(sample.summary).resolution:
        width = step * max(round(width / step), 1)
        common = sample.summary.lows[np.argmax(sample.summary.counts)] - step / 2
        start = common - step * np.ceil((common - start) / step)
    count = max(int(np.ceil((stop - start) / width - 1e-9)), 1)
    masses, edges = np.histogram(values, count, (start, start + count * width), weights=weights)
    return edges, masses / (sample.total_weight * width)


def draw_estimate(
    sample: Sample, fit: Fit, ax: "Axes | None", histogram: bool, peaks: bool, style: dict[str, Any]
) -> "Axes":
    ax, units, smooth = curves.axes_or_new(ax), sample.units, fit.smooth_part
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
