"""Gaussian sums with a relative error at every point: expansions first, a tree where they fail."""

import math

import numpy as np

from .compile import ABSENT, Floats, Ints, frozen, jit
from .elementary import fast_exp
from .expansion import FINE, PEAK, Expansion, Precision
from .locks import cached_property
from .scan import sort
from .tree import GAUSSIAN_TERMS, NEGLIGIBLE, MomentTree

#: Rows this many bandwidths inside a stretch without gaps do not reach the tails.
CORE_MARGIN = 12
#: A query this many bandwidths from every row has a sum of 0 in floats.
UNDERFLOW = 40


class GaussianSums:
    """Sums of `weight * phi((query - value) / bandwidth)`."""

    def __init__(
        self,
        values: Floats,
        weights: Floats,
        extent: tuple[float, float],
        bandwidth: float,
        workers: int | None,
    ) -> None:
        self.expansion = Expansion(values, weights, extent, bandwidth, FINE, workers)
        self._values, self._weights = values, weights
        self._bandwidth, self._workers = bandwidth, workers

    def sums(self, queries: Floats, rtol: float) -> Floats:
        sums, weak = self._expand(queries, rtol)
        if weak.size:
            weak = weak[self._distances(queries[weak]) < UNDERFLOW]
            sums[weak] = np.exp(self._tail_log_sums(queries[weak]))
        return sums

    def sums_beside(self, queries: Floats, others: Floats, rtol: float) -> Floats:
        """Sums whose error need only be small beside what they will be added to."""
        sums, errors = self.expansion.sums_with_errors(queries)
        if (weak := ((sums + others) * rtol <= errors).nonzero()[0]).size:
            sums[weak] = self.sums(queries[weak], rtol)
        return np.maximum(sums, 0)

    def log_sums(self, queries: Floats, rtol: float) -> Floats:
        sums, weak = self._expand(queries, rtol)
        sums[weak] = 1.0
        np.log(sums, out=sums)
        if weak.size:
            sums[weak] = self._tail_log_sums(queries[weak])
        return sums

    def _distances(self, queries: Floats) -> Floats:
        """From each query to the nearest occupied cell, in bandwidths."""
        width, keys, _ = self.expansion.cells
        centres = np.concatenate([[-np.inf], keys * width, [np.inf]])
        after = centres.searchsorted(queries)
        with np.errstate(over="ignore"):
            gaps = np.minimum(queries - centres[after - 1], centres[after] - queries)
            return gaps / self._bandwidth

    def _expand(self, queries: Floats, rtol: float) -> tuple[Floats, Ints]:
        sums, errors = self.expansion.sums_with_errors(queries)
        errors /= rtol
        return sums, (sums <= errors).nonzero()[0]

    def _tail_log_sums(self, queries: Floats) -> Floats:
        """Sum over the fringe, which spares sorting the bulk, unless the core matters too."""
        low, high = self._core
        if low < high and queries.size:
            logs = self._fringe_tree.gaussian_log_sums(queries, self._bandwidth)
            with np.errstate(over="ignore"):
                distance = (
                    np.maximum(np.maximum(low - queries, queries - high), 0) / self._bandwidth
                )
            log_mass = math.log(self.expansion.cells.moments[:, 0].sum())
            unsure = log_mass - 0.5 * np.minimum(distance, 1e9) ** 2 > logs - NEGLIGIBLE
            unsure &= distance < 1e9
        else:
            logs, unsure = np.empty(queries.size), np.ones(queries.size, np.bool_)
        if unsure.any():
            logs[unsure] = self._whole_tree.gaussian_log_sums(queries[unsure], self._bandwidth)
        return logs + math.log(PEAK)

    @cached_property
    def _core(self) -> tuple[float, float]:
        """The inside of the heaviest stretch of cells without a gap."""
        width, keys, moments = self.expansion.cells
        starts = np.append(0, (np.diff(keys) > 2).nonzero()[0] + 1)
        heaviest = np.argmax(np.add.reduceat(moments[:, 0], starts))
        first, last = keys[starts[heaviest]], keys[np.append(starts, keys.size)[heaviest + 1] - 1]
        margin = CORE_MARGIN * self._bandwidth
        return first * width + margin, last * width - margin

    @cached_property
    def _fringe_tree(self) -> MomentTree:
        rows = (self._values <= self._core[0]) | (self._values >= self._core[1])
        return self._tree(self._values[rows], self._weights[rows] if self._weights.size else ABSENT)

    @cached_property
    def _whole_tree(self) -> MomentTree:
        return self._tree(self._values, self._weights)

    def _tree(self, values: Floats, weights: Floats) -> MomentTree:
        return MomentTree(*sort(values, weights, self._workers), GAUSSIAN_TERMS, self._workers)


@jit
def direct_scores(
    train: Floats,
    train_weights: Floats,
    test: Floats,
    test_weights: Floats,
    bandwidths: Floats,
    squares: Floats,
    out: Floats,
) -> None:
    """Add to `out` the weighted sum of log sums at each bandwidth, pair by pair."""
    for i in range(test.size):
        closest = np.inf
        for j in range(train.size):
            squares[j] = 0.5 * (train[j] - test[i]) ** 2
            closest = min(closest, squares[j])
        for k in range(bandwidths.size):
            inverse, total = 1.0 / bandwidths[k] ** 2, 0.0
            for j in range(train.size):
                total += train_weights[j] * fast_exp((closest - squares[j]) * inverse)
            out[k] += test_weights[i] * (math.log(PEAK * total) - closest * inverse)


@jit
def _neighbour_log_sums(
    values: Floats, weights: Floats, kept: Floats, inverse: float, rows: Ints, out: Floats
) -> None:
    for row in rows:
        closest = 0.0 if kept[row] > 0 else np.inf
        if row > 0:
            closest = min(closest, (values[row] - values[row - 1]) * inverse)
        if row + 1 < values.size:
            closest = min(closest, (values[row + 1] - values[row]) * inverse)
        total = kept[row]
        for step in (-1, 1):
            other = row + step
            while 0 <= other < values.size:
                z = abs(values[other] - values[row]) * inverse
                exponent = 0.5 * (z - closest) * (z + closest) if z > closest else 0.0
                if exponent > 2 * NEGLIGIBLE:  # twice, since the weights may differ widely
                    break
                total += weights[other] * math.exp(-exponent)
                other += step
        out[row] = math.log(PEAK * total) - 0.5 * closest * closest


def held_out_log_sums(
    values: Floats,
    weights: Floats,
    held_out: Floats,
    bandwidth: float,
    precision: Precision,
    workers: int | None,
) -> Floats:
    """The log sum at each of the sorted values, with `held_out` of its own weight removed."""
    extent = values[0], values[-1]
    sums = Expansion(values, weights, extent, bandwidth, precision, workers).sums(values)
    sums -= PEAK * held_out
    # For an isolated value that subtraction cancels, so its neighbours are summed one by one.
    isolated = (sums < 1e-3 * held_out).nonzero()[0]
    sums[isolated] = 1.0
    np.log(sums, out=sums)
    if isolated.size:
        _neighbour_log_sums(
            values, weights, frozen(weights - held_out), 1 / bandwidth, isolated, sums
        )
    return sums
