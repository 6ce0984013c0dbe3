"""What a comparison found, and its words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from .._data.printing import share_text
from .._data.source import Source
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
        The least and the greatest value in it.
    ratio : float
        The first sample's share of it over the second's.
    shares : (float, float)
        Those two shares.
    """

    low: Value
    high: Value
    ratio: float
    shares: tuple[float, float]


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
    regions : tuple of Region
        From left to right. The chance that any of them is false is at most `alpha`.
    verdict : str
        The result in a sentence or two.
    """

    pvalue: float
    distance: float
    regions: tuple[Region, ...]
    verdict: str
    _samples: tuple[Source, ...] = field(compare=False)
    _name: Name = None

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

        return draw_comparison(self._samples, self.regions, labels, self._name, ax, log_scale)


def against(first: float, second: float) -> str:
    """Two shares, with the digits that tell them apart."""
    if (words := share_text(first)) != share_text(second) or first == second:
        return f"{words} against {share_text(second)}"
    decimals = max(-math.floor(math.log10(100 * abs(first - second))), 1)
    return f"{first:.{decimals}%} against {second:.{decimals}%}"


def verdict_of(
    pvalue: float, distance: float, places: list[str], regions: Sequence[Region], other: str
) -> str:
    figure = "p < 0.0001" if pvalue < 1e-4 else f"p = {pvalue:.2g}"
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
