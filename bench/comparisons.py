"""How `compare` does on equal and unequal samples. Run `python -m bench.comparisons`."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import stats

import fastkde

from .pages import publish, table
from .real_columns import SETS, columns

SIZE, REPEATS = 2000, 300


def _mixed(share, mean, sd):
    def draw(rng):
        return np.where(rng.random(SIZE) < share, rng.normal(mean, sd, SIZE), rng.normal(size=SIZE))

    return draw, lambda x: (1 - share) * stats.norm.pdf(x) + share * stats.norm.pdf(x, mean, sd)


CHANGES = {
    "None": _mixed(1, 0, 1),
    "A shift of 0.06 sd": _mixed(1, 0.06, 1),
    "A shift of 0.1 sd": _mixed(1, 0.1, 1),
    "A shift of 1 sd": _mixed(1, 1, 1),
    "12% more spread": _mixed(1, 0, 1.12),
    "A narrow spike with 2% of the rows": _mixed(0.02, 0.7, 0.01),
    "A bump with 8% of the rows": _mixed(0.08, 0.5, 0.1),
    "A far tail with 1% of the rows": _mixed(0.01, 4, 0.5),
}


def power(name):
    (draw, pdf), found = CHANGES[name], []
    for seed in range(REPEATS):
        rng = np.random.default_rng(seed)
        a, b = draw(rng), rng.normal(size=SIZE)
        result = fastkde.compare(a, b, rng=rng)
        found.append([result.pvalue <= 0.05, stats.ks_2samp(a, b).pvalue <= 0.05, result.distance])
    ours, theirs, distance = np.mean(found, axis=0)
    x = np.linspace(-9, 9, 100_001)
    true = np.trapezoid(abs(pdf(x) - stats.norm.pdf(x)), x) / 2
    return [name, f"{ours:.0%}", f"{theirs:.0%}", f"{distance:.3f}", f"{true:.3f}"]


def halves(data):
    rng, found = np.random.default_rng(data.size), []
    for _ in range(4):
        result = fastkde.compare(*np.array_split(rng.permutation(data), 2), rng=rng)
        found.append([result.pvalue <= 0.05, result.distance])
    return [*np.mean(found, axis=0), data.size]


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        header = ["Change", "`compare` rejects", "Kolmogorov-Smirnov rejects", "Distance", "True"]
        text = table(header, pool.map(power, CHANGES))
        data = [values for which in SETS for _, values in columns(which)]
        rejected, distances, sizes = np.array(list(pool.map(halves, data, chunksize=8))).T
    typical = distances[(sizes >= 2000) & (sizes <= 10_000)].mean()
    text += (
        f"\n\nOn random halves of {len(data):,} real columns it rejects {rejected.mean():.1%}, and "
        f"the mean distance is {typical:.3f} for columns of 2,000 to 10,000 rows."
    )
    publish("accuracy.md", "comparisons", text)
