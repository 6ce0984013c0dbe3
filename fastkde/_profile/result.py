"""The profile of a whole table."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._compare.result import Region
from .._pickling import Versioned
from .._types import Name
from . import records, text
from .categories import (
    CategoryProfile,
)
from .column import ColumnProfile, Profiled

if TYPE_CHECKING:
    import pandas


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
    missing_before : dict
        For `--against`, the other file's share of missing cells, where it surely differs.
    relations : list of (Region, str)
        For `--against`, where each pair of columns is surely related in another way, and its words.
    title : str
        The heading of the report. The command sets it to the name of the file.
    against : str or None
        The name of the other file.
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
        self.missing_before: dict[Name, float] = {}
        self.relations: list[tuple[Region, str]] = []
        self.title = "Column profiles"
        self.against: str | None = None
        self.groups: dict[Name, Profile] = {}
        self.by = by

    def __getitem__(self, name: Name) -> ColumnProfile:
        return self._columns[name]

    def __iter__(self) -> Iterator[Name]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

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


def put(profile: Profile, entry: ColumnProfile | CategoryProfile | None) -> None:
    """Add a column, or replace the one of its name."""
    if isinstance(entry, ColumnProfile):
        profile._columns[entry.name] = entry
    elif entry is not None:
        profile.categories[entry.name] = entry
