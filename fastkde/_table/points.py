"""The weighted points on which mixtures are fitted, and which stand for every row of a table.

Few rows are their own points. Many are counted in a tree of cells; one row drawn from each cell
then carries the weight of them all. Nothing depends on the order of the rows or of the columns.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .._data.matrix import Matrix
from .._density.settings import Options
from .._engine import strata
from .._engine.compile import ABSENT, Floats, Index, Ints, dot, frozen
from .._engine.kd_cells import DESCENDING, Tree, grow_tree, mark_leaves
from .._engine.threads import chunks, for_each, run
from .columns import Column, Layout, Levels, Numeric
from .describe import Described, describe_column, presence

FOLDS = 5
#: The fewest points that stand for many rows, in two dimensions and in more; and the most.
FEWEST_POINTS, MOST_POINTS = (1 << 13, 1 << 15), 1 << 18
#: Rows are their own points up to this many times the fewest. Many get a point for each so many.
OWN_POINTS, ROWS_PER_POINT = 3, (32, 16)
#: With fewer effective rows than this, cells are of no use.
FEWEST_SPREAD = 16
#: Rows that shape the tree, for each of its leaves.
ROWS_PER_LEAF = 4
#: The rows that are made up from a sketch's cells.
SKETCH_ROWS = 1 << 20
#: Copies of a row that hold a larger share than this are a point mass.
POINT_MASS = 0.01
#: In the coordinates of the tree, missing cells lie here, beyond nearly all values.
GAP_PLACE = 8.0


@dataclass(frozen=True)
class Table:
    """`rows` are the `recorded` ones, spread over their rounding intervals. Both come fold by fold.

    Column i of the data is column `places[i]` here. Each of the `gappy` ones also has a flag, after
    all the others, for where it has a value. The points stand for `evidence` independent rows.
    """

    layout: Layout
    places: list[int]
    gappy: tuple[int, ...]
    recorded: Floats
    rows: Floats
    weights: Floats
    folds: Ints
    evidence: float
    stratified: bool
    workers: int | None
    #: Whether the columns were described from just these rows.
    own_margins: bool = True

    def take(self, index: Index) -> Self:
        arrays = {
            name: getattr(self, name)[index] for name in ("recorded", "rows", "weights", "folds")
        }
        evidence = self.evidence * arrays["weights"].sum() / self.weights.sum()
        return replace(self, **arrays, evidence=evidence, own_margins=False)

    def without(self, column: int) -> Self:
        """For a table with no gaps."""
        place = self.places[column]
        kept = [i for i in range(len(self.places)) if i != place]
        return replace(
            self,
            layout=Layout([self.layout.columns[i] for i in kept]),
            places=[i - (i > place) for i in self.places if i != place],
            recorded=self.recorded[:, kept],
            rows=self.rows[:, kept],
        )


class Sample(NamedTuple):
    """Rows with a key each that passes for a random number."""

    rows: Floats
    weights: Floats
    keys: Ints
    folds: Ints


def table_of(data: Matrix, options: list[Options], finer: int = 1) -> Table:
    """Many rows get `finer` times the usual number of points."""
    if data.cell_errors is not None:  # a sketch's points lie on a lattice that the rows do not
        made_up = data.picked(data.rows[:, 0], SKETCH_ROWS)[0]
        data = data.with_rows(made_up.clip(data.lows, data.highs), ABSENT)

    def describe(i: int) -> Described:
        return describe_column(data.column(i), options[i])

    axes = range(data.dimensions)
    described = for_each(describe, axes, data.size * data.dimensions, data.workers)
    order = np.array(sorted(axes, key=lambda i: described[i].rank))
    columns = [described[i].column for i in order]
    hashes = strata.Hasher(order, *np.array([own.ruler for own in described]).T.copy())
    is_wide = sum(not isinstance(column, Levels) for column in columns) > 2
    fewest = FEWEST_POINTS[is_wide]
    stratified = data.count > OWN_POINTS * fewest
    if stratified:
        points = min(finer * max(data.count / ROWS_PER_POINT[is_wide], fewest), MOST_POINTS)
        sample = _from_cells(data, hashes, columns, round(math.log2(points / 2)))
    elif data.size > 4 * data.count > 4 * FEWEST_SPREAD:  # a chain: as many points as it is worth
        sample = _from_cells(data, hashes, columns, math.ceil(math.log2(data.count / 2)))
        sample = sample._replace(folds=np.argsort(sample.keys) % FOLDS)
    else:
        sample = _every_row(data, hashes, columns)
    shuffled = np.argsort(
        sample.folds.astype(np.uint64) << np.uint64(61) | sample.keys >> np.uint64(3)
    )
    recorded, keys = sample.rows.take(shuffled, axis=0)[:, order], sample.keys[shuffled]
    weights = sample.weights[shuffled] / sample.weights.max()
    weights *= weights.size / weights.sum() if stratified else weights.sum() / dot(weights, weights)
    rows = recorded.copy()
    for place, i in enumerate(order):
        rows[:, place] = _spread(described[i], recorded[:, place], keys, place)
    places = np.argsort(order).tolist()
    gappy = tuple(sorted(data.gappy, key=places.__getitem__))
    if gappy:
        flags = ~np.isnan(recorded[:, [places[i] for i in gappy]])
        shares = (np.einsum("n,nc->c", weights, flags) + 0.5) / (weights.sum() + 1)
        columns += map(presence, shares.tolist())
        recorded, rows = np.hstack([recorded, flags]), np.hstack([rows, flags])
    evidence = data.effective_size if stratified else float(weights.sum())
    folds = sample.folds[shuffled]
    return Table(
        Layout(columns),
        places,
        gappy,
        recorded,
        rows,
        weights,
        folds,
        evidence,
        stratified,
        data.workers,
    )


def _spread(described: Described, values: Floats, keys: Ints, place: int) -> Floats:
    if described.is_exact:
        return values
    bits = strata.remixed(keys + np.uint64(place)) >> np.uint64(11)
    shares = (bits.astype(np.int64) + 0.5) * 2.0**-53
    if (present := ~np.isnan(values)).all():
        return described.spread_out(np.ascontiguousarray(values), shares)
    spread = values.copy()
    spread[present] = described.spread_out(values[present], shares[present])
    return spread


def _fewest_split(rows: Floats, columns: list[Column], distinct: int, count: float) -> float:
    """Copies are held out together, unless there are this many, or chance could make them.

    `rows` are some that differ from each other.
    """
    if distinct < 4 * FOLDS or all(isinstance(column, Levels) for column in columns):
        return 2
    shares = (np.unique(column, return_counts=True)[1] / len(rows) for column in rows.T)
    chance = math.prod(max(dot(share, share) - 1 / len(rows), 0) + 1 / distinct for share in shares)
    if chance * distinct < 0.1 or chance * distinct**2 < 3:
        return max(POINT_MASS * count, 2 * FOLDS) + 1
    return 2


def _rekeyed(keys: Ints, copies: Ints) -> Ints:
    """A key for each copy. The first keeps its own."""
    numbers = np.arange(copies.sum()) - (copies.cumsum() - copies).repeat(copies)
    keys = keys.repeat(copies)
    return np.where(
        numbers > 0, strata.remixed(strata.remixed(keys) + numbers.astype(np.uint64)), keys
    )


def _every_row(data: Matrix, hashes: strata.Hasher, columns: list[Column]) -> Sample:
    rows, weights = data.rows, data.weights if data.weights.size else np.ones(data.size)
    if data.counts.size:
        rows, weights = data.picked(hashes(rows) * 1.0, data.count)
    keys = hashes(rows)
    ordered = np.sort(keys)
    starts = np.append(True, ordered[1:] != ordered[:-1]).nonzero()[0]
    if starts.size == keys.size > 20 * FOLDS:
        return Sample(rows, weights, keys, keys % np.uint64(FOLDS))
    by_key, copies = np.lexsort((weights, keys)), np.diff(starts, append=keys.size)
    rows, weights = rows[by_key], weights[by_key]
    # A few rows are dealt out, so that no fold is left empty.
    few = starts.size <= 20 * FOLDS
    folds = (np.arange(starts.size, dtype=np.uint64) if few else ordered[starts]) % np.uint64(FOLDS)
    split = copies >= _fewest_split(rows[starts], columns, starts.size, keys.size)
    keys = _rekeyed(ordered[starts], copies)
    folds = np.where(
        split.repeat(copies),
        keys if keys.size > 20 * FOLDS else np.arange(keys.size, dtype=np.uint64),
        folds.repeat(copies),
    )
    return Sample(rows, weights, keys, folds % np.uint64(FOLDS))


def _tree_of(rows: Floats, order: Ints, columns: list[Column], depth: int) -> Tree:
    """Levels are parted first, gaps next, and far values count by their logs."""
    t = np.empty((len(rows), len(order)))
    for place, column in enumerate(columns):
        x = rows[:, order[place]]
        if isinstance(column, Levels):
            t[:, place] = 8.0 * column.values.searchsorted(x)
        else:
            centre, spread = _middle(column)
            t[:, place] = np.nan_to_num(np.arcsinh((x - centre) / spread), nan=GAP_PLACE)
    axes, cuts = grow_tree(t, depth)[0]
    for place, column in enumerate(columns):
        own = axes == place
        if isinstance(column, Levels):
            cuts[own] = column.values.take((cuts[own] // 8).astype(np.int64), mode="clip")
        else:
            centre, spread = _middle(column)
            cuts[own] = centre + spread * np.sinh(cuts[own])
    return Tree(order[axes].astype(np.int32), cuts)


def _middle(column: Numeric) -> tuple[float, float]:
    """Its median and about two sds, before any transform."""
    low, centre, high = column.scores.curve.own_quantiles(np.array([0.16, 0.5, 0.84])).tolist()
    return centre, high - low or 1.0


def _from_cells(data: Matrix, hashes: strata.Hasher, columns: list[Column], depth: int) -> Sample:
    """Each half of the rows, as a coin would choose them, gives its own point for each cell."""
    keys = hashes(data.rows, data.workers)
    least = np.full(ROWS_PER_LEAF << depth, np.iinfo(np.uint64).max, np.uint64)
    places = np.full(least.size, -1)
    strata.fill_slots(keys, least, places)
    distinct = data.rows.take(places[places >= 0], axis=0)
    tree = _tree_of(distinct, hashes.columns, columns, depth)

    def mark(some: slice) -> None:
        mark_leaves(
            frozen(data.rows[some]), tree, depth, np.empty(DESCENDING, np.uint64), keys[some]
        )

    run(mark, chunks(data.size, 1 << 15), data.workers)
    if data.weights.size:
        by_key = np.argsort(keys)
        ordered, weights = keys[by_key], frozen(data.weights[by_key])
        counts = frozen(data.counts[by_key]) if data.counts.size else ABSENT
    else:
        ordered, weights, counts = np.sort(keys), ABSENT, ABSENT
    kinds = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
    copied = kinds < data.count
    fewest = _fewest_split(distinct[:4096], columns, kinds, data.count) if copied else math.inf
    masses, chosen = np.zeros((2, 1 << depth)), np.zeros((2, 1 << depth), np.uint64)
    with np.errstate(over="ignore"):
        strata.choose(ordered, weights, counts, depth, float(fewest), masses, chosen)
    found = np.zeros(chosen.shape, np.int64)
    strata.find_chosen(keys, depth, chosen, found)
    filled = masses > 0
    folds, found, chosen = filled.nonzero()[0], found[filled], chosen[filled]
    # A row with many copies gets many points, so that they can be spread over its interval.
    copies = np.ones(found.size, np.int64)
    if copied:
        starts, stops = (ordered.searchsorted(chosen, side) for side in ("left", "right"))
        totals = np.append(0, counts.cumsum()) if counts.size else None
        same = stops - starts if totals is None else totals[stops] - totals[starts]
        copies = np.maximum(same / data.count * (1 << depth), 1).astype(np.int64)
    keys = _rekeyed(strata.remixed(chosen + folds.astype(np.uint64)), copies)
    rows = data.rows.take(found.repeat(copies), axis=0)
    return Sample(rows, (masses[filled] / copies).repeat(copies), keys, folds.repeat(copies))
