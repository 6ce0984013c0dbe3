"""A faster `sklearn.neighbors.KernelDensity`."""

from __future__ import annotations

import math
from typing import Self, cast

import numpy as np
from sklearn import neighbors
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from .._bandwidth.api import select_bandwidth
from .._bandwidth.select import SELECTORS
from .._data.frames import MOST_COLUMNS
from .._density.joint.sums import radial
from .._density.kernels import KERNELS
from .._density.radial import RadialSum, log_volume
from .._engine.compile import ABSENT, Floats
from .._engine.locks import cached_property
from .._kde import KDE
from .._pickling import Versioned
from .._types import ArrayLike, KernelName, Selector, Values

OUR_KERNELS: dict[str, KernelName] = {
    "gaussian": "gaussian",
    "tophat": "uniform",
    "epanechnikov": "epanechnikov",
    "linear": "triangular",
}
#: As a share of the radius: a row this near a flat kernel's edge may lie on either side.
EDGE = 1e-10
#: Kept here, since a user may put our class in its place.
Original = neighbors.KernelDensity
_THEIRS = Original._parameter_constraints


class KernelDensity(Versioned, neighbors.KernelDensity):
    """scikit-learn's class, with its parameters and their meanings.

    `bandwidth` may also be "sj", "isj", "lscv", "loo" or "kfold". Other metrics than the
    Euclidean and the haversine run on scikit-learn's own tree. The cosine kernel has a mass of 1
    in every dimension, which scikit-learn's lacks in even ones.

    Parameters
    ----------
    bandwidth, algorithm, kernel, metric, atol, rtol, breadth_first, leaf_size, metric_params
        As for `sklearn.neighbors.KernelDensity`.

    Attributes
    ----------
    bandwidth_ : float
        The bandwidth in use.
    tree_ : KDTree or BallTree
        scikit-learn's tree of the rows.

    Examples
    --------
    >>> KernelDensity(bandwidth=0.5).fit([[0.0], [1.0]]).score_samples([[0.5]]).round(3)
    array([-0.726])
    """

    _parameter_constraints = _THEIRS | {
        "bandwidth": [*_THEIRS["bandwidth"], StrOptions(set(SELECTORS))]
    }

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of `X`.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n,), optional
            Relative weights.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._validate_params()
        rows = validate_data(self, X, order="C", dtype=np.float64, copy=True)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(
                sample_weight, rows, dtype=np.float64, ensure_non_negative=True, copy=True
            )
        self._rows, self._weights = rows, sample_weight
        self._kde: KDE | RadialSum | None = None
        self.__dict__.pop("_original", None)
        self.bandwidth_ = self._chosen_bandwidth()
        flat = self.metric in ("euclidean", "l2") and rows.shape[1] <= MOST_COLUMNS
        sphere = self.metric == "haversine" and rows.shape[1] == 2 and self.algorithm != "kd_tree"
        if flat or sphere:
            self._kde = self._with_radius(1 - EDGE * (self.kernel == "tophat"))
        else:
            _ = self._original  # so that a bad metric is refused now
        return self

    def _with_radius(self, factor: float) -> KDE | RadialSum:
        bandwidth, rtol = factor * self.bandwidth_, min(max(self.rtol, 1e-8), 1e-2)
        if (sphere := self.metric == "haversine") or self.kernel not in OUR_KERNELS:
            weights = ABSENT if self._weights is None else np.asarray(self._weights)
            return RadialSum(self._rows, weights, self.kernel, bandwidth, sphere, rtol)
        sd, kernel = bandwidth / self._bandwidth_per_sd(), OUR_KERNELS[self.kernel]
        return KDE(
            self._rows, bandwidth=sd, weights=self._weights, copy=False, kernel=kernel, rtol=rtol
        )

    def _bandwidth_per_sd(self) -> float:
        dimensions = self._rows.shape[1]
        if self.kernel in ("gaussian", "exponential"):
            return 1.0 if self.kernel == "gaussian" else (dimensions + 1) ** -0.5
        return radial(KERNELS[OUR_KERNELS.get(self.kernel, "epanechnikov")], dimensions)[1]

    def _chosen_bandwidth(self) -> float:
        size, dimensions = self._rows.shape
        if self.bandwidth in ("scott", "silverman"):  # theirs, which ignore the data's scale
            return (size * (1 if self.bandwidth == "scott" else (dimensions + 2) / 4)) ** (
                -1 / (dimensions + 4)
            )
        if not isinstance(self.bandwidth, str):
            return self.bandwidth
        found = select_bandwidth(self._rows, cast(Selector, self.bandwidth), weights=self._weights)
        sd = found if dimensions == 1 else math.exp(np.linalg.slogdet(found)[1] / (2 * dimensions))
        return sd * self._bandwidth_per_sd()

    def _theirs(self, rows: Floats, weights: ArrayLike | None = None) -> neighbors.KernelDensity:
        settings = {name: getattr(self, name) for name in _THEIRS}  # a subclass may have more
        return Original(**settings | {"bandwidth": self.bandwidth_}).fit(rows, None, weights)

    @cached_property
    def _original(self) -> tuple[neighbors.KernelDensity, int, float]:
        """scikit-learn's fit, the columns of zeros added for it, and the error of its log mass."""
        dimensions, padding, error = self._rows.shape[1], 0, 0.0
        if self.kernel == "cosine":
            # Its constant is wrong in even dimensions, and in some is NaN. Zeros move no distance.
            origins = (np.zeros((1, dimensions + extra)) for extra in range(2))
            heights = [
                self._theirs(origin).score(origin)
                for origin in origins
                if self.metric != "haversine" or origin.size == 2
            ]
            padding = int(math.isnan(heights[0]))
            error = heights[padding] + log_volume("cosine", dimensions, self.bandwidth_)
        return (
            self._theirs(np.pad(self._rows, [(0, 0), (0, padding)]), self._weights),
            padding,
            error,
        )

    @property
    def tree_(self) -> neighbors.KDTree | neighbors.BallTree:
        """scikit-learn's tree of the rows, built when first asked for."""
        if "_rows" not in vars(self):
            raise AttributeError("tree_ is set by fit")
        return self._original[0].tree_

    def score_samples(self, X: ArrayLike) -> Values:
        """The log density of each row.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows.

        Returns
        -------
        array of shape (n,)
            The log densities.
        """
        check_is_fitted(self)
        points = validate_data(self, X, order="C", dtype=np.float64, reset=False)
        if self._kde is not None:
            logs = self._kde.logpdf(points).ravel()
            if self.kernel == "tophat":
                # Whether a row at the very radius counts depends on scikit-learn's own rounding.
                wider = self._with_radius(1 + EDGE).logpdf(points).ravel()
                if (unsure := wider > logs + EDGE).any():
                    logs[unsure] = self._original[0].score_samples(points[unsure])
            return logs
        original, padding, error = self._original
        return original.score_samples(np.pad(points, [(0, 0), (0, padding)])) - error
