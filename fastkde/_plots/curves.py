"""The parts of a one-dimensional plot."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.printing import roughly
from .._engine.compile import Floats
from .._types import Value, Values

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.transforms import Transform
    from matplotlib.typing import ColorType

#: Keywords for Matplotlib.
Style = dict[str, Any]


def axes_or_new(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.gca()


def drawable(x: Values) -> Values:
    """Matplotlib draws times, but not durations: those become seconds."""
    return x / np.timedelta64(1, "s") if getattr(x.dtype, "kind", "") == "m" else x


def draw_curve(ax: "Axes", x: Values, y: Floats, style: Style) -> "ColorType":
    """Draw a density and return its colour."""
    (line,) = ax.plot(drawable(x), y, **style)
    line.sticky_edges.y.append(0)
    ax.margins(y=0.12)  # room for the labels of peaks
    if not ax.get_ylabel():
        ax.set_ylabel("density")
    if drawable(x) is not x and not ax.get_xlabel():
        ax.set_xlabel("seconds")
    return line.get_color()


def draw_bars(ax: "Axes", places: Values, masses: Floats, style: Style) -> None:
    places = drawable(places)
    shared = {key: style[key] for key in ("color", "alpha", "label", "zorder") if key in style}
    if places.dtype.kind == "O" and not isinstance(places[0], datetime):
        ax.bar(range(len(places)), masses, **shared)
        ax.set_xticks(range(len(places)), list(map(str, places)), parse_math=False)
    else:
        ax.bar(places, masses, 0.8 * (places[1] - places[0]), **shared)
    if places.dtype.kind == "f" and (places == np.rint(places)).all():
        ax.locator_params(axis="x", integer=True)
    if not ax.get_ylabel():
        ax.set_ylabel("probability")


def draw_histogram(ax: "Axes", edges: Values, heights: Floats) -> None:
    closed = np.append(heights, heights[-1])
    ax.fill_between(drawable(edges), closed, step="post", color="0.85", linewidth=0, zorder=0.5)


def label_peaks(
    ax: "Axes", places: Values, heights: Floats, span: float, colour: "ColorType | None"
) -> None:
    places = drawable(places)
    ax.plot(places, heights, "o", color=colour, markersize=4, clip_on=False)
    for place, height in zip(places, heights, strict=True):
        _label(ax, roughly(place, span / 300), (place, height), "data")


def draw_stems(ax: "Axes", places: Values, shares: Floats, colour: "ColorType | None") -> None:
    """Point masses have no density: a stem's height is its share, with the axes' height as 1."""
    places, colour, frame = drawable(places), colour or "C0", ax.get_xaxis_transform()
    ax.xaxis.update_units(places)
    for rank, i in enumerate(np.argsort(-shares)):
        stem = [places[i]] * 2, [0, 0.9 * shares[i]]
        ax.plot(*stem, "-D", color=colour, markevery=[1], markersize=4, transform=frame)
        if rank < 8:
            _label(
                ax,
                f"{100 * shares[i]:.3g}%",
                (ax.convert_xunits(places[i]), 0.9 * shares[i]),
                frame,
            )


def _label(ax: "Axes", text: str, point: tuple[Value, float], frame: "str | Transform") -> None:
    ax.annotate(text, point, (0, 5), frame, "offset points", ha="center", fontsize="small")


def draw_against_diagonal(ax: "Axes", expected: Floats, found: Floats) -> None:
    ax.plot(expected, found, ".", markersize=4)
    middle = float(np.median(found))
    ax.axline((middle, middle), slope=1, color="0.4", linewidth=0.8)
