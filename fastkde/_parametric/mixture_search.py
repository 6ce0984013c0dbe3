"""Finds a good Gaussian mixture of each size; EM reaches only the optimum nearest its start."""

import math
from collections.abc import Iterator

import numpy as np

from .._engine.compile import Floats, Ints
from .._engine.mixtures import improve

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

    def _from_labels(self, labels: Ints) -> Floats:
        parts = []
        for label in np.unique(labels):
            members = (labels == label).nonzero()[0]
            columns, weights = self._columns.take(members, axis=1), self.weights[members]
            mean = (columns * weights).sum(axis=1) / weights.sum()
            columns -= mean[:, None]
            covariance = np.einsum("an,bn->ab", columns * weights, columns) / weights.sum()
            parts.append(
                [
                    mean,
                    *covariance + np.diag(self.floors),
                    np.full(self.dimensions, weights.sum() / self.size),
                ]
            )
        return np.array(parts)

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

    def _starts(self, count: int, smaller: Floats | None) -> Iterator[Floats]:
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
        for k in np.argsort(-smaller[:, -1, 0])[
            :8
        ]:  # split one, side by side or one within another
            values, vectors = np.linalg.eigh(smaller[k, 1:-1])
            for shift, factors in ((0.7, (0.6, 0.6)), (0, (0.3, 1.7)))[
                : 1 + (self.dimensions == 1)
            ]:
                pair = np.array([smaller[k]] * 2)
                pair[:, 0] += np.outer(
                    [-shift, shift], vectors[:, -1] * math.sqrt(max(values[-1], 0))
                )
                pair[:, 1:-1] *= np.reshape(factors, (2, 1, 1))
                pair[:, -1] /= 2
                yield np.concatenate([np.delete(smaller, k, axis=0), pair])

    def _improved(self, components: Floats, steps: int) -> tuple[float, Floats]:
        tolerance = 1e-4 if self.dimensions == 1 else 1e-6 * self.size
        loglik = improve(self._columns, self.weights, components, self.floors, steps, tolerance)
        too_few = np.count_nonzero(components[:, -1, 0] * self.size < self.dimensions + 1.5)
        return loglik - DEGENERATE_PENALTY * self.dimensions * too_few * (
            len(components) > 1
        ), components

    def best(self, count: int, smaller: Floats | None) -> tuple[float, Floats] | None:
        """The score and components of the best mixture found, given the best with one fewer."""
        starts = (start for start in self._starts(count, smaller) if len(start) == count)
        trials = sorted(
            (self._improved(start, TRIAL_STEPS) for start in starts), key=lambda t: -t[0]
        )
        steps = FINAL_STEPS if self.dimensions == 1 else FINAL_STEPS // 10
        finals = [
            self._improved(components, steps)
            for _, components in trials[: 4 if self.size < 2000 else 1]
        ]
        return max(finals, key=lambda final: final[0], default=None)
