"""What to do to a column before modelling it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import special

from .._bandwidth.rules import NORMAL_IQR
from .._data.intake import as_source
from .._data.source import Source
from .._engine.compile import Floats
from .._modality.partition import Partition, shape_model
from .._types import ArrayLike, Counts, Data, NanPolicy

#: Normality is the squared correlation of a normal Q-Q plot, over this many quantiles at most.
QUANTILES = 1000
#: Normal enough to leave the shape alone; and normal enough for a formula to be worth it.
NORMAL, NORMAL_ENOUGH = 0.98, 0.95
#: A log is easier to explain, so it wins unless a power is this much more normal.
SIMPLICITY = 0.006
#: Splitting is advised when at least two modes hold this share each.
LEAST_SHARE = 0.05
#: More modes than this are texture, such as favourite sizes, and not separate populations.
MOST_PARTS = 6
POWERS = np.arange(-60, 61) / 20

AdviceName = Literal[
    "none",
    "standardise",
    "robust_scale",
    "log",
    "signed_log",
    "box_cox",
    "yeo_johnson",
    "quantile",
    "split_by_mode",
]


@dataclass(frozen=True)
class Suggestion:
    """What to do to a column before modelling it.

    Attributes
    ----------
    name : str
        "none", "standardise", "robust_scale", "log", "signed_log", "box_cox",
        "yeo_johnson", "quantile" or "split_by_mode".
    parameters : dict
        What the transform needs, such as its power.
    reason : str
        Why it is advised.
    normality_before, normality_after : float
        The squared correlation of a normal probability plot; 1 is exactly normal.
    """

    name: AdviceName
    parameters: dict[str, Any]
    reason: str
    normality_before: float
    normality_after: float


def _yeo_johnson(x: Floats, power: Floats | float) -> Floats:
    return np.where(x >= 0, special.boxcox1p(abs(x), power), -special.boxcox1p(abs(x), 2 - power))


def signed_log(x: Floats, scale: Floats | float) -> Floats:
    return np.sign(x) * np.log1p(abs(x) / scale)


class _Column:
    """Evenly spaced quantiles of a column, between its extremes, in the user's units."""

    def __init__(self, sample: Source) -> None:
        summary, count = sample.summary, int(np.clip(sample.summary.effective_size, 3, QUANTILES))
        self.levels = (np.arange(count) + 0.5) / count
        self.inner = summary.values[summary.cumulative[1:-1].searchsorted(self.levels)]
        self.x = (
            np.r_[sample.low, self.inner, sample.high] - sample.units.zero
        ) * sample.units.scale
        # The farthest that a normal sample of this size reaches, with a margin.
        self.usual_reach = 1.5 - special.ndtri(0.5 / summary.effective_size)

    def reaches(self, y: Floats) -> Floats:
        """How many robust sds the least and the greatest lie from the middle."""
        low, middle, high = np.moveaxis(
            y[..., [1 + (len(self.levels) - 1) * k // 4 for k in (1, 2, 3)]], -1, 0
        )
        spread = np.where(high > low, (high - low) / NORMAL_IQR, y[..., 1:-1].std(axis=-1))
        return np.stack([middle - y[..., 0], y[..., -1] - middle], axis=-1) / spread[..., None]


def _normality(y: Floats, trim: int = 0) -> Floats:
    scores = special.ndtri((np.arange(y.shape[-1]) + 0.5) / y.shape[-1])[trim : y.shape[-1] - trim]
    y = y[..., trim : y.shape[-1] - trim]
    y = (y - y[..., :1]) / (y[..., -1:] - y[..., :1])
    return np.nan_to_num((y @ scores) ** 2 / (y.var(axis=-1) * scores.size * (scores @ scores)))


def suggest_transform(
    data: Data,
    *,
    weights: ArrayLike | None = None,
    counts: Counts = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> Suggestion:
    """Suggest how to transform a column. A transform that would create outliers is never advised.

    Parameters
    ----------
    data : array-like of shape (n,)
        One column.
    weights, counts, nan_policy, workers
        As for `KDE`.

    Returns
    -------
    Suggestion
        The transform, and the reason for it.

    Examples
    --------
    >>> advice = suggest_transform(np.random.default_rng(0).lognormal(size=5000))
    >>> advice.name, advice.normality_after > 0.99
    ('log', True)
    """
    sample = as_source(data, weights, nan_policy, workers, counts=counts)
    return advice_for(sample, Partition(shape_model(sample)))


def advice_for(sample: Source, modes: Partition) -> Suggestion:
    if sample.constant:
        return Suggestion("none", {}, "the column is constant", 0.0, 0.0)
    with np.errstate(all="ignore"):
        column = _Column(sample)
        before = float(_normality(column.inner))
        name, parameters, reason, after = (
            _split(sample, modes, column)
            or _reshape(sample, column, before)
            or _rescale(sample, column, before)
        )
    return Suggestion(name, parameters, reason, before, float(after))


Advice = tuple[AdviceName, dict[str, Any], str, float | Floats]


def _split(sample: Source, modes: Partition, column: _Column) -> Advice | None:
    if sample.summary.size == 2:
        return "none", {}, "it has only two values", _normality(column.inner)
    shares = np.array([part.rows.total_weight for part in modes.parts])
    if np.count_nonzero(shares >= LEAST_SHARE * shares.sum()) < 2 or shares.size > MOST_PARTS:
        return None
    labels = modes.labels(column.inner)
    parts = [column.inner[labels == i] for i, mode in enumerate(modes.parts) if not mode.atom]
    parts = [part for part in parts if part.size > 2]
    after = (
        np.average([_normality(p) for p in parts], weights=[p.size for p in parts]) if parts else 0
    )
    cuts = [sample.units.outward(float(cut)) for cut in modes.cuts]
    parameters = {
        "cuts": cuts,
        "atoms": [sample.units.outward(mode.location) for mode in modes.parts if mode.atom],
    }
    return (
        "split_by_mode",
        parameters,
        f"it has {shares.size} modes, which no transform merges",
        float(after),
    )


def _reshape(sample: Source, column: _Column, before: float) -> Advice | None:
    x, trim = column.x, column.levels.size // 40
    dated = sample.units.dated
    chance = 2 / column.levels.size**0.85  # how far a normal sample falls short of 1
    # A normal bulk with a few wild values needs a robust scale, not a new shape.
    if dated or before > NORMAL - chance or _normality(column.inner, trim) > 0.997 - chance / 2:
        return None
    allowed = np.maximum(column.reaches(x) * 1.001, column.usual_reach)
    typical = float(np.median(abs(x[x != 0])))
    options: list[tuple[AdviceName, str, Floats, Callable[[Floats, Floats], Floats], float]] = []
    if x[0] > 0:
        options += [
            ("log", "", np.zeros(1), special.boxcox, SIMPLICITY),
            ("box_cox", "power", POWERS, special.boxcox, 0),
        ]
    else:
        options += [
            ("signed_log", "scale", typical * 2.0 ** np.arange(-8, 4), signed_log, SIMPLICITY)
        ]
        options += [("yeo_johnson", "power", POWERS, _yeo_johnson, 0)]
    found = []
    for name, parameter, tried, function, bonus in options:
        y = function(x, tried[:, None])
        safe = (column.reaches(y) <= allowed).all(axis=1) & (np.diff(y)[:, np.diff(x) > 0] > 0).all(
            axis=1
        )
        scores = _normality(y[:, 1:-1]) * safe
        best = int(scores.argmax())
        found.append(
            (
                scores[best] + bonus,
                name,
                {parameter: float(tried[best])} if parameter else {},
                scores[best],
            )
        )
    _, name, parameters, after = max(found, key=lambda option: option[0])
    if after >= NORMAL_ENOUGH - chance and 1 - after < (1 - before) / 2:
        return (
            name,
            parameters,
            "it is skewed or heavy-tailed, and this makes it nearly normal",
            after,
        )
    _, which, counts = np.unique(column.inner, return_inverse=True, return_counts=True)
    ranked = _normality(special.ndtri((counts.cumsum() - counts / 2) / which.size)[which])
    if before < 0.9 and 1 - ranked < (1 - before) / 2:
        return (
            "quantile",
            {"output": "normal"},
            "it is far from normal, and no power or log mends that",
            ranked,
        )
    return None


def _rescale(sample: Source, column: _Column, before: float) -> Advice:
    units = sample.units
    low, median, high = sample.summary.quantiles(np.array([0.25, 0.5, 0.75])).tolist()
    if column.reaches(column.x).max() > 1.3 * column.usual_reach and high > low:
        parameters = {"centre": units.outward(median), "scale": units.length_outward(high - low)}
        return "robust_scale", parameters, "outliers would distort its mean and sd", before
    mean, sd = sample.summary.mean, sample.summary.sd
    slack = 0.05 + 2.5 / math.sqrt(sample.summary.effective_size)
    if abs(mean - units.zero) < slack * sd and abs(math.log(sd * units.scale)) < slack:
        return "none", {}, "it is already centred, scaled and free of outliers", before
    parameters = {"centre": units.outward(mean), "scale": units.length_outward(sd)}
    return "standardise", parameters, "its shape is fine, but it is not centred and scaled", before
