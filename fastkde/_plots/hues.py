"""Reads the arguments of `kdeplot` as groups of rows, and fits each."""

import contextlib
import numbers
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._auto.parts import Part, Whole, fit_parts
from .._data.containers import as_column
from .._data.frames import Frame, aligned, first_labelled
from .._data.groups import Keys, rows_by_value
from .._data.observations import Observations, per_row, read_column
from .._data.options import NotNumeric
from .._data.rows import weight_range
from .._density.settings import Options
from .._engine.compile import Floats, Ints
from .._types import Name

MOST_HUES = 100


class Hues(NamedTuple):
    """`order` lists every group that was asked for; each of the `models` has its share of the rows.

    `names` are those of x, y and hue, where they were given.
    """

    order: list[Name]
    models: dict[Name, Any]
    shares: dict[Name, float]
    names: dict[str, Name]


def fit_hues(
    data: object, variables: dict[str, Any], hue_order: Iterable[Name] | None, options: Options
) -> Hues:
    """`variables` holds x, y, hue and weights, as names of columns or as values."""
    if isinstance(data, list | tuple) and data and isinstance(data[0], list | tuple):
        data = list(map(np.asarray, data))  # to seaborn, these too are columns
    frame, names, values = Frame(data), {}, {}
    for option, given in variables.items():
        if given is not None:
            named = isinstance(given, str | tuple) or not np.iterable(given)
            values[option] = frame.column(given, option) if named else given
            names[option] = given if named else getattr(given, "name", None)
    unseen = 0.0
    if "x" in values or "y" in values:
        rows, hue = _long_form(values, frame)
        wholes: dict[Name, Observations] = {None: rows}
        groups: dict[Name, Ints | None] = {None: None} if hue is None else _hue_groups(hue)
        order = list(groups) if hue is None or hue_order is None else list(hue_order)
        parts = {name: Part(None, groups[name]) for name in order if name in groups}
        # Groups that are not drawn keep their share.
        unseen = sum(_weight(rows.take(groups[name])) for name in groups.keys() - parts.keys())
    elif "hue" in values or data is None:
        raise ValueError("x or y is needed, unless data alone is given; name the column to draw")
    else:
        wholes = _wide_form(frame, values.get("weights"))
        parts = {name: Part(name, None) for name in wholes}
        order = list(parts)
    jobs = {name: Whole(rows, options) for name, rows in wholes.items()}
    models, errors = fit_parts(jobs, parts, "omit", None, lasting=False)
    if not models:
        nothing = ValueError("data has nothing to draw; pass x, or columns of numbers")
        raise next(iter(errors.values()), nothing)
    for name, cause in errors.items():
        warnings.warn(f"{name!r} is not drawn: {cause}", stacklevel=3)
    totals = {}
    for name, model in models.items():
        rows = wholes[parts[name].whole]
        totals[name] = model.count if rows.weights is None else _weight(rows.take(parts[name].rows))
    total = sum(totals.values()) + unseen
    return Hues(order, dict(models), {name: own / total for name, own in totals.items()}, names)


def _long_form(values: dict[str, Any], frame: Frame) -> tuple[Observations, object]:
    """The rows of x and y, and their labels of hue."""
    axes = [option for option in "xy" if option in values]
    labelled = first_labelled(values[axes[0]], frame.source, *values.values())
    values = {option: aligned(given, labelled, option) for option, given in values.items()}
    rows = Observations([as_column(values[option], option) for option in axes])
    lengths = {len(values[option]) for option in values.keys() - {"weights"}}
    if len(lengths) > 1 or any(column.array.ndim != 1 for column in rows.columns):
        raise ValueError("x, y and hue must each be one column, of the same length")
    return rows._replace(weights=_weights(values.get("weights"), None, rows)), values.get("hue")


def _wide_form(frame: Frame, weights: object) -> dict[Name, Observations]:
    """Each column of numbers."""
    columns = {}
    for name, values in frame.items():
        with contextlib.suppress(NotNumeric):
            columns[name] = read_column(values)
    return {
        name: rows._replace(weights=_weights(weights, frame[name], rows))
        for name, rows in columns.items()
    }


def _weights(weights: object, data: object, rows: Observations) -> Floats | None:
    """A row whose weight is missing is left out."""
    if (values := per_row(weights, "weights", data, rows.size)) is None or not rows.size:
        return None
    values = np.nan_to_num(values, nan=0.0, posinf=np.inf)
    weight_range(values)
    return values


def _hue_groups(hue: object) -> dict[Name, Ints | None]:
    """In the order of the categories, of the numbers, or of first appearance."""
    groups = rows_by_value(Keys(hue, "hue"), MOST_HUES)
    groups.pop(None, None)
    order = getattr(getattr(hue, "dtype", None), "categories", None)
    if order is None:
        numeric = all(isinstance(name, numbers.Real) for name in groups)
        order = groups if numeric else sorted(groups, key=lambda name: groups[name][0])
    return {name: groups[name] for name in order if name in groups}


def _weight(rows: Observations) -> float:
    """Of the rows that have no missing value."""
    present = np.ones(rows.size, np.bool_)
    for column in rows.columns:
        present &= np.isfinite(column.array)
        for absent in (column.null, column.masked):
            present &= True if absent is None else ~absent
    return float(present.sum() if rows.weights is None else rows.weights[present].sum())
