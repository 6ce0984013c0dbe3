"""The modes that a sample supports."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

import numpy as np

from .._engine.compile import Ints
from .._pickling import Versioned
from .._types import ArrayLike, Name, Scalar, Value, Whole
from .partition import Part, Partition
from .ruler import Scale
from .verdict import modes_verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Mode:
    """One mode, and the rows between its antimodes.

    For a table, each value is a tuple with an entry for each column, and `interval` holds the
    least and the greatest values of its rows.

    Attributes
    ----------
    location : value
        Where the density peaks.
    location_interval : (low, high)
        Where the true peak may lie; it does in about 95% of samples. For a table it is rough.
    density : float
        The density there.
    interval : (low, high)
        The antimodes on each side, or the ends of the data.
    share : float
        The share of the weight in that interval.
    count : int
        The number of rows in it.
    mean, median, sd, quartiles
        Of those rows.
    pvalue : float or None
        That of its less certain valley, allowing for the whole search; never under 0.001.
        None for a lone mode and for a point mass.
    atom : bool
        Whether it is a point mass.
    """

    location: Value
    location_interval: tuple[Value, Value]
    density: float
    interval: tuple[Value, Value]
    share: float
    count: int
    mean: Value
    median: Value
    sd: Value
    quartiles: tuple[Value, Value]
    pvalue: float | None
    atom: bool


class Modes(Sequence[Mode], Versioned):
    """The result of `find_modes`: a sequence of `Mode`, from left to right.

    It holds only what passes `alpha`, so one mode means no sure sign of more. The modes of a
    table run from the largest to the smallest.

    Attributes
    ----------
    verdict : str
        The result in a sentence or two.
    candidates : tuple of Mode
        Further peaks that missed `alpha`, the surest first, up to a p-value of 0.5.
    scale : {"linear", "log"}
        The axis on which valleys were judged; "log" if that of any column of a table was.
    flat : bool
        Whether the data are spread evenly, so that the one mode's location means nothing.
        Always False for a table.
    """

    def __init__(self, partition: Partition, name: Name = None) -> None:
        self._partition, self._name = partition, name
        self._modes = tuple(_record(partition, part) for part in partition.parts)

    def __len__(self) -> int:
        return len(self._modes)

    @overload
    def __getitem__(self, index: Whole) -> Mode: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Mode, ...]: ...
    def __getitem__(self, index: Whole | slice) -> Mode | tuple[Mode, ...]:
        return self._modes[index]

    @property
    def verdict(self) -> str:
        """The result in a sentence or two."""
        return modes_verdict(self._partition)

    @property
    def candidates(self) -> tuple[Mode, ...]:
        """Further peaks that missed `alpha`, the surest first."""
        return tuple(_record(self._partition, part) for part in self._partition.candidates)

    @property
    def scale(self) -> Scale:
        """The axis on which valleys were judged."""
        return self._partition.ruler.scale

    @property
    def flat(self) -> bool:
        """Whether the data are spread evenly."""
        return self._partition.flat

    def __repr__(self) -> str:
        return f"Modes({self.verdict.removesuffix('.')})"

    @overload
    def label(self, x: Scalar) -> int: ...
    @overload
    def label(self, x: ArrayLike) -> Ints: ...
    def label(self, x: Scalar | ArrayLike) -> int | Ints:
        """Say which mode each value belongs to.

        Parameters
        ----------
        x : value or array-like
            The values, or the rows of a table.

        Returns
        -------
        int or array
            The index of each one's mode; -1 for NaN.
        """
        values = self._partition.model.units.inward(x, "x")
        labels = self._partition.labels(values.ravel())
        return labels.reshape(values.shape) if values.ndim else int(labels[0])

    def plot(self, ax: Axes | None = None, *, histogram: bool = False) -> Axes:
        """Draw the density, with each mode marked and its region shaded.

        For a table, it draws rows in the colour of their mode, in the two columns that part the
        modes best.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default the current axes.
        histogram : bool
            Draw a histogram of the data behind.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from .._plots.modes import draw_modes

        return draw_modes(self._partition, ax, histogram, self._name).ax

    def plot_slopes(self, ax: Axes | None = None) -> Axes:
        """Map where the smoothed density surely rises and falls, at each bandwidth.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default the current axes.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.

        References
        ----------
        .. [1] Chaudhuri and Marron (1999), SiZer for exploration of structures in curves, JASA 94.
        """
        from .._plots.modes import draw_slope_map

        return draw_slope_map(self._partition.model, self._partition.alpha, ax)


def _record(partition: Partition, part: Part) -> Mode:
    model, rows = partition.model, part.rows

    def outward(value: float) -> Value:
        return model.units.outward(partition.ruler.shown(value))

    first, median, third = rows.quantiles(np.array([0.25, 0.5, 0.75]))
    return Mode(
        location=outward(part.location),
        location_interval=(outward(part.uncertainty[0]), outward(part.uncertainty[1])),
        density=float(model.density.pdf(np.array([part.location]))[0]) / model.units.scale,
        interval=(outward(part.ends[0]), outward(part.ends[1])),
        share=rows.total_weight / model.source.recording.values.total_weight,
        count=round(rows.counts.sum()),
        mean=outward(rows.mean),
        median=outward(median),
        sd=model.units.length_outward(rows.sd),
        quartiles=(outward(first), outward(third)),
        pvalue=part.pvalue,
        atom=part.atom,
    )
