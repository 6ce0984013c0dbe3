"""Scans a sample for its surest valley: a stretch sparser than one on each side of it.

The sample is given by `knots`: rows of values, and of the running sums of weights and squared
weights there, scaled so that the weights count effective rows. Where the density is flat, the ratio
of the mean spacings of two stretches with a and b rows is F(2a, 2b), whose cube root is nearly
normal (Paulson, 1942). Short stretches are many, so each must stand out more, by a multiple of
sqrt(2 log(e n / rows)) as in Dümbgen and Walther (2008).
"""

import math

import numpy as np

from .compile import Floats, Ints, inlined, jit

#: The multiple of that penalty, for a peak and for a valley. With it the scores' null law hardly
#: depends on n, as the table that tools/calibrate_modes.py writes shows.
SHORTNESS = 0.7
#: Stretches of one length start this many to a length.
OVERLAP = 4
#: A peak holds at least this many effective rows.
FEWEST_ROWS = 2.9
#: For each side, length and place: the densest stretch that lies wholly on that side of it.
ROOT, VARIANCE, PENALTY, FIRST, FIELDS = range(5)


@inlined
def _stretch(knots: Floats, first: int, last: int) -> tuple[float, float, float]:
    """The cube root of the mean spacing, unbiased; its relative variance; and the unit penalty."""
    weight = max(knots[1, last] - knots[1, first], 1e-150)
    rows = max(weight * weight / max(knots[2, last] - knots[2, first], 1e-300), 1.0)
    variance = 1 / (9 * rows)
    root = np.cbrt(max(knots[0, last] - knots[0, first], 1e-300) / weight) / (1 - variance)
    penalty = math.sqrt(2 + 2 * math.log(max(knots[1, -1] / rows, 1.0)))
    return root, variance / (1 - variance) ** 2, penalty


@jit
def _fill_peaks(knots: Floats, start: int, stop: int, lengths: Ints, peaks: Floats) -> None:
    for side in range(2):
        for size in range(lengths.size):
            length, least = lengths[size], math.inf
            stride, root, variance, penalty, best = max(length // OVERLAP, 1), math.inf, 0.0, 0.0, 0
            due = length
            for step in range(stop - start + 1):
                if step == due:
                    due += stride
                    first = stop - step if side else start + step - length
                    rows = knots[1, first + length] - knots[1, first]
                    width = knots[0, first + length] - knots[0, first]
                    if rows >= FEWEST_ROWS and width < least * rows:
                        least, best = width / rows, first
                        root, variance, penalty = _stretch(knots, first, first + length)
                place = stop - step if side else start + step
                peaks[side, place, ROOT, size], peaks[side, place, VARIANCE, size] = root, variance
                peaks[side, place, PENALTY, size], peaks[side, place, FIRST, size] = penalty, best


@inlined
def _surest_side(
    peaks: Floats, side: int, place: int, root: float, variance: float, ratio: float
) -> tuple[float, int]:
    best, chosen = -math.inf, 0
    for size in range(peaks.shape[3]):
        peak = peaks[side, place, ROOT, size]
        if peak < ratio * root:
            # Under the null each root has the same mean, which the other one estimates.
            error = math.sqrt(
                peak * peak * variance + root * root * peaks[side, place, VARIANCE, size]
            )
            score = (root - peak) / error - SHORTNESS * peaks[side, place, PENALTY, size]
            if score > best:
                best, chosen = score, size
    return best, chosen


@jit
def surest_valley(
    knots: Floats,
    start: int,
    stop: int,
    lengths: Ints,
    ratio: float,
    peaks: Floats,
    found: Ints,
) -> float:
    """The best score between two indices, among valleys under `ratio` of the peaks' density.

    `found` gets the first and last index of the left peak, the valley and the right peak.
    """
    _fill_peaks(knots, start, stop, lengths, peaks)
    best, root_ratio = -math.inf, np.cbrt(ratio)
    for length in lengths:
        for first in range(start + 1, stop - length, max(length // OVERLAP, 1)):
            last = first + length
            root, variance, penalty = _stretch(knots, first, last)
            penalty *= SHORTNESS
            right, right_size = _surest_side(peaks, 1, last, root, variance, root_ratio)
            if right - penalty > best:
                left, left_size = _surest_side(peaks, 0, first, root, variance, root_ratio)
                if min(left, right) - penalty > best:
                    best = min(left, right) - penalty
                    found[0] = peaks[0, first, FIRST, left_size]
                    found[4] = peaks[1, last, FIRST, right_size]
                    found[1], found[5] = (
                        found[0] + lengths[left_size],
                        found[4] + lengths[right_size],
                    )
                    found[2], found[3] = first, last
    return best
