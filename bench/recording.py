"""Known densities, passed through the ways in which real columns are recorded.

Run `python -m bench.recording`; it takes a few minutes.
"""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import stats

import fastkde

from .densities import MARRON_WAND, OTHERS, UNSEEN, Blend, total_variation
from .jobs import power
from .pages import publish, table

#: Each truth spans some tens of units, and has this many modes.
TRUTHS = {
    "normal": (Blend(1, stats.norm(60, 12)), 1),
    "skewed": (Blend(1, stats.gamma(5, 10, 8)), 1),
    "two groups": (Blend(3, stats.norm(40, 7), 2, stats.norm(80, 9)), 2),
}
REPEATS = {400: 12, 20_000: 4, 1_000_000: 1}
BUCKETS = np.array([0, 5, 10, 25, 50, 100, 250, 500, 1000, np.inf])


def to_step(x, step):
    return np.rint(x / step) * step


def metropolis(truth, size, rng):
    """An independence chain that accepts about one step in four, and its independent draws."""
    proposals = rng.uniform(-20, 200, size)
    heights, bars = truth.pdf(proposals), rng.random(size)
    chain, at = np.empty(size, int), int(heights[:100].argmax())
    for i in range(size):
        at = i if bars[i] * heights[at] < heights[i] else at
        chain[i] = at
    return proposals[chain]


def _differences(x, rng):
    start = rng.uniform(0, 5000, x.size).round(1)
    return (start + x).round(1) - start


#: From the unrecorded rows to what is passed to fastkde.
RECORDINGS = {
    "rounded to 1": lambda x, rng: x.round(),
    "rounded to 5": lambda x, rng: to_step(x, 5),
    "mixed steps": lambda x, rng: to_step(x, rng.choice([0.01, 0.1, 1], x.size)),
    "two significant figures": lambda x, rng: to_step(x, 10 ** np.floor(np.log10(abs(x)) - 1)),
    "converted units": lambda x, rng: to_step(x, 2.54).round(),
    "differences": _differences,
    "heaped on 5s": lambda x, rng: to_step(x, rng.choice([1, 5], x.size)),
    "heaped among exact rows": lambda x, rng: np.where(rng.random(x.size) < 0.3, to_step(x, 5), x),
    "catalogue repeats": lambda x, rng: x.round(2).repeat(rng.geometric(0.3, x.size)),
    "each row twice": lambda x, rng: x.repeat(2),
    "buckets": lambda x, rng: fastkde.Histogram(*np.histogram(x, np.arange(-40, 400, 8))[::-1]),
}


def _one_case(way, size):
    """For each truth: the error of the recorded rows, that of the unrecorded, and the modes."""
    found = []
    for truth, modes in TRUTHS.values():
        trials = []
        for repeat in range(REPEATS[size]):
            rng = np.random.default_rng([size, repeat])
            rows, cap = truth.draw(size, rng), np.inf
            if way == "Metropolis chain":
                data = metropolis(truth, size, rng)
                runs = np.unique(data, return_counts=True)[1]
                rows = rows[: size**2 // (runs @ runs)]  # as many as the chain is worth
            elif way == "capped":
                data = np.minimum(rows, cap := np.quantile(truth.draw(9999, rng), 0.97))
            else:
                data = RECORDINGS[way](rows, rng)
                rows = rows[: size * 3 // 5] if way == "catalogue repeats" else rows
            errors = []
            for kde in (fastkde.KDE(data), fastkde.KDE(rows)):
                pdf = kde.pdf if cap == np.inf else _below(kde, truth, cap)
                errors.append(total_variation(truth, pdf))
            smooth = [mode for mode in fastkde.find_modes(data) if mode.location != cap]
            trials.append([*errors, len(smooth) == modes])
        found.append(np.mean(trials, axis=0))
    return np.array(found)


def _below(kde, truth, cap):
    """Nothing is known beyond a cap, so only the density below it is judged."""
    return lambda x: np.where(x < cap, kde.pdf(x), truth.pdf(x))


def recordings(pool):
    ways = [*RECORDINGS, "Metropolis chain", "capped"]
    jobs = {way: [pool.submit(_one_case, way, size) for size in REPEATS] for way in ways}
    rows = []
    for way, futures in jobs.items():
        rows.append([way.capitalize()])
        for found in (future.result() for future in futures):
            recorded, unrecorded, _ = found[np.argmax(found[:, 0] - 1.5 * found[:, 1])]
            rows[-1].append(f"{recorded:.3f} ({unrecorded:.3f}), {found[:, 2].mean():.0%}")
    return table(["Recording", *(f"n = {size:,}" for size in REPEATS)], rows)


def lattices():
    """The largest error of the cdf between whole milliseconds, times the root of n."""
    truth = Blend(3, stats.lognorm(0.5, scale=2), 2, stats.lognorm(0.7, scale=80))
    edges, rows = np.arange(2000) + 0.5, []
    exact = sum(w * part.cdf(edges) for w, part in zip(truth.weights, truth.parts, strict=True))
    for size in (1000, 100_000, 10_000_000):
        data = truth.draw(size, np.random.default_rng(size)).round()
        empirical = np.bincount(data.astype(int), minlength=2000).cumsum()[:2000] / size
        cdfs = [empirical, *(fastkde.KDE(data, discrete=d).cdf(edges) for d in ("auto", False))]
        rows.append([power(size), *(f"{abs(cdf - exact).max() * size**0.5:.2f}" for cdf in cdfs)])
    return table(["n", "The rows themselves", "Default", "`discrete=False`"], rows)


def buckets():
    truths = {
        "lognormal": Blend(1, stats.lognorm(0.9, scale=40)),
        "wide lognormal": Blend(1, stats.lognorm(1.3, scale=60)),
        "gamma": Blend(1, stats.gamma(2, scale=60)),
        "log-logistic": Blend(1, stats.fisk(2, scale=45)),
        "hits and misses": Blend(3, stats.lognorm(0.5, scale=10), 2, stats.lognorm(0.7, scale=80)),
    }
    levels, rows = [0.5, 0.95, 0.99], []
    for name, truth in truths.items():
        data = truth.draw(1_000_000, np.random.default_rng(0))
        kde = fastkde.KDE(fastkde.Histogram(BUCKETS, np.histogram(data, BUCKETS)[0]))
        rows.append([name, *(f"{e:+.1%}" for e in kde.ppf(levels) / np.quantile(data, levels) - 1)])
    return table(["Latencies", "Median", "p95", "p99"], rows)


def _surprises(truth, size, repeats=40):
    """The share of new rows that score 10 nats below the truth, times n."""
    rng, missed = np.random.default_rng(size), 0
    for _ in range(repeats):
        kde, new = fastkde.KDE(truth.draw(size, rng)), truth.draw(50 * size, rng)
        missed += np.mean(kde.logpdf(new) < np.log(truth.pdf(new)) - 10)
    return missed / repeats * size


def surprises(pool):
    truths, rows = MARRON_WAND | OTHERS | UNSEEN, []
    for size in (20, 100, 1000):
        found = np.array(list(pool.map(_surprises, truths.values(), [size] * len(truths))))
        worst = f"{found.max():.3f} / n ({list(truths)[found.argmax()]})"
        rows.append([f"{size:,}", f"{found.mean():.4f} / n", worst])
    return table(["n", f"Mean over {len(truths)} densities", "Worst"], rows)


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        publish("accuracy.md", "recordings", recordings(pool))
        publish("accuracy.md", "surprises", surprises(pool))
    publish("accuracy.md", "lattices", lattices())
    publish("accuracy.md", "buckets", buckets())
