"""The checked sample in several dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .._engine.compile import ABSENT, Bools, Floats, Ints, dot, frozen
from .._engine.locks import cached_property
from .._engine.row_scan import central_sums, column_extremes
from .._engine.scan import sort
from .._engine.tally import rows_within
from .._types import Name, NanPolicy
from .frames import MOST_COLUMNS
from .options import check_choice, counted
from .rows import COMFORTABLE, Checked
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
    """Weighted points in internal units: the rows themselves, unless they have `cell_errors`.

    With `counts`, each stands for so many rows, whose weights add up to its own.
    """

    rows: Floats
    weights: Floats
    lows: Floats
    highs: Floats
    space: Space
    workers: int | None
    counts: Floats = field(default_factory=lambda: ABSENT)
    #: The columns that hold NaN for missing cells.
    gappy: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        return self.rows.shape[0]

    @property
    def count(self) -> int:
        """The rows of the data, for which fewer may stand here."""
        return max(round(self.counts.sum()), 1) if self.counts.size else self.size

    @property
    def dimensions(self) -> int:
        return self.rows.shape[1]

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum()) if self.weights.size else float(self.size)

    @cached_property
    def effective_size(self) -> float:
        if not self.weights.size:
            return self.size
        return self.total_weight**2 / dot(self.weights, self._own_weights)

    @property
    def _own_weights(self) -> Floats:
        """Those of single observations."""
        return self.weights / self.counts if self.counts.size else self.weights

    @property
    def cell_errors(self) -> CellErrors | None:
        return None

    def column(self, axis: int) -> Source:
        rows = Rows(
            frozen(self.rows[:, axis]),
            self._own_weights,
            low=float(self.lows[axis]),
            high=float(self.highs[axis]),
            units=self.space.units[axis],
            workers=self.workers,
        )
        counts = self.counts
        if axis in self.gappy:
            present = ~np.isnan(rows.values)
            if not present.any():
                raise ValueError(f"{self.space.label(axis)} of data has too few values; drop it")
            rows, counts = rows.subset(present), counts[present] if counts.size else counts
        return tabulate(rows, counts) if counts.size else rows

    def with_rows(
        self, rows: Floats, weights: Floats | None = None, axes: Sequence[int] | None = None
    ) -> "Matrix":
        """Other finite rows, by default with these weights; `axes` are those that they keep."""
        rows = frozen(rows)
        counts = self.counts if weights is None and len(rows) == self.size else ABSENT
        weights = self.weights if weights is None else frozen(weights)
        space = self.space if axes is None else self.space.take(axes)
        return Matrix(
            rows, weights, *column_extremes(rows, self.workers), space, self.workers, counts
        )

    @property
    def row_counts(self) -> Floats:
        """How many observations each row stands for."""
        return self.counts if self.counts.size else np.ones(self.size)

    def subset(self, kept: Bools) -> "Matrix":
        weights, counts = (own[kept] if own.size else own for own in (self.weights, self.counts))
        if self.gappy:  # the extremes of all the rows will do
            return replace(self, rows=frozen(self.rows[kept]), weights=weights, counts=counts)
        return replace(self.with_rows(self.rows[kept], weights), counts=counts)

    def stretched(self, axis: int, slope: Map) -> "Matrix":
        """Allow for a transform with this slope; rows that are points need nothing."""
        return self

    def picked(self, places: Floats, most: int) -> tuple[Floats, Floats]:
        """At most this many rows and their weights, always those of the same ranks in `places`."""
        if self.counts.size:
            order: Ints = np.argsort(places)
            size = min(self.count, most)
            ranks = np.sort(np.random.default_rng(1).choice(self.count, size, replace=False))
            order = order[self.counts[order].cumsum()[:-1].searchsorted(ranks + 0.5)]
        elif self.size <= most:
            order = np.argsort(places)
        else:
            ranks = np.sort(np.random.default_rng(1).choice(self.size, most, replace=False))
            wanted = sort(frozen(places), ABSENT, self.workers)[0][ranks]
            distinct = frozen(np.unique(wanted))
            found = rows_within(frozen(places), distinct, distinct, self.size, self.workers)
            found = found[np.argsort(places[found], kind="stable")]
            copies = np.arange(most) - wanted.searchsorted(wanted)
            order = found[places[found].searchsorted(wanted) + copies]
        return self.rows[order], self._own_weights[order] if self.weights.size else np.ones(
            order.size
        )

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


def matrix_of(checked: Checked, names: tuple[Name, ...] | None, gaps: Bools | None) -> Matrix:
    columns, counts = checked.columns, checked.counts
    rows = np.column_stack([column.values for column in columns])
    if gaps is not None:
        rows[gaps] = np.nan
    lows, highs = np.array([column.extent for column in columns]).T
    space, weights = Space(tuple(column.units for column in columns), names), columns[0].weights
    if counts.size:
        weights = counts * weights if weights.size else counts
    gappy = () if gaps is None else tuple(np.flatnonzero(gaps.any(axis=0)).tolist())
    arrays = frozen(rows), frozen(weights.copy()), lows, highs
    return Matrix(*arrays, space, columns[0].workers, counts, gappy)


def as_it_stands(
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
