"""Which columns of a table are profiled, which groups its rows, and which counts them."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data.frames import MOST_COLUMNS, require_column
from .._data.rows import checked_counts
from .._data.units import PLAIN
from .._engine.compile import Floats
from .._reading.parsed import Parsed
from .._types import Name


class Selection(NamedTuple):
    columns: Any = None
    by: Name = None
    counts: Name = None

    @property
    def roles(self) -> list[Name]:
        return [name for name in (self.by, self.counts) if name is not None]

    @property
    def wanted(self) -> list[Any] | None:
        """The only columns that need be read, or None for all."""
        return list(dict.fromkeys([*self.columns, *self.roles])) if self.columns else None

    def chosen(self, names: Sequence[Name]) -> list[Name]:
        """The columns to profile, among all those of a table."""
        for option, name in (("by", self.by), ("counts", self.counts)):
            if not isinstance(name, Hashable):
                raise ValueError(f"{option} must be the name of a column; add it to the table")
        if self.columns is None:
            chosen = [name for name in names if name not in self.roles]
        elif isinstance(self.columns, str) or not np.iterable(self.columns):
            chosen = [self.columns]
        else:
            chosen = list(self.columns)
        if not 0 < len(chosen) <= MOST_COLUMNS:
            raise ValueError(
                f"there are {len(chosen):,} columns to profile; choose from 1 to {MOST_COLUMNS:,}"
            )
        known = dict.fromkeys(names)
        for option, own in (("columns", chosen), ("by", [self.by]), ("counts", [self.counts])):
            for name in own:
                if name is not None or option == "columns":
                    require_column(name, known, option)
        return list(dict.fromkeys(chosen))

    def row_counts(self, parse: Callable[[Any], Parsed]) -> Floats | None:
        if self.counts is None:
            return None
        try:
            column = parse(self.counts).column()
            if column.censored is not None:
                raise ValueError('it holds limits, such as "<5"; replace them with numbers')
        except (TypeError, ValueError) as error:
            raise ValueError(f"column {self.counts!r} cannot give the counts: {error}") from error
        return checked_counts(PLAIN.inward(column, "counts"))
