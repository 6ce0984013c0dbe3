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
from .._data.printing import exactly
from .._data.source import Source
from .._data.summary import Summary
from .._data.units import TimeUnits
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
NOT_NORMAL = "it is not normal, but no simple transform helps much"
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
        summary, self.inner = sample.summary, _even_quantiles(sample.summary)
        self.levels = (np.arange(self.inner.size) + 0.5) / self.inner.size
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
    if sample.recording.values.size == 2:
        return "none", {}, "it has only two values", _normality(column.inner)
    shares = np.array([part.rows.total_weight for part in modes.parts])
    atoms = [part for part in modes.parts if part.atom]
    groups = (
        np.count_nonzero(shares >= LEAST_SHARE * shares.sum()) >= 2 and shares.size <= MOST_PARTS
    )
    if not groups and not 0 < len(atoms) < shares.size:
        return None
    smooth = [part.rows for part in modes.parts if not part.atom and part.rows.size > 2]
    scores = [_normality(_even_quantiles(rows)) for rows in smooth]
    after = (
        float(np.average(scores, weights=[rows.total_weight for rows in smooth])) if smooth else 0.0
    )
    outward = sample.units.outward
    codes = [outward(atom.location) for atom in atoms if _is_code(sample, atom.location)]
    parameters = {
        "cuts": [outward(float(cut)) for cut in modes.cuts] if groups else [],
        "atoms": [outward(atom.location) for atom in atoms],
        "missing": codes,
    }
    if codes:
        verb = "are likely codes" if codes[1:] else "is likely a code"
        reason = f"{' and '.join(map(exactly, codes))} {verb} for missing"
    elif atoms and len(atoms) < shares.size:
        values = ", ".join(exactly(value) for value in parameters["atoms"][:3])
        reason = f"many rows are exactly {values}, which no transform spreads out"
    else:
        return (
            "split_by_mode",
            parameters,
            f"it has {shares.size} modes, which no transform merges",
            after,
        )
    if len(smooth) == 1 and _is_normal(after, _even_quantiles(smooth[0]).size):
        reason += "; the rest is normal"
    return "split_by_mode", parameters, reason, after


def _is_code(sample: Source, value: float) -> bool:
    """A whole number far from the other rows, and either negative, mostly nines or very round."""
    rest, number = sample.recording.bins, (value - sample.units.zero) * sample.units.scale
    if (
        not rest.size
        or isinstance(sample.units, TimeUnits)
        or number != round(number)
        or not number
    ):
        return False
    first, low, high, last = rest.quantiles(np.array([0.001, 0.25, 0.75, 0.999]))
    distance, digits = max(first - value, value - last), f"{abs(number):.0f}"
    if number < 0 <= first - sample.units.zero or (len(digits) > 1 and set(digits[:-1]) == {"9"}):
        return bool(distance > 0)
    return bool(distance > 3 * (high - low))


def _even_quantiles(rows: Summary) -> Floats:
    count = int(np.clip(rows.effective_size, 3, QUANTILES))
    return rows.values[rows.cumulative[1:-1].searchsorted((np.arange(count) + 0.5) / count)]


def _shortfall(count: int) -> float:
    """How far a normal sample may fall short of a normality of 1; see tools/calibrate_fits.py."""
    return 2 / count**0.85


def _is_normal(normality: float, count: int) -> bool:
    return normality > NORMAL - _shortfall(count)


def _reshape(sample: Source, column: _Column, before: float) -> Advice | None:
    x, trim = column.x, column.levels.size // 40
    dated = sample.units.dated
    chance = _shortfall(column.levels.size)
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
    fine = _is_normal(before, column.levels.size)
    if abs(mean - units.zero) < slack * sd and abs(math.log(sd * units.scale)) < slack:
        reason = "it is already centred, scaled and free of outliers"
        return "none", {}, reason if fine else f"{NOT_NORMAL}; {reason}", before
    parameters = {"centre": units.outward(mean), "scale": units.length_outward(sd)}
    shape = "its shape is fine, but" if fine else f"{NOT_NORMAL};"
    return "standardise", parameters, f"{shape} it is not centred and scaled", before
