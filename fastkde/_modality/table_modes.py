"""The modes of a table, in the user's units."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .._data.matrix import Matrix
from .._data.printing import column_text, roughly, share_text
from .._engine.compile import Floats, Ints
from .modes import Mode, Modes
from .populations import Peak, Populations
from .ruler import Scale
from .verdict import MENTIONED_PVALUE, MOST_NAMED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A verdict places a mode by at most this many columns.
MOST_COLUMNS_NAMED = 3


class TableModes(Modes):
    """From the largest to the smallest."""

    def __init__(self, populations: Populations, data: Matrix) -> None:
        self._populations, groups = populations, populations.groups
        owners = populations.leaders_of(data.rows, groups)
        masses = np.bincount(owners, data.weights if data.weights.size else None, groups.size)
        leaders = np.argsort(-masses, kind="stable")[: np.count_nonzero(masses)]
        self._labels = np.zeros(groups.size, np.int64)
        self._labels[leaders] = np.arange(leaders.size)
        peaks = [populations.peak(leader, groups) for leader in leaders]
        self._modes = tuple(
            _record(peak, data, owners == leader)
            for peak, leader in zip(peaks, leaders, strict=True)
        )
        self._candidates = tuple(
            _record(populations.peak(leader, finer), data, members)
            for leader, finer in populations.candidates()
            if (members := populations.leaders_of(data.rows, finer) == leader).any()
        )

    @property
    def candidates(self) -> tuple[Mode, ...]:
        return self._candidates

    @property
    def scale(self) -> Scale:
        return "log" if any(ruler.log for ruler in self._populations.chart.rulers) else "linear"

    @property
    def flat(self) -> bool:
        return False

    def _telling_columns(self) -> Ints:
        """Those in which the modes lie the most sds apart come first."""
        populations = self._populations
        t, labels = populations.chart.forward(populations.shown), self._label(populations.shown)
        within = sum(t[:, labels == k].var(axis=1) * np.sum(labels == k) for k in np.unique(labels))
        total = t.var(axis=1) * t.shape[1]
        return np.argsort(((within + 2e-9) / (total + 1e-9)).round(3), kind="stable")

    def _place(self, mode: Mode, columns: Ints) -> str:
        location, *quartiles = cast(list[tuple[Any, ...]], [mode.location, *mode.quartiles])
        words = []
        for i in np.sort(columns[:MOST_COLUMNS_NAMED]).tolist():
            units = self._populations.space.units[i]
            low, high = (units.point(end[i], "a quartile") for end in quartiles)
            words.append(
                f"{self._name_of(i)} = {roughly(location[i], (high - low) * units.scale / 25)}"
            )
        return ", ".join(words)

    def _name_of(self, i: int) -> str:
        names = self._populations.space.names
        return column_text(names[i] if names else i)

    @property
    def verdict(self) -> str:
        columns, rulers = self._telling_columns(), self._populations.chart.rulers
        if len(self) == 1:
            said = f"One peak, at {self._place(self[0], columns)}; no sure sign of a second mode"
        else:
            places = (
                f"{self._place(mode, columns)} ({share_text(mode.share)})"
                for mode in self[:MOST_NAMED]
            )
            largest = "the largest " * (len(self) > MOST_NAMED)
            said = f"{len(self)} modes, {largest}at {'; '.join(places)}"
        for other in self.candidates[:1]:
            if other.pvalue is not None and other.pvalue <= MENTIONED_PVALUE:
                said += (
                    f"; a possible one at {self._place(other, columns)} (p = {other.pvalue:.2g})"
                )
        logs = [self._name_of(i) for i, ruler in enumerate(rulers) if ruler.log]
        return f"{said}." + f" Judged on the logs of {', '.join(logs)}." * bool(logs)

    def _label(self, rows: Floats) -> Ints:
        leaders = self._populations.leaders_of(rows, self._populations.groups)
        return np.where(np.isnan(rows).any(axis=1), -1, self._labels[leaders])

    def label(self, x: Any) -> Any:
        rows, shape = self._populations.space.inward(x, "x")
        labels = self._label(rows)
        return labels.reshape(shape) if shape else int(labels[0])

    def plot(self, ax: Axes | None = None, *, histogram: bool = False) -> Axes:
        from .._plots.populations import draw_populations

        if histogram:
            raise ValueError("histogram applies only to one column; leave it out")
        populations, axes = self._populations, np.sort(self._telling_columns()[:2]).tolist()
        logs = [populations.chart.rulers[i].log for i in axes]
        space = populations.space.take(axes)
        return draw_populations(
            ax,
            replace(space, names=tuple(map(self._name_of, axes))),
            [log and log.edge for log in logs],
            populations.shown[:, axes],
            self._label(populations.shown),
            populations.space.inward([mode.location for mode in self], "modes")[0][:, axes],
            [mode.share for mode in self],
        )

    def plot_slopes(self, ax: Axes | None = None) -> Axes:
        raise ValueError("plot_slopes needs the modes of one column; call plot for a table")


def _record(peak: Peak, data: Matrix, members: np.ndarray) -> Mode:
    units, weights = data.space.units, data.weights[members] if data.weights.size else None
    figures = []
    for column in data.rows.T:
        values = column[members]
        mean = np.average(values, weights=weights)
        sd = np.sqrt(np.average((values - mean) ** 2, weights=weights))
        quartiles = np.quantile(values, [0.25, 0.5, 0.75], method="inverted_cdf", weights=weights)
        figures.append([values.min(), values.max(), mean, *quartiles, sd])

    def outward(row: Floats) -> tuple[Any, ...]:
        return tuple(own.outward(x) for own, x in zip(units, row.tolist(), strict=True))

    low, high, means, first, median, third, sds = np.transpose(figures)
    # Points were spread over their rounding intervals, so a peak may lie beside the rows.
    location = np.where(first == third, median, peak.location.clip(low, high))
    ends = np.minimum(peak.uncertainty[0], location), np.maximum(peak.uncertainty[1], location)
    return Mode(
        location=outward(location),
        location_interval=(outward(ends[0]), outward(ends[1])),
        density=float(data.space.per_volume(np.array(peak.density))),
        interval=(outward(low), outward(high)),
        share=float(members.sum() if weights is None else weights.sum()) / data.total_weight,
        count=round(data.row_counts[members].sum()),
        mean=outward(means),
        median=outward(median),
        sd=tuple(own.length_outward(sd) for own, sd in zip(units, sds.tolist(), strict=True)),
        quartiles=(outward(first), outward(third)),
        pvalue=peak.pvalue,
        atom=False,
    )
