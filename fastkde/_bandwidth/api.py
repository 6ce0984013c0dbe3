"""The public functions for choosing and comparing bandwidths."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from .._data.containers import as_column
from .._data.frames import dimensions_of
from .._data.intake import as_matrix, as_source
from .._data.observations import read_column
from .._data.options import as_count, as_workers, check_choice
from .._data.rows import checked_rows
from .._data.summary import Summary
from .._data.tabulated import counted_nodes
from .._engine.compile import ABSENT, Bools, Floats, Ints, frozen
from .._engine.scan import sort
from .._types import ArrayLike, ByColumns, Counts, Data, Duration, NanPolicy, Selector
from .leave_one_out import Split, deal_folds, loo_score, split_scores
from .matrices import select_matrix
from .select import METHODS, check_bandwidth, select

#: Each fold holds a copy of the training rows; leave-one-out needs none.
MOST_FOLDS = 1000


class Splitter(Protocol):
    """A cross-validator of scikit-learn."""

    def split(self, X: Ints) -> Iterable[tuple[Ints, Ints]]: ...


def select_bandwidth(
    data: Data,
    method: Selector = "loo",
    *,
    weights: ArrayLike | None = None,
    counts: Counts = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> ByColumns:
    """Choose a bandwidth: the kernel's standard deviation, in the units of the data.

    Parameters
    ----------
    data : array-like of shape (n,) or (n, d)
        In d dimensions the result is the kernel's (d, d) covariance.
    method : {"loo", "kfold", "sj", "isj", "lscv", "scott", "silverman"}
        Where ties would drive a selector below half the gap between distinct values,
        rounded values are spread and other repeated values count as one row.
    weights, counts, nan_policy, workers
        As for `KDE`.

    Returns
    -------
    float, duration, or array of shape (d, d)
        What `KDE` takes as `bandwidth`.

    References
    ----------
    .. [1] Sheather and Jones (1991), A reliable data-based bandwidth selection method for
       kernel density estimation, JRSS B 53.
    .. [2] Botev, Grotowski and Kroese (2010), Kernel density estimation via diffusion, Annals
       of Statistics 38.
    .. [3] Duong and Hazelton (2003), Plug-in bandwidth matrices for bivariate kernel density
       estimation, Journal of Nonparametric Statistics 15.

    Examples
    --------
    >>> round(select_bandwidth([1.0, 2.0, 4.0, 8.0], "silverman"), 3)
    1.643
    """
    check_choice(method, "method", METHODS)
    if dimensions_of(data) > 1:
        matrix = as_matrix(data, weights, nan_policy, workers, counts=counts)
        scales = matrix.space.scales
        return select_matrix(matrix, method) * scales * scales[:, None]
    sample = as_source(data, weights, nan_policy, workers, counts=counts)
    return sample.units.length_outward(select(sample, method))


def score_bandwidths(
    data: Data,
    bandwidths: Duration | ArrayLike,
    *,
    folds: int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]] | None = None,
    weights: ArrayLike | None = None,
    counts: Counts = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> Floats:
    """The held-out log-likelihood of each bandwidth, summed over rows; higher is better.

    Parameters
    ----------
    data : array-like of shape (n,)
        One column.
    bandwidths : sequence of positive numbers
        The bandwidths to score.
    folds : None, int, scikit-learn splitter, or iterable of (train, test) row indices
        None leaves out one row at a time. A number deals the rows by a fixed shuffle.
    weights, counts, nan_policy, workers
        As for `KDE`. Weights are scaled to a mean of 1.

    Returns
    -------
    array
        One score for each bandwidth.

    Examples
    --------
    >>> score_bandwidths([0.0, 1.0], [0.5, 1.0, 2.0]).round(2)
    array([-4.45, -2.84, -3.47])
    """
    workers = as_workers(workers)
    observations = read_column(data, weights, counts)
    (sample,), row_counts, _, kept = checked_rows(observations, nan_policy, workers)
    rows = counted_nodes(sample, row_counts)
    if rows.counts.sum() <= 1:
        raise ValueError("data has one row, so none can be held out; pass at least two")
    given = as_column(bandwidths, "bandwidths").array
    if given.ndim > 1 or given.size == 0:
        raise ValueError("bandwidths must be a sequence of at least one positive number")
    widths = [
        check_bandwidth(sample, sample.units.length(value, "bandwidths"), "bandwidths")
        for value in given.ravel()
    ]
    if folds is None:
        rows = _in_order(rows, workers)
        own = frozen(rows.weights / np.maximum(rows.counts, 1))
        scores = [
            loo_score(frozen(rows.values), frozen(rows.weights), own, h, workers) for h in widths
        ]
        scored = rows.total_weight
    else:
        kept = np.ones(rows.size, np.bool_) if kept is None else kept
        splits = _splits(rows, folds, kept, workers)
        scores = split_scores(splits, widths, workers).tolist()
        scored = sum(split[3].sum() for split in splits)
    total = np.array(scores) - scored * np.log(sample.units.scale)
    return total * (rows.counts.sum() / rows.total_weight)


def _in_order(rows: Summary, workers: int | None) -> Summary:
    if any(column.size and np.ptp(column) for column in (rows.counts, rows.weights)):
        return rows.take(np.argsort(rows.values))
    values = sort(frozen(rows.values), ABSENT, workers)[0]  # the rows are alike but for these
    return replace(rows, values=values, lows=values, highs=values)


def _splits(rows: Summary, folds: Any, kept: Bools, workers: int | None) -> list[Split]:
    if isinstance(folds, str) or not (hasattr(folds, "split") or np.iterable(folds)):
        most = min(round(rows.counts.sum()), MOST_FOLDS)
        return deal_folds(_in_order(rows, workers), as_count(folds, "folds", 2, most))
    # Indices refer to the rows as given, some of which may have been left out since.
    place = np.where(kept, kept.cumsum() - 1, -1)
    splits = []
    for pair in folds.split(place[:, None]) if hasattr(folds, "split") else folds:
        try:
            given = (place[np.asarray(part)] for part in pair)
            train, test = (_in_order(rows.take(part[part >= 0]), workers) for part in given)
        except (IndexError, TypeError, ValueError) as error:
            message = f"folds must hold (train, test) pairs of row indices below {place.size:,}"
            raise ValueError(message) from error
        if train.size == 0:
            raise ValueError("folds holds a split with no training rows; give each at least one")
        if test.size:
            splits.append(
                (
                    frozen(train.values),
                    frozen(train.weights),
                    frozen(test.values),
                    frozen(test.weights),
                )
            )
    if not splits:
        raise ValueError("folds holds no test rows; pass a number of folds or (train, test) pairs")
    return splits
