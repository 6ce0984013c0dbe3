"""The estimator that the options spell out, with nothing detected and no bias corrected."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._bandwidth.select import check_bandwidth, select
from .._data.options import brief
from .._data.source import Rows, Source
from .._engine.cells import bin_cells, width_below
from .._engine.compile import dot
from .._engine.locks import cached_property
from .._engine.threads import in_pieces
from .axis import UNBOUNDED, Axis
from .base import Density, Wrapper
from .folded import Folded
from .kernel_sum import kernel_sum
from .line_model import Fit
from .mixture import mix
from .settings import Settings, stated_axis
from .sketch_error import MOST_ERROR, least_widening, refuse_finer, served_line
from .transforms import Transformed

#: Rungs are a factor 2 ** (1 / 2) apart, from a quarter of the pilot's bandwidth to 16 times it.
RUNGS_PER_OCTAVE, LOWEST_RUNG, HIGHEST_RUNG = 2, -4, 8

Build = Callable[[Rows, float], Density]


class Adaptive(Wrapper):
    """Draws grids from rows merged into narrow cells, and reads every row only for exact values."""

    def __init__(self, rough: Density, exact: Callable[[], Density]) -> None:
        super().__init__(rough)
        self._make_exact = exact

    @cached_property
    def exact(self) -> Density:
        return self._make_exact()


def adaptive_density(sample: Rows, bandwidth: float, build: Build, compact: bool) -> Density:
    if compact or sample.size < 1 << 16:
        return adaptive_sum(sample, bandwidth, build)
    width = width_below(bandwidth / 128)  # moves the narrowest kernel by under 5e-5 of its height
    cells = bin_cells(sample.values, sample.weights, sample.extent, width, 2, sample.workers)
    merged = sample.with_values(cells.means().clip(*sample.extent), cells.moments[:, 0])
    exact = partial(adaptive_sum, sample, bandwidth, build)
    return Adaptive(adaptive_sum(merged, bandwidth, build), exact)


def adaptive_sum(sample: Rows, bandwidth: float, build: Build) -> Density:
    """Abramson's (1982) law: each kernel's width goes as the pilot density to the power -1/2.

    A row's weight is shared by the two nearest rungs, so that the result is continuous in the data.
    """
    weights = sample.weights if sample.weights.size else np.ones(sample.size)
    logs = in_pieces(build(sample, bandwidth).logpdf, sample.values, sample.workers, 1 << 20)
    wanted = (dot(logs, weights) / sample.total_weight - logs) / 2 * RUNGS_PER_OCTAVE / np.log(2)
    wanted = np.clip(wanted, LOWEST_RUNG, HIGHEST_RUNG)
    parts, masses = [], []
    for rung in range(LOWEST_RUNG, HIGHEST_RUNG + 1):
        rows = ((wanted > rung - 1 + 1e-9) & (wanted < rung + 1 - 1e-9)).nonzero()[0]
        if rows.size:
            part = sample.with_values(
                sample.values[rows], weights[rows] * (1 - abs(wanted[rows] - rung))
            )
            parts.append(build(part, bandwidth * 2 ** (rung / RUNGS_PER_OCTAVE)))
            masses.append(part.total_weight)
    return mix(parts, masses)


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
