"""The likelihood of points or intervals under a SciPy distribution, and its maximum."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import stats

from .._data.summary import Summary
from .._engine.compile import Floats
from .._engine.newton import newton_step, stencil
from .._engine.standard_families import NAMES, standard_log_likelihoods

#: SciPy's arguments, in its order: shapes, then for continuous families location and scale.
Arguments = Sequence[Any] | Floats
Family: TypeAlias = stats.rv_continuous | stats.rv_discrete
#: SciPy has no public class for a distribution with its parameters set.
Frozen: TypeAlias = Any

#: The families that are worked out in compiled code; a chi-square is a gamma.
STANDARD = {getattr(stats, name): name for name in NAMES} | {stats.chi2: "gamma"}
#: A climb stops when a step promises less log-likelihood than this.
ENOUGH, MOST_STEPS = 1e-4, 100
#: The shares of a step that are tried when the whole of it fails.
SHORTER = 0.4 ** np.arange(1, 13)


class Intervals(Summary):
    """Points and intervals of any widths, which may be infinite and may overlap."""


def is_discrete(family: Family) -> bool:
    return isinstance(family, stats.rv_discrete)


def _interval_terms(family: Family, arguments: Arguments, points: Intervals) -> Floats:
    exact, widths = points.lows == points.highs, points.highs - points.lows
    logs = np.empty((max(map(np.size, arguments)), points.size))
    logs[:, exact] = log_terms(family, arguments, points.take(exact))
    ends, index = np.unique([points.lows[~exact], points.highs[~exact]], return_inverse=True)
    lows, highs = index.reshape(2, -1)
    flat = [array.ravel() for array in np.broadcast_arrays(ends, *arguments)]  # as skewnorm needs
    below, above = (f(*flat).reshape(-1, ends.size) for f in (family.cdf, family.sf))
    masses = np.where(
        below[:, lows] < 0.5, below[:, highs] - below[:, lows], above[:, lows] - above[:, highs]
    )
    logs[:, ~exact] = np.log(masses / np.where(np.isinf(widths), 1, widths)[~exact])
    return logs


def log_terms(family: Family, arguments: Arguments, points: Summary) -> Floats:
    """The log of the mean density over each point's interval; a count's interval is 1 wide."""
    if isinstance(points, Intervals):
        return _interval_terms(family, arguments, points)
    x, step = points.values, points.widest
    if is_discrete(family):
        return family.logpmf(np.rint(x), *arguments)
    if not step:
        return family.logpdf(x, *arguments)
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
    """One value for each set of arguments, given as arrays; the fixed cost is then paid once."""
    if family in STANDARD and not isinstance(points, Intervals):
        table = np.empty(
            (len(arguments), max(getattr(argument, "size", 1) for argument in arguments))
        )
        for row, argument in zip(table, arguments, strict=True):
            row[:] = argument
        if family is stats.chi2:
            table *= np.array([[0.5], [1], [2]])
        name = STANDARD[family]
        return standard_log_likelihoods(name, table, points.values, points.weights, points.widest)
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
    size, total = len(start), points.total_weight
    box = np.array(
        [(-np.inf if a is None else a, np.inf if b is None else b) for a, b in bounds], float
    ).T.copy()
    lows, highs = box[:, :, None]
    offsets, step, work = stencil(size), np.empty((size, 1)), np.empty((size + 2, size))

    def scores(tried: Floats) -> Floats:
        return log_likelihoods(family, arguments(tried), points) / total

    at = np.array(start, np.float64)[:, None].clip(lows, highs)
    values = scores(at + offsets)
    for _ in range(MOST_STEPS if values[0] > -np.inf else 0):
        if not newton_step(values, at[:, 0], box, work, step[:, 0]) * total > ENOUGH:
            break
        moved = np.minimum(np.maximum(at + step, lows), highs)
        if not (found := scores(moved + offsets))[0] > values[0]:
            # Along the step, and along the slope, which a bound cannot turn downhill.
            slope = (work[size] / max(abs(work[size]).max(), 1e-300))[:, None]
            tried = (at + np.hstack([step * SHORTER, slope * SHORTER])).clip(lows, highs)
            moved = tried[:, [scores(tried).argmax()]]
            found = scores(moved + offsets)
        gain = (found[0] - values[0]) * total
        if gain > 0:
            at, values = moved, found
        if not gain > ENOUGH / 10:
            break
    return [float(argument) for argument in arguments(at[:, 0])]
