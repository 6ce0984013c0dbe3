"""Compares the columns of a profile between its groups, or with another table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._compare.api import against_the_rest, comparison_of
from .._data.source import Source
from .categories import (
    CategoryProfile,
    sources_of,
)

if TYPE_CHECKING:
    pass

from .result import Profile

#: The chance allowed of any false difference in a whole profile.
ALPHA = 0.05


def compare_groups(result: Profile) -> None:
    """Two groups make one comparison, seen from either side."""
    groups, rng = list(result.groups.values()), np.random.default_rng(0)
    tests = (len(result) + len(result.categories)) * (1 if len(groups) == 2 else len(groups))
    for name, column in (*result.items(), *result.categories.items()) if len(groups) > 1 else ():
        members = [group for group in groups if name in group or name in group.categories]
        whole, *parts = _sources(column, *(group._entry(name) for group in members))
        for group, found in zip(
            members, against_the_rest(whole, parts, ALPHA, tests, rng), strict=True
        ):
            group._set_comparison(name, found)


def compare_profiles(result: Profile, other: Profile, label: str) -> None:
    """Give each column its comparison with the one of the same name in the other table."""
    own, theirs = ([*table, *table.categories] for table in (result, other))
    shared, rng = [name for name in own if name in theirs], np.random.default_rng(0)
    if not shared:
        raise ValueError(f"{label} has none of these columns; compare files with the same header")
    for name in own:
        if name not in theirs:
            result.unmatched[name] = (
                f"{label} has no such column"
                if name not in other.skipped
                else f"in {label}, {other.skipped[name]}"
            )
        elif (name in result) != (name in other):
            result.unmatched[name] = "it holds text in only one of the files"
        else:
            first, second = _sources(result._entry(name), other._entry(name))
            try:
                result._set_comparison(
                    name, comparison_of(first, second, ALPHA, len(shared), rng, label)
                )
            except TypeError as error:
                result.unmatched[name] = str(error).partition(";")[0]
    result.unmatched |= {
        name: f"it has values only in {label}" for name in theirs if name not in own
    }


def _sources(*columns: Any) -> list[Source]:
    if isinstance(columns[0], CategoryProfile):
        return sources_of(*columns)
    return [column.model.source for column in columns]
