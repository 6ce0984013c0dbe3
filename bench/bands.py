"""The coverage and width of 95% bands. Run `python -m bench.bands [constant=VALUE ...]`."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import fastkde
from fastkde._column.constants import CONSTANTS

from .densities import MARRON_WAND, OTHERS, UNSEEN
from .jobs import power
from .pages import publish, table

TRUTHS = MARRON_WAND | OTHERS | UNSEEN
REPEATS = {100: 40, 1000: 30, 20_000: 12}


def coverage_and_width(name, size, bandwidth):
    """Both are averaged over the true density. The width is over 2 x 1.96 times the true error."""
    for name_of_constant, value in (pair.split("=") for pair in sys.argv[1:]):
        CONSTANTS[name_of_constant] = float(value)
    x, weights = TRUTHS[name].quadrature(200)
    true, found = TRUTHS[name].pdf(x), []
    for seed in range(REPEATS[size]):
        rows = TRUTHS[name].draw(size, np.random.default_rng([2028, size, seed]))
        kde = fastkde.KDE(rows, bandwidth=bandwidth)
        low, high = kde.band(x)
        found.append([(low <= true) & (true <= high), high - low, (kde.pdf(x) - true) ** 2])
    covered, widths, squares = np.mean(found, axis=0)
    return weights @ covered, weights @ (widths / true) / (weights @ (3.92 * squares**0.5 / true))


if __name__ == "__main__":
    rows, names = [], list(TRUTHS)
    with ProcessPoolExecutor() as pool:
        for bandwidth in ("auto", "sj"):
            for size in REPEATS:
                job = partial(coverage_and_width, size=size, bandwidth=bandwidth)
                covered, widths = np.array(list(pool.map(job, names))).T
                worst = f"{covered.min():.0%} ({names[covered.argmin()]})"
                widest = f"{widths.max():.2f} ({names[widths.argmax()]})"
                figures = f"{covered.mean():.1%}", worst, f"{widths.mean():.2f}", widest
                rows.append([f'`"{bandwidth}"`', power(size), *figures])
    text = table(["Estimate", "n", "Coverage", "Lowest", "Width", "Widest"], rows)
    print(text) if sys.argv[1:] else publish("accuracy.md", "bands", text)
