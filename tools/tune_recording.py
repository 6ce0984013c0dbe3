"""Print the figures behind the constants that describe how a column was recorded.

Run `python -m tools.tune_recording [NAME ...]`. First comes the mean squared excess of Poisson
counts, over their mean. Then, for each tuned constant at two thirds of its value, half as large
again, and as it is, the share of the tuning columns that has each fault.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from fastkde._column.scatter import SLOT, measure_excess

ROOT = Path(__file__).resolve().parents[1]
TUNED = {
    "lattice": "HEAPED_SHARE FEWEST_HEAPS ENOUGH_EVIDENCE",
    "scatter": "SCATTER_WINDOW",
    "point_masses": "ATOM_RATIO ATOM_WEIGHT",
}
SURVEY = """
from bench.real_columns import columns, survey
print(*(f"{k} {share:.1%}" for k, share in survey(dict(columns("tuning"))).mean().items()))
"""


def poisson_excess(mean: float, size: int = 200_000) -> float:
    slots = np.zeros(size, SLOT)
    slots["rate"] = np.random.default_rng(0).poisson(mean, size)
    slots["width"], slots["joined"] = 1.0, True
    measure_excess(slots)
    return float(np.mean(slots["excess"] ** 2)) / mean


def faults_with(home: str, name: str, factor: float) -> str:
    """Compiled code holds its constants, so a copy of the package is changed."""
    with tempfile.TemporaryDirectory() as folder:
        for part in ("fastkde", "bench"):
            shutil.copytree(ROOT / part, Path(folder, part))
        path = Path(folder, "fastkde", "_column", f"{home}.py")
        change = f"\n{name} = type({name})({name} * {factor})\n\n\n@"
        path.write_text(re.sub(r"\n\n\n@", change, path.read_text(), count=1))
        settings = os.environ | {"PYTHONPATH": folder}
        return subprocess.check_output(
            [sys.executable, "-c", SURVEY], env=settings, cwd=folder, text=True
        )


if __name__ == "__main__":
    print("POISSON_EXCESS", *(f"{poisson_excess(mean):.2f}" for mean in (10, 100, 1000)))
    for home, names in TUNED.items():
        for name in set(names.split()) & set(sys.argv[1:] or names.split()):
            for factor in (2 / 3, 3 / 2, 1):
                print(name, f"times {factor:.2f}:", faults_with(home, name, factor), end="")
