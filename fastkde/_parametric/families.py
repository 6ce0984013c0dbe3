"""How each family is fitted. A fitter yields SciPy's arguments, and how many are free."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import special, stats

from .._data.summary import Summary
from .._density.grid import evenly
from .._density.transforms import Real
from .._engine.compile import Floats, Interval
from .likelihood import Arguments, Family, climb, is_discrete, log_likelihoods

Candidates = Iterator[tuple[Arguments, int]]
Fitter = Callable[[Family, Summary], Candidates]

#: In spreads of the data. An edge farther off than this only imitates the normal distribution.
FARTHEST_EDGE = 100
#: Zero counts as a known edge, costing no parameter, if it is within this many sd of the mean.
ZERO_REACH = 10
LARGEST_SHAPE = 1e5
FREE = (None, None)
#: A function from a free number, a location and a scale to SciPy's arguments; starts; bounds.
Shape = tuple[Callable[[Floats, Floats, Floats], Arguments], Sequence[float], Interval]


def mean_and_sd(points: Summary) -> tuple[float, float]:
    mean = float(points.shares @ points.values)
    return mean, float(np.sqrt(points.shares @ (points.values - mean) ** 2))


def _quantiles(points: Summary, levels: Floats) -> Floats:
    return np.interp(levels, points.shares.cumsum() - points.shares / 2, points.values)


def _middle_and_spread(points: Summary) -> tuple[float, float]:
    low, middle, high = _quantiles(points, np.array([0.25, 0.5, 0.75]))
    return float(middle), max(float(high - low) / 2, points.widest / 4) or mean_and_sd(points)[1]


def _starts_at_zero(points: Summary) -> bool:
    mean, sd = mean_and_sd(points)
    return bool(
        points.values[0] + points.widest / 2 > 0
        and points.values[0] >= 0
        and mean < ZERO_REACH * sd
    )


def _on_the_line(
    guess: Callable[[Summary], Interval], exact: bool = False, shape: Shape | None = None
) -> Fitter:
    """For a family without edges."""

    def fit(family: Family, points: Summary) -> Candidates:
        loc, scale = guess(points)
        if exact and not points.widest:
            yield (loc, scale), 2
        elif shape is None:
            yield (
                climb(
                    family,
                    lambda v: (loc + scale * v[0], scale * np.exp(v[1])),
                    (0, 0),
                    [FREE, (-30, 30)],
                    points,
                ),
                2,
            )
        else:
            function, first, bounds = shape

            def arguments(v: Floats) -> Arguments:
                return function(v[2], loc + scale * v[0], scale * np.exp(v[1]))

            tried = np.array([[0 * t, 0 * t, t] for t in first]).T
            start = tried[:, log_likelihoods(family, arguments(tried), points).argmax()]
            yield climb(family, arguments, start, [FREE, (-30, 30), bounds], points), 3

    return fit


def _laplace_guess(points: Summary) -> tuple[float, float]:
    middle = points.values[points.shares.cumsum().searchsorted(0.5)]
    return middle, points.shares @ abs(points.values - middle)


def _gumbel_guess(points: Summary) -> tuple[float, float]:
    middle, spread = _middle_and_spread(points)
    # A row many scales to the left would make the likelihood overflow.
    return middle - spread / 2, max(1.3 * spread, (middle - points.values[0]) / 5)


def _skewed(free: Floats, mean: Floats, sd: Floats) -> Arguments:
    """By mean, sd and a stand-in for skewness; SciPy's parameters are singular at the normal."""
    shape = np.cbrt(np.sinh(free))
    shift = np.sqrt(2 / np.pi) * shape / np.hypot(1, shape)
    scale = sd / np.sqrt(1 - shift**2)
    return shape, mean - scale * shift, scale


# Each of these takes rows of distances from an edge, and gives the best shape and scale of each.


def _lognorm(y: Floats, shares: Floats) -> Arguments:
    mean = np.log(y) @ shares
    return np.sqrt((np.log(y) - mean[:, None]) ** 2 @ shares), np.exp(mean)


def _gamma(y: Floats, shares: Floats) -> Arguments:
    mean = y @ shares
    gap = np.maximum(-np.log(y / mean[:, None]) @ shares, 1e-12)
    shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    for _ in range(3):  # Newton's method on log a - digamma(a) = gap
        shape -= (np.log(shape) - special.digamma(shape) - gap) / (
            1 / shape - special.zeta(2, shape)
        )
    return shape, mean / shape


def _weibull(y: Floats, shares: Floats) -> Arguments:
    logs = np.log(y / y[:, -1:])
    mean = logs @ shares
    shape = 1.28 / np.sqrt((logs - mean[:, None]) ** 2 @ shares)
    for _ in range(25):  # Newton's method on the score equation
        powers = np.exp(shape[:, None] * logs)
        total = powers @ shares
        first, second = (powers * logs) @ shares / total, (powers * logs**2) @ shares / total
        change = np.clip(
            (1 / shape + mean - first) / (1 / shape + shape * (second - first**2)), -0.6, 1
        )
        shape *= 1 + change
        if not abs(change).max() > 1e-7:
            break
    return shape, y[:, -1] * (np.exp(shape[:, None] * logs) @ shares) ** (1 / shape)


def _pareto(y: Floats, shares: Floats) -> Arguments:
    return 1 / (np.log(y / y[:, :1]) @ shares), y[:, 0]


def _expon(y: Floats, shares: Floats) -> Arguments:
    return (y @ shares,)


def _from_an_edge(solve: Callable[[Floats, Floats], Arguments]) -> Fitter:
    """For a family that starts at its location: try 0, then profile over the edge."""

    def fit(family: Family, points: Summary) -> Candidates:
        x, step = points.values, points.widest

        def best_at(edges: Floats) -> tuple[Arguments, int]:
            *shapes, scale = solve(np.maximum(x - edges[:, None], step / 4), points.shares)
            tried = (*shapes, edges, scale)
            best = int(log_likelihoods(family, tried, points).argmax()) if edges.size > 1 else 0
            return [float(argument[best]) for argument in tried], best

        def polished(arguments: Arguments, free: bool) -> tuple[Arguments, int]:
            *shapes, edge, scale = arguments
            if step:  # the closed forms are for points, and only a start for intervals
                gap = x[0] + step / 2 - edge

                def build(v: Floats) -> Arguments:
                    moved = edge - gap * np.expm1(v[-1]) if free else edge
                    return (
                        *(shape * np.exp(v[1]) for shape in shapes),
                        moved,
                        scale * np.exp(v[0]),
                    )

                def from_its_start(v: Floats) -> Arguments:
                    start = x[0] + step / 2 - (x[0] + step / 2 - edge - scale) * np.exp(v[0])
                    size = scale * np.exp(v[-1]) if free else start
                    return shapes[0] * np.exp(v[1] + free * v[-1]), start - size, size

                count = 1 + len(shapes) + free
                form = from_its_start if solve is _pareto else build  # it starts at edge + scale
                arguments = climb(family, form, [0] * count, [(-8, 2)] * count, points)
            return arguments, 1 + len(shapes) + free

        if _starts_at_zero(points):
            yield polished(best_at(np.zeros(1))[0], False)
        if solve is _expon:
            yield polished(best_at(x[:1] - step / 4)[0], True)
            return
        # The likelihood is unbounded as the edge meets the first row, so keep a gap's length off.
        spread = _middle_and_spread(points)[1]
        nearest = max(min(x[x > x[0]][0] - x[0], spread) / 10, 16 * np.spacing(abs(x[0])))
        logs = evenly((np.log(nearest), np.log(max(FARTHEST_EDGE * spread, 2 * nearest))), 13)
        for _ in range(2 if step else 4):  # intervals are polished afterwards
            arguments, best = best_at(x[0] - np.exp(logs))
            logs = evenly((logs[max(best - 1, 0)], logs[min(best + 1, logs.size - 1)]), 7)
        yield polished(arguments, True)

    return fit


def _chi2(family: Family, points: Summary) -> Candidates:
    for (shape, edge, scale), count in FITTERS["gamma"](stats.gamma, points):
        yield (2 * shape, edge, scale / 2), count
    if _starts_at_zero(points) and 0.1 < (mean := mean_and_sd(points)[0]) < LARGEST_SHAPE:
        yield climb(family, lambda v: (mean * np.exp(v[0]), 0, 1), [0], [(-5, 5)], points), 1


def _uniform(family: Family, points: Summary) -> Candidates:
    low, high, step = points.values[0], points.values[-1], points.widest

    def from_zero(v: Floats) -> Arguments:
        return 0, high + step * v[0]

    def from_anywhere(v: Floats) -> Arguments:
        edge = low - step * v[1]
        return edge, high + step * v[0] - edge

    def fitted(build: Callable[[Floats], Arguments], free: int) -> tuple[Arguments, int]:
        if not step:
            return build(np.zeros(free)), free
        within_a_step = [(-0.499, 0.5)] * free
        return climb(family, build, np.zeros(free), within_a_step, points), free

    if low >= 0 and high <= 1:
        yield (0, 1), 0
    if _starts_at_zero(points):
        yield fitted(from_zero, 1)
    yield fitted(from_anywhere, 2)


def _beta(family: Family, points: Summary) -> Candidates:
    x, (mean, sd) = points.values, mean_and_sd(points)
    width, slack = x[-1] - x[0], points.widest / 2

    def arguments(v: Floats, low: Real, high: Real) -> Arguments:
        # By mean and sd, which hardly change as the edges move.
        middle, spread = (mean + sd * v[0] - low) / (high - low), sd * np.exp(v[1]) / (high - low)
        total = np.clip(middle * (1 - middle) / spread**2 - 1, 1e-3, LARGEST_SHAPE)
        return middle * total, (1 - middle) * total, low, high - low

    if (
        x[0] + slack > 0
        and x[-1] - slack < 1
        and x[0] >= 0
        and x[-1] <= 1
        and sd * ZERO_REACH > min(mean, 1 - mean)
    ):
        yield climb(family, lambda v: arguments(v, 0, 1), [0, 0], [FREE, (-9, 9)], points), 2

    def with_edges(v: Floats) -> Arguments:
        return arguments(
            v, x[0] + slack - width * np.exp(v[2]), x[-1] - slack + width * np.exp(v[3])
        )

    gaps = x[x > x[0]][0] - x[0], x[-1] - x[x < x[-1]][-1]
    gaps = (slack / 5, slack / 5) if slack else gaps  # the likelihood of an interval is bounded
    bounds = [
        (np.log(max(gap / 10, 16 * np.spacing(abs(x).max())) / width), np.log(20)) for gap in gaps
    ]
    tried = np.array(
        [(0, 0, *ends) for ends in itertools.product(*(np.linspace(*b, 4) for b in bounds))]
    ).T
    start = tried[:, log_likelihoods(family, with_edges(tried), points).argmax()]
    yield climb(family, with_edges, start, [FREE, (-9, 9), *bounds], points), 4


def fit_any(family: Family, points: Summary) -> Candidates:
    """Any other SciPy family: its own fit to evenly spaced quantiles, then a climb."""
    if is_discrete(family):
        guesses = (
            0.1,
            0.5,
            0.9,
            2,
            mean_and_sd(points)[0],
            *(k * points.values[-1] for k in (1, 2)),
        )
        tried = np.array(list(itertools.product(guesses, repeat=family.numargs))).T
        start = tried[:, int(log_likelihoods(family, tried, points).argmax())]
    else:
        middle, spread = _middle_and_spread(points)
        values = np.r_[points.values[[0, -1]], _quantiles(points, (np.arange(300) + 0.5) / 300)]
        *shapes, loc, scale = family.fit((values - middle) / spread)
        start = np.array([*shapes, middle + spread * loc, spread * scale])
    units = np.maximum(abs(start), 0.1)
    if not is_discrete(family):
        units[-2:] = start[-1]
    yield (
        climb(family, lambda v: (start + units * v.T).T, 0 * start, [FREE] * start.size, points),
        start.size,
    )


FITTERS: dict[str, Fitter] = {
    "norm": _on_the_line(mean_and_sd, exact=True),
    "uniform": _uniform,
    "t": _on_the_line(
        _middle_and_spread, shape=(lambda v, *rest: (np.exp(v), *rest), (0, 1.5, 3), (-2, 7))
    ),
    "cauchy": _on_the_line(_middle_and_spread),
    "gamma": _from_an_edge(_gamma),
    "chi2": _chi2,
    "expon": _from_an_edge(_expon),
    "lognorm": _from_an_edge(_lognorm),
    "weibull_min": _from_an_edge(_weibull),
    "laplace": _on_the_line(_laplace_guess, exact=True),
    "logistic": _on_the_line(_middle_and_spread),
    "gumbel_r": _on_the_line(_gumbel_guess),
    "beta": _beta,
    "pareto": _from_an_edge(_pareto),
    "skewnorm": _on_the_line(mean_and_sd, shape=(_skewed, (-6, -3, -0.5, 0.5, 3, 6), (-12, 12))),
}
