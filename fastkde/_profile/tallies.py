"""A table boiled down to a sketch and some counts for each column, a block of rows at a time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from .._data.categories import MOST_LEVELS
from .._data.censored import with_limits
from .._data.containers import Column, taken
from .._data.frames import Frame
from .._data.groups import Keys, check_group_count, rows_by_value
from .._data.intake import as_source
from .._data.options import MismatchedColumns, NotNumeric
from .._data.sketch import Sketch, header_of
from .._data.source import Source
from .._engine.compile import Floats, Ints
from .._reading.parsed import READABLE_SHARE, HoldsText, Parsed
from .._types import ArrayLike, Name
from .categories import Coded, Levels, is_worth_shares
from .column import count_infinite, observations

#: What one bad column may raise without stopping the rest.
COLUMN_ERRORS = (ValueError, TypeError, ArithmeticError, IndexError)
MIXED = "it holds different kinds of value in different parts"


class Readable(Protocol):
    def parse(self, name: Any) -> Parsed:
        """A column as numbers or times."""

    def cells(self, name: Any) -> object:
        """A column as it is held."""


class InMemory(Frame):
    def parse(self, name: Name) -> Parsed:
        return Parsed(self[name])

    def cells(self, name: Name) -> object:
        return self[name]


def reason_for(error: Exception) -> str:
    if isinstance(error, MismatchedColumns):
        return MIXED
    return error.cause if isinstance(error, NotNumeric) else str(error)


@dataclass
class ColumnTally:
    """`counts` are of the cells by kind, and of the rows in blocks that had this column."""

    sketch: Sketch = field(default_factory=Sketch)
    #: The censored values, by their flag.
    limits: dict[int, Sketch] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    bad_cells: tuple[str, ...] = ()
    failure: str | None = None
    spellings: frozenset[str] = frozenset()
    #: The rows of each label, in the blocks where it held text of few values.
    levels: Levels = field(default_factory=Counter)

    @property
    def count(self) -> int:
        """The cells that hold a finite value."""
        return self.sketch.count + sum(sketch.count for sketch in self.limits.values())

    def source(self, workers: int | None) -> Source:
        exact = as_source(self.sketch, workers=workers)
        limits = {flag: as_source(sketch) for flag, sketch in self.limits.items() if sketch.count}
        return with_limits(exact, limits) if limits else exact

    def _sketch(self, column: Column, counts: Floats | None, workers: int | None) -> None:
        for flag in [0] if column.censored is None else np.unique(column.censored).tolist():
            rows = np.s_[:] if column.censored is None else column.censored == flag
            sketch = self.limits.setdefault(int(flag), Sketch()) if flag else self.sketch
            part = cast(ArrayLike, column.take(rows))
            sketch.update(part, counts=taken(counts, rows), nan_policy="omit", workers=workers)

    def add(self, parsed: Parsed, rows: int, counts: Floats | None, workers: int | None) -> Column:
        column, before = parsed.column(), self.count
        header = header_of(self.sketch)
        if (
            header
            and header.kinds == ("times",)
            and (column.zone is None) != (header.zones[0] is None)
        ):
            column = column._replace(zone=header.zones[0])  # a reader may drop a "Z" or keep it
        self._sketch(column, counts, workers)
        self.spellings |= {parsed.spelling} if parsed.spelling else set()
        left = observations(len(column.array), counts) - (self.count - before)
        infinite = count_infinite(column, counts) if left else 0
        self.counts.update(
            missing=left - infinite, infinite=infinite, rows=observations(rows, counts)
        )
        self.counts.update(unreadable=parsed.bad_count, words=parsed.words)
        self.bad_cells = tuple(dict.fromkeys(self.bad_cells + parsed.bad_cells))[:3]
        return column

    def merge(self, other: "ColumnTally") -> "ColumnTally":
        try:
            sketch, failure = self.sketch.merge(other.sketch), self.failure or other.failure
        except ValueError:
            sketch, failure = Sketch(), MIXED
        examples = tuple(dict.fromkeys(self.bad_cells + other.bad_cells))[:3]
        counts, spellings = self.counts + other.counts, self.spellings | other.spellings
        limits = _joined(self.limits, other.limits)
        return ColumnTally(
            sketch, limits, counts, examples, failure, spellings, self.levels + other.levels
        )

    @property
    def is_category(self) -> bool:
        """Whether it is mostly text, and all of its values were counted among the levels."""
        filled = self.count + self.counts["infinite"] + self.counts["unreadable"]
        text = self.counts["text"] or self.counts["words"] > (1 - READABLE_SHARE) * filled
        text = text or (self.count and not self.sketch.count)
        whole = self.levels.total() - self.levels[None] >= filled - 0.5
        return bool(text and whole and not self.counts["many"] and is_worth_shares(self.levels))

    def require_values(self) -> None:
        filled = self.count + self.counts["infinite"] + self.counts["unreadable"]
        if self.failure:
            raise ValueError(self.failure)
        if len(self.spellings) > 1:
            ways = " and ".join(map(repr, sorted(self.spellings)))
            raise ValueError(
                f"its parts seem to be spelled in different ways, {ways}; pass --decimal or --dates"
            )
        if self.counts["words"] > (1 - READABLE_SHARE) * filled:
            raise HoldsText(self.bad_cells[0])
        if not self.sketch.count:
            raise ValueError("it holds no values")


@dataclass
class TableTally:
    rows: int = 0
    columns: dict[Name, ColumnTally] = field(default_factory=dict)
    groups: dict[Name, "TableTally"] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    #: Every column seen, in order.
    names: dict[Name, None] = field(default_factory=dict)

    def add(
        self,
        names: Iterable[Name],
        table: Readable,
        rows: int,
        keys: Keys | None,
        counts: Floats | None,
        workers: int | None,
    ) -> None:
        groups = {} if keys is None else rows_by_value(keys)
        self.rows += observations(rows, counts)
        shares = {value: None if counts is None else counts[at] for value, at in groups.items()}
        for value, members in groups.items():
            self.groups.setdefault(value, TableTally()).rows += observations(
                members.size, shares[value]
            )
        check_group_count(len(self.groups), keys and keys.name)
        for name in names:
            tally = self.columns.setdefault(name, ColumnTally())
            column, words, numbers = None, tally.counts["words"], tally.sketch.count
            try:
                if not tally.failure:
                    column = tally.add(table.parse(name), rows, counts, workers)
            except COLUMN_ERRORS as error:
                tally.failure, tally.sketch = reason_for(error), Sketch()
                tally.counts["text"] = isinstance(error, NotNumeric | HoldsText)
            if (
                tally.counts["text"]
                or tally.counts["words"] > words
                or tally.sketch.count == numbers
            ):
                self._add_levels(name, table, groups, counts)
            if column is None:
                continue
            for value, members in groups.items():
                part = self.groups[value].columns.setdefault(name, ColumnTally())
                part.add(
                    Parsed(column.take(members), spelling=min(tally.spellings, default=None)),
                    members.size,
                    shares[value],
                    workers,
                )

    def _add_levels(
        self, name: Name, table: Readable, groups: dict[Name, Ints], counts: Floats | None
    ) -> None:
        tally = self.columns[name]
        if tally.counts["many"] or (coded := Coded.of(table.cells(name))) is None:
            tally.counts["many"] = 1
            return
        tally.levels += coded.levels(counts)
        tally.counts["many"] = len(tally.levels) > MOST_LEVELS
        for value, members in groups.items():
            self.groups[value].columns.setdefault(name, ColumnTally()).levels += coded.levels(
                counts, members
            )

    def merge(self, other: "TableTally") -> "TableTally":
        columns, groups = _joined(self.columns, other.columns), _joined(self.groups, other.groups)
        return TableTally(
            self.rows + other.rows,
            columns,
            groups,
            self.notes | other.notes,
            self.names | other.names,
        )


Merged = TypeVar("Merged", ColumnTally, TableTally, Sketch)


def _joined(own: dict[Any, Merged], other: dict[Any, Merged]) -> dict[Any, Merged]:
    return own | {key: own[key].merge(part) if key in own else part for key, part in other.items()}
