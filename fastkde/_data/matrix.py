"""The checked sample in several dimensions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._engine.compile import ABSENT, Floats, dot, frozen
from .._engine.row_scan import central_sums, column_extremes
from .._engine.scan import sort
from .._engine.tally import rows_within
from .containers import MOST_COLUMNS, as_column, split_columns, table_columns
from .options import as_count, check_choice, counted
from .rows import COMFORTABLE, NanPolicy, Sample, checked_samples
from .units import PLAIN, Units


@dataclass(frozen=True)
class Matrix:
    """Finite rows in internal units. `names` are those of a data frame's columns, or None."""

    rows: Floats
    weights: Floats
    lows: Floats
    highs: Floats
    units: tuple[Units, ...]
    names: tuple[Any, ...] | None
    workers: int | None

    @property
    def size(self) -> int:
        return self.rows.shape[0]

    @property
    def count(self) -> int:
        """The rows of the data, for which fewer may stand here."""
        return self.rows.shape[0]

    @property
    def width(self) -> int:
        return self.rows.shape[1]

    @property
    def scales(self) -> Floats:
        """The user's units in one internal unit, along each axis."""
        return np.array([units.scale for units in self.units])

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum()) if self.weights.size else float(self.size)

    @cached_property
    def effective_size(self) -> float:
        weights = self.weights
        return self.total_weight**2 / dot(weights, weights) if weights.size else self.size

    def column(self, axis: int) -> Sample:
        extent = float(self.lows[axis]), float(self.highs[axis])
        return Sample(
            frozen(self.rows[:, axis]), self.weights, *extent, self.units[axis], self.workers
        )

    def with_rows(self, rows: Floats, weights: Floats | None = None, axes: Any = None) -> "Matrix":
        """Other finite rows, by default with these weights; `axes` are those that they keep."""
        kept = range(self.width) if axes is None else axes
        rows, weights = frozen(rows), self.weights if weights is None else frozen(weights)
        names = self.names and tuple(self.names[axis] for axis in kept)
        units = tuple(self.units[axis] for axis in kept)
        return Matrix(
            rows, weights, *column_extremes(rows, self.workers), units, names, self.workers
        )

    def stretched(self, axis: int, slopes: Floats) -> "Matrix":
        """Allow for a transform with these slopes; rows that are points need nothing."""
        return self

    def picked(self, places: Floats, most: int) -> tuple[Floats, Floats]:
        """At most this many rows and their weights, always those of the same ranks in `places`."""
        if self.size <= most:
            order: Any = np.argsort(places)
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

    def label(self, axis: int) -> str:
        return f"column {axis}" if self.names is None else f"column {self.names[axis]!r}"

    def axis(self, key: Any, name: str) -> int:
        """The position of an axis given by its name or its position."""
        if self.names is not None and key in self.names:
            return self.names.index(key)
        if isinstance(key, str):
            raise ValueError(f"{name} names {key!r}, but the columns are {self.names or 'unnamed'}")
        return as_count(key, f"an axis in {name}", -self.width, self.width - 1) % self.width

    def require_rows(self, purpose: str) -> None:
        """Refuse a matrix whose rows only stand for the data's."""

    def require_full_rank(self, remedy: str) -> None:
        """Refuse data whose covariance is singular, naming the columns at fault."""
        if self.count <= self.width:
            raise ValueError(
                f"data has {counted(self.count, 'row')} and {self.width} columns, too few for a "
                f"covariance; if it is transposed, pass data.T, or else {remedy}"
            )
        for axis in range(self.width):
            if self.lows[axis] == self.highs[axis]:
                raise ValueError(f"{self.label(axis)} of data is constant; drop it, or {remedy}")
        sds = np.sqrt(np.diag(self.moments[1]))
        values, vectors = np.linalg.eigh(self.moments[1] / sds / sds[:, None])
        if values[0] < 1e-14 * self.width:
            involved = " and ".join(
                map(self.label, (abs(vectors[:, 0]) > 1e-4).nonzero()[0].tolist())
            )
            raise ValueError(f"{involved} of data are collinear; drop one, or {remedy}")

    def inward(self, points: Any, name: str) -> tuple[Floats, tuple[int, ...]]:
        """Points as internal rows, and the shape of one result per point."""
        if self.width == 1:
            values = self.units[0].inward(points, name)
            values = values[:, 0] if values.shape[1:] == (1,) else values
            return frozen(values.reshape(-1, 1)), values.shape
        if (
            type(points) is np.ndarray
            and points.dtype.kind == "f"
            and points.shape[-1:] == (self.width,)
            and all(units is PLAIN for units in self.units)
        ):
            return frozen(points.reshape(-1, self.width)), points.shape[:-1]
        named = table_columns(points)
        if named is not None and self.names is not None and set(self.names) <= set(named):
            parts = [named[key] for key in self.names]  # by name, in any order
        elif named is not None:
            if self.names is not None and all(
                isinstance(key, str) for key in (*named, *self.names)
            ):
                raise ValueError(
                    f"{name} has columns {tuple(named)}, but the data have {self.names}"
                )
            parts = list(named.values())
        else:
            plain = len(set(map(type, self.units))) == 1
            array = as_column(points, name).array if plain else np.array(points, object)
            array = np.ma.filled(points.astype(float), np.nan) if np.ma.isMA(points) else array
            array = array.reshape(0, self.width) if array.size == 0 else array
            parts = list(np.moveaxis(array, -1, 0)) if array.ndim else []
        if len(parts) != self.width:
            raise ValueError(
                f"{name} has {counted(len(parts), 'value')} per point, but the data have "
                f"{self.width} columns; pass shape (m, {self.width}), transposing if need be"
            )
        inner = [units.inward(part, name) for units, part in zip(self.units, parts, strict=True)]
        return frozen(np.stack(inner, axis=-1).reshape(-1, self.width)), inner[0].shape

    def outward(self, rows: Floats) -> Any:
        """Internal rows in the user's units; an array of objects if they mix times and numbers."""
        parts = [units.outward(rows[..., axis]) for axis, units in enumerate(self.units)]
        if len({getattr(part, "dtype", None) for part in parts}) > 1 or not hasattr(parts[0], "T"):
            boxed = np.empty(rows.shape, object)
            for axis, part in enumerate(parts):
                boxed[..., axis] = list(part) if np.ndim(part) else part
            return boxed
        return np.stack(parts, axis=-1)


def checked_matrix(
    data: Any, weights: Any, nan_policy: NanPolicy, workers: int | None, copy: bool
) -> Matrix:
    if weights is None and (matrix := _as_it_stands(data, nan_policy, workers, copy)):
        return matrix
    names, columns = split_columns(data, "data")
    samples, _ = checked_samples(columns, weights, nan_policy, workers, False)
    rows = frozen(np.column_stack([sample.values for sample in samples]))
    lows, highs = np.array([sample.extent for sample in samples]).T
    units = tuple(sample.units for sample in samples)
    return Matrix(
        rows,
        frozen(samples[0].weights.copy()),
        lows,
        highs,
        units,
        names,
        samples[0].workers,
    )


def _as_it_stands(
    data: Any, nan_policy: NanPolicy, workers: int | None, copy: bool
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
    return Matrix(rows, ABSENT, lows, highs, (PLAIN,) * len(lows), None, workers)
