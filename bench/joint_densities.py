"""Known densities in any dimension. Each is a chain of steps from independent parts."""

import numpy as np
from scipy import special, stats


def _turn(width, seed):
    return stats.special_ortho_group.rvs(width, random_state=seed)


def _chain(width, correlation):
    places = np.arange(width)
    return correlation ** abs(places - places[:, None])


class Frozen:
    def __init__(self, *parts, weights=(1,)):
        self.parts, self.shares = parts, np.divide(weights, sum(weights))

    def draw(self, size, rng):
        draws = np.array([part.rvs(size, random_state=rng) for part in self.parts])
        return draws[rng.choice(len(self.parts), size, p=self.shares), np.arange(size)]

    def logpdf(self, x):
        return special.logsumexp([part.logpdf(x) for part in self.parts], 0, self.shares[:, None])


class Mapped:
    """Standard normals under a map; `back` gives the normals and the log of its Jacobian."""

    def __init__(self, width, forth, back):
        self.width, self.forth, self.back = width, forth, back

    def draw(self, size, rng):
        return self.forth(rng.normal(size=(size, self.width)))

    def logpdf(self, x):
        normals, log_jacobian = self.back(x)
        return stats.norm.logpdf(normals).sum(axis=1) + log_jacobian


def normal(width):
    return Frozen(stats.multivariate_normal(cov=_chain(width, 0.7)))


def clusters(width):
    rng, parts = np.random.default_rng(width), []
    for seed, size in enumerate([1, 0.3, 0.1, 0.03]):
        root = size * _turn(width, seed) * np.geomspace(1, 0.3, width)
        parts.append(stats.multivariate_t(rng.normal(0, 2, width) / width**0.5, root @ root.T, 6))
    return Frozen(*parts, weights=(4, 3, 2, 1))


def _bent(width, bend, noise):
    """Every second axis follows a curve in the one before, and then all are turned."""
    turn, odd = _turn(width, 1), np.arange(width) % 2

    def forth(z):
        return (z * noise**odd + odd * bend(np.roll(z, 1, axis=1))) @ turn

    def back(x):
        y = x @ turn.T
        return (y - odd * bend(np.roll(y, 1, axis=1))) / noise**odd, -odd.sum() * np.log(noise)

    return Mapped(width, forth, back)


def banana(width):
    return _bent(width, lambda z: 0.7 * z**2, 0.4)


def wave(width):
    return _bent(width, lambda z: np.sin(2.5 * z), 0.3)


def funnel(width):
    def sds(first):
        return np.where(np.arange(width) > 0, np.exp(0.75 * first), 1.5)

    def back(x):
        scales = sds(x[:, :1] / 1.5)
        return x / scales, -np.log(scales).sum(axis=1)

    return Mapped(width, lambda z: z * sds(z[:, :1]), back)


def _radial(width, radius):
    """Even in direction, with this distribution of the distance from 0."""
    chi = stats.chi(width)

    def forth(z):
        lengths = np.linalg.norm(z, axis=1, keepdims=True)
        return z / lengths * radius.ppf(chi.cdf(lengths))

    def back(x):
        lengths = np.linalg.norm(x, axis=1)
        inner = chi.ppf(radius.cdf(lengths))
        stretch = radius.logpdf(lengths) - chi.logpdf(inner) + (width - 1) * np.log(inner / lengths)
        return x * (inner / lengths)[:, None], stretch

    return Mapped(width, forth, back)


def shell(width):
    return _radial(width, stats.lognorm(0.1))


def heavy_ball(width):
    return _radial(width, stats.lognorm(0.7))


def _with_margins(width, margins, correlation):
    margins, root = (margins * width)[:width], np.linalg.cholesky(_chain(width, correlation))

    def forth(z):
        return np.transpose(
            [m.ppf(u) for m, u in zip(margins, special.ndtr(root @ z.T), strict=True)]
        )

    def back(x):
        pairs = list(zip(margins, x.T, strict=True))
        scores = special.ndtri([margin.cdf(column) for margin, column in pairs])
        slopes = np.array([margin.logpdf(column) for margin, column in pairs]) - stats.norm.logpdf(
            scores
        )
        return np.linalg.solve(root, scores).T, slopes.sum(axis=0) - np.log(np.diag(root)).sum()

    return Mapped(width, forth, back)


def box(width):
    return _with_margins(
        width, [stats.uniform(), stats.expon(), stats.beta(2, 5), stats.beta(0.7, 2)], 0.5
    )


def skewed(width):
    return _with_margins(width, [stats.gamma(2), stats.t(3), stats.weibull_min(1.5)], -0.8)


def products(width):
    """Running products of lognormals, such as a price, a subtotal and a total."""
    sds = np.geomspace(0.8, 0.15, width)

    def back(x):
        return np.diff(np.log(x), prepend=0) / sds, -np.log(x * sds).sum(axis=1)

    return Mapped(width, lambda z: np.exp((z * sds).cumsum(axis=1)), back)


def waits(width):
    """Running sums of gamma times: each column is above the one before."""
    gap = stats.gamma(2)

    def back(x):
        gaps = np.diff(x, prepend=0)
        scores = special.ndtri(gap.cdf(gaps))
        return scores, (gap.logpdf(gaps) - stats.norm.logpdf(scores)).sum(axis=1)

    return Mapped(width, lambda z: gap.ppf(special.ndtr(z)).cumsum(axis=1), back)


class Shares:
    def __init__(self, width):
        self.whole = stats.dirichlet([*np.resize([2, 1, 3], width), 1.5])

    def draw(self, size, rng):
        return self.whole.rvs(size, random_state=rng)[:, :-1]

    def logpdf(self, x):
        return self.whole.logpdf(x.T)


class Clayton:
    """Lognormal margins, joined most tightly in their lower tails."""

    def __init__(self, width):
        self.width, self.margins = width, stats.lognorm(np.linspace(0.5, 1.2, width))

    def draw(self, size, rng):
        frailty = rng.gamma(0.5, size=(size, 1))
        return self.margins.ppf(1 / np.sqrt(1 + rng.exponential(size=(size, self.width)) / frailty))

    def logpdf(self, x):
        levels = self.margins.cdf(x)
        each = np.log(1 + 2 * np.arange(self.width)) - 3 * np.log(levels) + self.margins.logpdf(x)
        return each.sum(axis=1) - (self.width + 0.5) * np.log1p((levels**-2 - 1).sum(axis=1))


TUNING = [normal, banana, funnel, clusters, shell, box, Shares, Clayton]
UNSEEN = [wave, heavy_ball, skewed, products, waits]
