"""Checks a fit against its counts. Smoothing may move mass only a short way."""

import math

from .._engine.compile import Record, Records, subroutine
from .cells import Bins, sums_between

#: The cdf may miss the rows' by this over the root of n, as Kolmogorov's statistic does in 11% of
#: samples; and where repeats are discounted, by up to this much more.
KOLMOGOROV, REPEATS_ALLOWANCE = 1.2, 0.012
#: In a tail it may miss by chance, but by no more than this share of the tail or this many rows.
TAIL_SHARE, TAIL_ROWS = 0.4, 20.0
#: Cells gain weight as far as this many times the miss to each side, by at most this factor.
BOOST_REACH, MOST_BOOST = 8.0, 30.0
#: A bucket with this many rows has an error of only 3%, so the smoother all but matches it.
FULL_BUCKET = 1000.0
#: In a cell with a smaller share of the rows than this, the table errs by less than chance.
COARSE_SHARE = 0.03
#: By chance, a tail may be off by two standard errors, this share of itself, and this many rows.
CHANCE_SHARE, CHANCE_ROWS = 0.15, 4.0


@subroutine
def _allowed_miss(bins: Bins, edge: Record, last: Record, job: Record) -> float:
    """How far the cdf may be from the rows' at an edge: by chance, unless repeats inflate that."""
    rank, scaling = edge.weight / last.weight, 1 / (last.square * job.worth)
    below, above = edge.square * scaling, (last.square - edge.square) * scaling
    error = math.sqrt(abs((1 - rank) ** 2 * below + rank**2 * above))
    beyond = abs(min(rank, 1 - rank))
    row = max((below if rank < 0.5 else above) / (beyond + 1e-300), 1 / (job.worth * edge.evidence))
    anywhere = max(KOLMOGOROV / math.sqrt(job.worth), 2 * KOLMOGOROV * error) + 0.5 / job.worth
    anywhere = max(anywhere, job.precision * 4 * rank * (1 - rank))
    by_chance = min(anywhere, 2 * error + CHANCE_SHARE * beyond + CHANCE_ROWS * row)
    if not job.discounts:
        return by_chance
    # No smooth curve follows the steps that the copies of single values make.
    weight, square = sums_between(bins, edge.bin - 2, edge.bin + 2)
    copies = math.sqrt(max(square - weight * last.weight / job.rows, 0.0)) / last.weight
    in_tail = max(TAIL_SHARE * beyond, TAIL_ROWS / job.rows)
    return min(by_chance, min(job.tolerance, in_tail) + copies)


@subroutine
def _aim_off(edges: Records, knots: Records, job: Record) -> None:
    """The smoother matches a full bucket. Allow for the share by which the table then errs."""
    first, total = 0, edges[edges.size - 1].weight
    for stop in range(1, edges.size):
        if not edges[stop].shared:
            share = (edges[stop].weight - edges[first].weight) / total
            ratio = share / (knots[stop].below - knots[first].below)
            full = share * job.worth * edges[first].evidence > FULL_BUCKET
            pooled = stop - first > 1
            matched = full and (pooled or share > COARSE_SHARE or edges[first].boost > 1)
            for k in range(first, stop if matched else 0):
                edges[k].count *= min(max(ratio, 0.8), 1.25)
                if pooled:  # more weight would change nothing
                    edges[k].boost = 1.0
            first = stop


@subroutine
def boost_misses(bins: Bins, edges: Records, knots: Records, job: Record) -> bool:
    """Where the cdf strays from the rows', give the counts more weight. True if it did."""
    size, total = edges.size - 1, edges[edges.size - 1].weight
    missed = False
    for k in range(size):
        edges[k].raised = 1.0
    for k in range(1, size):
        rank = edges[k].weight / total
        edges[k].allowed = _allowed_miss(bins, edges[k], edges[size], job)
        miss = abs(knots[k].below - rank)
        if miss > edges[k].allowed and not edges[k].shared:
            missed, reach = True, BOOST_REACH * miss * total
            factor = min(2 * (miss / edges[k].allowed) ** 2, MOST_BOOST)
            for cell in range(size):
                apart = max(
                    edges[cell].weight - edges[k].weight, edges[k].weight - edges[cell + 1].weight
                )
                if apart <= reach:
                    edges[cell].raised = max(edges[cell].raised, factor)
    for k in range(size):
        edges[k].boost *= max(edges[k].raised, edges[k - 1].raised if edges[k].shared else 1.0)
    if missed:
        _aim_off(edges, knots, job)
    return missed
