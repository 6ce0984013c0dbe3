"""A kernel sum on a grid of one to three axes, by binning and the FFT.

The rows are binned on an even lattice in transformed units, and convolved with the kernel. The
grid is then read off one axis at a time, which also applies that axis's transform and folds.
"""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._engine.compile import Floats
from .._engine.resample import NODES, resampled
from .._engine.row_scan import bin_cubic
from .axis import Axis
from .base import Convolution

#: Nodes of a lattice: 270 MB.
MOST_NODES = 1 << 25
#: The promised error as a share of the peak, by dimension; and for a compact kernel on a line.
TOLERANCES, COMPACT_TOLERANCE = {1: 1e-4, 2: 2e-3, 3: 2e-3}, 1e-3
#: Cubic binning errs by 0.07 / nodes ** 4 of one Gaussian's peak on each axis; these keep that
#: within the tolerance.
NODES_PER_BANDWIDTH = {1: 6.0, 2: 3.2, 3: 3.5}
#: The same for a compact kernel at first. Its lattice is refined until its error is seen to be met.
COMPACT_NODES_PER_BANDWIDTH = {1: 64.0, 2: 16.0, 3: 8.0}
#: In bandwidths: where a Gaussian falls to 4e-6 of its peak, and below the rounding of a float.
VISIBLE_REACH, WHOLE_REACH = 5.0, 8.6
#: The noise of an FFT, as a share of the highest value.
ROUNDING = 1e-15


class NoLattice(ValueError):
    """The FFT cannot meet the error."""

    def __init__(self, cause: str) -> None:
        super().__init__(f'method="fft" cannot meet its error here: {cause}; pass method="auto"')


@dataclass(frozen=True)
class Lattice:
    origin: Floats
    steps: Floats
    shape: tuple[int, ...]

    def frequencies(self) -> tuple[Floats, ...]:
        """Those of a real FFT, shaped to broadcast."""
        pairs = list(zip(self.shape, self.steps / (2 * np.pi), strict=True))
        return np.ix_(*(np.fft.fftfreq(*pair) for pair in pairs[:-1]), np.fft.rfftfreq(*pairs[-1]))


@dataclass(frozen=True)
class Readout:
    """The places whose sum is each point of one axis, in transformed units, and the slope there."""

    images: Floats
    slopes: Floats

    @staticmethod
    def of(axis: Axis, x: Floats, reach: float) -> "Readout":
        if axis.plain:
            return Readout(x[None], np.ones(x.size))
        inside = axis.holds(x)
        t, slopes = np.full(x.size, np.nan), np.zeros(x.size)
        with np.errstate(over="ignore"):
            t[inside], slopes[inside] = axis.forward(x[inside]), axis.slope(x[inside])
        others = (pivot + sign * (t - anchor) for sign, pivot, anchor in axis.images(reach))
        return Readout(np.array([t, *others]), np.minimum(slopes, np.finfo(float).max))

    @property
    def gaussian_reach(self) -> float:
        """In bandwidths: where a kernel is invisible even at the steepest point."""
        logs = np.log(self.slopes[self.slopes > 0])
        return math.sqrt(VISIBLE_REACH**2 + 2 * np.ptp(logs)) if logs.size else 0.0

    def within(self, low: float, high: float) -> "Readout":
        near = (self.images >= low) & (self.images <= high)
        return Readout(np.where(near, self.images, np.nan), self.slopes * near.any(axis=0))


def fft_grid(
    kernel_sum: Convolution, axes: Sequence[Axis], points: Sequence[Floats], most_nodes: float
) -> Floats:
    """The density at every combination of the points, or `NoLattice`."""
    dimensions, sds, compact = len(axes), kernel_sum.sds, math.isfinite(kernel_sum.radius)
    readouts = [
        Readout.of(*each)
        for each in zip(axes, points, min(kernel_sum.radius, WHOLE_REACH) * sds, strict=True)
    ]
    reaches = sds * [
        kernel_sum.radius if compact else readout.gaussian_reach for readout in readouts
    ]
    ends = zip(kernel_sum.lows - reaches, kernel_sum.highs + reaches, strict=True)
    readouts = [readout.within(*pair) for readout, pair in zip(readouts, ends, strict=True)]
    if not all(readout.slopes.any() for readout in readouts):
        return np.zeros([x.size for x in points])
    nodes = (COMPACT_NODES_PER_BANDWIDTH if compact else NODES_PER_BANDWIDTH)[dimensions]
    # A transform's slope tilts each kernel by its own sd, toward where binning errs more.
    stretched = np.array([axis.transform is not None for axis in axes])
    steps = (
        1
        / np.linalg.norm(kernel_sum.whitener, axis=0)
        / nodes
        / np.hypot(1, stretched * (0.3 + sds))
    )
    tolerance = max(TOLERANCES[dimensions], COMPACT_TOLERANCE * compact)
    while True:
        lattice = _lattice(kernel_sum, readouts, reaches, steps, min(most_nodes, MOST_NODES))
        values, errors = _convolved(kernel_sum, lattice)
        heights = np.maximum(_read(values, lattice, readouts), 0)
        allowed = tolerance * heights.max()
        if stretched.any():
            noise = ROUNDING * values.max() * math.prod(float(r.slopes.max()) for r in readouts)
            if noise > allowed / 4:
                raise NoLattice("the transform is so steep that it would magnify rounding errors")
        if errors is None or (worst := _read(errors, lattice, readouts).max()) <= allowed:
            return heights
        if not allowed:
            raise NoLattice("the grid has no point that is surely under a kernel")
        steps = steps / min(max(1.2 * math.sqrt(worst / allowed), 1.5), 8)


def _lattice(
    kernel_sum: Convolution, readouts: list[Readout], reaches: Floats, steps: Floats, most: float
) -> Lattice:
    """Long enough that no row's kernel wraps round into a place that is read."""
    from scipy.fft import next_fast_len

    firsts = np.array([np.fmin.reduce(readout.images, axis=None) for readout in readouts])
    lasts = np.array([np.fmax.reduce(readout.images, axis=None) for readout in readouts])
    lows, highs = np.minimum(kernel_sum.lows, firsts), np.maximum(kernel_sum.highs, lasts)
    spans = np.maximum(kernel_sum.highs - firsts, lasts - kernel_sum.lows) + reaches
    spans = np.maximum(np.maximum(spans, highs - lows), 2 * reaches)
    # If rows lie out of reach they are left out, but then both ends need a whole margin.
    cut = spans > lasts - firsts + 2 * reaches
    lows, spans = (
        np.where(cut, firsts - reaches, lows),
        np.minimum(spans, lasts - firsts + 2 * reaches),
    )
    lengths = np.ceil(spans / steps) + 3 * NODES
    if not lengths.prod() <= most:
        raise NoLattice(
            f"the kernel is so narrow or so sharp beside the grid's range that it needs "
            f"{lengths.prod():.2g} nodes, and the limit is {most:.2g}"
        )
    if (abs(lows) + spans > 1e11 * steps).any():
        raise NoLattice(
            "the bandwidth is so small beside the values that floats cannot hold a lattice"
        )
    shape = tuple(next_fast_len(int(length), real=True) for length in lengths)
    return Lattice(lows - NODES * steps, steps, shape)


def _convolved(kernel_sum: Convolution, lattice: Lattice) -> tuple[Floats, Floats | None]:
    """The density at the nodes; and for a compact kernel, a bound on its error."""
    from scipy.fft import irfftn, rfftn

    rows, shape, steps = kernel_sum.rows, lattice.shape, lattice.steps
    counts = bin_cubic(rows, kernel_sum.weights, lattice.origin, steps, shape, kernel_sum.workers)
    spectrum = rfftn(counts)
    if math.isinf(kernel_sum.radius):  # a Gaussian's transform is a Gaussian
        exponents = _squares(kernel_sum.factor.T, lattice.frequencies())
        spectrum *= np.exp(-0.5 * np.minimum(exponents, 200)) / (
            kernel_sum.total_weight * steps.prod()
        )
        return irfftn(spectrum, shape, overwrite_x=True), None
    lags = np.ix_(
        *(np.fft.fftfreq(n, 1 / (n * step)) for n, step in zip(shape, steps, strict=True))
    )
    kernel = (
        np.exp(kernel_sum.log_kernel(_squares(kernel_sum.whitener, lags))) / kernel_sum.total_weight
    )
    values = irfftn(spectrum * rfftn(kernel), shape)
    in_binning = irfftn(rfftn(abs(counts)) * rfftn(_misses(kernel)), shape)
    return values, in_binning + _misses(values)


def _squares(matrix: Floats, coordinates: Sequence[Floats]) -> Floats:
    """The squared length of `matrix @ x`, for every combination x of the coordinates."""
    total = np.zeros(())
    for row in matrix:
        total = total + sum(a * x for a, x in zip(row, coordinates, strict=True) if a) ** 2
    return total


def _misses(values: Floats) -> Floats:
    """A cubic misses even a kink or a jump by under a third of the fourth difference."""
    total = np.zeros(values.shape)
    for axis in range(values.ndim):
        bends = values
        for _ in range(2):
            bends = np.roll(bends, 1, axis) + np.roll(bends, -1, axis) - 2 * bends
        total += abs(bends)
    return total / 3


def _read(values: Floats, lattice: Lattice, readouts: list[Readout]) -> Floats:
    for axis in reversed(range(len(readouts))):
        places = (readouts[axis].images - lattice.origin[axis]) / lattice.steps[axis]
        values = resampled(values, axis, places, readouts[axis].slopes)
    return values


def by_method(
    method: str, binned: Callable[[float], Floats], budget: float, otherwise: Callable[[], Floats]
) -> Floats:
    """`binned` takes the most nodes allowed; `budget` of them cost as much as `otherwise`."""
    if method == "fft":
        return binned(math.inf)
    if method == "auto" and budget:
        with contextlib.suppress(NoLattice):
            return binned(budget)
    return otherwise()
