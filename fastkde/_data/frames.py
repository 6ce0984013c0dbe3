"""The one reader of tables: their columns by name, and other arguments paired with their rows."""

import itertools
import math
from collections.abc import Collection, Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._types import Name, Values
from .containers import Column, frame_columns, frame_names, is_a, is_frame

MOST_COLUMNS, MOST_PARTS = 1000, 100_000
#: The dimensions of xarray's draws; ArviZ stacks the first two as the third.
DRAWS = ("chain", "draw", "sample")


class Frame(dict[Name, Any]):
    """The columns of a frame, a dict, an array, an xarray object or a list of arrays.

    `source` is the object whose labels name the rows, if any does.
    """

    def __init__(self, data: Any, name: str = "data") -> None:
        data = data.posterior if is_a(data, "arviz", "InferenceData") else data
        if is_a(data, "xarray", "DataTree"):
            data = data.get("posterior", data).to_dataset()
        super().__init__({} if data is None else _columns(data, name))
        self.source = first_labelled(data, *self.values())

    def column(self, key: object, option: str) -> Any:
        require_column(key, self, option)
        return self[key]

    def pair_columns(self) -> None:
        """Put the columns of a dict, which may each have an order of their own, in one order."""
        for key, column in self.items():
            self[key] = aligned(column, self.source, f"column {key!r}")


def require_column(key: object, names: Collection[Name], option: str) -> None:
    if not isinstance(key, Hashable) or key not in names:
        known = ", ".join(map(repr, itertools.islice(names, 30)))
        remedy = f"choose from {known}" if known else "pass data, or the values themselves"
        raise ValueError(f"there is no column {key!r} for {option}; {remedy}")


def check_part_count(count: int) -> None:
    if count > MOST_PARTS:
        raise ValueError(
            f"data has {count:,} parts; pass at most {MOST_PARTS:,}, or data.T if it is transposed"
        )


def _columns(data: Any, name: str) -> dict[Name, Any]:
    if is_a(data, "xarray", "DataArray"):
        return _elements(data, data.name)
    if is_a(data, "xarray", "Dataset"):
        return {key: part for own in data for key, part in _elements(data[own], own).items()}
    if isinstance(data, Mapping):
        return dict(data)
    if is_frame(data):
        return frame_columns(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return {key: data[key] for key in data.dtype.names}
    if _lists_columns(data):
        names = [getattr(column, "name", None) for column in data]
        named = all(names) and len(set(names)) == len(names)
        return dict(zip(names if named else range(len(data)), data, strict=True))
    if isinstance(data, str | Path) or np.ndim(data) not in (1, 2):
        raise TypeError(
            f"{name} must be a data frame, a dict of columns, or an array of one or two dimensions"
        )
    if np.ndim(data) == 1:
        return {getattr(data, "name", None) or 0: data}
    array = np.asanyarray(data)
    check_part_count(array.shape[1])
    return dict(enumerate(array.T))


def _lists_columns(data: object) -> bool:
    """Plain lists of one length are the rows of an array, as they are to NumPy."""
    if not (isinstance(data, list | tuple) and data and np.ndim(data[0]) == 1):
        return False
    if not all(np.iterable(item) for item in data):
        return False
    return not isinstance(data[0], list | tuple) or len(set(map(len, data))) > 1


def _row_dimensions(array: Any) -> list[Name]:
    return [dim for dim in DRAWS if dim in array.dims] or list(array.dims)[:1]


def _elements(array: Any, name: Name) -> dict[Name, Any]:
    """One column for each element of an xarray variable, labelled as ArviZ does."""
    draws = _row_dimensions(array)
    others = [dim for dim in array.dims if dim not in draws]
    check_part_count(math.prod(array.sizes[dim] for dim in others))
    values = array.transpose(*others, *draws).to_numpy()
    labels = itertools.product(*(as_labels(array[dim].to_numpy()) for dim in others))
    names = [
        f"{name or ''}[{', '.join(map(str, label))}]" if label else name or 0 for label in labels
    ]
    if len(set(names)) < len(names):
        raise ValueError(f"the coordinates of {name!r} repeat a label; make them distinct")
    return dict(zip(names, values.reshape(len(names), -1), strict=True))


def as_labels(values: Values) -> list[Name]:
    """Python objects. NumPy's own conversion would turn nanoseconds into integers."""
    if values.dtype.kind not in "mM" or np.datetime_data(values.dtype)[0] != "ns":
        return values.tolist()
    coarser = values.astype(f"{values.dtype.kind}8[us]")
    if (coarser < values).any():
        return [None if np.isnat(value) else value for value in values]
    return coarser.tolist()


def dimensions_of(data: Any) -> int:
    """The number of columns, found without converting the data."""
    if isinstance(data, Column):
        data = data.array
    if is_frame(data):
        return len(frame_names(data))
    if hasattr(data, "shape"):
        return data.shape[1] if len(data.shape) > 1 else 1
    first: Any = data[0] if isinstance(data, list | tuple) and data else None
    return len(first) if isinstance(first, list | tuple) or np.ndim(first) == 1 else 1


def by_name(values: Any, names: Collection[Name] | None, option: str) -> Any:
    """A Series or a named tuple whose labels name columns, as a dict; anything else as it is."""
    if (
        names is not None
        and isinstance(values, tuple)
        and set(names) <= set(getattr(values, "_fields", ()))
    ):
        return {name: getattr(values, str(name)) for name in names}
    if names is None or not is_a(values, "pandas", "Series"):
        return values
    if set(names) <= set(values.index) and values.index.is_unique:
        return {name: values[name] for name in names}
    if all(isinstance(label, str) for label in (*values.index, *names)):
        raise ValueError(
            f"{option} has labels {tuple(values.index[:30])}, but the columns are {tuple(names)}; "
            "use those, or pass .to_numpy() to go by position"
        )
    return values


def _is_xarray(data: object) -> bool:
    return is_a(data, "xarray", "DataArray", "Dataset")


def _row_labels(data: Any) -> Any:
    """A pandas index, or None."""
    if is_a(data, "pandas", "Series", "DataFrame"):
        return data.index
    if _is_xarray(data) and len(dims := _row_dimensions(data)) == 1:
        return data.indexes.get(dims[0])
    return None


def first_labelled(*candidates: object) -> object:
    labelled = (data for data in candidates if _is_xarray(data) or _row_labels(data) is not None)
    return next(labelled, None)


def aligned(values: Any, data: Any, option: str) -> Any:
    """A value for each row of `data`: paired by label if both have labels, and else by position."""
    if values is data or type(values) is np.ndarray:
        return values
    if _is_xarray(values) and _is_xarray(data) and set(values.dims) <= set(data.dims):
        for dim in set(values.dims) & set(values.indexes) & set(data.indexes):
            values = values.isel({dim: _places(values.indexes[dim], data.indexes[dim], option)})
        if not (values.dims and set(values.dims) <= set(DRAWS)):
            return values.to_numpy()
        lacking = {dim: data.sizes[dim] for dim in _row_dimensions(data) if dim not in values.dims}
        return next(iter(_elements(values.expand_dims(lacking), option).values()))
    if (own := _row_labels(values)) is None or (wanted := _row_labels(data)) is None:
        return values
    places = _places(own, wanted, option)
    if isinstance(places, slice):
        return values
    return values[places] if _is_xarray(values) else values.iloc[places]


def _places(own: Any, wanted: Any, option: str) -> Any:
    """Where each wanted label lies in another index."""
    if (
        own.nlevels > 1
        and len(set(own.names)) == own.nlevels
        and set(own.names) == set(wanted.names)
    ):
        own = own.reorder_levels(wanted.names)
    if own.equals(wanted):
        return slice(None)
    remedy = "give both the same index, or pass .to_numpy() to pair them by position"
    if not own.is_unique:
        raise ValueError(f"the index of {option} repeats labels, and is not the data's; {remedy}")
    places = own.get_indexer(wanted)
    if (lacking := wanted[places < 0]).size:
        raise ValueError(
            f"the index of {option} lacks {lacking.size:,} of the data's labels, such as "
            f"{lacking[:1].tolist()[0]!r}; {remedy}"
        )
    return places
