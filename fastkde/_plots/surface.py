"""A joint density of two columns as it is drawn: its mean over the cells of an even picture."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from .._density.model import TableModel
from .._engine.compile import ABSENT, Floats
from .._types import Values
from .view import MOST_BARS, LogScale, Spread, View, view_of

CELLS = 180
#: In cells: the sd with which the spike of a point mass is spread, so that it can be seen.
SPIKE_BLUR = 1.6


def views_of(models: Sequence[TableModel], log_scales: Sequence[LogScale]) -> list[View]:
    """One for each axis, shared by all the models."""
    draws, views = [model.even_draws(12) for model in models], []
    for i, (units, log_scale) in enumerate(zip(models[0].space.units, log_scales, strict=True)):
        spreads = []
        for model, points in zip(models, draws, strict=True):
            adopted, axis = partial(units.adopted, other=model.space.units[i]), model.axes[i]
            rows, logged = (
                adopted(model.rows[:, i]),
                axis.transform and axis.transform.name == "log",
            )
            extent = float(rows.min()), float(rows.max())
            suits_logs = (
                bool(model.members or logged)
                and not axis.periodic
                and np.unique(rows).size > MOST_BARS
            )
            spreads.append(
                Spread(partial(np.quantile, adopted(points[:, i])), extent, ABSENT, suits_logs)
            )
        view = view_of(spreads, units, log_scale)
        views.append(view.widened(np.array([view.low, view.high])))
    return views


class Surface(NamedTuple):
    views: Sequence[View]
    #: The mass in each cell.
    masses: Floats

    @staticmethod
    def of(model: TableModel, views: Sequence[View], cells: int = CELLS) -> "Surface":
        edges, axes, blurs = [], [], []
        for i, (view, units) in enumerate(zip(views, model.space.units, strict=True)):
            edges.append(units.adopted(view.points(cells + 1), view.units))
            spikes = model.spike_points(i)
            spikes = spikes[(spikes > edges[i][0]) & (spikes < edges[i][-1])]
            axes.append(np.union1d(edges[i], spikes))
            blurs.append(SPIKE_BLUR if spikes.size else 0.7 if model.members else 0.0)
        masses = model.on_cells(axes)
        for x, ends in zip(axes, edges, strict=True):  # the trapezoid rule, then the next axis
            pieces = (masses[1:] + masses[:-1]) / 2 * np.diff(x)[:, None]
            starts = x.searchsorted(ends[:-1]).clip(0, len(pieces) - 1)
            masses = np.add.reduceat(pieces, starts).T
        return Surface(views, gaussian_filter(masses, blurs, mode="nearest"))

    @property
    def cell_area(self) -> float:
        return math.prod(
            float(view.widths(view.points(size + 1)).mean())
            for view, size in zip(self.views, self.masses.shape, strict=True)
        )

    @property
    def heights(self) -> Floats:
        """With the second axis first, as Matplotlib takes it."""
        return self.masses.T / self.cell_area

    def coordinates(self, middles: bool = True) -> list[Values]:
        points = (
            view.points(2 * size + 1)
            for view, size in zip(self.views, self.masses.shape, strict=True)
        )
        return [view.shown(x[middles::2]) for view, x in zip(self.views, points, strict=True)]


def levels_of(surfaces: Sequence[Surface], shares: Floats) -> Floats:
    """The heights above which these shares of the mass lie."""
    masses = np.sort(np.concatenate([surface.masses.ravel() for surface in surfaces]))[::-1]
    masses = masses[: max(np.count_nonzero(masses > 0), 1)]
    return np.interp(shares, masses.cumsum(), masses) / surfaces[0].cell_area


def emptiest_corner(surfaces: Sequence[Surface]) -> str:
    """Where a legend hides least."""
    masses = sum(np.sqrt(np.maximum(surface.masses, 0)) for surface in surfaces)
    third = len(surfaces[0].masses) // 3
    sides = {"right": slice(-third, None), "left": slice(third)}
    levels = {"upper": slice(-third, None), "lower": slice(third)}
    corners = {
        f"{v} {h}": np.asarray(masses)[x, y].sum()
        for v, y in levels.items()
        for h, x in sides.items()
    }
    return min(corners, key=corners.__getitem__)
