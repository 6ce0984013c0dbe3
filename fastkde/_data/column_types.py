"""Gives rows back as a data frame with the names and types that the data had."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._engine.compile import Floats
from .._types import Name
from .containers import (
    as_column,
    dtype_of,
    frame_columns,
    is_a,
    is_frame,
    is_lazy,
    is_null,
    zone_name,
)
from .space import Space
from .units import Units

if TYPE_CHECKING:
    import pandas

#: Rows that show whether a column holds flags, or dates in a time zone.
PROBE_ROWS = 256


class ColumnType(NamedTuple):
    """`dtype` is NumPy's or pandas', or its name; None if the values themselves settle it.

    A `daily` column holds only midnights of its time zone, which are not evenly spaced.
    """

    name: Name
    dtype: Any = None
    daily: bool = False


class Declared(NamedTuple):
    """A pandas categorical type, as plain values."""

    categories: tuple[Name, ...]
    ordered: bool


def declared_type(dtype: Any) -> Declared | str | None:
    """A type in a form that needs no pandas to be stored."""
    if dtype is None or isinstance(dtype, Declared):
        return dtype
    if is_a(dtype, "pandas", "CategoricalDtype"):
        return Declared(tuple(dtype.categories), bool(dtype.ordered))
    if is_a(dtype, "pandas", "DatetimeTZDtype"):
        return f"datetime64[{dtype.unit}, {zone_name(dtype.tz)}]"
    if is_a(dtype, "pandas", "ArrowDtype") and set(str(dtype)) & set("(<"):
        return None  # pandas cannot read the name of such a type
    return str(dtype)


def column_types(data: Any) -> tuple[ColumnType, ...]:
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype.kind != "O":
        return (ColumnType(0, data.dtype),)
    if is_frame(data):
        data = data.limit(PROBE_ROWS) if is_a(data, "polars", "LazyFrame") else data
        return tuple(column_type(column, name) for name, column in frame_columns(data).items())
    shape: Any = getattr(data, "shape", (0,))
    if dtype_of(data) is None or len(shape) not in (1, 2):
        return ()
    if len(shape) == 1:
        return (column_type(data, 0 if is_lazy(data) else getattr(data, "name", None) or 0),)
    return tuple(ColumnType(i, data.dtype) for i in range(shape[1]))


def column_type(column: Any, name: Name) -> ColumnType:
    dtype = dtype_of(column)
    if dtype is None or is_lazy(column) or (isinstance(dtype, np.dtype) and dtype.kind != "O"):
        return ColumnType(name, dtype)
    inner = getattr(dtype, "pyarrow_dtype", dtype)
    if zone := getattr(inner, "tz", None) or getattr(inner, "time_zone", None):
        times = as_column(_probe(column), "data").array
        unit = np.datetime_data(times.dtype)[0]
        dtype = dtype if hasattr(dtype, "kind") else f"datetime64[{unit}, {zone}]"
        return ColumnType(name, dtype, _are_midnights(times[~np.isnat(times)], zone))
    if isinstance(dtype, np.dtype):
        kinds = {type(item) for item in _probe(column) if not is_null(item)}
        return ColumnType(name, np.dtype(bool) if kinds and kinds <= {bool, np.bool_} else None)
    if hasattr(dtype, "kind"):
        return ColumnType(name, dtype)
    dtype = np.asarray(column[:0]).dtype  # polars and Arrow have types of their own
    return ColumnType(name, None if dtype.kind in "OSU" or hasattr(inner, "index_type") else dtype)


def _probe(column: Any) -> Any:
    rows = slice(None, None, 1 + len(column) // PROBE_ROWS)
    return column.iloc[rows] if hasattr(column, "iloc") else column[rows]


def _are_midnights(instants: Any, zone: Any) -> bool:
    clock_times = np.unique(instants - instants.astype("M8[D]"))
    if not 1 < clock_times.size <= 5:  # with one offset from UTC, midnights are evenly spaced
        return False
    try:
        import pandas
    except ImportError:  # then no frame can be drawn either
        return False
    local = pandas.to_datetime(instants, utc=True).tz_convert(zone).tz_localize(None)
    return bool((local == local.normalize()).mean() > 0.9)  # a change of clocks may skip a midnight


def as_frame(rows: Floats, space: Space, types: Sequence[ColumnType]) -> pandas.DataFrame:
    import pandas

    types = types or [ColumnType(name) for name in space.names or range(space.dimensions)]
    columns = {
        own.name: _as_typed(pandas.Series(_outward(units, values, own)), own)
        for own, units, values in zip(types, space.units, rows.T, strict=True)
    }
    return pandas.DataFrame(columns)


def _outward(units: Units, values: Floats, own: ColumnType) -> object:
    """Integers that are too large for a float keep their digits."""
    whole = getattr(own.dtype, "kind", None) in ("i", "u") or "int" in str(own.dtype).lower()
    if not (whole and units.origin and np.isfinite(values).all()):
        return units.outward(values)
    limits = np.iinfo(np.int64 if units.origin < 2**63 else np.uint64)
    return np.array(
        [
            min(max(units.origin + round(value), limits.min), limits.max)
            for value in values.tolist()
        ],
        limits.dtype,
    )


def _as_typed(column: pandas.Series, own: ColumnType) -> pandas.Series:
    import pandas

    if own.daily:
        days = column.dt.tz_localize(None).dt.round("D")
        first_of_two = np.ones(len(days), np.bool_)
        column = days.dt.tz_localize(column.dt.tz, first_of_two, nonexistent="shift_forward")
    if own.dtype is None:
        return column
    if isinstance(own.dtype, Declared):
        return column.astype(pandas.CategoricalDtype(*own.dtype))
    dtype = pandas.api.types.pandas_dtype(own.dtype)
    plain = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
    if dtype.kind in "biu" and column.isna().any():  # only pandas' own types can hold gaps
        whole = column.round().clip(*((0, 1) if dtype.kind == "b" else _limits(plain)))
        nullable = pandas.array(np.empty(0, plain)).dtype
        return whole.astype(nullable if isinstance(dtype, np.dtype) else dtype)
    if dtype.kind in "biu":
        if column.dtype.kind == "f":
            column = column.round().clip(*((0, 1) if dtype.kind == "b" else _limits(plain)))
        column = column.astype(plain)
    elif dtype.kind in "mM":
        unit = getattr(dtype, "unit", None) or np.datetime_data(plain)[0]
        if unit not in ("s", "ms", "us", "ns"):  # pandas has no such type
            return column
        column = column.dt.as_unit(unit)
    return column if dtype == np.dtype(object) else column.astype(dtype)


def _limits(dtype: Any) -> tuple[float, float]:
    limits = np.iinfo(dtype)
    return limits.min, min(limits.max, float(np.nextafter(2.0**63, 0)))
