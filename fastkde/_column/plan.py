"""What a fit is asked for, and what it settles before it counts: evidence, ends and bounds."""

import math
from typing import NamedTuple

from .._engine.compile import Floats, Record, record_type, subroutine
from .cells import Bins, first_above, sum_below, sums_between
from .contract import KOLMOGOROV, REPEATS_ALLOWANCE
from .scales import ANY, LINEAR

#: In paddings: a bound that is no farther off than this is where the cells start.
NEAR_BOUND = 8.0
#: The bins that show how the rows end; and the least shape of a tail, which is nearly exponential.
OUTER_BINS, LIGHTEST_SHAPE = 4, 0.08
#: A gap is vast if it is this many times the span of the quarter of all bins on one side of it.
VAST = 100.0
#: Repeats leave at least this share of the evidence that would keep the cdf within its tolerance.
LEAST_EVIDENCE = 0.1
#: However many rows it has, a histogram need not be matched more closely than this in its middle.
BUCKET_PRECISION = 1e-3
#: Below this many rows, Hill's estimate is large by chance, and counts for less.
HILL_ROWS = 30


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


#: The request, resolved for one column. It has `rows`, which hold this `evidence` once repeats are
#: discounted, and are fitted as `worth` so many.
#: `best_scale` is negative for a scale from the upper end.
JOB = record_type(
    "low_bound high_bound low_origin high_origin first_limit last_limit start end "
    "low_shape high_shape lowest worth evidence rows tolerance precision turns "
    "median spread bandwidth",
    "bins scale best_scale cells first_knot gap",
    "missed discounts uneven",
)


@subroutine
def vast_gap(lows: Floats, highs: Floats) -> int:
    """The bin after the widest vast gap, or 0. No one scale resolves both sides of such a gap."""
    quarter, vast, found, widest = max(lows.size // 4, 5), False, 0, 0.0
    for i in range(lows.size - quarter):  # this vectorises, and is nearly always all that is needed
        last = highs[i + quarter - 1]
        vast |= lows[i + quarter] - last > VAST * (last - lows[i])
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
    # Bins of many rows reach farther in.
    hill *= math.log(1 + OUTER_BINS) / math.log(1 + max(rows, OUTER_BINS))
    onset = constants.tail_onset * max(HILL_ROWS / job.worth, 1.0)
    gain = constants.tail_gain * min(job.worth / HILL_ROWS, 1.0) ** 2
    shape = LIGHTEST_SHAPE + gain * max(hill - onset, 0.0)
    return side * max(side * middle + padding, side * outer[end]), padding, shape


@subroutine
def plan_job(bins: Bins, rows: float, request: Request, constants: Record, job: Record) -> None:
    """Find the evidence, the bounds and the ends of the cells."""
    lows, highs, weights, squares = bins
    count = lows.size
    weight = sum_below(weights, count)
    evidence = weight * weight / sum_below(squares, count)
    job.evidence, job.rows = evidence, max(rows, evidence)
    allowed = KOLMOGOROV / math.sqrt(job.rows) + request.allowance
    job.discounts = request.allowance > 0 and job.rows > evidence * (1 + 1e-9)
    job.tolerance, job.precision = allowed, 0.0 if request.allowance else BUCKET_PRECISION
    job.worth = max(evidence, LEAST_EVIDENCE * (KOLMOGOROV / allowed) ** 2)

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
