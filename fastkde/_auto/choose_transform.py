"""Proposes the change of variable under which a sample is easiest to smooth."""

import math

import numpy as np

from .._data.summary import Summary
from .._density.transforms import Asinh, Log, Logit, Transform
from .._engine.compile import Floats
from .edges import End

#: The quantiles on which transforms are compared.
LEVELS = (np.arange(200) + 0.5) / 200
#: Distances from the data to the edge of a log, and scales of an asinh, in interquartile ranges.
OFFSETS = 2.0 ** np.arange(3, -22, -0.75)
SCALES = 2.0 ** np.arange(1.5, -9, -0.75)
# tools/tune_defaults.py prints the effect of these gains on the error.
#: To be worth trying, a transform must make a normal fit likelier by these nats a row and in all.
LEAST_GAIN, LEAST_TOTAL_GAIN = 0.004, 2.5
#: With this gain a row and no boundary, the untransformed fit is not worth trying.
DECISIVE_GAIN = 0.2


def propose_transforms(
    points: Summary, ends: tuple[End, End], min_bandwidths: Floats
) -> list[Transform | None]:
    """A log from any infinite peak at an end; otherwise none, and whatever looks most normal."""
    low, high = float(points.lows[0]), float(points.highs[-1])
    # An edge must differ from the data by more than rounding.
    least = (
        max(8 * math.ulp(low), min_bandwidths[0] / 2),
        max(8 * math.ulp(high), min_bandwidths[-1] / 2),
    )
    below, above = low - max(ends[0].spacing, least[0]), high + max(ends[1].spacing, least[1])
    if ends[0].infinite and ends[1].infinite:
        return [Logit(below, above)]
    if ends[0].infinite or ends[1].infinite:
        return [Log(below) if ends[0].infinite else Log(above, -1)]

    x = np.interp(LEVELS, points.cumulative[1:] / 2 + points.cumulative[:-1] / 2, points.values)
    centre, spread = float(x[100] + x[99]) / 2, float(x[150] - x[49])
    if not spread > 0:
        return [None]
    side = 1 if x[-10] - centre > centre - x[9] else -1
    end, inner = (low, points.values[2]) if side > 0 else (high, points.values[-3])
    # An edge right beside a stray row would blow that row up into a peak.
    offsets = np.maximum(OFFSETS, max(least[side < 0], abs(inner - end)) / spread)
    logs = np.log(side * (x - end) / spread + offsets[:, None])
    standard = (x - centre) / spread
    by_log = _normality(logs, -logs)
    by_asinh = _normality(
        np.arcsinh(standard / SCALES[:, None]), -0.5 * np.log(standard**2 + SCALES[:, None] ** 2)
    )
    gain = max(by_log.max(), by_asinh.max()) + math.log(standard.std())
    if gain < LEAST_GAIN + LEAST_TOTAL_GAIN / points.effective_size:
        return [None]
    best: Transform = Asinh(centre, float(SCALES[by_asinh.argmax()]) * spread)
    if by_log.max() >= by_asinh.max():
        best = Log(end - side * float(offsets[by_log.argmax()]) * spread, side)
    return [best] if gain > DECISIVE_GAIN and not (ends[0].hard or ends[1].hard) else [None, best]


def _normality(transformed: Floats, log_slopes: Floats) -> Floats:
    """The log-likelihood per row of the best normal fit to each row of `transformed`."""
    return log_slopes.mean(axis=1) - np.log(transformed.std(axis=1))
