"""The automatic model of several columns."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from .._data.categories import Category
from .._data.options import brief
from .._data.space import Space
from .._density.joint.cdf import cdf_of_draws
from .._density.joint.peaks import find_peaks, levels_holding
from .._density.kernels import GAUSSIAN
from .._density.model import Model, TableModel, require_sum_for
from .._engine.compile import Floats, Interval
from .._engine.locks import cached_property
from .._engine.threads import in_pieces
from . import grid
from .columns import Levels, Numeric
from .derived import Order, Rule, find_rules
from .line import line_model
from .raking import Raking, raking_of
from .stack import Stack

#: The cdf counts 2 ** this many even draws, for an error of about 5e-4.
CDF_BITS = 18
#: In kernel sds: the step of the differences that give the gradient.
STEP = 1e-5
#: Draws are screened only while at least one in this many is kept.
MOST_REDRAWS = 200
#: The draws that are compared with the rows: so many for each row, and at least.
PILOT_DRAWS, FEWEST_PILOT_DRAWS = 5, 4000


@dataclass
class StackModel(TableModel):
    """`whole` has the columns, and then a flag for where each of the `gappy` ones has a value.

    `covariance` is that of a typical kernel, and `sample` is a few thousand of the rows. With
    `own_margins`, the estimate of each column alone is that of just these rows.
    """

    whole: Stack
    gappy: tuple[int, ...]
    space: Space
    covariance: Floats
    count: int
    workers: int | None
    sample: Floats | None
    chosen: dict[str, float]
    error: float | None
    orders: tuple[Order, ...]
    own_margins: bool
    takes_gaps: bool = False

    kernel, piece, most_climbs = GAUSSIAN, 1 << 12, 48

    def __post_init__(self) -> None:
        count = self.space.dimensions
        flags = dict.fromkeys(range(count, count + len(self.gappy)), 1.0)
        #: The density of the rows that have all these columns.
        self.stack = self.whole.conditional(flags) if flags else self.whole
        self.axes = tuple(column.axis for column in self.stack.layout.columns)
        self.bandwidths = self.details = np.sqrt(np.diag(self.covariance))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @property
    def members(self) -> dict[str, float]:
        return self.chosen

    @cached_property
    def _draws(self) -> Floats:
        return self.even_draws(12)

    @cached_property
    def _cdf_draws(self) -> Floats:
        return self._as_recorded(self.even_draws(CDF_BITS), True)

    @property
    def rows(self) -> Floats:
        if self.sample is None:
            return self._draws
        complete = self.sample[~np.isnan(self.sample).any(axis=1)] if self.gappy else self.sample
        return complete if len(complete) else self._draws

    def _require_order(self, what: str) -> None:
        for i, units in enumerate(self.space.units):
            if isinstance(units, Category):
                raise ValueError(
                    f"{what} needs numbers or times, but {self.space.label(i)} is a category; "
                    "take a marginal or a conditional first"
                )

    def logpdf(self, x: Floats) -> Floats:
        return in_pieces(self.stack.logpdf, x, self.workers, self.piece)

    def where_present(self, x: Floats, function: Callable[[Stack, Floats], Floats]) -> Floats:
        """A function of each row's present cells, and of their marginal; 0 for a row with none."""
        gaps = np.isnan(x)
        if not gaps.any():
            return in_pieces(partial(function, self.stack), x, self.workers, self.piece)
        patterns = np.packbits(gaps, axis=1).view(f"V{-(-x.shape[1] // 8)}").ravel()
        order = np.argsort(patterns, kind="stable")
        starts = (patterns[order][1:] != patterns[order][:-1]).nonzero()[0] + 1
        found = np.zeros(len(x))
        for rows in np.split(order, starts):
            if kept := (~gaps[rows[0]]).nonzero()[0].tolist():
                found[rows] = function(self._restricted(kept).stack, x[np.ix_(rows, kept)])
        return found

    def logpdf_with_gaps(self, x: Floats) -> Floats:
        return self.where_present(x, Stack.logpdf)

    def logpdf_and_slopes(self, x: Floats) -> tuple[Floats, Floats]:
        """By differences; one-sided at a bound."""
        self._require_order("a gradient")
        size, width = x.shape
        with np.errstate(all="ignore"):
            stretch = np.column_stack(
                [axis.slope(c) for axis, c in zip(self.axes, x.T, strict=True)]
            )
            steps = np.fmax(STEP * self.details / stretch, 4 * np.spacing(abs(x)))
            moves = np.vstack([np.zeros(width), np.eye(width), -np.eye(width)])[:, None] * steps
            logs = self.logpdf((x + moves).reshape(-1, width)).reshape(-1, size)
            sides = np.array([logs[1 : width + 1] - logs[0], logs[0] - logs[width + 1 :]]) / steps.T
        usable = np.isfinite(sides)
        slopes = np.where(usable, sides, 0).sum(axis=0) / np.maximum(usable.sum(axis=0), 1)
        return logs[0], slopes.T

    def cdf(self, x: Floats) -> Floats:
        self._require_order("cdf")
        return cdf_of_draws(self._cdf_draws, x)

    def spike_points(self, axis: int) -> Floats:
        return grid.spike_points(self.stack, axis)

    def even_draws(self, bits: int) -> Floats:
        return self.stack.even_draws(bits)

    def _as_recorded(self, x: Floats, discrete: bool) -> Floats:
        """Snap the discrete columns, or else the others."""
        for i, column in self.stack.layout.numeric.items():
            if (column.discrete and not column.axis.periodic) == discrete:
                x[:, i] = column.recorded.snapped(np.ascontiguousarray(x[:, i]), column.fit.density)
        return x

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return self._screened(partial(self._drawn, self.stack, rng), size, rng, None)

    def draw_recorded(self, size: int, rng: np.random.Generator) -> Floats:
        return self._screened(partial(self._recorded_draws, rng), size, rng, self._raking)

    def _recorded_draws(self, rng: np.random.Generator, size: int) -> Floats:
        drawn = self._as_recorded(self._drawn(self.whole, rng, size), False)
        rows, flags = np.split(drawn, [len(self.axes)], axis=1)
        for i, present in zip(self.gappy, flags.T, strict=True):
            rows[present == 0, i] = np.nan
        for rule in self._rules:  # none speaks of a missing cell
            rule.enforce(rows)
        return rows

    @cached_property
    def _raking(self) -> Raking | None:
        if self.sample is None or not self.own_margins:
            return None
        rng = np.random.default_rng(0)
        size = max(PILOT_DRAWS * len(self.sample), FEWEST_PILOT_DRAWS)
        drawn = self._screened(partial(self._recorded_draws, rng), size, rng, None)
        return raking_of(self.sample, drawn, self.stack.layout, min(len(self.sample), self.count))

    def _drawn(self, stack: Stack, rng: np.random.Generator, size: int) -> Floats:
        x = np.empty((size, len(stack.layout.columns)))
        for start in range(0, size, 1 << 17):
            rows = x[start : start + (1 << 17)]
            uniforms = rng.random((len(rows), x.shape[1] + 1))
            rows[:] = self._as_recorded(stack.from_uniforms(uniforms, rng), True)
        return x

    def _screened(
        self,
        draw: Callable[[int], Floats],
        size: int,
        rng: np.random.Generator,
        raking: Raking | None,
    ) -> Floats:
        """Rows that break an order, or that the raking rejects, are drawn again."""
        if not (self.orders or raking) or not size:
            return draw(size)
        found, count, tried = [], 0, 0
        while count < size:
            rows = draw(
                min(
                    math.ceil(1.1 * (size - count) * (tried + 1) / (count + 1)) + 16,
                    max(size, 1 << 14),
                )
            )
            kept = rng.random(len(rows)) < (raking.chances(rows) if raking else 1.0)
            for order in self.orders:
                kept &= ~order.is_broken(rows, self.space)
            tried += len(rows)
            if tried > MOST_REDRAWS * max(
                count + kept.sum(), 100
            ):  # a condition has ruled them out
                kept[:] = True
            found.append(rows[kept])
            count += len(found[-1])
        return np.concatenate(found)[:size]

    @cached_property
    def _rules(self) -> list[Rule]:
        return [] if self.sample is None else find_rules(self.sample, self.stack.layout)

    def extent(self, axis: int) -> Interval:
        self._require_order("a grid")
        column = self.stack.layout.columns[axis]
        if self.own_margins and isinstance(column, Numeric):
            bulk = grid.bulk_of(self.stack, axis)
        else:
            bulk = np.quantile(self._draws[:, axis], grid.BULK_LEVELS)
        return grid.extent(self.stack, axis, bulk)

    def default_grid(self, method: str = "auto") -> tuple[list[Floats], Floats]:
        self._require_order("a grid")
        require_sum_for(method)
        extents = list(map(self.extent, range(len(self.axes))))
        return grid.default_grid(self.stack, extents)

    def on_grid(self, axes: list[Floats], method: str = "auto") -> Floats:
        require_sum_for(method)
        return self.stack.on_grid(axes)

    def on_cells(self, axes: list[Floats]) -> Floats:
        numeric = [axes[i] for i in self.stack.layout.numeric]
        members = [member.resolved_by(numeric) for member in self.stack.members]
        return Stack(self.stack.layout.columns, members).on_grid(axes)

    def peaks(self) -> tuple[Floats, Floats, Floats]:
        self._require_order("peaks")
        return find_peaks(self)

    def level(self, mass: float) -> float:
        if self.stack.layout.levels:
            return float(np.quantile(self.pdf(self.even_draws(14)), 1 - mass))
        return float(levels_holding(self, np.array([mass]))[0])

    def _restricted(self, kept: list[int], given: dict[int, float] | None = None) -> Self:
        """The model of some columns: their marginal, or given the values of all the others."""
        count, gappy = len(self.axes), self.gappy
        flags = [count + place for place, i in enumerate(gappy) if i in kept]
        if given is None:
            whole = self.whole.marginal(kept + flags)
        else:
            present = {count + place: 1.0 for place, i in enumerate(gappy) if i in given}
            whole = self.whole.conditional(given | present)
        places = {i: place for place, i in enumerate(kept)}
        return replace(
            self,
            whole=whole,
            gappy=tuple(places[i] for i in gappy if i in places),
            space=self.space.take(kept),
            covariance=self.covariance[np.ix_(kept, kept)],
            sample=None if self.sample is None or given else self.sample[:, kept],
            error=None if self.error else self.error,
            orders=tuple(
                Order(places[first], places[second], strict)
                for first, second, strict in self.orders
                if first in places and second in places
            ),
            own_margins=self.own_margins and not given,
        )

    def marginal(self, kept: list[int]) -> Model:
        return self._restricted(kept)._simplest()

    def conditional(self, values: dict[int, float]) -> Model:
        for i, value in values.items():
            column = self.stack.layout.columns[i]
            if isinstance(column, Levels) and not column.width and value not in column.values:
                known = brief(tuple(self.space.units[i].outward(column.values)))
                raise ValueError(f"{self.space.label(i)} has no such value; it has {known}")
            if (
                isinstance(column, Numeric)
                and column.scores.forward(np.array([value]))[1] == -np.inf
            ):
                raise ValueError(
                    f"the value for {self.space.label(i)} has no density; "
                    "pass one inside its bounds"
                )
        kept = [i for i in range(len(self.axes)) if i not in values]
        return self._restricted(kept, values)._simplest()

    def _simplest(self) -> Model:
        if len(self.axes) > 1:
            return self
        bandwidth = float(self.bandwidths[0])
        return line_model(
            self.stack, self.rows[:, 0], self.count, bandwidth, self.workers, self.own_margins
        )

    def error_bound(self) -> float | None:
        return self.error
