"""The dip test."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .._data.intake import as_source
from .._data.options import check_choice
from .._data.rounding import Rounding, find_atoms, find_rounding
from .._data.source import Source, Steps, ends_and_ranks
from .._data.summary import of_sorted, thinned
from .._engine.compile import ABSENT, Floats, frozen
from .._engine.dip import dip
from .._engine.scan import sort
from .._engine.threads import chunks
from .._types import Data, NanPolicy, Ties, Value
from .null_table import uniform_pvalue

FEWEST_ROWS = 4
#: Ties shorter than this many times sqrt(n) move the dip by under 3% of its usual size.
HARMLESS_TIE = 0.01
#: Distinct values examined for rounding; with more, no ordinary tie is long enough to matter.
MOST_DISTINCT = 1 << 19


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
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> DipResult:
    """Test whether a sample has one mode (Hartigan and Hartigan, 1985).

    The dip is the distance from the empirical distribution to the nearest unimodal one.
    It costs one sort.

    Parameters
    ----------
    data : array-like of shape (n,)
        At least four rows.
    ties : {"spread", "keep"}
        "spread" moves rounded values evenly over their rounding interval, since rounding alone
        looks like many modes; true point masses stay. "keep" is the textbook test.
    nan_policy, workers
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
    return dip_of(as_source(data, None, nan_policy, workers), ties)


def require_testable(sample: Source) -> None:
    if sample.count < FEWEST_ROWS:
        raise ValueError(f"data has too few rows for a test: {sample.count}; pass at least four")
    sample.require_spread("it has no shape to test", "pass values that vary")


def dip_of(sample: Source, ties: Ties) -> DipResult:
    require_testable(sample)
    steps = sample.steps()
    if ties == "keep":
        statistic, low, high = dip(*steps)
    elif steps.ranks.size:
        statistic, low, high = dip(*_spread_cells(sample, steps))
    else:
        statistic, low, high = dip(*spread_ties(steps.values, sample.workers))
    outward = sample.units.outward
    interval = outward(max(low, sample.low)), outward(min(high, sample.high))
    return DipResult(statistic, uniform_pvalue(statistic, sample.count), interval)


def _spread_cells(source: Source, steps: Steps) -> tuple[Floats, Floats]:
    """Rows between the ends of a cell count as even."""
    nodes = source.distinct()
    if not nodes.tied.any():
        return steps
    rounding = find_rounding(nodes, keep=find_atoms(nodes))
    if spread := _spread_steps(rounding):
        return spread
    even = rounding.evened()
    return ends_and_ranks(even.lows, even.highs, even.counts)


def _spread_steps(rounding: Rounding) -> tuple[Floats, Floats] | None:
    """If the intervals do not overlap, the first and last point of each say everything."""
    summary, reach = rounding.summary, np.zeros(rounding.summary.size)
    reach[rounding.nodes] = rounding.widths * (0.5 - 0.5 / rounding.counts)
    lows, highs = summary.lows - reach, summary.highs + reach
    whole = np.array_equal(rounding.counts, summary.counts[rounding.nodes])
    apart = whole and (lows[1:] >= highs[:-1]).all()
    return ends_and_ranks(lows, highs, summary.counts) if apart else None


def spread_ties(
    values: Floats, workers: int | None, every_row: bool = False
) -> tuple[Floats, Floats]:
    """Sorted values with rounding undone, and their ranks if evenly spaced ones are left out."""
    probe = values[:: max(1, int(HARMLESS_TIE * math.sqrt(values.size)))]
    if not (probe[1:] == probe[:-1]).any():
        return values, ABSENT
    summary = thinned(of_sorted(values), MOST_DISTINCT)
    rounding = find_rounding(summary, keep=find_atoms(summary))
    centres, counts = summary.values[rounding.nodes], rounding.counts
    if not every_row and summary.widest == 0 and (steps := _spread_steps(rounding)):
        return steps
    # Layers of one value take its rows in turn.
    order = np.argsort(rounding.nodes, kind="stable")
    centres, sizes, widths = centres[order], counts[order].astype(np.int64), rounding.widths[order]
    before = sizes.cumsum() - sizes
    starts = values.searchsorted(centres) + before - before[centres.searchsorted(centres)]
    spread = values.copy()
    for part in chunks(int(sizes.sum()), 1 << 20, 1 << 21):
        rows = np.arange(part.start, part.stop)
        tie = before.searchsorted(rows, "right") - 1
        within = rows - before[tie]
        spread[starts[tie] + within] += (within + 0.5) * (widths / sizes)[tie] - widths[tie] / 2
    return (
        (frozen(spread), ABSENT)
        if (spread[1:] >= spread[:-1]).all()
        else sort(spread, ABSENT, workers)
    )
