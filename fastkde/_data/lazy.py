"""Dask collections. Their rows stay where they are; only summaries travel."""

import numbers
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

import numpy as np

from .._engine.compile import Floats
from .._types import ArrayLike, Counts, Lazy, Values
from .containers import is_dask_array, is_lazy
from .units import PLAIN

#: Summaries merged by one task.
FAN_IN = 8
#: Starts the name of a column of weights or counts while it is part of the data's frame.
BESIDE = "fastkde beside: "

if TYPE_CHECKING:
    import pandas
    from dask.delayed import Delayed


class Mergeable(Protocol):
    def merge(self, other: Self) -> Self: ...


Part = TypeVar("Part", bound=Mergeable)
Evaluate = Callable[[ArrayLike], Floats]


def blocks_of(collection: Any) -> list["Delayed"]:
    """One delayed object for each run of rows."""
    if not is_dask_array(collection):
        return collection.to_delayed()
    if collection.ndim not in (1, 2):
        raise ValueError(f"data has shape {collection.shape}; pass (n,) or (n, d)")
    return list(
        (collection.rechunk({1: -1}) if collection.ndim > 1 else collection).to_delayed().flat
    )


def _merged(*parts: Part) -> Part:
    return reduce(lambda left, right: left.merge(right), parts)


def merge_tree(parts: list["Delayed"]) -> "Delayed":
    """The delayed merger of delayed summaries."""
    from dask import delayed

    while len(parts) > 1:
        parts = [delayed(_merged)(*parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)]
    return delayed(parts[0])


def summarise_blocks(data: Any, beside: Mapping[str, Counts], task: Callable[..., Part]) -> Part:
    """The merger of what `task` makes of each block of rows, and of the columns `beside` it."""
    from dask import delayed

    lazy = {name: column for name, column in beside.items() if is_lazy(column)}
    for name in lazy:
        if is_dask_array(lazy[name]) != is_dask_array(data):
            raise ValueError(
                f"one of data and {name} is a Dask array and the other is not, so their rows "
                "cannot be matched; take both from one data frame"
            )
    if lazy and not is_dask_array(data):
        data, task = _with_columns(data, lazy), partial(_on_columns, task, list(beside), data.ndim)
        beside = {name: None if name in lazy else column for name, column in beside.items()}
    columns = [blocks_of(data)]
    for name, column in beside.items():
        if column is None or isinstance(column, numbers.Real):
            columns.append([column] * len(columns[0]))
        else:
            columns.append(blocks_of(_aligned(column, data, name)))
        if len(columns[-1]) != len(columns[0]):
            raise ValueError(f"{name} is not partitioned as data is; take both from one data frame")
    return merge_tree(list(map(delayed(task), *columns))).compute()


def _with_columns(data: Any, columns: Mapping[str, Any]) -> Any:
    """One frame. Apart, each would be sorted or merged anew, and its rows fall in another order."""
    frame = data.to_frame() if data.ndim == 1 else data
    for name, column in columns.items():
        if column.ndim != 1 and len(column.columns) != 1:
            raise ValueError(f"{name} has {len(column.columns)} columns; pass one")
        column = column if column.ndim == 1 else column[column.columns[0]]
        if column.npartitions != data.npartitions and not (
            column.known_divisions and data.known_divisions
        ):
            raise ValueError(f"{name} is not partitioned as data is; take both from one data frame")
        frame = frame.assign(**{BESIDE + name: column})
    return frame


def _on_columns(
    task: Callable[..., Part],
    names: list[str],
    ndim: int,
    block: "pandas.DataFrame",
    *given: Counts,
) -> Part:
    beside = [block.get(BESIDE + name, other) for name, other in zip(names, given, strict=True)]
    rows = block.drop(columns=[BESIDE + name for name in names], errors="ignore")
    return task(rows.iloc[:, 0] if ndim == 1 else rows, *beside)


def _aligned(weights: Any, data: Any, name: str) -> object:
    """The weights in blocks as long as the data's."""
    from dask import array

    sizes = data.chunks[0] if is_dask_array(data) else (np.nan,)
    if np.isnan(sizes).any():
        if is_lazy(weights):
            return weights
        sizes = tuple(
            (data if is_dask_array(data) else data.to_dask_array())
            .copy()
            .compute_chunk_sizes()
            .chunks[0]
        )
    weights = array.asarray(weights if is_lazy(weights) else PLAIN.inward(weights, name))
    if weights.shape[:1] != (sum(sizes),):
        raise ValueError(
            f"{name} has shape {weights.shape}, but data has {sum(sizes):,} rows; pass one per row"
        )
    return weights.rechunk({0: sizes})


def map_lazily(function: Evaluate, points: Any, dimensions: int, name: str) -> Lazy:
    """A Dask collection with a number for each point, of which `dimensions` values make one."""
    from dask import delayed

    if not is_dask_array(points):
        function(points._meta)  # wrong columns are refused now, not when computing
        return points.map_partitions(partial(_on_partition, function, name), meta=(name, float))
    shipped = delayed(function, traverse=False)  # one copy for each worker, not for each block
    if dimensions == 1:
        return points.map_blocks(_on_block, shipped, meta=np.empty((0,) * points.ndim))
    function(np.zeros((int(points.shape[-1] != dimensions), points.shape[-1])))
    last, meta = points.ndim - 1, np.empty((0,) * (points.ndim - 1))
    return points.rechunk({last: -1}).map_blocks(_on_block, shipped, drop_axis=last, meta=meta)


def _on_block(block: Values, function: Evaluate) -> Floats:
    return np.asarray(function(block))


def _on_partition(function: Evaluate, name: str, part: "pandas.DataFrame") -> "pandas.Series":
    import pandas

    return pandas.Series(np.ravel(function(part)), part.index, name=name)
