"""The stored kinds that say what numbers mean: units, labels, axes and column types."""

import datetime
import decimal
import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._data.categories import Category
from .._data.column_types import ColumnType, Declared, declared_type
from .._data.containers import is_a, zone_name
from .._data.space import Space
from .._data.units import PLAIN, TimeUnits, Units
from .._density.axis import Axis
from .._density.transforms import Asinh, Log, Logit, Root
from .graph import Kind


def _numbers(origin: int, scale: float) -> Units:
    return PLAIN if (origin, scale) == (0, 1) else Units(origin, scale)


def _instant(ticks: int, unit: str) -> object:
    if np.dtype(unit).kind not in "mM":
        raise ValueError(f"{unit} is no unit of time")
    return np.array(ticks, np.int64).astype(unit)[()]


def _of_pandas(name: str) -> Callable[[object], bool]:
    return lambda item: is_a(item, "pandas", name)


def _pandas() -> Any:
    return importlib.import_module("pandas")


def _from_text(kind: Any, text: str) -> object:
    return kind.fromisoformat(text)


def _written(name: str, kind: Any) -> Kind:
    return Kind(name, kind, "text", partial(_from_text, kind), {"text": kind.isoformat})


LABELS = [
    Kind("bytes", bytes, "hex", lambda hex: bytes.fromhex(hex), {"hex": bytes.hex}),
    Kind("decimal", decimal.Decimal, "text", lambda text: decimal.Decimal(text), {"text": str}),
    Kind(
        "ticks",
        lambda item: isinstance(item, np.datetime64 | np.timedelta64),
        "ticks unit",
        _instant,
        {"ticks": lambda item: item.astype(np.int64), "unit": "dtype.name"},
    ),
    Kind(
        "timestamp",
        _of_pandas("Timestamp"),
        "utc zone",
        lambda utc, zone: _pandas().Timestamp(utc, tz="UTC").tz_convert(zone),
        {"utc": "asm8", "zone": lambda item: zone_name(item.tz)},
    ),
    _written("datetime", datetime.datetime),
    _written("date", datetime.date),
    _written("time", datetime.time),
    Kind("timedelta", datetime.timedelta, "days seconds microseconds", datetime.timedelta),
    Kind(
        "interval",
        _of_pandas("Interval"),
        "left right closed",
        lambda **ends: _pandas().Interval(**ends),
    ),
    Kind(
        "period",
        _of_pandas("Period"),
        "ordinal freq",
        lambda **at: _pandas().Period(**at),
        {"freq": "freqstr"},
    ),
]
UNITS = [
    Kind("labels", Category, "labels", Category),
    Kind(
        "times",
        TimeUnits,
        "start tick zone",
        TimeUnits,
        {"zone": lambda units: zone_name(units.zone)},
    ),
    Kind("numbers", Units, "origin scale", _numbers),
    Kind("space", Space, "units names", Space),
    Kind("log", Log, "edge side", Log),
    Kind("sqrt", Root, "edge", Root),
    Kind("logit", Logit, "low high", Logit),
    Kind("asinh", Asinh, "centre scale", Asinh),
    Kind("axis", Axis, "units transform bounds periodic", Axis),
    Kind("categorical", Declared, "categories ordered", Declared),
    Kind(
        "type",
        ColumnType,
        "name dtype daily",
        ColumnType,
        {"dtype": lambda own: declared_type(own.dtype)},
    ),
]
