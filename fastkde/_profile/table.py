"""The profile of a whole table."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .._compare.api import Comparison, against_the_rest, comparison_of
from .._data.containers import (
    Column,
    as_column,
    is_dask_array,
    is_lazy,
    named_columns,
    table_columns,
)
from .._data.errors import NotNumeric
from .._data.groups import Keys, check_group_count, in_order, rows_by_value
from .._data.intake import as_source
from .._data.lazy import blocks_of, merge_tree
from .._data.options import as_workers
from .._data.source import Source
from .._engine.compile import Floats, Ints
from .._engine.threads import for_each
from .._pickling import Versioned
from .._reading.parsed import CLOCK, HoldsText, Parsed
from .._types import ArrayLike, Name, Values
from . import records, text
from .categories import (
    CategoryProfile,
    Coded,
    Levels,
    is_worth_shares,
    profile_category,
    sources_of,
)
from .column import ColumnProfile, Profiled, count_infinite, observations, profile_column
from .selection import Selection
from .tallies import COLUMN_ERRORS, InMemory, Readable, TableTally, reason_for

if TYPE_CHECKING:
    import pandas

#: The chance allowed of any false difference in a whole profile.
ALPHA = 0.05


class Profile(Profiled, Versioned):
    """A mapping from each column's name to its `ColumnProfile`.

    Attributes
    ----------
    categories : dict
        A `CategoryProfile` for each column of text with few different values.
    skipped : dict
        The reason why each other column has none.
    unmatched : dict
        For the command's `--against`, the reason why each other column was not compared.
    groups : dict
        A `Profile` for each value of `by`.
    by : name or None
        The column that defines the groups.
    """

    def __init__(self, by: Name = None) -> None:
        self._columns: dict[Name, ColumnProfile] = {}
        self.categories: dict[Name, CategoryProfile] = {}
        self.skipped: dict[Name, str] = {}
        self.unmatched: dict[Name, str] = {}
        self.groups: dict[Name, Profile] = {}
        self.by = by
        self._texts: set[Name] = set()

    def __getitem__(self, name: Name) -> ColumnProfile:
        return self._columns[name]

    def __iter__(self) -> Iterator[Name]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def _add(
        self, name: Name, read: Callable[[], Parsed], counts: Floats | None, workers: int | None
    ) -> Parsed | None:
        try:
            parsed = read()
            column = as_column(parsed.values, "it")
            sample = as_source(column, None, "omit", workers, copy=True, counts=counts)
            left = observations(column.array.size, counts) - sample.count
            infinite = count_infinite(column, counts) if left else 0
            found = profile_column(
                name, sample, left - infinite, infinite, parsed.spelling == CLOCK
            )
        except COLUMN_ERRORS as error:
            self.skipped[name] = reason_for(error)
            if isinstance(error, NotNumeric | HoldsText):
                self._texts.add(name)
            return None
        self._columns[name] = replace(
            found, unreadable=parsed.bad_count, unreadable_examples=parsed.bad_cells
        )
        return Parsed(column, spelling=parsed.spelling)

    def _add_levels(self, name: Name, levels: Levels, missing: int = 0) -> None:
        if (found := profile_category(name, levels, missing)) is not None:
            self.categories[name] = found

    def _entry(self, name: Name) -> ColumnProfile | CategoryProfile:
        return self._columns.get(name) or self.categories[name]

    def _set_comparison(self, name: Name, found: Comparison | None) -> None:
        entries: dict[Name, Any] = self._columns if name in self._columns else self.categories
        entries[name] = replace(entries[name], comparison=found and replace(found, _name=name))

    def __repr__(self) -> str:
        return text.as_text(self)

    def _repr_html_(self) -> str:
        from .report import overview

        return overview(self)

    def to_dict(self) -> dict[str, Any]:
        """The profile as plain values.

        Returns
        -------
        dict
            Ready for strict JSON.
        """
        return records.table_record(self)

    def to_frame(self) -> pandas.DataFrame:
        """The profile as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each column, and for each column in each group.
        """
        import pandas

        return pandas.DataFrame(records.flat_rows(self)).set_index(
            ["name", "group"] if self.groups else "name"
        )

    def to_html(self, path: str | Path | None = None) -> str:
        """The report as one self-contained page.

        Parameters
        ----------
        path : str or path, optional
            A file to write it to.

        Returns
        -------
        str
            The page.
        """
        from .report import page

        html = page(self)
        if path is not None:
            Path(path).write_text(html, encoding="utf-8")
        return html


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
    named = InMemory(named_columns(table))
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
        parsed = result._add(name, partial(table.parse, name), counts, workers)
        if name in result._texts:
            _add_category(result, name, table.cells(name), groups, counts)
        if parsed is None or not groups:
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
    _compare_groups(result)
    return result


def _add_category(
    result: Profile, name: Name, cells: object, groups: dict[Name, Ints], counts: Floats | None
) -> None:
    if (coded := Coded.of(cells)) is None or not is_worth_shares(levels := coded.levels(counts)):
        return
    del result.skipped[name]
    result._add_levels(name, levels)
    for value, rows in groups.items():
        result.groups[value]._add_levels(name, coded.levels(counts, rows))


def _compare_groups(result: Profile) -> None:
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


def _add_group(
    name: Name,
    parsed: Parsed,
    counts: Floats | None,
    workers: int | None,
    group: tuple[Profile, Ints],
) -> None:
    profile, rows = group
    read = partial(Parsed, cast(Column, parsed.values).take(rows), spelling=parsed.spelling)
    profile._add(name, read, None if counts is None else counts[rows], workers)


def profile_tally(
    tally: TableTally, by: Name, workers: int | None, categories: Collection[Name] = ()
) -> Profile:
    """For a group, `categories` are those of the whole table."""
    check_group_count(len(tally.groups), by)
    result = Profile(by)
    for name, column in tally.columns.items():
        counts = column.counts
        if name in categories or column.is_category:
            result._add_levels(name, column.levels, tally.rows - round(column.levels.total()))
            continue
        try:
            column.require_values()
            missing = counts["missing"] + tally.rows - counts["rows"]
            sample = as_source(column.sketch, workers=workers)
            found = profile_column(
                name, sample, missing, counts["infinite"], CLOCK in column.spellings
            )
        except COLUMN_ERRORS as error:
            result.skipped[name] = reason_for(error)
            continue
        result._columns[name] = replace(
            found, unreadable=counts["unreadable"], unreadable_examples=column.bad_cells
        )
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
    _compare_groups(result)
    return result


def _tally_block(block: Values, selection: Selection) -> TableTally:
    tally, named, by = TableTally(), InMemory(named_columns(block)), selection.by
    keys = None if by is None else Keys(named[by], by)
    tally.add(selection.columns, named, len(block), keys, selection.row_counts(named.parse), 1)
    return tally


def _profile_lazy(table: Any, selection: Selection, workers: int | None) -> Profile:
    from dask import delayed

    empty = np.empty((0, *table.shape[1:]), table.dtype) if is_dask_array(table) else table._meta
    selection = selection._replace(columns=selection.chosen(list(named_columns(empty))))
    if table_columns(empty) is not None:  # so that only these are read
        table = table[selection.wanted]
    task = delayed(partial(_tally_block, selection=selection))
    tally = merge_tree(list(map(task, blocks_of(table)))).compute()
    return profile_tally(tally, selection.by, workers)
