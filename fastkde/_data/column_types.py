"""Gives rows back as a data frame with the names and types that the data had."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._engine.compile import Floats
from .._types import Name
from .containers import is_a, is_lazy, table_columns
from .space import Space

if TYPE_CHECKING:
    import pandas


class ColumnType(NamedTuple):
    """`dtype` is NumPy's or pandas', or None if it is not known."""

    name: Name
    dtype: Any


def column_types(data: Any) -> tuple[ColumnType, ...]:
    data = data.limit(0) if is_a(data, "polars", "LazyFrame") else data
    if (named := table_columns(data)) is not None:
        return tuple(ColumnType(name, _dtype(column)) for name, column in named.items())
    if not hasattr(data, "dtype") or not hasattr(data, "shape"):
        return ()
    if len(data.shape) == 1:
        return (
            ColumnType(getattr(data, "name", None) or 0 if not is_lazy(data) else 0, _dtype(data)),
        )
    return tuple(ColumnType(i, _dtype(data)) for i in range(data.shape[-1]))


def column_type(column: object, name: Name) -> ColumnType:
    types = column_types(column)
    return ColumnType(name, types[0].dtype if types else None)


def _dtype(column: Any) -> Any:
    if hasattr(dtype := getattr(column, "dtype", None), "kind"):
        return dtype
    dtype = np.asarray(column[:0]).dtype  # polars and Arrow have types of their own
    return None if dtype.kind in "SU" else dtype


def as_frame(rows: Floats, space: Space, types: Sequence[ColumnType]) -> pandas.DataFrame:
    import pandas

    columns = {}
    types = types or [ColumnType(name, None) for name in space.names or range(space.dimensions)]
    for (name, dtype), units, values in zip(types, space.units, rows.T, strict=True):
        column, kind = pandas.Series(units.outward(values)), getattr(dtype, "kind", "")
        if kind in ("b", "i", "u"):
            limits = (0, 1) if kind == "b" else _limits(getattr(dtype, "numpy_dtype", dtype))
            column = column.round().clip(*limits)
        elif kind in ("m", "M") and np.dtype(getattr(dtype, "base", dtype)).name.endswith("[D]"):
            dtype = None  # pandas has no such type
        columns[name] = (
            column if dtype is None or dtype == np.dtype(object) else column.astype(dtype)
        )
    return pandas.DataFrame(columns)


def _limits(dtype: Any) -> tuple[float, float]:
    limits = np.iinfo(dtype)
    return limits.min, min(limits.max, float(np.nextafter(2.0**63, 0)))
