"""The automatic model of one column: its curve, its point masses, and what it reports of them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from .._bandwidth.rules import robust_scale
from .._column import scales
from .._column.estimate import Estimate, estimate, masses_below
from .._column.plan import Request
from .._data.recording import Recording, has_few_values
from .._data.source import Source
from .._data.summary import split_evenly
from .._data.ungroup import ungroup
from .._data.units import EXACT_INTEGERS, PLAIN
from .._density.atoms import add_atoms
from .._density.axis import Axis
from .._density.base import Density
from .._density.curve import Curve
from .._density.discrete import Discrete, cdf_misses
from .._density.line_model import Fit, LineModel
from .._density.mixture import mix
from .._density.settings import Settings
from .._density.textbook import kernel_estimate
from .._density.transforms import Asinh, Log, Root, Transform
from .._engine.compile import Floats, Interval, Record, Records
from .._engine.locks import cached_property
from .smoothing import Smoothed, smoothed

#: An end is reported as a bound if the curve, had it gone on, would put this many rows beyond it.
CLIFF_ROWS = 8.0
#: The 5% point of Kolmogorov's statistic; and how much more the cdf may move to smooth a heap.
KOLMOGOROV, HEAP_ALLOWANCE = 1.36, 0.018
#: The most points that stand for one piece of a curve in a kernel sum.
MOST_POINTS = 256


class AutomaticModel(LineModel):
    """The curve is fitted at once. All that only describes it waits until it is asked for."""

    def __init__(
        self,
        source: Source,
        settings: Settings,
        refit: Callable[[Source, Settings], LineModel],
        found: Smoothed | None = None,
    ) -> None:
        self._set_up(source, settings, refit)
        self._found = found = found or smoothed(source, settings)
        atoms = found.recording is not None and found.recording.atoms.size
        if atoms or not settings.follows_curve:
            self.density = self.fit.density
        else:
            self.density = Curve(cast(Estimate, found.estimate).knots, settings.period is not None)

    @cached_property
    def fit(self) -> Fit:  # type: ignore[override]
        source, settings, found = self.source, self.settings, self._found
        fit = automatic_fit(source, settings, found)
        self._found = found._replace(recording=None)
        return replace(fit, discrete=discrete_of(source, settings, fit.density, found.recording))

    def forget_rows(self) -> None:
        if self._found.recording is not None and self.source.loses_values:
            self.fit  # noqa: B018 (the recording is too large to keep, so it is used up now)
        super().forget_rows()


def automatic_fit(source: Source, settings: Settings, found: Smoothed) -> Fit:
    recording = found.recording or source.recording
    fit, scale = None, math.inf
    if found.estimate is not None:
        fit = _smooth_fit(source, settings, found, recording)
    if found.recording is None or not (atoms := recording.atoms).size:
        return cast(Fit, fit)
    if fit is not None:
        scale = robust_scale(recording.bins)
    points = source.with_values(atoms.values, atoms.weights)
    fit = add_atoms(fit, points, recording.values.total_weight, scale, settings)
    fit = replace(fit, surplus=dict(recording.buckets.surplus if recording.buckets else ()))
    if fit.rest is None and settings.discrete is not False and settings.period is None:
        # A column of a few values may yet show another, so `pdf` keeps a row's mass round them.
        ones, row = np.ones(atoms.size), 1 / (atoms.effective_size + 1)
        request = Request(*settings.bounds, scale=float(scales.LINEAR))
        between = estimate((atoms.values, atoms.values, ones, ones), 0.0, request).knots
        fit = replace(fit, density=mix([fit.density, Curve(between)], [1 - row, row]))
    return fit


def _smooth_fit(source: Source, settings: Settings, found: Smoothed, recording: Recording) -> Fit:
    knots, job = cast(Estimate, found.estimate)
    curve = Curve(knots, settings.period is not None)
    transform = found.transform or best_transform(job, source.units.zero)
    bandwidth = bandwidth_under(transform, job)
    if settings.adjust < 1:  # the bandwidth is that of the estimate which was chosen
        usual = cast(Estimate, smoothed(source, replace(settings, adjust=1.0)).estimate)
        bandwidth = bandwidth_under(transform, usual.job)
    density: Density = curve
    axis = Axis(source.units, transform, curve.support, curve.periodic)
    if not settings.follows_curve:
        if settings.kernel.compact or settings.adaptive:
            nodes = ungroup(recording, knots)
            values, weights, width = nodes.values, nodes.weights, settings.adjust * bandwidth
        else:  # a kernel sum with a wider bandwidth is the narrower one, smoothed again
            width = bandwidth * math.sqrt(settings.adjust**2 - 1)
            values, weights = _as_points(knots, axis, width)
        inside = axis.holds(values) & (weights > 0)
        points = source.with_values(axis.forward(values[inside]), weights[inside])
        width = max(width, 64 * float(np.spacing(max(-points.low, points.high))))
        density = kernel_estimate(points, width, axis, settings)
    bounds = settings.bounds
    if settings.detect_bounds:
        bounds = _found_bounds(curve, job, recording.values.extent)
    return Fit(
        density, settings.adjust * bandwidth, bounds, transform, recording.resolution, curve=curve
    )


def best_transform(job: Record, zero: float) -> Transform | None:
    """The scale that fitted best, if the data allow a user to name it."""
    kind = job["best_scale"]
    if kind == scales.ASINH:
        return Asinh(float(job["median"]), float(job["spread"]) / 1.349)
    if kind in (scales.LOG, scales.ROOT) and job["lowest"] > zero and job["low_origin"] > -math.inf:
        return Log(zero) if kind == scales.LOG else Root(zero)
    return None


def bandwidth_under(transform: Transform | None, job: Record) -> float:
    slope = 1.0 if transform is None else transform.derivative(np.array(job["median"]), 1)
    return float(job["bandwidth"] * slope)


def _as_points(knots: Records, axis: Axis, bandwidth: float) -> tuple[Floats, Floats]:
    """Places and masses that stand for a curve in a kernel sum."""
    places = knots["place"][(knots["below"] > 1e-7) & (knots["below"] < 1 - 1e-7)]
    t = axis.forward(places[axis.holds(places)]) if axis.transform else places
    counts = np.ceil(2 * np.diff(t) / bandwidth).clip(1, MOST_POINTS).astype(np.int64)
    values = axis.inverse(split_evenly(t[:-1], t[1:], counts)[1])
    below = masses_below(knots, values[:-1] / 2 + values[1:] / 2)
    return values, np.diff(below, prepend=0, append=1)


def _found_bounds(curve: Curve, job: Record, extent: Interval) -> Interval:
    """The bounds of the curve, or else its cliffs."""
    inner, bounds = curve.table[curve.table["in_tail"] == 0], list(curve.support)
    for end, side, slope in ((0, -1, "slope_after"), (-1, 1, "slope_before")):
        knot = inner[end]
        fall = max(-side * knot[slope], 1 / job["spread"])
        cliff = job["evidence"] * math.exp(knot["log"]) / fall > CLIFF_ROWS
        # It is no bound of the data if point masses lie beyond it.
        if cliff and side * knot["place"] >= side * extent[end]:
            bounds[end] = float(knot["place"])
    return bounds[0], bounds[1]


def discrete_of(
    source: Source, settings: Settings, density: Density, recording: Recording | None = None
) -> Discrete | None:
    """The recorded values' own distribution: for whole numbers, a few values, or tall heaps."""
    if settings.discrete is False:
        return None
    recording = recording or source.recording
    values, step, anchor = recording.values, None, 0.0
    exact = max(-source.low, source.high) <= EXACT_INTEGERS and source.units == PLAIN
    if recording.whole and exact and settings.period is None:
        ends = np.append(values.lows, values.highs)
        if recording.buckets is not None:  # the pieces of an open end are no recorded values
            ends = values.values[values.lows == values.highs]
        anchor = float(ends[0])
        step = float(np.gcd.reduce((ends - anchor).astype(np.int64)))
    elif not (
        settings.discrete or has_few_values(values) or _heaps_are_tall(recording, density, settings)
    ):
        return None
    return Discrete(values, density, step, recording.noise, anchor)


def _heaps_are_tall(recording: Recording, density: Density, settings: Settings) -> bool:
    """Whether no smooth cdf could keep near the rows'."""
    if not (recording.heap_step or recording.dispersion > 1 + 1e-9) or recording.buckets:
        return False
    allowed = KOLMOGOROV / math.sqrt(recording.values.effective_size) + HEAP_ALLOWANCE
    return settings.follows_curve and abs(cdf_misses(recording.values, density)).max() > allowed
