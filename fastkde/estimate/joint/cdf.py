"""The joint distribution function. Its cost is rows times points."""

import numpy as np
from scipy import special

from ..._engine.compile import Floats
from .density import JointDensity

#: Where there is no closed form, 2 ** this many even draws give an error of about 2e-4.
DRAW_BITS = 20
BLOCK = 1 << 18


def joint_cdf(density: JointDensity, x: Floats) -> Floats:
    """The mass with every coordinate at or below those of each row, which may be infinite."""
    base, width = density.base, len(density.axes)
    correlations = base.matrix / base.sds / base.sds[:, None]
    independent = np.count_nonzero(correlations) == width
    if base.kernel.compact or density.folded or not (independent or width == 2):
        draws = density.even_draws(DRAW_BITS - max(width.bit_length() - 5, 0)).T.copy()
        return np.array([(draws <= point[:, None]).all(axis=0).mean() for point in x])

    t = x.copy()
    for axis, column in zip(density.axes, t.T, strict=True):
        if axis.transform is not None:
            inside, beyond = axis.holds(column), column >= axis.transform.domain[1]
            column[inside], column[~inside] = axis.forward(column[inside]), -np.inf
            column[beyond] = np.inf
    data, sums = base.data, np.zeros(len(x))
    points_per_block = max(BLOCK // data.size, 1)
    for start in range(0, len(x), points_per_block):
        points = slice(start, start + points_per_block)
        for first in range(0, data.size, BLOCK):
            rows = slice(first, first + BLOCK)
            z = np.clip(
                (np.clip(t[points, None], -1e150, 1e150) - data.rows[rows]) / base.sds, -40, 40
            )
            masses = (
                special.ndtr(z).prod(axis=2)
                if independent
                else _bivariate(z[..., 0], z[..., 1], correlations[0, 1])
            )
            sums[points] += (masses * data.weights[rows] if data.weights.size else masses).sum(
                axis=1
            )
    return np.clip(sums / data.total_weight, 0, 1)


def _bivariate(h: Floats, k: Floats, rho: float) -> Floats:
    """The standard bivariate normal cdf, by Owen's (1956) T function."""
    h, k = np.where(h == 0, 1e-100, h), np.where(k == 0, 1e-100, k)
    root = np.sqrt(1 - rho * rho)
    wedges = special.owens_t(h, (k / h - rho) / root) + special.owens_t(k, (h / k - rho) / root)
    return (special.ndtr(h) + special.ndtr(k)) / 2 - wedges - 0.5 * ((h < 0) != (k < 0))
