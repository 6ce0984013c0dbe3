"""The two doors by which data come in: as rows, counts, a histogram, a sketch or Dask's."""

from typing import cast

import numpy as np

from .._types import Aggregate, ArrayLike, Counts, NanPolicy, Plottable, TablePolicy
from .censored import censored_source
from .containers import is_lazy, is_plottable, taken
from .frames import dimensions_of
from .histogram import Histogram, from_plottable, histogram_source
from .matrix import Matrix, as_it_stands, matrix_of
from .observations import Observations, read_column, read_table
from .options import as_workers, check_choice
from .rows import KEEP, OMIT, checked_rows, plain_rows, require_evidence, with_gaps_filled
from .sketch import Sketch, sketch_of
from .sketch_matrix import matrix_of_line, sketch_matrix
from .sketch_source import sketch_source
from .source import Source
from .tabulated import counted_nodes, tabulate


def _as_aggregate(
    data: object,
    weights: ArrayLike | None,
    counts: Counts,
    nan_policy: NanPolicy,
    censored: object = None,
) -> Aggregate | None:
    if type(data) in (np.ndarray, Observations):
        return None
    if censored is not None and (
        is_lazy(data) or is_plottable(data) or isinstance(data, Aggregate)
    ):
        raise ValueError(
            "censored needs the rows in memory; give a Histogram an infinite edge instead"
        )
    if is_lazy(data):
        return sketch_of(data, weights, counts, nan_policy)
    if is_plottable(data):
        data = from_plottable(cast(Plottable, data))
    if not isinstance(data, Aggregate):
        return None
    check_choice(nan_policy, "nan_policy", ("raise", "omit"))
    if weights is not None or counts is not None:
        name = "weights" if weights is not None else "counts"
        if isinstance(data, Sketch):
            raise ValueError(f"{name} cannot be given with a sketch; pass them to its update")
        raise ValueError(f"{name} cannot be given with a histogram; scale its own counts")
    return data


def as_source(
    data: object,
    weights: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
    copy: bool = False,
    counts: Counts = None,
    censored: ArrayLike | None = None,
) -> Source:
    """Check one column. Without `copy`, float64 input is only viewed."""
    workers = as_workers(workers)
    alone = weights is None and counts is None and censored is None
    if alone and not copy and (plain := plain_rows(data, nan_policy, workers)):
        return plain
    aggregate = _as_aggregate(data, weights, counts, nan_policy, censored)
    if isinstance(aggregate, Sketch):
        return sketch_source(aggregate, workers)
    if isinstance(aggregate, Histogram):
        return histogram_source(aggregate, workers)
    given = read_column(data, weights, counts, censored)
    copy = copy and given.counts is None
    (rows,), row_counts, flags, _ = checked_rows(given, nan_policy, workers, copy)
    if row_counts.size:
        require_evidence(row_counts)
    if flags.size and flags.any():
        return censored_source(counted_nodes(rows, row_counts), flags, rows.units, workers)
    return tabulate(rows, row_counts) if row_counts.size else rows


def as_matrix(
    data: object,
    weights: ArrayLike | None,
    nan_policy: TablePolicy,
    workers: int | None,
    copy: bool = False,
    counts: Counts = None,
    mixed: bool = False,
) -> Matrix:
    """Check data of shape (n, d), or (n,). A `mixed` table may hold text, and gaps as NaN."""
    workers, keeping = as_workers(workers), mixed and is_keep(nan_policy)
    policy = cast(NanPolicy, "raise" if keeping else nan_policy)
    aggregate = _as_aggregate(data, weights, counts, policy)
    if isinstance(aggregate, Sketch) and dimensions_of(aggregate) > 1:
        return sketch_matrix(aggregate, workers)
    if aggregate is not None:
        return matrix_of_line(as_source(aggregate, workers=workers))
    plain = weights is None and counts is None
    if plain and (matrix := as_it_stands(data, policy, workers, copy)):
        return matrix
    given, gaps = read_table(data, weights, counts, text=mixed), None
    if keeping:
        given, gaps = with_gaps_filled(given)
    checked = checked_rows(given, policy, workers, remedy=KEEP if mixed else OMIT)
    require_evidence(checked.counts)
    return matrix_of(checked, given.names, taken(gaps, checked.kept))


def is_keep(nan_policy: object) -> bool:
    return isinstance(nan_policy, str) and nan_policy == "keep"
