"""Checks rows and their options. Data are validated here, once."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._engine import scan
from .._engine.compile import ABSENT, Bools, Floats, frozen
from .._types import NanPolicy
from .categories import Category
from .containers import Column, taken
from .observations import FLAGS, Observations
from .options import ACCEPTED, check_choice, counted
from .source import Rows
from .units import PLAIN, TimeUnits, Units, probe_median, units_of

#: Data beyond this magnitude, or below its inverse, is rescaled so that powers stay finite.
COMFORTABLE = 1e20
#: Floats this many times their range away from zero have an origin subtracted.
OFFSET = 1e10
#: The largest internal magnitude; its square must still be a float.
LARGEST = 1e150
#: Far above any real count, and low enough for sums of squared counts to stay exact enough.
MOST_COUNT = 1e15
OMIT = 'pass nan_policy="omit" to leave them out'
KEEP = 'pass nan_policy="keep" to use the cells that are there, or "omit" to leave out their rows'


class Checked(NamedTuple):
    """The rows that count, as finite floats. `kept` marks them among those given, unless all are.

    The columns share their weights. `counts` and `censored` are empty if they were not given.
    """

    columns: list[Rows]
    counts: Floats
    censored: Floats
    kept: Bools | None


def checked_rows(
    given: Observations,
    nan_policy: NanPolicy,
    workers: int | None,
    copy: bool = False,
    name: str = "data",
    absolute: bool = False,
    remedy: str = OMIT,
) -> Checked:
    """Values get well-scaled units, and weights are relative.

    Rows that are `absolute` will be joined by others, so nothing is scaled, and none need be left.
    """
    check_choice(nan_policy, "nan_policy", ("raise", "omit"))
    columns, kept = [], None
    for i, column in enumerate(given.columns if given.columns[0].array.size else ()):
        units = _fixed_units(column) if absolute else _own_units(column, name)
        values = frozen(units.convert(column, name))
        low, high = scan.extremes(values, workers)
        rows = Rows(values, ABSENT, low=low, high=high, units=units, workers=workers)
        marked = column.null is not None or column.masked is not None
        if marked or not math.isfinite(low + high):
            key = given.names[i] if given.names else i
            whose = f"column {key!r} of {name}" if len(given.columns) > 1 else name
            usable = _usable(rows.values, column, nan_policy, whose, remedy)
            kept = usable if kept is None else kept & usable
        columns.append(rows)
    weights = counts = flags = ABSENT
    emptiness = None
    if not columns:
        emptiness = f"{name} is empty; pass {ACCEPTED}"
    elif kept is not None and not kept.any():
        emptiness = f"{name} is empty once its missing, infinite or masked values are left out"
    if given.weights is not None and not emptiness:
        weights, positive = _weights(taken(given.weights, kept), copy, absolute)
        kept = _narrowed(kept, positive)
        if positive is not None and not positive.any():
            emptiness = "weights are all zero; give at least one row a positive weight"
    if given.counts is not None and not emptiness:
        counts = checked_counts(taken(given.counts, kept))
        if not (positive := counts > 0).all():
            kept, counts = _narrowed(kept, positive), counts[positive]
            weights = weights[positive] if weights.size else weights
        if not counts.size:
            emptiness = "counts are all zero; give at least one row a positive count"
    if emptiness:
        if absolute:
            return Checked([], ABSENT, ABSENT, kept)
        raise ValueError(emptiness)
    if given.censored is not None:
        flags = checked_flags(taken(given.censored, kept))
    for i, (rows, column) in enumerate(zip(columns, given.columns, strict=True)):
        if kept is not None:
            rows = rows.with_values(rows.values[kept], ABSENT)
        elif copy and np.may_share_memory(rows.values, column.array):
            rows = replace(rows, values=frozen(rows.values.copy()))
        rows = replace(rows, weights=frozen(weights)) if weights.size else rows
        columns[i] = rows if absolute else well_scaled(rows)
    return Checked(columns, counts, flags, kept)


def plain_rows(data: object, nan_policy: NanPolicy, workers: int | None) -> Rows | None:
    """A column of finite floats needs no reading."""
    if type(data) is not np.ndarray or data.dtype.char != "d" or data.ndim != 1 or not data.size:
        return None
    check_choice(nan_policy, "nan_policy", ("raise", "omit"))
    rows = Rows.of(data, ABSENT, PLAIN, workers)
    return well_scaled(rows) if math.isfinite(rows.low + rows.high) else None


def with_gaps_filled(given: Observations) -> tuple[Observations, Bools]:
    """Each missing or infinite cell holds another value of its column; and where those are."""
    columns, gaps = [], np.zeros(given.shape, np.bool_)
    for i, column in enumerate(given.columns):
        absent = ~np.isfinite(column.array)
        for marks in (column.null, column.masked):
            absent |= False if marks is None else marks
        if absent.size and absent.all():
            key = given.names[i] if given.names else i
            raise ValueError(f"column {key!r} of data has no values; drop it")
        if absent.any():
            filled = np.where(absent, column.array[absent.argmin()], column.array)
            column, gaps[:, i] = column._replace(array=filled, null=None, masked=None), absent
        columns.append(column)
    return given._replace(columns=columns), gaps


def _own_units(column: Column, name: str) -> Units:
    return units_of(column, name) if column.labels is None else Category(labels=column.labels)


def _fixed_units(column: Column) -> Units:
    """Numbers as they are; times and durations in seconds from 0."""
    kind = column.array.dtype.kind
    return TimeUnits(start=np.zeros((), f"{kind}8[s]")[()]) if kind in "mM" else PLAIN


def _narrowed(kept: Bools | None, among_them: Bools | None) -> Bools | None:
    if kept is None or among_them is None:
        return among_them if kept is None else kept
    kept[kept.nonzero()[0]] = among_them
    return kept


def _usable(values: Floats, column: Column, nan_policy: NanPolicy, name: str, remedy: str) -> Bools:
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
        raise ValueError(f"{name} holds {found}; {remedy}")
    return ~missing & ~infinite & shown


def weight_range(weights: Floats) -> tuple[float, float]:
    """The least and the greatest weight, if all are valid."""
    low, high = scan.extremes(frozen(weights), 1)
    if not 0 <= low <= high < math.inf:
        count = int(np.count_nonzero(~((weights >= 0) & np.isfinite(weights))))
        found = counted(count, "negative, NaN or infinite value")
        raise ValueError(f"weights holds {found}; pass finite weights of at least 0")
    return low, high


def _weights(weights: Floats, copy: bool, absolute: bool) -> tuple[Floats, Bools | None]:
    """The positive weights, or none if they change nothing; and which they are, unless all."""
    (low, high), positive = weight_range(weights), None
    if absolute or not high:
        positive = None if low else weights > 0
        return taken(weights, positive), positive
    if copy or not 1 / COMFORTABLE < high < COMFORTABLE:
        weights, low, high = weights / high, low / high, 1.0
    if low < high / LARGEST:  # a weight whose square is lost counts as zero
        positive = weights >= high / LARGEST
        weights = weights[positive]
        low = weights.min()
    return ABSENT if low == high else weights, positive


def checked_counts(counts: Floats) -> Floats:
    if bad := int(np.count_nonzero(~((counts >= 0) & (counts <= MOST_COUNT)))):
        found = counted(bad, "negative, NaN or vast value")
        raise ValueError(f"counts holds {found}; pass numbers from 0 to {MOST_COUNT:g}")
    return np.where(counts < 1 / MOST_COUNT, 0.0, counts)


def checked_flags(flags: Floats) -> Floats:
    if bad := int(np.count_nonzero(~np.isin(flags, (-1, 0, 1)))):
        raise ValueError(
            f"censored holds {counted(bad, 'value')} other than -1, 0 and 1; pass {FLAGS}"
        )
    return flags


def require_evidence(counts: Floats) -> None:
    if np.count_nonzero(counts) > 1 and counts.sum() < 1.5:
        raise ValueError(
            f"counts add up to {counts.sum():.3g}, too few observations to have a shape; "
            "pass numbers of observations; shares of single rows may be passed as weights"
        )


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
