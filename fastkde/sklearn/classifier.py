"""The Bayes classifier."""

from __future__ import annotations

from typing import Literal, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._data.intake import as_matrix
from .._data.options import check_choice
from .._density.settings import is_auto
from .._engine.compile import Floats, frozen
from .._engine.row_scan import column_extremes
from .._kde import KDE, kde_of
from .._parametric.gaussian import Gaussian, GaussianPrior, fit_gaussian
from .._parametric.mixture import GaussianMixture, fit_mixture
from .._pickling import Versioned
from .._types import ArrayLike, Bandwidth, Values
from .shared import SharedDensities


class DensityClassifier(Versioned, ClassifierMixin, BaseEstimator):
    """Assigns each row to the class with the greatest prior times density.

    By default the classes share their margins, and the evidence of their densities is joined with
    that of a linear discriminant, as far as that predicts held-out rows better. With other
    settings, a class with too few rows for a covariance, or with constant or collinear columns,
    gets a multivariate t. Columns that are constant in training are ignored.

    Parameters
    ----------
    density : {"kde", "gaussian", "mixture"}
        The kind of density fitted to each class.
    priors : array-like of shape (n_classes,), optional
        In the order of `classes_`; by default the classes' shares.
    bandwidth
        As for `fastkde.KDE`.
    components
        As for `fastkde.fit_mixture`.

    Attributes
    ----------
    classes_ : array
        The labels, sorted.
    priors_ : array
        Their prior shares.
    densities_ : list
        The density of each.

    Examples
    --------
    >>> DensityClassifier().fit([[0], [1], [2], [8], [9], [10]], list("aaabbb")).predict([[7]])
    array(['b'], dtype='<U1')
    """

    def __init__(
        self,
        density: Literal["kde", "gaussian", "mixture"] = "kde",
        *,
        priors: ArrayLike | None = None,
        bandwidth: Bandwidth = "auto",
        components: int | None = None,
    ) -> None:
        self.density, self.priors = density, priors
        self.bandwidth, self.components = bandwidth, components

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit a density to each class.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows.
        y : array-like of shape (n,)
            Their labels.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_choice(self.density, "density", ("kde", "gaussian", "mixture"))
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        members = [(labels == label).nonzero()[0] for label in self.classes_]
        counts = np.array([len(group) for group in members])
        priors = np.asarray(counts if self.priors is None else self.priors, np.float64)
        if priors.shape != counts.shape or not (priors.min() >= 0 and 0 < priors.sum() < np.inf):
            raise ValueError(
                f"priors must be {counts.size} shares, one per class; got {self.priors!r}"
            )
        lows, highs = column_extremes(frozen(rows), None)
        self.priors_, self._varying = priors / priors.sum(), lows < highs
        if not self._varying.any():
            raise ValueError("every column of X is constant, so no class can be told from another")
        rows = self._varying_columns(rows)
        self._shared: SharedDensities | None = None
        self.densities_: list[KDE | Gaussian | GaussianMixture]
        if self.density == "kde" and is_auto(self.bandwidth):
            self._shared = SharedDensities(rows, self.classes_.searchsorted(labels))
            models = self._shared.models
            self.densities_ = [kde_of(m if rows.shape[1] > 1 else m.marginal([0])) for m in models]
        else:
            self.densities_ = [self._fit_class(rows.take(group, axis=0), rows) for group in members]
        return self

    def _fit_class(self, rows: Floats, everything: Floats) -> KDE | Gaussian | GaussianMixture:
        if self.density != "kde" or isinstance(self.bandwidth, str):
            try:
                as_matrix(rows, None, "raise", None).require_full_rank("")
            except ValueError:
                own, pooled = rows.var(axis=0), everything.var(axis=0)
                guess = np.where(own > 1e-12 * pooled, own, pooled)
                prior = GaussianPrior(rows.mean(axis=0), guess, dof=rows.shape[1] + 1)
                return fit_gaussian(rows, prior=prior)
        if self.density == "gaussian":
            return fit_gaussian(rows)
        if self.density == "mixture":
            return fit_mixture(rows, components=self.components)
        return KDE(rows, bandwidth=self.bandwidth)

    def _joint_logs(self, X: ArrayLike) -> Values:
        """The log of prior times density, with a row for each class."""
        check_is_fitted(self)
        points = self._varying_columns(validate_data(self, X, dtype=np.float64, reset=False))
        if self._shared is None:
            logs = np.array([np.ravel(density.logpdf(points)) for density in self.densities_])
        else:
            logs = self._shared.logs(points)
        with np.errstate(divide="ignore"):
            return np.maximum(logs, -1e300, out=logs) + np.log(self.priors_)[:, None]

    def _varying_columns(self, rows: Floats) -> Values:
        return rows if self._varying.all() else rows[:, self._varying]

    def predict_log_proba(self, X: ArrayLike) -> Values:
        """The log probability of each class.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows.

        Returns
        -------
        array of shape (n, n_classes)
            In the order of `classes_`.
        """
        return log_softmax(self._joint_logs(X), axis=0).T

    def predict_proba(self, X: ArrayLike) -> Values:
        """The probability of each class.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows.

        Returns
        -------
        array of shape (n, n_classes)
            In the order of `classes_`.
        """
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> Values:
        """The most probable class.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows.

        Returns
        -------
        array of shape (n,)
            A label for each row.
        """
        best = self._joint_logs(X).argmax(axis=0)
        return self.classes_[best]
