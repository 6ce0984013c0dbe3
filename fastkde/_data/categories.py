"""Columns of text, whose values are held as codes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.compile import Floats
from .._types import Name
from .containers import Column, as_column, is_a, is_arrow, is_categorical, is_null
from .groups import factorised, in_order
from .options import NotNumeric
from .units import Units

MOST_LEVELS = 1000
#: Text with more distinct values than this, of which most occur once, is an identifier.
FEW_LEVELS = 50
#: The code of a value that the data do not have.
UNSEEN = -1.0


@dataclass(frozen=True)
class Category(Units):
    """A value's code is its place among the sorted `labels`."""

    labels: tuple[Name, ...] = ()

    def codes_of(self, items: Iterable[Name]) -> Floats:
        codes = {label: code for code, label in enumerate(self.labels)}
        found = [codes.get(item, np.nan if is_null(item) else UNSEEN) for item in items]
        return np.array(found, np.float64)

    def inward(self, value: Any, name: str) -> Floats:
        if is_arrow(value) or is_a(value, "pandas", "Series"):
            codes, found = factorised(value, MOST_LEVELS)
            return self.codes_of(found)[codes]
        items = np.array(value, object)
        return self.codes_of(items.flat).reshape(items.shape)

    def outward(self, values: Floats | float) -> Any:
        codes = np.nan_to_num(np.rint(values), nan=-1).clip(-1, len(self.labels) - 1)
        return np.fromiter([*self.labels, None], object)[codes.astype(np.int64)]


def is_category(levels: int, rows: float) -> bool:
    return levels <= min(MOST_LEVELS, max(FEW_LEVELS, rows / 4))


def as_column_or_codes(data: object, name: str) -> Column:
    """Text, and any column that is declared to be categorical, becomes codes."""
    try:
        return as_column(data, name)
    except NotNumeric as error:
        try:
            codes, found = factorised(data, MOST_LEVELS)
        except (TypeError, NotImplementedError):  # nested values
            raise error from None
        labels = {label for label in found if not is_null(label)}
        if not (is_categorical(data) or all(isinstance(label, str | bytes) for label in labels)):
            raise
    category = Category(labels=tuple(in_order(labels)))
    column = category.codes_of(found)[codes]
    if not is_category(len(labels), int(np.count_nonzero(column >= 0))):
        raise ValueError(
            f"{name} holds text with {len(labels):,} different values, too many for a category; "
            "drop it, group its values, or parse it as numbers or times"
        )
    return Column(column, labels=category.labels)
