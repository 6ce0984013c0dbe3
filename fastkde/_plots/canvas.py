"""The marks of a plot of one column, and the labels that go with them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.container import BarContainer
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation
from matplotlib.transforms import Transform
from matplotlib.typing import ColorType

from .._data.categories import Category
from .._data.printing import clock_text, exactly, roughly, share_text
from .._engine.compile import ABSENT, Floats
from .._types import Name
from .ticks import log_scale_of, set_axis, set_height_axis
from .view import LogScale, View

#: Keywords for Matplotlib.
Style = dict[str, Any]
Handle = Artist | BarContainer
Coordinate = TypeVar("Coordinate")

#: Okabe and Ito's (2008) colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#555555")
#: For more groups, some of Paul Tol's, which are as safe.
MORE_COLOURS = ("#882255", "#999933", "#332288", "#88ccee", "#ddcc77")
INK = "0.2"
MOST_LABELS = 5
#: Longer names are cut short.
LONGEST_NAME = 28
_OURS = "fastkde label"


def _own_cycle() -> list[ColorType] | None:
    cycle = matplotlib.rcParams["axes.prop_cycle"]
    chosen = cycle != matplotlib.rcParamsDefault["axes.prop_cycle"]
    return cycle.by_key().get("color") if chosen else None


def axes_or_current(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.gca()
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one Matplotlib Axes; got {type(ax).__name__}")
    if not ax.has_data() and _own_cycle() is None:
        ax.set_prop_cycle(color=COLOURS)
    return ax


def colours(count: int) -> list[ColorType]:
    """The user's own cycle, or ours; for more groups than that has, a ramp."""
    known = _own_cycle() or COLOURS + MORE_COLOURS
    if count <= len(known):
        return list(known[:count])
    return [tuple(row) for row in matplotlib.colormaps["viridis"](np.linspace(0, 0.9, count))]


def name_text(name: Name, longest: int = LONGEST_NAME) -> str:
    """The user's text, which Matplotlib must not read as a formula."""
    text = (
        ", ".join(map(str, name))
        if isinstance(name, tuple)
        else "missing"
        if name is None
        else str(name)
    )
    text = "".join(char if char.isprintable() else " " for char in text)
    return text if len(text) <= longest else text[: longest - 1] + "\N{HORIZONTAL ELLIPSIS}"


def add_legend(
    ax: Axes,
    handles: Sequence[Handle],
    names: Sequence[str],
    title: Name = None,
    place: Any = "best",
) -> None:
    legend = ax.legend(
        handles,
        [""] * len(names),
        loc=place,
        fontsize="small",
        title_fontsize="small",
        framealpha=0.8,
        edgecolor="none",
        ncols=1 + len(names) // 11,
    )
    legend.set_title("" if title is None else name_text(title))
    # Set afterwards, since Matplotlib drops names that start with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
    legend.get_title().set_parse_math(False)


def scale_for(ax: Axes, log_scale: object, vertical: bool = False) -> LogScale:
    """From the option, "auto" or a flag."""
    if isinstance(log_scale, bool | np.bool_):
        return bool(log_scale)
    if log_scale != "auto":
        raise ValueError(f'log_scale must be "auto", True or False; got {log_scale!r}')
    return log_scale_of(ax.yaxis if vertical else ax.xaxis, ax.has_data())


class Canvas:
    """Takes internal values, and draws them across the axes, or up them if `vertical`."""

    def __init__(self, ax: Axes, view: View, vertical: bool = False) -> None:
        self.ax, self.view, self.vertical = ax, view, vertical
        self._values: Axis = ax.yaxis if vertical else ax.xaxis
        self._heights: Axis = ax.xaxis if vertical else ax.yaxis
        shared = (ax.get_shared_x_axes() if vertical else ax.get_shared_y_axes()).get_siblings(ax)
        in_use = any(other.has_data() for other in shared)
        self._top = max(self._heights.get_view_interval()) if in_use else 0.0
        per = "" if view.units.kind == "numbers" else " per second"
        self._title = f"density{per}" if view.edge is None else "density of the logs"
        self._whole = self._named = False
        #: For bars: their values, where they stand, and the gap between them.
        self._places: Floats | None = None
        self._positions, self._last_bars, self._gap = ABSENT, ABSENT, 0.0

    def _xy(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        return (y, x) if self.vertical else (x, y)

    def line(self, x: Floats, y: Floats, **style: Any) -> Line2D:
        shown = (
            self.view.shown(x)
            if self._places is None
            else np.interp(x, self._places, self._positions)
        )
        (line,) = self.ax.plot(*self._xy(shown, y), **style)
        (line.sticky_edges.x if self.vertical else line.sticky_edges.y).append(0)
        return line

    def fill(self, x: Floats, low: Floats | float, high: Floats, **style: Any) -> Artist:
        fill = self.ax.fill_betweenx if self.vertical else self.ax.fill_between
        style.setdefault("linewidth", 0)
        return fill(self.view.shown(x), low, high, **style)

    def histogram(self, edges: Floats, heights: Floats) -> None:
        closed = np.append(heights, heights[-1])
        self.fill(edges, 0.0, closed, step="post", color="0.5", alpha=0.25, zorder=0.5)

    def bars(
        self,
        places: Floats,
        masses: Floats,
        slot: tuple[int, int] = (0, 1),
        base: Floats | float = 0.0,
        **style: Any,
    ) -> BarContainer:
        """In one `slot` of several. Values that are far from evenly spaced stand side by side."""
        gap = np.diff(places).min() if places.size > 1 else 0.0
        units, self._title = self.view.units, "share of rows"
        self._whole = bool((places == np.rint(places)).all())
        self._named = (
            isinstance(units, Category)
            or units.kind != "numbers"
            or not 0 < np.ptp(places) < 60 * gap
        )
        if self._named:
            names = [
                name_text(v, 14) if isinstance(units, Category) else exactly(v)
                for v in map(units.outward, places.tolist())
            ]
            self.name_rows(self._values, names)
            positions: Floats = np.arange(places.size, dtype=float)
            gap = 1.0
        else:
            positions, gap = self.view.shown(places), gap * units.scale
        self._places, self._positions, self._gap = places, positions, gap
        width = 0.8 * gap / slot[1]
        self._last_bars = positions = positions + (slot[0] - (slot[1] - 1) / 2) * width
        return (self.ax.barh if self.vertical else self.ax.bar)(
            positions, masses, width, base, **style
        )

    def whiskers(self, low: Floats, high: Floats) -> None:
        """On the bars that were drawn last."""
        lines = self.ax.hlines if self.vertical else self.ax.vlines
        lines(self._last_bars, low, high, color=INK, linewidth=1)

    def span(self, low: float, high: float, colour: ColorType | None) -> Artist | None:
        """Shade the values from `low` to `high` over the whole height, if any is shown."""
        if self._places is not None:
            inside = self._positions[(self._places >= low) & (self._places <= high)]
            ends = inside[[0, -1]] + self._gap * np.array([-0.5, 0.5]) if inside.size else None
        elif high < self.view.low or low > self.view.high:
            ends = None
        else:
            t = self.view.forward(np.clip([low, high], self.view.low, self.view.high))
            pad = (
                max(0.008 * np.ptp(self.view.ends) - np.ptp(t), 0) / 2
            )  # or a value would not show
            ends = self.view.shown(self.view.inverse(t + np.array([-pad, pad])))
        return (
            None
            if ends is None
            else self.ax.axvspan(*ends, color=colour, alpha=0.15, linewidth=0, zorder=0)
        )

    def name_rows(self, axis: Axis, names: Sequence[str]) -> None:
        """Names at whole positions; only every few, if they would touch."""
        across = axis is self.ax.xaxis
        each = (0.64 * max(map(len, names)) + 0.8) / 3 if across else 0.62
        slanted = across and len(names) * each > axis.get_tick_space()
        stride = int(
            np.ceil(len(names) * (0.45 if slanted else each) / max(axis.get_tick_space(), 1))
        )
        axis.set_ticks(
            range(0, len(names), stride), names[::stride], parse_math=False, rotation=90 * slanted
        )

    def stems(
        self,
        places: Floats,
        shares: Floats,
        colour: ColorType,
        labelled: bool = True,
        surplus: Mapping[float, str] | None = None,
    ) -> None:
        """Point masses have no density: a stem shows its share of the height of the axes."""
        frame = self.ax.get_yaxis_transform() if self.vertical else self.ax.get_xaxis_transform()
        self._values.update_units(self.view.shown(places))
        for i in np.argsort(-shares, kind="stable").tolist():
            value, height = exactly(self.view.units.outward(float(places[i]))), 0.9 * shares[i]
            words = (surplus or {}).get(float(places[i]), "at")
            text = share_text(shares[i]) + f" {words} {value}" * (len(value) < 8)
            if not self.view.holds(places[i]):
                self.note(text, bool(places[i] > self.view.high), 0.85)
                continue
            at = self._values.convert_units(self.view.shown(places[[i, i]]))
            marks = {
                "marker": "D",
                "markevery": [1],
                "markersize": 4,
                "clip_on": False,
                "in_layout": False,
            }
            self.ax.plot(*self._xy(at, [0, height]), color=colour, transform=frame, **marks)  # type: ignore[arg-type]
            if labelled:
                self._label(text, self._xy(at[0], height), frame)

    def peaks(self, places: Floats, heights: Floats, colour: ColorType | None) -> None:
        """The first are kept if labels would touch."""
        view = self.view
        marks = {
            "linestyle": "",
            "marker": "o",
            "markersize": 4,
            "clip_on": False,
            "in_layout": False,
        }
        self.line(places, heights, color=colour, **marks)
        for place, height, at in zip(
            places.tolist(), heights, self._values.convert_units(view.shown(places)), strict=True
        ):
            span = (
                view.high - view.low if view.edge is None else 5 * (place - view.edge)
            ) * view.units.scale
            value = view.units.outward(place)
            text = clock_text(value) if view.clock else roughly(value, span / 150)
            self._label(text, self._xy(at, height), "data")

    def note(self, text: str, above: bool, height: float) -> None:
        """Point to something that lies beyond one end of the view."""
        text = f"{text} \N{RIGHTWARDS ARROW}" if above else f"\N{LEFTWARDS ARROW} {text}"
        self._label(text, self._xy(float(above), height), "axes fraction")

    def _label(self, text: str, point: tuple[float, float], frame: Transform | str) -> None:
        own: Style = {"ha": "center", "fontsize": "small", "gid": _OURS, "in_layout": False}
        own["path_effects"] = [withStroke(linewidth=2.5, foreground=self.ax.get_facecolor()[:3])]
        self.ax.annotate(text, point, (0, 5), frame, "offset points", **own)

    def finish(self, top: float | None, name: Name = None, headroom: float = 1.14) -> Axes:
        """Scales, ticks and names; a baseline at 0, and room above `top` for labels."""
        ax = self.ax
        if not self._named:
            view = replace(self.view, edge=None) if self._places is not None else self.view
            set_axis(self._values, view, self._whole)
        if top is not None:
            (ax.set_xlim if self.vertical else ax.set_ylim)(
                0, max(headroom * top, self._top) or 1, auto=None
            )
            set_height_axis(self._heights)
        for axis, title in ((self._values, name), (self._heights, self._title)):
            if title is not None and not axis.get_label_text():
                axis.set_label_text(name_text(title, 60), parse_math=False)
        declutter(ax)
        return ax


def declutter(ax: Axes) -> None:
    """Keep our labels inside the axes, and drop those that touch a curve or an earlier one."""
    ax.get_xlim()  # settles the limits, on which the places of labels depend
    legend, frame = ax.get_legend(), ax.get_window_extent()
    ours = [text for text in ax.texts if isinstance(text, Annotation) and text.get_gid() == _OURS]
    taken = [legend.get_window_extent()] if legend and ours else []
    curves = [
        line.get_transform().transform_path(line.get_path())
        for line in ax.lines
        if ours and line.get_marker() == "None"
    ]
    room = MOST_LABELS
    for label in ours:
        box = label.get_window_extent()
        if box.x0 < frame.x0 or box.x1 > frame.x1:
            label.set_horizontalalignment("left" if box.x0 < frame.x0 else "right")
            label.xyann = (4 if box.x0 < frame.x0 else -4, 5)
        inner = label.get_window_extent().expanded(0.9, 0.7)
        crossed = label.xycoords == "data" and any(
            p.intersects_bbox(inner, filled=False) for p in curves
        )
        box = label.get_window_extent().expanded(1.25, 1.25)  # a layout may yet shrink the axes
        if room and not crossed and not box.count_overlaps(taken):
            taken.append(box)
            room -= 1
        else:
            label.remove()
