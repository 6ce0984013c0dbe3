"""Real columns and the reference figures for them."""

import json
from pathlib import Path

import numpy as np

DATA = Path(__file__).parent / "data"
FAITHFUL = DATA.parents[1] / "examples" / "faithful.csv"
REFERENCE = json.loads((DATA / "reference.json").read_text())
COLUMNS = [key for key in REFERENCE if "," not in key]


def load(key):
    file, names = key.split(":")
    if file == "trimodal500.csv":
        rng = np.random.default_rng(1)
        return np.r_[rng.normal(-10, 3, 200), rng.normal(0, 2, 200), rng.normal(7, 2, 100)]
    table = np.genfromtxt(
        FAITHFUL if file == "faithful.csv" else DATA / file, delimiter=",", names=True
    )
    return np.column_stack([table[name] for name in names.split(",")]).squeeze()


def latencies(rng, size, hit, sd):
    """Cache hits near `hit` ms, and 40% of misses near 80."""
    hits, misses = rng.lognormal(np.log(hit), sd, size), rng.lognormal(np.log(80), 0.7, size)
    return np.where(rng.random(size) < 0.6, hits, misses)
