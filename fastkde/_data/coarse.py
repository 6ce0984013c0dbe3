"""A column of which some rows are known only to lie in an interval: buckets, and censored rows.

Beyond each end of the closed bins there may be one open-ended bucket. The curve goes on into it if
that agrees with its count. Any surplus is a point mass at the limit.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._column.estimate import log_slopes, logs_at, masses_below, variances_at
from .._column.plan import Request
from .._column.scales import LINEAR
from .._engine.compile import Interval, Records
from .._engine.locks import cached_property
from .recording import Buckets, Recording
from .summary import NO_NODES, Summary, join
from .tabulated import Tabulated
from .ungroup import cut_bins, estimate_bins
from .units import Units

#: Pieces in each bucket, and in all.
MOST_PER_BIN, ALL_PIECES = 64, 4096
#: A tail holds at most this many times the mass of an exponential with the same height and slope,
#: as a power law of index 1 / 2 does; and it is no longer than this many spans of the closed bins.
HEAVIEST_TAIL, LONGEST_TAIL = 3.0, 30.0
#: An open bucket starts out as a generalised Pareto law of this shape, cut at these many scales.
OPEN_SHAPE, OPEN_EDGES = 0.4, (2.0 ** np.arange(11) - 1) / 4
#: Beyond this fraction of a row, an open bucket has no pieces.
LAST_ROWS = 0.05


class OpenEnd(NamedTuple):
    """The rows of `node` lie beyond `limit`: above it if `side` is 1, and below if -1.

    The node's own value is the one that was recorded, where any surplus is put.
    """

    side: int
    limit: float
    node: Summary


@dataclass(frozen=True, kw_only=True)
class Coarse(Tabulated):
    """`nodes` are the exact values, and fine pieces of the intervals.

    `observed` holds the rows as they were given, as points and intervals that may be infinite.
    """

    described: Recording
    observed: Summary

    @property
    def count(self) -> int:
        return max(round(self.observed.counts.sum()), 1)

    @property
    def loses_values(self) -> bool:
        return self.described.pieces is None and super().loses_values  # a histogram is kept

    @property
    def censored(self) -> bool:
        return bool(np.isinf(self.observed.highs - self.observed.lows).any())

    @property
    def known_extent(self) -> Interval:
        ends = np.append(self.observed.lows, self.observed.highs)
        return float(ends[np.isfinite(ends)].min()), float(ends[np.isfinite(ends)].max())

    @property
    def blocks(self) -> Summary:
        return join(self.described.bins, self.described.atoms)

    @cached_property
    def recording(self) -> Recording:
        return self.described


def _continued(knots: Records, end: OpenEnd, bins: Summary, bound: float) -> Summary:
    """Bins beyond the limit, with as much of its count as the curve can lead to."""
    at, row = np.array([end.limit]), bins.total_weight / bins.effective_size
    height = bins.total_weight * math.exp(logs_at(knots, at)[0])
    span = bins.highs[-1] - bins.lows[0]
    fall = max(-end.side * log_slopes(knots, at)[0][0], 1 / (LONGEST_TAIL * span))
    doubt = math.exp(2 * min(math.sqrt(variances_at(knots, at)[0]), 1))
    weight = end.node.total_weight
    if weight > HEAVIEST_TAIL * doubt * height / fall + 3 * math.sqrt(row * weight):
        weight = height / fall * (height / fall > LAST_ROWS * row)
    room = end.side * (bound - end.limit)
    if not weight or room <= 0:
        return NO_NODES
    scale = min(weight / max(height, 1e-300), LONGEST_TAIL * span, room)
    distances = np.unique(np.minimum(scale * OPEN_EDGES, room))
    shares = -np.diff((1 + OPEN_SHAPE * distances / scale) ** (-1 / OPEN_SHAPE))[:: end.side]
    edges = (end.limit + end.side * distances)[:: end.side]
    shares *= weight / end.node.total_weight / shares.sum()
    sums = (total * shares for total in end.node.arrays()[3:])
    return Summary(edges[:-1] / 2 + edges[1:] / 2, edges[:-1], edges[1:], *sums)


def _open_pieces(knots: Records, bins: Summary, side: int) -> Summary:
    """The bucket's rows, shared as the curve shares them."""
    masses = np.diff(masses_below(knots, np.append(bins.lows, bins.highs[-1]))) + 1e-300
    bins = bins.with_counts(bins.counts.sum() * masses / masses.sum())
    pieces = cut_bins(bins, np.full(bins.size, MOST_PER_BIN // 2), knots)
    farther = pieces.counts[::-side].cumsum()[::-side]
    pieces = pieces.take(farther > LAST_ROWS * min(bins.counts.sum(), 1))
    return pieces.with_counts(pieces.counts * (bins.counts.sum() / pieces.counts.sum()))


def coarse_source(
    closed: Recording,
    buckets: Buckets,
    ends: list[OpenEnd],
    observed: Summary,
    units: Units,
    workers: int | None,
) -> Coarse:
    """`closed` describes all but the open ends, and `buckets` holds its bins as they are fitted."""
    bins, atoms, opened = buckets.bins, [closed.atoms], {}
    zero = units.zero if closed.values.lows[0] >= units.zero and not units.dated else -math.inf
    request = Request(*buckets.support, zero=zero)
    limits = {end.side: end.limit for end in ends}
    if ends and bins.size:
        low, high = limits.get(-1, buckets.support[0]), limits.get(1, buckets.support[1])
        # On another scale, the limit would pass for an origin at which the density ends.
        within = buckets.added_to(Request(low, high, scale=float(LINEAR)))
        knots = estimate_bins(bins, buckets.rows, within).knots
        opened = {e.side: _continued(knots, e, bins, buckets.support[e.side > 0]) for e in ends}
    surplus = []
    for end in ends:
        share = 1 - opened.get(end.side, NO_NODES).total_weight / end.node.total_weight
        if share > 1e-9:
            atoms.append(end.node.with_counts(share * end.node.counts))
            surplus.append((float(end.node.values[0]), "at least" if end.side > 0 else "at most"))
    opened = {side: part for side, part in opened.items() if part.size}
    first, last = (limits[side] if side in opened else side * math.inf for side in (-1, 1))
    every = join(bins, *opened.values())
    rows = buckets.rows * (every.effective_size / bins.effective_size if opened else 1)
    buckets = buckets._replace(bins=every, rows=rows, limits=(first, last), surplus=tuple(surplus))

    pieces, blocks = [closed.values], [closed.bins]
    if bins.size and (opened or closed.pieces is not None):
        knots = estimate_bins(buckets.bins, buckets.rows, buckets.added_to(request)).knots
        if closed.pieces is not None:
            each = np.clip(ALL_PIECES // bins.size, 1, MOST_PER_BIN)
            pieces = [cut_bins(closed.bins, np.full(bins.size, each), knots)]
        for side, part in opened.items():
            pieces.append(_open_pieces(knots, part, side))
            blocks.append(pieces[-1].grouped(np.zeros(1, np.int64)))
    nodes, all_bins = join(*pieces, *atoms[1:]), join(*blocks)
    rounded = np.pad(closed.rounded, (int(-1 in opened), int(1 in opened)), constant_values=True)
    described = replace(
        closed,
        values=nodes,
        atoms=join(*atoms),
        bins=all_bins,
        rounded=rounded,
        pieces=None if closed.pieces is None else nodes,
        buckets=buckets,
    )
    low, high = nodes.extent
    return Coarse(
        low=low,
        high=high,
        units=units,
        workers=workers,
        nodes=nodes,
        described=described,
        observed=observed,
    )
