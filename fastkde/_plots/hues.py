"""Reads the arguments of `kdeplot` as groups of rows, and fits each."""

from __future__ import annotations

import contextlib
import numbers
import warnings
from collections.abc import Iterable, Sized
from typing import Any

import numpy as np

from .._auto.fitting import fit_model
from .._data.containers import Column, as_column, named_columns
from .._data.errors import NotNumeric
from .._data.groups import Keys, rows_by_value
from .._data.rows import checked_weights
from .._data.units import PLAIN
from .._density.settings import Options
from .._engine.compile import Floats, Ints
from .._types import Name

MOST_HUES = 100
#: The columns of one group, and its weights.
Hue = tuple[list[Column], Floats | None]


class Table(dict[int, Column]):
    """Columns that pass for a data frame."""

    def __init__(self, columns: list[Column]) -> None:
        super().__init__(enumerate(columns))
        self.shape = len(columns[0].array), len(columns)

    @property
    def columns(self) -> list[int]:
        return list(self)


def variable(data: object, given: Any, option: str) -> tuple[Any, Name]:
    """The values, and their name."""
    if given is None or (np.iterable(given) and not isinstance(given, str | tuple)):
        return given, getattr(given, "name", None)
    columns = {} if data is None else named_columns(data, "data")
    if given not in columns:
        known = (
            ", ".join(map(repr, list(columns)[:30])) or "none; pass data, or the values themselves"
        )
        raise ValueError(f"{option}={given!r} is no column of data, which has {known}")
    return columns[given], given


def _hue_groups(hue: object, order: Iterable[Name] | None) -> dict[Name, Ints]:
    """In the given order; or else that of the categories, the numbers, or first appearance."""
    groups = rows_by_value(Keys(hue, "hue"), MOST_HUES)
    groups.pop(None, None)
    if order is None:
        order = getattr(getattr(hue, "dtype", None), "categories", None)
    if order is None:
        numeric = all(isinstance(name, numbers.Real) for name in groups)
        order = groups if numeric else sorted(groups, key=lambda name: groups[name][0])
    return {name: groups[name] for name in order if name in groups}


def drawn_share(hue: object, order: Iterable[Name], weights: object) -> float:
    """The share of all the grouped rows that lie in the groups of `order`."""
    groups = _hue_groups(hue, None)
    values = None if weights is None else PLAIN.inward(weights, "weights")
    totals = {
        name: rows.size if values is None else float(np.nansum(values[rows]))
        for name, rows in groups.items()
    }
    return sum(totals.get(name, 0) for name in set(order)) / sum(totals.values())


def fit_hues(parts: dict[Name, Hue], options: Options) -> tuple[dict[Name, Any], dict[Name, float]]:
    """A model for each list of columns with its weights, and its share of all the rows."""
    models, totals, errors = {}, {}, {}
    for name, (columns, weights) in parts.items():
        data = columns[0] if len(columns) == 1 else Table(columns)
        try:
            models[name] = fit_model(data, options, weights, None, "omit", None, False, False)
        except ValueError as error:
            errors[name] = error
            continue
        totals[name] = _total_weight(models[name], columns, weights)
    if not models:
        nothing = ValueError("data has nothing to draw; pass x, or columns of numbers")
        raise next(iter(errors.values()), nothing)
    for name, cause in errors.items():
        warnings.warn(f"{name!r} is not drawn: {cause}", stacklevel=3)
    return models, {name: total / sum(totals.values()) for name, total in totals.items()}


def _total_weight(model: Any, columns: list[Column], weights: Floats | None) -> float:
    """Of the rows that have no missing value."""
    if weights is None:
        return float(model.count)
    pairs = zip(columns, model.space.units, strict=True)
    present = np.all([np.isfinite(units.inward(column, "data")) for column, units in pairs], axis=0)
    return float(weights[present].sum())


def split_hues(
    data: object,
    axes: list[Sized],
    hue: Sized | None,
    hue_order: Iterable[Name] | None,
    weights: object,
) -> dict[Name, Hue]:
    if not axes:  # wide data: a curve for each column of numbers
        if hue is not None or data is None:
            raise ValueError(
                "x or y is needed, unless data alone is given; name the column to draw"
            )
        named = {}
        for name, values in named_columns(data, "data").items():
            with contextlib.suppress(NotNumeric):
                named[name] = as_column(values, "data")
        return {name: ([column], _weights(weights, column)) for name, column in named.items()}
    columns = [as_column(values, "x or y") for values in axes]
    lengths = {len(values) for values in (*axes, hue) if values is not None}
    if len(lengths) > 1 or any(column.array.ndim != 1 for column in columns):
        raise ValueError("x, y and hue must each be one column, of the same length")
    checked = _weights(weights, columns[0])
    if hue is None:
        return {None: (columns, checked)}
    return {
        name: (
            [column.take(rows) for column in columns],
            None if checked is None else checked[rows],
        )
        for name, rows in _hue_groups(hue, hue_order).items()
    }


def _weights(weights: object, column: Column) -> Floats | None:
    if weights is None:
        return None
    values = np.nan_to_num(PLAIN.inward(weights, "weights"), nan=0.0, posinf=np.inf)
    return checked_weights(values, len(column.array), None)[0]
