"""Splits rows by the value of one column."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple, cast

import numpy as np

from .._engine.compile import Ints
from .._types import Name
from .containers import is_a, is_arrow, is_null
from .frames import as_labels

#: In a profile.
MOST_GROUPS = 10_000


class Keys(NamedTuple):
    """The column to group by. Those `from_file` may spell one number in several ways."""

    values: object
    name: Name
    from_file: bool = False


def _as_written(value: Name) -> Name:
    if isinstance(value, str) and re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.0+)?", value):
        value = float(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def check_group_count(count: int, by: Name, most: int = MOST_GROUPS) -> None:
    if count > most:
        raise ValueError(f"by={by!r} has over {most:,} different values; choose a coarser column")


def factorised(keys: Any, most: int) -> tuple[Ints, list[Name]]:
    """A code for each row and the value of each code, by the container's own means if any."""
    if is_a(keys, "pandas", "Series", "Index", "Categorical"):
        codes, values = keys.factorize(use_na_sentinel=False)
        return codes, values.tolist()
    if is_arrow(keys) and not hasattr(keys.type, "index_type"):
        whole = keys.combine_chunks() if is_a(keys, "pyarrow", "ChunkedArray") else keys
        encoded = whole.dictionary_encode(null_encoding="encode")
        return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    keys = keys.to_numpy() if is_a(keys, "xarray", "DataArray") else keys
    if type(keys) is np.ndarray and keys.dtype.kind in "biufmM":
        pieces = np.array_split(keys, 1 + (keys.size >> 20))
        values = np.unique(np.concatenate([np.unique(piece)[: most + 1] for piece in pieces]))
        return np.concatenate([values.searchsorted(piece) for piece in pieces]), as_labels(values)
    lists = (getattr(keys, m)() for m in ("to_pylist", "to_list", "tolist") if hasattr(keys, m))
    items = next(lists, keys)
    places = {value: code for code, value in enumerate(dict.fromkeys(items))}
    return np.fromiter(map(places.__getitem__, items), np.int64, len(items)), list(places)


def in_order(values: Collection[Any]) -> list[Name]:
    alike = len({type(value) for value in values} - {type(None)}) == 1
    try:
        return sorted(values, key=lambda value: (value is None, value if alike else str(value)))
    except TypeError:  # tuples with a missing label
        return sorted(values, key=str)


def codes_of(keys: Keys, most: int = MOST_GROUPS) -> tuple[list[Name], Ints]:
    """The values in order, with every kind of missing value as None; and each row's place."""
    try:
        codes, values = factorised(keys.values, most)
        values = [None if is_null(value) else value for value in values]
        values = list(map(_as_written, values)) if keys.from_file else values
        check_group_count(len(set(values)), keys.name, most)
    except (TypeError, NotImplementedError) as error:
        raise ValueError(f"by={keys.name!r} holds nested values; choose a plain column") from error
    order = in_order(set(values))
    if getattr(getattr(keys.values, "dtype", None), "ordered", None):
        ranks = {value: rank for rank, value in enumerate(cast(Any, keys.values).dtype.categories)}
        order.sort(key=lambda value: ranks.get(value, len(ranks)))
    places = {value: place for place, value in enumerate(order)}
    return order, np.array([places[value] for value in values], np.min_scalar_type(len(order)))[
        codes
    ]


def rows_by_value(keys: Keys, most: int = MOST_GROUPS) -> dict[Name, Ints]:
    order, groups = codes_of(keys, most)
    rows = np.argsort(groups, kind="stable")
    return dict(zip(order, np.split(rows, np.bincount(groups).cumsum()[:-1]), strict=False))
