"""Tests built on a Gaussian kernel estimate: critical bandwidth and mode existence."""

import math

import numpy as np

from .._auto.recipe import default_model
from .._bandwidth.select import select
from .._data.source import Rows
from .._data.summarise import summarise_evenly
from .._density.axis import UNBOUNDED
from .._density.kernel_sum import GaussianSum, stretches
from .._density.kernels import GAUSSIAN
from .._density.settings import Options
from .._engine.compile import Floats, Interval, frozen
from .._engine.expansion import FINE, Expansion
from .._engine.humps import hump_masses
from .null_models import monte_carlo_pvalue, resampled_counts, with_modes

#: Bins for the mode existence test; a bandwidth that would need more is widened.
MOST_BINS = 4096
#: Hall and York's (2001) factor on the critical bandwidth is this ratio of cubics in the level.
NUMERATOR, DENOMINATOR = (0.94029, -1.59914, 0.17695, 0.48971), (1, -1.77793, 0.36162, 0.42423)
#: The share of the rows on each side of the interval in which Hall and York count modes. In the
#: tails, stray rows make modes that the test was never meant to see.
OUTSIDE = 0.04
LEVELS = np.array([0.0, 0.03, 0.07, 0.15, 0.3, 0.5, 0.75, 0.95])


def _count_modes(sample: Rows, bandwidth: float, within: Interval) -> int:
    # A mode lies within one bandwidth of a row. Steps of 1/100 miss only the very faintest.
    x = stretches(sample.values, bandwidth, 1.1, 100)
    x = x[(x >= within[0]) & (x <= within[1])]
    sums = Expansion(sample.values, sample.weights, sample.extent, bandwidth, FINE, sample.workers)
    slopes = sums.sums(x, 1)
    rising = slopes[abs(slopes) > 1e-10 * sums.sums(x)] > 0
    return int(np.count_nonzero(rising[:-1] & ~rising[1:]))


def _condensed(sample: Rows, bandwidth: float) -> Rows:
    """Rows merged into cells so narrow that they move no result by a millionth."""
    points = summarise_evenly(
        sample.values, sample.weights, sample.extent, bandwidth / 400, sample.workers
    )
    return sample.with_values(points.values, points.weights)


def critical_bandwidth(sample: Rows, modes: int, within: Interval = UNBOUNDED) -> float:
    """The least bandwidth with at most this many modes; 0 if there are no more values."""
    if np.count_nonzero(np.diff(sample.values)) < modes:
        return 0.0
    low = sample.high - sample.low
    while True:
        high, low = low, low / 4
        points = _condensed(sample, low) if sample.size > 1 << 14 else sample
        if _count_modes(points, low, within) > modes or low < 1e-14 * max(-sample.low, sample.high):
            break
    while high > low * (1 + 1e-7):
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (
            (middle, high) if _count_modes(points, middle, within) > modes else (low, middle)
        )
    return high


def _binned_estimate(sample: Rows, bandwidth: float, per_bandwidth: int) -> tuple[Floats, Floats]:
    """Bin centres, with vast gaps cut out, and the estimate's mass in each bin."""
    x = stretches(sample.values, bandwidth, 5.5, per_bandwidth)
    heights = GaussianSum(sample, GAUSSIAN, bandwidth, 1e-8).rough_pdf(x)
    return x, heights / heights.sum()


def _several_modes(counts: Floats, sd: float, inside: Floats, modes: int) -> Floats:
    """Whether each row of bin counts, smoothed over `sd` bins, has more modes than this."""
    from scipy.ndimage import gaussian_filter1d

    curves = gaussian_filter1d(counts, sd, mode="constant", truncate=6.5)
    middle = curves[:, 1:-1]
    # Every true mode is concave and at least a good part of one row's kernel high.
    tops = (middle > curves[:, :-2]) & (middle >= curves[:, 2:]) & (middle > 0.1 / sd)
    return (tops * inside[1:-1]).sum(axis=1) > modes


def silverman_test(
    sample: Rows, modes: int, resamples: int, rng: np.random.Generator, null: str | None
) -> tuple[float, float]:
    """Silverman (1981): how often a resample needs as wide a kernel to have so few modes."""
    bandwidth = critical_bandwidth(sample, modes)
    if bandwidth == 0:
        return 0.0, 1.0
    x, probabilities = _binned_estimate(sample, bandwidth, 8)
    if null == "bootstrap":  # widening the kernel is the same as shrinking to the data's sd
        sd = 8 * math.hypot(1, bandwidth / sample.sd)
    else:
        sd, density = 8, default_model(sample, Options(atoms=None, discrete=False)).density
        below = density.cdf(x[:-1] / 2 + x[1:] / 2)
        masses = np.maximum(np.diff(below, prepend=0, append=1), 0) + 1e-15
        # The outer bins hold all that lies beyond, and would make a mode there just the same.
        probabilities = np.r_[
            0, masses[0], with_modes(masses[1:-1], np.ones(x.size - 2), modes), masses[-1], 0
        ]
    everywhere = np.ones(probabilities.size)
    batches = resampled_counts(sample.size, probabilities, resamples, rng)
    extreme = sum(_several_modes(batch, sd, everywhere, modes).sum() for batch in batches)
    return bandwidth, monte_carlo_pvalue(extreme, resamples)


def hall_york_test(
    sample: Rows, modes: int, resamples: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The least level at which Hall and York's rule rejects, counting modes in the middle."""
    low, high = np.quantile(sample.values, [OUTSIDE, 1 - OUTSIDE])
    margin = 1e-3 * (high - low)  # a heap of ties at either end is inside
    bandwidth = critical_bandwidth(sample, modes, (low - margin, high + margin))
    if low == high or not bandwidth > 1e-6 * (high - low):
        return 0.0, 1.0
    near = sample.where(lambda values: abs(values - values.clip(low, high)) < 8 * bandwidth)
    x, probabilities = _binned_estimate(near, bandwidth, 8)
    inside = ((x >= low - bandwidth / 8) & (x <= high + bandwidth / 8)) * 1.0
    sds = 8 * np.polyval(NUMERATOR, LEVELS) / np.polyval(DENOMINATOR, LEVELS)
    extreme = np.zeros(LEVELS.size)
    for batch in resampled_counts(near.size, probabilities, resamples, rng):
        extreme += [_several_modes(batch, sd, inside, modes).sum() for sd in sds]
    levels = np.linspace(0, 1, 1001)
    shares = np.interp(levels, LEVELS, [monte_carlo_pvalue(count, resamples) for count in extreme])
    return bandwidth, float(shares[np.argmax(shares <= levels)])


def mode_existence_test(
    sample: Rows, modes: int, resamples: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """The location, mass and p-value of each mode of the estimate, heaviest first.

    Each mass (Minnotte, 1997) is compared with the heaviest false one in resamples from the
    estimate levelled to `modes` modes, so the p-values allow for there being many modes.
    """
    from scipy.ndimage import gaussian_filter1d

    bandwidth = select(sample, "sj")
    if sample.summary.tied.any():  # "sj" counts a point mass as one row, and would blur it away
        bandwidth = min(bandwidth, select(sample, "silverman"))
    while stretches(sample.values, bandwidth, 5.5, 4).size > MOST_BINS:
        bandwidth *= 1.5
    x, masses = _binned_estimate(sample, bandwidth, 4)
    widths = frozen(np.ones(x.size))
    humps = hump_masses(masses, widths)
    tops = np.argsort(-humps)[: np.count_nonzero(humps > 1e-3 / sample.size)]
    false = [
        np.sort(hump_masses(curve, widths))[-min(modes + 1, x.size)]
        for batch in resampled_counts(
            sample.size, with_modes(masses, widths, modes), resamples, rng
        )
        for curve in gaussian_filter1d(batch / sample.size, 4, mode="constant", truncate=5.5)
    ]
    extreme = resamples - np.sort(false).searchsorted(humps[tops])
    return x[tops], humps[tops], (extreme + 1) / (resamples + 1)
