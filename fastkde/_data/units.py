"""Carries values between the user's units and the well-scaled floats that the engine sees."""

import importlib.util
import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from .._engine.compile import Floats
from .._types import Value, Values
from .containers import Column, Zone, as_column
from .options import as_real

#: Integers beyond this lose digits as floats, so an origin is subtracted first.
EXACT_INTEGERS = 2**53
SECOND = np.timedelta64(1, "s")


@dataclass(frozen=True)
class Units:
    """Plain numbers: a user's value is `origin + scale * internal`."""

    origin: int = 0
    scale: float = 1.0

    def convert(self, column: Column, name: str) -> Floats:
        array = column.array
        if array.dtype.kind in "mM":
            raise TypeError(f"{name} holds times, but the data are numbers; pass numbers")
        if self.origin:
            array = _minus(array, self.origin)
        values = array.astype(np.float64, copy=False)
        if self.scale == 1:
            return values
        with np.errstate(over="ignore"):
            return values / self.scale

    def inward(self, value: object, name: str) -> Floats:
        """Any container, as internal floats of the same shape; NaN where there is no value."""
        column = as_column(value, name)
        values = self.convert(column, name)
        for missing in (column.null, column.masked):
            if missing is not None:
                values = np.where(missing, np.nan, values)
        return values

    def point(self, value: object, name: str) -> float:
        inner = self.inward(value, name)
        if inner.ndim or np.isnan(inner):
            raise ValueError(f"{name} must be a single value, not missing; got {value!r}")
        return float(inner)

    def outward(self, values: Floats | float) -> Any:
        if self.scale == 1 and not self.origin:
            return values
        with np.errstate(over="ignore"):
            return values * self.scale + float(self.origin)

    def adopted(self, values: Floats, other: "Units") -> Floats:
        """Internal values of other units of the same kind, in these."""
        return (values * other.scale + (other.origin - self.origin)) / self.scale

    @property
    def kind(self) -> str:
        return "numbers"

    def length(self, value: object, name: str) -> float:
        """A positive distance, such as a bandwidth, in internal units."""
        if isinstance(value, np.ndarray | list | tuple) and np.size(value) == 1:
            value = np.ravel(value)[0]
        return _positive(as_real(value, name) / self.scale, value, name)

    def length_outward(self, length: Floats | float) -> Any:
        return length * self.scale

    @property
    def dated(self) -> bool:
        """Whether the values are points in time, which have no natural zero."""
        return False

    @property
    def zero(self) -> float:
        """The user's zero in internal units."""
        return -self.origin / self.scale


@dataclass(frozen=True)
class TimeUnits(Units):
    """Times or durations: internal values are seconds since `start`, and densities per second."""

    start: Any = None
    tick: str = "ns"
    zone: Zone = None

    def convert(self, column: Column, name: str) -> Floats:
        array, kind = column.array, self.start.dtype.kind
        if array.dtype.kind != kind:
            if array.size == 0 or (column.null is not None and column.null.all()):
                return np.full(array.shape, np.nan)
            wanted = "times" if kind == "M" else "durations"
            raise TypeError(f"{name} must hold {wanted}, as the data do; got {array.dtype}")
        whole = array.astype(self.start.dtype)  # in nanoseconds, 292 years would overflow
        return np.asarray((whole - self.start) / SECOND + (array - whole) / SECOND)

    def inward(self, value: object, name: str) -> Floats:
        column = as_column(value, name)
        times = super().inward(column, name)
        # Without pandas, results come back as plain UTC, and must be able to go in again.
        if (
            (column.zone is None) != (self.zone is None)
            and not np.isnan(times).all()
            and _has_pandas()
        ):
            has, lacks = ("the data", name) if column.zone is None else (name, "the data")
            raise TypeError(
                f"a time zone comes with {has}, but not with {lacks}; give both one, or neither"
            )
        return times

    def outward(self, values: Floats | float) -> Any:
        times = self.start + self.length_outward(values)
        if self.zone is None or not _has_pandas():
            return times
        import pandas  # NumPy has no time zones

        aware = pandas.to_datetime(np.ravel(times), utc=True).tz_convert(self.zone)
        if np.ndim(times) > 1:
            return aware.to_numpy(object).reshape(times.shape)
        return aware if np.ndim(times) else aware[0]

    def adopted(self, values: Floats, other: Units) -> Floats:
        return values + (cast(TimeUnits, other).start - self.start) / SECOND

    @property
    def kind(self) -> str:
        return "durations" if not self.dated else "times" if self.zone is None else "zoned times"

    def length(self, value: object, name: str) -> float:
        array = as_column(value, name).array
        if array.dtype.kind != "m" or array.ndim:
            example = 'numpy.timedelta64(1, "h")'
            raise TypeError(f"{name} must be a duration, such as {example}, since data holds times")
        return _positive(float(array / SECOND), value, name)

    def length_outward(self, length: Floats | float) -> Any:
        tick = np.timedelta64(1, self.tick)  # type: ignore[call-overload]
        ticks = np.rint(np.multiply(length, SECOND / tick))
        room = 0.999 * 2**63 - abs((self.start - np.zeros_like(self.start)) / tick)
        with np.errstate(invalid="ignore"):  # NaN becomes NaT
            return np.where(abs(ticks) < room, ticks, np.nan).astype(tick.dtype)[()]

    @property
    def dated(self) -> bool:
        return self.start.dtype.kind == "M"

    @property
    def zero(self) -> float:
        return -float(self.start.astype(np.int64))


def _has_pandas() -> bool:
    return importlib.util.find_spec("pandas") is not None


def _positive(length: float, value: object, name: str) -> float:
    if not 0 < length < math.inf:
        raise ValueError(f"{name} must be positive and finite; got {value!r}")
    return length


def _minus(array: Values, origin: int) -> Floats:
    if array.dtype.kind not in "iu" or array.itemsize < 8:
        return array.astype(np.float64) - float(origin)
    # By halves, since the difference itself may not fit in 64 bits.
    high = (array >> 32).astype(np.float64) - (origin >> 32)
    return high * 2.0**32 + ((array & 0xFFFFFFFF).astype(np.float64) - (origin & 0xFFFFFFFF))


def probe_median(array: Values) -> Value:
    """A value from the bulk, found without reading every row."""
    probe = np.sort(array[:: max(1, array.size // 255)])
    return probe[probe.size // 2]


def units_of(column: Column, name: str) -> Units:
    """Units that keep every digit of a column of integers or times."""
    array = column.array
    if array.dtype.kind in "mM":
        return _time_units(column, name)
    if array.dtype.kind in "iu" and array.itemsize == 8 and array.size:
        middle = int(probe_median(array))
        if abs(middle) > EXACT_INTEGERS // 1024:
            return Units(origin=int(float(middle)))
    return PLAIN


def _time_units(column: Column, name: str) -> Units:
    array = column.array
    if array.dtype.kind == "m" and np.datetime_data(array.dtype)[0] in ("Y", "M", "generic"):
        raise TypeError(f"{name} holds durations of no fixed length; convert them to days or less")
    seconds = array[~np.isnat(array)].astype(f"{array.dtype.kind}8[s]")
    if seconds.size == 0:
        return TimeUnits(start=np.zeros((), seconds.dtype)[()])
    low, high = int(seconds.min().astype(np.int64)), int(seconds.max().astype(np.int64))
    return time_units_around(probe_median(seconds), low, high, column.zone)


def time_units_around(start: Value, low: float, high: float, zone: Zone) -> TimeUnits:
    # The finest tick whose range also holds the tails of an estimate.
    needed = max(-low, high) + 4 * (high - low)
    tick = "ns" if needed < 9e9 else "us" if needed < 9e12 else "s"
    return TimeUnits(start=start, tick=tick, zone=zone)


PLAIN = Units()
