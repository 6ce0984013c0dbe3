"""The shares of the values of a category."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._types import Name
from .canvas import add_legend, colours, name_text
from .ticks import set_height_axis

MOST_VALUES = 8


def draw_shares(
    ax: Axes, labels: Sequence[Name], parts: Mapping[Any, Mapping[Name, float]]
) -> Axes:
    """A bar for each part beside each of the first labels."""
    shown, height, bars = labels[:MOST_VALUES], 0.8 / len(parts), []
    for i, (shares, colour) in enumerate(zip(parts.values(), colours(len(parts)), strict=True)):
        places = np.arange(len(shown)) + (i - (len(parts) - 1) / 2) * height
        bars.append(
            ax.barh(places, [shares.get(label, 0) for label in shown], height, color=colour)
        )
    ax.set_yticks(range(len(shown)), [name_text(label, 22) for label in shown], parse_math=False)
    ax.set_ylim(max(len(shown), 3) - 0.5, -0.5)
    others = len(labels) - len(shown)
    ax.set_xlabel("share of rows" + f" ({others:,} more values not shown)" * bool(others))
    set_height_axis(ax.xaxis)
    if len(parts) > 1:
        ax.set_xlim(right=1.35 * ax.get_xlim()[1])  # room for the legend
        add_legend(ax, bars, list(map(name_text, parts)), place="lower right")
    return ax
