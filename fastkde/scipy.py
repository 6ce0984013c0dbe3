"""A faster `scipy.stats.gaussian_kde`."""

from __future__ import annotations

import numpy as np
from scipy import stats

from ._data.frames import MOST_COLUMNS
from ._engine.compile import Floats
from ._kde import KDE
from ._pickling import Versioned
from ._types import ArrayLike, Scalar

__all__ = ["gaussian_kde"]

#: With fewer pairs of rows and points, or in several dimensions fewer points, SciPy is as quick.
FEWEST_PAIRS, FEWEST_POINTS = 30_000, 32


class gaussian_kde(Versioned, stats.gaussian_kde):
    """SciPy's class, with its arguments, attributes and errors; only the large sums are ours.

    Parameters
    ----------
    dataset, bw_method, weights
        As for `scipy.stats.gaussian_kde`, whose attributes it also has.

    Examples
    --------
    >>> data = np.random.default_rng(0).normal(size=1000)
    >>> np.allclose(gaussian_kde(data)(data), stats.gaussian_kde(data)(data))
    True
    """

    @property
    def _used_covariance(self) -> Floats:
        """SciPy evaluates with `cho_cov`, which callers set to choose a kernel of their own."""
        factor = np.tril(np.atleast_2d(self.cho_cov))
        return factor @ factor.T

    def _ours(self, points: Scalar | ArrayLike, covariance: Floats) -> tuple[KDE, Floats] | None:
        """Our estimate and its queries; None for small jobs, and all that SciPy should judge."""
        points = np.atleast_2d(np.asarray(points))
        ordinary = (
            points.ndim == 2
            and len(points) == self.d <= MOST_COLUMNS
            and points.shape[1] * self.n >= FEWEST_PAIRS
            and (self.d == 1 or points.shape[1] >= FEWEST_POINTS)
            and points.dtype.kind in "fiu"
            and np.result_type(points, covariance) == np.float64
            and np.isfinite(points).all()
            and self.weights.min() >= 0
        )
        if not ordinary:
            return None
        # Nothing is kept between calls, since SciPy lets its attributes be changed.
        bandwidth = covariance if self.d > 1 else float(np.sqrt(covariance[0, 0]))
        kde = KDE(self.dataset.T, bandwidth=bandwidth, weights=self.weights, copy=False)
        return kde, points.T if self.d > 1 else points[0]

    def evaluate(self, points: Scalar | ArrayLike) -> Floats:
        """The density at points of shape (d, m).

        Parameters
        ----------
        points : array-like of shape (d, m)
            The points.

        Returns
        -------
        array of shape (m,)
            The densities.
        """
        ours = self._ours(points, self._used_covariance)
        return super().evaluate(points) if ours is None else ours[0].pdf(ours[1])

    __call__ = evaluate

    def logpdf(self, x: Scalar | ArrayLike) -> Floats:
        """The log density at points of shape (d, m).

        Parameters
        ----------
        x : array-like of shape (d, m)
            The points.

        Returns
        -------
        array of shape (m,)
            The log densities.
        """
        ours = self._ours(x, self._used_covariance)
        return super().logpdf(x) if ours is None else ours[0].logpdf(ours[1])

    def integrate_kde(self, other: stats.gaussian_kde) -> float:
        """The integral of the product of this estimate and another.

        Parameters
        ----------
        other : gaussian_kde
            An estimate in as many dimensions.

        Returns
        -------
        float
            The integral.
        """
        ours = (
            self._ours(other.dataset, self.covariance + other.covariance)
            if other.d == self.d
            else None
        )
        return (
            super().integrate_kde(other) if ours is None else ours[0].pdf(ours[1]) @ other.weights
        )

    def marginal(self, dimensions: int | ArrayLike) -> gaussian_kde:
        """The estimate of these dimensions alone.

        Parameters
        ----------
        dimensions : int or array-like
            The dimensions to keep.

        Returns
        -------
        gaussian_kde
            The marginal estimate.
        """
        theirs = super().marginal(dimensions)
        return gaussian_kde(theirs.dataset, theirs.factor, theirs.weights)
