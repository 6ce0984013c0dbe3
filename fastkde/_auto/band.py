"""A pointwise confidence band for the true density of one column, from the fit's own variance.

Errors are taken in the root of the density, where they are about normal.
"""

import weakref
from dataclasses import replace
from statistics import NormalDist
from typing import cast

import numpy as np

from .._density.base import Density
from .._density.curve import Curve
from .._density.kernels import GAUSSIAN
from .._density.line_model import LineModel
from .._engine.compile import ABSENT, Floats
from .recipe import fit_line

_CURVES: "weakref.WeakKeyDictionary[LineModel, Curve]" = weakref.WeakKeyDictionary()


def band_curve(model: LineModel) -> Curve:
    """A textbook estimate is biased, so its band comes from the automatic one of the same rows."""
    if model.sliced:
        raise ValueError(
            "a band needs the rows, which a marginal or a conditional lacks; fit that column itself"
        )
    if model.smooth_part is None:
        raise ValueError("a band needs a smooth density, but the data are a few values; use pmf")
    if model.curve is not None:
        return model.curve
    if model not in _CURVES:
        model.source.require_spread("it has no band", "pass values that vary")
        settings = replace(
            model.settings,
            bandwidth="auto",
            kernel=GAUSSIAN,
            adaptive=False,
            adjust=1.0,
            transform=model.settings.transform or "auto",
            detect_bounds=model.settings.period is None,
            atoms=model.density.jumps if model.density.jumps.size else ABSENT,
            discrete=False,
        )
        _CURVES[model] = cast(Curve, fit_line(model.source, settings).curve)
    return _CURVES[model]


def smooth_band(model: LineModel, x: Floats, level: float) -> tuple[Floats, Floats]:
    """For the density without its point masses. It always holds the estimate itself."""
    curve, smooth = band_curve(model), cast(Density, model.smooth_part)
    heights = curve.pdf(x)
    errors = NormalDist().inv_cdf((1 + level) / 2) / 2 * np.sqrt(curve.variance(x))
    low, high = heights * np.maximum(1 - errors, 0) ** 2, heights * (1 + errors) ** 2
    if smooth is not curve:
        heights = smooth.pdf(x)
        low, high = np.minimum(low, heights), np.maximum(high, heights)
    share = 1 - sum(model.fit.shares) if model.density.jumps.size else 1.0
    return share * low, share * high


def band_at(model: LineModel, x: Floats, level: float) -> Floats:
    """Rows of the lower and upper limit of `pdf`."""
    limits = np.column_stack(smooth_band(model, x, level))
    if model.density.jumps.size:
        smooth = (1 - sum(model.fit.shares)) * cast(Density, model.smooth_part).pdf(x)
        limits += np.maximum(model.density.pdf(x) - smooth, 0)[:, None]
    return limits
