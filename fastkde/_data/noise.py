"""Merges values that differ only by arithmetic noise, such as `0.1 + 0.2` and `0.3`."""

import math
from dataclasses import replace

import numpy as np

from .._engine.compile import Bools, Floats
from .summary import Summary, join

#: Noise is at least this many times narrower than the usual gap between true values.
SEPARATION = 100.0
#: A few tight clusters may be real. With fewer groups than this, the separation needed grows as
#: the fourth power of the shortfall, unless the gaps show the grain of floating point.
MANY_GROUPS = 40
#: Noise spans at most this many units in the last place of what was subtracted. Units over the
#: limit are taken to be meant, as whole numbers and sixteenths are.
MOST_GRAINS, COARSEST_GRAIN = 64, 2.0**-6


def is_grain(gaps: Floats, width: float) -> bool:
    """Whether these gaps are a few of some small power of two, as rounding errors are."""
    fractions, exponents = np.frexp(gaps)
    digits = np.ldexp(fractions, 53).astype(np.int64)
    grain = np.ldexp(digits & -digits, exponents - 53).max()  # the lowest bit that is set
    return bool(width <= MOST_GRAINS * grain and grain <= COARSEST_GRAIN)


def without_noise(summary: Summary) -> tuple[Summary, float]:
    """The summary with noisy copies as ties, and the width of the noise."""
    lengths = (
        np.concatenate([summary.gaps, summary.highs - summary.lows])
        if summary.widest
        else summary.gaps
    )
    lengths = lengths[lengths > 0]
    if lengths.size < 2:
        return summary, 0.0
    octaves = np.frexp(lengths)[1]
    counts = np.bincount(octaves - octaves.min())
    below = counts.cumsum()
    # Noise is parted from the true gaps by octaves that are all but empty.
    following = below[5:] - below[:-5]
    valleys = (following <= 0.02 * below[:-5]) & (counts[:-5] > 0)
    for octave in valleys.nonzero()[0][::-1]:
        limit = math.ldexp(1, int(octave + octaves.min()))
        starts = np.append(0, (summary.gaps >= limit).nonzero()[0] + 1)
        lows, highs = summary.lows[starts], summary.highs[np.append(starts[1:], 0) - 1]
        spans = highs - lows
        noisy = (spans > 0) & (spans < MOST_GRAINS * limit)
        if starts.size < 2 or 2 * noisy.sum() < np.count_nonzero(spans):
            continue
        noise = float(spans[noisy].max())
        gaps = lows[1:] - highs[:-1]
        if (
            gaps.max() <= SEPARATION * noise
            or (separation := np.median(gaps) / noise) <= SEPARATION
        ):
            continue
        common = noisy.sum() >= max(5, starts.size / 20)
        needed = SEPARATION * max(MANY_GROUPS / noisy.sum(), 1) ** 4 if common else math.inf
        if separation > needed or is_grain(lengths[lengths < limit], noise):
            return _as_ties(summary.grouped(starts), noisy, noise), noise
    return summary, 0.0


def _as_ties(groups: Summary, noisy: Bools, noise: float) -> Summary:
    """Put each group at the short decimal that it stands for, if there is one."""
    decimals = min(math.floor(-math.log10(4 * noise)), 250)
    short = groups.values.round(decimals)
    exact = noisy | (groups.lows == groups.highs)
    values = np.where(exact & (abs(short - groups.values) <= noise), short, groups.values)
    lows, highs = (np.where(exact, values, ends) for ends in (groups.lows, groups.highs))
    return join(replace(groups, values=values, lows=lows, highs=highs))
