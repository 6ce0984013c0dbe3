"""Describes each column of a table alone, and picks the rows on which mixtures are fitted."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, cast

import numpy as np

from .._auto.recipe import fit_line
from .._bandwidth.rules import robust_scale
from .._data.categories import Category
from .._data.matrix import Matrix
from .._data.overlay import moved
from .._data.recording import Recording, has_few_values
from .._data.source import Source
from .._density.atoms import SPIKE_WIDTH
from .._density.axis import UNBOUNDED, Axis, wrap
from .._density.curve import Curve
from .._density.line_model import LineModel
from .._density.quantiles import ppf
from .._density.recorded import Recorded
from .._density.settings import Options, check_settings, stated_axis
from .._engine.compile import ABSENT, Floats, Index, Interval, Ints
from .._engine.threads import run
from .columns import Column, Layout, Levels, Numeric
from .folds import FOLDS
from .scales import Own, Scale, Scores

#: The mixtures see at most this many rows; the margins see all.
MOST_ROWS = 100_000
#: Normal scores stop at a chance of half a row, or at this.
MOST_RARE = 2e-3
#: In robust sds: a discrete column with a larger step is only ever taken as normal scores.
COARSE_STEP = 0.4


@dataclass(frozen=True)
class Table:
    """`rows` are the `recorded` ones, spread over their rounding intervals, in a shuffled order.

    `optimism` is about how much each value raised its own margin's log density.
    """

    layout: Layout
    recorded: Floats
    rows: Floats
    weights: Floats
    folds: Ints
    optimism: Floats
    workers: int | None

    def take(self, index: Index) -> Self:
        arrays = ("recorded", "rows", "weights", "folds", "optimism")
        return replace(self, **{name: getattr(self, name)[index] for name in arrays})

    def without_last_column(self) -> Self:
        arrays = {name: getattr(self, name)[:, :-1] for name in ("recorded", "rows", "optimism")}
        return replace(self, layout=Layout(self.layout.columns[:-1]), **arrays)

    def coordinates(self, scales: list[Scale]) -> tuple[Floats, Floats]:
        """Columns of coordinates, and each row's log slope as if its margins had not seen it."""
        t, logs = np.empty((len(scales), len(self.rows))), np.zeros(len(self.rows))
        for row, i, scale in zip(t, self.layout.numeric, scales, strict=True):
            row[:], slopes = scale.for_fitting(np.ascontiguousarray(self.rows[:, i]))
            logs += slopes - self.optimism[:, i] * isinstance(scale, Scores)
        return t, np.maximum(logs, -1e100)


def describe_table(data: Matrix, options: list[Options]) -> Table:
    """Rows are picked by their rank along a slanted line, so that their order is immaterial."""
    spans = np.where(data.highs > data.lows, data.highs - data.lows, 1)
    slant = np.random.default_rng(0).uniform(1, 2, data.dimensions) / spans
    recorded, weights = data.picked(np.einsum("nd,d->n", data.rows, slant), MOST_ROWS)
    if data.cell_errors is not None:  # a sketch's points lie on a lattice that the rows do not
        recorded = recorded.clip(data.lows, data.highs)
        data = data.with_rows(recorded, ABSENT)
    weights = weights / weights.max()
    weights = weights * weights.sum() / (weights**2).sum()
    order = np.random.default_rng(1).permutation(len(recorded))

    def describe(i: int) -> tuple[Column, Floats, Floats]:
        return _described(data.column(i), options[i], recorded[order, i], np.random.default_rng(i))

    columns, rows, optimism = zip(*run(describe, range(data.dimensions), data.workers), strict=True)
    folds = _folds(recorded, order)
    layout = Layout(columns)
    return Table(
        layout,
        recorded[order],
        np.column_stack(rows),
        weights[order],
        folds,
        np.column_stack(optimism),
        data.workers,
    )


def _folds(ordered: Floats, order: Ints) -> Ints:
    """Copies are held out together, unless they are a point mass or chance could make them."""
    folds = np.empty(order.size, np.int64)
    folds[order] = np.arange(order.size) % FOLDS
    starts = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    if not starts.all() and starts.sum() >= 4 * FOLDS:
        shares = (
            np.unique(column, return_counts=True)[1] / order.size for column in ordered[starts].T
        )
        chance = math.prod(float(share @ share) / share.sum() ** 2 for share in shares)
        if chance * starts.sum() < 0.1 or chance * starts.sum() ** 2 < 3:
            runs = starts.cumsum() - 1
            point_mass = np.bincount(runs)[runs] > max(order.size / 100, 2 * FOLDS)
            folds = np.where(point_mass, folds, folds[starts][runs])
    return folds[order]


def _described(
    source: Source, options: Options, values: Floats, rng: np.random.Generator
) -> tuple[Column, Floats, Floats]:
    """The column, its values spread out, and their optimism."""
    rare = min(0.5 / source.summary.effective_size, MOST_RARE)
    if isinstance(source.units, Category) or source.constant:
        return _levels(source, rare), values, np.zeros(values.size)
    model = fit_line(source, check_settings(source, options))
    if model.fit.smooth_part is None:
        return _levels(source, rare), values, np.zeros(values.size)
    column = _numeric(model, rare, source.extent)
    if has_few_values(source.recording.values) and column.recorded.common.size:  # uneven codes
        return _levels(source, rare), values, np.zeros(values.size)
    spread_out = _spread_out(values, column, model.source.recording, rng)
    return column, spread_out, _optimism(model, spread_out)


def _levels(source: Source, rare: float) -> Levels:
    if isinstance(source.units, Category):
        points = source.points
        weights = np.bincount(
            points.values.astype(np.int64), points.weights if points.weights.size else None
        )
        values = weights.nonzero()[0]
        return Levels(
            Axis(source.units), values * 1.0, weights[values] / weights.sum(), rare, None, 1.0
        )
    levels = source.recording.values
    if source.constant:
        levels = levels.grouped(np.zeros(1, np.int64))
    spread = levels.gaps.min() if levels.size > 1 else abs(source.low) or 1.0
    return Levels(
        Axis(source.units), levels.values, levels.shares, rare, SPIKE_WIDTH * spread, spread
    )


def _numeric(model: LineModel, rare: float, extent: Interval) -> Numeric:
    source, fit, recording = model.source, model.fit, model.source.recording
    rest = source
    if model.settings.transform not in ("auto", None):  # a point mass may lie outside its domain
        rest = source.where(lambda x: ~np.isin(x, fit.density.jumps))
    stated = stated_axis(rest, model.settings)
    axis = stated if stated.periodic else replace(stated, bounds=fit.bounds)
    opened = axis.emptiest_turn(source) if axis.periodic else UNBOUNDED
    bins = recording.bins if recording.bins.size > 1 else recording.values
    bins = replace(bins, lows=bins.values, highs=bins.values).take(axis.holds(bins.values))
    bins = moved(bins, partial(wrap, turn=opened)) if axis.periodic else bins.mapped(axis.forward)
    centre, spread = float(bins.quantiles(np.array([0.5]))[0]), robust_scale(bins) or fit.bandwidth
    fit = replace(fit, discrete=None)
    scores = Scores(axis, fit, rare)
    # A transform or a circle has no room for point masses; and few values need their exact shares.
    coarse = model.discrete and (recording.step or 0) > COARSE_STEP * spread and not axis.periodic
    unsuited = coarse or (fit.shares and (axis.transform or axis.periodic))
    own = scores if unsuited else Own(axis, fit, centre, spread, source.low, opened)
    return Numeric(
        axis, fit, own, scores, spread, Recorded.of(recording, extent, axis.period), model.discrete
    )


def _intervals(values: Floats, recording: Recording, limits: Interval) -> tuple[Floats, Floats]:
    """Each value's rounding interval; for another tie, half the gap to its nearest neighbour."""
    bins = recording.bins
    nearest = (bins.highs[:-1] / 2 + bins.lows[1:] / 2).searchsorted(values)
    gaps = np.pad(bins.gaps, 1, constant_values=np.inf)
    halves = np.where(bins.tied & (bins.size > 1), np.minimum(gaps[1:], gaps[:-1]) / 2, 0)
    rounded, half = recording.rounded[nearest], halves[nearest]
    lows = np.where(rounded, bins.lows[nearest].clip(*limits), values - half)
    return lows, np.where(rounded, bins.highs[nearest].clip(*limits), values + half)


def _spread_out(
    values: Floats, column: Numeric, recording: Recording, rng: np.random.Generator
) -> Floats:
    """Each tie at a random place in its interval, and each point mass in its spike."""
    axis, smooth = column.axis, column.fit.smooth_part or column.fit.density
    spread = values = axis.fold(values) if axis.periodic else values
    if recording.bins.size and not recording.plain:
        lows, highs = _intervals(values, recording, UNBOUNDED if axis.periodic else axis.bounds)
        shares = rng.random(values.size)
        spread = lows + shares * (highs - lows)
        # Across a wide interval the density slopes, and even spreading would leave stairs.
        wide = (highs - lows > 0.1 * column.spread).nonzero()[0]
        if wide.size and not axis.periodic:
            below, above = smooth.cdf(lows[wide]), smooth.cdf(highs[wide])
            levels = (below + shares[wide] * (above - below)).clip(1e-12, 1 - 1e-12)
            spread[wide] = ppf(smooth, levels, 1e-2).clip(lows[wide], highs[wide])
        spread = np.where(axis.holds(spread), spread, values)
    spikes = values + column.fit.spike_width * rng.normal(size=values.size).clip(-3.9, 3.9)
    return np.where(column.on_atom(values), spikes, spread)


def _optimism(model: LineModel, values: Floats) -> Floats:
    """A row raises its own log density by about the variance of that."""
    return np.minimum(cast(Curve, model.curve).variance(values), 1.0)
