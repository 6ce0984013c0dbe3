"""P-values of the dip, from quantiles simulated by tools/simulate_dip_table.py."""

import math
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from .._engine.compile import Floats

#: The smallest p-value reported, so that its logarithm is finite.
SMALLEST = 1e-300


@cache
def _table() -> tuple[Floats, Floats, Floats]:
    """Log-odds of the tail probabilities, sample sizes, and quantiles of sqrt(n) * dip."""
    with files(__package__).joinpath("dip_table.csv").open() as file:
        rows = np.loadtxt(file, delimiter=",")
    tails = rows[0, 1:]
    return np.log(tails / (1 - tails)), rows[1:, 0], rows[1:, 1:]


@lru_cache(maxsize=256)
def _squared_quantiles(size: float) -> Floats:
    """Linear in 1 / sqrt(n) between sizes; the table's last row is the limit for large n."""
    _, sizes, quantiles = _table()
    row = min(max(int(sizes.searchsorted(size)), 1), sizes.size - 1)
    smaller, larger = sizes[row - 1] ** -0.5, sizes[row] ** -0.5
    share = (smaller - size**-0.5) / (smaller - larger)
    return (quantiles[row - 1] + share * (quantiles[row] - quantiles[row - 1])) ** 2


def uniform_pvalue(dip: float, size: float) -> float:
    """The chance that a uniform sample of this size has a dip at least as large."""
    if dip <= 0.5 / size * (1 + 1e-9):  # the least possible dip
        return 1.0
    odds, squares, square = _table()[0], _squared_quantiles(size), size * dip * dip
    if square <= squares[-1]:
        log_odds = float(np.interp(square, squares, odds))
    else:  # like Kolmogorov's statistic, the dip has a Gaussian tail
        slope = (odds[-1] - odds[-5]) / (squares[-1] - squares[-5])
        log_odds = max(odds[-1] + slope * (square - squares[-1]), math.log(SMALLEST))
    return 1 / (1 + math.exp(-log_odds))
