"""Each row's log density, from a fit that has not seen it."""

from collections.abc import Collection
from functools import partial

import numpy as np

from ._auto.joint import fit_joint, wants_stack
from ._auto.recipe import default_model
from ._data.frames import dimensions_of
from ._data.intake import as_matrix, is_keep
from ._data.matrix import Matrix
from ._data.rows import LARGEST
from ._data.units import PLAIN
from ._density.joint.held_out import leave_one_out
from ._density.model import Model
from ._density.settings import LEAST_RTOL, Options, is_auto
from ._engine.threads import run
from ._table.folds import Dealer
from ._types import (
    ArrayLike,
    Auto,
    Bandwidth,
    Counts,
    Duration,
    FloatArray,
    KernelName,
    Limits,
    PerAxis,
    Scalar,
    TablePolicy,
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
    nan_policy: TablePolicy = "raise",
    workers: int | None = None,
) -> FloatArray:
    """Score each row by an estimate that was fitted without it.

    An estimate flatters its own rows, so their `logpdf` is no guide to that of new rows. These
    scores are. For a plain kernel sum they are exact leave-one-out; otherwise each comes from a
    fit to about four fifths of the rows. Copies of a row are left out with it, unless they are a
    point mass or copies are ordinary in the table.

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
        The log density of each row; NaN for one that "omit" leaves out.

    Examples
    --------
    >>> score_rows([1.0, 2.0, 9.0], bandwidth=1.0).round(1)
    array([ -2.1,  -2.1, -26.1])
    """
    options = Options(
        bandwidth, kernel, bounds, transform, atoms, period, adaptive, 1e-8, adjust, discrete
    )
    policy: TablePolicy = "omit" if is_keep(nan_policy) and dimensions_of(data) == 1 else nan_policy
    matrix = as_matrix(data, weights, policy, workers, counts=counts, mixed=wants_stack(options))
    own_rows = matrix.as_rows("score_rows")
    if matrix.count < 2:
        raise ValueError("data has 1 row, so none is left to score it by; pass more rows")
    rows = matrix.space.inward_rows(data, "data")[0]
    keeping = is_keep(nan_policy) and matrix.dimensions > 1
    rows = np.where(np.isinf(rows), np.nan, rows) if keeping else rows
    usable, scores = np.isfinite(rows).all(axis=1) | keeping, np.full(len(rows), np.nan)
    named = atoms is not None and not isinstance(atoms, str)
    if is_auto(bandwidth) or adaptive or named:
        dealer = Dealer(matrix)
        models = run(partial(_fit, options=options), dealer.training_sets(matrix), workers)
        scorers = [model.logpdf_with_gaps if keeping else model.logpdf for model in models]
        scores[usable] = dealer.out_of_fold(scorers, rows[usable])
    else:
        model, inside = _fit(matrix, options._replace(rtol=LEAST_RTOL)), usable.copy()
        if len(own_rows) < usable.sum():  # rows with no weight are not in the sum
            for given in (option for option in (weights, counts) if option is not None):
                amounts = PLAIN.inward(given, "weights").ravel()
                inside &= amounts >= amounts[np.isfinite(amounts)].max() / LARGEST
            scores[usable & ~inside] = model.logpdf(rows[usable & ~inside])
        scores[inside] = leave_one_out(model, matrix)
    return scores - ~np.isnan(rows) @ np.log(matrix.space.scales)
