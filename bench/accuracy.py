"""The error of the defaults, ours and the rivals'. Run `python -m bench.accuracy`."""

import logging
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import gmean

import fastkde

from .densities import MARRON_WAND, OTHERS, UNSEEN, total_variation
from .jobs import power
from .pages import DOCS, publish, table
from .rivals import RIVALS, kde1d

SETS = {"Marron-Wand": MARRON_WAND, "Not normal mixtures": OTHERS, "Kept out of tuning": UNSEEN}
REPEATS = {100: 30, 1000: 20, 100_000: 2}


def ours(data, **options):
    return fastkde.KDE(data, **options).pdf, 1


def _error(truth, estimator, data):
    try:
        return min(total_variation(truth, *estimator(data)), 1)
    except Exception:  # a rival's search can fail; that sample then does not count for it
        if estimator is ours:
            raise
        return np.nan


def mean_errors(truth, size, bounded=False):
    estimators = [ours, *RIVALS.values()]
    if bounded:
        low, high = support(truth)
        estimators = [partial(ours, bounds=(low, high)), partial(kde1d, low=low, high=high)]
    draws = (truth.draw(size, np.random.default_rng([2027, size, i])) for i in range(REPEATS[size]))
    errors = [[_error(truth, estimator, data) for estimator in estimators] for data in draws]
    return np.nan_to_num(np.nanmean(errors, axis=0), nan=1)


def support(truth):
    lows, highs = zip(*(part.support() for part in truth.parts), strict=True)
    return min(lows), max(highs)


def _chart(ratios):
    figure = Figure((7, 2.9), layout="constrained")
    for ax, (size, values) in zip(figure.subplots(1, 2, sharey=True), ratios.items(), strict=True):
        ax.bar_label(ax.barh(list(RIVALS), values, color="#0072b2"), fmt="%.1fx", padding=2)
        ax.axvline(1, color="0.2", linewidth=1)
        ax.set(title=f"n = {size:,}", xlabel="its error over ours", xlim=(0, 1.25 * max(values)))
    figure.savefig(DOCS / "pictures" / "accuracy.png", dpi=100)


def known_densities(pool):
    rows, unseen = [], {}
    for name, truths in SETS.items():
        for size in (1000, 100_000):
            errors = np.array(list(pool.map(partial(mean_errors, size=size), truths.values())))
            own, best = errors[:, 0], errors[:, 1:].min(axis=1)
            ratios = (f"{ratio:.2f}x" for ratio in gmean(errors[:, 1:] / own[:, None]))
            unseen[size] = gmean(errors[:, 1:] / own[:, None])  # the last set is the unseen one
            worst = f"{(own / best).max():.2f} ({list(truths)[(own / best).argmax()]})"
            label = f"{name} ({len(truths)})", power(size), f"{gmean(own):.4f}"
            rows.append([*label, *ratios, f"{gmean(best / own):.2f}x", worst])
    _chart(unseen)
    return table(
        ["Densities", "n", "Our error", *RIVALS, "Best in hindsight", "Our worst case"], rows
    )


def with_true_bounds(pool):
    rows = []
    for name in list(SETS)[1:]:
        truths = [truth for truth in SETS[name].values() if np.isfinite(support(truth)).any()]
        rows.append([f"{name} ({len(truths)})"])
        for size in (100, 1000):
            errors = np.array(list(pool.map(partial(mean_errors, size=size, bounded=True), truths)))
            rows[-1].append(f"{gmean(errors[:, 1] / errors[:, 0]):.2f}x")
    return table(["Densities with a bound", "n = 100", "n = 1e3"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with ProcessPoolExecutor() as pool:
        publish("accuracy.md", "bounded", with_true_bounds(pool))
        publish("accuracy.md", "known", known_densities(pool))
