"""Scales and ticks that stay readable at any size."""

import datetime
import math
import warnings
from functools import partial
from typing import cast

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axis import Axis, XAxis

from .._data.printing import clock_text, length_text
from .._engine.compile import Floats
from .view import LogScale, View

#: In seconds: the round steps of a clock.
DURATIONS = np.array(
    [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200]
)
DRAWABLE_DAYS = dates.date2num(np.array(["0001-01-01", "9999-12-31T12"], "M8[h]"))
SUFFIXES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))


def _room(axis: Axis, characters: float) -> float:
    """How many labels of this length fit. Matplotlib's own count allows five characters each."""
    share = 3 / (0.64 * characters + 1.2) if isinstance(axis, XAxis) else 0.8
    return float(np.clip(axis.get_tick_space() * share, 1.5, 8))


def _number_texts(values: Floats) -> list[str]:
    """With the digits that tell neighbours apart."""
    texts: list[str] = []
    largest = abs(values).max(initial=0)
    for digits in range(3, 17):
        texts = [_number_text(value, digits, largest) for value in values.tolist()]
        exact = all(abs(float(f"{v:.{digits}g}") - v) <= 1e-13 * largest for v in values.tolist())
        if exact and len(set(texts)) == len(texts):
            break
    return [text.replace("-", "\N{MINUS SIGN}") for text in texts]


def _number_text(value: float, digits: int, largest: float) -> str:
    if 1e4 <= largest < 1e15 and abs(value) >= 1e3:
        size, suffix = next(pair for pair in SUFFIXES if abs(value) >= pair[0])
        return f"{value / size:.{max(digits, 3)}g}{suffix}"
    return f"{value:.{max(digits, 4)}g}"


class Numbers(ticker.Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:.6g}"

    def format_ticks(self, values: list[float]) -> list[str]:
        return _number_texts(np.array(values, float))


class Fitted(ticker.Locator):
    """Round values, as many as fit. With an `edge`, they are round in logs."""

    def __init__(self, edge: float | None, durations: bool = False, whole: bool = False) -> None:
        self._edge, self._durations, self._whole = edge, durations, whole

    def __call__(self) -> list[float]:
        axis = cast(Axis, self.axis)
        low, high = sorted(axis.get_view_interval())
        characters = (
            7
            if self._durations
            else max(map(len, _number_texts(self._even(low, high, 5))), default=3)
        )
        count = max(int(_room(axis, max(characters, 3))), 2)
        in_logs = self._edge is not None and high - self._edge > 5 * (low - self._edge) > 0
        ticks = self._logs(low, high, count) if in_logs else self._even(low, high, count)
        ticks = ticks[(ticks >= low) & (ticks <= high)]
        if not in_logs and ticks.size > 2:  # the least that a locator gives may still be too many
            longest = 7 if self._durations else max(map(len, _number_texts(ticks)))
            ticks = ticks[
                :: math.ceil((high - low) / (ticks[1] - ticks[0]) / _room(axis, longest) - 0.05)
            ]
        return ticks.tolist()

    def _even(self, low: float, high: float, count: int) -> Floats:
        unit = 1.0
        if self._durations and high - low > count:
            if (steps := DURATIONS[DURATIONS * count >= high - low]).size:
                return steps[0] * np.arange(math.ceil(low / steps[0]), high // steps[0] + 1)
            unit = 86400.0
        locator = ticker.MaxNLocator(count, steps=[1, 2, 5, 10], integer=self._whole)
        return unit * np.asarray(locator.tick_values(low / unit, high / unit))

    def _logs(self, low: float, high: float, count: int) -> Floats:
        edge = self._edge or 0.0
        first, last = math.log10(max(low, -edge)), math.log10(max(high, -edge))
        powers = np.arange(math.floor(first), math.ceil(last) + 1)
        multiples = (
            [1, 2, 5]
            if 3.4 * (last - first) < count
            else [1, 3]
            if 2.1 * (last - first) < count
            else [1]
        )
        stride = math.ceil((last - first) / count) or 1
        ticks = np.outer(10.0 ** powers[powers % stride == 0], multiples).ravel()
        # Zero takes the place of any tick that would touch it.
        clear = (
            np.log10(np.maximum(ticks / -edge + 1, 1)) > (last - first) / count / 1.5
            if edge
            else ticks > 0
        )
        return np.append([0.0] * bool(edge), ticks[clear])


class Dates(dates.AutoDateLocator):
    def get_locator(self, dmin: datetime.datetime, dmax: datetime.datetime) -> ticker.Locator:
        count = max(int(_room(cast(Axis, self.axis), 5)), 2)
        self.minticks, self.maxticks = 2, dict.fromkeys(self.maxticks, count + 1)
        with warnings.catch_warnings(action="ignore"):  # it warns when it settles for fewer ticks
            return super().get_locator(dmin, dmax)


def _shifted_log(x: Floats, edge: float) -> Floats:
    return np.log10(np.maximum(x - edge, 1e-300))


def _shifted_power(t: Floats, edge: float) -> Floats:
    with np.errstate(over="ignore"):
        return 10.0**t + edge


def log_scale_of(axis: Axis, in_use: bool) -> LogScale:
    """What an axis already is, so that a second curve follows the first; None if it is free."""
    if axis.get_scale() in ("log", "function"):
        return float(axis.get_transform().inverted().transform(np.array([-np.inf]))[0])
    return False if in_use else None


def set_axis(axis: Axis, view: View, whole: bool = False) -> None:
    """Call it once something is drawn, so that Matplotlib knows the type of the values."""
    ax, name = axis.axes, "x" if isinstance(axis, XAxis) else "y"
    edge = None if view.edge is None else (view.edge - view.units.zero) * view.units.scale
    if edge == 0:
        getattr(ax, f"set_{name}scale")("log", base=view.base)
    elif edge is not None:
        functions = partial(_shifted_log, edge=edge), partial(_shifted_power, edge=edge)
        getattr(ax, f"set_{name}scale")("function", functions=functions)
    ax.autoscale_view()
    if view.units.dated:
        zone = getattr(view.units, "zone", None)
        axis.set_major_locator(locator := Dates(zone))
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
        if (
            not DRAWABLE_DAYS[0]
            <= min(axis.get_view_interval())
            <= max(axis.get_view_interval())
            <= DRAWABLE_DAYS[1]
        ):
            getattr(ax, f"set_{name}lim")(*np.clip(axis.get_view_interval(), *DRAWABLE_DAYS))
        return
    durations = view.units.kind == "durations"
    axis.set_major_locator(Fitted(edge, durations, whole))
    axis.set_minor_formatter(ticker.NullFormatter())
    text = clock_text if view.clock else length_text
    spans = ticker.FuncFormatter(lambda x, _: text(np.timedelta64(round(x * 1e6), "us")))
    axis.set_major_formatter(spans if durations else Numbers())


def set_height_axis(axis: Axis, logs: bool = False) -> None:
    axis.set_major_locator(Fitted(0.0 if logs else None))
    axis.set_minor_formatter(ticker.NullFormatter())
    axis.set_major_formatter(Numbers())
