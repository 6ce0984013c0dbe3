"""Runs a named selector on a sample, at the resolution it needs and safe from ties."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._data.recording import FEW_VALUES, Recording, describe
from .._data.rows import LARGEST
from .._data.source import Source
from .._data.summary import Summary
from .._data.ungroup import ungroup
from . import leave_one_out as likelihood
from . import plugin
from .rules import FACTORS, robust_scale, rule_of_thumb

#: Takes standardised points, the least bandwidth worth trying, and the number of workers.
Search = Callable[[Summary, float, int | None], float]

SELECTORS: dict[str, Search] = {
    "sj": plugin.sheather_jones,
    "isj": plugin.improved_sheather_jones,
    "lscv": plugin.least_squares,
    "loo": likelihood.leave_one_out,
    "kfold": likelihood.k_fold,
}
METHODS = (*FACTORS, *SELECTORS)
#: The least bandwidth, in steps, at which a comb of Gaussians ripples by under 0.2%:
#: 2 exp(-2 (0.6 pi) ** 2).
SMOOTH_STEPS = 0.6


def select(source: Source, method: str) -> float:
    """The bandwidth in internal units."""
    source.require_spread("no bandwidth can be chosen", "pass {length} as bandwidth")
    if method in FACTORS:
        return rule_of_thumb(source, method)
    selector, summary = SELECTORS[method], source.recording.values
    gap, tied = float(np.median(summary.gaps)), summary.tied.any()
    # With mixed steps, a few finer values must not hide the step of the rest.
    degenerate = max(gap, source.recording.resolution or 0) / 2 if tied else 0
    points: Summary | None = summary
    recording = source.recording
    while points is not None:
        least = max(gap / 16, _finest(points))
        bandwidth = run_selector(selector, points, least, source.workers)
        if points.widest == 0 and points.tied.any():  # ties may show only in the exact summary
            degenerate = max(degenerate, gap / 2)
            recording = recording if points is summary else describe(points)
        floored = bandwidth < 1.1 * least and summary.counts[summary.tied].max(initial=0) > 9
        if bandwidth < degenerate or floored:
            return _select_without_ties(selector, recording, source.workers)
        points = source.finer_summary(points, bandwidth)
    return bandwidth


def _finest(points: Summary) -> float:
    """The width of the nodes that hold most rows, below which a summary shows only itself."""
    spans = points.highs - points.lows
    order = np.argsort(spans[spans > 0])
    below = points.counts[spans > 0][order].cumsum()
    return (
        2 * float(spans[spans > 0][order[below.searchsorted(below[-1] / 2)]]) if order.size else 0
    )


def run_selector(selector: Search, points: Summary, least: float, workers: int | None) -> float:
    centre, scale = points.quantiles(np.array([0.5]))[0], robust_scale(points)
    standard = points.mapped(lambda values: (values - centre) / scale)
    return scale * selector(standard, max(least / scale, 1e-15), workers)


def _select_without_ties(selector: Search, recording: Recording, workers: int | None) -> float:
    """Leave out point masses, spread rounded values, and count repeats for what they are worth."""
    gap = float(np.median(recording.values.gaps))
    if recording.bins.size >= FEW_VALUES or not recording.atoms.size:
        points = ungroup(recording)
    else:  # the other rows have no shape of their own, so each value counts once
        values = recording.values
        points = replace(values, counts=np.ones(values.size), squares=values.weights**2)
    # The estimate is built on the tied rows, so it would be a comb below this.
    least = SMOOTH_STEPS * (recording.resolution or gap)
    return run_selector(selector, points, least, workers)


def check_bandwidth(source: Source, bandwidth: float, name: str = "bandwidth") -> float:
    """Refuse a bandwidth so far from the data's size that their ratio could not be squared."""
    if not max(-source.low, source.high, 1) / LARGEST <= bandwidth <= LARGEST:
        raise ValueError(
            f"{name} differs from the size of the data by a factor of over {LARGEST:g}; "
            "pass it in the units of the data"
        )
    return bandwidth
