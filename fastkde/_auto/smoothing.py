"""Hands a column and its options to the compiled fit."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._column import scales
from .._column.estimate import Estimate, estimate_on_circle, estimate_sorted
from .._column.fit import NO_SUMS
from .._column.plan import Request
from .._data.recording import Buckets, Recording, describe
from .._data.source import Source
from .._data.summary import Summary
from .._data.ungroup import estimate_bins
from .._density.axis import UNBOUNDED, wrap
from .._density.settings import Settings, stated_axis
from .._density.transforms import Transform
from .._engine.compile import Interval

SCALES = {
    "auto": scales.ANY,
    None: scales.LINEAR,
    "log": scales.LOG,
    "sqrt": scales.ROOT,
    "logit": scales.LOGIT,
    "asinh": scales.ASINH,
}


class Smoothed(NamedTuple):
    """The fit of all but the point masses, if there are other rows."""

    estimate: Estimate | None
    recording: Recording | None = None
    #: The transform that the user named.
    transform: Transform | None = None


def _within(bounds: Interval, others: Interval) -> Interval:
    return max(bounds[0], others[0]), min(bounds[1], others[1])


def request_for(
    source: Source, settings: Settings, bounds: Interval, zero_step: float = 0.0
) -> Request:
    """With a `zero_step`, the interval of a recorded 0 lies round it."""
    units = source.units
    signless = source.low >= units.zero and not units.dated
    return Request(
        *bounds,
        units.zero - zero_step / 2 if signless else -math.inf,
        float(settings.detect_bounds),
        float(SCALES[settings.transform]),
        settings.adjust,
    )


def smoothed(source: Source, settings: Settings) -> Smoothed:
    """Point masses are looked for only if the settings name none."""
    source.require_resolved()
    named = settings.transform not in ("auto", None)
    if not named and settings.period is None and (rows := source.plain_rows) is not None:
        request = request_for(source, settings, settings.bounds)
        return Smoothed(estimate_sorted((rows, rows, NO_SUMS, NO_SUMS), float(rows.size), request))

    recording = source.recording
    if settings.atoms is not None and recording.atoms.size and recording.buckets is None:
        recording = describe(source.summary, find_atoms=False)
    if not recording.bins.size:
        return Smoothed(None, recording)
    atoms, (low, high) = recording.atoms.values, recording.values.extent
    buckets = recording.buckets or Buckets(recording.bins, recording.rows_in_bins)
    bounds, transform = _within(settings.bounds, buckets.support), None
    if named:
        rest = source.where(lambda values: ~np.isin(values, atoms)) if atoms.size else source
        transform = stated_axis(rest, settings).transform
        bounds = _within(bounds, transform.domain if transform else UNBOUNDED)
    if settings.detect_bounds and atoms.size:  # a cap, say, is where the other rows stop too
        stops = low if atoms[0] == low else -math.inf, high if atoms[-1] == high else math.inf
        bounds = _within(bounds, stops)
    counting = recording.whole and settings.discrete is not False and low == source.units.zero
    request = request_for(source, settings, bounds, (recording.step or 1.0) * counting)
    if settings.period is not None:
        bins = buckets.bins
        shifts = wrap(bins.values, settings.turn) - bins.values
        order = np.argsort(bins.values + shifts)
        loose = (
            (bins.lows + shifts)[order],
            (bins.highs + shifts)[order],
            bins.weights[order],
            bins.squares[order],
        )
        return Smoothed(estimate_on_circle(loose, buckets.rows, request, settings.turn), recording)
    bins = buckets.bins
    if recording.buckets is not None:
        request = buckets.added_to(request)
        bins = _open_ends_within(bins, bounds, buckets.limits)
    return Smoothed(estimate_bins(bins, buckets.rows, request), recording, transform)


def _open_ends_within(bins: Summary, bounds: Interval, limits: Interval) -> Summary:
    """The bins of an open bucket only guess at its reach, so they give way to a bound."""
    inside, counts = (bins.highs > bounds[0]) & (bins.lows < bounds[1]), bins.counts.copy()
    for bucket in (bins.values < limits[0], bins.values > limits[1]):
        if (bucket & inside).any():
            counts[bucket] *= counts[bucket].sum() / counts[bucket & inside].sum()
    bins = bins.with_counts(counts).take(inside | (bins.lows == bins.highs))
    return replace(bins, lows=bins.lows.clip(*bounds), highs=bins.highs.clip(*bounds))
