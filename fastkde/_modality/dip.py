"""The dip test."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from .._data.intake import as_source
from .._data.options import check_choice
from .._data.source import Source, Steps
from .._engine.compile import ABSENT, Floats
from .._engine.dip import dip
from .._engine.dip_cells import dip_by_cells
from .._types import Counts, Data, NanPolicy, Ties, Value
from .spread import spread_steps

#: The smallest p-value reported, so that its logarithm is finite.
SMALLEST = 1e-300
FEWEST_ROWS = 4
#: Ties shorter than this many times sqrt(n) move the dip by under 3% of its usual size.
HARMLESS_TIE = 0.01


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


@dataclass(frozen=True)
class DipResult:
    """The result of the dip test.

    Attributes
    ----------
    statistic : float
        The dip.
    pvalue : float
        The chance of a dip this large in a uniform sample.
    modal_interval : (low, high)
        The interval that holds the mode.
    """

    statistic: float
    pvalue: float
    modal_interval: tuple[Value, Value]


def dip_test(
    data: Data,
    *,
    ties: Ties = "spread",
    counts: Counts = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> DipResult:
    """Test whether a sample has one mode (Hartigan and Hartigan, 1985).

    The dip is the distance from the empirical distribution to the nearest unimodal one.
    It costs less than a sort.

    Parameters
    ----------
    data : array-like of shape (n,)
        At least four rows.
    ties : {"spread", "keep"}
        "spread" moves rounded values evenly over their rounding interval, since rounding alone
        looks like many modes. Repeats and heaps count for what they are worth, and true point
        masses stay. "keep" is the textbook test.
    counts, nan_policy, workers
        As for `KDE`.

    Returns
    -------
    DipResult
        The dip, its p-value and the modal interval.

    References
    ----------
    .. [1] Hartigan and Hartigan (1985), The dip test of unimodality, Annals of Statistics 13.

    Examples
    --------
    >>> rounded = np.random.default_rng(0).normal(size=2000).round(1)
    >>> dip_test(rounded).pvalue > 0.5, dip_test(rounded, ties="keep").pvalue < 0.001
    (True, True)
    """
    check_choice(ties, "ties", ("spread", "keep"))
    return dip_of(as_source(data, None, nan_policy, workers, counts=counts), ties)


def require_testable(sample: Source) -> None:
    if sample.count < FEWEST_ROWS:
        raise ValueError(f"data has too few rows for a test: {sample.count}; pass at least four")
    sample.require_spread("it has no shape to test", "pass values that vary")


def dip_of(source: Source, ties: Ties) -> DipResult:
    require_testable(source)
    size, points = float(source.count), source.points
    found = dip_by_cells(points.values, source.extent, source.workers) if points is source else None
    steps = source.steps() if found is None else Steps(found[1], ABSENT)
    if ties == "spread" and _has_ties(steps, source.count) and not source.recording.plain:
        steps, size = spread_steps(source.recording), source.recording.effective_size
        found = None
    statistic, low, high = dip(*steps) if found is None else found[0]
    outward = source.units.outward
    interval = outward(max(low, source.low)), outward(min(high, source.high))
    return DipResult(statistic, uniform_pvalue(statistic, max(size, FEWEST_ROWS)), interval)


def _has_ties(steps: Steps, size: int) -> bool:
    """A quick look that spares continuous data their summary. Noisy copies count as ties."""
    if steps.ranks.size:
        return True
    stride = max(1, int(HARMLESS_TIE * math.sqrt(size)))
    gaps = np.diff(steps.values[::stride])
    usual = gaps.mean() * steps.values.size / size  # the steps may be those of only some cells
    return bool(gaps.min() == 0 or np.count_nonzero(gaps < usual / 100) > gaps.size / 8)
