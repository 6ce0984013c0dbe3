"""The public functions for choosing and comparing bandwidths."""

from typing import Any

import numpy as np

from .._data.containers import as_column, width_of
from .._data.intake import as_matrix, as_sample
from .._data.options import as_count, as_workers, check_choice
from .._data.rows import LARGEST, NanPolicy, Sample, checked_samples
from .._data.summary import Summary
from .._engine.compile import Bools, Floats, frozen
from .leave_one_out import Split, deal_folds, loo_score, split_scores
from .matrices import select_matrix
from .select import METHODS, select

#: Each fold holds a copy of the training rows; leave-one-out needs none.
MOST_FOLDS = 1000


def select_bandwidth(
    data: Any,
    method: str = "loo",
    *,
    weights: Any = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> Any:
    """Choose a bandwidth: the kernel's standard deviation, in the units of the data.

    Parameters
    ----------
    data : array-like of shape (n,) or (n, d)
        In d dimensions the result is the kernel's (d, d) covariance.
    method : {"loo", "kfold", "sj", "isj", "lscv", "scott", "silverman"}
        Where ties would drive a selector below half the gap between distinct values,
        rounded values are spread and other repeated values count as one row.
    weights, nan_policy, workers
        As for `KDE`.

    Examples
    --------
    >>> round(select_bandwidth([1.0, 2.0, 4.0, 8.0], "silverman"), 3)
    1.643
    """
    check_choice(method, "method", METHODS)
    if width_of(data) > 1:
        matrix = as_matrix(data, weights, nan_policy, workers)
        return select_matrix(matrix, method) * matrix.scales * matrix.scales[:, None]
    sample = as_sample(data, weights, nan_policy, workers)
    return sample.units.length_outward(select(sample, method))


def check_bandwidth(sample: Sample, bandwidth: float, name: str = "bandwidth") -> float:
    """Refuse a bandwidth so far from the data's size that their ratio could not be squared."""
    if not max(-sample.low, sample.high, 1) / LARGEST <= bandwidth <= LARGEST:
        raise ValueError(
            f"{name} differs from the size of the data by a factor of over {LARGEST:g}; "
            "pass it in the units of the data"
        )
    return bandwidth


def score_bandwidths(
    data: Any,
    bandwidths: Any,
    *,
    folds: Any = None,
    weights: Any = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> Floats:
    """The held-out log-likelihood of each bandwidth, summed over rows; higher is better.

    Parameters
    ----------
    data : array-like of shape (n,)
    bandwidths : sequence of positive numbers
    folds : None, int, scikit-learn splitter, or iterable of (train, test) row indices
        None leaves out one row at a time. A number deals the rows by a fixed shuffle.
    weights, nan_policy, workers
        As for `KDE`. Weights are scaled to a mean of 1.

    Examples
    --------
    >>> score_bandwidths([0.0, 1.0], [0.5, 1.0, 2.0]).round(2)
    array([-4.45, -2.84, -3.47])
    """
    workers = as_workers(workers)
    (sample,), kept = checked_samples(
        [as_column(data, "data")], weights, nan_policy, workers, False
    )
    if sample.size < 2:
        raise ValueError("data has one row, so none can be held out; pass at least two")
    if np.ndim(bandwidths) > 1 or np.size(bandwidths) == 0:
        raise ValueError("bandwidths must be a sequence of at least one positive number")
    widths = [
        check_bandwidth(sample, sample.units.length(value, "bandwidths"), "bandwidths")
        for value in (bandwidths if np.ndim(bandwidths) else [bandwidths])
    ]
    if folds is None:
        values, row_weights = _ordered_rows(sample)
        scores = [loo_score(values, row_weights, row_weights, h, workers) for h in widths]
        scored = sample.total_weight
    else:
        splits = _splits(sample, folds, kept)
        scores = split_scores(splits, widths, workers).tolist()
        scored = sum(split[3].sum() for split in splits)
    total = np.array(scores) - scored * np.log(sample.units.scale)
    return total * (sample.size / sample.total_weight)


def _ordered_rows(sample: Sample) -> tuple[Floats, Floats]:
    values, weights = sample.ordered
    return values, weights if weights.size else frozen(np.ones(sample.size))


def _splits(sample: Sample, folds: Any, kept: Bools | None) -> list[Split]:
    if isinstance(folds, str) or not (hasattr(folds, "split") or np.iterable(folds)):
        values, weights = _ordered_rows(sample)
        rows = Summary(values, values, values, np.ones(sample.size), weights, weights**2)
        return deal_folds(rows, as_count(folds, "folds", 2, min(sample.size, MOST_FOLDS)))
    # Indices refer to the rows as given, some of which may have been left out since.
    place = np.arange(sample.size) if kept is None else np.where(kept, kept.cumsum() - 1, -1)
    splits = []
    for pair in folds.split(place[:, None]) if hasattr(folds, "split") else folds:
        try:
            train, test = (rows[rows >= 0] for rows in (place[np.asarray(part)] for part in pair))
        except (IndexError, TypeError, ValueError) as error:
            message = f"folds must hold (train, test) pairs of row indices below {place.size:,}"
            raise ValueError(message) from error
        if train.size == 0:
            raise ValueError("folds holds a split with no training rows; give each at least one")
        if test.size:
            splits.append(_ordered_rows(sample.subset(train)) + _ordered_rows(sample.subset(test)))
    if not splits:
        raise ValueError("folds holds no test rows; pass a number of folds or (train, test) pairs")
    return splits
