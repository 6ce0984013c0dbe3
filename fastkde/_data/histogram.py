"""Counts in bins, as a database or a monitoring system gives them."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from .._column.scatter import FEW_VALUES, SLOT, SURE, discount_repeats, measure_excess
from .._pickling import Versioned
from .._types import Aggregate, ArrayLike, FloatArray, Plottable, Values
from .censored import censored_source
from .coarse import OpenEnd, coarse_source
from .containers import as_column
from .recording import Buckets, Recording, as_nodes
from .rows import COMFORTABLE, checked_counts, require_evidence
from .source import Source
from .summary import NO_NODES, Summary
from .tabulated import Tabulated
from .units import PLAIN, units_of

#: Counts with fractions are rates, of unknown evidence. They are followed as this many rows are.
RATE_ROWS = 1e6


class Histogram(Aggregate, Versioned):
    """Counts in bins of any widths. Pass it to an estimate or a fit in place of the rows.

    The estimate is a smooth density whose mass in each bin agrees with the count.

    Parameters
    ----------
    edges : array-like of shape (k + 1,)
        In rising order: numbers, times or durations. The outer two may be infinite; the rows
        in such a bin are censored.
    counts : array-like of shape (k,)
        The number of observations in each bin. Counts with fractions are taken as rates.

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

    _discrete = False
    _period: float | None = None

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
        self._counts = self._squares = checked_counts(given)
        self._are_rates = bool((given != np.rint(given)).any())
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


class _Filled(Histogram):
    """Another library's histogram. Its counts are effective numbers of rows, fractions or not.

    On a discrete axis each bin holds only the value at its lower edge.
    """

    def __init__(self, data: Plottable) -> None:
        traits = data.axes[0].traits if len(data.axes) == 1 else None
        bins = np.array(list(data.axes[0]) if traits else ())
        if traits is None or bins.dtype.kind not in "fiub" or (np.diff(bins, axis=0) <= 0).any():
            raise ValueError(
                "data must be a histogram with one axis of rising numbers; project it on one, or "
                "pass a Histogram of its edges and values"
            )
        if getattr(data, "kind", "COUNT") != "COUNT":
            raise ValueError("data is a histogram of means; pass one of counts")
        self._discrete = bool(traits.discrete)
        edges = (
            np.append(bins, bins[-1] + 1) if self._discrete else np.append(bins[:, 0], bins[-1, 1])
        )
        self._period = float(edges[-1] - edges[0]) if traits.circular else None
        below, above = (getattr(traits, end, False) for end in ("underflow", "overflow"))
        flow = {"flow": True} if below or above else {}
        values, variances = data.values(**flow), data.variances(**flow)
        variances = values if variances is None else variances
        # An open bin is kept if it holds rows. On a circle, only NaN overflows.
        first = int(below and not values[0])
        stop = values.size - int(above and (not values[-1] or traits.circular))
        edges = np.r_[[-np.inf] * below, edges, [np.inf] * above][first : stop + 1]
        values, variances = values[first:stop], variances[first:stop]
        # Scaled so, the weights add up to Kish's effective number of rows.
        scale = values.sum() / variances.sum() if variances.sum() > 0 else 1.0
        super().__init__(edges, values * scale)
        self._squares = np.where(variances > 0, variances * scale**2, self._counts)
        self._are_rates = False


def from_plottable(data: Plottable) -> Histogram:
    return _Filled(data)


def _discrete_source(histogram: Histogram, workers: int | None) -> Source:
    """The rows that overflow are censored at the next whole number."""
    edges, counts = histogram._edges, histogram._counts
    values = np.where(np.isinf(edges[:-1]), edges[1:] - 1, edges[:-1])
    nodes = Summary(values, values, values, counts, counts, histogram._squares).take(counts > 0)
    flags = (1.0 * np.isinf(edges[1:]) - np.isinf(edges[:-1]))[counts > 0]
    if flags.any():
        return censored_source(nodes, flags, histogram._units, workers)
    return Tabulated.of(nodes, histogram._units, workers)


def _discounted(bins: Summary) -> Summary:
    """The occupied bins, with squares that allow for any scatter. Only tests need that."""
    slots, occupied = np.zeros(bins.size, SLOT), bins.counts > 0
    slots["width"], slots["joined"] = bins.highs - bins.lows, True
    slots["rate"] = bins.counts / slots["width"]
    measure_excess(slots)
    slots["usual"] = 1.0  # no bin is a lone value
    points = replace(bins, lows=bins.values, highs=bins.values).take(occupied)
    nodes = as_nodes(points)
    if bins.size > FEW_VALUES:
        discount_repeats(nodes, slots[occupied], SURE, np.empty((3, nodes.size + 1)))
    return replace(bins.take(occupied), squares=nodes["square"].copy())


def histogram_source(histogram: Histogram, workers: int | None) -> Source:
    source = (_discrete_source if histogram._discrete else _bucket_source)(histogram, workers)
    return source if histogram._period is None else replace(source, period=histogram._period)


def _bucket_source(histogram: Histogram, workers: int | None) -> Source:
    edges, counts = histogram._edges, histogram._counts
    finite = edges.clip(edges[np.isfinite(edges)].min(), edges[np.isfinite(edges)].max())
    given = Summary(
        finite[:-1] / 2 + finite[1:] / 2, edges[:-1], edges[1:], counts, counts, histogram._squares
    )
    ends = [
        OpenEnd(side, float(node.values[0]), replace(node, lows=node.values, highs=node.values))
        for side, node in ((-1, given.take(slice(1))), (1, given.take(slice(-1, None))))
        if math.isinf(node.highs[0] - node.lows[0]) and node.counts[0]
    ]
    closed = given.take(np.isfinite(np.diff(edges)))
    if not closed.counts.any():
        raise ValueError(
            "counts are all in open-ended bins, so nothing is known of the shape; "
            "pass edges that enclose some of the rows"
        )
    bins, rows = closed.take(closed.counts > 0), float(closed.counts.sum())
    if histogram._are_rates:
        rows = max(rows, RATE_ROWS)
    discounted = _discounted(closed)
    recording = Recording(bins, NO_NODES, discounted, np.ones(bins.size, np.bool_), pieces=bins)
    first, last = closed.counts.nonzero()[0][[0, -1]]
    empty = (
        float(closed.lows[max(first - 1, 0)]),
        float(closed.highs[min(last + 1, closed.size - 1)]),
    )
    buckets = Buckets(bins, rows, (float(edges[0]), float(edges[-1])), allowance=0.0, empty=empty)
    observed = given.take(counts > 0)
    return coarse_source(recording, buckets, ends, observed, histogram._units, workers)
