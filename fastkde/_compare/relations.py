"""Which pairs of columns are related differently in two tables.

Each column is cut into classes, and each run of classes splits the rows in two. Two such splits
make a 2 x 2 table in each sample, whose odds ratios are compared. Bonferroni's inequality allows
for all the tests.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from .._engine.compile import Floats, Ints, frozen
from .._engine.threads import run
from .._engine.two_samples import count_pairs, interaction_deviances

#: The pooled shares at which a column is cut; and the commonest labels that get a class each.
LEVELS, MOST_LABELS = np.array([1 / 32, *np.arange(1, 8) / 8, 31 / 32]), 12
#: The weight of a split at the median, over that of another. It sees a changed correlation best.
CENTRAL = 6.0
#: From this many rows, pairs are worth a thread each.
THREADED_ROWS = 100_000
#: The last class is for missing cells.
CLASSES = max(LEVELS.size + 1, MOST_LABELS + 1) + 1
MISSING = CLASSES - 1


class Splits(NamedTuple):
    """Runs of classes, each with a weight. Those below `classes` hold values."""

    starts: Ints
    stops: Ints
    log_weights: Floats
    classes: int
    ordered: bool

    @property
    def members(self) -> Floats:
        """The classes inside each run, and those outside it. A gap is outside no run of values."""
        classes = np.arange(CLASSES)
        inside = (classes >= self.starts[:, None]) & (classes < self.stops[:, None])
        return np.array([inside, ~inside & (classes != MISSING)], np.float64)

    def sides(self, split: int) -> list[tuple[int, int]]:
        """Its run; and the rest of the values, if they make a run too."""
        start, stop = int(self.starts[split]), int(self.stops[split])
        if start == 0 and stop < self.classes and (self.ordered or self.classes == 2):
            return [(start, stop), (stop, self.classes)]
        return [(start, stop)]


def splits_of(shares: Floats, ordered: bool, gappy: bool) -> Splits:
    """`shares` are those of the classes that hold values."""
    count, runs = shares.size, {}
    if ordered and count > 1:
        runs = {(0, stop): 1.0 for stop in range(1, count)}
        runs[0, int(abs(shares.cumsum()[:-1] - 0.5).argmin()) + 1] = CENTRAL
        for length in (1, 2, 4):
            starts = range(1, count - length, max(length // 2, 1))
            runs |= {(start, start + length): 0.5 for start in starts}
    elif count > 1:
        runs = {
            (start, start + 1): 1.0 for start in range(1 if count == 2 else min(count, MOST_LABELS))
        }
    if gappy:
        runs[MISSING, CLASSES] = CENTRAL / 2
    (starts, stops), weights = np.reshape([*runs], (-1, 2)).T, np.array([*runs.values()])
    return Splits(starts, stops, np.log(weights / (weights.sum() or 1)), count, ordered)


class Classed(NamedTuple):
    """A column's class in each row of each table."""

    classes: Sequence[Ints]
    splits: Splits

    def without_gaps(self) -> "Classed":
        """Rows with a missing cell are left out of each pair."""
        starts, stops, log_weights, count, ordered = self.splits
        kept = starts != MISSING
        return Classed(
            self.classes, Splits(starts[kept], stops[kept], log_weights[kept], count, ordered)
        )


class Weights(NamedTuple):
    """The weight and the squared weight of the observations in each row; empty if all are 1."""

    sums: Floats
    squares: Floats


class Relation(NamedTuple):
    """The surest change in a pair: a run of each column's classes, and the shares in both."""

    columns: tuple[int, int]
    runs: tuple[tuple[int, int], tuple[int, int]]
    shares: tuple[float, float]
    #: For each column, each table's share of the rows in its run that are in the other run too.
    given: Floats
    pvalue: float


def _quadrants(tables: Floats, first: Floats, second: Floats) -> Floats:
    """For each two splits: the sums in both runs, in neither, and in just one or the other."""
    inside, outside = first[0] @ tables, first[1] @ tables
    sums = inside @ second[0].T, outside @ second[1].T, inside @ second[1].T, outside @ second[0].T
    return np.stack(sums, axis=-1)


def _relation(
    columns: Sequence[Classed], weights: Sequence[Weights], sizes: Floats, i: int, j: int
) -> Relation:
    """Its p-value allows for the splits of this pair alone."""
    first, second, tables = columns[i], columns[j], np.zeros((2, 2, CLASSES, CLASSES))
    for sample, own in enumerate(weights):
        count_pairs(first.classes[sample], second.classes[sample], *own, tables[sample])
    quadrants = _quadrants(tables, first.splits.members, second.splits.members)
    # The tables come in an order of their own, so that the result is the same either way round.
    (a, b), squares = sorted(quadrants[:, 0], key=np.ndarray.tobytes), quadrants[:, 1]
    cells = np.concatenate([a[..., :2], b[..., 2:], a[..., 2:], b[..., :2]], axis=-1)
    deviances = np.empty(a.shape[:2])
    interaction_deviances(frozen(cells.reshape(-1, 8)), deviances.ravel())
    # A log odds ratio has the variance sum(1 / count), or with weights sum(squares / weight ** 2).
    steadied = quadrants[:, 0] + 1
    deviances *= (1 / steadied).sum(axis=(0, 3)) / ((squares + 1) / steadied**2).sum(axis=(0, 3))
    logs = math.log(2) + log_ndtr(-np.sqrt(deviances))
    logs -= first.splits.log_weights[:, None] + second.splits.log_weights
    row, column = np.unravel_index(logs.argmin(), logs.shape)
    options = [
        ((one, other), tables[:, 0, slice(*one), slice(*other)].sum(axis=(1, 2)) / sizes)
        for one in first.splits.sides(int(row))
        for other in second.splits.sides(int(column))
    ]
    runs, shares = max(options, key=lambda option: _plainness(option[1]))
    within = tables[:, 0, slice(*runs[0])], tables[:, 0, :, slice(*runs[1])]
    given = shares * sizes / np.maximum([own.sum(axis=(1, 2)) for own in within], 1e-300)
    return Relation((i, j), runs, tuple(shares.tolist()), given, math.exp(logs.min()))


def _plainness(shares: Floats) -> tuple[bool, float]:
    """Where rows were gained says more than where they were lost."""
    return shares[0] > shares[1], abs(math.sqrt(shares[0]) - math.sqrt(shares[1]))


def relations(
    columns: Sequence[Classed], weights: Sequence[Weights], workers: int | None
) -> Iterator[Relation]:
    """One for each pair that can differ. A table's weights add up to the rows that it is worth."""
    varied = [i for i, column in enumerate(columns) if column.splits.starts.size]
    pairs = list(itertools.combinations(varied, 2))
    sizes = np.array(
        [own.sums.sum() or rows.size for own, rows in zip(weights, columns[0].classes, strict=True)]
    )
    threads = workers if columns[0].classes[0].size > THREADED_ROWS else 1
    for found in run(lambda pair: _relation(columns, weights, sizes, *pair), pairs, threads):
        yield found._replace(pvalue=found.pvalue * len(pairs))
