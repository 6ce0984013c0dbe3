"""The most likely mixture of each size, by the births, splits and EM of the default estimate.

EM reaches only the optimum nearest its start, so each size tries several ways to grow the last.
"""

import math
from collections.abc import Iterator

import numpy as np

from .._engine import em, rungs
from .._engine.compile import Floats, entry_point
from .._engine.em import Prior, Room
from .._engine.kd_cells import births, cells_of, grow_tree
from .._engine.mixtures import Parts, Tiles, no_codes, prepared, tile_logs, tiled
from .._engine.rungs import Fold, Plan
from .._engine.threads import chunks, run

#: A component on too few rows has an unbounded likelihood; it must gain this much to be believed.
DEGENERATE_PENALTY = 30.0
#: Steps that rank the starts; and the most for the best of them, in one dimension and in more.
TRIAL_STEPS, FINAL_STEPS = 20, (3000, 300)
#: The heaviest components that are each tried for a split.
MOST_SPLIT = 8

expect, maximise, split = entry_point(em.expect), entry_point(em.maximise), entry_point(em.split)
add_parts, improve = entry_point(rungs.add_parts), entry_point(rungs.improve)


def parameter_count(count: int, dimensions: int, one_shape: bool) -> int:
    shape = dimensions * (dimensions + 1) // 2 - 1
    return count * (2 + dimensions) + shape * (1 if one_shape else count) - 1


class Likelihood:
    """That of weighted rows, with variances of at least these `floors`."""

    def __init__(self, rows: Floats, weights: Floats, floors: Floats, workers: int | None) -> None:
        self.dimensions, self.size, self.workers = rows.shape[1], float(weights.sum()), workers
        self.tiles = Tiles(tiled(rows.T, np.float64), tiled(no_codes(len(rows)), np.int32))
        self.weights = tiled(weights[None], np.float64).ravel()
        self.prior = Prior(0.0, 0.0, 0.0, 1e-13, floors, np.empty(0), np.zeros(1, np.int64))

    def of(self, parts: Parts) -> float:
        return float(
            np.einsum("n,n", tile_logs(prepared(parts), self.tiles, self.workers), self.weights)
        )

    def step(self, parts: Parts) -> None:
        """One step of EM, with the rows shared among threads."""

        def sums(some: slice) -> Room:
            room, own = Room.of(parts.weights.size, self.tiles, 0), parts.take(slice(None))
            expect(
                self.tiles, self.weights, some.start, some.stop - some.start, own, self.prior, room
            )
            return room

        first, *others = run(sums, chunks(len(self.tiles.values), 1 << 8, 1 << 11), self.workers)
        first.moments[:] += sum(room.moments for room in others)
        maximise(self.size, 0.0, self.prior, parts, first)


class Search(Likelihood):
    """With `one_shape`, the covariances differ only in size."""

    def __init__(
        self, rows: Floats, weights: Floats, floors: Floats, one_shape: bool = False
    ) -> None:
        super().__init__(rows, weights, floors, 1)
        self.rows, self.one_shape = rows, one_shape
        self.prior = self.prior._replace(shape_rows=1e12 * one_shape)
        self.count, self._rng = len(rows), np.random.default_rng(0)
        self._sds = np.sqrt(
            np.cov(rows.T, aweights=weights, ddof=0).reshape(self.dimensions, -1).diagonal()
            + floors
        )
        shuffled = self._rng.permutation(len(rows))
        depth = max(int(math.log2(len(rows) / (2 * self.dimensions))), 1)
        _, order, spans = grow_tree(rows[shuffled] / self._sds, depth)
        self._cells = cells = cells_of(
            np.array(rows, order="C"), self.weights, shuffled[order].astype(np.uint32), spans
        )
        self._fold = Fold(self.tiles, self.weights, self.size, 0, 0)
        root = cells.means[1:2], cells.covariances[1:2] + np.diag(floors)
        self._single = Parts(np.ones(1), *root, np.empty((1, 0)))

    def with_one_shape(self) -> "Search":
        return Search(self.rows, self.weights[: self.count], self.prior.floors, True)

    def _noise(self, *shape: int) -> Floats:
        """Directions in which no column counts for more because of its units."""
        return self._rng.normal(size=(*shape, self.dimensions)) / self._sds

    def _starts(self, smaller: Parts, count: int) -> Iterator[Parts]:
        lower, added = smaller.weights.size, count - smaller.weights.size
        places, logs = np.arange(count) % lower, tile_logs(prepared(smaller), self.tiles)
        for most in {added, added // 2}:
            newborn, parts = (
                births(self._cells, self.weights, logs, 0.0, most, np.empty(0)),
                smaller.take(places),
            )
            add_parts(
                smaller, newborn, parts, self.prior, self._noise(count), np.empty(self.dimensions)
            )
            yield parts
        for k in np.argsort(-smaller.weights)[: MOST_SPLIT * (added == 1)].tolist():
            # Along a long axis; and in any direction, which parts clusters that lie side by side.
            whitener = prepared(smaller.take(np.s_[k : k + 1])).maps[0, :, 1:]
            ways = [
                self._noise(),
                *self._rng.normal(size=(2 * (self.dimensions > 1), self.dimensions)) @ whitener,
            ]
            for way in ways:
                parts = smaller.take(places)
                split(parts, k, lower, self.prior, way, np.empty(self.dimensions))
                yield parts
            if self.dimensions == 1:  # or one within the other
                parts = smaller.take(np.append(places[:-1], k))
                parts.weights[[k, -1]] /= 2
                parts.covariances[[k, -1]] *= np.reshape([0.3, 1.7], (2, 1, 1))
                yield parts

    def _improved(self, parts: Parts, steps: int) -> tuple[float, Parts]:
        tolerance = 1e-4 if self.dimensions == 1 else 1e-6 * self.size
        room, loglik = Room.of(parts.weights.size, self.tiles, 0), -math.inf
        for _ in range(0, steps, TRIAL_STEPS):
            improve(self._fold, parts, self.prior, Plan(0, 0.0, 0, min(steps, TRIAL_STEPS)), room)
            before, loglik = loglik, self.of(parts)
            if loglik - before < TRIAL_STEPS * tolerance:
                break
        too_few = np.count_nonzero(
            parts.weights * self.size < (1 if self.one_shape else self.dimensions) + 1.5
        )
        return loglik - DEGENERATE_PENALTY * self.dimensions * too_few * (
            parts.weights.size > 1
        ), parts

    def best(self, count: int, smaller: Parts | None) -> tuple[float, Parts]:
        """The score and components of the best mixture found, given the best with fewer."""
        if smaller is None:
            return self._improved(self._single.take(slice(None)), 2)
        trials = [self._improved(start, TRIAL_STEPS) for start in self._starts(smaller, count)]
        trials.sort(key=lambda trial: -trial[0])
        steps = FINAL_STEPS[self.dimensions > 1]
        finals = [
            self._improved(parts, steps) for _, parts in trials[: 4 if self.size < 2000 else 1]
        ]
        return max(finals, key=lambda final: final[0])
