"""Profiles a table, from its columns or from their tallies."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from .._data.containers import (
    Column,
    is_dask_array,
    is_frame,
    is_lazy,
)
from .._data.groups import Keys, check_group_count, in_order, rows_by_value
from .._data.intake import as_source
from .._data.lazy import blocks_of, merge_tree
from .._data.options import NotNumeric, as_workers
from .._engine.compile import Floats, Ints
from .._engine.threads import for_each
from .._reading.parsed import CLOCK, HoldsText, Parsed
from .._types import ArrayLike, Name, Values
from .categories import (
    Coded,
    is_worth_shares,
    profile_category,
)
from .column import count_infinite, observations, profile_column
from .comparing import compare_groups
from .result import Profile, put
from .selection import Selection
from .tallies import COLUMN_ERRORS, InMemory, Readable, TableTally, reason_for


def profile(
    table: ArrayLike | Mapping[Any, ArrayLike | Sequence[object]],
    columns: Name | Iterable[Name] = None,
    by: Name = None,
    *,
    counts: Name = None,
    workers: int | None = None,
) -> Profile:
    """Describe the shape of each column. One that cannot be described is skipped, with the reason.

    Parameters
    ----------
    table : pandas, polars or Dask data frame, Arrow table, dict of columns, or array
        An array's columns are named by position. Missing and infinite values are counted.
    columns : name or list of names, optional
        By default all.
    by : name, optional
        Also profile each group of rows that share a value of this column, and compare it with the
        other rows; at most 10,000 groups.
    counts : name, optional
        The column that says how many observations each row stands for.
    workers : int, optional
        As for `KDE`.

    Returns
    -------
    Profile
        A profile for each column, by name.

    Examples
    --------
    >>> sizes = np.random.default_rng(0).lognormal(size=2000)
    >>> result = profile({"size": sizes, "tag": ["a"] * 2000})
    >>> result["size"].family.name, result["size"].suggestion.name, result.categories["tag"].shares
    ('lognorm', 'log', {'a': 1.0})
    """
    workers = as_workers(workers)
    selection = Selection(columns, by, counts)
    if is_lazy(table):
        return _profile_lazy(table, selection, workers)
    named = InMemory(table, "table")
    if by is not None or counts is not None:
        named.pair_columns()
    chosen = selection.chosen(list(named))
    keys = None if by is None else Keys(named[by], by)
    return profile_columns(chosen, named, keys, selection.row_counts(named.parse), workers)


def profile_columns(
    chosen: Iterable[Name],
    table: Readable,
    keys: Keys | None,
    counts: Floats | None,
    workers: int | None,
) -> Profile:
    """Columns are read one at a time, so that a file need never be in memory twice."""
    groups, result = {} if keys is None else rows_by_value(keys), Profile(keys and keys.name)
    result.groups = {value: Profile() for value in groups}
    for name in chosen:
        parsed = _add_column(result, name, partial(table.parse, name), counts, workers)
        if isinstance(parsed, NotNumeric | HoldsText):
            _add_category(result, name, table.cells(name), groups, counts)
        if isinstance(parsed, Exception) or not groups:
            continue
        column = cast(Column, parsed.values)
        if len(column.array) != sum(rows.size for rows in groups.values()):
            raise ValueError(
                f"columns {name!r} and {result.by!r} differ in length; by needs equal ones"
            )
        add = partial(_add_group, name, parsed, counts, workers)
        for_each(
            add,
            list(zip(result.groups.values(), groups.values(), strict=True)),
            len(column.array),
            workers,
        )
    compare_groups(result)
    return result


def _add_column(
    result: Profile,
    name: Name,
    read: Callable[[], Parsed],
    counts: Floats | None,
    workers: int | None,
) -> Parsed | Exception:
    """Returns the column as it was read, or else why it was skipped."""
    try:
        parsed = read()
        column = parsed.column()
        sample = as_source(column, None, "omit", workers, copy=True, counts=counts)
        left = observations(column.array.size, counts) - sample.count
        infinite = count_infinite(column, counts) if left else 0
        found = profile_column(name, sample, left - infinite, infinite, parsed.spelling == CLOCK)
    except COLUMN_ERRORS as error:
        result.skipped[name] = reason_for(error)
        return error
    put(result, replace(found, unreadable=parsed.bad_count, unreadable_examples=parsed.bad_cells))
    return Parsed(column, spelling=parsed.spelling)


def _add_category(
    result: Profile, name: Name, cells: object, groups: dict[Name, Ints], counts: Floats | None
) -> None:
    if (coded := Coded.of(cells)) is None or not is_worth_shares(levels := coded.levels(counts)):
        return
    del result.skipped[name]
    put(result, profile_category(name, levels))
    for value, rows in groups.items():
        put(result.groups[value], profile_category(name, coded.levels(counts, rows)))


def _add_group(
    name: Name,
    parsed: Parsed,
    counts: Floats | None,
    workers: int | None,
    group: tuple[Profile, Ints],
) -> None:
    profile, rows = group
    read = partial(Parsed, cast(Column, parsed.values).take(rows), spelling=parsed.spelling)
    _add_column(profile, name, read, None if counts is None else counts[rows], workers)


def profile_tally(
    tally: TableTally, by: Name, workers: int | None, categories: Collection[Name] = ()
) -> Profile:
    """For a group, `categories` are those of the whole table."""
    check_group_count(len(tally.groups), by)
    result = Profile(by)
    for name, column in tally.columns.items():
        counts = column.counts
        if name in categories or column.is_category:
            unseen = tally.rows - round(column.levels.total())
            put(result, profile_category(name, column.levels, unseen))
            continue
        try:
            column.require_values()
            missing = counts["missing"] + tally.rows - counts["rows"]
            clock = CLOCK in column.spellings
            found = profile_column(name, column.source(workers), missing, counts["infinite"], clock)
        except COLUMN_ERRORS as error:
            result.skipped[name] = reason_for(error)
            continue
        bad, examples = counts["unreadable"], column.bad_cells
        put(result, replace(found, unreadable=bad, unreadable_examples=examples))
    for value in in_order(tally.groups):
        group = tally.groups[value]
        kept = {
            name: column
            for name, column in group.columns.items()
            if name in result or name in result.categories
        }
        result.groups[value] = profile_tally(
            replace(group, columns=kept), None, workers, result.categories
        )
    result.skipped.update(tally.notes.items())
    compare_groups(result)
    return result


def _tally_block(block: Values, selection: Selection) -> TableTally:
    tally, named, by = TableTally(), InMemory(block), selection.by
    keys = None if by is None else Keys(named[by], by)
    tally.add(selection.columns, named, len(block), keys, selection.row_counts(named.parse), 1)
    return tally


def _profile_lazy(table: Any, selection: Selection, workers: int | None) -> Profile:
    from dask import delayed

    empty = np.empty((0, *table.shape[1:]), table.dtype) if is_dask_array(table) else table._meta
    selection = selection._replace(columns=selection.chosen(list(InMemory(empty))))
    if is_frame(empty):  # so that only these are read
        table = table[selection.wanted]
    task = delayed(partial(_tally_block, selection=selection))
    tally = merge_tree(list(map(task, blocks_of(table)))).compute()
    return profile_tally(tally, selection.by, workers)
