"""Splits rows by the value of one column."""

from collections.abc import Collection
from typing import Any

import numpy as np

from .._engine.compile import Ints
from ..sample.containers import is_null

MOST_GROUPS = 100


def too_many_groups(count: int, by: Any) -> None:
    if count > MOST_GROUPS:
        raise ValueError(
            f"by={by!r} has over {MOST_GROUPS} different values; choose a coarser column"
        )


def _factorised(keys: Any) -> tuple[Any, list[Any]]:
    """A code for each row and the value of each code, by the container's own means if any."""
    if hasattr(keys, "factorize"):
        codes, values = keys.factorize(use_na_sentinel=False)
        return codes, values.tolist()
    if hasattr(keys, "dictionary_encode") and not hasattr(keys.type, "index_type"):
        whole = keys.combine_chunks() if hasattr(keys, "chunks") else keys
        encoded = whole.dictionary_encode(null_encoding="encode")
        return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    if type(keys) is np.ndarray and keys.dtype.kind in "biuf":
        values, codes = np.unique(keys, return_inverse=True)
        return codes, values.tolist()
    lists = (getattr(keys, m)() for m in ("to_pylist", "to_list", "tolist") if hasattr(keys, m))
    items = next(lists, keys)
    places = {value: code for code, value in enumerate(dict.fromkeys(items))}
    return np.fromiter(map(places.__getitem__, items), np.int64, len(items)), list(places)


def in_order(values: Collection[Any]) -> list[Any]:
    alike = len({type(value) for value in values} - {type(None)}) == 1
    return sorted(values, key=lambda value: (value is None, value if alike else str(value)))


def rows_by_value(keys: Any, by: Any) -> dict[Any, Ints]:
    """The rows of each value, with every kind of missing value as None."""
    codes, values = _factorised(keys)
    values = [None if is_null(value) else value for value in values]
    too_many_groups(len(set(values)), by)
    order = in_order(set(values))
    groups = np.array([order.index(value) for value in values], np.uint8)[codes]
    rows = np.argsort(groups, kind="stable")
    return dict(zip(order, np.split(rows, np.bincount(groups).cumsum()[:-1]), strict=False))
