"""The estimator that the options spell out, with nothing detected and no bias corrected."""

from functools import partial

from .._bandwidth.select import check_bandwidth, select
from .._data.options import brief
from .._data.source import Rows, Source
from .adaptive import adaptive_density
from .axis import UNBOUNDED, Axis
from .base import Density
from .folded import Folded
from .kernel_sum import kernel_sum
from .line_model import Fit
from .settings import Settings, stated_axis
from .sketch_error import MOST_ERROR, least_widening, refuse_finer, served_line
from .transforms import Transformed


def textbook_fit(source: Source, settings: Settings) -> Fit:
    axis = stated_axis(source, settings)
    source = axis.applied(source)
    if isinstance(settings.bandwidth, str):
        bandwidth = select(axis.unrolled(source), settings.bandwidth)
    else:
        bandwidth = axis.kernel_units.length(settings.bandwidth, "bandwidth")
        check_bandwidth(source, bandwidth)
    bandwidth *= settings.adjust
    points, error = _served(source, bandwidth, axis, settings)
    density = kernel_estimate(points, bandwidth, axis, settings)
    return Fit(density, bandwidth, settings.bounds, axis.transform, error=error)


def _served(source: Source, bandwidth: float, axis: Axis, settings: Settings) -> tuple[Rows, float]:
    """The points to sum over and their error, unless a sketch is too coarse for the bandwidth."""
    # A reflection doubles the error; adaptive kernels narrow where rows are dense.
    images = 1 if axis.bounds == UNBOUNDED else 2
    narrowest = bandwidth / 2 if settings.adaptive else bandwidth
    points, bound, likely = served_line(source, settings.kernel, narrowest)
    if likely > MOST_ERROR[1]:
        factor = least_widening(lambda k: served_line(source, settings.kernel, k * narrowest)[2], 1)
        sizes = bandwidth, 1.01 * bandwidth * factor
        raise refuse_finer(*(brief(axis.kernel_units.length_outward(size)) for size in sizes))
    return points, min(images * bound, 1.0)


def kernel_estimate(points: Rows, bandwidth: float, axis: Axis, settings: Settings) -> Density:
    """The kernel sum over transformed points, folded into the boundaries and mapped back."""
    axis.check_bandwidth(bandwidth)
    build = partial(_folded_sum, axis=axis, settings=settings)
    if settings.adaptive:
        density = adaptive_density(points, bandwidth, build, settings.kernel.compact)
    else:
        density = build(points, bandwidth)
    return density if axis.transform is None else Transformed(density, axis.transform, axis.bounds)


def _folded_sum(points: Rows, bandwidth: float, axis: Axis, settings: Settings) -> Density:
    plain = kernel_sum(points, settings.kernel, bandwidth, settings.rtol)
    return plain if axis.boundaries == UNBOUNDED else Folded(plain, axis)
