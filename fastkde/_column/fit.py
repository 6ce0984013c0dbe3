"""The whole fit of one column's bins: cells, scales, the smoother, and a check on the counts."""

import math
import threading
from typing import NamedTuple

import numpy as np

from .._engine.compile import Floats, Record, Records, jit, record_type, subroutine
from .._engine.lanes import lanes, vector_records
from . import smoother
from .average import (
    TAIL_KNOTS,
    add_tail,
    average_lanes,
    level_end_bucket,
    level_lone_rows,
    plain_bandwidth,
    weigh_lanes,
)
from .cells import (
    EDGE,
    MOST_CELLS,
    Bins,
    count_cells,
    first_above,
    set_edge,
    split_cells,
    sum_below,
    sums_between,
)
from .scales import ANY, HYPOTHESIS_FIELDS, LINEAR, set_kinds, set_origins, set_priors
from .table import KNOT, connect

#: About the cells for 1,000 rows; they grow as n ** (1 / 5). More do not lower the error.
CELLS = 44.0
#: Newton steps that also learn the variances; buckets get twice as many. Two more settle the curve.
STEPS = 8
#: The cdf may miss the rows' by this over the root of n, as Kolmogorov's statistic does in 11% of
#: samples; and where repeats are discounted, by up to this much more.
KOLMOGOROV, REPEATS_ALLOWANCE = 1.2, 0.012
#: In a tail it may miss by chance, but by no more than this share of the tail or this many rows.
TAIL_SHARE, TAIL_ROWS = 0.4, 20.0
#: The most times that the cells which it misses are given more weight.
MOST_ROUNDS = 4
#: Those cells reach this many times the miss to each side, and gain at most this factor each time.
BOOST_REACH, MOST_BOOST = 8.0, 30.0
#: In paddings: a bound that is no farther off than this is where the cells start.
NEAR_BOUND = 8.0
#: The bins that show how the rows end; and the least shape of a tail, which is nearly exponential.
OUTER_BINS, LIGHTEST_SHAPE = 4, 0.08
#: A gap is vast if it is this many times the span of the quarter of all bins on one side of it.
VAST = 100.0


class Request(NamedTuple):
    """What the options ask of a fit. Every field is a float, so that the fit compiles once."""

    low_bound: float = -math.inf
    high_bound: float = math.inf
    #: The user's 0, if no row is below it; and 1 if it may be taken for a bound.
    zero: float = -math.inf
    finds_bound: float = 0.0
    scale: float = float(ANY)
    #: Below 1, what multiplies the smoothing.
    adjust: float = 1.0
    #: The copies of a circle that the bins hold.
    turns: float = 1.0
    #: The bins beyond each of these places are one open-ended bucket.
    first_limit: float = -math.inf
    last_limit: float = math.inf
    #: No row lies beyond the bins as far as these places, if they are farther out.
    empty_from: float = math.inf
    empty_to: float = -math.inf
    #: How much farther the cdf may move where the squared weights discount repeats.
    allowance: float = REPEATS_ALLOWANCE


#: The request, resolved for one column. `size` is its evidence in rows, of the `rows` that it has.
#: `best_scale` is negative for a scale from the upper end.
JOB = record_type(
    "low_bound high_bound low_origin high_origin first_limit last_limit start end "
    "low_shape high_shape lowest size evidence rows tolerance turns median spread bandwidth",
    "bins scale best_scale cells first_knot gap",
    "missed discounts",
)
Workspace = tuple[Records, Records, Records, Records, Records]
MOST_KNOTS = MOST_CELLS + 2 * TAIL_KNOTS + 1
NO_SUMS = np.empty(0)

_threads = threading.local()


def workspace() -> Workspace:
    """This thread's room for a job, edges, hypotheses, the smoother's states, and knots."""
    if not hasattr(_threads, "workspace"):
        _threads.workspace = (
            np.zeros(1, JOB),
            np.zeros((2, MOST_CELLS + 1), EDGE),
            vector_records(HYPOTHESIS_FIELDS, 1),
            vector_records(smoother.STATE_FIELDS, MOST_CELLS),
            np.zeros(MOST_KNOTS, KNOT),
        )
    return _threads.workspace


@subroutine
def _vast_gap(lows: Floats, highs: Floats) -> int:
    """The bin after the widest vast gap, or 0. No one scale resolves both sides of such a gap."""
    quarter, vast, found, widest = max(lows.size // 4, 5), False, 0, 0.0
    for i in range(lows.size - quarter):  # this vectorises, and is nearly always all that is needed
        vast |= lows[i + quarter] - highs[i + quarter - 1] > VAST * (
            highs[i + quarter - 1] - lows[i]
        )
        vast |= lows[i + 1] - highs[i] > VAST * (highs[i + quarter] - lows[i + 1])
    for i in range(1, lows.size if vast else 0):
        before = highs[i - 1] - lows[i - quarter] if i >= quarter else math.inf
        after = highs[i + quarter - 1] - lows[i] if i + quarter <= lows.size else math.inf
        if lows[i] - highs[i - 1] > max(VAST * min(before, after), widest):
            found, widest = i, lows[i] - highs[i - 1]
    return found


@subroutine
def _end_of(bins: Bins, side: int, job: Record, constants: Record) -> tuple[float, float, float]:
    """Where the cells end on one side, their padding there, and the least shape of the tail.

    The padding is about the mean spacing of the outermost rows. The shape grows with Hill's (1975)
    estimate from those rows.
    """
    outer, other = (bins[1], bins[0]) if side > 0 else (bins[0], bins[1])
    count = min(OUTER_BINS, bins[0].size - 1)
    end = bins[0].size - 1 if side > 0 else 0
    middle, inner = bins[0][end] / 2 + bins[1][end] / 2, other[end - side * count]
    first = end + 1 - max(count, 1) if side > 0 else 0
    weight, square = sums_between(bins, first, first + max(count, 1))
    rows = max(count, 1.0, weight * weight / (square + 1e-300))
    padding = max(constants.padding * abs(middle - inner) / rows, 1e-15 * abs(middle))
    hill, base = 0.0, side * (inner - job.median)
    for i in range(count if base > 0 else 0):
        hill += math.log(side * (outer[end - side * i] - job.median) / base) / count
    # Bins of many rows reach farther in; and in a small sample the estimate is large by chance.
    hill *= math.log(1 + OUTER_BINS) / math.log(1 + max(rows, OUTER_BINS))
    onset = constants.tail_onset * max(30 / job.size, 1.0)
    shape = (
        LIGHTEST_SHAPE + constants.tail_gain * max(hill - onset, 0.0) * min(job.size / 30, 1.0) ** 2
    )
    return side * max(side * middle + padding, side * outer[end]), padding, shape


@subroutine
def _plan(bins: Bins, rows: float, request: Request, constants: Record, job: Record) -> None:
    """Find the evidence, the bounds and the ends of the cells."""
    lows, highs, weights, squares = bins
    count = lows.size
    weight = sum_below(weights, count)
    evidence = weight * weight / sum_below(squares, count)
    job.evidence, job.rows = evidence, max(rows, evidence)
    allowed = KOLMOGOROV / math.sqrt(job.rows) + request.allowance
    job.discounts = request.allowance > 0 and job.rows > evidence * (1 + 1e-9)
    job.tolerance = allowed
    # With less evidence than this the curve could not keep within that tolerance.
    job.size = max(evidence, 0.1 * (KOLMOGOROV / allowed) ** 2)

    job.bins, job.lowest = count, lows[0] / 2 + highs[0] / 2

    before = after = count // 2
    if weights.size:
        before = first_above(weights, weight * (0.5 - 1e-12), 0, count - 1)
        after = first_above(weights, weight * (0.5 + 1e-12), 0, count - 1)
    else:
        before = (count - 1) // 2
    job.median = lows[before] / 2 + highs[after] / 2

    job.start, below, job.low_shape = _end_of(bins, -1, job, constants)
    job.end, above, job.high_shape = _end_of(bins, 1, job, constants)

    job.start, job.end = min(job.start, request.empty_from), max(job.end, request.empty_to)

    job.low_bound, job.high_bound = request.low_bound, request.high_bound
    near = max(job.median - job.lowest, NEAR_BOUND * below)
    if request.finds_bound and job.start - request.zero < near:
        job.low_bound = max(job.low_bound, request.zero)
    job.low_origin, job.high_origin = max(job.low_bound, request.zero), job.high_bound
    if job.start - NEAR_BOUND * below < job.low_bound:
        job.start = job.low_bound
    if job.end + NEAR_BOUND * above > job.high_bound:
        job.end = job.high_bound
    if not job.start < job.median < job.end:
        job.median = job.start / 2 + job.end / 2
    job.first_limit = max(request.first_limit, job.start)
    job.last_limit = min(request.last_limit, job.end)
    job.scale, job.turns = int(request.scale), request.turns
    if job.scale == ANY and count < 3:  # it takes three values to show any skew
        job.scale = LINEAR


@subroutine
def _first_cells(bins: Bins, job: Record, edges: Records) -> int:
    """One cell, and one more for each open-ended bucket."""
    size = 0
    set_edge(edges[0], bins, job.start, 0)
    for limit in (job.first_limit, job.last_limit):
        if job.start < limit < job.end:
            size, index = size + 1, 0
            while bins[1][index] <= limit:
                index += 1
            set_edge(edges[size], bins, limit, index)
    set_edge(edges[size + 1], bins, job.end, bins[0].size)
    return size + 1


@subroutine
def _allowed_miss(bins: Bins, edge: Record, last: Record, job: Record) -> float:
    """How far the cdf may be from the rows' at an edge: by chance, unless repeats inflate that."""
    rank, scaling = edge.weight / last.weight, 1 / (last.square * job.size)
    below, above = edge.square * scaling, (last.square - edge.square) * scaling
    error = math.sqrt(abs((1 - rank) ** 2 * below + rank**2 * above))
    beyond = abs(min(rank, 1 - rank))
    row = max((below if rank < 0.5 else above) / (beyond + 1e-300), 1 / (job.size * edge.evidence))
    anywhere = max(KOLMOGOROV / math.sqrt(job.size), 2 * KOLMOGOROV * error) + 0.5 / job.size
    by_chance = min(anywhere, 2 * error + 0.15 * beyond + 4 * row)
    if not job.discounts:
        return by_chance
    # No smooth curve follows the steps that the copies of single values make.
    weight, square = sums_between(bins, edge.bin - 2, edge.bin + 2)
    copies = math.sqrt(max(square - weight * last.weight / job.rows, 0.0)) / last.weight
    in_tail = max(TAIL_SHARE * beyond, TAIL_ROWS / job.rows)
    return min(by_chance, min(job.tolerance, in_tail) + copies)


@subroutine
def _boost_misses(bins: Bins, edges: Records, knots: Records, job: Record) -> bool:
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
    return missed


@subroutine
def _widen_in_buckets(edges: Records, knots: Records, job: Record, inflation: float) -> None:
    """The shape within a bucket is only interpolated, with an error of second order in its size.

    In an open one it is only continued, with an error that grows as the curve falls.
    """
    first, total = 0, edges[edges.size - 1].weight
    for k in range(edges.size):
        knots[k].variance *= inflation
        if not edges[k].shared:
            share = (edges[k].weight - edges[first].weight) / total
            for inside in range(first, k + 1 if k - first > 1 else 0):
                knots[inside].variance += share**4
                if not job.first_limit <= edges[inside].place <= job.last_limit:
                    limit = first if edges[inside].place > job.last_limit else k
                    knots[inside].variance += (knots[inside].log - knots[limit].log) ** 2 / 16
            first = k


@jit
def fit_bins(bins: Bins, rows: float, request: Request, constants: Record, room: Workspace) -> int:
    """Fit bins that stand for this many independent `rows`, before any discount for repeats.

    Returns the number of knots; or 0 if the column must first be cut, at the job's `gap`.
    """
    job, hypotheses, knots = room[0][0], room[2][0], room[4]
    job.gap = _vast_gap(bins[0], bins[1]) if request.turns == 1 else 0
    if job.gap:
        return 0
    _plan(bins, rows, request, constants, job)
    wanted = CELLS * request.turns * (job.size / request.turns / 1000) ** 0.2
    size = split_cells(bins, job, wanted, room[1], _first_cells(bins, job, room[1][0]))
    edges, states = room[1][0][: size + 1], room[3][:size]
    inner = knots[TAIL_KNOTS : TAIL_KNOTS + size + 1]
    count_cells(bins, edges, job)
    buckets = False
    for k in range(size):
        buckets |= edges[k].shared
    steps = 2 * STEPS if buckets else STEPS
    set_kinds(edges, job, constants, hypotheses)
    set_origins(edges, job, constants, hypotheses)
    lane, first, last = lanes(hypotheses), 0, 0
    ends_cost = lane.cost
    for _ in range(MOST_ROUNDS):
        set_priors(job, constants, hypotheses)
        smoother.start(edges, hypotheses, job.size, states)
        for step in range(steps + 3):
            if step:
                ends_cost = smoother.expect_beyond(edges, job, constants, states, step < steps + 2)
            if buckets:
                smoother.pool_buckets(edges, states)
            if step == steps + 2:
                break
            smoother.filter_forward(edges, hypotheses, 0.5 if step < 3 else 0.3, states)
            seen, chance = smoother.smooth_backward(states, step > steps)
            if step < steps:
                smoother.update_local(
                    hypotheses,
                    constants,
                    states,
                )
                needed = lane.drift * chance * constants.global_doubt + 0.02
                lane.drift *= smoother.growth_factor(lane.drift * seen + 0.02, needed)
            if step == steps - 1 and request.adjust < 1:
                smoother.sharpen(hypotheses, request.adjust, job.size, states)
        lane.score = smoother.penalised_likelihood(edges, states, constants.freedom_cost)
        lane.score -= lane.cost + ends_cost
        best = weigh_lanes(hypotheses, constants)
        job.best_scale = int(hypotheses.kind[best]) * int(hypotheses.side[best])
        average_lanes(edges, states, hypotheses, job.size, inner)
        for side in (-1, 1):
            level_end_bucket(edges, inner, side)
            level_lone_rows(edges, inner, side, job)
        first = add_tail(knots, TAIL_KNOTS, -1, job.low_bound, job, constants)
        last = add_tail(knots, TAIL_KNOTS + size, 1, job.high_bound, job, constants)
        connect(knots[first : last + 1])
        job.missed = _boost_misses(bins, edges, inner, job)
        if not job.missed:
            break
    inflation = constants.inflation * (job.size / 1000) ** constants.inflation_growth
    _widen_in_buckets(edges, inner, job, inflation * job.size / job.evidence)
    job.cells, job.first_knot = size, first
    job.bandwidth = plain_bandwidth(states, hypotheses, job.size)
    return last + 1 - first
