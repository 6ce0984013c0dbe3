"""Print the figures behind the limits of `fit_families` and `suggest_transform`.

Run `python -m tools.calibrate_fits`.
"""

import numpy as np
from scipy import stats

import fastkde

FAMILIES = {
    "norm": stats.norm(),
    "gamma": stats.gamma(3),
    "expon": stats.expon(),
    "poisson": stats.poisson(20),
}


def main(repeats: int = 400) -> None:
    rng = np.random.default_rng(0)
    for name, truth in FAMILIES.items():
        samples = truth.rvs(size=(repeats, 400), random_state=rng)
        distances = [fastkde.fit_families(x, families=[name])[0].distance for x in samples]
        print(
            f"{name}: 98% of distances are under {np.quantile(distances, 0.98) * 20:.2f} / sqrt(n)"
        )
    for size in (20, 100, 1000):
        scores = [
            fastkde.suggest_transform(rng.normal(size=size)).normality_before
            for _ in range(repeats)
        ]
        shortfall = (1 - np.quantile(scores, 0.02)) * size**0.85
        print(f"n = {size}: 98% of normal samples fall short by under {shortfall:.1f} / n ** 0.85")


if __name__ == "__main__":
    main()
