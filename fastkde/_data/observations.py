"""The one record of rows as they were given, for any number of columns."""

from typing import Any, NamedTuple

import numpy as np

from .._engine.compile import Floats, Ints
from .._types import Name
from .categories import as_column_or_codes
from .containers import Column, as_column, frame_columns, is_frame, taken
from .frames import MOST_COLUMNS, aligned
from .options import counted
from .units import PLAIN

FLAGS = '1 or True for "at least this", -1 for "at most this", and 0 or False for an exact value'
#: What each option that has a value for each row is to be given.
PER_ROW = {
    "weights": "one weight per row",
    "counts": "one count per row, or one number for all",
    "censored": "one flag per row",
}


class Observations(NamedTuple):
    """Columns that know their missing cells, and the options of each row. No value is checked."""

    columns: list[Column]
    names: tuple[Name, ...] | None = None
    weights: Floats | None = None
    counts: Floats | None = None
    censored: Floats | None = None

    @property
    def size(self) -> int:
        return len(self.columns[0].array)

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, len(self.columns)

    def take(self, rows: Ints | None) -> "Observations":
        if rows is None:
            return self
        options = (taken(values, rows) for values in (self.weights, self.counts, self.censored))
        return Observations([column.take(rows) for column in self.columns], self.names, *options)


def read_column(
    data: object,
    weights: object = None,
    counts: object = None,
    censored: object = None,
    name: str = "data",
) -> Observations:
    if isinstance(data, Observations):
        return data
    column = as_column(data, name)
    if (shape := column.array.shape)[1:] == (1,):
        column = column.take(np.s_[:, 0])
    elif len(shape) != 1 and column.array.size:
        found = f"has shape {shape}" if shape else "is a single value"
        raise ValueError(f"{name} {found}; pass one column, of shape (n,) or (n, 1)")
    if weights is None and counts is None and censored is None:
        return Observations([column], censored=column.censored)
    size = column.array.size
    return Observations(
        [column],
        weights=per_row(weights, "weights", data, size),
        counts=per_row(counts, "counts", data, size),
        censored=per_row(column.censored if censored is None else censored, "censored", data, size),
    )


def read_table(
    data: object,
    weights: object = None,
    counts: object = None,
    name: str = "data",
    text: bool = False,
) -> Observations:
    """A frame, or an array of shape (n,) or (n, d). With `text`, labels become codes."""
    if isinstance(data, Observations):
        return data
    if is_frame(data):
        named, read = frame_columns(data), as_column_or_codes if text else as_column
        if not 0 < len(named) <= MOST_COLUMNS:
            raise ValueError(f"{name} has {len(named):,} columns; pass from 1 to {MOST_COLUMNS:,}")
        columns = [read(part, f"column {key!r} of {name}") for key, part in named.items()]
        table = Observations(columns, tuple(named))
    else:
        table = Observations(_split(as_column(data, name), name))
    return table._replace(
        weights=per_row(weights, "weights", data, table.size),
        counts=per_row(counts, "counts", data, table.size),
    )


def _split(whole: Column, name: str) -> list[Column]:
    shape = whole.array.shape
    if len(shape) == 1:
        return [whole]
    if len(shape) != 2 or not 0 < shape[1] <= MOST_COLUMNS:
        raise ValueError(
            f"{name} has shape {shape}; pass (n,) or (n, d) with d from 1 to {MOST_COLUMNS:,}, "
            f"or {name}.T if it is transposed"
        )
    return [whole.take(np.s_[:, axis]) for axis in range(shape[1])]


def per_row(given: object, option: str, data: Any, size: int) -> Floats | None:
    """The value of an option for each of the data's rows."""
    if given is None:
        return None
    try:
        values = PLAIN.inward(aligned(given, data, option), option)
    except TypeError as error:
        if option == "censored":
            raise TypeError(f"censored must hold flags; pass {FLAGS}") from error
        raise
    if option == "counts" and not values.ndim:
        return np.broadcast_to(values, size)
    if values.shape not in ((size,), (size, 1)):
        raise ValueError(
            f"{option} has shape {values.shape}, but data has {counted(size, 'row')}; "
            f"pass {PER_ROW[option]}"
        )
    return values.ravel()
