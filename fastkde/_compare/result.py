"""What a comparison found, and its words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from .._data.printing import share_text
from .._data.source import Source
from .._data.space import Space
from .._engine.compile import Floats
from .._pickling import Versioned
from .._types import Auto, Name, Value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The regions that a verdict names.
MOST_NAMED = 3
#: A distance below this is called tiny, unless a region has changed by a tenth of itself.
TINY = 0.01


@dataclass(frozen=True)
class Region:
    """A stretch in which one sample is surely denser than the other.

    Attributes
    ----------
    low, high : value
        The least and the greatest value in it. Both are None for the missing cells of a table.
    ratio : float
        The first sample's share of it over the second's.
    shares : (float, float)
        Those two shares. For values in one column, they leave out its missing cells.
    columns : tuple of names
        For two tables, the one or two columns that it lies in. `low` and `high` are then tuples
        with a value for each.
    """

    low: Value
    high: Value
    ratio: float
    shares: tuple[float, float]
    columns: tuple[Name, ...] = ()


class Scatter(NamedTuple):
    """Weighted rows of two columns of each table, for a plot."""

    space: Space
    columns: tuple[Name, ...]
    rows: Sequence[Floats]
    weights: Sequence[Floats]


@dataclass(frozen=True, repr=False)
class Comparison(Versioned):
    """The result of `compare`.

    Attributes
    ----------
    pvalue : float
        The chance of so plain a difference between two samples of one distribution.
    distance : float
        The share of one sample that would have to move to match the other (total variation), less
        what chance explains: near 0 for equal distributions, and 1 for ones that do not overlap.
        For two tables, the largest in any column or sure region.
    regions : tuple of Region
        From left to right. The chance that any of them is false is at most `alpha`. For two
        tables: those of each column, the most changed first, and then the surest of each pair.
    verdict : str
        The result in a sentence or two.
    columns : dict
        For two tables, the `Comparison` of each column. Its p-value allows for all the tests.
    unmatched : dict
        For two tables, the reason why each other column was not compared.
    """

    pvalue: float
    distance: float
    regions: tuple[Region, ...]
    verdict: str
    _samples: tuple[Source, ...] | Scatter = field(compare=False)
    _name: Name = None
    columns: dict[Name, Comparison] = field(default_factory=dict, hash=False)
    unmatched: dict[Name, str] = field(default_factory=dict, hash=False)

    def __repr__(self) -> str:
        return f"Comparison({self.verdict.removesuffix('.')})"

    def plot(
        self,
        ax: Axes | None = None,
        *,
        labels: tuple[str, str] = ("first", "second"),
        log_scale: Auto | bool = "auto",
    ) -> Axes:
        """Draw both densities, with each region shaded in the colour of the denser one.

        For two tables, it maps the ratio of their densities in the pair of columns that changed
        most surely, or in the only two. Without such a pair, it draws the most changed column.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default the current axes.
        labels : (str, str)
            The names of the samples.
        log_scale : "auto" or bool
            As for `KDE.plot`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from .._plots.comparison import draw_comparison
        from .._plots.ratio_map import draw_ratio_map

        if isinstance(labels, str) or len(labels) != 2 or labels[0] == labels[1]:
            raise ValueError(f"labels must be two different names; got {labels!r}")
        if isinstance(scatter := self._samples, Scatter):
            ends: list[Any] = [
                (r.low, r.high) for r in self.regions if r.columns == scatter.columns
            ]
            boxes = [(lows, highs) for lows, highs in ends if all(x is not None for x in lows)]
            return draw_ratio_map(
                ax, scatter.space, scatter.rows, scatter.weights, boxes, labels, log_scale
            )
        if self.columns:
            return self.columns[self._name].plot(ax, labels=labels, log_scale=log_scale)
        regions = [region for region in self.regions if region.low is not None]
        return draw_comparison(
            cast("Sequence[Source]", self._samples), regions, labels, self._name, ax, log_scale
        )


def pvalue_text(pvalue: float) -> str:
    return "p < 0.0001" if pvalue < 1e-4 else f"p = {pvalue:.2g}"


def against(first: float, second: float) -> str:
    """Two shares, with the digits that tell them apart."""
    if (words := share_text(first)) != share_text(second) or first == second:
        return f"{words} against {share_text(second)}"
    decimals = max(-math.floor(math.log10(100 * abs(first - second))), 1)
    return f"{first:.{decimals}%} against {second:.{decimals}%}"


def verdict_of(
    pvalue: float, distance: float, places: list[str], regions: Sequence[Region], other: str
) -> str:
    figure = pvalue_text(pvalue)
    if not regions:
        return f"No sure difference from {other} ({figure})."
    largest = sorted(range(len(regions)), key=lambda i: -abs(np.subtract(*regions[i].shares)))
    # Where rows were gained says more than where they were lost.
    gained = [i for i in largest if regions[i].ratio > 1][: MOST_NAMED - 1]
    lost = [i for i in largest if regions[i].ratio < 1][: MOST_NAMED - len(gained) - 1 or 1]
    parts = [
        f"{'more' if regions[i].ratio > 1 else 'fewer'} {places[i]} ({against(*regions[i].shares)})"
        for i in sorted(gained) + sorted(lost)
    ]
    tiny = distance < TINY and all(1 / 1.1 < region.ratio < 1.1 for region in regions)
    size = " by a tiny amount" * tiny
    return f"Differs from {other}{size} ({figure}, distance {distance:.2g}): {'; '.join(parts)}."
