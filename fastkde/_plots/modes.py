"""Works out what the plots of modes show."""

import math
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np
from scipy.special import ndtri

from .._data.source import Source
from .._data.summary import Summary, join, with_steady_weights
from .._data.units import PLAIN
from .._density.base import Density
from .._density.line_model import LineModel
from .._engine.compile import Floats, frozen
from .._engine.expansion import MEDIUM, Expansion
from .._modality.partition import Partition
from .._modality.scan import running_sums
from . import curves, regions
from .estimate import curve, draw_estimate, few_masses, view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAP_COLUMNS, MAP_ROWS = 400, 40
#: With fewer rows under the kernel, a slope is too far from normal to be judged.
FEWEST_ROWS = 5


def draw_modes(partition: Partition, ax: "Axes | None", histogram: bool) -> "Axes":
    model, modes = partition.model, partition.parts
    sample, fit, units = model.source, model.fit, model.units
    if (masses := few_masses(model)) is not None:
        ax, colours = curves.axes_or_new(ax), [f"C{i % 10}" for i in partition.labels(masses[0])]
        curves.draw_bars(ax, units.outward(masses[0]), masses[1], {"color": colours})
        return ax
    if partition.cuts.size and partition.ruler.log is not None and units is PLAIN:
        return _draw_on_log_axis(partition, curves.axes_or_new(ax), histogram)
    ax = draw_estimate(model, ax, histogram, False, {"color": "0.2"})
    if (smooth := fit.smooth_part) is None:
        return ax
    places = [partition.ruler.shown(mode.location) for mode in modes]
    shown = [i for i, mode in enumerate(modes) if not mode.atom]
    low, high = view(smooth)
    # A small mode far out must show, however it squeezes the rest.
    for i in shown if len(shown) > 1 and not smooth.periodic else ():
        first, third = modes[i].rows.quantiles(np.array([0.25, 0.75]))
        low = min(low, max(places[i] - 2 * (third - first), sample.low))
        high = max(high, min(places[i] + 2 * (third - first), sample.high))
    x, y = curve(smooth, (low, high))
    y *= (1 - sum(fit.shares)) / units.scale
    ax.lines[0].set_data(curves.drawable(units.outward(x)), y)
    labels, ceiling = partition.labels(x), ax.get_ylim()[1]
    for i in shown:
        regions.shade(ax, units.outward(x), y, labels == i, f"C{i % 10}")
        height = min(float(np.interp(places[i], x, y)), 0.9 * ceiling)
        place = units.outward(np.array([places[i]]))
        curves.label_peaks(ax, place, np.array([height]), (high - low) * units.scale, f"C{i % 10}")
    return ax


def _draw_on_log_axis(partition: Partition, ax: "Axes", histogram: bool) -> "Axes":
    """The density of the logs, on which the valleys were judged."""
    fit, ruler, bins = partition.model.fit, partition.ruler, partition.model.source.recording.bins
    smooth, share = cast(Density, fit.smooth_part), 1 - sum(fit.shares)
    low, high = ruler.forward(np.array(bins.extent))
    logs = np.linspace(low, high, 1024)
    x, y = ruler.inverse(logs), share * ruler.heights(smooth, logs)
    start = float(ruler.inverse(np.array(-np.inf)))
    if start:
        ax.set_xscale("symlog", linthresh=bins.values[1], linscale=0.3)
        ax.set_xlim(bins.values[0], x[-1])
    else:
        ax.set_xscale("log")
    if histogram:
        edges = np.linspace(logs[0], logs[-1], 61)
        masses = np.diff(np.interp(ruler.inverse(edges), *running_sums(bins)[:2]))
        heights = share * masses / masses.sum() / np.diff(edges)
        curves.draw_histogram(ax, ruler.inverse(edges), heights)
    ax.set_ylabel("density of the logs")
    curves.draw_curve(ax, x, y, {"color": "0.2"})
    labels = partition.labels(x)
    for i, mode in enumerate(partition.parts):
        if not mode.atom:
            regions.shade(ax, x, y, labels == i, f"C{i % 10}")
            place = np.array([mode.location])
            curves.label_peaks(ax, place, np.interp(place, x, y), 3 * abs(place[0]), f"C{i % 10}")
    if fit.density.jumps.size:
        if not start and fit.density.jumps[0] <= 0:
            ax.set_xscale("symlog", linthresh=x[0], linscale=0.3)
        curves.draw_stems(ax, fit.density.jumps, np.array(fit.shares), "0.2")
    return ax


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


def draw_slope_map(model: LineModel, alpha: float, ax: "Axes | None") -> "Axes":
    sample, fit = model.source, model.fit
    sample.require_spread("it has no slopes", "use plot() to show its point mass")
    limits = view(fit.density) if fit.smooth_part is not None else sample.extent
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
    ax = curves.axes_or_new(ax)
    regions.draw_sign_map(ax, sample.units.outward(x), bandwidths * sample.units.scale, signs)
    return ax
