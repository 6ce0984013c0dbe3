"""Data in several dimensions: one checked `Sample` per column, all over the same rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._engine.compile import Floats, dot, frozen
from .containers import Column, as_column, table_columns
from .options import as_count, counted
from .sample import NanPolicy, Sample, checked_samples

MOST_COLUMNS = 1000


@dataclass(frozen=True)
class Matrix:
    """`names` are those of a data frame's columns, or None."""

    columns: tuple[Sample, ...]
    names: tuple[Any, ...] | None

    @property
    def size(self) -> int:
        return self.columns[0].size

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def weights(self) -> Floats:
        return self.columns[0].weights

    @property
    def workers(self) -> int | None:
        return self.columns[0].workers

    @property
    def scales(self) -> Floats:
        """The user's units in one internal unit, along each axis."""
        return np.array([column.units.scale for column in self.columns])

    @cached_property
    def effective_size(self) -> float:
        weights = self.weights
        return weights.sum() ** 2 / dot(weights, weights) if weights.size else self.size

    def rows(self, chosen: Any = slice(None)) -> Floats:
        return np.column_stack([column.values[chosen] for column in self.columns])

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The mean, and the covariance without Bessel's correction."""
        origin = np.array([np.median(column.values[:99]) for column in self.columns])
        first, second = np.zeros(self.width), np.zeros((self.width, self.width))
        for start in range(0, self.size, 1 << 15):
            part = slice(start, start + (1 << 15))
            block = np.array([column.values[part] for column in self.columns]) - origin[:, None]
            weighted = block * self.weights[part] if self.weights.size else block
            first += weighted.sum(axis=1)
            second += (
                np.einsum("in,jn->ij", weighted, block) if self.width < 8 else weighted @ block.T
            )
        first /= self.columns[0].total_weight
        return origin + first, second / self.columns[0].total_weight - np.outer(first, first)

    def label(self, axis: int) -> str:
        return f"column {axis}" if self.names is None else f"column {self.names[axis]!r}"

    def axis(self, key: Any, name: str) -> int:
        """The position of an axis given by its name or its position."""
        if self.names is not None and key in self.names:
            return self.names.index(key)
        if isinstance(key, str):
            raise ValueError(f"{name} names {key!r}, but the columns are {self.names or 'unnamed'}")
        return as_count(key, f"an axis in {name}", -self.width, self.width - 1) % self.width

    def require_full_rank(self, remedy: str) -> None:
        """Refuse data whose covariance is singular, naming the columns at fault."""
        if self.size <= self.width:
            raise ValueError(
                f"data has {counted(self.size, 'row')} and {self.width} columns, too few for a "
                f"covariance; if it is transposed, pass data.T, or else {remedy}"
            )
        for axis, column in enumerate(self.columns):
            if column.low == column.high:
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
            plain = all(
                type(column.units) is type(self.columns[0].units) for column in self.columns
            )
            array = as_column(points, name).array if plain else np.array(points, object)
            array = np.ma.filled(points.astype(float), np.nan) if np.ma.isMA(points) else array
            array = array.reshape(0, self.width) if array.size == 0 else array
            parts = list(np.moveaxis(array, -1, 0)) if array.ndim else []
        if len(parts) != self.width:
            raise ValueError(
                f"{name} has {counted(len(parts), 'value')} per point, but the data have "
                f"{self.width} columns; pass shape (m, {self.width}), transposing if need be"
            )
        inner = [c.units.inward(part, name) for c, part in zip(self.columns, parts, strict=True)]
        return frozen(np.stack(inner, axis=-1).reshape(-1, self.width)), inner[0].shape

    def outward(self, rows: Floats) -> Any:
        """Internal rows in the user's units; an array of objects if they mix times and numbers."""
        parts = [column.units.outward(rows[..., axis]) for axis, column in enumerate(self.columns)]
        if len({getattr(part, "dtype", None) for part in parts}) > 1 or not hasattr(parts[0], "T"):
            boxed = np.empty(rows.shape, object)
            for axis, part in enumerate(parts):
                boxed[..., axis] = list(part) if np.ndim(part) else part
            return boxed
        return np.stack(parts, axis=-1)


def as_matrix(
    data: Any, weights: Any, nan_policy: NanPolicy, workers: int | None, copy: bool = False
) -> Matrix:
    """Check data of shape (n, d), or (n,). A row with a missing value is missing as a whole."""
    named = table_columns(data)
    if named is not None and len(named) != len(data.columns):
        raise ValueError("data has columns of the same name; rename them")
    if named is not None:
        columns = [as_column(part, f"column {key!r} of data") for key, part in named.items()]
    else:
        whole = as_column(data, "data")
        shape = whole.array.shape
        if len(shape) > 2 or (len(shape) == 2 and shape[1] > MOST_COLUMNS):
            raise ValueError(
                f"data has shape {shape}; pass (n, d) with d at most {MOST_COLUMNS:,}, "
                "or data.T if it is transposed"
            )
        columns = (
            [whole]
            if len(shape) < 2 or 0 in shape
            else [_part(whole, axis) for axis in range(shape[1])]
        )
    samples, _ = checked_samples(columns, weights, nan_policy, workers, copy)
    return Matrix(tuple(samples), None if named is None else tuple(named))


def _part(whole: Column, axis: int) -> Column:
    null, masked = (None if mask is None else mask[:, axis] for mask in (whole.null, whole.masked))
    return Column(whole.array[:, axis], null, masked, whole.zone)
