"""Print how the error of the default estimate moves when each tuned constant is changed.

Run `python -m tools.tune_defaults [NAME ...]`. Each figure is the error with the constant scaled,
over the error with it as it is, on the two tuning sets of bench/densities.py. A constant is right
when neither figure is much below 1.
"""

import importlib
import sys
from multiprocessing import get_context

import numba
import numpy as np
from scipy.stats import gmean

import fastkde
from bench.densities import MARRON_WAND, OTHERS, total_variation

TUNED = {
    "_engine.local_fit": "SHARPNESS LEAP_PENALTY SPARSE_PENALTY WINDOWS_FOR WINDOWS_AGAINST "
    "CAUTION CUT FLOOR_ROWS LEAST_VARIANCE",
    "_auto.smoothing": "OPTIMISM",
    "_auto.choose_transform": "LEAST_GAIN LEAST_TOTAL_GAIN DECISIVE_GAIN "
    "FEW_ROWS UNSURE_ROWS NEARNESS_COST KNOWN",
    "_auto.automatic": "TEMPERATURE",
    "_auto.clusters": "MOST_ROWS PARAMETER_COST",
    "_auto.edges": "FEWEST_ROWS STEP_POWER SPIKE_POWER",
    "_auto.groups": "SEPARATION",
}
FACTORS = (2 / 3, 3 / 2)
REPEATS = {100: 20, 1000: 10, 30_000: 2}


def error(change: tuple[str, str, float] | None) -> float:
    if change is not None:
        home, name, factor = change
        module = importlib.import_module(f"fastkde.{home}")
        setattr(module, name, getattr(module, name) * factor)
        for key, loop in list(vars(module).items()):  # cached code holds the old value
            if hasattr(loop, "py_func"):
                setattr(module, key, numba.njit(error_model="numpy")(loop.py_func))
    errors = []
    for truth in (MARRON_WAND | OTHERS).values():
        for size, repeats in REPEATS.items():
            samples = (truth.draw(size, np.random.default_rng([size, i])) for i in range(repeats))
            errors.append(np.mean([total_variation(truth, fastkde.KDE(x).pdf) for x in samples]))
    return gmean(errors)


if __name__ == "__main__":
    constants = [(home, name) for home, names in TUNED.items() for name in names.split()]
    with get_context("spawn").Pool(maxtasksperchild=1) as pool:
        usual = pool.apply(error, [None])
        print(
            f"error {usual:.4f}; ratios with each constant times {FACTORS[0]:.2f} and {FACTORS[1]}"
        )
        for home, name in constants:
            if name in sys.argv[1:] or not sys.argv[1:]:
                errors = pool.map(error, [(home, name, factor) for factor in FACTORS], 1)
                print(f"{name:20}", *(f"{found / usual:.3f}" for found in errors), flush=True)
