"""The profile of a whole table."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._data.containers import MOST_COLUMNS, Column, as_column, is_lazy, table_columns
from .._data.intake import as_sample
from .._data.lazy import blocks_of, merge_tree
from .._data.options import as_workers
from . import records, text
from .column import ColumnProfile, count_infinite, profile_column
from .groups import Keys, check_group_count, in_order, rows_by_value
from .tallies import COLUMN_ERRORS, Parsed, TableTally, reason_for


class Profile(Mapping[Any, ColumnProfile]):
    """A profile for each column, by name.

    `skipped` gives the reason for each other column, and `groups` a profile for each value of `by`.
    """

    def __init__(self, by: Any = None) -> None:
        self._columns: dict[Any, ColumnProfile] = {}
        self.skipped: dict[Any, str] = {}
        self.groups: dict[Any, Profile] = {}
        self.by = by

    def __getitem__(self, name: Any) -> ColumnProfile:
        return self._columns[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def _add(self, name: Any, read: Callable[[], Parsed], workers: int | None) -> Column | None:
        try:
            parsed = read()
            column = as_column(parsed.values, "it")
            sample = as_sample(column, None, "omit", workers, copy=True)
            left = column.array.size - sample.size
            infinite = count_infinite(column) if left else 0
            found = profile_column(name, sample, left - infinite, infinite)
        except COLUMN_ERRORS as error:
            self.skipped[name] = reason_for(error)
            return None
        self._columns[name] = replace(
            found, unreadable=parsed.bad_count, unreadable_examples=parsed.bad_cells
        )
        return column

    def __repr__(self) -> str:
        return text.as_text(self)

    def _repr_html_(self) -> str:
        from .report import overview

        return overview(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for strict JSON."""
        return records.table_record(self)

    def to_frame(self) -> Any:
        """A pandas data frame with a row for each column, and for each column in each group."""
        import pandas

        return pandas.DataFrame(records.flat_rows(self)).set_index(
            ["name", "group"] if self.groups else "name"
        )

    def to_html(self, path: str | Path | None = None) -> str:
        """The report as one self-contained page, also written to `path` if that is given."""
        from .report import page

        html = page(self)
        if path is not None:
            Path(path).write_text(html, encoding="utf-8")
        return html


def profile(
    table: Any, columns: Any = None, by: Any = None, *, workers: int | None = None
) -> Profile:
    """Describe the shape of each column. One that cannot be described is skipped, with the reason.

    Parameters
    ----------
    table : pandas, polars or Dask data frame, Arrow table, dict of columns, or array
        An array's columns are named by position. Missing and infinite values are counted.
    columns : name or list of names, optional
    by : name, optional
        Also profile each group of rows that share a value of this column; at most 100 groups.
    workers : int, optional
        As for `KDE`.

    Examples
    --------
    >>> sizes = np.random.default_rng(0).lognormal(size=2000)
    >>> result = profile({"size": sizes, "tag": ["a"] * 2000})
    >>> result["size"].family.name, result["size"].suggestion.name, list(result.skipped)
    ('lognorm', 'log', ['tag'])
    """
    workers = as_workers(workers)
    if is_lazy(table):
        return _profile_lazy(table, columns, by, workers)
    named = _named_columns(table)
    chosen, keys = (
        chosen_columns(list(named), columns, by),
        None if by is None else Keys(named[by], by),
    )
    return profile_columns(chosen, lambda name: Parsed(named[name]), keys, workers)


def _named_columns(table: Any) -> dict[Any, Any]:
    if isinstance(table, Mapping):
        return dict(table)
    if (named := table_columns(table)) is not None:
        return named
    if isinstance(table, np.ndarray) and table.dtype.names:
        return {name: table[name] for name in table.dtype.names}
    if isinstance(table, str | Path) or np.ndim(table) not in (1, 2):
        raise TypeError(
            "table must be a data frame, a dict of columns, or an array of one or two dimensions"
        )
    if np.ndim(table) == 1:
        return {getattr(table, "name", None) or 0: table}
    return dict(enumerate(np.asanyarray(table).T))


def chosen_columns(names: list[Any], columns: Any, by: Any) -> list[Any]:
    if columns is None:
        chosen = [name for name in names if name != by]
    else:
        chosen = (
            [columns] if isinstance(columns, str) or not np.iterable(columns) else list(columns)
        )
    if not 0 < len(chosen) <= MOST_COLUMNS:
        raise ValueError(
            f"there are {len(chosen):,} columns to profile; choose from 1 to {MOST_COLUMNS:,}"
        )
    known = set(names)
    for name in [*chosen, *([] if by is None else [by])]:
        if not isinstance(name, Hashable) or name not in known:
            raise ValueError(
                f"there is no column {name!r}; choose from {', '.join(map(repr, names[:30]))}"
            )
    return list(dict.fromkeys(chosen))


def profile_columns(
    chosen: Iterable[Any],
    parse: Callable[[Any], Parsed],
    keys: Keys | None,
    workers: int | None,
) -> Profile:
    """Columns are read one at a time, so that a file need never be in memory twice."""
    groups, result = {} if keys is None else rows_by_value(keys), Profile(keys and keys.name)
    result.groups = {value: Profile() for value in groups}
    for name in chosen:
        column = result._add(name, partial(parse, name), workers)
        if column is None or not groups:
            continue
        if len(column.array) != sum(rows.size for rows in groups.values()):
            raise ValueError(
                f"columns {name!r} and {result.by!r} differ in length; by needs equal ones"
            )
        for value, rows in groups.items():
            result.groups[value]._add(name, partial(Parsed, column.take(rows)), workers)
    return result


def profile_tally(tally: TableTally, by: Any, workers: int | None) -> Profile:
    check_group_count(len(tally.groups), by)
    result = Profile(by)
    for name, column in tally.columns.items():
        counts = column.counts
        try:
            column.require_values()
            missing = counts["missing"] + tally.rows - counts["rows"]
            sample = as_sample(column.sketch, workers=workers)
            found = profile_column(name, sample, missing, counts["infinite"])
        except COLUMN_ERRORS as error:
            result.skipped[name] = reason_for(error)
            continue
        result._columns[name] = replace(
            found, unreadable=counts["unreadable"], unreadable_examples=column.bad_cells
        )
    for value in in_order(tally.groups):
        group = tally.groups[value]
        kept = {name: column for name, column in group.columns.items() if name in result}
        result.groups[value] = profile_tally(replace(group, columns=kept), None, workers)
    result.skipped |= tally.notes
    return result


def _tally_block(block: Any, chosen: list[Any], by: Any) -> TableTally:
    tally, named = TableTally(), _named_columns(block)
    keys = None if by is None else Keys(named[by], by)
    tally.add(chosen, lambda name: Parsed(named[name]), len(block), keys, 1)
    return tally


def _profile_lazy(table: Any, columns: Any, by: Any, workers: int | None) -> Profile:
    from dask import delayed

    empty = (
        np.empty((0, *table.shape[1:]), table.dtype) if hasattr(table, "chunks") else table._meta
    )
    chosen = chosen_columns(list(_named_columns(empty)), columns, by)
    if table_columns(empty) is not None:  # so that only these are read
        table = table[list(dict.fromkeys([*chosen, *([] if by is None else [by])]))]
    task = delayed(partial(_tally_block, chosen=chosen, by=by))
    return profile_tally(merge_tree(list(map(task, blocks_of(table)))).compute(), by, workers)
