"""How often the true family ranks first. Run `python -m bench.families`."""

import numpy as np
from scipy import stats

import fastkde

from .pages import publish

#: For each family, the range of each shape.
TRUTHS = {
    "norm": [], "uniform": [], "t": [(2, 5)], "cauchy": [], "chi2": [(1, 12)], "gamma": [(1.5, 8)],
    "expon": [], "lognorm": [(0.4, 2)], "weibull_min": [(1.3, 3)], "laplace": [], "logistic": [],
    "gumbel_r": [], "beta": [(0.5, 4), (1.5, 5)], "pareto": [(1, 4)], "skewnorm": [(3, 8)],
    "poisson": [(1, 30)], "nbinom": [(1, 8), (0.1, 0.5)],
    "binom": [(8, 8), (0.3, 0.8)], "geom": [(0.1, 0.6)],
}  # fmt: skip


def draw(name, moved, rng):
    data = getattr(stats, name).rvs(
        *(rng.uniform(*r) if r[0] < r[1] else r[0] for r in TRUTHS[name]),
        size=6000,
        random_state=rng,
    )
    if moved and data.dtype.kind == "f":
        data = (data + rng.choice([-1, 1]) * 10 ** rng.uniform(0, 4)) * 10 ** rng.uniform(-4, 4)
    return data


def same_family(found, truth):
    return found == truth or {found, truth} == {"chi2", "gamma"}


if __name__ == "__main__":
    shares = {
        name: np.mean([
            same_family(fastkde.fit_families(data)[0].name, name)
            for data in (draw(name, i % 2, np.random.default_rng([6, i])) for i in range(30))
        ])
        for name in TRUTHS
    }  # fmt: skip
    misses = ", ".join(f"`{name}` {share:.0%}" for name, share in shares.items() if share < 1)
    text = f"The true family ranks first in **{np.mean(list(shares.values())):.1%}** of samples."
    publish("accuracy.md", "ranking", text + (f" Below 100%: {misses}." if misses else ""))
