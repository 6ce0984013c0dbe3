"""The joint distribution function. Above two dimensions its cost is rows times points."""

import math

import numpy as np
from scipy import special

from ..._engine.compile import Floats
from ..._engine.dominance import count_below
from ..._engine.threads import in_pieces, stream
from .density import JointDensity
from .sums import JointSum

#: Where there is no closed form, 2 ** this many even draws give an error of about 2e-4.
DRAW_BITS = 20
BLOCK = 1 << 16
#: In sds: beyond this a normal tail is lost in rounding.
SURE = 8.3
#: Sorting the draws costs as much as comparing this many points with them.
SWEEP_POINTS = 100
#: In sds of the narrowest direction: the trapezoid rule then errs by 1e-9.
#: And the nodes within which a normal cdf of half that variance rises to all but 1e-10.
STEP, WINDOW = 0.48, 20
#: In nanoseconds: one pair summed directly, and a node of the lattice. Its most nodes.
PAIR_COST, NODE_COST, MOST_NODES = 40, 1000, 1 << 24


def cdf_of_draws(draws: Floats, x: Floats) -> Floats:
    if draws.shape[1] == 2 and len(x) > SWEEP_POINTS:
        return count_below(draws, x) / len(draws)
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
    if dimensions == 2 and (masses := _on_a_lattice(base, t, abs(correlations[0, 1]))) is not None:
        return masses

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


def _on_a_lattice(base: JointSum, t: Floats, rho: float) -> Floats | None:
    """In time that grows with rows plus points; None if the direct sum is quicker.

    The kernel is a narrower one, blurred along each axis apart. So the cdf is the integral of that
    narrower sum times a product of two normal cdfs, which the trapezoid rule gives to 1e-9.
    """
    data, narrowest = base.data, math.sqrt(1 - rho) * base.sds
    steps, blurs = STEP * narrowest, narrowest / math.sqrt(2)
    lows = data.lows - 6.5 * base.sds
    sizes = np.ceil((data.highs + 6.5 * base.sds - lows) / steps)
    if sizes.prod() > min(MOST_NODES, data.size * (len(t) - 10) * PAIR_COST / NODE_COST):
        return None
    axes = [
        low + step * np.arange(size) for low, step, size in zip(lows, steps, sizes, strict=True)
    ]
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    narrower = JointSum(data, base.matrix - np.diag(blurs**2), base.kernel, 2e-9)
    even = np.full(len(nodes), -math.log(len(nodes) * steps.prod()))
    masses = np.exp(narrower.logpdf(nodes, even)).reshape(axes[0].size, -1) * steps.prod()
    below = np.pad(np.pad(masses.cumsum(0).cumsum(1), (WINDOW, 0)), (0, WINDOW), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(below, (WINDOW, WINDOW))

    def by_parts(points: Floats) -> Floats:
        places = np.clip((points - lows) / steps, -WINDOW / 2, sizes + WINDOW / 2 - 1)
        firsts = np.floor(places) - WINDOW // 2
        lags = (places - firsts)[:, :, None] - np.arange(WINDOW + 1)
        falls = -np.diff(special.ndtr(lags * STEP * math.sqrt(2)))
        i, j = (firsts + WINDOW).astype(np.int64).T
        return np.einsum(
            "na,na->n", np.einsum("nab,nb->na", windows[i, j], falls[:, 1]), falls[:, 0]
        )

    return np.clip(in_pieces(by_parts, t, data.workers, 1 << 10), 0, 1)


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
