"""Transformers that treat each column by its density. NaN is ignored in fitting, and kept."""

from typing import Any

import numpy as np
from scipy import special
from sklearn import preprocessing
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted, validate_data

from .._data.options import check_choice, check_flag
from .._kde import KDE
from .._modality.modes import MIN_DEPTH, find_modes
from .._parametric.advice import Suggestion, signed_log, suggest_transform

#: Keeps normal scores finite, at about 8 sd.
LEAST_LEVEL = 1e-15


class _ByColumn(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    def _columns(self, X: Any, fitting: bool = False) -> Any:
        if not fitting:
            check_is_fitted(self)
        return validate_data(
            self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=fitting
        ).T

    def _present(self, X: Any) -> list[Any]:
        return [column[~np.isnan(column)] for column in self._columns(X, fitting=True)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class DensityQuantileTransformer(_ByColumn):
    """Maps each column through its estimated cdf, which is smooth and invertible.

    Parameters
    ----------
    output_distribution : {"uniform", "normal"}
    bandwidth : as for `fastkde.KDE`
    """

    def __init__(self, output_distribution: str = "uniform", *, bandwidth: Any = "auto") -> None:
        self.output_distribution, self.bandwidth = output_distribution, bandwidth

    def fit(self, X: Any, y: Any = None) -> "DensityQuantileTransformer":
        check_choice(self.output_distribution, "output_distribution", ("uniform", "normal"))
        # A constant column goes to the middle whatever its bandwidth.
        self.densities_ = [
            KDE(
                column,
                bandwidth=self.bandwidth if column.size and np.ptp(column) else 1.0,
                atoms=None,
                bounds=None,
            )
            for column in self._present(X)
        ]
        return self

    def transform(self, X: Any) -> Any:
        columns = self._columns(X)
        levels = np.column_stack(
            [kde.cdf(x) for kde, x in zip(self.densities_, columns, strict=True)]
        )
        levels = np.clip(levels, LEAST_LEVEL, 1 - LEAST_LEVEL)
        return special.ndtri(levels) if self.output_distribution == "normal" else levels

    def inverse_transform(self, X: Any) -> Any:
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
    """Replaces each value by the index of its mode; `alpha` and `min_depth` are `find_modes`'s."""

    def __init__(self, *, alpha: float = 0.05, min_depth: float = MIN_DEPTH) -> None:
        self.alpha, self.min_depth = alpha, min_depth

    def fit(self, X: Any, y: Any = None) -> "ModeDiscretizer":
        self.modes_ = [
            find_modes(x, alpha=self.alpha, min_depth=self.min_depth) for x in self._present(X)
        ]
        self.n_bins_ = np.array([len(modes) for modes in self.modes_])
        return self

    def transform(self, X: Any) -> Any:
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
    """

    def __init__(self, *, split: bool = False) -> None:
        self.split = split

    def fit(self, X: Any, y: Any = None) -> "AutoTransformer":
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

    def transform(self, X: Any) -> Any:
        columns = self._columns(X)[:, :, None]
        values = [step.transform(x) for step, x in zip(self.transformers_, columns, strict=True)]
        return np.hstack(values + [modes.transform(columns[i]) for i, modes in self.modes_.items()])

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        names = super().get_feature_names_out(input_features)
        return np.array([*names, *(f"{names[i]}_mode" for i in self.modes_)], object)


def _positive(x: Any, least: float) -> Any:
    return np.where(x <= 0, least, x)


def _fitted(advice: Suggestion, column: Any) -> Any:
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
