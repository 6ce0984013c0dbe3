"""Each row's log density, from a fit that has not seen it."""

from collections.abc import Collection

import numpy as np

from ._auto.joint import fit_joint, wants_stack
from ._auto.recipe import default_model
from ._data.intake import as_matrix
from ._data.matrix import Matrix
from ._data.rows import LARGEST
from ._data.units import PLAIN
from ._density.joint.held_out import leave_one_out
from ._density.model import Model
from ._density.settings import LEAST_RTOL, Options, is_auto
from ._table.folds import out_of_fold, training_sets
from ._types import (
    ArrayLike,
    Auto,
    Bandwidth,
    Counts,
    Duration,
    FloatArray,
    KernelName,
    Limits,
    NanPolicy,
    PerAxis,
    Scalar,
    TransformName,
)


def _fit(data: Matrix, options: Options) -> Model:
    return (
        fit_joint(data, options) if data.dimensions > 1 else default_model(data.column(0), options)
    )


def score_rows(
    data: ArrayLike,
    *,
    bandwidth: Bandwidth = "auto",
    adjust: float = 1.0,
    kernel: KernelName = "gaussian",
    weights: ArrayLike | None = None,
    counts: Counts = None,
    bounds: Auto | Limits | None = "auto",
    transform: PerAxis[Auto | TransformName | None] = "auto",
    atoms: Auto | Collection[Scalar] | Scalar | None = "auto",
    period: PerAxis[Duration | None] = None,
    discrete: Auto | bool = "auto",
    adaptive: bool = False,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> FloatArray:
    """Score each row by an estimate that was fitted without it.

    An estimate flatters its own rows, so their `logpdf` is no guide to that of new rows. These
    scores are. For a plain kernel sum they are exact leave-one-out; otherwise each comes from a
    fit to about four fifths of the rows. A row with two or more copies stays in those fits.

    Parameters
    ----------
    data : array-like of shape (n,) or (n, d)
        The rows.
    bandwidth, adjust, kernel, weights, counts, bounds, transform, atoms, period
        As for `KDE`.
    discrete, adaptive, nan_policy, workers
        As for `KDE`.

    Returns
    -------
    array of shape (n,)
        The log density of each row; NaN for one that has a missing or infinite value.

    Examples
    --------
    >>> score_rows([1.0, 2.0, 9.0], bandwidth=1.0).round(1)
    array([ -2.1,  -2.1, -26.1])
    """
    options = Options(
        bandwidth, kernel, bounds, transform, atoms, period, adaptive, 1e-8, adjust, discrete
    )
    matrix = as_matrix(data, weights, nan_policy, workers, counts=counts, text=wants_stack(options))
    own_rows = matrix.as_rows("score_rows")
    if matrix.count < 2:
        raise ValueError("data has 1 row, so none is left to score it by; pass more rows")
    rows = matrix.space.inward_rows(data, "data")[0]
    usable, scores = np.isfinite(rows).all(axis=1), np.full(len(rows), np.nan)
    named = atoms is not None and not isinstance(atoms, str)
    if is_auto(bandwidth) or adaptive or named:
        scorers = [_fit(part, options).logpdf for part in training_sets(matrix)]
        scores[usable] = out_of_fold(scorers, rows[usable])
    else:
        model, inside = _fit(matrix, options._replace(rtol=LEAST_RTOL)), usable.copy()
        if len(own_rows) < usable.sum():  # rows with no weight are not in the sum
            for given in (option for option in (weights, counts) if option is not None):
                amounts = PLAIN.inward(given, "weights").ravel()
                inside &= amounts >= amounts[np.isfinite(amounts)].max() / LARGEST
            scores[usable & ~inside] = model.logpdf(rows[usable & ~inside])
        scores[inside] = leave_one_out(model, matrix)
    return scores - matrix.space.log_volume
