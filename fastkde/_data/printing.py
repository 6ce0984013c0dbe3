"""Prints values of a column with the digits that they need."""

import math
import re

import numpy as np

from .._engine.compile import Interval
from .._types import Name, Value


def exactly(value: Value) -> str:
    """Every digit, as for a constant or a point mass."""
    if isinstance(value, np.timedelta64):
        return length_text(value, 15)
    if not isinstance(value, float):
        return _time_text(value, 0.0)
    if value.is_integer() and abs(value) < 1e16:
        return (
            f"{value + 0.0:,.0f}" if abs(value) >= 1e4 else f"{value + 0.0:.0f}"
        )  # a year has no comma
    return f"{value:,}"


def roughly(value: Value, tolerance: float, within: Interval = (-math.inf, math.inf)) -> str:
    """The fewest digits that miss a value by at most `tolerance`, in seconds for a time.

    A number also keeps two digits of its own, and stays `within` the rows that it describes.
    """
    if isinstance(value, np.timedelta64):
        seconds = abs(value / np.timedelta64(1, "s"))
        return length_text(
            value, max(2 + math.ceil(math.log10(seconds / tolerance + 1)), 3) if tolerance else 15
        )
    if not isinstance(value, float):
        return _time_text(value, tolerance)
    if not math.isfinite(value) or not tolerance > 0:
        return exactly(value)
    if abs(value) < tolerance / 1000 and within[0] <= 0 <= within[1]:
        return "0"
    decimals = -math.floor(math.log10(min(2 * tolerance, abs(value) / 10) or tolerance))
    rounded = round(value, decimals) + 0.0
    while not within[0] <= rounded <= within[1] and rounded != value:
        inward = round(rounded + math.copysign(10.0**-decimals, value - rounded), decimals)
        if within[0] <= inward <= within[1] and abs(inward - value) <= tolerance:
            rounded = inward + 0.0
        else:
            decimals += 1
            rounded = round(value, decimals) + 0.0
    if abs(rounded) < 1e-4 or abs(rounded) >= 1e15:
        return repr(rounded)
    comma = "" if 1800 <= rounded < 2200 else ","  # it may be a year
    text = f"{rounded:{comma}.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _time_text(time: object, tolerance: float) -> str:
    text = str(time).replace("T", " ")
    if tolerance > 0.5:
        return text[: 10 if tolerance > 86400 else 16 if tolerance > 60 else 19]
    text = (
        re.sub(r"(\.\d*?)0+(?=$|[+-])", r"\1", text)
        .replace(".+", "+")
        .replace(".-", "-")
        .rstrip(".")
    )
    return text.removesuffix(" 00:00:00")


def length_text(length: Value, digits: int = 3) -> str:
    """A bandwidth, an sd or another length."""
    if not isinstance(length, np.timedelta64):
        return f"{length:,.0f}" if 1e3 <= length < 1e9 else f"{length:.{digits}g}"
    seconds = length / np.timedelta64(1, "s")
    units = ((86400, "d"), (3600, "h"), (60, "min"), (0.1, "s"), (1e-3, "ms"), (1e-6, "µs"))
    size, unit = next((pair for pair in units if abs(seconds) >= pair[0]), (1, "s"))
    size = 1 if unit == "s" else size
    return f"{seconds / size:.{digits + 1}g} {unit}"


def share_text(share: float) -> str:
    return (
        f"{share:.0%}"
        if 0.01 <= share < 0.99
        else f"{100 * share:.{1 if share < 0.5 else 3 + (share > 0.999)}g}%"
    )


def clock_text(since_midnight: np.timedelta64) -> str:
    hours, minutes = divmod(round(since_midnight / np.timedelta64(1, "m")) % 1440, 60)
    return f"{hours:02}:{minutes:02}"


def column_text(name: Name) -> str:
    return name if isinstance(name, str) else f"column {name}"
