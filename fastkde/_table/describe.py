"""Describes each column of a table alone."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np
from scipy.special import ndtri

from .._auto.recipe import fit_line
from .._bandwidth.rules import robust_scale
from .._data.categories import Category
from .._data.overlay import moved
from .._data.recording import Recording, has_few_values
from .._data.source import Source
from .._density.atoms import SPIKE_WIDTH
from .._density.axis import UNBOUNDED, Axis, wrap
from .._density.line_model import LineModel
from .._density.quantiles import ppf
from .._density.recorded import MOST_COMMON, Recorded
from .._density.settings import Options, check_settings, stated_axis
from .._engine.compile import Floats, Interval, dot
from .columns import SAME_VALUE, Column, Levels, Numeric
from .scales import Own, Scores

#: Normal scores stop at a chance of half a row, or at this.
MOST_RARE = 2e-3
#: In robust sds: a discrete column with a larger step is only ever taken as normal scores.
COARSE_STEP = 0.4
#: In rows: the chance of a new label in a column in which every label repeats.
NOVEL_ROWS = 1e-6
#: In interquartile ranges: from a farther end, nearby rows could not be told apart.
FAR_END = 1e3
QUARTILES, NORMAL_IQR = np.array([0.25, 0.5, 0.75]), 1.349


class Described(NamedTuple):
    """`ruler` is an origin and a span for hashing it; `recording` says how its ties are spread."""

    column: Column
    ruler: Interval
    recording: Recording | None = None

    @property
    def rank(self) -> tuple[float, ...]:
        """Orders the columns in a way that other units or a few more rows seldom change."""
        column = self.column
        if isinstance(column, Levels):
            return (
                1,
                column.values.size,
                dot(column.shares, np.arange(1.0, column.shares.size + 1)),
                column.values[-1],
            )
        (low, high), quartiles = (
            column.recorded.extent,
            column.scores.curve.own_quantiles(QUARTILES),
        )
        return 0, *((quartiles[[1, 0]] - low) / (high - low)).round(9), low, high

    @property
    def is_exact(self) -> bool:
        """Whether its values need no spreading."""
        column = self.column
        if isinstance(column, Levels):
            return True
        return self.recording is None and not (column.fit.shares or column.axis.periodic)

    def spread_out(self, values: Floats, shares: Floats) -> Floats:
        """Each tie at this share of the way across its interval, or its point mass's spike."""
        column, recording = cast(Numeric, self.column), self.recording
        axis, smooth = column.axis, column.scores.curve
        spread = values = axis.fold(values) if axis.periodic else values
        if recording is not None and recording.bins.size and not recording.plain:
            lows, highs = _intervals(values, recording, UNBOUNDED if axis.periodic else axis.bounds)
            spread = lows + shares * (highs - lows)
            # Across a wide interval the density slopes, and even spreading would leave stairs.
            wide = (highs - lows > 0.1 * column.spread).nonzero()[0]
            if wide.size and not axis.periodic:
                below, above = smooth.cdf(lows[wide]), smooth.cdf(highs[wide])
                levels = (below + shares[wide] * (above - below)).clip(1e-12, 1 - 1e-12)
                spread[wide] = ppf(smooth, levels, 1e-2).clip(lows[wide], highs[wide])
            spread = np.where(axis.holds(spread), spread, values)
        if not column.fit.shares:
            return spread
        spikes = values + column.fit.spike_width * ndtri(shares).clip(-3.9, 3.9)
        return np.where(column.on_atom(values, SAME_VALUE), spikes, spread)


def describe_column(source: Source, options: Options) -> Described:
    if isinstance(source.units, Category):
        return Described(_labels(source), (0.0, 0.0))
    if source.constant:
        return Described(_levels(source), _ruler(source))
    model = fit_line(source, check_settings(source, options))
    if model.smooth_part is None:
        return Described(_levels(source), _ruler(source))
    column, recording = _numeric(model, source.extent), model.source.recording
    if has_few_values(source.recording.values) and column.recorded.common.size:  # uneven codes
        return Described(_levels(source), _ruler(source))
    return Described(column, _ruler(source), None if recording.plain else recording)


def _ruler(source: Source) -> Interval:
    """Two values at one end, which follow the units and which another row seldom changes.

    If far rows at both ends would swamp the others, it is zeros.
    """
    nodes = source.summary
    if nodes.size < 3:
        return source.low, source.high - source.low
    lower, upper = nodes.values[[nodes.size // 4, 3 * nodes.size // 4]]
    for first, second in (nodes.highs[:-3:-1], nodes.lows[:2]):
        if abs(first - upper) < FAR_END * (upper - lower):
            return float(first), float(first - second)
    return 0.0, 0.0


def presence(share: float) -> Levels:
    """A flag that is 1 where another column has a value, as it has in this share of the rows."""
    flags = Category(labels=(False, True))
    return Levels(Axis(flags), np.arange(2.0), np.array([1 - share, share]), 1.0, None, 1.0)


def _rare(source: Source) -> float:
    return min(0.5 / source.summary.effective_size, MOST_RARE)


def _labels(source: Source) -> Levels:
    """A new label is as likely as one that was seen once (Good, 1953)."""
    points, nodes = source.points, source.summary
    weights = np.bincount(
        points.values.astype(np.int64), points.weights if points.weights.size else None
    )
    values = weights.nonzero()[0]
    rare = min(
        max(np.count_nonzero(nodes.counts < 2) / 2, NOVEL_ROWS) / nodes.effective_size, MOST_RARE
    )
    return Levels(
        Axis(source.units), values * 1.0, weights[values] / weights.sum(), rare, None, 1.0
    )


def _levels(source: Source) -> Levels:
    levels = source.recording.values
    if source.constant:
        levels = levels.grouped(np.zeros(1, np.int64))
    spread = levels.gaps.min() if levels.size > 1 else abs(source.low) or 1.0
    return Levels(
        Axis(source.units),
        levels.values,
        levels.shares,
        _rare(source),
        SPIKE_WIDTH * spread,
        spread,
    )


def _numeric(model: LineModel, extent: Interval) -> Numeric:
    source, fit, recording = model.source, model.fit, model.source.recording
    rest = source
    if model.settings.transform not in ("auto", None):  # a point mass may lie outside its domain
        rest = source.where(lambda x: ~np.isin(x, fit.density.jumps))
    stated = stated_axis(rest, model.settings)
    axis = stated if stated.periodic else replace(stated, bounds=fit.bounds)
    opened = axis.emptiest_turn(source) if axis.periodic else UNBOUNDED
    if fit.discrete is not None and fit.discrete.values.size > MOST_COMMON:
        fit = replace(fit, discrete=None)  # too large to keep
    scores = Scores(axis, fit, _rare(source))
    if axis.periodic or axis.transform:
        bins = recording.bins if recording.bins.size > 1 else recording.values
        bins = replace(bins, lows=bins.values, highs=bins.values).take(axis.holds(bins.values))
        bins = (
            moved(bins, partial(wrap, turn=opened)) if axis.periodic else bins.mapped(axis.forward)
        )
        centre, spread = (
            float(bins.quantiles(np.array([0.5]))[0]),
            robust_scale(bins) or fit.bandwidth,
        )
    else:
        low, centre, high = scores.curve.own_quantiles(QUARTILES).tolist()
        spread = (high - low) / NORMAL_IQR or fit.bandwidth
    # A transform or a circle has no room for point masses; and few values need their exact shares.
    coarse = model.discrete and (recording.step or 0) > COARSE_STEP * spread and not axis.periodic
    unsuited = coarse or (fit.shares and (axis.transform or axis.periodic))
    own = scores if unsuited else Own(axis, fit, centre, spread, source.low, opened)
    recorded = Recorded.of(recording, extent, axis.period)
    return Numeric(axis, fit, own, scores, spread, recorded, model.discrete)


def _intervals(values: Floats, recording: Recording, limits: Interval) -> tuple[Floats, Floats]:
    """Each value's rounding interval; for another tie, half the gap to its nearest neighbour."""
    bins = recording.bins
    nearest = (bins.highs[:-1] / 2 + bins.lows[1:] / 2).searchsorted(values)
    gaps = np.pad(bins.gaps, 1, constant_values=np.inf)
    halves = np.where(bins.tied & (bins.size > 1), np.minimum(gaps[1:], gaps[:-1]) / 2, 0)
    rounded, half = recording.rounded[nearest], halves[nearest]
    lows = np.where(rounded, bins.lows[nearest].clip(*limits), values - half)
    return lows, np.where(rounded, bins.highs[nearest].clip(*limits), values + half)
