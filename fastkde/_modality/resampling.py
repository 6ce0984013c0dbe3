"""The slower test for a second mode in one stretch of a column, calibrated on its own shape.

It joins the two most powerful signs: the mass of the second hump of a kernel estimate (Minnotte,
1997), which finds a small group, and the dip, which finds a shallow valley. Both are compared with
resamples from the default estimate, levelled to one mode. tools/calibrate_modes.py prints the
effect of the constants.
"""

import math
from collections.abc import Callable

import numpy as np

from .._bandwidth.rules import NORMAL_IQR
from .._density.kernel_sum import stretches
from .._engine.compile import Floats, Interval, frozen
from .._engine.humps import hump_masses, second_mode_signs
from .null_models import resampled_counts, with_modes
from .scan import Valley

#: The bandwidth is this times the robust sd times n ** -0.2.
BANDWIDTH = 1.4
BINS_PER_BANDWIDTH, MOST_BINS = 6, 512
#: Resampling goes on to each total only while the p-value so far is below its partner.
STAGES = ((39, 1.0), (199, 0.3), (999, 0.08))
#: A smooth estimate blurs a step, and so hides how long a plateau beside it is. Where a plateau
#: holds this share of the rows, or this many, a staircase is tried as the null too.
PLATEAU_SHARE, PLATEAU_ROWS = 0.35, 110
#: The p-value is then a margin times the geometric mean of the two. The staircase has half the
#: weight at this many rows, and more as its steps become better known.
PLATEAU_MARGIN, EVEN_ROWS = 1.55, 150
#: In nats: what one more stair must gain. And the most places at which one may start.
STAIR_COST, MOST_STAIRS = 3.5, 100
FEWEST_ROWS = 8
#: With so few rows that the estimate is a poor null, the p-value is raised, to double at this many.
UNSURE_ROWS = 45

_TAPS = frozen(
    np.exp(-0.5 * (np.arange(-21, 22) / BINS_PER_BANDWIDTH) ** 2)
    / BINS_PER_BANDWIDTH
    / math.sqrt(2 * math.pi)
)
_NARROW_TAPS = _TAPS[1::2] * 2


def resampled_valley(
    sums: Floats, ends: Interval, masses: Callable[[Floats], Floats], step: float, inset: float
) -> Valley | None:
    """`masses` gives the estimate's mass in bins, and `step` is the width of rounding.

    Where many rows count as one, the outermost such one lies `inset` from the end.
    """
    places, below = sums[0], sums[1]
    low, high = max(ends[0], places[0]), min(ends[1], places[-1])
    first, last = np.interp([low, high], places, below)
    squares = np.diff(np.interp([low, high], places, sums[2]))[0]
    size = round((last - first) ** 2 / max(squares, 1e-300)) + 1
    if size < FEWEST_ROWS:
        return None
    levels = np.linspace(first + inset, last - inset, min(size, 4 * MOST_STAIRS))
    quantiles = np.interp(levels, below, places).clip(low, high)
    edges = _bin_edges(quantiles, size, step)
    if edges is None:
        return None
    ranks = (np.interp(edges, places, below).clip(first, last) - first) / (last - first)
    counts = np.diff(ranks) * size
    if size == quantiles.size:  # each row stays whole, as in the resamples
        counts = np.histogram(quantiles, edges)[0] * 1.0
    # Between sparse quantiles a bin spans a gap; with the rows that it holds it would be a hump.
    kept = (np.diff(edges) < 1.5 * (edges[1] - edges[0])) | (size == quantiles.size)
    valley = _second_hump(counts[kept], edges[:-1][kept], edges[1:][kept])
    if valley is None:
        return None
    observed, held = _signs(counts[None, kept]), round(counts[kept].sum())
    # The staircase below stands for any cliff, so here cliffs are blurred.
    smooth = _blurred(masses(edges.clip(*ends))[kept], _NARROW_TAPS) + 1e-12
    pvalue = _pvalue(observed, with_modes(smooth, np.ones(smooth.size), 1), held)
    if pvalue < STAGES[1][1] and (stairs := _staircase(quantiles, edges, size)) is not None:
        cautious, trust = (
            max(pvalue, _pvalue(observed, stairs[kept], held)),
            size / (size + EVEN_ROWS),
        )
        pvalue = PLATEAU_MARGIN * cautious**trust * pvalue ** (1 - trust)
    return valley._replace(pvalue=pvalue * min(1 + (UNSURE_ROWS / size) ** 3, 2))


def _bin_edges(quantiles: Floats, size: int, step: float) -> Floats | None:
    """Even bins, with vast gaps cut out."""
    spread = (quantiles[3 * quantiles.size // 4] - quantiles[quantiles.size // 4]) / NORMAL_IQR
    bandwidth = max(BANDWIDTH * min(spread, quantiles.std()) * size**-0.2, step / 2)
    if not bandwidth > 1e3 * np.spacing(abs(quantiles).max()):
        return None
    while (edges := stretches(quantiles, bandwidth, 2.5, BINS_PER_BANDWIDTH)).size > MOST_BINS:
        bandwidth *= 1.3
    return edges


def _blurred(counts: Floats, taps: Floats) -> Floats:
    return np.convolve(counts, taps)[taps.size // 2 :][: counts.size]


def _second_hump(counts: Floats, lows: Floats, highs: Floats) -> Valley | None:
    """The valley beside the second heaviest hump, at a narrower bandwidth if need be."""
    for taps in (_TAPS, _NARROW_TAPS):
        curve = _blurred(counts, taps)
        humps = hump_masses(curve, np.ones(curve.size))
        main, second = np.argsort(-humps)[:2]
        if humps[second] > 0.5:
            left, right = sorted((int(main), int(second)))
            lowest = left + (curve[left:right] <= curve[left:right].min() + 1e-9).nonzero()[0]
            floor = lows[lowest[0]], highs[lowest[-1]]
            # Smoothing fills a valley, to about half its depth.
            depth = min(2 * (1 - curve[lowest[0]] / min(curve[left], curve[right])), 1)
            return Valley(1.0, floor, (lows[left], highs[right]), depth)
    return None


def _signs(counts: Floats) -> Floats:
    out, size = np.empty((2, len(counts))), counts.shape[1]
    second_mode_signs(
        frozen(counts), _TAPS, np.empty((5, size + 1)), np.empty((3, size + 3), np.int64), out
    )
    return out


def _pvalue(observed: Floats, probabilities: Floats, size: int) -> float:
    """Each sign is scaled by its spread in the resamples, and their squares are added."""
    rng, signs, pvalue = np.random.default_rng(0), observed, 0.0
    for total, doubt in STAGES:
        if pvalue < doubt and not 0 < pvalue < 0.01:
            batches = resampled_counts(size, probabilities, total + 1 - signs.shape[1], rng)
            signs = np.hstack([signs, *map(_signs, batches)])
            middle, high = np.sort(signs)[:, [total // 2, total * 9 // 10]].T[:, :, None]
            excess = np.maximum(signs - middle, 0) / np.maximum(high - middle, 0.5)
            scores = (excess**2).sum(axis=0)
            pvalue = float(np.mean(scores >= scores[0]))
    return pvalue


def _staircase(quantiles: Floats, edges: Floats, size: int) -> Floats | None:
    """The bins' masses under the likeliest few steps with one mode, if one is a long plateau."""
    knots = (
        np.linspace(0, quantiles.size - 1, min(quantiles.size // 3, MOST_STAIRS) + 1)
        .round()
        .astype(int)
    )
    x, shares = quantiles[knots], knots / knots[-1]
    best, previous = np.zeros(x.size), np.zeros(x.size, np.int64)
    for last in range(1, x.size):
        held = shares[last] - shares[:last]
        totals = best[:last] + size * held * np.log(held / np.maximum(x[last] - x[:last], 1e-300))
        previous[last] = totals.argmax()
        best[last] = totals[previous[last]] - STAIR_COST
    starts = [x.size - 1]
    while starts[0]:
        starts.insert(0, int(previous[starts[0]]))
    widths = np.maximum(np.diff(x[starts]), 1e-300)
    masses = with_modes(np.diff(shares[starts]), widths, 1)
    heights = masses / widths
    plateaus = (np.isclose(heights, heights[:, None], atol=0) @ masses)[
        heights < 0.999 * heights.max()
    ]
    if plateaus.max(initial=0) < min(PLATEAU_SHARE, PLATEAU_ROWS / size):
        return None
    return np.diff(np.interp(edges, x[starts], np.append(0, masses.cumsum())))
