"""The dip test."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._engine.compile import ABSENT, Floats, frozen
from .._engine.dip import dip
from ..sample.options import check_choice
from ..sample.rounding import find_atoms, find_rounding
from ..sample.sample import NanPolicy, Sample, as_sample
from ..sample.summary import of_sorted, thinned
from .null_table import uniform_pvalue

Ties = Literal["spread", "keep"]

FEWEST_ROWS = 4
#: Ties shorter than this many times sqrt(n) move the dip by under 3% of its usual size.
HARMLESS_TIE = 0.01
#: Distinct values examined for rounding; with more, no ordinary tie is long enough to matter.
MOST_DISTINCT = 1 << 19


@dataclass(frozen=True)
class DipResult:
    """The dip, its p-value under a uniform null, and the interval that holds the mode."""

    statistic: float
    pvalue: float
    modal_interval: tuple[Any, Any]


def dip_test(
    data: Any, *, ties: Ties = "spread", nan_policy: NanPolicy = "raise", workers: int | None = None
) -> DipResult:
    """Test whether a sample has one mode (Hartigan and Hartigan, 1985).

    The dip is the distance from the empirical distribution to the nearest unimodal one.
    It costs one sort.

    Parameters
    ----------
    data : array-like of shape (n,), with at least four rows
    ties : {"spread", "keep"}
        "spread" moves rounded values evenly over their rounding interval, since rounding alone
        looks like many modes; true point masses stay. "keep" is the textbook test.
    nan_policy, workers
        As for `KDE`.

    Examples
    --------
    >>> rounded = np.random.default_rng(0).normal(size=2000).round(1)
    >>> dip_test(rounded).pvalue > 0.5, dip_test(rounded, ties="keep").pvalue < 0.001
    (True, True)
    """
    check_choice(ties, "ties", ("spread", "keep"))
    return dip_of_sample(as_sample(data, None, nan_policy, workers), ties)


def require_testable(sample: Sample) -> None:
    if sample.size < FEWEST_ROWS:
        raise ValueError(f"data has too few rows for a test: {sample.size}; pass at least four")
    sample.require_spread("it has no shape to test", "pass values that vary")


def dip_of_sample(sample: Sample, ties: Ties) -> DipResult:
    require_testable(sample)
    values = sample.ordered[0]
    statistic, low, high = dip(*spread_ties(values)) if ties == "spread" else dip(values)
    outward = sample.units.outward
    interval = outward(max(low, sample.low)), outward(min(high, sample.high))
    return DipResult(statistic, uniform_pvalue(statistic, sample.size), interval)


def spread_ties(values: Floats, every_row: bool = False) -> tuple[Floats, Floats]:
    """Sorted values with rounding undone, and their ranks if evenly spaced ones are left out."""
    probe = values[:: max(1, int(HARMLESS_TIE * math.sqrt(values.size)))]
    if not (probe[1:] == probe[:-1]).any():
        return values, ABSENT
    summary = thinned(of_sorted(values), MOST_DISTINCT)
    rounding = find_rounding(summary, keep=find_atoms(summary))
    centres, counts = summary.values[rounding.nodes], rounding.counts
    if not every_row and summary.blur == 0:
        # If the intervals do not overlap, the first and last point of each say everything.
        reach = np.zeros(summary.size)
        reach[rounding.nodes] = rounding.widths * (0.5 - 0.5 / counts)
        ends = np.column_stack([summary.values - reach, summary.values + reach]).ravel()
        whole = np.array_equal(counts, summary.counts[rounding.nodes])
        if whole and (ends[1:] >= ends[:-1]).all():
            stops = summary.counts.cumsum()
            ranks = np.column_stack([stops - summary.counts, stops - 1]).ravel()
            distinct = np.diff(ranks, prepend=-1) > 0
            return frozen(ends[distinct]), frozen(ranks[distinct])
    # Layers of one value take its rows in turn.
    order = np.argsort(rounding.nodes, kind="stable")
    centres, sizes, widths = centres[order], counts[order].astype(np.int64), rounding.widths[order]
    before = sizes.cumsum() - sizes
    starts = values.searchsorted(centres) + before - before[centres.searchsorted(centres)]
    within = np.arange(sizes.sum()) - before.repeat(sizes)
    spread = values.copy()
    spread[starts.repeat(sizes) + within] += (within + 0.5) * (widths / sizes).repeat(sizes) - (
        widths / 2
    ).repeat(sizes)
    spread.sort()
    return frozen(spread), ABSENT
