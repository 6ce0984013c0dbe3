"""Runs a named selector on a sample, at the resolution it needs and safe from ties."""

from collections.abc import Callable

import numpy as np

from .._data.rounding import SMOOTH_STEPS, as_single_rows, find_atoms, find_rounding, without_atoms
from .._data.rows import Sample
from .._data.sketch_source import SketchedSample
from .._data.summarise import summarise_evenly
from .._data.summary import Summary, of_sorted
from . import leave_one_out as likelihood
from . import plugin
from .rules import FACTORS, robust_scale, rule_of_thumb

#: Takes standardised points, the least bandwidth worth trying, and the number of workers.
Selector = Callable[[Summary, float, int | None], float]

SELECTORS: dict[str, Selector] = {
    "sj": plugin.sheather_jones,
    "isj": plugin.improved_sheather_jones,
    "lscv": plugin.least_squares,
    "loo": likelihood.leave_one_out,
    "kfold": likelihood.k_fold,
}
METHODS = (*FACTORS, *SELECTORS)

#: Nodes this many times narrower than the bandwidth change it by well under 1%.
NODES_PER_BANDWIDTH = 8


def select(sample: Sample, method: str) -> float:
    """The bandwidth in internal units."""
    sample.require_spread("no bandwidth can be chosen", "pass a number as bandwidth")
    if method in FACTORS:
        return rule_of_thumb(sample, method)
    selector, summary = SELECTORS[method], sample.summary
    if isinstance(sample, SketchedSample) and summary.blur:
        return _select_on_sketch(selector, sample)
    gap = float(np.median(summary.gaps))
    # With mixed steps, a few finer values must not hide the step of the rest.
    degenerate = max(gap, find_rounding(summary).resolution or 0) / 2 if summary.tied.any() else 0
    points = summary
    while True:
        bandwidth = run_selector(selector, points, max(gap / 16, _finest(points)), sample.workers)
        if bandwidth < degenerate:
            return _select_without_ties(selector, summary, sample.workers)
        if points.blur <= bandwidth / NODES_PER_BANDWIDTH:
            return bandwidth
        blur = min(bandwidth, points.blur) / (4 * NODES_PER_BANDWIDTH)
        if blur < gap:
            points = summary = of_sorted(*sample.ordered)
            degenerate = max(degenerate, gap / 2 * summary.tied.any())
        else:
            rows = sample.values, sample.weights, sample.extent
            points = summarise_evenly(*rows, blur, sample.workers)


def _select_on_sketch(selector: Selector, sample: SketchedSample) -> float:
    """The rows cannot be read again, so cells that are wide beside the result count as even."""
    points = summary = sample.summary
    for _ in range(4):
        bandwidth = run_selector(selector, points, _finest(points), sample.workers)
        if summary.tied.any() and (
            bandwidth < (find_rounding(summary).resolution or 0) / 2
            or (bandwidth < 1.1 * _finest(points) and summary.counts[summary.tied].max() > 9)
        ):
            return _select_without_ties(selector, summary, sample.workers)
        wide = points.highs - points.lows > bandwidth / 2
        if points.weights[wide].sum() < 1e-3 * points.total_weight:
            break
        points = sample.finer_summary(bandwidth / 4)
    return bandwidth


def _finest(points: Summary) -> float:
    """The width of the nodes that hold most rows, below which a summary shows only itself."""
    spans = points.highs - points.lows
    order = np.argsort(spans[spans > 0])
    below = points.counts[spans > 0][order].cumsum()
    return (
        2 * float(spans[spans > 0][order[below.searchsorted(below[-1] / 2)]]) if order.size else 0
    )


def run_selector(selector: Selector, points: Summary, least: float, workers: int | None) -> float:
    centre, scale = points.quantiles(np.array([0.5]))[0], robust_scale(points)
    standard = points.mapped(lambda values: (values - centre) / scale)
    return scale * selector(standard, max(least / scale, 1e-15), workers)


def _select_without_ties(selector: Selector, summary: Summary, workers: int | None) -> float:
    """Leave out point masses, spread rounded values, and count other repeats as one row."""
    atoms = find_atoms(summary)
    if 0 < atoms.size <= summary.size - 10:  # the other rows have a shape of their own
        summary = without_atoms(summary, atoms)[0]
    rounding = find_rounding(summary, keep=atoms)
    if rounding.gridded:
        points = rounding.spread()
        points = as_single_rows(points, np.isin(points.values, atoms))
    else:
        points = as_single_rows(summary, summary.tied)
    # The estimate is built on the tied rows, so it would be a comb below this.
    least = SMOOTH_STEPS * (rounding.resolution or float(np.median(summary.gaps)))
    return run_selector(selector, points, max(least, _finest(points)), workers)
