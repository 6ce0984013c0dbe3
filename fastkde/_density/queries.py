"""Asks a model about points and grids as the user gave them, and answers in the user's units."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, get_args

import numpy as np

from .._data.containers import is_lazy
from .._data.lazy import map_lazily
from .._data.options import as_count, check_choice
from .._data.source import Map
from .._engine.compile import Floats
from .._engine.threads import in_pieces
from .._types import GridMethod, Lazy
from .grid import DEFAULT_SIZES, MOST_POINTS, evenly
from .line_model import LineModel
from .model import Model, TableModel, shaped
from .settings import as_interval


def answer_at(
    model: Model, x: object, function: Map, at_infinity: float | None, each: tuple[int, ...] = ()
) -> object:
    """`function` takes infinite points itself if `at_infinity` is None. `each` is its shape."""
    points, shape = model.space.inward(x, "x")

    def evaluate(rows: Floats) -> Floats:
        if np.isfinite(rows).all():
            return function(rows)
        unknown = np.isnan(rows).any(axis=1)
        usable = ~unknown if at_infinity is None else np.isfinite(rows).all(axis=1)
        results = np.full((len(rows), *each), at_infinity or 0.0)
        results[unknown] = np.nan
        results[usable] = function(rows[usable])
        return results

    return shaped(in_pieces(evaluate, points, model.workers, model.piece), shape + each)


def _lazily(query: Callable[..., Any], model: Model, x: Lazy, name: str, **options: int) -> Lazy:
    return map_lazily(partial(query, model, **options), x, len(model.axes), name)


def _logs_of_present_cells(model: Model, x: object) -> Any:
    rows, shape = model.space.inward(x, "x")
    finite, logs = ~np.isinf(rows).any(axis=1), np.full(len(rows), -math.inf)
    logs[finite] = model.logpdf_with_gaps(rows[finite])
    return shaped(logs - ~np.isnan(rows) @ np.log(model.space.scales), shape)


def pdf_at(model: Model, x: object) -> object:
    if is_lazy(x):
        return _lazily(pdf_at, model, x, "pdf")
    if model.takes_gaps:
        with np.errstate(over="ignore"):
            heights = np.exp(_logs_of_present_cells(model, x))
        return heights if np.ndim(heights) else float(heights)
    return answer_at(model, x, lambda rows: model.space.per_volume(model.pdf(rows)), 0.0)


def logpdf_at(model: Model, x: object) -> object:
    if is_lazy(x):
        return _lazily(logpdf_at, model, x, "logpdf")
    if model.takes_gaps:
        return _logs_of_present_cells(model, x)
    return answer_at(model, x, lambda rows: model.logpdf(rows) - model.space.log_volume, -math.inf)


def cdf_at(model: Model, x: object) -> object:
    return _lazily(cdf_at, model, x, "cdf") if is_lazy(x) else answer_at(model, x, model.cdf, None)


def pmf_at(model: LineModel, x: object) -> object:
    return _lazily(pmf_at, model, x, "pmf") if is_lazy(x) else answer_at(model, x, model.pmf, 0.0)


def derivative_at(model: LineModel, x: object, order: int) -> object:
    if is_lazy(x):
        return _lazily(derivative_at, model, x, "derivative", order=order)

    def derivative(rows: Floats) -> Floats:
        values = model.density.derivative(rows[:, 0], order)
        for _ in range(order + 1):
            values = model.space.per_volume(values)
        return values

    return answer_at(model, x, derivative, 0.0) if order else pdf_at(model, x)


def gradient_at(model: TableModel, x: object) -> object:
    def gradient(rows: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return model.space.per_volume(model.gradient(rows)) / model.space.scales

    return answer_at(model, x, gradient, 0.0, (len(model.axes),))


def grid_of(model: Model, size: object, limits: object, method: str) -> tuple[list[Floats], Floats]:
    """The internal points along each axis, and the internal density."""
    check_choice(method, "method", get_args(GridMethod))
    space = model.space
    if space.dimensions not in DEFAULT_SIZES:
        raise ValueError(
            f"a grid has at most 3 dimensions, but the data have {space.dimensions}; "
            "take a marginal first, or call pdf at points of your own"
        )
    if size is None and limits is None:
        return model.default_grid(method)
    sizes = [
        DEFAULT_SIZES[space.dimensions] if given is None else as_count(given, "size", 1)
        for given in space.per_axis(size, "size", None)
    ]
    if math.prod(sizes) > MOST_POINTS:
        raise ValueError(
            f"size must be at most {MOST_POINTS:,} points in all; "
            f"{math.prod(sizes):,} is over the limit"
        )
    ends = [model.extent(axis) for axis in range(space.dimensions)]
    for axis, pair in enumerate(space.per_axis(limits, "limits", None, pairs=True)):
        if pair is not None:
            ends[axis] = as_interval(space.units[axis], pair, "limits", ends[axis], finite=True)
    axes = list(map(evenly, ends, sizes))
    return axes, model.on_grid(axes, method)
