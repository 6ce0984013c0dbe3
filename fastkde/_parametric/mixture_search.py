"""Finds a good Gaussian mixture of each size; EM reaches only the optimum nearest its start."""

import math
from collections.abc import Iterator

import numpy as np

from .._engine.compile import Floats, Ints
from .._engine.mixtures import Parts, Prior, improve, joined, no_codes

#: A component on too few rows has an unbounded likelihood; it must gain this much to be believed.
DEGENERATE_PENALTY = 30.0
#: Steps that rank the starts, and steps for the best of them.
TRIAL_STEPS, FINAL_STEPS = 40, 3000


def parameter_count(count: int, dimensions: int) -> int:
    return count * (1 + dimensions + dimensions * (dimensions + 1) // 2) - 1


class Search:
    """`rows` are sorted if one-dimensional, and `groups` gives the mode that each lies in."""

    def __init__(self, rows: Floats, weights: Floats, floors: Floats, groups: Ints) -> None:
        self.rows, self.weights, self.floors, self.groups = rows, weights, floors, groups
        self.dimensions, self.size, self._columns = rows.shape[1], weights.sum(), rows.T.copy()
        self.prior = Prior(floors, 0.0, np.empty(0), 0.0)

    def _from_labels(self, labels: Ints) -> Parts:
        parts = []
        for label in np.unique(labels):
            members = (labels == label).nonzero()[0]
            columns, weights = self._columns.take(members, axis=1), self.weights[members]
            mean = (columns * weights).sum(axis=1) / weights.sum()
            columns -= mean[:, None]
            covariance = np.einsum("an,bn->ab", columns * weights, columns) / weights.sum()
            parts.append((weights.sum() / self.size, mean, covariance + np.diag(self.floors), ()))
        return Parts(*map(np.array, zip(*parts, strict=True)))

    def _seeded(self, count: int, rng: np.random.Generator) -> Ints:
        """The labels of k-means++ seeds on standardised columns."""
        scaled = self._columns / (self._columns.std(axis=1) + np.sqrt(self.floors))[:, None]
        nearest, labels = np.full(len(self.rows), 1e100), np.zeros(len(self.rows), np.int64)
        for label in range(count):
            probabilities = self.weights * nearest + 1e-300
            seed = rng.choice(len(self.rows), p=probabilities / probabilities.sum())
            squares = ((scaled - scaled[:, seed, None]) ** 2).sum(axis=0)
            labels[squares < nearest], nearest = label, np.minimum(nearest, squares)
        return labels

    def _starts(self, count: int, smaller: Parts | None) -> Iterator[Parts]:
        if self.groups.max() == count - 1:
            yield self._from_labels(self.groups)
        if self.dimensions == 1:
            ranks = (self.weights.cumsum() - self.weights / 2) / self.size
            yield self._from_labels((ranks * count).astype(np.int64))
        rng = np.random.default_rng(count)
        for _ in range(1 if count == 1 else 4):
            yield self._from_labels(self._seeded(count, rng))
        if smaller is None:
            return
        # Split one, side by side or one within another.
        splits = ((0.7, (0.6, 0.6)), (0, (0.3, 1.7)))[: 1 + (self.dimensions == 1)]
        for k in np.argsort(-smaller.weights)[:8]:
            values, vectors = np.linalg.eigh(smaller.covariances[k])
            for shift, factors in splits:
                pair = smaller.take(np.array([k, k]))
                pair.means[:] += np.outer(
                    [-shift, shift], vectors[:, -1] * math.sqrt(max(values[-1], 0))
                )
                pair.covariances[:] *= np.reshape(factors, (2, 1, 1))
                pair.weights[:] /= 2
                yield joined([smaller.take(np.arange(count - 1) != k), pair])

    def _improved(self, components: Parts, steps: int) -> tuple[float, Parts]:
        tolerance = 1e-4 if self.dimensions == 1 else 1e-6 * self.size
        loglik = improve(
            self._columns,
            no_codes(len(self.rows)),
            self.weights,
            components,
            self.prior,
            steps,
            tolerance,
        )
        too_few = np.count_nonzero(components.weights * self.size < self.dimensions + 1.5)
        return loglik - DEGENERATE_PENALTY * self.dimensions * too_few * (
            components.weights.size > 1
        ), components

    def best(self, count: int, smaller: Parts | None) -> tuple[float, Parts] | None:
        """The score and components of the best mixture found, given the best with one fewer."""
        starts = (start for start in self._starts(count, smaller) if start.weights.size == count)
        trials = sorted(
            (self._improved(start, TRIAL_STEPS) for start in starts), key=lambda t: -t[0]
        )
        steps = FINAL_STEPS if self.dimensions == 1 else FINAL_STEPS // 10
        finals = [
            self._improved(components, steps)
            for _, components in trials[: 4 if self.size < 2000 else 1]
        ]
        return max(finals, key=lambda final: final[0], default=None)
