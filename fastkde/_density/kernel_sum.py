"""The textbook estimator: the weighted mean of one kernel per row."""

import math
from abc import abstractmethod
from typing import Self

import numpy as np
from numpy.polynomial import polynomial

from .._data.source import Rows
from .._engine.cells import Cells, bin_cells, width_below
from .._engine.compile import Floats, frozen
from .._engine.expansion import MANY, ROUGH, ROUGH_FOR_MANY, Expansion
from .._engine.gaussian import GaussianSums
from .._engine.locks import cached_property
from .._engine.running import ROUNDING, RunningSums
from .._engine.tree import MomentTree
from .base import Convolution, Density
from .kernels import Kernel

#: Knots per bandwidth, at least: enough to show any peak that is not vanishingly shallow.
KNOTS_PER_BANDWIDTH = 4
#: In bandwidths: where a Gaussian has 3e-6 of its mass left, 1e-12, and none that a float holds.
VISIBLE, FAINT, VANISHED = 4.5, 7.0, 40.0
#: Nodes of a lattice that stays in a core's cache while rows are binned on it.
FAST_LATTICE = 1 << 14


def stretches(points: Floats, bandwidth: float, reach: float, per_bandwidth: float) -> Floats:
    """Even steps over every stretch within `reach` bandwidths of the sorted points."""
    breaks = (np.diff(points) > (2 * reach + 1) * bandwidth).nonzero()[0]
    starts = points[np.append(0, breaks + 1)] - reach * bandwidth
    lengths = points[np.append(breaks, -1)] + reach * bandwidth - starts
    sizes = np.ceil(lengths / bandwidth * per_bandwidth).astype(np.int64) + 1
    steps = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
    return starts.repeat(sizes) + steps * (bandwidth / per_bandwidth)


def kernel_sum(sample: Rows, kernel: Kernel, bandwidth: float, rtol: float) -> "KernelSum":
    return (CompactSum if kernel.compact else GaussianSum)(sample, kernel, bandwidth, rtol)


class KernelSum(Density):
    """Builds each of its tables when first asked, so that a grid never pays for exact sums."""

    def __init__(self, sample: Rows, kernel: Kernel, bandwidth: float, rtol: float) -> None:
        self.sample, self.kernel, self.bandwidth, self.rtol = sample, kernel, bandwidth, rtol
        self.radius = kernel.radius * bandwidth
        self.support = sample.low - self.radius, sample.high + self.radius
        self.safe_spacing = bandwidth / 2

    def __reduce__(self) -> tuple[object, ...]:
        return kernel_sum, (self.sample, self.kernel, self.bandwidth, self.rtol)

    @property
    def plain_sum(self) -> Self:
        return self

    @property
    def convolution(self) -> Convolution:
        data, log_bandwidth = self.sample, math.log(self.bandwidth)
        return Convolution(
            data.values[:, None],
            data.weights,
            data.total_weight,
            np.array([data.low]),
            np.array([data.high]),
            np.array([[self.bandwidth]]),
            self.kernel.radius,
            lambda squares: self.kernel.log_height(np.sqrt(squares)) - log_bandwidth,
            data.workers,
        )

    @property
    def lattice_budget(self) -> float:
        """Sums over the occupied cells are quicker for fewer rows, and for a compact kernel."""
        return 0 if self.kernel.compact or self.sample.size < MANY else FAST_LATTICE

    @abstractmethod
    def _mean(self, x: Floats, order: int) -> Floats:
        """The mean of derivative `order` of the kernel; -1 is its integral."""

    def pdf_beside(self, x: Floats, others: Floats) -> Floats:
        """The density, within `rtol` of its sum with `others`."""
        return self.pdf(x)

    def cdf(self, x: Floats) -> Floats:
        return np.clip(self._mean(x, -1), 0, 1)

    def derivative(self, x: Floats, order: int) -> Floats:
        return self._mean(x, order)

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        if self.sample.weights.size:
            rows = self._weight_below[1:-1].searchsorted(rng.random(size) * self._weight_below[-1])
            centres = self.sample.ordered[0][rows]
        else:
            centres = self.sample.values[rng.integers(self.sample.size, size=size)]
        return centres + self.bandwidth * self.kernel.draw(size, rng)

    def extent(self) -> tuple[float, float]:
        margin = min(1.02 * self.radius, VISIBLE * self.bandwidth)
        return self.sample.low - margin, self.sample.high + margin

    def find_knots(self) -> Floats:
        cells = self._bin(self.bandwidth / KNOTS_PER_BANDWIDTH)
        reach = math.ceil(min(self.radius, FAINT * self.bandwidth) / cells.width) + 1
        breaks = (np.diff(cells.keys) > 2 * reach).nonzero()[0]
        firsts = cells.keys[np.append(0, breaks + 1)] - reach
        sizes = (cells.keys[np.append(breaks, -1)] + reach + 1 - firsts).astype(np.int64)
        steps = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
        far = 0 if self.kernel.compact else VANISHED * self.bandwidth / cells.width
        keys = np.concatenate([firsts.repeat(sizes) + steps, firsts - far, firsts + sizes + far])
        # Floats cannot resolve a kernel this far out; one point on it would claim a vast area.
        resolved = abs(keys) < 2.0**54
        return (keys[resolved] if resolved.any() else keys) * cells.width

    def log_ceiling(self, x: Floats) -> Floats:
        """An upper bound on `logpdf` that needs only the extremes of the data."""
        distance = np.maximum(np.maximum(self.sample.low - x, x - self.sample.high), 0)
        return self.kernel.log_height(distance / self.bandwidth) - math.log(self.bandwidth)

    def _bin(self, widest: float) -> Cells:
        sample, width = self.sample, width_below(widest)
        return bin_cells(sample.values, sample.weights, sample.extent, width, 2, sample.workers)

    @cached_property
    def _weight_below(self) -> Floats:
        return np.append(0, self.sample.ordered[1].cumsum())


class GaussianSum(KernelSum):
    @cached_property
    def _sums(self) -> GaussianSums:
        data = self.sample
        return GaussianSums(data.values, data.weights, data.extent, self.bandwidth, data.workers)

    @cached_property
    def _rough(self) -> Expansion:
        data, precision = self.sample, ROUGH if self.sample.size < MANY else ROUGH_FOR_MANY
        rows = data.values, data.weights, data.extent
        return Expansion(*rows, self.bandwidth, precision, data.workers)

    def grid_points(self) -> Floats:
        """The trapezoid rule is exact on one point a bandwidth, which is enough for stray rows."""
        width, keys, moments = self._rough.cells
        busy = keys[moments[:, 0] > 1e-5 * self.sample.total_weight] * width
        if keys.size - busy.size < 1000 or abs(keys).max() > 2.0**50:
            return self.knots
        x = stretches(keys * width, self.bandwidth, VISIBLE + 1, 1)
        gaps, far = (np.diff(x) > 2 * VANISHED * self.bandwidth).nonzero()[0], 30 * self.bandwidth
        fine = stretches(busy, self.bandwidth, 1, KNOTS_PER_BANDWIDTH)
        return np.sort(np.concatenate([x, x[gaps] + far, x[gaps + 1] - far, fine]), kind="stable")

    def pdf(self, x: Floats) -> Floats:
        sums = self._sums.sums(x, self.rtol)
        sums /= self.sample.total_weight * self.bandwidth
        return sums

    def pdf_beside(self, x: Floats, others: Floats) -> Floats:
        scale = self.sample.total_weight * self.bandwidth
        return self._sums.sums_beside(x, others * scale, self.rtol) / scale

    def logpdf(self, x: Floats) -> Floats:
        logs = self._sums.log_sums(x, self.rtol)
        logs -= math.log(self.sample.total_weight * self.bandwidth)
        return logs

    def rough_pdf(self, x: Floats) -> Floats:
        if self.sample.size <= 8:  # no quicker for being rough
            return self.pdf(x)
        return np.maximum(self._rough.sums(x), 0) / (self.sample.total_weight * self.bandwidth)

    def _mean(self, x: Floats, order: int) -> Floats:
        sums = self._sums.expansion.sums(x, order) / self.sample.total_weight
        for _ in range(order + 1):  # one at a time, since the power alone may overflow
            sums /= self.bandwidth
        return sums


class CompactSum(KernelSum):
    #: A grid's tolerance, relative to its peak.
    TOLERANCE = 1e-3

    @cached_property
    def _tree(self) -> MomentTree:
        return MomentTree(*self.sample.ordered, len(self.kernel.shape) + 1, self.sample.workers)

    @cached_property
    def _running(self) -> RunningSums:
        terms = len(self.kernel.shape) + 1
        return RunningSums(*self.sample.ordered, self.radius, terms, self.sample.workers)

    def pdf(self, x: Floats) -> Floats:
        return np.maximum(self._mean(x, 0), 0)

    def _mean(self, x: Floats, order: int) -> Floats:
        halves, relative = self.kernel.halves(order), None if order else self.rtol
        sums, rows = self._running.sums(x, halves, self.kernel.kinked, relative)
        weak = np.isnan(sums) | (order != 0 and self.rtol < 1000 * ROUNDING)
        if weak.any():
            sums[weak] = self._tree.polynomial_sums(x[weak], self.radius, halves)
        if order < 0:
            sums += self._weight_below[rows] if self.sample.weights.size else rows
        for _ in range(order + 1):
            sums /= self.radius
        return sums / self.sample.total_weight

    @cached_property
    def _cells(self) -> Cells:
        # A jump at the edge of the kernel needs far finer cells than a kink does.
        return self._bin(self.radius / (1100 if self.kernel.shape[0] else 64))

    @cached_property
    def _cell_sums(self) -> RunningSums:
        points = frozen(self._cells.means()), frozen(self._cells.moments[:, 0])
        return RunningSums(*points, self.radius, len(self.kernel.shape), self.sample.workers)

    def rough_pdf(self, x: Floats) -> Floats:
        """Sum over the cells' means; over the rows only where a kink makes that too coarse."""
        if self.sample.size < 1 << 13:
            return self.pdf(x)
        cells, shape, scale = self._cells, self.kernel.shape, self.sample.total_weight * self.radius
        masses = cells.moments[:, 0]
        sums = np.maximum(self._cell_sums.sums(x, self.kernel.halves(0), self.kernel.kinked)[0], 0)

        def mass_at(points: Floats) -> Floats:
            keys = np.rint(points / cells.width)
            found = np.minimum(cells.keys.searchsorted(keys), masses.size - 1)
            return masses[found] * (cells.keys[found] == keys)

        # A mean misplaces a cell by a quarter of its width times a kink, or by a whole jump.
        shift = cells.width / self.radius / 4
        edge_slope, middle_slope = polynomial.polyval([0, 1], polynomial.polyder(shape))
        errors = (mass_at(x - self.radius) + mass_at(x + self.radius)) * (
            shape[0] + edge_slope * shift
        ) + 2 * middle_slope * shift * mass_at(x)
        coarse = errors > 0.9 * self.TOLERANCE * sums.max(initial=0)
        sums /= scale
        if coarse.any():
            sums[coarse] = self.pdf(x[coarse])
        return sums
