"""Turns NumPy, Python, pandas, polars and Arrow containers into NumPy arrays."""

import datetime
import decimal
import numbers
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from .._engine.compile import Bools, Index
from .._types import Aggregate, Lazy, Name, Values
from .errors import ACCEPTED, NotNumeric

MOST_COLUMNS = 1000

Zone = str | datetime.tzinfo | None


class Column(NamedTuple):
    """An array of numbers or times. Entries marked `null` or `masked` hold no real value."""

    array: Values
    null: Bools | None = None
    masked: Bools | None = None
    zone: Zone = None

    def take(self, index: Index) -> "Column":
        null, masked = (None if mask is None else mask[index] for mask in (self.null, self.masked))
        return Column(self.array[index], null, masked, self.zone)


def is_a(data: object, library: str, *classes: str) -> bool:
    """Whether this is of one of a library's classes. It cannot be, if that was never imported."""
    module = sys.modules.get(library)
    return isinstance(data, tuple(vars(module)[c] for c in classes if module and c in vars(module)))


def table_columns(data: Any) -> dict[Name, object] | None:
    """The named columns of a data frame or Arrow table; None for anything else."""
    if is_a(data, "polars", "LazyFrame"):
        data = data.collect()
    if not hasattr(type(data), "columns") or getattr(data, "ndim", 2) == 1:
        return None
    names = list(
        data.column_names if is_a(data, "pyarrow", "Table", "RecordBatch") else data.columns
    )
    if len(set(names)) < len(names):
        raise ValueError("the table has columns of the same name; rename them")
    return {name: data[name] for name in names}


def name_of(data: object) -> str | None:
    """The name of a series, for the axis of a plot."""
    name = getattr(data, "name", None)
    return name if isinstance(name, str) and name and not is_lazy(data) else None


def is_lazy(data: object) -> TypeGuard[Lazy]:
    """Whether this is a Dask array, series or data frame."""
    return hasattr(type(data), "__dask_graph__") and hasattr(type(data), "to_delayed")


def is_dask_array(data: object) -> bool:
    return is_a(data, "dask.array", "Array")


def split_columns(
    data: object, name: str, read: Callable[[Any, str], Column] | None = None
) -> tuple[tuple[Name, ...] | None, list[Column]]:
    """The names, if any, and the columns of a table or of an array of shape (n,) or (n, d)."""
    if (named := table_columns(data)) is not None:
        read = read or as_column
        columns = [read(part, f"column {key!r} of {name}") for key, part in named.items()]
        if not 0 < len(columns) <= MOST_COLUMNS:
            raise ValueError(
                f"{name} has {len(columns):,} columns; pass from 1 to {MOST_COLUMNS:,}"
            )
        return tuple(named), columns
    whole = as_column(data, name)
    shape = whole.array.shape
    if len(shape) == 1:
        return None, [whole]
    if len(shape) != 2 or not 0 < shape[1] <= MOST_COLUMNS:
        raise ValueError(
            f"{name} has shape {shape}; pass (n,) or (n, d) with d from 1 to {MOST_COLUMNS:,}, "
            f"or {name}.T if it is transposed"
        )
    return None, [whole.take(np.s_[:, axis]) for axis in range(shape[1])]


def dimensions_of(data: Any) -> int:
    """The number of columns, found without converting the data."""
    if isinstance(data, Column):
        data = data.array
    if is_a(data, "polars", "LazyFrame"):
        return len(data.collect_schema())
    if hasattr(data, "shape"):
        return data.shape[1] if len(data.shape) > 1 else 1
    first = data[0] if isinstance(data, list | tuple) and data else None
    return len(first) if isinstance(first, list | tuple) or np.ndim(first) == 1 else 1  # type: ignore[arg-type]


def as_column(data: Any, name: str) -> Column:
    """Convert without copying where the container allows it."""
    if isinstance(data, Column):
        return data
    if type(data) is np.ndarray and data.dtype.kind in "fiub":
        return Column(data)
    if isinstance(data, Aggregate):
        raise TypeError(f"{name} must hold the rows themselves, not a sketch or histogram of them")
    if isinstance(data, np.ma.MaskedArray):
        return as_column(data.data, name)._replace(masked=np.ma.getmaskarray(data))
    if len(columns := table_columns(data) or {}) == 1:
        (data,) = columns.values()
    dtype = (
        data.type
        if is_a(data, "pyarrow", "Array", "ChunkedArray")
        else getattr(data, "dtype", None)
    )
    zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    if zone is not None and _is_pandas(data):  # pandas would box each time as an object
        data = data.to_numpy(f"datetime64[{dtype.unit}]")  # type: ignore[union-attr]
    column = _without_nulls(data, name) if "int" in str(dtype).lower() else None
    column = column or _from_array(data, name)
    return column if zone is None else column._replace(zone=zone)


def _is_pandas(data: object) -> bool:
    return is_a(data, "pandas", "Series", "Index") or is_a(
        data, "pandas.api.extensions", "ExtensionArray"
    )


def _without_nulls(data: Any, name: str) -> Column | None:
    """Keep nullable integers exact: their own conversion would round them to floats."""
    if _is_pandas(data):
        null, present = data.isna(), data.dropna
    elif is_a(data, "polars", "Series"):
        null, present = data.is_null(), data.drop_nulls
    elif is_a(data, "pyarrow", "Array", "ChunkedArray"):
        null, present = data.is_null(), data.drop_null
    else:
        return None
    null = np.asarray(null, np.bool_)
    return _scatter(_from_array(present(), name), null) if null.any() else None


def _scatter(present: Column, null: Bools) -> Column:
    array = np.zeros(null.shape, present.array.dtype)
    array[~null] = present.array
    return Column(array, null, zone=present.zone)


def _from_array(data: object, name: str) -> Column:
    try:
        array = np.asarray(data)
    except ValueError as error:
        message = f"{name} is ragged: its rows differ in length; pass {ACCEPTED}"
        raise ValueError(message) from error
    if array.dtype.kind == "O":
        return _from_objects(array, name)
    if array.dtype.kind not in "fiubmM":
        kind = {"c": "complex numbers", "V": "records"}.get(array.dtype.kind, "strings")
        raise NotNumeric(f"{name} holds {kind}")
    return Column(array)


def _from_objects(array: Values, name: str) -> Column:
    if any(isinstance(item, str) for item in array.flat[:100]):  # before reading them all
        raise NotNumeric(f"{name} holds values of type str")
    null = np.array([is_null(item) for item in array.flat], np.bool_).reshape(array.shape)
    items = array[~null].tolist()
    kinds = {type(item) for item in items}

    def all_are(*types: type) -> bool:
        return bool(kinds) and all(issubclass(kind, types) for kind in kinds)

    if all_are(datetime.date, np.datetime64):
        zones = {getattr(item, "tzinfo", None) for item in items}
        if None in zones and len(zones) > 1:
            raise ValueError(f"{name} mixes times with and without a time zone; give all one")
        zone = getattr(items[0], "tzinfo", None)
        present = Column(np.array([_instant(item) for item in items]), zone=zone)
    elif all_are(datetime.timedelta, np.timedelta64):
        spans = [np.timedelta64(getattr(item, "asm8", item)) for item in items]
        present = Column(np.array(spans))
    elif all_are(int) and max(map(abs, items)) < 2**63:
        present = Column(np.array(items, np.int64))
    elif not kinds or all_are(numbers.Real, decimal.Decimal, np.bool_):
        present = Column(np.array(items, np.float64))
    else:
        found = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise NotNumeric(f"{name} holds values of type {found}")
    return _scatter(present, null)


def is_null(item: object) -> bool:
    if isinstance(item, float):
        return item != item
    return item is None or type(item).__name__ in ("NAType", "NaTType")


def _instant(item: Any) -> np.datetime64:
    """The time in UTC, with the nanoseconds of a pandas Timestamp."""
    if hasattr(item, "asm8"):
        return item.asm8
    if getattr(item, "tzinfo", None) is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(item)


def named_columns(table: Any, name: str = "table") -> dict[Name, object]:
    if isinstance(table, Mapping):
        return dict(table)
    if (named := table_columns(table)) is not None:
        return named
    if isinstance(table, np.ndarray) and table.dtype.names:
        return {key: table[key] for key in table.dtype.names}
    if isinstance(table, str | Path) or np.ndim(table) not in (1, 2):
        raise TypeError(
            f"{name} must be a data frame, a dict of columns, or an array of one or two dimensions"
        )
    if np.ndim(table) == 1:
        return {getattr(table, "name", None) or 0: table}
    return dict(enumerate(np.asanyarray(table).T))
