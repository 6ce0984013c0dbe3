"""Print the figures behind the constants that describe how a column was recorded.

Run `python -m tools.tune_recording [NAME ...]`. First comes the mean squared excess of Poisson
counts, over their mean. Then, for each tuned constant at two thirds of its value, as it is, and
half as large again, the share of the tuning columns that has each fault.
"""

import importlib
import sys

import numpy as np

from bench.real_columns import columns, survey
from fastkde._data.recording import measure

TUNED = {
    "lattice": "HEAPED_SHARE FEWEST_HEAPS ENOUGH_EVIDENCE",
    "recording": "SCATTER_WINDOW ATOM_RATIO ATOM_WEIGHT",
}


def poisson_excess(mean: float, size: int = 200_000) -> float:
    counts = np.random.default_rng(0).poisson(mean, size) * 1.0
    excess, _ = measure(counts, np.ones(size), np.ones(size - 1, np.bool_))
    return float(np.mean(excess**2)) / mean


if __name__ == "__main__":
    print("POISSON_EXCESS", *(f"{poisson_excess(mean):.2f}" for mean in (10, 100, 1000)))
    named = dict(columns("tuning"))
    for home, names in TUNED.items():
        module = importlib.import_module(f"fastkde._data.{home}")
        for name in set(names.split()) & set(sys.argv[1:] or names.split()):
            usual = getattr(module, name)
            for value in (type(usual)(usual * 2 / 3), type(usual)(usual * 3 / 2), usual):
                setattr(module, name, value)  # the forked workers inherit it
                shares = survey(named).mean().items()
                print(name, f"{value:.3g}", *(f"{fault} {share:.1%}" for fault, share in shares))
