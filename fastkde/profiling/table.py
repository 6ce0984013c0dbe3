"""The profile of a whole table."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._engine.compile import Ints
from ..sample.containers import MOST_COLUMNS, Column, as_column, is_null, table_columns
from ..sample.options import as_workers
from . import records, text
from .column import ColumnProfile, profile_column

MOST_GROUPS = 100


class Parsed(NamedTuple):
    """A column, with the count and some examples of cells that could not be read."""

    values: Any
    bad_count: int = 0
    bad_cells: tuple[str, ...] = ()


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
            found = profile_column(name, column, workers)
        except (ValueError, TypeError, ArithmeticError, IndexError) as error:
            self.skipped[name] = str(error).partition("; pass real numbers")[0]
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
    table : pandas or polars data frame, Arrow table, dict of columns, or array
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
    named = _named_columns(table)
    return profile_columns(
        list(named), named.__getitem__, lambda name: Parsed(named[name]), columns, by, workers
    )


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


def profile_columns(
    names: list[Any],
    raw: Callable[[Any], Any],
    parse: Callable[[Any], Parsed],
    columns: Any,
    by: Any,
    workers: int | None,
    progress: Callable[[list[Any]], Iterable[Any]] = iter,
) -> Profile:
    """Columns are read one at a time, so that a file need never be in memory twice."""
    workers = as_workers(workers)
    one = isinstance(columns, str) or not np.iterable(columns)
    chosen = (
        [name for name in names if name != by]
        if columns is None
        else [columns]
        if one
        else list(columns)
    )
    for name in [*chosen, *([] if by is None else [by])]:
        if name not in names:
            raise ValueError(
                f"there is no column {name!r}; choose from {', '.join(map(repr, names[:30]))}"
            )
    if not 0 < len(chosen) <= MOST_COLUMNS:
        raise ValueError(
            f"there are {len(chosen):,} columns to profile; choose from 1 to {MOST_COLUMNS:,}"
        )
    groups, result = {} if by is None else _groups(raw(by), by), Profile(by)
    result.groups = {value: Profile() for value in groups}
    for name in progress(chosen):
        column = result._add(name, partial(parse, name), workers)
        if column is None or not groups:
            continue
        if len(column.array) != sum(rows.size for rows in groups.values()):
            raise ValueError(f"columns {name!r} and {by!r} differ in length; by needs equal ones")
        for value, rows in groups.items():
            result.groups[value]._add(name, partial(Parsed, column.take(rows)), workers)
    return result


def _groups(keys: Any, by: Any) -> dict[Any, Ints]:
    """The rows of each value, with every kind of missing value as None."""
    values = next(
        (getattr(keys, m)() for m in ("to_pylist", "to_list", "tolist") if hasattr(keys, m)), keys
    )
    codes: dict[Any, int] = {}
    found = np.empty(len(values), np.int8)
    for row, value in enumerate(values):
        found[row] = codes.setdefault(None if is_null(value) else value, len(codes))
        if len(codes) > MOST_GROUPS:
            raise ValueError(
                f"by={by!r} has over {MOST_GROUPS} different values; choose a coarser column"
            )
    alike = len({type(value) for value in codes} - {type(None)}) == 1
    order = sorted(codes, key=lambda value: (value is None, value if alike else str(value)))
    return {value: (found == codes[value]).nonzero()[0] for value in order}
