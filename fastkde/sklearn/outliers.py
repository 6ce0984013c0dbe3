"""The outlier detector."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._data.containers import is_frame
from .._data.intake import as_matrix
from .._data.matrix import Matrix
from .._data.options import as_real
from .._density.settings import DEFAULTS, is_auto
from .._engine.compile import Floats
from .._engine.locks import cached_property
from .._engine.threads import run
from .._pickling import Versioned
from .._table.fit import fit_table
from .._table.folds import Dealer
from .._table.model import StackModel
from .._table.points import FOLDS
from .._table.stack import Stack
from .._types import ArrayLike, Auto, Values

FEWEST_ROWS = 5
#: The score of a row with no density, such as one with a negative price.
IMPOSSIBLE = -1000.0
#: The rows on which each column's usual score is measured.
TYPICAL_ROWS = 500
#: From this many rows, a fit to half of them is nearly as good as one to four fifths.
MANY_ROWS = 5000
#: The most numbers that describe the parts of all its fits. From the first of these counts of
#: columns to the second it grows as a part does, so that a wide table keeps as many parts.
MOST_NUMBERS, WIDE = 1 << 17, (16, 64)
#: With "auto", a score is flagged this many interquartile ranges below the lower quartile: Tukey's
#: (1977) fence for values that are far out. No more than the given share is flagged.
FAR_OUT, MOST_FLAGGED = 3.0, 0.1


class DensityOutlierDetector(Versioned, OutlierMixin, BaseEstimator):
    """Flags the rows at which the default joint estimate is lowest.

    Each row is scored by a fit that would not have seen it, so the threshold holds on new rows.
    A frame may mix numbers, times, flags and text. A row with missing cells is judged by the rest.

    Parameters
    ----------
    contamination : float or "auto"
        The share of ordinary rows to flag, up to 0.5. "auto" flags the rows whose scores lie over
        three interquartile ranges below the lower quartile.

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

    def __init__(self, contamination: float | Auto = 0.01) -> None:
        self.contamination = contamination

    def _checked(self, X: ArrayLike, reset: bool) -> object:
        if is_frame(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        fewest = FEWEST_ROWS if reset else 1
        return validate_data(
            self,
            X,
            reset=reset,
            dtype=np.float64,
            ensure_min_samples=fewest,
            ensure_all_finite="allow-nan",
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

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
        share = (
            None
            if is_auto(self.contamination)
            else as_real(self.contamination, 'contamination, if not "auto",', 1e-12, 0.5)
        )
        data = as_matrix(self._checked(X, True), None, "keep", None, mixed=True)
        if data.size < FEWEST_ROWS:
            raise ValueError(f"X has n_samples={data.size}; pass at least {FEWEST_ROWS} rows")
        self._space, self._dealer = data.space, Dealer(data, FOLDS if data.size < MANY_ROWS else 2)
        numbers = MOST_NUMBERS * (np.clip(data.dimensions, *WIDE) / WIDE[0]) ** 2
        self._models = run(
            partial(_fitted, most_numbers=numbers / self._dealer.count),
            self._dealer.training_sets(data),
            None,
        )
        self._some_rows = data.rows[:: 1 + data.size // TYPICAL_ROWS].copy()
        self.__dict__.pop("_typical", None)
        scores = self._scores(data.rows)
        if share is None:
            least, lower, upper = np.quantile(scores, [MOST_FLAGGED, 0.25, 0.75])
            self.offset_ = float(min(lower - FAR_OUT * (upper - lower), least))
        else:
            self.offset_ = float(np.quantile(scores, share))
        return self

    def _rows(self, X: ArrayLike) -> Floats:
        if not hasattr(self, "offset_"):
            check_is_fitted(self)
        # scikit-learn's check of a clean array would take as long as scoring a row.
        plain = (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.shape[1:] == (self.n_features_in_,)
        )
        table = X if plain and len(X) and self._space.names is None else self._checked(X, False)
        rows = self._space.inward_rows(table, "X")[0]
        if np.isinf(rows).any():
            raise ValueError("X holds infinite values; make them NaN, or drop their rows")
        return rows

    def _scores(self, rows: Floats) -> Floats:
        """A missing cell counts as a usual one, so that all scores are on one scale."""
        scores = self._dealer.out_of_fold([partial(_log_masses, own) for own in self._models], rows)
        if (gaps := np.isnan(rows)).any():
            scores += gaps @ self._typical
        return scores

    @cached_property
    def _typical(self) -> Floats:
        logs = np.ma.masked_array(self._by_column(self._some_rows), np.isnan(self._some_rows))
        return np.ma.median(logs, axis=0).filled(0.0)

    def _by_column(self, rows: Floats) -> Floats:
        return self._dealer.out_of_fold(
            [partial(_given_the_rest, own) for own in self._models], rows
        )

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
            How much less likely than usual each cell is, given the rest of its row, in nats; 0 for
            a missing one.
        """
        rows = self._rows(X)
        return np.where(np.isnan(rows), 0.0, self._typical - self._by_column(rows))


def _fitted(data: Matrix, most_numbers: float) -> StackModel:
    model = fit_table(data, [DEFAULTS] * data.dimensions, most_numbers=most_numbers)
    return replace(model, sample=None)


def _log_masses(model: StackModel, rows: Floats) -> Floats:
    return np.maximum(model.where_present(rows, Stack.log_masses), IMPOSSIBLE)


def _given_the_rest(model: StackModel, rows: Floats) -> Floats:
    """The log density of each cell. An impossible one counts only against its own column."""
    logs = np.tile(_log_masses(model, rows)[:, None], rows.shape[1])
    for i in range(rows.shape[1]):
        logs[:, i] -= _log_masses(model, np.where(np.arange(rows.shape[1]) == i, np.nan, rows))
    return logs
