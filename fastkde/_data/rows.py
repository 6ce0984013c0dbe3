"""Checks rows and their weights. Data is validated here, once."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._engine import scan
from .._engine.compile import ABSENT, Bools, Floats, frozen
from .._types import ArrayLike, Name, NanPolicy
from .containers import Column
from .errors import ACCEPTED
from .options import check_choice, counted
from .source import Rows
from .units import PLAIN, Units, probe_median, units_of

#: Data beyond this magnitude, or below its inverse, is rescaled so that powers stay finite.
COMFORTABLE = 1e20
#: Floats this many times their range away from zero have an origin subtracted.
OFFSET = 1e10
#: The largest internal magnitude; its square must still be a float.
LARGEST = 1e150
#: Far above any real count, and low enough for sums of squared counts to stay exact enough.
MOST_COUNT = 1e15


def checked_rows(
    columns: list[Column],
    weights: ArrayLike | None,
    nan_policy: NanPolicy,
    workers: int | None,
    copy: bool,
    names: Sequence[Name] | None = None,
) -> tuple[list[Rows], Bools | None]:
    """A sample per column over the same rows; and which rows those are, or None if all."""
    check_choice(nan_policy, "nan_policy", ("raise", "omit"))
    read, kept = [], None
    for i, column in enumerate(map(_one_dimensional, columns)):
        units = units_of(column, "data")
        values = frozen(units.convert(column, "data"))
        low, high = scan.extremes(values, workers)
        if column.null is not None or column.masked is not None or not math.isfinite(low + high):
            whose = f"column {names[i] if names else i!r} of data" if len(columns) > 1 else "data"
            usable = usable_rows(values, column, nan_policy, whose)
            kept = usable if kept is None else kept & usable
        read.append((values, low, high, units, copy and np.may_share_memory(values, column.array)))
    if kept is not None and not kept.any():
        raise ValueError("data is empty once its missing, infinite or masked values are left out")
    checked, kept = _relative_weights(weights, values.size, kept, copy)
    samples = []
    for values, low, high, units, shared in read:
        if kept is not None:
            values = frozen(values[kept])
            low, high = scan.extremes(values, workers)
        elif shared:
            values = frozen(values.copy())
        samples.append(
            well_scaled(Rows(values, checked, low=low, high=high, units=units, workers=workers))
        )
    return samples, kept


def _one_dimensional(column: Column) -> Column:
    shape = column.array.shape
    if column.array.size == 0:
        raise ValueError(f"data is empty; pass {ACCEPTED}")
    if len(shape) == 1:
        return column
    if shape[1:] != (1,):
        found = f"has shape {shape}" if shape else "is a single value"
        raise ValueError(f"data {found}; pass one column, of shape (n,) or (n, 1)")
    return column.take(np.s_[:, 0])


def usable_rows(values: Floats, column: Column, nan_policy: NanPolicy, name: str) -> Bools:
    """Which entries hold a finite value; an error for the others, unless they may be left out."""
    missing = np.isnan(values) if column.null is None else np.isnan(values) | column.null
    shown = True if column.masked is None else ~column.masked
    missing, infinite = missing & shown, np.isinf(values) & shown
    if nan_policy == "raise" and (missing.any() or infinite.any()):
        kinds = (
            (int(missing.sum()), "NaN or missing value"),
            (int(infinite.sum()), "infinite value"),
        )
        found = " and ".join(counted(*kind) for kind in kinds if kind[0])
        raise ValueError(f'{name} holds {found}; pass nan_policy="omit" to leave them out')
    return ~missing & ~infinite & shown


def checked_weights(
    weights: ArrayLike | None, size: int, kept: Bools | None
) -> tuple[Floats, float, float]:
    """The weights of the kept rows, with the least and the greatest."""
    values = PLAIN.inward(weights, "weights")
    if values.shape not in ((size,), (size, 1)):
        raise ValueError(
            f"weights has shape {values.shape}, but data has {counted(size, 'row')}; "
            "pass one weight per row"
        )
    values = frozen(values.ravel() if kept is None else values.ravel()[kept])
    low, high = scan.extremes(values, 1)
    if not 0 <= low <= high < math.inf:
        count = int(np.count_nonzero(~((values >= 0) & np.isfinite(values))))
        found = counted(count, "negative, NaN or infinite value")
        raise ValueError(f"weights holds {found}; pass finite weights of at least 0")
    return values, low, high


def _relative_weights(
    weights: ArrayLike | None, size: int, kept: Bools | None, copy: bool
) -> tuple[Floats, Bools | None]:
    """The weights of the kept rows, and those rows less the ones of zero weight."""
    if weights is None:
        return ABSENT, kept
    values, low, high = checked_weights(weights, size, kept)
    if high == 0:
        raise ValueError("weights are all zero; give at least one row a positive weight")
    if copy or not 1 / COMFORTABLE < high < COMFORTABLE:
        values, low, high = values / high, low / high, 1.0
    if low < high / LARGEST:  # a weight whose square is lost counts as zero
        positive = values >= high / LARGEST
        kept = np.ones(size, np.bool_) if kept is None else kept.copy()
        kept[kept.nonzero()[0]] = positive
        values = values[positive]
        low = values.min()
    return ABSENT if low == high else frozen(values), kept


def well_scaled(sample: Rows) -> Rows:
    magnitude = max(-sample.low, sample.high)
    if sample.units is PLAIN and 0 < OFFSET * (sample.high - sample.low) < magnitude < COMFORTABLE:
        origin = int(sample.low)  # so few digits vary that smoothing would need more
        return replace(sample.mapped(lambda values: values - origin), units=Units(origin))
    if 1 / COMFORTABLE < magnitude < COMFORTABLE or magnitude == 0:
        return sample
    typical = abs(float(probe_median(sample.values))) or magnitude
    if magnitude / LARGEST > typical:
        raise ValueError(
            f"data holds a value of size {magnitude:.3g}, over {LARGEST:g} times its typical one; "
            "remove such placeholders, or take logarithms first"
        )
    scale = math.ldexp(0.5, math.frexp(typical)[1])  # a power of two, so no digit changes
    return replace(sample.mapped(lambda values: values / scale), units=Units(scale=scale))


def checked_counts(counts: object, size: int, kept: Bools | None) -> Floats:
    """The counts of the kept rows, from one for each row or one for all."""
    values = PLAIN.inward(counts, "counts")
    if values.shape not in ((), (size,), (size, 1)):
        raise ValueError(
            f"counts has shape {values.shape}, but data has {counted(size, 'row')}; "
            "pass one count per row, or one number for all"
        )
    values = np.broadcast_to(values.ravel(), size)
    values = values if kept is None else values[kept]
    if bad := int(np.count_nonzero(~((values >= 0) & (values <= MOST_COUNT)))):
        found = counted(bad, "negative, NaN or vast value")
        raise ValueError(f"counts holds {found}; pass numbers from 0 to {MOST_COUNT:g}")
    return np.where(values < 1 / MOST_COUNT, 0.0, values)


def require_evidence(counts: Floats) -> None:
    if np.count_nonzero(counts) > 1 and counts.sum() < 1.5:
        raise ValueError(
            f"counts add up to {counts.sum():.3g}, too few observations to have a shape; "
            "pass numbers of observations; shares of single rows may be passed as weights"
        )


def counted_rows(
    columns: list[Column],
    weights: ArrayLike | None,
    counts: object,
    nan_policy: NanPolicy,
    workers: int | None,
    names: Sequence[Name] | None = None,
) -> tuple[list[Rows], Floats, Bools]:
    """The rows with a positive count, those counts, and which of the given rows they are."""
    samples, kept = checked_rows(columns, weights, nan_policy, workers, False, names)
    kept = np.ones(samples[0].size, np.bool_) if kept is None else kept
    values = checked_counts(counts, kept.size, kept)
    if not values.any():
        raise ValueError("counts are all zero; give at least one row a positive count")
    positive = values > 0
    kept[kept.nonzero()[0]] = positive
    return [sample.subset(positive) for sample in samples], values[positive], kept
