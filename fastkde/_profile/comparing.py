"""Compares the columns of a profile between its groups, or with another table."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._compare.columns import against_the_rest, comparison_of
from .._compare.result import Comparison
from .._compare.shared import Side
from .._compare.tables import changed_relations
from .._data.source import Source
from .._types import Name
from .categories import (
    CategoryProfile,
    sources_of,
)
from .column import ColumnProfile, entry_of, shape_of
from .result import Profile, put

#: The chance allowed of any false difference in the columns of a profile. Its pairs get half.
ALPHA = 0.05


def compare_groups(result: Profile) -> None:
    """Two groups make one comparison, seen from either side."""
    groups, rng = list(result.groups.values()), np.random.default_rng(0)
    if len(groups) < 2:
        return
    tests = (len(result) + len(result.categories)) * (1 if len(groups) == 2 else len(groups))
    for name, column in (*result.items(), *result.categories.items()):
        members = [group for group in groups if name in group or name in group.categories]
        whole, *parts = _sources(column, *(entry_of(group, name) for group in members))
        for group, found in zip(
            members, against_the_rest(whole, parts, ALPHA, tests, rng), strict=True
        ):
            _set_comparison(group, name, found)


def compare_profiles(result: Profile, other: Profile, sides: tuple[Side, Side] | None) -> None:
    """Give each column its comparison with the one of the same name in the other table.

    Given the rows of both, also compare the relation of each pair of columns.
    """
    own, theirs = ([*table, *table.categories] for table in (result, other))
    shared, rng = [name for name in own if name in theirs], np.random.default_rng(0)
    label = result.against = other.title
    if not shared:
        raise ValueError(f"{label} has none of these columns; compare files with the same header")
    pairs = {name: (entry_of(result, name), entry_of(other, name)) for name in shared}
    gappy = [name for name, pair in pairs.items() if any(entry.missing for entry in pair)]
    compared = partial(
        comparison_of, alpha=ALPHA, tests=len(pairs) + len(gappy), rng=rng, other=label
    )
    for name in own:
        if name in other.skipped:
            result.unmatched[name] = f"in {label}, {other.skipped[name]}"
        elif name not in theirs:
            result.unmatched[name] = f"{label} has no such column"
        elif (kinds := list(map(_kind, pairs[name])))[0] != kinds[1]:
            result.unmatched[name] = f"it holds {kinds[0]}, but {kinds[1]} in {label}"
        else:
            _set_comparison(result, name, compared(*_sources(*pairs[name])))
    for name in gappy:
        now, before = map(_presence, pairs[name])
        if compared(*sources_of(now, before)).regions:
            result.missing_before[name] = before.shares.get("missing", 0.0)
    if sides:
        result.relations = changed_relations(sides, ALPHA / 2)
    result.unmatched |= {
        name: f"it has values only in {label}" for name in theirs if name not in own
    }


def _set_comparison(profile: Profile, name: Name, found: Comparison | None) -> None:
    put(profile, replace(entry_of(profile, name), comparison=found and replace(found, _name=name)))


def _kind(column: ColumnProfile | CategoryProfile) -> str:
    return "text" if isinstance(column, CategoryProfile) else shape_of(column).model.units.kind


def _presence(column: ColumnProfile | CategoryProfile) -> CategoryProfile:
    """Whether each cell is missing, as a column of its own."""
    rows = {"present": column.count, "missing": column.missing}
    total = sum(rows.values())
    shares: dict[Name, float] = {label: count / total for label, count in rows.items() if count}
    return CategoryProfile(column.name, total, 0, shares)


def _sources(*columns: Any) -> list[Source]:
    if isinstance(columns[0], CategoryProfile):
        return sources_of(*columns)
    return [shape_of(column).model.source for column in columns]
