"""The calibration of `find_modes`.

`python -m tools.calibrate_modes table` simulates the scan's score on the least favourable shape and
writes fastkde/_modality/valley_table.csv. Without `table` it prints the worst rate of false modes
and the mean power with each constant of the resampling test changed, and how often
`location_interval` holds the true mode.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import fastkde
from bench.modality import ONE_MODE, SEVERAL
from fastkde._modality import resampling, scan

TABLE = Path(scan.__file__).with_name("valley_table.csv")
TAILS = np.array([0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0003])
SIZES, REPEATS = (10, 20, 50, 120, 256, 1000, 10_000, 100_000, 10_000_000), 20_000
CHANGES = {
    "BANDWIDTH": (0.8, 1.5),
    "PLATEAU_SHARE": (0.25, 2),
    "PLATEAU_MARGIN": (1, 2),
    "STAIR_COST": (2, 5),
}


def score_quantiles(size: int, repeats: int = REPEATS) -> np.ndarray:
    """A tenth of the rows lie in a spike, and the rest on a plateau beside it."""
    rng, ranks = np.random.default_rng(size), scan.knot_ranks(size - 1)
    test, scores = scan.Scan(np.tile(ranks, (4, 1)), 0.0), []
    for _ in range(repeats):
        levels = rng.standard_gamma(np.diff(ranks, prepend=-1, append=size)).cumsum()
        test.knots = np.array(
            [np.interp(levels[:-1] / levels[-1], [0, 0.1, 1], [0, 1e-6, 1]), ranks, ranks]
        )
        scores.append(test.score()[0])
    return np.quantile(np.maximum(scores, -9), 1 - TAILS)


def level_and_power(change: tuple[str, float], repeats: int = 100) -> tuple[float, float]:
    name, value = change
    usual, rates = getattr(resampling, name), {}
    setattr(resampling, name, value)
    for key, truth in (ONE_MODE | SEVERAL).items():
        samples = (
            truth.draw(n, np.random.default_rng([n, i, 1]))
            for n in (100, 300)
            for i in range(repeats)
        )
        rates[key] = np.mean([len(fastkde.find_modes(x)) > 1 for x in samples])
    setattr(resampling, name, usual)
    return max(rates[key] for key in ONE_MODE), np.mean([rates[key] for key in SEVERAL])


def coverage(name: str, peak: float, size: int, repeats: int = 100) -> float:
    samples = (ONE_MODE[name].draw(size, np.random.default_rng(i)) for i in range(repeats))
    intervals = (fastkde.find_modes(x)[0].location_interval for x in samples)
    return np.mean([low <= peak <= high for low, high in intervals])


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        if sys.argv[1:] == ["table"]:
            rows = np.column_stack([SIZES, list(pool.map(score_quantiles, SIZES))])
            header = "Tail probabilities, then n and quantiles; by tools/calibrate_modes.py"
            np.savetxt(TABLE, np.vstack([np.append(0, TAILS), rows]), "%.5g", ",", header=header)
            sys.exit()
        changes = [(name, value) for name, values in CHANGES.items() for value in values]
        changes.insert(0, ("BANDWIDTH", resampling.BANDWIDTH))
        for change, rates in zip(changes, pool.map(level_and_power, changes), strict=True):
            print("{} = {}: false modes {:.1%}, power {:.1%}".format(*change, *rates))
    for name, peak in (("normal", 0), ("lognormal", np.exp(-1)), ("Cauchy", 0), ("triangle", 0.3)):
        print(name, *(f"{coverage(name, peak, size):.0%}" for size in (50, 500, 20_000)))
