"""Scores of runs of cells for two samples. Counts are running sums that start at 0."""

import math

import numpy as np

from .compile import Floats, Ints, jit
from .elementary import fast_log

BISECTIONS = 24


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
    gaps: Floats,
    pooled: Floats,
    noise: float,
    cost: float,
    best: Floats,
    totals: Floats,
    previous: Ints,
) -> None:
    """Cut the axis so that the shares differ most, less what chance would give each piece.

    The largest of the pieces with a share p is about sqrt(2 log(e / p)) standard errors (Duembgen
    and Spokoiny, 2001). `previous` gets the start of the best last piece that ends at each cut.
    """
    best[0] = 0.0
    for stop in range(1, best.size):
        below, gap = pooled[stop], gaps[stop]
        for start in range(stop):
            share = min(max(below - pooled[start], 1e-15), 1.0)
            error = noise * math.sqrt(share * (1.0 - share))
            chance = (math.sqrt(2.0 * (1.0 - fast_log(share))) + cost) * error
            totals[start] = best[start] + abs(gap - gaps[start]) - chance
        top, chosen = -np.inf, 0
        for start in range(stop):
            if totals[start] > top:
                top, chosen = totals[start], start
        best[stop], previous[stop] = top, chosen


@jit
def count_pairs(first: Ints, second: Ints, weights: Floats, squares: Floats, out: Floats) -> None:
    """The weight and the squared weight of the rows in each pair of classes."""
    if weights.size:
        for i in range(first.size):
            out[0, first[i], second[i]] += weights[i]
            out[1, first[i], second[i]] += squares[i]
        return
    for i in range(first.size):
        out[0, first[i], second[i]] += 1.0
    for a in range(out.shape[1]):
        for b in range(out.shape[2]):
            out[1, a, b] = out[0, a, b]


@jit
def interaction_deviances(tables: Floats, out: Floats) -> None:
    """The likelihood-ratio test that two 2 x 2 tables have one odds ratio (Bartlett, 1935).

    Each row holds the four cells above the ratio of the odds ratios, and then the four below it.
    The fit moves one amount from each of the first to each of the others.
    """
    for i in range(out.size):
        t = tables[i]
        low, high = -min(min(t[4], t[5]), min(t[6], t[7])), min(min(t[0], t[1]), min(t[2], t[3]))
        moved = 0.5 * (low + high)
        for _ in range(BISECTIONS):
            above = (t[0] - moved) * (t[1] - moved) * (t[2] - moved) * (t[3] - moved)
            below = (t[4] + moved) * (t[5] + moved) * (t[6] + moved) * (t[7] + moved)
            low, high = (moved, high) if above > below else (low, moved)
            moved = 0.5 * (low + high)
        half = 0.0
        for cell in range(4):
            half += _term(t[cell], t[cell] - moved) + _term(t[cell + 4], t[cell + 4] + moved)
        out[i] = max(2.0 * half, 0.0)
