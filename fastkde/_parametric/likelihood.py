"""The likelihood of points or intervals under a SciPy distribution, and its maximum."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import optimize, special, stats

from .._data.summary import Summary
from .._density.curve import legendre_rule
from .._engine.compile import Floats

#: SciPy's arguments, in its order: shapes, then for continuous families location and scale.
Arguments = Sequence[Any] | Floats
Family: TypeAlias = stats.rv_continuous | stats.rv_discrete
#: SciPy has no public class for a distribution with its parameters set.
Frozen: TypeAlias = Any

RULE = legendre_rule(7)


def is_discrete(family: Family) -> bool:
    return isinstance(family, stats.rv_discrete)


def log_terms(family: Family, arguments: Arguments, points: Summary) -> Floats:
    """The log of the mean density over each point's interval; a count's interval is 1 wide."""
    x, step = points.values, points.widest
    if is_discrete(family):
        return family.logpmf(np.rint(x), *arguments)
    if not step:
        return family.logpdf(x, *arguments)
    if family.name == "skewnorm":  # its cdf falls back on slow quadrature in the short tail
        logs = np.array([family.logpdf(x + (t - 0.5) * step, *arguments) for t in RULE[0]])
        shape, loc, scale = arguments
        z = [(x + side * step - loc) / scale for side in (-0.5, 0.5)]
        below, up_to = (special.ndtr(end) - 2 * special.owens_t(end, shape) for end in z)
        faint = np.logaddexp.reduce(logs.T + np.log(RULE[1]), axis=-1).T
        return np.where(
            up_to - below > 1e-8,
            np.log((up_to - below) / step),
            np.minimum(faint, np.log(1e-8 / step)),
        )
    ends = np.concatenate([x - step / 2, x + step / 2])
    (below, up_to), (above, beyond) = (
        np.split(f(ends, *arguments), 2, axis=-1) for f in (family.cdf, family.sf)
    )
    logs = np.log(np.where(below < 0.5, up_to - below, above - beyond) / step)
    return (
        logs
        if np.isfinite(logs).all()
        else np.where(logs > -np.inf, logs, family.logpdf(x, *arguments))
    )


def log_likelihoods(family: Family, arguments: Arguments, points: Summary) -> Floats:
    """One value for each set of arguments, given as arrays; SciPy's overhead is then paid once."""
    columns = [np.reshape(argument, (-1, 1)) for argument in arguments]
    totals = np.einsum("kn,n->k", log_terms(family, columns, points), points.weights)
    return np.where(np.isfinite(totals), totals, -np.inf)


def climb(
    family: Family,
    arguments: Callable[[Floats], Arguments],
    start: Sequence[float] | Floats,
    bounds: Sequence[tuple[float | None, float | None]],
    points: Summary,
) -> Arguments:
    """Maximise over free numbers of about unit scale, which `arguments` turns into SciPy's."""
    size, total = len(start), points.weights.sum()
    stencil = 1e-5 * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
    best: list[Any] = [np.inf, np.array(start, np.float64)]

    def cost(at: Floats) -> tuple[float, Floats]:
        costs = -log_likelihoods(family, arguments((at + stencil).T), points) / total
        if not np.isfinite(costs[0]):  # a boundary that leans back toward the best point so far
            return min(best[0], 1e10) + 1 + ((at - best[1]) ** 2).sum(), 2 * (at - best[1])
        if costs[0] < best[0]:
            best[:] = costs[0], at.copy()
        costs = np.where(np.isfinite(costs), costs, costs[0])
        return costs[0], (costs[1 : size + 1] - costs[size + 1 :]) / 2e-5

    # Stop when the whole log-likelihood gains under about a thousandth.
    options = {
        "ftol": min(1e-4 / total, 1e-8),
        "gtol": min(1e-2 / total**0.5, 1e-3) / 10,
        "maxiter": 150,
    }
    optimize.minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return [float(np.squeeze(argument)) for argument in arguments(best[1])]
