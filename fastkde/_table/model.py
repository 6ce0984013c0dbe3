"""The automatic model of several columns."""

from dataclasses import dataclass, replace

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
from .derived import Rule, find_rules
from .line import line_model
from .stack import Stack

#: The cdf counts 2 ** this many even draws, for an error of about 5e-4.
CDF_BITS = 18
#: In kernel sds: the step of the differences that give the gradient.
STEP = 1e-5


@dataclass
class StackModel(TableModel):
    """`covariance` is that of a typical kernel, and `sample` is a few thousand of the rows."""

    stack: Stack
    space: Space
    covariance: Floats
    count: int
    workers: int | None
    sample: Floats | None
    chosen: dict[str, float]
    error: float | None = 0.0

    kernel, piece, most_climbs = GAUSSIAN, 1 << 12, 48

    def __post_init__(self) -> None:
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
        return self._draws if self.sample is None else self.sample

    def _require_order(self, what: str) -> None:
        for i, units in enumerate(self.space.units):
            if isinstance(units, Category):
                raise ValueError(
                    f"{what} needs numbers or times, but {self.space.label(i)} is a category; "
                    "take a marginal or a conditional first"
                )

    def logpdf(self, x: Floats) -> Floats:
        return in_pieces(self.stack.logpdf, x, self.workers, self.piece)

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
        x = np.empty((size, len(self.axes)))
        for start in range(0, size, 1 << 17):
            rows = x[start : start + (1 << 17)]
            uniforms = rng.random((len(rows), len(self.axes) + 1))
            rows[:] = self._as_recorded(self.stack.from_uniforms(uniforms, rng), True)
        return x

    def draw_recorded(self, size: int, rng: np.random.Generator) -> Floats:
        rows = self._as_recorded(self.draw(size, rng), False)
        for rule in self._rules:
            rule.enforce(rows)
        return rows

    @cached_property
    def _rules(self) -> list[Rule]:
        return [] if self.sample is None else find_rules(self.sample, self.stack.layout)

    def extent(self, axis: int) -> Interval:
        self._require_order("a grid")
        return grid.extent(self.stack, axis, self._draws[:, axis])

    def default_grid(self, method: str = "auto") -> tuple[list[Floats], Floats]:
        self._require_order("a grid")
        require_sum_for(method)
        return grid.default_grid(self.stack, self._draws)

    def on_grid(self, axes: list[Floats], method: str = "auto") -> Floats:
        require_sum_for(method)
        return self.stack.on_grid(axes)

    def peaks(self) -> tuple[Floats, Floats, Floats]:
        self._require_order("peaks")
        return find_peaks(self)

    def level(self, mass: float) -> float:
        if self.stack.layout.levels:
            return float(np.quantile(self.pdf(self.even_draws(14)), 1 - mass))
        return float(levels_holding(self, np.array([mass]))[0])

    def marginal(self, kept: list[int]) -> Model:
        return self._part(
            self.stack.marginal(kept), kept, None if self.sample is None else self.sample[:, kept]
        )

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
        return self._part(self.stack.conditional(values), kept, None)

    def _part(self, stack: Stack, kept: list[int], sample: Floats | None) -> Model:
        covariance, error = self.covariance[np.ix_(kept, kept)], None if self.error else self.error
        model = replace(
            self,
            stack=stack,
            space=self.space.take(kept),
            covariance=covariance,
            sample=sample,
            error=error,
        )
        if len(kept) > 1:
            return model
        return line_model(
            stack, model.rows[:, 0], self.count, float(model.bandwidths[0]), self.workers
        )

    def error_bound(self) -> float | None:
        return self.error
