"""Splits data into the parts that each get an estimate: columns, groups, or both."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._engine.compile import Ints
from .._types import Name
from .containers import is_a, is_lazy, named_columns
from .groups import Keys, codes_of, rows_by_value

MOST_PARTS = 100_000
#: The dimensions of xarray's draws; ArviZ stacks the first two as the third.
DRAWS = ("chain", "draw", "sample")


class Part(NamedTuple):
    """Some `rows` of a column, or all of them."""

    column: Name
    rows: Ints | None


def _variables(array: Any, name: Name) -> dict[Name, object]:
    """One column for each element of a variable, labelled as ArviZ does."""
    draws = [dim for dim in DRAWS if dim in array.dims] or list(array.dims[:1])
    others = [dim for dim in array.dims if dim not in draws]
    _check_count(math.prod(array.sizes[dim] for dim in others))
    values = array.transpose(*others, *draws).to_numpy()
    labels = itertools.product(*(array[dim].to_numpy().tolist() for dim in others))
    names = [
        f"{name or ''}[{', '.join(map(str, label))}]" if label else name or 0 for label in labels
    ]
    if len(set(names)) < len(names):
        raise ValueError(f"the coordinates of {name!r} repeat a label; make them distinct")
    return dict(zip(names, values.reshape(len(names), -1), strict=True))


def _check_count(count: int) -> None:
    if count > MOST_PARTS:
        raise ValueError(
            f"data has {count:,} parts; pass at most {MOST_PARTS:,}, or data.T if it is transposed"
        )


def columns_of(data: Any) -> dict[Name, object]:
    if is_lazy(data):
        raise TypeError("data is a Dask collection; compute it first, or pass a dict of sketches")
    data = data.posterior if is_a(data, "arviz", "InferenceData") else data
    data = data.get("posterior", data).to_dataset() if is_a(data, "xarray", "DataTree") else data
    if is_a(data, "xarray", "DataArray"):
        return _variables(data, data.name)
    if is_a(data, "xarray", "Dataset"):
        return {key: part for name in data for key, part in _variables(data[name], name).items()}
    if isinstance(data, np.ndarray) and data.ndim == 2:
        _check_count(data.shape[1])
    return named_columns(data, "data")


def per_row(option: Any, name: str, columns: dict[Name, object]) -> Any:
    """An array, or the column of that name, which is then no longer one to estimate."""
    if is_a(option, "xarray", "DataArray") and set(option.dims) <= set(DRAWS):
        return next(iter(_variables(option, name).values()))
    if (
        name == "by"
        and isinstance(option, list)
        and 0 < len(option) < len(columns)
        and all(isinstance(key, str) and key in columns for key in option)
    ):
        keys = [codes_of(Keys(columns.pop(key), key), MOST_PARTS) for key in dict.fromkeys(option)]
        labels = ([order[code] for code in codes.tolist()] for order, codes in keys)
        return list(zip(*labels, strict=True)) if len(keys) > 1 else next(labels)
    if not (isinstance(option, str) or (name == "by" and np.ndim(option) == 0)):
        return option
    if option not in columns:
        known = ", ".join(map(repr, list(columns)[:30]))
        raise ValueError(f"{name}={option!r} is no column of data; choose from {known}")
    return columns.pop(option)


def split(columns: Mapping[Name, Any], by: Any, label: Name) -> dict[Name, Part]:
    """Parts are named by column, by group, or if there are several of each by both."""
    if not columns:
        raise ValueError("data has no column to estimate; pass at least one")
    if by is None:
        _check_count(len(columns))
        return {name: Part(name, None) for name in columns}
    for name, column in columns.items():
        if len(column) != len(by):
            raise ValueError(f"by must have one label for each row of column {name!r}")
    groups = rows_by_value(Keys(by, label), MOST_PARTS)
    _check_count(len(groups) * len(columns))
    return {
        (name, value) if len(columns) > 1 else value: Part(name, rows)
        for name in columns
        for value, rows in groups.items()
    }
