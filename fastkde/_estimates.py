"""The estimates of many columns or groups, which answer together."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ._auto.automatic import bandwidth_under, best_transform
from ._auto.batch import Batch, Models
from ._column.estimate import even_grids, highest_regions, quantiles
from ._data.column_types import ColumnType
from ._data.options import as_count, as_fraction, as_pair, counted
from ._density.axis import wrap
from ._density.grid import DEFAULT_SIZES, MOST_POINTS
from ._density.line_model import LineModel
from ._engine.compile import Interval
from ._kde import KDE, as_levels, kde_of
from ._pickling import Versioned
from ._types import (
    ArrayLike,
    Auto,
    FloatArray,
    GridMethod,
    Limits,
    Name,
    Number,
    Value,
    Values,
    Whole,
)

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

#: The parts that a `repr` names.
SHOWN = 6
SUMMARY_LEVELS = np.array([0.025, 0.5, 0.975])


class Estimates(Mapping[Any, KDE], Versioned):
    """The result of `each`: a mapping from each part's name to its `KDE`.

    Attributes
    ----------
    skipped : dict
        The reason why each other part has no estimate.
    by : name or None
        The name of the column that defines the groups.
    """

    def __init__(
        self,
        models: Models,
        types: Mapping[Name, tuple[ColumnType, ...]],
        skipped: dict[Name, str],
        by: Name,
    ) -> None:
        self._models, self._types, self.skipped, self.by = models, types, skipped, by

    def __getitem__(self, name: Name) -> KDE:
        if name in self.skipped:
            raise KeyError(f"{name!r} was skipped: {self.skipped[name]}")
        return kde_of(self._models[name], self._types[name])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    def __repr__(self) -> str:
        names = ", ".join([*map(repr, list(self)[:SHOWN]), *["..."] * (len(self) > SHOWN)])
        lines = [f"Estimates of {counted(len(self), 'part')}: {names}"]
        lines += [f"  Skipped {name!r}: {why}" for name, why in list(self.skipped.items())[:SHOWN]]
        if len(self.skipped) > SHOWN:
            lines.append(f"  and {len(self.skipped) - SHOWN:,} more; see skipped")
        return "\n".join(lines)

    def grid(
        self,
        size: Whole | None = None,
        limits: Limits | None = None,
        *,
        method: GridMethod = "auto",
    ) -> tuple[Values, FloatArray]:
        """Every density on an even grid.

        Parameters
        ----------
        size : int, optional
            The number of points; by default 1,024.
        limits : (low, high), optional
            The first and last point. By default each part has its own.
        method : {"auto", "fft", "exact"}
            As for `KDE.grid`.

        Returns
        -------
        x, y : arrays of shape (parts, size)
            The points and the density, with a row for each part.
        """
        count = DEFAULT_SIZES[1] if size is None else size
        count = as_count(count, "size", 1, MOST_POINTS // len(self))
        ends = (math.nan, math.nan) if limits is None else _as_numbers(limits)

        def of_batch(batch: Batch) -> list[Any]:
            if ends is None or method not in ("auto", "exact"):  # each part then checks them
                return [None] * batch.jobs.size
            return list(zip(*even_grids(batch.knots, batch.starts, count, ends), strict=True))

        def of_model(model: LineModel) -> Any:
            return kde_of(model).grid(count, limits, method=method)

        x, y = zip(*self._models.answers(of_batch, of_model, by_curve=True), strict=True)
        return _stacked(x), np.array(y)

    def ppf(self, q: Number | ArrayLike) -> Values:
        """The quantiles of every part.

        Parameters
        ----------
        q : number or array-like
            Shares from 0 to 1.

        Returns
        -------
        array of shape (parts, ...)
            A row for each part.
        """
        levels = as_levels(q)

        def of_batch(batch: Batch) -> list[Any]:
            found = quantiles(batch.knots, batch.starts, np.nan_to_num(levels.ravel()))
            found[:, np.isnan(levels.ravel())] = np.nan
            return list(found.reshape(-1, *levels.shape))

        return _stacked(self._models.answers(of_batch, lambda model: kde_of(model).ppf(q)))

    def hdr(self, mass: float = 0.95) -> dict[Any, list[tuple[Value, Value]]]:
        """The highest-density region of every part.

        Parameters
        ----------
        mass : float
            The share of the mass that each holds.

        Returns
        -------
        dict
            The intervals of each part, as from `KDE.hdr`.
        """
        mass = as_fraction(mass, "mass")

        def of_batch(batch: Batch) -> list[Any]:
            regions = highest_regions(batch.knots, batch.starts, mass)
            return [found and list(map(tuple, found[0].tolist())) for found in regions]

        regions = self._models.answers(of_batch, lambda model: kde_of(model).hdr(mass))
        return dict(zip(self, regions, strict=True))

    def to_frame(self) -> pandas.DataFrame:
        """A summary with a row for each part, the skipped ones last.

        Returns
        -------
        pandas.DataFrame
            The count, the 2.5%, 50% and 97.5% points, the bandwidth and the transform; and if any
            part was skipped, why.
        """
        import pandas

        fields = "count", "2.5%", "median", "97.5%", "bandwidth", "transform"
        summaries = self._models.answers(_batch_summaries, _summary)
        rows = [dict(zip(fields, summary, strict=True)) for summary in summaries]
        rows += [{"count": 0, "skipped": reason} for reason in self.skipped.values()]
        return pandas.DataFrame(rows, pandas.Index([*self, *self.skipped]))

    def plot(
        self,
        ax: Axes | None = None,
        *,
        kind: Literal["auto", "overlay", "ridgeline", "violin"] = "auto",
        band: bool | float = False,
        log_scale: Auto | bool = "auto",
        **style: object,
    ) -> Axes:
        """Draw every part on one axis.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default the current axes.
        kind : {"auto", "overlay", "ridgeline", "violin"}
            "auto" lays up to five curves over each other, and draws more as a ridgeline. A violin
            also shows the quartiles.
        band, log_scale, **style
            As for `KDE.plot`. A band needs an overlay.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from ._plots.methods import plot_many

        columns = {column.name for types in self._types.values() for column in types}
        name = columns.pop() if len(columns) == 1 else None
        names = name if isinstance(name, str) else None, self.by
        return plot_many(self._models, names, ax, kind, band, log_scale, style)


def _as_numbers(limits: object) -> Interval | None:
    """The limits, if they are two plain numbers in order."""
    low, high = as_pair(limits, "limits")
    if isinstance(low, int | float) and isinstance(high, int | float) and 0 < high - low < math.inf:
        return float(low), float(high)
    return None


def _summary(model: LineModel) -> tuple[object, ...]:
    import pandas

    kde, levels = kde_of(model), SUMMARY_LEVELS
    if model.axis.periodic:  # they are counted from where the circle is emptiest
        cut = wrap(np.array(model.axis.emptiest_turn(model.source)[:1]), model.axis.bounds)
        levels = (levels + model.cdf(cut[:, None])) % 1
    bandwidth = kde.bandwidth
    if isinstance(bandwidth, np.timedelta64):
        bandwidth = pandas.Timedelta(bandwidth)
    return model.count, *kde.ppf(levels), bandwidth, kde.transform


def _batch_summaries(batch: Batch) -> list[tuple[object, ...]]:
    points, summaries = quantiles(batch.knots, batch.starts, SUMMARY_LEVELS).tolist(), []
    for job, own in zip(batch.jobs, points, strict=True):
        transform = best_transform(job, 0.0)
        name = transform and transform.name
        summaries.append((round(job["rows"]), *own, bandwidth_under(transform, job), name))
    return summaries


def _stacked(rows: Collection[Any]) -> Values:
    """Numbers beside times are kept as objects."""
    kinds = {np.asarray(row).dtype.kind for row in rows}
    if len(kinds) == 1:
        return np.array(rows)
    return np.array([list(row) if np.ndim(row) else row for row in rows], object)
