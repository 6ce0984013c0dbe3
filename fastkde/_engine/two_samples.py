"""Scores of runs of cells for two samples. Counts are running sums that start at 0."""

import math

import numpy as np

from .compile import Floats, Ints, jit
from .elementary import fast_log


@jit
def _term(count: float, expected: float) -> float:
    """Half of Poisson's deviance."""
    return count * fast_log(max(count, 1e-300) / max(expected, 1e-300)) - count + expected


@jit
def fill_scores(first: Floats, pooled: Floats, starts: Ints, stops: Ints, out: Floats) -> None:
    """The signed root of each 2 x 2 table's likelihood ratio; above 0 where `first` leads."""
    own, everyone = first[-1], pooled[-1]
    share = own / everyone
    for i in range(out.size):
        start, stop = np.uint64(starts[i]), np.uint64(stops[i])
        count, rows = first[stop] - first[start], pooled[stop] - pooled[start]
        rest = everyone - rows
        half = _term(count, share * rows) + _term(rows - count, (1.0 - share) * rows)
        half += _term(own - count, share * rest) + _term(rest - own + count, (1.0 - share) * rest)
        out[i] = math.copysign(math.sqrt(max(2.0 * half, 0.0)), count - share * rows)


@jit
def largest_scores(
    splits: Floats,
    pooled: Floats,
    starts: Ints,
    stops: Ints,
    blocks: Ints,
    work: Floats,
    out: Floats,
) -> None:
    """For each split, the largest score in each block of runs."""
    for split in range(splits.shape[0]):
        fill_scores(splits[split], pooled, starts, stops, work)
        for i in range(work.size):
            out[split, blocks[i]] = max(out[split, blocks[i]], abs(work[i]))


@jit
def best_partition(
    gaps: Floats, pooled: Floats, noise: float, cost: float, best: Floats, previous: Ints
) -> None:
    """Cut the axis so that the shares differ most, less what chance would give each piece.

    The largest of the pieces with a share p is about sqrt(2 log(e / p)) standard errors (Duembgen
    and Spokoiny, 2001). `previous` gets the start of the best last piece that ends at each cut.
    """
    best[0] = 0.0
    for stop in range(1, best.size):
        best[stop] = -np.inf
        for start in range(stop):
            share = min(max(pooled[stop] - pooled[start], 1e-15), 1.0)
            error = noise * math.sqrt(share * (1.0 - share))
            chance = (math.sqrt(2.0 * (1.0 - fast_log(share))) + cost) * error
            total = best[start] + abs(gaps[stop] - gaps[start]) - chance
            if total > best[stop]:
                best[stop], previous[stop] = total, start
