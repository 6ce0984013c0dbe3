"""Print how the error of the joint default moves when each tuned constant is changed.

Run `python -m tools.tune_stack [NAME ...]`. Each figure is the KL divergence with the constant
halved or doubled, over that with it as it is, on the tuning set of bench/joint_densities.py.
Most of these constants trade error for time, so a figure a little below 1 is no fault.
"""

import importlib
import itertools
import sys
from concurrent.futures import ProcessPoolExecutor

from scipy.stats import gmean

from bench.joint_accuracy import divergences, ours
from bench.joint_densities import TUNING

TUNED = {
    "growth": "FIRST_STEPS QUICK_STEPS FULL_STEPS BATCH_ROWS INERTIA LEAST_GAIN SCARCE_ROWS",
    "coordinates": "HELD_ROWS CELL_ROWS",
    "entries": "FOLD_WEIGHT",
    "stacking": "PART_PRICE HEAVY_ENOUGH LEAST_GAIN FINE_DETAIL",
}
CASES = list(itertools.product(TUNING, (2, 5), (1000, 20_000)))


def module_of(home: str):
    return importlib.import_module(f"fastkde._table.{home}")


def error() -> float:
    with ProcessPoolExecutor() as pool:
        return float(gmean(list(pool.map(divergences, CASES, [[ours]] * len(CASES))))[0])


if __name__ == "__main__":
    usual = error()
    for home, names in TUNED.items():
        module = module_of(home)
        for name in sorted(set(names.split()) & set(sys.argv[1:] or names.split())):
            value, ratios = getattr(module, name), []
            for factor in (0.5, 2):
                setattr(module, name, type(value)(value * factor))  # the forked workers inherit it
                ratios.append(error() / usual)
            setattr(module, name, value)
            print(home, name, *(f"{ratio:.3f}" for ratio in ratios), flush=True)
