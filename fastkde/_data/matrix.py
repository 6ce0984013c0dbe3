"""The checked sample in several dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._engine.compile import ABSENT, Bools, Floats, Ints, dot, frozen
from .._engine.locks import cached_property
from .._engine.row_scan import central_sums, column_extremes
from .._engine.scan import sort
from .._engine.tally import rows_within
from .._types import ArrayLike, Counts, Name, NanPolicy
from .categories import Category, as_column_or_codes
from .containers import MOST_COLUMNS, Column, split_columns
from .options import check_choice, counted
from .rows import COMFORTABLE, checked_rows, counted_rows, require_evidence
from .source import Map, Rows, Source
from .space import Space
from .tabulated import tabulate
from .units import PLAIN


class CellErrors(NamedTuple):
    """Each point lies in a cell of these `widths`, whose mixed moments it misses by `misfits`."""

    widths: Floats
    misfits: Floats


@dataclass(frozen=True)
class Matrix:
    """Weighted points in internal units: the rows themselves, unless they have `cell_errors`."""

    rows: Floats
    weights: Floats
    lows: Floats
    highs: Floats
    space: Space
    workers: int | None

    @property
    def size(self) -> int:
        return self.rows.shape[0]

    @property
    def count(self) -> int:
        """The rows of the data, for which fewer may stand here."""
        return self.rows.shape[0]

    @property
    def dimensions(self) -> int:
        return self.rows.shape[1]

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum()) if self.weights.size else float(self.size)

    @cached_property
    def effective_size(self) -> float:
        weights = self.weights
        return self.total_weight**2 / dot(weights, weights) if weights.size else self.size

    @property
    def cell_errors(self) -> CellErrors | None:
        return None

    def column(self, axis: int) -> Source:
        return Rows(
            frozen(self.rows[:, axis]),
            self.weights,
            low=float(self.lows[axis]),
            high=float(self.highs[axis]),
            units=self.space.units[axis],
            workers=self.workers,
        )

    def with_rows(
        self, rows: Floats, weights: Floats | None = None, axes: Sequence[int] | None = None
    ) -> "Matrix":
        """Other finite rows, by default with these weights; `axes` are those that they keep."""
        rows = frozen(rows)
        weights = self.weights if weights is None else frozen(weights)
        space = self.space if axes is None else self.space.take(axes)
        return Matrix(rows, weights, *column_extremes(rows, self.workers), space, self.workers)

    @property
    def row_counts(self) -> Floats:
        """How many observations each row stands for."""
        return np.ones(self.size)

    def subset(self, kept: Bools) -> "Matrix":
        return self.with_rows(self.rows[kept], self.weights[kept] if self.weights.size else ABSENT)

    def stretched(self, axis: int, slope: Map) -> "Matrix":
        """Allow for a transform with this slope; rows that are points need nothing."""
        return self

    def picked(self, places: Floats, most: int) -> tuple[Floats, Floats]:
        """At most this many rows and their weights, always those of the same ranks in `places`."""
        if self.size <= most:
            order: Ints = np.argsort(places)
        else:
            ranks = np.sort(np.random.default_rng(1).choice(self.size, most, replace=False))
            wanted = sort(frozen(places), ABSENT, self.workers)[0][ranks]
            distinct = frozen(np.unique(wanted))
            found = rows_within(frozen(places), distinct, distinct, self.size, self.workers)
            found = found[np.argsort(places[found], kind="stable")]
            copies = np.arange(most) - wanted.searchsorted(wanted)
            order = found[places[found].searchsorted(wanted) + copies]
        return self.rows[order], self.weights[order] if self.weights.size else np.ones(order.size)

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The mean, and the covariance without Bessel's correction."""
        origin = np.median(self.rows[:: 1 + self.size // 99], axis=0)
        first, second = central_sums(self.rows, self.weights, origin, self.workers)
        first /= self.total_weight
        return origin + first, second / self.total_weight - np.outer(first, first)

    @property
    def covariance(self) -> Floats:
        return self.moments[1] * self.effective_size / max(self.effective_size - 1, 1e-9)

    def as_rows(self, purpose: str) -> Floats:
        return self.rows

    def require_full_rank(self, remedy: str) -> None:
        """Refuse data whose covariance is singular, naming the columns at fault."""
        if self.count <= self.dimensions:
            raise ValueError(
                f"data has {counted(self.count, 'row')} and {self.dimensions} columns, too few "
                f"for a covariance; if it is transposed, pass data.T, or else {remedy}"
            )
        for axis in range(self.dimensions):
            if self.lows[axis] == self.highs[axis]:
                label = self.space.label(axis)
                raise ValueError(f"{label} of data is constant; drop it, or {remedy}")
        sds = np.sqrt(np.diag(self.moments[1]))
        values, vectors = np.linalg.eigh(self.moments[1] / sds / sds[:, None])
        if values[0] < 1e-14 * self.dimensions:
            involved = " and ".join(
                map(self.space.label, (abs(vectors[:, 0]) > 1e-4).nonzero()[0].tolist())
            )
            raise ValueError(f"{involved} of data are collinear; drop one, or {remedy}")


def checked_matrix(
    data: object,
    weights: ArrayLike | None,
    nan_policy: NanPolicy,
    workers: int | None,
    copy: bool,
    text: bool = False,
) -> Matrix:
    if weights is None and (matrix := _as_it_stands(data, nan_policy, workers, copy)):
        return matrix
    names, columns, categories = _read(data, text)
    samples = checked_rows(columns, weights, nan_policy, workers, False, names)[0]
    return _stacked(samples, names, categories)


def _read(
    data: object, text: bool
) -> tuple[tuple[Name, ...] | None, list[Column], list[Category | None]]:
    """With `text`, the text columns of a table become codes."""
    categories = []

    def read(part: object, name: str) -> Column:
        column, category = as_column_or_codes(part, name)
        categories.append(category)
        return column

    names, columns = split_columns(data, "data", read if text else None)
    return names, columns, categories or [None] * len(columns)


def _stacked(
    columns: list[Rows], names: tuple[Name, ...] | None, categories: list[Category | None]
) -> Matrix:
    rows = frozen(np.column_stack([column.values for column in columns]))
    lows, highs = np.array([column.extent for column in columns]).T
    pairs = zip(categories, columns, strict=True)
    space = Space(tuple(category or column.units for category, column in pairs), names)
    return Matrix(rows, frozen(columns[0].weights.copy()), lows, highs, space, columns[0].workers)


@dataclass(frozen=True, kw_only=True)
class CountedMatrix(Matrix):
    """Each row stands for `counts` rows, whose weights add up to its own."""

    counts: Floats

    @property
    def count(self) -> int:
        return max(round(self.counts.sum()), 1)

    @cached_property
    def effective_size(self) -> float:
        return self.total_weight**2 / dot(self.weights, self.weights / self.counts)

    @property
    def row_counts(self) -> Floats:
        return self.counts

    def subset(self, kept: Bools) -> Matrix:
        plain = super().subset(kept)
        arrays = plain.rows, plain.weights, plain.lows, plain.highs
        return CountedMatrix(*arrays, self.space, self.workers, counts=self.counts[kept])

    def column(self, axis: int) -> Source:
        rows = super().column(axis).points
        return tabulate(replace(rows, weights=self.weights / self.counts), self.counts)

    def with_rows(
        self, rows: Floats, weights: Floats | None = None, axes: Sequence[int] | None = None
    ) -> Matrix:
        plain = super().with_rows(rows, weights, axes)
        if weights is not None or len(rows) != self.size:
            return plain
        return replace(self, rows=plain.rows, lows=plain.lows, highs=plain.highs, space=plain.space)

    def picked(self, places: Floats, most: int) -> tuple[Floats, Floats]:
        order, size = np.argsort(places), min(self.count, most)
        ranks = np.sort(np.random.default_rng(1).choice(self.count, size, replace=False))
        rows = order[self.counts[order].cumsum()[:-1].searchsorted(ranks + 0.5)]
        return self.rows[rows], (self.weights / self.counts)[rows]


def counted_matrix(
    data: object,
    weights: ArrayLike | None,
    counts: Counts,
    nan_policy: NanPolicy,
    workers: int | None,
    text: bool = False,
) -> Matrix:
    names, columns, categories = _read(data, text)
    samples, checked, _ = counted_rows(columns, weights, counts, nan_policy, workers, names)
    require_evidence(checked)
    plain = _stacked(samples, names, categories)
    return CountedMatrix(
        rows=plain.rows,
        weights=frozen(checked * plain.weights if plain.weights.size else checked),
        lows=plain.lows,
        highs=plain.highs,
        space=plain.space,
        workers=workers,
        counts=checked,
    )


def _as_it_stands(
    data: object, nan_policy: NanPolicy, workers: int | None, copy: bool
) -> Matrix | None:
    """A clean float array needs no work per column, and no copy."""
    if type(data) is not np.ndarray or data.dtype.kind != "f" or data.ndim != 2:
        return None
    if not data.size or data.shape[1] > MOST_COLUMNS:
        return None
    check_choice(nan_policy, "nan_policy", ("raise", "omit"))
    rows = frozen(data)
    lows, highs = column_extremes(rows, workers)
    sizes = np.maximum(-lows, highs)
    if not ((sizes > 1 / COMFORTABLE) & (sizes < COMFORTABLE)).all():
        return None
    rows = frozen(rows.copy()) if copy and np.may_share_memory(rows, data) else rows
    return Matrix(rows, ABSENT, lows, highs, Space((PLAIN,) * len(lows)), workers)
