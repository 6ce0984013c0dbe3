"""The estimator that the options spell out, with nothing detected and no bias corrected."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._bandwidth.api import check_bandwidth
from .._bandwidth.rules import robust_scale
from .._bandwidth.select import select
from .._data.options import brief, counted
from .._data.rows import Sample
from .._data.summary import Summary
from .._data.units import PLAIN, TimeUnits, Units
from .._engine.compile import Floats
from .adaptive import adaptive_density
from .base import Density
from .folded import Folded
from .kernel_sum import kernel_sum
from .settings import UNBOUNDED, Settings
from .sketch_error import MOST_ERROR, least_widening, refuse_finer, served_line
from .transforms import Asinh, Log, Logit, Transform, Transformed

#: A kernel this many times wider than the bounds or the period is flat, and slow to fold.
WIDEST_FOLD = 100


@dataclass(frozen=True)
class Fit:
    """A density and the choices that made it, in internal units."""

    density: Density
    bandwidth: float
    bounds: tuple[float, float] = UNBOUNDED
    transform: Transform | None = None
    resolution: float | None = None
    #: Where the rows lie, if the fit can leave faint humps with no row under them.
    rows: Floats | None = None
    #: The share of each of the density's jumps, and what remains of it without them.
    shares: tuple[float, ...] = ()
    rest: Density | None = None
    #: For a kernel sum, the most that a sketch can change it, as a share of the peak.
    error: float | None = 0.0

    @property
    def smooth_part(self) -> Density | None:
        return self.rest if self.shares else self.density


def circle(units: Units, period: float) -> tuple[float, float]:
    """The turn that starts at 0; for times, the one that holds the bulk of the data."""
    dated = isinstance(units, TimeUnits) and units.start.dtype.kind == "M"
    start = -(-units.zero % period) if dated else units.zero
    return start, start + period


def wrap(values: Floats, turn: tuple[float, float]) -> Floats:
    wrapped = turn[0] + (values - turn[0]) % (turn[1] - turn[0])
    return np.where(wrapped < turn[1], wrapped, turn[0])


def emptiest_cut(summary: Summary, period: float) -> float:
    """The middle of the widest arc that holds at most a twentieth of the weight."""
    twice = np.append(summary.values, summary.values + period)
    shares = np.append(summary.cumulative[1:], summary.cumulative[1:] + 1)
    ends = twice[shares.searchsorted(shares[: summary.size] + 0.05)]
    first = int(np.argmax(ends - summary.values))
    last = int(twice.searchsorted(ends[first]))
    widest = first + int(np.argmax(np.diff(twice[first : last + 1])))
    return float(twice[widest] + twice[widest + 1]) / 2


def named_transform(name: str, sample: Sample, bounds: tuple[float, float]) -> Transform:
    """The transform that a user means by this name, after checking that the data allow it."""
    units = sample.units
    if name == "asinh":
        sample.require_spread("transform='asinh' has no scale", "leave the transform out")
        return Asinh(float(sample.quantiles(np.array([0.5]))[0]), robust_scale(sample))
    transform: Transform = Log(units.zero)
    if name == "logit":
        usual = units.zero, units.zero + 1 / units.scale
        transform = Logit(
            *(b if math.isfinite(b) else u for b, u in zip(bounds, usual, strict=True))
        )
    low, high = transform.domain
    if sample.low <= low or sample.high >= high:
        count = sample.count_where(lambda values: (values <= low) | (values >= high))
        need = "above 0" if name == "log" else "strictly within bounds, by default (0, 1)"
        raise ValueError(
            f"transform={name!r} needs values {need}, but data holds {counted(count, 'other')}; "
            "name them in atoms, leave them out, or use transform='asinh'"
        )
    return transform


def textbook_fit(sample: Sample, settings: Settings) -> Fit:
    bounds, walls, units, transform = settings.bounds, settings.bounds, sample.units, None
    if settings.transform is not None:
        transform = named_transform(settings.transform, sample, bounds)
        sample = sample.mapped(transform.forward, partial(transform.derivative, order=1))
        walls, units = transform.image(*bounds), PLAIN
    bandwidth = _bandwidth(sample, settings.bandwidth, units, settings.period)
    sample, error = _served(sample, bandwidth, units, settings)
    density = kernel_estimate(sample, bandwidth, walls, settings)
    density = density if transform is None else Transformed(density, transform, bounds)
    return Fit(density, bandwidth, bounds, transform, error=error)


def _served(
    sample: Sample, bandwidth: float, units: Units, settings: Settings
) -> tuple[Sample, float]:
    """The points to sum over and their error, unless a sketch is too coarse for the bandwidth."""
    # A reflection doubles the error beside a wall; adaptive kernels narrow where rows are dense.
    images = 1 if settings.bounds == UNBOUNDED and settings.period is None else 2
    narrowest = bandwidth / 2 if settings.adaptive else bandwidth
    points, bound, likely = served_line(sample, settings.kernel, narrowest)
    if likely > MOST_ERROR[1]:
        factor = least_widening(lambda k: served_line(sample, settings.kernel, k * narrowest)[2], 1)
        sizes = bandwidth, 1.01 * bandwidth * factor
        raise refuse_finer(*(brief(units.length_outward(size)) for size in sizes))
    return points, min(images * bound, 1.0)


def _bandwidth(sample: Sample, option: Any, units: Units, period: float | None) -> float:
    if not isinstance(option, str):
        return check_bandwidth(sample, units.length(option, "bandwidth"))
    if period is not None and sample.low < sample.high:  # selectors work on a line
        cut = emptiest_cut(sample.summary, period)
        sample = sample.mapped(partial(wrap, turn=(cut, cut + period)))
    return select(sample, option)


def kernel_estimate(
    sample: Sample, bandwidth: float, bounds: tuple[float, float], settings: Settings
) -> Density:
    """A kernel sum, adaptive if so asked, and folded into its bounds or its period."""
    if settings.period is not None:
        bounds = circle(sample.units, settings.period)
    width = bounds[1] - bounds[0]
    if bandwidth > WIDEST_FOLD * width:
        name = "the period" if settings.period else "the width of bounds"
        raise ValueError(f"bandwidth is over {WIDEST_FOLD} times {name}; pass a smaller one")
    build = partial(_folded_sum, bounds=bounds, settings=settings)
    if settings.adaptive:
        return adaptive_density(sample, bandwidth, build, settings.kernel.compact)
    return build(sample, bandwidth)


def _folded_sum(
    sample: Sample, bandwidth: float, bounds: tuple[float, float], settings: Settings
) -> Density:
    plain = kernel_sum(sample, settings.kernel, bandwidth, settings.rtol)
    return plain if bounds == UNBOUNDED else Folded(plain, *bounds, settings.period is not None)
