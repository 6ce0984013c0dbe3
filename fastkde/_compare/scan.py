"""A test of two samples on intervals of every length at once.

Each interval gets the signed root of the likelihood ratio of its 2 x 2 table, and a weight. The
statistic is the least p-value over weight (as in Walther and Perry, 2022). Its null distribution
hardly depends on the samples, so a table serves; few rows or few cells are permuted instead.
"""

import itertools
import math
from typing import NamedTuple, cast

import numpy as np
from scipy.special import log_ndtr

from .._engine.cells import run_starts
from .._engine.compile import Floats, Ints
from .._engine.two_samples import best_partition, fill_scores, largest_scores

#: The weight of intervals that reach an end. They see shifts, as Kolmogorov and Smirnov's do.
HALF_LINES = 0.75
#: Quantiles of Bonferroni's bound when the samples are alike: the least of those that
#: tools/calibrate_compare.py prints. They hold from these many rows in each sample, and cells.
NULL_LEVELS = np.array([0.002, 0.01, 0.05, 0.1, 0.2, 0.5, 0.8, 0.95, 0.995])
NULL_BOUNDS = np.array([0.00154, 0.0136, 0.0634, 0.158, 0.333, 1.32, 3.07, 5.23, 7.11])
TABLED_ROWS, TABLED_CELLS = 50, 32
RESAMPLES = 499
#: Batches of permutations stop once the level is out of reach, and this many have beaten the data,
#: which fixes the p-value to a fifth of itself (after Besag and Clifford, 1991).
BATCH, FEWEST_BEATEN = 50, 25
#: In standard errors: how far further cells must lean for a sure region to take them in.
GROWTH = 2.5
#: With smaller p-values than this, the bound is enough.
LEAST_RESAMPLED = 1 / (RESAMPLES + 1)
#: NumPy's limit on a permutation; the null distribution no longer changes with the size by then.
MOST_PERMUTED = 5e8
#: In standard errors: what a piece must gain, beyond the largest of its like in a null sample, to
#: count toward the distance. bench/comparisons.py prints its effect on equal and unequal samples.
PIECE_COST = 0.4


class Intervals(NamedTuple):
    """Runs of cells, in blocks whose members share a weight. The weights sum to 1."""

    starts: Ints
    stops: Ints
    blocks: Ints
    log_weights: Floats


def _intervals(blocks: list[tuple[Ints, Ints, float]]) -> Intervals:
    blocks = [block for block in blocks if block[0].size]
    sizes, weights = np.array([(block[0].size, block[2]) for block in blocks]).T
    starts, stops = (np.concatenate([block[end] for block in blocks]) for end in (0, 1))
    numbers = np.arange(len(blocks)).repeat(sizes.astype(int))
    return Intervals(starts, stops, numbers, np.log(weights / weights.sum() / sizes))


def runs_of_cells(below: Floats) -> Intervals:
    """`below` is the pooled share under each cut. Runs overlap by three quarters."""
    count, cuts = below.size + 1, np.arange(1, below.size + 1)
    central = np.unique(below.searchsorted(np.arange(1, 10) / 10).clip(0, count - 2)) + 1
    blocks = [(0 * central, central, 0.85 * HALF_LINES), (0 * cuts, cuts, 0.15 * HALF_LINES)]
    lengths = [2**power for power in range(count.bit_length()) if 2**power < count - 1]
    for length in lengths:
        starts = np.arange(1, count - length, max(length // 4, 1))
        blocks.append((starts, starts + length, (1 - HALF_LINES) / len(lengths)))
    if count > 2:  # the first cell is already there, as a half line
        blocks[1] = np.append(0 * cuts, count - 1), np.append(cuts, count), blocks[1][2]
    return _intervals(blocks)


def single_cells(count: int) -> Intervals:
    """For categories, which have no order."""
    return _intervals([(np.arange(count), np.arange(count) + 1, 1.0)])


class Sample(NamedTuple):
    """Running sums over the cells: of the shares, and of the squared weights over their total."""

    shares: Floats
    squares: Floats
    size: float

    @staticmethod
    def of(sums: Floats) -> "Sample":
        weights, squares = np.pad(sums.cumsum(axis=1), ((0, 0), (1, 0)))
        return Sample(weights / weights[-1], squares / squares[-1], weights[-1] ** 2 / squares[-1])

    def inflation(self, starts: Ints, stops: Ints) -> Floats:
        """How much more the share of each interval varies than if all rows weighed alike."""
        share, square = (sums[stops] - sums[starts] for sums in (self.shares, self.squares))
        row = 1 / self.size  # one row of the usual weight steadies each ratio
        inside, outside = (square + row) / (share + row), (1 - square + row) / (1 - share + row)
        return inside * (1 - share) + outside * share


class Piece(NamedTuple):
    """A run of cells, and the share of each sample that lies in it."""

    start: int
    stop: int
    shares: tuple[float, float]


class Scan:
    def __init__(
        self, first: Sample, second: Sample, ordered: bool, rng: np.random.Generator
    ) -> None:
        self._samples, self._ordered, self._rng = (first, second), ordered, rng
        self._counts = first.shares * first.size, second.shares * second.size
        pooled = self._counts[0] + self._counts[1]
        self._intervals = (
            runs_of_cells(pooled[1:-1] / pooled[-1]) if ordered else single_cells(pooled.size - 1)
        )
        starts, stops, blocks, log_weights = self._intervals
        self._scores = np.empty(starts.size)
        fill_scores(self._counts[0], pooled, starts, stops, self._scores)
        self._scores /= np.sqrt(self._inflation(starts, stops))
        self._log_bounds = math.log(2) + log_ndtr(-abs(self._scores)) - log_weights[blocks]

    def _inflation(self, starts: Ints, stops: Ints) -> Floats:
        first, second = self._samples
        share = second.size / (first.size + second.size)
        return share * first.inflation(starts, stops) + (1 - share) * second.inflation(
            starts, stops
        )

    def null(self, size: int) -> Floats:
        """The statistic of random splits of the pooled rows."""
        pooled = self._counts[0] + self._counts[1]
        rows = np.rint(pooled * min(MOST_PERMUTED / pooled[-1], 1))
        smaller = min(sample.size for sample in self._samples)  # the same either way round
        drawn = min(max(round(smaller / pooled[-1] * rows[-1]), 1), int(rows[-1]))
        splits = self._rng.multivariate_hypergeometric(np.diff(rows).astype(np.int64), drawn, size)
        starts, stops, blocks, log_weights = self._intervals
        largest = np.zeros((size, log_weights.size))
        counts = np.pad(splits.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
        largest_scores(counts, rows, starts, stops, blocks, np.empty(starts.size), largest)
        return cast(Floats, (math.log(2) + log_ndtr(-largest) - log_weights).min(axis=1))

    def pvalues(self, needed: float) -> Floats:
        """For each interval, allowing for all the others. Bounds do where they settle the level."""
        rows, cells = min(sample.size for sample in self._samples), self._counts[0].size - 1
        if self._ordered and rows >= TABLED_ROWS and cells >= TABLED_CELLS:
            logs = np.interp(self._log_bounds, np.log(NULL_BOUNDS), np.log(NULL_LEVELS), right=0)
            return np.exp(logs + np.minimum(self._log_bounds - math.log(NULL_BOUNDS[0]), 0))
        bounds = np.exp(np.minimum(self._log_bounds, 0))
        if needed < LEAST_RESAMPLED:
            return bounds
        null, observed = np.empty(0), self._log_bounds + 1e-9
        enough = max(needed / LEAST_RESAMPLED, FEWEST_BEATEN)
        while null.size < RESAMPLES and np.count_nonzero(null <= observed.min()) < enough:
            null = np.append(null, self.null(min(BATCH, RESAMPLES - null.size)))
        beaten = np.sort(null).searchsorted(observed, "right")
        return np.where(beaten, (1 + beaten) / (1 + null.size), np.minimum(bounds, LEAST_RESAMPLED))

    def _lean(self, cells: Ints) -> float:
        """By how many standard errors the first sample leads in these cells."""
        first, second = ((s.shares[cells + 1] - s.shares[cells]).sum() for s in self._samples)
        sizes = [sample.size for sample in self._samples]
        share = (first * sizes[0] + second * sizes[1]) / sum(sizes)
        return (first - second) / math.sqrt(max(share, 1e-300) * (1 / sizes[0] + 1 / sizes[1]))

    def _piece(self, start: int, stop: int) -> Piece:
        first, second = (float(s.shares[stop] - s.shares[start]) for s in self._samples)
        return Piece(start, stop, (first, second))

    def regions(self, pvalues: Floats, alpha: float) -> list[Piece]:
        """The shortest sure intervals, grown by longer ones whose other cells lean the same way."""
        sure, cells = pvalues <= alpha, self._counts[0].size - 1
        starts, stops = (ends[sure] for ends in self._intervals[:2])
        found = list(
            zip(starts.tolist(), stops.tolist(), np.sign(self._scores[sure]).tolist(), strict=True)
        )
        if self._ordered:  # the rest of the axis beside a half line is as sure
            found += [(stop, cells, -sign) for start, stop, sign in found if not start]
        pooled, signs = self._counts[0] + self._counts[1], np.zeros(cells)
        for start, stop, sign in sorted(found, key=lambda run: pooled[run[1]] - pooled[run[0]]):
            own = signs[start:stop]
            if (own == -sign).any() or own.all():
                continue
            if not own.any() or sign * self._lean(start + np.flatnonzero(own == 0)) > GROWTH:
                own[:] = sign
        runs = run_starts(signs).tolist() if self._ordered else list(range(cells))
        for start, stop in itertools.pairwise(runs[1:] if self._ordered else []):
            gap = not signs[start] and signs[start - 1] == signs[stop]
            if gap and signs[stop] * self._lean(np.arange(start, stop)) > 0:
                signs[start:stop] = signs[stop]
        edges = [*(run_starts(signs).tolist() if self._ordered else runs), cells]
        return [self._piece(a, b) for a, b in itertools.pairwise(edges) if signs[a]]

    def distance(self) -> float:
        """Total variation over the pieces that stand out from noise, less that noise."""
        first, second = self._samples
        pooled = (self._counts[0] + self._counts[1]) / (first.size + second.size)
        gaps, noise = first.shares - second.shares, 1 / first.size + 1 / second.size
        edges: Ints = np.arange(pooled.size)
        if self._ordered:
            previous = np.empty(pooled.size, np.int64)
            best, totals = np.empty((2, pooled.size))
            best_partition(gaps, pooled, math.sqrt(noise), PIECE_COST, best, totals, previous)
            chosen = [pooled.size - 1]
            while chosen[-1]:
                chosen.append(previous[chosen[-1]])
            edges = np.array(chosen[::-1])
        shares = np.diff(pooled[edges])
        variances = noise * shares * (1 - shares) * self._inflation(edges[:-1], edges[1:])
        return float(np.sqrt(np.maximum(np.diff(gaps[edges]) ** 2 - variances, 0)).sum() / 2)
