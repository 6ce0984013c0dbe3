"""The two doors by which data comes in, whether it is rows, a sketch or a Dask collection."""

from .._types import ArrayLike, NanPolicy
from .containers import as_column, is_lazy
from .matrix import Matrix, checked_matrix
from .options import as_workers, check_choice
from .rows import checked_rows
from .sketch import Sketch, sketch_of
from .sketch_matrix import sketch_matrix
from .sketch_source import sketch_source
from .source import Source


def _as_sketch(data: object, weights: ArrayLike | None, nan_policy: NanPolicy) -> Sketch | None:
    if not isinstance(data, Sketch):
        return sketch_of(data, weights, nan_policy) if is_lazy(data) else None
    check_choice(nan_policy, "nan_policy", ("raise", "omit"))
    if weights is not None:
        raise ValueError("weights cannot be given with a sketch; pass them to its update")
    return data


def as_source(
    data: object,
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
    copy: bool = False,
) -> Source:
    """Check one-dimensional data and its weights. Without `copy`, float64 input is only viewed."""
    workers = as_workers(workers)
    if sketch := _as_sketch(data, weights, nan_policy):
        return sketch_source(sketch, workers)
    return checked_rows([as_column(data, "data")], weights, nan_policy, workers, copy)[0][0]


def as_matrix(
    data: object,
    weights: ArrayLike | None,
    nan_policy: NanPolicy,
    workers: int | None,
    copy: bool = False,
) -> Matrix:
    """Check data of shape (n, d), or (n,). A row with a missing value is missing as a whole."""
    workers = as_workers(workers)
    if sketch := _as_sketch(data, weights, nan_policy):
        return sketch_matrix(sketch, workers)
    return checked_matrix(data, weights, nan_policy, workers, copy)
