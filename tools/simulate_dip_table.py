"""Simulate the dip of uniform samples and write fastkde/_modality/dip_table.csv.

Run `python tools/simulate_dip_table.py`; it takes about ten minutes on one core.
"""

from pathlib import Path

import numpy as np

from fastkde._engine.compile import frozen
from fastkde._engine.dip import dip

SIZES = [*range(4, 13), 14, 16, 20, 25, 32, 45, 64, 100, 200, 500, 1000, 3000, 10_000, 50_000]
SMALL = [0.1, 0.075, 0.05, 0.035, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005, 0.0002, 0.0001]
TAILS = np.r_[0.9999, 0.999, 0.995, 0.99, 0.98, np.arange(0.95, 0.12, -0.05).round(2), SMALL]
TABLE = Path(__file__).parents[1] / "fastkde" / "_modality" / "dip_table.csv"


def scaled_quantiles(size: int, rng: np.random.Generator, effort: float) -> np.ndarray:
    repeats = round(effort * (1e6 if size <= 200 else 4e5 if size <= 3000 else 1e5))
    # Running sums of exponentials are sorted uniforms, up to a scale that the dip ignores.
    dips = [dip(frozen(rng.standard_exponential(size).cumsum()))[0] for _ in range(repeats)]
    return np.sqrt(size) * np.quantile(dips, 1 - TAILS)


def main(path: Path = TABLE, effort: float = 1.0) -> None:
    rng = np.random.default_rng(1985)
    rows = np.array([scaled_quantiles(size, rng, effort) for size in SIZES])
    # Quantiles near their limit as 1 / sqrt(n); one slope for all of them tames the tail's noise.
    large = np.array(SIZES) >= 1000
    shrink = np.array(SIZES)[large] ** -0.5
    slope = np.median(np.polyfit(shrink, rows[large], 1)[0])
    limit = (rows[large] - slope * shrink[:, None]).mean(axis=0)
    table = np.column_stack([[0, *SIZES, np.inf], np.vstack([TAILS, rows, limit])])
    header = "First row: tail probabilities. Other rows: n, then the quantiles of sqrt(n) * dip."
    np.savetxt(path, table, fmt="%.6g", delimiter=",", header=header)


if __name__ == "__main__":
    main()
