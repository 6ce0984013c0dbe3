"""Chooses the scale of an axis, and which of Matplotlib's ticks suit it."""

import math
from functools import partial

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
LOG_DURATIONS = np.r_[10.0 ** np.arange(-6, 2), 60, 600, 3600, 86400 * 10.0 ** np.arange(5)]
DRAWABLE_DAYS = dates.date2num(np.array(["0001-01-01", "9999-12-31T12"], "M8[h]"))
#: Numbers of these sizes are written with a suffix, as in 20k.
SUFFIXED = 1e4, 1e15


def _tick_count(axis: Axis) -> int:
    """Matplotlib's own count allows for shorter labels than dates and durations have."""
    return int(np.clip(0.7 * axis.get_tick_space(), 3, 8))


def _number_formatter(low: float, high: float, logs: bool) -> ticker.Formatter:
    largest = max(-low, high)
    if SUFFIXED[0] <= largest < SUFFIXED[1] and high - low > largest / 100:
        suffixed = ticker.EngFormatter(sep="")
        return ticker.FuncFormatter(lambda x, _: suffixed(x) if abs(x) >= 1 else f"{x:g}")
    if logs:
        return ticker.StrMethodFormatter("{x:g}")
    formatter = ticker.ScalarFormatter()
    formatter.set_powerlimits((-4, 5))
    return formatter


def _locator(axis: Axis, edge: float | None, durations: bool, whole: bool) -> ticker.Locator:
    """Round values. With an `edge`, they are round in logs."""
    (low, high), count = sorted(axis.get_view_interval()), _tick_count(axis)
    if edge is not None and high - edge > 5 * (low - edge) > 0:
        if durations:
            rounds = LOG_DURATIONS[(low <= LOG_DURATIONS) & (high >= LOG_DURATIONS)]
            if rounds.size > 1:
                return ticker.FixedLocator(rounds[:: -(-rounds.size // count)].tolist())
        decades = math.log10((high - edge) / (low - edge))
        multiples = (1, 2, 5) if 3 * decades < count else (1, 3) if 2 * decades < count else (1,)
        if edge == 0:
            return ticker.LogLocator(subs=multiples, numticks=count + 2)
        locator = ticker.SymmetricalLogLocator(linthresh=10 * abs(edge), base=10, subs=multiples)
        locator.set_params(numticks=count + 1)
        return locator
    if durations and high - low > count:
        fitting = DURATIONS[DURATIONS * count >= high - low]
        days = ticker.MaxNLocator(count, integer=True).tick_values(0, (high - low) / 86400)
        return ticker.MultipleLocator(fitting[0] if fitting.size else 86400 * days[1])
    return ticker.MaxNLocator(count if durations else "auto", steps=[1, 2, 5, 10], integer=whole)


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
        locator = dates.AutoDateLocator(zone, minticks=2, maxticks=max(_tick_count(axis) + 1, 5))
        axis.set_major_locator(locator)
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
    axis.set_major_locator(_locator(axis, edge, durations, whole))
    axis.set_minor_formatter(ticker.NullFormatter())
    text = clock_text if view.clock else length_text
    spans = ticker.FuncFormatter(lambda x, _: text(np.timedelta64(round(x * 1e6), "us")))
    low, high = sorted(axis.get_view_interval())
    axis.set_major_formatter(spans if durations else _number_formatter(low, high, edge is not None))


def set_height_axis(axis: Axis, logs: bool = False) -> None:
    axis.set_major_locator(_locator(axis, 0.0 if logs else None, False, False))
    axis.set_minor_formatter(ticker.NullFormatter())
    low, high = sorted(axis.get_view_interval())
    axis.set_major_formatter(_number_formatter(low, high, logs))
