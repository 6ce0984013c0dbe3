"""Turns one column of NumPy, Python, pandas, polars or Arrow into a NumPy array."""

import datetime
import decimal
import numbers
import sys
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from .._engine.compile import Bools, Floats, Index
from .._types import Aggregate, Lazy, Name, Values
from .options import ACCEPTED, NotNumeric

#: Starts the name under which pandas stores an index that has no name.
STORED_INDEX = "__index_level_"
AS_NUMBERS = "if they are numbers, convert it, as with .astype(float)"

Zone = str | datetime.tzinfo | None


class Column(NamedTuple):
    """An array of numbers or times. Entries marked `null` or `masked` hold no real value.

    With `labels`, each number is a place among them. `censored` holds flags, as the option does.
    """

    array: Values
    null: Bools | None = None
    masked: Bools | None = None
    censored: Floats | None = None
    zone: Zone = None
    labels: tuple[Name, ...] | None = None

    def take(self, index: Index) -> "Column":
        null, masked, censored = (taken(marks, index) for marks in self[1:4])
        return Column(self.array[index], null, masked, censored, self.zone, self.labels)


def taken(values: Any, index: Index | None) -> Any:
    """Some rows of an array that may be absent; all of them if there is no index."""
    return values if values is None or index is None else values[index]


def is_a(data: object, library: str, *classes: str) -> bool:
    """Whether this is of one of a library's classes. It cannot be, if that was never imported."""
    if (module := sys.modules.get(library)) is None:
        return False
    return isinstance(data, tuple([vars(module).get(name, ()) for name in classes]))


def is_frame(data: object) -> bool:
    return hasattr(type(data), "columns") and getattr(data, "ndim", 2) != 1


def frame_columns(frame: Any) -> dict[Name, Any]:
    """The columns of a pandas, polars, Arrow or Dask frame, without pandas' stored row numbers."""
    if is_a(frame, "polars", "LazyFrame"):
        frame = frame.collect()
    names = frame_names(frame)
    if len(set(names)) < len(names):
        raise ValueError("the table has columns of the same name; rename them")
    return {name: frame[name] for name in names}


def frame_names(frame: Any) -> list[Name]:
    if is_a(frame, "pyarrow", "Table", "RecordBatch"):
        return [name for name in frame.column_names if not name.startswith(STORED_INDEX)]
    return list(frame.collect_schema() if is_a(frame, "polars", "LazyFrame") else frame.columns)


def is_arrow(column: object) -> bool:
    return is_a(column, "pyarrow", "Array", "ChunkedArray")


def dtype_of(column: Any) -> Any:
    return column.type if is_arrow(column) else getattr(column, "dtype", None)


def is_categorical(column: object) -> bool:
    """Whether its type declares that its values are labels, even if they look like numbers."""
    dtype = dtype_of(column)
    return type(getattr(dtype, "pyarrow_dtype", dtype)).__name__ in (
        "CategoricalDtype",
        "DictionaryType",
    )


def zone_name(zone: Zone) -> str | None:
    """As pandas reads it; UTC for a zone that has no name."""
    if isinstance(zone, datetime.timezone):
        return str(datetime.timezone(zone.utcoffset(None)))
    if zone is None or isinstance(zone, str):
        return zone
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC"


def name_of(data: object) -> str | None:
    """The name of a series, for the axis of a plot."""
    name = getattr(data, "name", None)
    return name if isinstance(name, str) and name and not is_lazy(data) else None


def is_lazy(data: object) -> TypeGuard[Lazy]:
    """Whether this is a Dask array, series or data frame."""
    return hasattr(type(data), "__dask_graph__") and hasattr(type(data), "to_delayed")


def is_plottable(data: object) -> bool:
    methods = ("values", "variances", "counts")
    return all(hasattr(type(data), name) for name in methods) and hasattr(data, "axes")


def is_dask_array(data: object) -> bool:
    return is_a(data, "dask.array", "Array")


def as_column(data: Any, name: str) -> Column:
    """Convert without copying where the container allows it."""
    if isinstance(data, Column):
        return data
    if type(data) is np.ndarray and data.dtype.kind in "fiub":
        return Column(data)
    if isinstance(data, Aggregate) or is_plottable(data):
        raise TypeError(f"{name} must hold the rows themselves, not a sketch or histogram of them")
    if isinstance(data, np.ma.MaskedArray):
        return as_column(data.data, name)._replace(masked=np.ma.getmaskarray(data))
    if is_frame(data) and len(columns := frame_columns(data)) == 1:
        (data,) = columns.values()
    if is_categorical(data):
        raise NotNumeric(f"{name} is a categorical, whose values are labels", AS_NUMBERS)
    dtype = dtype_of(data)
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    if zone is not None and _is_pandas(data):  # pandas would box each time as an object
        data = data.to_numpy(f"datetime64[{dtype.unit}]", na_value=np.datetime64("NaT"))
    column = _without_nulls(data, name) if _may_hold_null_integers(dtype) else None
    column = column or _from_array(data, name)
    return column if zone is None else column._replace(zone=zone)


def _may_hold_null_integers(dtype: object) -> bool:
    return not isinstance(dtype, np.dtype) and "int" in str(dtype).lower()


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
    elif is_arrow(data):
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
