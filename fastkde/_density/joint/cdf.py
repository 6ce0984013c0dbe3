"""The joint distribution function. Its cost is rows times points."""

import numpy as np
from scipy import special

from ..._engine.compile import Floats
from ..._engine.threads import stream
from .density import JointDensity

#: Where there is no closed form, 2 ** this many even draws give an error of about 2e-4.
DRAW_BITS = 20
BLOCK = 1 << 16
#: In sds: beyond this a normal tail is lost in rounding.
SURE = 8.3


def cdf_of_draws(draws: Floats, x: Floats) -> Floats:
    columns = draws.T.copy()
    return np.array([(columns <= point[:, None]).all(axis=0).mean() for point in x])


def joint_cdf(density: JointDensity, x: Floats) -> Floats:
    """The mass with every coordinate at or below those of each row, which may be infinite."""
    base, dimensions = density.base, len(density.axes)
    correlations = base.matrix / base.sds / base.sds[:, None]
    independent = np.count_nonzero(correlations) == dimensions
    if base.kernel.compact or density.folded or not (independent or dimensions == 2):
        return cdf_of_draws(density.even_draws(DRAW_BITS - max(dimensions.bit_length() - 5, 0)), x)

    t = x.copy()
    for axis, column in zip(density.axes, t.T, strict=True):
        if axis.transform is not None:
            inside, beyond = axis.holds(column), column >= axis.transform.domain[1]
            column[inside], column[~inside] = axis.forward(column[inside]), -np.inf
            column[beyond] = np.inf
    data, t = base.data, np.clip(t, -1e150, 1e150)

    def add_up(block: tuple[slice, slice]) -> Floats:
        points, rows = block
        z = (t[points].T[:, :, None] - data.rows[rows].T[:, None]) / base.sds[:, None, None]
        masses = _masses(z, 0.0 if independent else correlations[0, 1])
        return (masses * data.weights[rows] if data.weights.size else masses).sum(axis=1)

    sums, step = np.zeros(len(x)), max(BLOCK // data.size, 1)
    for first in range(0, data.size, BLOCK):
        blocks = [
            (np.s_[i : i + step], np.s_[first : first + BLOCK]) for i in range(0, len(x), step)
        ]
        for (points, _), part in zip(blocks, stream(add_up, blocks, data.workers), strict=True):
            sums[points] += part
    return np.clip(sums / data.total_weight, 0, 1)


def _masses(z: Floats, rho: float) -> Floats:
    """The kernel's mass below z, whose first axis is the data's. Most are plainly 0 or 1."""
    least = z.min(axis=0)
    masses, near = (least > 0) * 1.0, abs(least) < SURE
    z = np.minimum(z[:, near], 40)
    found = special.ndtr(z).prod(axis=0)
    if rho:
        corner = z.max(axis=0) < SURE
        found[corner] = _bivariate(z[0, corner], z[1, corner], rho)
    masses[near] = found
    return masses


def _bivariate(h: Floats, k: Floats, rho: float) -> Floats:
    """The standard bivariate normal cdf, by Owen's (1956) T function."""
    h, k = np.where(h == 0, 1e-100, h), np.where(k == 0, 1e-100, k)
    root = np.sqrt(1 - rho * rho)
    wedges = special.owens_t(h, (k / h - rho) / root) + special.owens_t(k, (h / k - rho) / root)
    return (special.ndtr(h) + special.ndtr(k)) / 2 - wedges - 0.5 * ((h < 0) != (k < 0))
