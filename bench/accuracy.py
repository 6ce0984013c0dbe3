"""The error of the defaults, ours and the peers'.

Run `python -m bench.accuracy [TABLE.csv ...]`; the numeric columns of any tables given are
scored by held-out likelihood.
"""

import sys
import warnings
from pathlib import Path

import arviz
import numpy as np
import pandas as pd
from KDEpy import FFTKDE
from scipy.stats import gmean

import fastkde

from .densities import MARRON_WAND, OTHERS, UNSEEN, total_variation
from .jobs import power
from .pages import publish, table

SETS = {"Marron-Wand": MARRON_WAND, "Not normal mixtures": OTHERS, "Kept out of tuning": UNSEEN}
REPEATS = {1000: 30, 100_000: 6}


def _curve(x, y):
    return lambda points: np.interp(points, x, y, 0, 0), np.trapezoid(y, x)


# Each gives a density function and its total mass. SciPy's estimate is summed by our own exact
# code, with SciPy's bandwidth, since its own sums would take hours.
ESTIMATORS = {
    "fastkde": lambda x: (fastkde.KDE(x).pdf, 1),
    "scipy": lambda x: (fastkde.KDE(x, bandwidth=x.std(ddof=1) * x.size**-0.2).pdf, 1),
    "Silverman": lambda x: (fastkde.KDE(x, bandwidth="silverman").pdf, 1),
    "arviz": lambda x: _curve(*arviz.kde(x)),
    "KDEpy ISJ": lambda x: _curve(*FFTKDE(bw="ISJ").fit(x).evaluate()),
}


def _fit(estimator, data):
    try:
        return estimator(data)
    except ValueError:  # KDEpy's root search can fail; that sample then does not count for it
        return lambda points: np.full(len(points), np.nan), np.nan


def mean_errors(truth, size):
    draws = (truth.draw(size, np.random.default_rng([2027, size, i])) for i in range(REPEATS[size]))
    errors = [
        [total_variation(truth, *_fit(e, data)) for e in ESTIMATORS.values()] for data in draws
    ]
    return np.nan_to_num(np.nanmean(np.minimum(errors, 1), axis=0), nan=1)


def known_densities():
    rows = []
    for name, truths in SETS.items():
        for size in REPEATS:
            errors = np.array([mean_errors(truth, size) for truth in truths.values()])
            ours, best = errors[:, 0], errors[:, 1:].min(axis=1)
            ratios = (f"{ratio:.2f}x" for ratio in gmean(errors[:, 1:] / ours[:, None]))
            worst = f"{(ours / best).max():.2f} ({list(truths)[(ours / best).argmax()]})"
            label = f"{name} ({len(truths)})", power(size), f"{gmean(ours):.4f}"
            rows.append([*label, *ratios, f"{gmean(best / ours):.2f}x", worst])
    peers = list(ESTIMATORS)[1:]
    return table(
        ["Densities", "n", "Our error", *peers, "Best in hindsight", "Our worst case"], rows
    )


def held_out(values):
    """The mean log-probability of held-out rows, each taken as its rounding interval."""
    step, scores = fastkde.KDE(values).resolution or 0, np.zeros(len(ESTIMATORS))
    offsets, floor = step * (np.arange(64) / 64 - 63 / 128), 1e-3 / values.size / np.ptp(values)
    folds = np.random.default_rng(0).permutation(values.size) % 5
    for fold in range(5):
        for i, estimator in enumerate(ESTIMATORS.values()):
            pdf, mass = _fit(estimator, values[folds != fold])
            heights = pdf((values[folds == fold, None] + offsets).ravel()).reshape(-1, offsets.size)
            scores[i] += np.log(heights.mean(axis=1) / mass + floor).sum()
    return scores / values.size


def real_columns(paths):
    rows = []
    for path in paths:
        for name, values in pd.read_csv(path).select_dtypes("number").items():
            scores = held_out(values.dropna().to_numpy(float))
            gaps = ("failed" if np.isnan(s) else f"{s - scores[0]:+.3f}" for s in scores[1:])
            rows.append(
                [f"{Path(path).stem}: {name}", f"{values.count():,}", f"{scores[0]:.3f}", *gaps]
            )
    return table(["Column", "n", *ESTIMATORS], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    publish("accuracy.md", "known", known_densities())
    if sys.argv[1:]:
        publish("accuracy.md", "real", real_columns(sys.argv[1:]))
