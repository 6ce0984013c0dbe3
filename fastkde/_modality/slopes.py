"""Where a density surely rises or falls: a multiscale test after Dümbgen and Walther (2008).

On an interval where the density is flat, the rows' mean lies at its middle. Intervals are chosen
by rank, so the test needs no bandwidth and treats heavy tails and edges like anything else.
"""

import math
from typing import NamedTuple

import numpy as np

from .._data.summary import Summary, with_steady_weights
from .._engine.compile import Floats

#: Intervals hold at least this many rows, grow by this factor, and overlap this many times.
FEWEST_ROWS, GROWTH, OVERLAP = 6, 1.3, 10
#: This weight on the penalty for short intervals makes the scores' null law independent of n.
PENALTY = 1.3
#: Simulated on the least favourable shape, a step down to a long flat stretch: the score that a
#: false valley passes in 5% of samples, and how fast that chance falls at first with the score.
SCORE_AT_5_PERCENT, DECAY = 0.3, 3.3


class Blocks(NamedTuple):
    """Adjacent stretches between `edges`, with the mean, weight and squared weight of each."""

    edges: Floats
    means: Floats
    weights: Floats
    squares: Floats


class Slopes(NamedTuple):
    """Intervals, whether the rows lean right (+1) or left (-1) in each, and how surely."""

    starts: Floats
    stops: Floats
    signs: Floats
    scores: Floats


def pvalue_of(score: float) -> float:
    """The chance that a sample from a one-mode density shows a valley with this score anywhere."""
    z = max(score - SCORE_AT_5_PERCENT + DECAY, 0)
    return min(0.05 * math.exp(max((DECAY**2 - z * z) / 2, -680)), 1.0)


def score_for(alpha: float) -> float:
    return math.sqrt(DECAY**2 - 2 * math.log(alpha / 0.05)) - DECAY + SCORE_AT_5_PERCENT


def as_blocks(bins: Summary) -> Blocks:
    """Blocks meet midway between values, so that rounding to one step makes no slope."""
    bins = with_steady_weights(bins)
    edges = np.r_[bins.lows[0], bins.highs[:-1] + bins.gaps / 2, bins.highs[-1]]
    return Blocks(edges, bins.values, bins.weights, bins.squares)


def _running(values: Floats, middle: int) -> Floats:
    """Running sums from `middle` outward, so that far outliers cost the bulk no digits."""
    return np.r_[-values[:middle][::-1].cumsum()[::-1], 0, values[middle:].cumsum()]


def find_slopes(blocks: Blocks, least_score: float) -> Slopes:
    """The intervals that score at least this, ordered by their right ends."""
    edges, means, weights, squares = blocks
    rows = np.append(0, (weights**2 / squares).cumsum())
    middle = min(int(rows.searchsorted(rows[-1] / 2)), means.size - 1)
    edges_from_middle = edges - means[middle]
    mass, noise = _running(weights, middle), _running(squares, middle)
    moment = _running(weights * (means - means[middle]), middle)
    found, size, before = [np.empty((4, 0))], float(FEWEST_ROWS), (np.empty(0), np.empty(0))
    while size <= rows[-1]:
        first = np.diff((rows[:-1] * OVERLAP / size).astype(np.int64), prepend=-1).nonzero()[0]
        last = np.minimum(
            np.maximum(rows.searchsorted(rows[first] + size - 1e-6), first + 2), means.size
        )
        size *= GROWTH
        if np.array_equal(last, before[1]) and np.array_equal(first, before[0]):
            continue  # blocks heavier than the interval
        before, width = (first, last), edges[last] - edges[first]
        held, centres = (
            mass[last] - mass[first],
            (edges_from_middle[first] + edges_from_middle[last]) / 2,
        )
        with np.errstate(all="ignore"):
            lean = np.clip(2 * ((moment[last] - moment[first]) / held - centres) / width, -1, 1)
            # Beside a pole, intervals are narrower than the rounding error of these sums.
            blur = 1e-14 * (abs(moment[last]) + abs(moment[first]) + held * abs(centres))
            lean = np.sign(lean) * np.maximum(abs(lean) - blur / held / width, 0)
            # Twice the log likelihood ratio of an exponential tilt, to within 2%.
            deviance = lean**2 - 2 * np.log(1 + 1e-9 - lean**2)
            z = np.sqrt(held**2 / (noise[last] - noise[first]) * deviance)
        # Short intervals are many, so each must stand out more.
        scores = z - PENALTY * np.sqrt(2 * np.log(math.e * rows[-1] / (rows[last] - rows[first])))
        kept = (scores >= least_score) & (last - first >= 2)
        found.append(np.array([edges[first], edges[last], np.sign(lean), scores])[:, kept])
    table = np.hstack(found)
    return Slopes(*table[:, np.lexsort((-table[0], table[1]))])


def alternation(slopes: Slopes, first_sign: int) -> list[int]:
    """The longest chain of intervals, each right of the last, whose signs alternate."""
    chain: list[int] = []
    start, stop, sign = -math.inf, -math.inf, first_sign
    while True:
        after = int(slopes.stops.searchsorted(stop, "right"))
        fits = (slopes.signs[after:] == sign) & (slopes.starts[after:] > start)
        if not fits.any():
            return chain
        chain.append(after + int(fits.argmax()))
        start, stop, sign = slopes.starts[chain[-1]], slopes.stops[chain[-1]], -sign
