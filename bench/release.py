"""The errors of the default estimate beside those of version 0.2.0, on the same samples.

Run `python -m bench.release`. Under version 0.2.0, `python -m bench.release record` wrote
release_errors.csv.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import fastkde

from .densities import GROUPED, MARRON_WAND, OTHERS, UNSEEN, both_errors
from .pages import publish, table

TRUTHS = MARRON_WAND | OTHERS | GROUPED | UNSEEN
SETS = {"Used in tuning": MARRON_WAND | OTHERS | GROUPED, "Kept out of tuning": UNSEEN}
REPEATS = {30: 100, 100: 100, 1000: 50, 100_000: 8}
RECORDED = Path(__file__).with_name("release_errors.csv")


def mean_errors(name):
    rows = []
    for size, repeats in REPEATS.items():
        samples = (
            TRUTHS[name].draw(size, np.random.default_rng([2029, size, i])) for i in range(repeats)
        )
        errors = [both_errors(TRUTHS[name], fastkde.KDE(sample).logpdf) for sample in samples]
        rows.append([name, size, *np.mean(errors, axis=0)])
    return pd.DataFrame(rows, columns=["density", "n", "variation", "divergence"])


def summary(ratios):
    rows = []
    for label, truths in SETS.items():
        for size in REPEATS:
            variations, divergences = ratios.xs(size, level="n").loc[list(truths)].to_numpy().T
            worst = f"{variations.min():.2f}x ({list(truths)[variations.argmin()]})"
            means = f"{gmean(variations):.2f}x", f"{gmean(divergences):.2f}x"
            rows.append([f"{label} ({len(truths)})", f"{size:,}", means[0], worst, means[1]])
    return table(["Densities", "n", "Total variation", "Our worst case", "KL divergence"], rows)


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        found = pd.concat(pool.map(mean_errors, TRUTHS)).set_index(["density", "n"])
    if sys.argv[1:] == ["record"]:
        found.to_csv(RECORDED, float_format="%.4g")
    else:
        recorded = pd.read_csv(RECORDED, index_col=["density", "n"])
        publish("accuracy.md", "release", summary(recorded / found))
