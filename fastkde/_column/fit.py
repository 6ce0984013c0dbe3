"""The whole fit of one column's bins: cells, scales, the smoother, and a check on the counts."""

import threading

import numpy as np

from .._engine.compile import Record, Records, jit, subroutine
from .._engine.lanes import lanes, vector_records
from . import smoother
from .average import average_lanes, plain_bandwidth, weigh_lanes, widen_in_buckets
from .cells import EDGE, MOST_CELLS, Bins, count_cells, split_cells
from .contract import boost_misses
from .plan import JOB, Request, plan_job, vast_gap
from .scales import HYPOTHESIS_FIELDS, set_kinds, set_origins, set_priors
from .table import KNOT, connect
from .tails import TAIL_KNOTS, add_tail, level_end_bucket, level_lone_rows

#: Newton steps that also learn the variances; buckets get twice as many. Two more settle the curve.
STEPS = 8
#: With an `adjust` below 1, the lanes keep their scores, and take this many more steps.
SHARPENING_STEPS = 5
#: The most times that it is smoothed, with more weight each time on the counts that it missed.
MOST_ROUNDS = 4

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
def _smooth_lanes(
    edges: Records,
    job: Record,
    adjust: float,
    constants: Record,
    hypotheses: Record,
    states: Records,
) -> None:
    """Fit every lane, and give it a score."""
    lane, buckets = lanes(hypotheses), False
    for k in range(states.size):
        buckets |= edges[k].shared
    steps = 2 * STEPS if buckets else STEPS
    set_priors(job, constants, hypotheses)
    smoother.start(edges, hypotheses, job.worth, states)
    scored = steps + 2
    last = scored + SHARPENING_STEPS * (adjust < 1)
    for step in range(last + 1):
        if step > 2 and job.uneven:
            smoother.keep_total(edges, hypotheses, job.worth, states)
        if step:
            lane.ends_cost = smoother.expect_beyond(edges, job, constants, states, step != scored)
        if buckets:
            smoother.pool_buckets(edges, states)
        if step == scored:
            likelihood = smoother.penalised_likelihood(edges, states, constants.freedom_cost)
            lane.score = likelihood - lane.cost - lane.ends_cost
            smoother.sharpen(edges, hypotheses, adjust, job.worth, states)
        if step == last:
            break
        smoother.filter_forward(edges, hypotheses, 0.5 if step < 3 else 0.3, states)
        seen, chance = smoother.smooth_backward(states, step > steps)
        if step < steps:
            smoother.update_local(hypotheses, constants, states)
            needed = lane.drift * chance * constants.global_doubt + 0.02
            lane.drift *= smoother.growth_factor(lane.drift * seen + 0.02, needed)


@jit
def fit_bins(bins: Bins, rows: float, request: Request, constants: Record, room: Workspace) -> int:
    """Fit bins that stand for this many independent `rows`, before any discount for repeats.

    Returns the number of knots; or 0 if the column must first be cut, at the job's `gap`.
    """
    job, hypotheses, knots = room[0][0], room[2][0], room[4]
    job.gap = vast_gap(bins[0], bins[1]) if request.turns == 1 else 0
    if job.gap:
        return 0
    plan_job(bins, rows, request, constants, job)
    job.cells = size = split_cells(bins, job, room[1])
    edges, states = room[1][0][: size + 1], room[3][:size]
    inner, first, last = knots[TAIL_KNOTS : TAIL_KNOTS + size + 1], 0, 0
    count_cells(bins, edges, job)
    set_kinds(edges, job, constants, hypotheses)
    set_origins(edges, job, constants, hypotheses)
    for _ in range(MOST_ROUNDS):
        _smooth_lanes(edges, job, request.adjust, constants, hypotheses, states)
        best = weigh_lanes(hypotheses, constants)
        job.best_scale = int(hypotheses.kind[best] * hypotheses.side[best])
        average_lanes(edges, states, hypotheses, job.worth, constants.lift, inner)
        for side in (-1, 1):
            level_end_bucket(edges, inner, side)
            level_lone_rows(edges, inner, side, job)
        first = add_tail(knots, TAIL_KNOTS, -1, job.low_bound, job, constants)
        last = add_tail(knots, TAIL_KNOTS + size, 1, job.high_bound, job, constants)
        connect(knots[first : last + 1])
        job.missed = boost_misses(bins, edges, inner, job)
        if not job.missed:
            break
    inflation = constants.inflation * (job.worth / 1000) ** constants.inflation_growth
    widen_in_buckets(edges, inner, job, inflation * job.worth / job.evidence)
    job.first_knot, job.bandwidth = first, plain_bandwidth(states, hypotheses, job.worth)
    return last + 1 - first
