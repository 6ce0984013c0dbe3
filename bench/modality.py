"""How often modes are counted rightly, and the size and power of each test.

Run `python -m bench.modality`; it takes a few minutes.
"""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import stats

import fastkde
from fastkde._modality.api import METHODS

from .densities import MARRON_WAND, OTHERS, Blend
from .jobs import power
from .pages import publish, table

N, U = stats.norm, stats.uniform
ONE_MODE = {
    "uniform": OTHERS["uniform"],
    "normal": MARRON_WAND["Gaussian"],
    "triangle": OTHERS["triangular"],
    "Laplace": OTHERS["Laplace"],
    "exponential": OTHERS["exponential"],
    "chi-square": OTHERS["chi2(1)"],
    "lognormal": Blend(1, stats.lognorm(1)),
    "Pareto": OTHERS["Pareto(1.5)"],
    "t(3)": OTHERS["t(3)"],
    "Cauchy": OTHERS["Cauchy"],
    "step": Blend(2, U(), 1, U(0, 0.15)),
    "steep step": Blend(9, U(), 1, U(0, 0.01)),
    "low step": Blend(3, U(), 1, U(0, 0.5)),
    "staircase": Blend(1, U(0, 1), 1, U(0, 2), 1, U(0, 3)),
    "pyramid": Blend(1, U(-1, 2), 1, U(-2, 4), 1, U(-4, 8)),
    "spike on a plateau": Blend(4, U(), 1, N(0.5, 0.01)),
    "flat top": Blend(1, N(0), 1, N(2)),
    "shoulder": Blend(3, N(0), 1, N(2.2)),
    "shelf": Blend(7, N(0), 3, U(0, 8)),
    "narrow core": MARRON_WAND["Kurtotic unimodal"],
}
SEVERAL = {
    "3 sd apart": Blend(1, N(0), 1, N(3)),
    "4 sd apart": Blend(1, N(0), 1, N(4)),
    "25% at 4 sd": Blend(3, N(0), 1, N(4)),
    "10% at 5 sd": Blend(9, N(0), 1, N(5)),
    "5% at 6 sd": Blend(19, N(0), 1, N(6)),
    "a narrow fifth at 2 sd": Blend(4, N(0), 1, N(2, 0.2)),
    "three, 5 sd apart": Blend(1, N(0), 1, N(5), 1, N(10)),
}


def _share_right(truth, modes, size, repeats, step=0):
    draws = (truth.draw(size, np.random.default_rng([size, i])) for i in range(repeats))
    return np.mean(
        [
            len(fastkde.find_modes(np.round(x / step) * step if step else x, workers=1)) == modes
            for x in draws
        ]
    )


def counts(pool):
    cases = [(50, 200, 0), (250, 200, 0), (2000, 200, 0), (2000, 200, 0.1), (10**6, 20, 0)]
    rows = {
        name: [
            pool.submit(_share_right, truth, len(truth.parts) if name in SEVERAL else 1, *case)
            for case in cases
        ]
        for name, truth in (ONE_MODE | SEVERAL).items()
    }
    header = ["Density", *(f"{size:,}{', rounded' * (step > 0)}" for size, _, step in cases)]
    text = table(
        header, [[name, *(f"{cell.result():.0%}" for cell in row)] for name, row in rows.items()]
    )
    for size, repeats in ((10_000, 40), (1_000_000, 4)):
        shares = [
            pool.submit(_share_right, truth, truth.modes, size, repeats)
            for truth in MARRON_WAND.values()
        ]
        share = np.mean([future.result() for future in shares])
        text += f"\n\nMarron-Wand mixtures, n = {power(size)}: {share:.0%} right."
    return text


def _rejections(truth, method, size, repeats=100):
    rngs = [np.random.default_rng([size, i]) for i in range(repeats)]
    results = (
        fastkde.modality_test(truth.draw(size, rng), method, resamples=99, rng=rng, workers=1)
        for rng in rngs
    )
    return np.mean([result.pvalue <= 0.05 for result in results])


def size_and_power(pool):
    truths = {
        name: (ONE_MODE | SEVERAL)[name]
        for name in (
            "uniform",
            "normal",
            "lognormal",
            "Cauchy",
            "3 sd apart",
            "4 sd apart",
            "10% at 5 sd",
        )
    }
    rows = {
        (method, size): [pool.submit(_rejections, truth, method, size) for truth in truths.values()]
        for method in METHODS
        for size in (200, 2000)
    }
    lines = [
        [f"`{method}`", f"{size:,}", *(f"{cell.result():.0%}" for cell in row)]
        for (method, size), row in rows.items()
    ]
    return table(["Test", "n", *truths], lines)


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        publish("accuracy.md", "counts", counts(pool))
        publish("accuracy.md", "tests", size_and_power(pool))
