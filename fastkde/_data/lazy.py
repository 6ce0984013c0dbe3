"""Dask collections. Their rows stay where they are; only summaries travel."""

from collections.abc import Callable
from functools import partial, reduce, wraps
from typing import Any, TypeVar, cast

import numpy as np

from .containers import is_lazy
from .rows import NanPolicy
from .sketch import Sketch
from .units import PLAIN

#: Summaries merged by one task.
FAN_IN = 8

Method = TypeVar("Method", bound=Callable[..., Any])


def blocks_of(collection: Any) -> list[Any]:
    """One delayed object for each run of rows."""
    if not hasattr(collection, "chunks"):
        return collection.to_delayed()
    if collection.ndim not in (1, 2):
        raise ValueError(f"data has shape {collection.shape}; pass (n,) or (n, d)")
    return list(
        (collection.rechunk({1: -1}) if collection.ndim > 1 else collection).to_delayed().flat
    )


def _merged(*parts: Any) -> Any:
    return reduce(lambda left, right: left.merge(right), parts)


def merge_tree(parts: list[Any]) -> Any:
    """The delayed merger of delayed summaries."""
    from dask import delayed

    while len(parts) > 1:
        parts = [delayed(_merged)(*parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)]
    return delayed(parts[0])


def _sketch_block(rows: Any, weights: Any, nan_policy: NanPolicy) -> Sketch:
    try:
        return Sketch().update(rows, weights=weights, nan_policy=nan_policy, workers=1)
    except (TypeError, ValueError) as error:
        raise type(error)(str(error).replace("chunk ", "one block of data ", 1)) from None


def sketch_of(data: Any, weights: Any, nan_policy: NanPolicy) -> Sketch:
    from dask import delayed

    Sketch().update(np.empty((0, *data.shape[1:])), nan_policy=nan_policy)  # refuses at once
    blocks = blocks_of(data)
    weight_blocks = [None] * len(blocks) if weights is None else blocks_of(_aligned(weights, data))
    if len(weight_blocks) != len(blocks):
        raise ValueError("weights is not partitioned as data is; take both from one data frame")
    task = delayed(partial(_sketch_block, nan_policy=nan_policy))
    return merge_tree(list(map(task, blocks, weight_blocks))).compute()


def _aligned(weights: Any, data: Any) -> Any:
    """The weights in blocks as long as the data's."""
    if is_lazy(weights) and not (hasattr(weights, "chunks") and hasattr(data, "chunks")):
        return weights
    from dask import array

    sizes = data.chunks[0] if hasattr(data, "chunks") else (np.nan,)
    if np.isnan(sizes).any():
        if is_lazy(weights):
            return weights
        sizes = tuple(
            (data if hasattr(data, "chunks") else data.to_dask_array())
            .copy()
            .compute_chunk_sizes()
            .chunks[0]
        )
    weights = array.asarray(weights if is_lazy(weights) else PLAIN.inward(weights, "weights"))
    if weights.shape[:1] != (sum(sizes),):
        raise ValueError(
            f"weights has shape {weights.shape}, but data has {sum(sizes):,} rows; "
            "pass one weight per row"
        )
    return weights.rechunk({0: sizes})


def stays_lazy(method: Method) -> Method:
    """Make an estimate's method that gives one number per point map over a Dask collection."""

    @wraps(method)
    def dispatch(kde: Any, x: Any, **options: Any) -> Any:
        if not is_lazy(x):
            return method(kde, x, **options)
        evaluate = partial(getattr(kde, method.__name__), **options)
        return _map_lazily(evaluate, x, len(kde.covariance), method.__name__)

    return cast(Method, dispatch)


def _map_lazily(function: Callable[[Any], Any], points: Any, width: int, name: str) -> Any:
    """A Dask collection with a number for each point, of which `width` values make one."""
    from dask import delayed

    if not hasattr(points, "chunks"):
        function(points._meta)  # wrong columns are refused now, not when computing
        return points.map_partitions(partial(_on_partition, function, name), meta=(name, float))
    shipped = delayed(function, traverse=False)  # one copy for each worker, not for each block
    if width == 1:
        return points.map_blocks(_on_block, shipped, meta=np.empty((0,) * points.ndim))
    function(np.zeros((int(points.shape[-1] != width), points.shape[-1])))
    last, meta = points.ndim - 1, np.empty((0,) * (points.ndim - 1))
    return points.rechunk({last: -1}).map_blocks(_on_block, shipped, drop_axis=last, meta=meta)


def _on_block(block: Any, function: Callable[[Any], Any]) -> Any:
    return np.asarray(function(block))


def _on_partition(function: Callable[[Any], Any], name: str, part: Any) -> Any:
    import pandas

    return pandas.Series(np.ravel(function(part)), part.index, name=name)
