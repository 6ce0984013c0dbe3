"""Counts in bins, as a database or a monitoring system gives them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from .._engine.cells import run_starts
from .._engine.compile import Floats
from .._engine.locks import cached_property
from .._pickling import Versioned
from .._types import Aggregate, ArrayLike, FloatArray, Plottable, Values
from .containers import as_column
from .recording import FEW_VALUES, Recording, measure, with_dispersion
from .rows import COMFORTABLE, checked_counts, require_evidence
from .source import Source
from .summary import Summary, join
from .tabulated import Tabulated
from .ungroup import cut_bins
from .units import PLAIN, units_of

#: Pieces in each bin, in all, and in an open-ended bin.
MOST_PER_BIN, ALL_PIECES, OPEN_PIECES = 64, 4096, 256
#: An open-ended bin is cut off at this many widths of its neighbour, where it has faded out.
OPEN_WIDTH = 8
#: A bin from 0 is at most level: its count alone is no evidence of a spike within it.
POWERS_FROM_ZERO = 1, 8


class Histogram(Aggregate, Versioned):
    """Counts in bins of any widths. Pass it to an estimate or a fit in place of the rows.

    The estimate is a smooth density whose mass in each bin agrees with the count.

    Parameters
    ----------
    edges : array-like of shape (k + 1,)
        In rising order: numbers, times or durations. The outer two may be infinite.
    counts : array-like of shape (k,)
        The number of observations in each bin.

    Attributes
    ----------
    edges, counts : array
        Copies of those.

    Examples
    --------
    >>> from fastkde import KDE
    >>> latencies = Histogram([0, 10, 25, 50, 100, np.inf], [1200, 4800, 2900, 900, 200])
    >>> round(KDE(latencies).cdf(25), 2)
    0.6
    """

    def __init__(self, edges: ArrayLike, counts: ArrayLike) -> None:
        column = as_column(edges, "edges")
        self._units = units_of(column, "edges")
        self._edges = self._units.inward(column, "edges").copy()
        given = PLAIN.inward(counts, "counts")
        if self._edges.ndim != 1 or given.ndim != 1 or self._edges.size != given.size + 1:
            raise ValueError(
                f"edges has shape {self._edges.shape} and counts {given.shape}; "
                "pass one more edge than there are counts"
            )
        if not (self._edges[1:] > self._edges[:-1]).all():
            raise ValueError("edges are out of order, repeated or NaN; pass them in rising order")
        self._counts = checked_counts(given, given.size, None)
        if not self._counts.any():
            raise ValueError("counts are all zero; give at least one bin a positive count")
        require_evidence(self._counts)
        finite = self._edges[np.isfinite(self._edges)]
        if finite.size < 2:
            raise ValueError("edges has no bin of finite width; pass at least two finite edges")
        if not 1 / COMFORTABLE < abs(finite).max() < COMFORTABLE:
            raise ValueError(
                f"edges reach {abs(finite).max():.3g}; pass them in units that keep them between "
                f"{1 / COMFORTABLE:g} and {COMFORTABLE:g}, with numpy.inf for an open end"
            )

    @property
    def edges(self) -> Values:
        """The edges of the bins."""
        return self._units.outward(self._edges.copy())

    @property
    def counts(self) -> FloatArray:
        """The count in each bin."""
        return np.array(self._counts, np.float64)

    def __repr__(self) -> str:
        return f"Histogram(n={self._counts.sum():.12g}, bins={self._counts.size})"


def is_plottable(data: object) -> bool:
    return all(hasattr(type(data), name) for name in ("kind", "values", "variances", "counts"))


def from_plottable(data: Plottable) -> Histogram:
    """The visible bins. Weighted entries count as their effective number."""
    if len(data.axes) != 1 or data.axes[0].traits.discrete:
        raise ValueError("data must be a histogram with one continuous axis; project it on one")
    if getattr(data, "kind", "COUNT") != "COUNT":
        raise ValueError("data is a histogram of means; pass one of counts")
    bins, values, effective = np.array(list(data.axes[0])), data.values(), data.counts()
    if effective is not None and values.sum() > 0:
        values = values * (effective.sum() / values.sum())
    return Histogram(np.append(bins[:, 0], bins[-1, 1]), values)


@dataclass(frozen=True, kw_only=True)
class Binned(Tabulated):
    """`nodes` are fine pieces of the `bins`."""

    bins: Summary

    @property
    def blocks(self) -> Summary:
        return self.bins

    @cached_property
    def recording(self) -> Recording:
        return Recording(
            self.nodes,
            self.nodes.take(slice(0)),
            self.bins,
            np.ones(self.bins.size, np.bool_),
            pieces=self.nodes,
        )


def histogram_source(histogram: Histogram, workers: int | None) -> Source:
    edges, counts, units = histogram._edges, histogram._counts, histogram._units
    origin = units.zero if _suits_logs(edges - units.zero) and not units.dated else None
    with np.errstate(divide="ignore"):
        scaled = edges.copy() if origin is None else np.log(edges - origin)
    knots, pieces = scaled[:-1] / 2 + scaled[1:] / 2, np.full(counts.size, 0)
    pieces[:] = np.clip(ALL_PIECES // counts.size, 1, MOST_PER_BIN)
    for end, inward in ((0, 1), (-1, -1)):
        if math.isinf(scaled[end]):
            inner, width = scaled[end + inward], scaled[end + inward] - scaled[end + 2 * inward]
            knots[end], pieces[end] = inner + width / 2, OPEN_PIECES
            scaled[end] = inner + OPEN_WIDTH * width
    bins = Summary(knots, scaled[:-1], scaled[1:], counts, counts, counts)
    if counts.size > FEW_VALUES:
        excess = measure(counts, np.diff(scaled), np.ones(counts.size - 1, np.bool_))[0]
        bins = with_dispersion(bins.take(counts > 0), excess[counts > 0], counts[counts > 0] <= 1)
    else:
        bins = bins.take(counts > 0)
    rounded = np.ones(bins.size, np.bool_)
    whole, nodes = cut_bins(bins, pieces[counts > 0], rounded, bins.values)
    # Beyond the last fraction of a row in an open bin, the estimate's own tail takes over.
    shown = (nodes.cumulative[1:] * counts.sum() > 0.05) & (
        (1 - nodes.cumulative[:-1]) * counts.sum() > 0.05
    )
    shown |= pieces[counts > 0][whole] < OPEN_PIECES
    whole, nodes = whole[shown & (nodes.weights > 0)], nodes.take(shown & (nodes.weights > 0))
    if origin is not None:
        nodes = nodes.mapped(lambda logs: origin + np.exp(logs))
        if edges[0] == origin and counts[0]:
            first, rest = (
                _from_zero(bins.take(slice(1)), edges[:2], nodes.take(whole > 0)),
                whole > 0,
            )
            whole, nodes = (
                np.append(np.zeros(first.size), whole[rest]),
                join(first, nodes.take(rest)),
            )
    nodes = replace(nodes, lows=nodes.lows.clip(edges[0]), highs=nodes.highs.clip(max=edges[-1]))
    low, high = nodes.extent
    bins = nodes.grouped(run_starts(whole * 1.0))
    return Binned(low=low, high=high, units=units, workers=workers, nodes=nodes, bins=bins)


def _from_zero(first: Summary, ends: Floats, rest: Summary) -> Summary:
    """Pieces of a bin from 0, whose mass grows as the power that meets the next bin's density."""
    width, height = ends[1] - ends[0], 0.0
    if rest.size and rest.lows[0] < ends[1] + 1e-9 * width:
        height = rest.weights[0] / (rest.highs[0] - rest.lows[0])
    power = np.clip(height * width / first.weights[0], *POWERS_FROM_ZERO)
    steps = np.linspace(0, 1, MOST_PER_BIN + 1)
    edges, shares = ends[0] + width * steps, np.diff(steps**power)
    sums = (total * shares for total in first.arrays()[3:])
    return Summary(edges[:-1] / 2 + edges[1:] / 2, edges[:-1], edges[1:], *sums)


def _suits_logs(edges: Floats) -> bool:
    """Whether the bins are more even in the logs, as latency buckets are."""
    inner = edges[(edges > 0) & np.isfinite(edges)]
    if edges[0] < 0 or inner.size < 3:
        return False
    return bool(np.log(np.diff(np.log(inner))).std() < np.log(np.diff(inner)).std())
