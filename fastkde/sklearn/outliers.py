"""The outlier detector."""

from __future__ import annotations

from functools import partial
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._data.containers import is_frame
from .._data.intake import as_matrix
from .._data.options import as_real
from .._data.space import Space
from .._density.settings import DEFAULTS
from .._engine.compile import Floats
from .._engine.threads import in_pieces
from .._pickling import Versioned
from .._table.describe import describe_table
from .._table.folds import out_of_fold, training_sets
from .._table.stack import Stack
from .._table.stacking import fit_stack
from .._types import ArrayLike, Values

FEWEST_ROWS = 5
#: The score of a row with no density, such as one with a negative price.
IMPOSSIBLE = -1000.0
#: The rows on which each column's usual score is measured.
TYPICAL_ROWS = 1000


class DensityOutlierDetector(Versioned, OutlierMixin, BaseEstimator):
    """Flags the rows at which the default joint estimate is lowest.

    Each row is scored by a fit that would not have seen it, so the threshold holds on new rows.
    A frame may mix numbers, times, flags and text.

    Parameters
    ----------
    contamination : float
        The share of ordinary rows to flag, up to 0.5.

    Attributes
    ----------
    offset_ : float
        Rows whose `score_samples` is below this are flagged.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(500, 1)) + [0, 0, 0]
    >>> rows += np.random.default_rng(1).normal(0, 0.2, rows.shape)
    >>> detector = DensityOutlierDetector().fit(rows)
    >>> detector.predict([[1, 1, 1], [1, -1, 1]]), detector.explain([[1, -1, 1]]).argmax(axis=1)
    (array([ 1, -1]), array([1]))
    """

    def __init__(self, contamination: float = 0.01) -> None:
        self.contamination = contamination

    def _checked(self, X: ArrayLike, reset: bool) -> object:
        if is_frame(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        fewest = FEWEST_ROWS if reset else 1
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_min_samples=fewest)

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Fit the estimate and set the threshold.

        Parameters
        ----------
        X : array-like or data frame of shape (n, d)
            The rows.
        y : ignored
            Only for pipelines.

        Returns
        -------
        self
            The fitted estimator.
        """
        share = as_real(self.contamination, "contamination", 1e-12, 0.5)
        table = self._checked(X, True)
        data = as_matrix(table, None, "omit", None, text=True)
        _complete_rows(table, data.space)
        if data.size < FEWEST_ROWS:
            raise ValueError(f"X has n_samples={data.size}; pass at least {FEWEST_ROWS} rows")
        tables = (
            describe_table(part, [DEFAULTS] * data.dimensions) for part in training_sets(data)
        )
        self._space, self._stacks = data.space, [fit_stack(table).stack for table in tables]
        self.offset_ = float(np.quantile(self._scores(data.rows), share))
        self._typical = np.median(
            self._by_column(data.rows[:: 1 + data.size // TYPICAL_ROWS]), axis=0
        )
        return self

    def _rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return _complete_rows(self._checked(X, False), self._space)

    def _scores(self, rows: Floats) -> Floats:
        scorers = [
            partial(in_pieces, stack.log_masses, workers=None, size=1 << 12)
            for stack in self._stacks
        ]
        return np.maximum(out_of_fold(scorers, rows), IMPOSSIBLE)

    def _by_column(self, rows: Floats) -> Floats:
        return out_of_fold([partial(_given_the_rest, stack) for stack in self._stacks], rows)

    def score_samples(self, X: ArrayLike) -> Values:
        """The log density of each row, with each column in robust sds; lower is odder.

        A row with no density at all scores -1000.

        Parameters
        ----------
        X : array-like or data frame of shape (n, d)
            The rows.

        Returns
        -------
        array of shape (n,)
            A score for each row.
        """
        return self._scores(self._rows(X))

    def decision_function(self, X: ArrayLike) -> Values:
        """The scores less `offset_`.

        Parameters
        ----------
        X : array-like or data frame of shape (n, d)
            The rows.

        Returns
        -------
        array of shape (n,)
            Negative for an outlier.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Values:
        """Say which rows are outliers.

        Parameters
        ----------
        X : array-like or data frame of shape (n, d)
            The rows.

        Returns
        -------
        array of shape (n,)
            -1 for an outlier, and otherwise 1.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def explain(self, X: ArrayLike) -> Values:
        """Say which columns make each row odd.

        Parameters
        ----------
        X : array-like or data frame of shape (n, d)
            The rows.

        Returns
        -------
        array of shape (n, d)
            How much less likely than usual each cell is, given the rest of its row, in nats.
        """
        return self._typical - self._by_column(self._rows(X))


def _complete_rows(table: object, space: Space) -> Floats:
    rows = space.inward_rows(table, "X")[0]
    if (bad := np.count_nonzero(~np.isfinite(rows), axis=0)).any():
        places = ", ".join(f"{bad[i]:,} in {space.label(i)}" for i in bad.nonzero()[0][:5].tolist())
        raise ValueError(
            f"X holds NaN, missing or infinite values ({places}); fill them or drop their rows"
        )
    return rows


def _given_the_rest(stack: Stack, rows: Floats) -> Floats:
    """The log density of each cell. An impossible one counts only against its own column."""
    width, whole = rows.shape[1], np.maximum(stack.log_masses(rows), IMPOSSIBLE)
    logs = np.tile(whole[:, None], width)
    for i in range(width if width > 1 else 0):
        rest = [j for j in range(width) if j != i]
        logs[:, i] -= np.maximum(stack.marginal(rest).log_masses(rows[:, rest]), IMPOSSIBLE)
    return logs
