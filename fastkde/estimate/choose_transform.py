"""Proposes the change of variable under which a sample is easiest to smooth."""

import math

import numpy as np

from .._engine.compile import Floats
from ..sample.summary import Summary
from .edges import End
from .transforms import Asinh, Log, Logit, Transform

#: The quantiles on which transforms are compared.
LEVELS = (np.arange(200) + 0.5) / 200
#: Distances from the data to the edge of a log, and scales of an asinh, in interquartile ranges.
OFFSETS = 2.0 ** np.arange(3, -22, -0.75)
SCALES = 2.0 ** np.arange(1.5, -9, -0.75)
#: A transform must make a normal fit this much likelier, in nats per row, to be worth trying.
LEAST_GAIN = 0.004


def propose_transform(points: Summary, ends: tuple[End, End], finest: Floats) -> Transform | None:
    """A log from any infinite peak at an end; otherwise whatever looks most normal."""
    low, high = float(points.lows[0]), float(points.highs[-1])
    # An edge must differ from the data by more than rounding.
    least = max(8 * math.ulp(low), finest[0] / 2), max(8 * math.ulp(high), finest[-1] / 2)
    below, above = low - max(ends[0].spacing, least[0]), high + max(ends[1].spacing, least[1])
    if ends[0].infinite and ends[1].infinite:
        return Logit(below, above)
    if ends[0].infinite or ends[1].infinite:
        return Log(below) if ends[0].infinite else Log(above, -1)

    x = np.interp(LEVELS, points.cumulative[1:] / 2 + points.cumulative[:-1] / 2, points.values)
    centre, spread = float(x[100] + x[99]) / 2, float(x[150] - x[49])
    if not spread > 0:
        return None
    side = 1 if x[-10] - centre > centre - x[9] else -1
    end = low if side > 0 else high
    offsets = np.maximum(OFFSETS * spread, least[side < 0])
    logs = np.log(side * (x - end) + offsets[:, None])
    scaled = (x - centre) / (SCALES[:, None] * spread)
    by_log = _normality(logs, -logs)
    by_asinh = _normality(
        np.arcsinh(scaled), -np.log(np.hypot(scaled, 1) * SCALES[:, None] * spread)
    )
    if max(by_log.max(), by_asinh.max()) < LEAST_GAIN - np.log(
        ((x - centre) / spread).std() * spread
    ):
        return None
    if by_log.max() >= by_asinh.max():
        return Log(end - side * float(offsets[by_log.argmax()]), side)
    return Asinh(centre, float(SCALES[by_asinh.argmax()]) * spread)


def _normality(transformed: Floats, log_slopes: Floats) -> Floats:
    """The log-likelihood per row of the best normal fit to each row of `transformed`."""
    return log_slopes.mean(axis=1) - np.log(transformed.std(axis=1))
