"""A column as a reader hands it over."""

from typing import NamedTuple

from .._data.containers import Column, as_column
from .._engine.compile import Floats

#: A column is numeric if this share of its filled cells can be read.
READABLE_SHARE = 0.7
#: The spelling of times of day, which are durations that lie on a circle.
CLOCK = "times of day"


class Parsed(NamedTuple):
    """A column, with the count and some examples of cells that could not be read.

    `words` of those are not spreadsheet errors. `spelling` is the decimal mark or order of dates.
    """

    values: object
    bad_count: int = 0
    bad_cells: tuple[str, ...] = ()
    words: int = 0
    spelling: str | None = None
    censored: Floats | None = None

    def column(self) -> Column:
        column = as_column(self.values, "it")
        return column if self.censored is None else column._replace(censored=self.censored)


class HoldsText(ValueError):
    """A column that is neither numbers nor times, and so may be a category."""

    def __str__(self) -> str:
        return f"it holds text, such as {self.args[0][:30]!r}"
