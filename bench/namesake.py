"""Times and scores the unrelated `fastkde` package of PyPI, which needs its own environment.

Run `python -m bench.namesake PYTHON`, with the Python of an environment that has that package.
"""

import subprocess
import sys
import tempfile
import timeit

import numpy as np
from scipy import interpolate

import fastkde

from .densities import MARRON_WAND, OTHERS
from .jobs import power
from .pages import publish, table

THEIRS = """
import timeit, numpy as np, fastkde
columns = np.load("data.npy")
call = lambda: fastkde.pdf(*columns, use_xarray=False)
seconds = min(timeit.repeat(call, number=1, repeat=3))
values, axes = call()
np.savez("result.npz", *([axes] if len(columns) == 1 else axes), values=values.T, seconds=seconds)
"""
CASES = [["Bimodal"], ["gamma(2)"], ["Bimodal", "gamma(2)"]]  # columns are independent


def _error(truths, axes, values):
    rng = np.random.default_rng(1)
    points = np.column_stack([truth.draw(200_000, rng) for truth in truths])
    true = np.prod([truth.pdf(x) for truth, x in zip(truths, points.T, strict=True)], axis=0)
    found = interpolate.interpn(tuple(axes), values, points, bounds_error=False, fill_value=0)
    return np.maximum(1 - found / true, 0).mean()


def compare(python, names, size):
    truths, rng = [(MARRON_WAND | OTHERS)[name] for name in names], np.random.default_rng(0)
    rows = np.column_stack([truth.draw(size, rng) for truth in truths])
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/data.npy", rows.T.copy())
        subprocess.run([python, "-c", THEIRS], cwd=folder, check=True)
        theirs = dict(np.load(f"{folder}/result.npz"))
    seconds = min(timeit.repeat(lambda: fastkde.density(rows), number=1, repeat=3))
    axes, values = fastkde.density(rows)
    errors = (
        _error(truths, axes if len(names) > 1 else [axes], values),
        _error(truths, [theirs[f"arr_{i}"] for i in range(len(names))], theirs["values"]),
    )
    ratio = f"**{theirs['seconds'] / seconds:.3g}x**"
    return [
        " by ".join(names),
        power(size),
        f"{1000 * seconds:.3g} ms",
        ratio,
        *(f"{e:.4f}" for e in errors),
    ]


if __name__ == "__main__":
    rows = [compare(sys.argv[1], names, size) for names in CASES for size in (10**4, 10**6)]
    publish(
        "speed.md",
        "namesake",
        table(["Density", "n", "Ours", "Ratio", "Our error", "Its error"], rows),
    )
