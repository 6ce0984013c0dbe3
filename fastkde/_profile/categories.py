"""Columns of text with few values, which get their shares."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._compare.result import Comparison
from .._data.categories import MOST_LEVELS, Category, is_category
from .._data.containers import is_categorical
from .._data.groups import Keys, codes_of
from .._data.source import Source
from .._data.summary import Summary
from .._data.tabulated import Tabulated
from .._engine.compile import Floats, Ints
from .._types import Name

#: The rows of each label; None stands for the missing ones.
Levels = Counter[Name]


@dataclass(frozen=True)
class CategoryProfile:
    """A column of text with few different values.

    Attributes
    ----------
    name
        The column's name.
    count, missing : int
        The rows that have a value, and the others.
    shares : dict
        Each value's share of those that have one, the commonest first.
    comparison : Comparison or None
        As for `ColumnProfile`.
    """

    name: Name
    count: int
    missing: int
    shares: dict[Name, float]
    comparison: Comparison | None = None


class Coded(NamedTuple):
    labels: list[Name]
    codes: Ints

    @staticmethod
    def of(cells: object) -> "Coded | None":
        """None unless they are text or flags, with few enough different values."""
        try:
            labels, codes = codes_of(Keys(cells, None), MOST_LEVELS + 1)
        except ValueError:
            return None
        named = all(isinstance(label, str | bool | None) for label in labels)
        return Coded(labels, codes) if named or is_categorical(cells) else None

    def levels(self, counts: Floats | None, rows: Ints | slice = slice(None)) -> Levels:
        totals = np.bincount(self.codes[rows], None if counts is None else counts[rows])
        return Counter({self.labels[code]: totals[code] for code in totals.nonzero()[0]})


def profile_category(name: Name, levels: Levels, missing: int = 0) -> CategoryProfile | None:
    """None for a column with no values."""
    present = {label: float(rows) for label, rows in levels.most_common() if label is not None}
    total = sum(present.values())
    if not present:
        return None
    shares = {label: rows / total for label, rows in present.items()}
    return CategoryProfile(name, round(total), missing + round(levels[None]), shares)


def is_worth_shares(levels: Levels) -> bool:
    """Text whose values seldom repeat is an identifier or a remark."""
    rows, count = levels.total() - levels[None], len(levels) - (None in levels)
    return count > 0 and is_category(count, rows) and rows >= 2 * count


def sources_of(*columns: CategoryProfile) -> list[Source]:
    """As codes of all their labels."""
    units = Category(labels=tuple(dict.fromkeys(label for c in columns for label in c.shares)))
    places = {label: float(code) for code, label in enumerate(units.labels)}
    sources: list[Source] = []
    for column in columns:
        codes, rows = np.array(
            sorted((places[k], s * column.count) for k, s in column.shares.items())
        ).T
        sources.append(Tabulated.of(Summary(codes, codes, codes, rows, rows, rows), units, 1))
    return sources
