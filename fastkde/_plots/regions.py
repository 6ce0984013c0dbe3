"""Shaded regions and maps."""

from typing import TYPE_CHECKING

import numpy as np

from .._engine.compile import Bools, Floats
from .._types import Values
from .curves import Style, drawable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIGN_COLOURS = {"falls": "#d95f02", "unsure": "#e4e0ec", "rises": "#1f78b4"}


def shade(ax: "Axes", x: Values, y: Floats, inside: Bools, colour: str) -> None:
    touching = inside | np.append(False, inside[:-1])  # so that neighbours leave no seam
    ax.fill_between(drawable(x), y, where=touching.tolist(), color=colour, alpha=0.3, linewidth=0)


def draw_sign_map(ax: "Axes", x: Values, bandwidths: Floats, signs: Floats) -> None:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    colours = ListedColormap(list(SIGN_COLOURS.values()))
    ax.pcolormesh(drawable(x), bandwidths, signs, cmap=colours, vmin=-1, vmax=1, rasterized=True)
    ax.set(yscale="log", ylabel="bandwidth", ylim=(bandwidths[0], bandwidths[-1]))
    keys = [Patch(color=colour, label=name) for name, colour in SIGN_COLOURS.items()]
    keys.append(Patch(facecolor="white", edgecolor="0.7", label="too few rows"))
    ax.legend(handles=keys, loc="upper right", fontsize="small")


def draw_contours(
    ax: "Axes", x: Values, y: Values, values: Floats, labels: dict[float, str], style: Style
) -> None:
    style = {"linewidths": 1.2} | ({} if "cmap" in style else {"colors": "0.15"}) | style
    lines = ax.contour(drawable(x), drawable(y), values.T, sorted(labels), **style)
    # One label for each level, on its longest line.
    longest = [max(segments, key=len) for segments in lines.allsegs if any(map(len, segments))]
    places = [line[len(line) * (1 + i) // (2 + len(longest))] for i, line in enumerate(longest)]
    ax.clabel(lines, fmt=labels, fontsize="small", manual=places)


def draw_scatter(ax: "Axes", x: Values, y: Values, heights: Floats) -> None:
    size = float(np.clip(3000 / np.sqrt(heights.size) / 8, 0.5, 20))
    dots = ax.scatter(drawable(x), drawable(y), size, heights, linewidths=0, rasterized=True)
    ax.figure.colorbar(dots, ax=ax, label="density")
