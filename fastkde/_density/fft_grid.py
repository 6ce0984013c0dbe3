"""A Gaussian sum on an even grid, by binning and the FFT."""

import numpy as np

from .._engine.compile import Floats
from .._engine.row_scan import bin_cubic
from .joint.sums import JointSum

#: Nodes of the lattice that a grid is binned on: 270 MB. A grid needing more is summed exactly.
MOST_NODES = 1 << 25
#: Nodes per bandwidth at which cubic binning errs by under 2e-3 of one kernel's peak.
NODES_PER_BANDWIDTH = {2: 3.0, 3: 3.4}
#: In bandwidths: where the kernel is cut off on a grid.
GRID_REACH = 4.6


def fft_grid(base: JointSum, axes: list[Floats]) -> Floats | None:
    """The density on even axes by binning and FFT, or None if that is too coarse or too slow.

    The kernel is laid out at positive and negative lags alike, as a full matrix needs.
    """
    from scipy import fft

    sizes, data = np.array([axis.size for axis in axes]), base.data
    if base.kernel.compact or any(axis[0] == axis[-1] for axis in axes):
        return None
    spacings = np.array([(axis[-1] - axis[0]) / (axis.size - 1) for axis in axes])
    splits = np.ceil(spacings / base.details * NODES_PER_BANDWIDTH[data.dimensions])
    steps = spacings / splits
    reaches = np.ceil(GRID_REACH * base.sds / steps)
    lengths = (sizes - 1) * splits + 2 * reaches + 5
    if lengths.prod() > min(MOST_NODES, data.size * sizes.prod() / 30):
        return None
    splits, reaches = splits.astype(int), reaches.astype(int)
    origin = np.array([axis[0] for axis in axes]) - (reaches + 2) * steps
    shape = tuple(fft.next_fast_len(int(length), real=True) for length in lengths)
    counts = bin_cubic(data.rows, data.weights, origin, steps, shape, data.workers)
    # A Gaussian's transform is a Gaussian; the margins keep it from wrapping into the grid.
    frequencies = [2 * np.pi * fft.fftfreq(n, step) for n, step in zip(shape, steps, strict=True)]
    frequencies[-1] = abs(frequencies[-1][: shape[-1] // 2 + 1])
    omegas = np.ix_(*frequencies)
    exponent = sum(
        sum(base.factor[a, b] * omegas[a] for a in range(b, data.dimensions)) ** 2
        for b in range(data.dimensions)
    )
    spectrum = fft.rfftn(counts)
    spectrum *= np.exp(-0.5 * np.minimum(exponent, 200))
    picks = (
        slice(r + 2, r + 3 + (n - 1) * s, s) for r, n, s in zip(reaches, sizes, splits, strict=True)
    )
    return np.maximum(fft.irfftn(spectrum, shape, overwrite_x=True)[tuple(picks)], 0) / (
        data.total_weight * steps.prod()
    )
