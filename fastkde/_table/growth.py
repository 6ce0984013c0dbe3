"""Grows mixtures on each fold, for as long as held-out rows gain.

tools/tune_stack.py prints the effect of the constants.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from .._engine.compile import Bools, Floats, dot
from .._engine.em import Prior, Room
from .._engine.gaps import redraw
from .._engine.kd_cells import Cells, births, cells_of
from .._engine.lanes import TILE
from .._engine.mixtures import Parts, prepared, relative_floor, tile_logs
from .._engine.rungs import Fold, Plan, climb
from .._engine.threads import Result, run
from .columns import Layout
from .coordinates import Coordinates
from .points import FOLDS, Table

#: Each mixture is also offered with its covariances times these, which gives it heavier tails.
#: Normal scores get less, since their margins have the tails already and corners would swell.
WIDTHS, SCORE_WIDTHS = np.array([1.0, 1.5, 4.0]), np.array([1.0, 1.25, 2.0])
#: A rung is judged by the better of these two blends of its widths.
WIDTH_SHARES = np.array([[0.75, 0.2, 0.05], [0.99, 0.009, 0.001]], np.float32)
#: Each rung has this many times the parts of the last, up to the most.
GROWTH, MOST_PARTS = 1.8, 1000
#: Steps of EM on batches, for the first few parts and then; and lastly on all the points.
FIRST_STEPS, QUICK_STEPS, FULL_STEPS = 16, 12, 2
#: A batch has this many points for each part and dimension, and at least this many tiles.
BATCH_ROWS, FEWEST_TILES = 6, 16
#: In nats a row: what a rung must gain, with up to so many rows. More rows can show less.
LEAST_GAIN, USUAL_ROWS = 0.002, 20_000
#: No ladder stops below this many parts; and from this many, parts are also born on cells.
FEWEST_PARTS, FIRST_BIRTHS = 8, 8
#: In points: what a part keeps of its old self in a step on a batch.
INERTIA = 5.0
#: In rows: what each level gives up to those that a part has not seen.
DISCOUNT = 0.5
#: Rounds of births for the best rung, the steps of EM in each, and how many nats a row behind the
#: best ladder one may be and still get them.
MOST_MENDS, MEND_STEPS, MENDED_WITHIN = 4, 6, 0.01
#: Cells need this many points for each dimension.
FEWEST_FOR_CELLS = 50
#: Correlations are shrunk in full with up to this many rows for each dimension, and then fade.
SCARCE_ROWS = 30
#: With this many rows for each dimension, columns that seem collinear are.
SURE_ROWS = 8
#: In squared robust sds: no part is thinner than this along an axis.
FLOOR = 1e-12
#: The log density of a point so far from every part that single precision overflows.
LEAST_LOG = -1e30
#: With more dimensions, no part is born on a cell.
MOST_CELL_DIMENSIONS = 20
#: Rounds of filling missing cells and fitting a single normal to them.
FIRST_FILLINGS = 8
#: From this many multiplications in a step of EM, folds are worth a thread each.
THREADED_WORK = 1 << 20


class Rung(NamedTuple):
    """The mixture of each fold, and the held-out points' log density under each width.

    `score` is their mean, less the `price` that so many rungs must repay.
    """

    mixtures: list[Parts]
    held_logs: Floats
    score: float
    price: float

    @property
    def size(self) -> int:
        return self.mixtures[0].weights.size


def fineness(table: Table) -> float:
    """How much smaller a gain these rows can show than the usual number can."""
    return math.sqrt(min(USUAL_ROWS / table.evidence, 1))


def _rows_per_part(dimensions: int) -> float:
    """Fewer leave a part's covariance all but unknown."""
    return max(2, 2 * dimensions, dimensions**2 / 10)


def standard_part(layout: Layout) -> Parts:
    dimensions, levels = len(layout.numeric), np.append(layout.shares, 1)
    return Parts(np.ones(1), np.zeros((1, dimensions)), np.eye(dimensions)[None], levels[None])


@cache
def _noise(dimensions: int) -> Floats:
    return np.random.default_rng(0).normal(size=(FOLDS, 127, dimensions + 31))


class Ladder:
    """Mixtures of growing size. `strengths` say how hard those of each fold are shrunk.

    With more `sharing`, they are shrunk harder to one shape, but no harder to independence.
    """

    def __init__(
        self, table: Table, space: Coordinates, strengths: list[float], sharing: float = 1.0
    ) -> None:
        self.table, self.space = table, space
        self.rungs: list[Rung] = []
        folds, dimensions = space.folds, len(space.scales)
        self._tiles = space.tiles
        if table.gappy:  # it will fill them in its own way
            self._tiles = self._tiles._replace(values=self._tiles.values.copy())
        weights: Floats = folds.padded(space.weights.astype(space.dtype))
        self._folds = [self._fold(weights, *folds.bounds[f : f + 2]) for f in range(folds.count)]
        priors = [self._prior(strength, sharing) for strength in strengths]
        self._priors = [priors[f % len(priors)] for f in range(folds.count)]
        self._no_parts = standard_part(table.layout).take(slice(0))
        self._cells: dict[int, Cells] = {}
        self.most_parts = min(max(weights.sum() / _rows_per_part(dimensions), 2), MOST_PARTS)
        self._least_gain = LEAST_GAIN * fineness(table)
        self.extra_rungs, self.was_mended = 0, False
        self._held_shares = table.weights[: folds.held] / table.weights[: folds.held].sum()
        self._mean_log_slope = dot(self._held_shares, np.maximum(space.log_slopes, -1e3))
        self._floor: float | None = None

    def _fold(self, weights: Floats, first: int, stop: int) -> Fold:
        own = weights.copy()
        own[first * TILE : stop * TILE] = 0
        return Fold(self._tiles, own, float(own.sum()) or 1.0, first, stop)

    def _prior(self, strength: float, sharing: float) -> Prior:
        layout, dimensions = self.table.layout, len(self.space.scales)
        per_row = self.table.weights.sum() / self.table.evidence
        scarcity = min(SCARCE_ROWS * dimensions / self.table.evidence, 1) ** 2
        # Collinear columns stay so, unless the rows are so few that they may only seem so.
        shrinks = self.space.dtype is np.float32 or self.table.evidence < SURE_ROWS * dimensions
        return Prior(
            shape_rows=sharing * strength * (dimensions + 2),
            diagonal_rows=strength * (dimensions + 2) * scarcity * shrinks,
            discount=DISCOUNT * per_row,
            relative_floor=max(relative_floor(self.space.dtype), 1e-13),
            floors=np.full(dimensions, FLOOR),
            shares=layout.shares,
            starts=layout.starts,
        )

    @property
    def next_size(self) -> int:
        return min(math.ceil(GROWTH * self.rungs[-1].size), MOST_PARTS) if self.rungs else 1

    @property
    def work(self) -> int:
        columns = len(self.space.scales) + 3 * len(self.space.codes)
        return self.next_size * self.table.weights.size * (columns + 2) ** 2 // 16

    def _births(self, rung: Rung, most: int) -> list[Parts]:
        """For each fold, parts for the cells in which its own points surely exceed its mixture."""
        space, dimensions = self.space, len(self.space.scales)
        if (
            not 0 < dimensions <= MOST_CELL_DIMENSIONS
            or space.weights.size < FEWEST_FOR_CELLS * dimensions
        ):
            return [self._no_parts] * len(self._folds)
        price = (dimensions + 1) * (dimensions + 2) / 2 + math.log(space.weights.size)
        tree, levels = space.tree, np.append(self.table.layout.shares, 1)

        def propose(f: int) -> Parts:
            weights = self._folds[f].weights
            if f not in self._cells:
                self._cells[f] = cells_of(tree[0], weights, *tree[1:])
            logs = (
                tile_logs(prepared(rung.mixtures[f], space.dtype), self._tiles) - space.level_logs
            )
            return births(self._cells[f], weights, logs, price, most, levels)

        if not (first := propose(0)).weights.size:  # as is usual; the other folds would add little
            return [first] * len(self._folds)
        return self._each_fold(lambda f: propose(f) if f else first)

    def _each_fold(self, function: Callable[[int], Result]) -> list[Result]:
        return run(
            function,
            range(len(self._folds)),
            1 if self.work < THREADED_WORK else self.table.workers,
        )

    def climb(self) -> None:
        """Add a rung above the last, by births and splits."""
        count, none = self.next_size, [self._no_parts] * len(self._folds)
        if not self.rungs:
            lower = [standard_part(self.table.layout)] * len(self._folds)
            for _ in range(FIRST_FILLINGS if self.table.gappy else 1):
                rung = self._rung(
                    lower, none, 1, Plan(0, 0.0, 0, 1 + (self.space.dtype is np.float32))
                )
                lower = rung.mixtures
            self.rungs.append(rung)
            return
        last, columns = self.rungs[-1], len(self.space.scales) + len(self.space.codes)
        newborn = (
            self._births(last, 3 * (count - last.size) // 4) if last.size >= FIRST_BIRTHS else none
        )
        batch = max(
            min(BATCH_ROWS * count * (columns + 2) // TILE, len(self._tiles.values) // 3),
            FEWEST_TILES,
        )
        plan = Plan(
            batch, INERTIA, FIRST_STEPS if count < FEWEST_PARTS else QUICK_STEPS, FULL_STEPS
        )
        self.rungs.append(self._rung(last.mixtures, newborn, count, plan))

    def by_level(self, span: slice, linked: Bools) -> Rung:
        """A part for each level of a category. Splits seldom find these among few rows.

        Only the `linked` levels of the other categories get chances of their own in each part.
        """
        count, none = span.stop - span.start, [self._no_parts] * len(self._folds)
        mixtures = [parts.take(np.zeros(count, np.int64)) for parts in self.rungs[0].mixtures]
        shares = np.append(self.table.layout.shares, 1)
        for steps in (1, 0):
            for parts in mixtures:
                parts.levels[:, ~linked] = shares[~linked]
                parts.weights[:], parts.levels[:, span] = shares[span], np.eye(count)
            rung = self._rung(mixtures, none, count, Plan(0, 0.0, 0, steps))
            mixtures = rung.mixtures
        return rung

    def mend(self) -> None:
        """Add only births to the best rung, for as long as they gain."""
        for _ in range(MOST_MENDS):
            best = self.best
            newborn = self._births(best, MOST_PARTS - best.size)
            born = sorted(parts.weights.size for parts in newborn)[(len(newborn) - 1) // 2]
            if not born:
                return
            newborn = [parts.take(slice(born)) for parts in newborn]
            rung = self._rung(
                best.mixtures, newborn, best.size + born, Plan(0, 0.0, 0, MEND_STEPS), best.price
            )
            self.rungs.append(rung)
            if rung.score < best.score + self._least_gain / 2:
                return
            self.was_mended |= rung.score > best.score + 2 * self._least_gain

    def _rung(
        self,
        lower: list[Parts],
        newborn: list[Parts],
        count: int,
        plan: Plan,
        price: float | None = None,
    ) -> Rung:
        space, dimensions, levels = self.space, len(self.space.scales), self.table.layout.unseen + 1
        shapes = (count,), (count, dimensions), (count, dimensions, dimensions), (count, levels)
        mixtures = list(map(Parts, *(np.empty((len(lower), *shape)) for shape in shapes)))
        logs = np.empty((space.widths.size, self._folds[-1].stop * TILE), space.dtype)
        shared = Room.of(count, self._tiles, levels) if self.work < THREADED_WORK else None

        def fit(f: int) -> None:
            room = shared or Room.of(count, self._tiles, levels)
            given = self._folds[f], lower[f], newborn[f], mixtures[f], self._priors[f], plan
            climb(*given, _noise(dimensions)[f], room, space.widths, logs)

        self._each_fold(fit)
        if self.table.gappy and dimensions:
            self._fill_gaps(mixtures, logs)
        held_logs = logs.take(space.folds.lanes[: space.folds.held], axis=1)
        np.fmax(held_logs, LEAST_LOG, out=held_logs)
        price = self._least_gain * len(self.rungs) if price is None else price
        return Rung(mixtures, held_logs, self._mean_log(held_logs) - price, price)

    def _fill_gaps(self, mixtures: list[Parts], logs: Floats) -> None:
        """Each fold's mixture fills the points that it has not seen."""
        space, dimensions = self.space, len(self.space.scales)
        rng = np.random.default_rng(len(self.rungs))
        for parts, start, stop in zip(
            mixtures, space.folds.starts, space.folds.starts[1:], strict=False
        ):
            points = start + np.flatnonzero(space.gaps[:, start:stop].any(axis=0))
            noise = np.column_stack(
                [rng.normal(size=(points.size, dimensions)), rng.random(points.size)]
            )
            gaps, ready = np.ascontiguousarray(space.gaps[:, points].T), prepared(parts)
            scratch = np.empty(dimensions + 1, np.int64), np.zeros((4, dimensions + 1, dimensions))
            terms = np.empty((3, parts.weights.size))
            redraw(
                self._tiles,
                space.folds.lanes[points],
                gaps,
                ready,
                noise,
                space.widths,
                *scratch,
                terms,
                logs,
            )

    def _mean_log(self, logs: Floats) -> float:
        top = logs.max(axis=0)
        blend = top + np.log(
            np.einsum("bj,jn->bn", WIDTH_SHARES, np.exp(np.maximum(logs - top, -60)))
        )
        if self._floor is None:  # a stray row must not decide: the stack has other members for it
            middle = np.sort(top[:255])[min(top.size, 255) // 2]
            self._floor = float(middle) - 20 - 3 * len(self.table.layout.columns)
        mean = np.einsum("bn,n->b", np.fmax(blend, self._floor), self._held_shares).max()
        return float(mean) + self._mean_log_slope

    @property
    def best(self) -> Rung:
        return max(self.rungs, key=lambda rung: rung.score)

    def is_spent(self, rival: float) -> bool:
        """Whether it has stopped gaining, or could not soon reach a rival's score."""
        last, size = self.rungs[-1], self.rungs[-1].size
        if size >= self.most_parts:
            return True
        if size < FEWEST_PARTS:
            return False
        gain = last.score - max(rung.score for rung in self.rungs[:-1])
        return gain < 0 or last.score + 3 * gain < rival


def grow(ladders: list[Ladder], extra_rungs: int) -> None:
    """Climb side by side, so that a ladder which falls far behind can stop. Then add more rungs."""
    climbing, workers = ladders, ladders[0].table.workers
    while climbing:
        _each_ladder(Ladder.climb, climbing, workers)
        rival = max(ladder.best.score for ladder in ladders)
        climbing = [ladder for ladder in climbing if not ladder.is_spent(rival)]
    mended = [ladder for ladder in ladders if ladder.best.score > rival - MENDED_WITHIN]
    for ladder in ladders if extra_rungs else ():
        while ladder.extra_rungs < extra_rungs and ladder.rungs[-1].size < ladder.most_parts:
            ladder.climb()
            ladder.extra_rungs += 1
    _each_ladder(Ladder.mend, [] if extra_rungs else mended, workers)


def _each_ladder(
    step: Callable[[Ladder], None], ladders: list[Ladder], workers: int | None
) -> None:
    """Light ladders take a thread each; a heavy one shares its folds among them all."""
    works = [ladder.work for ladder in ladders]
    light = works and min(works) > THREADED_WORK // 32 and max(works) < THREADED_WORK
    run(step, ladders, workers if light else 1)
