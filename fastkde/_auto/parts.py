"""Fits many columns or groups: in batches where it can, and otherwise one by one."""

from typing import NamedTuple

from .._data.containers import taken
from .._data.observations import Observations
from .._data.units import PLAIN, units_of
from .._density.model import Model
from .._density.settings import Options
from .._engine.compile import Ints
from .._engine.threads import for_each, run, thread_count
from .._types import Name, NanPolicy, Values
from .batch import LONGEST_PART, PARTS_IN_TASK, Batch, Models, fit_batch
from .fitting import fit_model

#: Fewer parts gain too little from a batch to repay compiling its loop.
FEWEST_BATCHED = 8


class Whole(NamedTuple):
    """Observations, a sketch or a histogram, and the options with which to fit it."""

    data: object
    options: Options

    @property
    def plain_numbers(self) -> Values | None:
        """Its one column, if a batch can fit that."""
        if not isinstance(self.data, Observations) or not self.options.are_default:
            return None
        column, *others = self.data.columns
        marks = column.null, column.masked, self.data.weights, self.data.counts, self.data.censored
        if others or any(mark is not None for mark in marks):
            return None
        return column.array if units_of(column, "data") is PLAIN else None


class Part(NamedTuple):
    """Some `rows` of the whole of this name, or all of them."""

    whole: Name
    rows: Ints | None


def _fit_in_batches(
    wholes: dict[Name, Whole], parts: dict[Name, Part], workers: int | None
) -> tuple[dict[Name, tuple[int, int]], list[Batch]]:
    """The batch and the place in it of each part that could be fitted so; and the batches."""
    arrays = {name: own for name in wholes if (own := wholes[name].plain_numbers) is not None}
    names = [
        name
        for name, (whole, rows) in parts.items()
        if whole in arrays and 0 < len(arrays[whole] if rows is None else rows) <= LONGEST_PART
    ]
    if len(names) < FEWEST_BATCHED:
        return {}, []
    size = min(PARTS_IN_TASK, -(-len(names) // thread_count(workers)))
    tasks = [names[start : start + size] for start in range(0, len(names), size)]

    def fit(task: list[Name]) -> Batch:
        return fit_batch([taken(arrays[parts[name].whole], parts[name].rows) for name in task])

    batches = run(fit, tasks, workers)
    places = {
        name: (number, i)
        for number, (task, batch) in enumerate(zip(tasks, batches, strict=True))
        for i, (name, knots) in enumerate(zip(task, batch.outcomes["knots"].tolist(), strict=True))
        if knots
    }
    return places, batches


def fit_parts(
    wholes: dict[Name, Whole],
    parts: dict[Name, Part],
    nan_policy: NanPolicy,
    workers: int | None,
    lasting: bool = True,
) -> tuple[Models, dict[Name, Exception]]:
    """The model of each part, and why any other has none."""

    def fit(part: Part) -> Model | Exception:
        data, options = wholes[part.whole]
        data = data.take(part.rows) if isinstance(data, Observations) else data
        copy = lasting and part.rows is None
        try:
            return fit_model(
                data, options, nan_policy=nan_policy, workers=workers, copy=copy, lasting=lasting
            )
        except (ValueError, TypeError) as error:
            return error.with_traceback(None)

    places, batches = _fit_in_batches(wholes, parts, workers)
    others = {name: part for name, part in parts.items() if name not in places}
    rows = sum(_size(wholes[part.whole], part.rows) for part in others.values())
    results = dict(zip(others, for_each(fit, list(others.values()), rows, workers), strict=True))
    errors = {name: result for name, result in results.items() if isinstance(result, Exception)}
    fitted = {name: places.get(name) or results[name] for name in parts if name not in errors}
    return Models(fitted, batches, workers), errors


def _size(whole: Whole, rows: Ints | None) -> int:
    if rows is not None:
        return rows.size
    return whole.data.size if isinstance(whole.data, Observations) else 0
