"""Fits every column or group: in batches where it can, and otherwise one by one."""

from typing import Any

import numpy as np

from .._data.censored import checked_flags
from .._data.column_types import ColumnType, column_type
from .._data.containers import Column, as_column
from .._data.errors import NotNumeric
from .._data.intake import as_source
from .._data.options import as_workers, check_choice
from .._data.parts import Part, columns_of, per_row, split
from .._data.rows import checked_counts, checked_weights
from .._data.units import PLAIN, units_of
from .._density.line_model import LineModel
from .._density.settings import Options, check_options, is_auto
from .._engine.compile import Ints
from .._engine.threads import for_each, run, thread_count
from .._types import (
    Aggregate,
    Name,
    NanPolicy,
)
from .batch import LONGEST_PART, PARTS_IN_TASK, Batch, Models, fit_batch
from .fitting import fit_column

#: Fewer parts gain too little from a batch to repay compiling its loop.
FEWEST_BATCHED = 8


def _taken(values: Any, rows: Ints | None) -> Any:
    return values if values is None or rows is None else values[rows]


def _holds_plain_numbers(column: Column | Aggregate) -> bool:
    if not isinstance(column, Column) or column.null is not None or column.masked is not None:
        return False
    return column.array.ndim == 1 and units_of(column, "data") is PLAIN


def _fit_in_batches(
    parts: dict[Name, Part], columns: dict[Name, Any], workers: int | None
) -> tuple[dict[Name, Any], list[Batch]]:
    """The batch and the place in it of each part that could be fitted so; and the batches."""
    arrays = {
        name: column.array for name, column in columns.items() if _holds_plain_numbers(column)
    }
    names = [
        name
        for name, (column, rows) in parts.items()
        if column in arrays and 0 < len(arrays[column] if rows is None else rows) <= LONGEST_PART
    ]
    if len(names) < FEWEST_BATCHED:
        return {}, []
    size = min(PARTS_IN_TASK, -(-len(names) // thread_count(workers)))
    tasks = [names[start : start + size] for start in range(0, len(names), size)]

    def fit(task: list[Name]) -> Batch:
        return fit_batch([_taken(arrays[parts[name].column], parts[name].rows) for name in task])

    batches = run(fit, tasks, workers)
    places = {
        name: (number, i)
        for number, (task, batch) in enumerate(zip(tasks, batches, strict=True))
        for i, (name, knots) in enumerate(zip(task, batch.outcomes["knots"].tolist(), strict=True))
        if knots
    }
    return places, batches


def fit_parts(
    data: object,
    by: object,
    options: Options,
    weights: object,
    counts: object,
    nan_policy: NanPolicy,
    workers: int | None,
    censored: object = None,
) -> tuple[Models, dict[Name, tuple[ColumnType, ...]], dict[Name, str], Name]:
    """The models, the types of their columns, the reasons for the rest, and the name of `by`."""
    check_options(options)
    check_choice(nan_policy, "nan_policy", ("raise", "omit"))
    workers, columns = as_workers(workers), columns_of(data)
    label = getattr(by, "name", None) if np.iterable(by) and not isinstance(by, str) else by
    by = None if by is None else per_row(by, "by", columns)
    weights, counts = per_row(weights, "weights", columns), per_row(counts, "counts", columns)
    censored = per_row(censored, "censored", columns)
    skipped: dict[Name, str] = {}
    read: dict[Name, Column | Aggregate] = {}
    for name, column in columns.items():
        try:
            read[name] = (
                column if isinstance(column, Aggregate) and by is None else as_column(column, "it")
            )
        except NotNumeric as error:
            skipped[name] = error.cause
    parts = split({name: columns[name] for name in read}, by, label) if read else {}
    sizes = [len(column.array) for column in read.values() if isinstance(column, Column)]
    if by is not None and sizes:
        weights = None if weights is None else checked_weights(weights, sizes[0], None)[0]
        counts = None if counts is None else checked_counts(counts, sizes[0], None)
    if censored is not None and sizes:
        censored = checked_flags(censored, sizes[0], np.ones(sizes[0], np.bool_))

    def fit(part: Part) -> LineModel | str:
        column, rows = read[part.column], part.rows
        own = column if rows is None or isinstance(column, Aggregate) else column.take(rows)
        own_weights, own_counts = _taken(weights, rows), _taken(counts, rows)
        copy = rows is None and not is_auto(options.bandwidth)
        try:
            source = as_source(
                own, own_weights, nan_policy, workers, copy, own_counts, _taken(censored, rows)
            )
            return fit_column(source, options)
        except (ValueError, TypeError) as error:
            return str(error)

    usual = weights is None and counts is None and censored is None and options.are_default
    results, batches = _fit_in_batches(parts, read, workers) if usual else ({}, [])
    others = [name for name in parts if name not in results]
    rows = sum(sizes) * len(others) // max(len(parts), 1)
    results |= zip(
        others, for_each(fit, [parts[name] for name in others], rows, workers), strict=True
    )
    skipped |= {name: results[name] for name in others if isinstance(results[name], str)}
    models = {name: results[name] for name in parts if not isinstance(results[name], str)}
    if not models:
        name, reason = next(reversed(skipped.items()), (None, "it has no column"))
        raise ValueError(f"no part of data can be fitted; for {name!r}, {reason}")
    types = {name: (column_type(columns[name], name),) for name in read}
    return (
        Models(models, batches, workers),
        {name: types[parts[name].column] for name in models},
        skipped,
        label,
    )
