"""A table cut into its modes, in internal units."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from .._data.matrix import Matrix
from .._data.options import counted
from .._data.source import Rows
from .._density.settings import DEFAULTS
from .._density.transforms import Log
from .._engine.compile import ABSENT, Floats, Ints, frozen
from .._engine.mixtures import Parts, joined, log_densities, no_codes, prepared
from .._engine.threads import chunks, run
from .._table.columns import Layout, Levels, Numeric
from .._table.coordinates import Coordinates, Folds
from .._table.describe import describe_column
from .._table.growth import WIDTHS, Ladder, grow
from .._table.points import Table, table_of
from .._table.scales import Own
from .._types import Auto
from .partition import CANDIDATE_PVALUE, LEAST_PVALUE, LOCATION_ERRORS
from .passes import Half, Massif
from .ruler import SKEW_LEVELS, Ruler, Scale, strongly_skewed
from .summits import Terrain

MOST_COLUMNS = 20
#: Each half of the rows must be able to fit a normal.
FEWEST_ROWS = 10
#: Points that have been spread over their intervals need nothing more.
AS_THEY_ARE = DEFAULTS._replace(bounds=None, transform=None, atoms=None, discrete=False)
#: In rows for each dimension: how hard each part is shrunk to the pooled shape.
STRENGTH = 0.1
#: Peaks are placed with the covariances times this, so that no chance ripple draws them aside.
BLUR = 2.0
#: The points that are kept for a plot.
SHOWN_POINTS = 8192


class Peak(NamedTuple):
    """Where a mode peaks and may peak, and the density there."""

    location: Floats
    uncertainty: Floats
    density: float
    pvalue: float | None


class Chart(NamedTuple):
    """The coordinates in which modes are judged: each column on its ruler, in robust sds."""

    rulers: list[Ruler]
    centres: Floats
    spreads: Floats

    def forward(self, rows: Floats) -> Floats:
        """As columns. A value below the edge of a log scale lies far out."""
        with np.errstate(all="ignore"):
            ruled = np.array(
                [ruler.forward(x) for ruler, x in zip(self.rulers, rows.T, strict=True)]
            )
            t = (ruled - self.centres[:, None]) / self.spreads[:, None]
        return np.fmin(np.fmax(t, -1e50), 1e50)

    def inverse(self, points: Floats) -> Floats:
        ruled = (self.centres + self.spreads * points).T
        return np.transpose([ruler.inverse(t) for ruler, t in zip(self.rulers, ruled, strict=True)])

    def log_slope(self, row: Floats) -> float:
        logs = [ruler.forward(x) for ruler, x in zip(self.rulers, row, strict=True) if ruler.log]
        return -float(np.sum(logs) + np.log(self.spreads).sum())


def _check(data: Matrix, scale: Auto | Scale) -> None:
    for i, units in enumerate(data.space.units):
        if scale == "log" and (units.dated or data.lows[i] < units.zero):
            raise ValueError(
                f"scale='log' needs numbers that are not negative, unlike {data.space.label(i)}; "
                "pass scale='auto'"
            )
    if data.effective_size < max(FEWEST_ROWS, data.dimensions + 1):
        raise ValueError(
            f"data has {counted(round(data.effective_size), 'row')} of evidence in "
            f"{data.dimensions} columns; pass at least {FEWEST_ROWS}, and more rows than columns"
        )


def _ruler(data: Matrix, i: int, values: Floats, recorded: Floats, scale: Auto | Scale) -> Ruler:
    """`values` are the `recorded` ones, spread over their intervals."""
    units, low = data.space.units[i], min(values.min(), data.lows[i])
    if scale == "linear" or units.dated or data.lows[i] < units.zero or not np.ptp(recorded):
        return Ruler()
    if scale == "auto" and not strongly_skewed(np.quantile(values, SKEW_LEVELS)):
        return Ruler()
    if data.lows[i] > units.zero and low > units.zero:
        return Ruler(Log(units.zero))
    step = recorded[recorded > units.zero].min() - units.zero
    return Ruler(Log(float(low - step / 2)))


def _charted(data: Matrix, scale: Auto | Scale) -> tuple[Table, Chart]:
    """The table's points on their rulers, in two halves, with every column a coordinate."""
    table, rng = table_of(data, [DEFAULTS] * data.dimensions), np.random.default_rng(0)
    rows, rulers, columns = table.rows.copy(), [], []
    for place, column in enumerate(table.layout.columns):
        i, values = table.places.index(place), rows[:, place]
        if isinstance(column, Levels):
            values += column.spread * rng.uniform(-0.5, 0.5, values.size)
        rulers.append(_ruler(data, i, values, table.recorded[:, place], scale))
        values[:] = rulers[-1].forward(values)
        source = Rows.of(frozen(values), ABSENT, data.space.units[i], data.workers)
        columns.append(cast(Numeric, describe_column(source, AS_THEY_ARE).column))
    scales = [cast(Own, column.own) for column in columns]
    centres, spreads = np.array([(own.centre, own.spread) for own in scales])[table.places].T
    halves = table.folds > table.folds.max() / 2 - 0.25
    charted = replace(table, layout=Layout(columns), rows=rows, folds=halves)
    return charted, Chart([rulers[place] for place in table.places], centres, spreads)


def _mixtures(table: Table) -> tuple[list[Parts], list[Half]]:
    """The mixture that each half is held out from, and those halves, in the data's order."""
    folds, places = Folds(table), table.places
    scales = [column.own for column in table.layout.numeric.values()]
    space = Coordinates(table, folds, "mixtures", scales, WIDTHS)
    ladder = Ladder(table, space, [STRENGTH])
    grow([ladder], 0)
    mixtures = [
        Parts(weights, means[:, places], covariances[:, places][:, :, places], levels[:, :0])
        for weights, means, covariances, levels in ladder.best.mixtures
    ]
    worth = min(table.evidence / table.weights.sum(), 1)
    halves = [
        Half(space.columns[places, start:stop].T, table.weights[start:stop], worth)
        for start, stop in zip(folds.starts, folds.starts[1:], strict=False)
    ]
    return [parts.take(parts.weights > 1e-9) for parts in mixtures], halves


class Populations:
    """Each half of the rows proposes modes to the other. The one with more sure modes serves."""

    def __init__(self, data: Matrix, alpha: float, min_depth: float, scale: Auto | Scale) -> None:
        _check(data, scale)
        self.space, self.workers = data.space, data.workers
        self._extent, self._evidence = (data.lows, data.highs), data.effective_size
        table, self.chart = _charted(data, scale)
        shown = np.argsort(np.random.default_rng(0).random(len(table.rows)) / table.weights)
        self.shown = table.recorded[shown[:SHOWN_POINTS]][:, table.places]
        mixtures, halves = _mixtures(table)
        massifs = [
            Massif(parts, halves[1 - f], halves[f], min_depth) for f, parts in enumerate(mixtures)
        ]
        self._tests = max(sum(massif.tests for massif in massifs), 1)
        self._massif = max(massifs, key=lambda massif: self._merit(massif, alpha))
        self._massif.forget_points()
        both = joined(mixtures)
        both = both._replace(weights=both.weights / len(mixtures))
        self._both = Terrain(both)
        self._blurred = Terrain(both._replace(covariances=BLUR * both.covariances))
        self._alpha, self.groups = alpha, self._massif.groups(alpha / self._tests)

    def _merit(self, massif: Massif, alpha: float) -> tuple[int, float]:
        pvalues = np.array([join.pvalue * self._tests for join in massif.joins])
        return int((pvalues <= alpha).sum()), -pvalues[pvalues > alpha].min(initial=1)

    def leaders_of(self, rows: Floats, groups: Ints) -> Ints:
        """The group whose parts give each finite row the most density."""
        parts, owners = self._massif.terrain.parts, groups[self._massif.owners]
        leaders, found = np.unique(owners), np.zeros(len(rows), np.int64)
        mixtures = [prepared(parts.take(owners == leader)) for leader in leaders]

        def label(some: slice) -> None:
            t = self.chart.forward(rows[some])
            logs = [log_densities(ready, t, no_codes(t.shape[1])) for ready in mixtures]
            found[some] = np.argmax(logs, axis=0)

        if leaders.size > 1:
            run(label, chunks(len(rows), 1 << 12, 1 << 15), self.workers)
        return leaders[found]

    def peak(self, leader: int, groups: Ints) -> Peak:
        """The highest summit of a group, by the mixtures of both halves."""
        summits = self._massif.summits[groups == leader]
        climbed = self._blurred.climbed(summits)
        stayed = self.leaders_of(self.chart.inverse(climbed), groups) == leader
        summits = np.where(stayed[:, None], climbed, summits)
        top = summits[[self._blurred.heights(summits).argmax()]]
        height = self._both.heights(top)[0]
        covariance = np.linalg.inv(self._both.precisions(top)[0])
        # Within r sds of the top, the density falls by r ** 2 / 2 of itself.
        volume = np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
        rows = max(self._evidence * np.exp(height + volume), 1)
        reach = np.sqrt(2 * LOCATION_ERRORS * covariance.diagonal() / np.sqrt(rows))
        low, middle, high = self.chart.inverse(top + np.outer([-1, 0, 1], reach)).clip(
            *self._extent
        )
        density = np.exp(height + self.chart.log_slope(middle))
        return Peak(middle, np.array([low, high]), float(density), self._pvalue(leader, groups))

    def _pvalue(self, leader: int, groups: Ints) -> float | None:
        """That of the pass which parts it from a greater mode; for the greatest, the surest one."""
        kept = {join.lesser: join.pvalue for join in self._massif.joins if join.lesser in groups}
        pvalue = kept.get(leader, min(kept.values(), default=None))
        return None if pvalue is None else max(pvalue * self._tests, LEAST_PVALUE)

    def candidates(self) -> list[tuple[int, Ints]]:
        """The leader of each group that a larger `alpha` would add, and the groups then."""
        return [
            (join.lesser, self._massif.groups(join.pvalue))
            for join in sorted(self._massif.joins, key=lambda join: join.pvalue)
            if self._alpha < join.pvalue * self._tests <= CANDIDATE_PVALUE
        ]
