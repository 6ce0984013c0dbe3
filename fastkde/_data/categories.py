"""Columns of text, whose values are held as codes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.compile import Floats
from .._types import Name
from .containers import Column, as_column, is_a, is_null
from .errors import NotNumeric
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

    def inward(self, value: object, name: str) -> Floats:
        items, codes = _as_objects(value), {label: code for code, label in enumerate(self.labels)}
        found = [codes.get(item, np.nan if is_null(item) else UNSEEN) for item in items.flat]
        return np.array(found, np.float64).reshape(items.shape)

    def outward(self, values: Floats | float) -> Any:
        codes = np.nan_to_num(np.rint(values), nan=-1).clip(-1, len(self.labels) - 1)
        return np.array([*self.labels, None], object)[codes.astype(np.int64)]


def is_category(levels: int, rows: float) -> bool:
    return levels <= min(MOST_LEVELS, max(FEW_LEVELS, rows / 4))


def _as_objects(column: Any) -> np.ndarray:
    return np.array(
        column.to_pylist() if is_a(column, "pyarrow", "Array", "ChunkedArray") else column, object
    )


def as_column_or_codes(data: object, name: str) -> tuple[Column, Category | None]:
    try:
        return as_column(data, name), None
    except NotNumeric:
        items = [item for item in _as_objects(data).flat if not is_null(item)]
        declared = is_a(getattr(data, "dtype", None), "pandas", "CategoricalDtype")
        if not (declared or all(isinstance(item, str | bytes) for item in items)):
            raise
    labels = sorted(set(items), key=str)
    if not is_category(len(labels), len(items)):
        raise ValueError(
            f"{name} holds text with {len(labels):,} different values, too many for a category; "
            "drop it, group its values, or parse it as numbers or times"
        )
    category = Category(labels=tuple(labels))
    return Column(category.inward(data, name)), category
