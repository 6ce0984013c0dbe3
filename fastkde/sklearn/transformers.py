"""Transformers that treat each column by its density. NaN is ignored in fitting, and kept."""

from __future__ import annotations

from typing import Literal, Self

import numpy as np
from scipy import special
from sklearn import preprocessing
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._data.options import check_choice, check_flag
from .._engine.compile import Floats
from .._kde import KDE
from .._modality.find import find_modes
from .._modality.partition import MIN_DEPTH
from .._parametric.advice import Suggestion, signed_log, suggest_transform
from .._pickling import Versioned
from .._types import ArrayLike, Bandwidth, Values

#: Keeps normal scores finite, at about 8 sd.
LEAST_LEVEL = 1e-15


class _ByColumn(Versioned, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    def _columns(self, X: ArrayLike, fitting: bool = False) -> Values:
        if not fitting:
            check_is_fitted(self)
        return validate_data(
            self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=fitting
        ).T

    def _present(self, X: ArrayLike) -> list[Floats]:
        return [column[~np.isnan(column)] for column in self._columns(X, fitting=True)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class DensityQuantileTransformer(_ByColumn):
    """Maps each column through its estimated cdf, which is smooth and invertible.

    Parameters
    ----------
    output_distribution : {"uniform", "normal"}
        The distribution of the result.
    bandwidth
        As for `fastkde.KDE`.

    Attributes
    ----------
    densities_ : list of KDE
        The estimate of each column.
    """

    def __init__(
        self,
        output_distribution: Literal["uniform", "normal"] = "uniform",
        *,
        bandwidth: Bandwidth = "auto",
    ) -> None:
        self.output_distribution, self.bandwidth = output_distribution, bandwidth

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the shape of each column.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_choice(self.output_distribution, "output_distribution", ("uniform", "normal"))
        # A constant column goes to the middle whatever its bandwidth.
        self.densities_ = [
            KDE(
                column,
                bandwidth=self.bandwidth if column.size and np.ptp(column) else 1.0,
                atoms=None,
                discrete=False,
                bounds=None,
            )
            for column in self._present(X)
        ]
        return self

    def transform(self, X: ArrayLike) -> Values:
        """Transform each column.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows.

        Returns
        -------
        array
            A row for each row of `X`.
        """
        columns = self._columns(X)
        levels = np.column_stack(
            [kde.cdf(x) for kde, x in zip(self.densities_, columns, strict=True)]
        )
        levels = np.clip(levels, LEAST_LEVEL, 1 - LEAST_LEVEL)
        return special.ndtri(levels) if self.output_distribution == "normal" else levels

    def inverse_transform(self, X: ArrayLike) -> Values:
        """Undo `transform`.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows.

        Returns
        -------
        array of shape (n, d)
            The rows in their own units.
        """
        check_is_fitted(self)
        levels = np.asarray(X, np.float64)
        if levels.ndim != 2 or levels.shape[1] != self.n_features_in_:
            raise ValueError(f"X has shape {levels.shape}; pass {self.n_features_in_} columns")
        levels = special.ndtr(levels) if self.output_distribution == "normal" else levels
        levels = np.clip(levels, LEAST_LEVEL, 1 - LEAST_LEVEL)
        return np.column_stack(
            [kde.ppf(q) for kde, q in zip(self.densities_, levels.T, strict=True)]
        )


class ModeDiscretizer(_ByColumn):
    """Replaces each value by the index of its mode.

    Parameters
    ----------
    alpha, min_depth
        As for `fastkde.find_modes`.

    Attributes
    ----------
    modes_ : list of Modes
        The modes of each column.
    n_bins_ : array
        How many each has.
    """

    def __init__(self, *, alpha: float = 0.05, min_depth: float = MIN_DEPTH) -> None:
        self.alpha, self.min_depth = alpha, min_depth

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the shape of each column.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.modes_ = [
            find_modes(x, alpha=self.alpha, min_depth=self.min_depth) for x in self._present(X)
        ]
        self.n_bins_ = np.array([len(modes) for modes in self.modes_])
        return self

    def transform(self, X: ArrayLike) -> Values:
        """Transform each column.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows.

        Returns
        -------
        array
            A row for each row of `X`.
        """
        columns = self._columns(X)
        labels = np.column_stack(
            [modes.label(x) for modes, x in zip(self.modes_, columns, strict=True)]
        )
        return np.where(labels < 0, np.nan, labels)


class AutoTransformer(_ByColumn):
    """Applies `fastkde.suggest_transform` to each column, and standardises the result.

    A column with several modes is only standardised; with `split`, the index of each value's
    mode is added as a further column. Under a log or Box-Cox, a value that is not positive is
    raised to the least one seen in fitting.

    Parameters
    ----------
    split : bool
        Add a column for the mode.

    Attributes
    ----------
    suggestions_ : list of Suggestion
        The advice for each column.
    transformers_ : list of Pipeline
        What is applied to each.
    modes_ : dict
        By position, the `ModeDiscretizer` of each column that was split.
    """

    def __init__(self, *, split: bool = False) -> None:
        self.split = split

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the shape of each column.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_flag(self.split, "split")
        columns = self._present(X)
        self.suggestions_ = [suggest_transform(column) for column in columns]
        pairs = list(zip(self.suggestions_, columns, strict=True))
        self.transformers_ = [_fitted(advice, column[:, None]) for advice, column in pairs]
        self.modes_ = {
            i: ModeDiscretizer().set_output(transform="default").fit(column[:, None])
            for i, (advice, column) in enumerate(pairs)
            if self.split and advice.name == "split_by_mode"
        }
        return self

    def transform(self, X: ArrayLike) -> Values:
        """Transform each column.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows.

        Returns
        -------
        array
            A row for each row of `X`.
        """
        columns = self._columns(X)[:, :, None]
        values = [step.transform(x) for step, x in zip(self.transformers_, columns, strict=True)]
        return np.hstack(values + [modes.transform(columns[i]) for i, modes in self.modes_.items()])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Values:
        """The names of the columns that `transform` gives.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the input's columns.

        Returns
        -------
        array of str
            One name for each column.
        """
        names = super().get_feature_names_out(input_features)
        return np.array([*names, *(f"{names[i]}_mode" for i in self.modes_)], object)


def _positive(x: Floats, least: float) -> Values:
    return np.where(x <= 0, least, x)


def _fitted(advice: Suggestion, column: Floats) -> Pipeline:
    name, function, steps = advice.name, preprocessing.FunctionTransformer, []
    if name in ("log", "box_cox"):
        steps.append(function(_positive, kw_args={"least": column.min()}))
    if name in ("log", "box_cox", "yeo_johnson"):
        method = "yeo-johnson" if name == "yeo_johnson" else "box-cox"
        power = preprocessing.PowerTransformer(method, standardize=False).fit([[1.0], [2.0], [4.0]])
        power.lambdas_[:] = advice.parameters.get("power", 0)  # ours creates no outliers
        steps.append(function(power.set_output(transform="default").transform))
    elif name == "signed_log":
        steps.append(function(signed_log, kw_args=advice.parameters))
    last = {
        "none": function(),
        "robust_scale": preprocessing.RobustScaler(),
        "quantile": preprocessing.QuantileTransformer(
            n_quantiles=min(len(column), 1000), output_distribution="normal", random_state=0
        ),
    }.get(name, preprocessing.StandardScaler())
    return make_pipeline(*steps, last).set_output(transform="default").fit(column)
