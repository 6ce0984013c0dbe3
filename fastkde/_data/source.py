"""One column of data, whether it is held as rows or only summarised."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._column.noise import OCTAVES, is_grain, is_plain
from .._engine import scan
from .._engine.compile import ABSENT, Bools, Floats, Index, Interval, frozen
from .._engine.locks import cached_property
from .._engine.search import guide_to, searched
from .._engine.threads import chunks, run
from .options import NeedsRows
from .recording import Recording, describe
from .summarise import SORTED_ROWS, exact_quantiles, summarise, summarise_evenly
from .summary import Summary, of_sorted
from .units import TimeUnits, Units

#: In bandwidths: nodes this narrow change a selector's result by well under 1%.
NODE_WIDTH = 1 / 8
#: Rows that are sorted in about the time that a fit takes.
QUICK_SORT = 1 << 19
#: Up to this many rows, the default estimate is quicker from a sort than from a tally.
SORTED_FIT = 1 << 17
#: Ties among this many of the rows show that the column has few values.
PROBE_ROWS = 512
#: The values that an automatic estimate remembers. Of more, it keeps half as many nodes.
KEPT_VALUES = 4096

Test = Callable[[Floats], Bools]
Map = Callable[[Floats], Floats]


class Steps(NamedTuple):
    """Sorted values at which the empirical cdf is known; with no `ranks`, they are every row."""

    values: Floats
    ranks: Floats


class PointErrors(NamedTuple):
    """Each point lies in a cell of the given width, and is out of place by at most its misfit.

    Where a cell's rows are even, a point's share of them lies between its two `reaches` from it.
    """

    widths: Floats
    misfits: Floats
    reaches: Floats

    def take(self, index: Index) -> "PointErrors":
        return PointErrors(*(array.T[index].T for array in self))


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """Finite values from `low` to `high`, in internal units."""

    low: float
    high: float
    units: Units
    workers: int | None
    #: The length of the circle on which the data say that they lie.
    period: float | None = None

    @property
    @abstractmethod
    def count(self) -> int:
        """The number of rows."""

    @cached_property
    @abstractmethod
    def summary(self) -> Summary:
        """Some thousands of nodes, from which everything that depends on the data is chosen."""

    @abstractmethod
    def finer_summary(self, summary: Summary, bandwidth: float) -> Summary | None:
        """A summary that resolves this bandwidth, or None if the given one is as good."""

    @abstractmethod
    def distinct(self) -> Summary:
        """The finest summary whose counts are exact."""

    @property
    @abstractmethod
    def points(self) -> "Rows":
        """Weighted points whose kernel sum is that of the rows, within `point_errors`."""

    @property
    def point_errors(self) -> PointErrors | None:
        return None

    @property
    def atom_error(self) -> float:
        """The relative error in the weight of the heaviest value."""
        return 0.0

    @abstractmethod
    def steps(self) -> Steps:
        """The empirical cdf of unweighted rows."""

    @abstractmethod
    def quantiles(self, levels: Floats) -> Floats: ...

    @abstractmethod
    def mapped(self, function: Map, slope: Map | None = None) -> "Source":
        """The values of a function that rises with this `slope`, or else only moves stretches."""

    @abstractmethod
    def where(self, test: Test) -> "Source": ...

    @abstractmethod
    def tally(self, test: Test) -> tuple[Floats, Floats]:
        """The distinct values that pass a test, and the rows of each."""

    @abstractmethod
    def count_where(self, test: Test) -> int: ...

    @property
    def blocks(self) -> Summary:
        """Nodes whose counts are exact. Only rows can be counted within one."""
        return self.distinct()

    def sums_between(self, cuts: Floats) -> Floats:
        """Two rows: the weight, and the squared weight, below each cut and lastly above all."""
        blocks = self.blocks
        return _binned_sums(cuts, blocks.values, blocks.weights, blocks.squares)

    def as_rows(self, purpose: str) -> "Rows":
        raise NeedsRows(purpose)

    def coarser(self) -> "Source | None":
        """The same data summarised more roughly, if anything was lost in summarising them."""
        return None

    def require_resolved(self) -> None:
        """Refuse to guess a shape that the summary hides."""
        return

    @cached_property
    def recording(self) -> Recording:
        return describe(self.summary)

    @property
    def plain_rows(self) -> Floats | None:
        """The sorted rows, if each is one exact observation and they are quick to sort."""
        return None

    @property
    def loses_values(self) -> bool:
        """Whether it has more values than an automatic estimate remembers."""
        return self.summary.size > KEPT_VALUES

    @property
    def censored(self) -> bool:
        """Whether some rows are known only to lie beyond a limit."""
        return False

    @property
    def known_extent(self) -> Interval:
        """The extent, less any open end."""
        return self.extent

    @property
    def constant(self) -> bool:
        """Whether the values differ by no more than arithmetic noise."""
        width, size = self.high - self.low, abs(self.low - self.units.zero)
        if not 0 < width < 1e-4 * size or isinstance(self.units, TimeUnits):
            return width == 0
        return not self.summary.widest and is_grain(self.summary.gaps, width)

    @property
    def extent(self) -> Interval:
        return self.low, self.high

    @cached_property
    def sd(self) -> float:
        """The standard deviation, with Bessel's correction for the effective sample size."""
        summary, points, span = self.summary, self.points, self.high - self.low
        squares = scan.sum_of_squares(
            points.values, points.weights, summary.mean, span, self.workers
        )
        return span * math.sqrt(squares / summary.total_weight * summary.bessel_factor)

    def with_values(self, values: Floats, weights: Floats) -> "Rows":
        """Other finite values in the same units."""
        return Rows.of(values, weights, self.units, self.workers)

    def require_spread(self, purpose: str, remedy: str) -> None:
        """`remedy` may hold "{length}", for a number or a duration."""
        if self.constant:
            cause = "has one row" if self.count == 1 else "is constant"
            length = "a duration" if isinstance(self.units, TimeUnits) else "a number"
            raise ValueError(f"data {cause}, so {purpose}; {remedy.format(length=length)}")


@dataclass(frozen=True)
class Rows(Source):
    """The values themselves, with positive weights or none."""

    values: Floats
    weights: Floats

    @staticmethod
    def of(values: Floats, weights: Floats, units: Units, workers: int | None) -> "Rows":
        values = frozen(values)
        low, high = scan.extremes(values, workers)
        return Rows(values, frozen(weights), low=low, high=high, units=units, workers=workers)

    @property
    def size(self) -> int:
        return self.values.size

    @property
    def count(self) -> int:
        return self.values.size

    @property
    def points(self) -> "Rows":
        return self

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum()) if self.weights.size else float(self.size)

    @cached_property
    def summary(self) -> Summary:
        if self.size <= SORTED_ROWS:
            return self._exact
        return summarise(self.values, self.weights, self.extent, self.workers)

    @cached_property
    def _exact(self) -> Summary:
        return of_sorted(*self.ordered)

    @cached_property
    def _has_many_ties(self) -> bool:
        """For rows that are quick to sort. It only saves a tally that would show the same."""
        probe = np.sort(self.values[:: 1 + self.size // PROBE_ROWS])
        return (
            self.size <= SORTED_FIT
            and 16 * int(np.count_nonzero(probe[1:] == probe[:-1])) > probe.size
        )

    @cached_property
    def plain_rows(self) -> Floats | None:
        if self.weights.size or self.size > SORTED_FIT:
            return None
        return self._sorted if is_plain(self._sorted, np.empty(OCTAVES, np.int64)) else None

    @property
    def loses_values(self) -> bool:
        if self.size <= KEPT_VALUES or self.plain_rows is not None:
            return self.size > KEPT_VALUES
        return self.exact_values.size > KEPT_VALUES

    @property
    def exact_values(self) -> Summary:
        """The values that were described, with any arithmetic noise still in them."""
        if not self.recording.noise:
            return self.recording.values
        return self._exact if self._has_many_ties else self.summary

    @cached_property
    def _sorted(self) -> Floats:
        return np.sort(self.values)

    def finer_summary(self, summary: Summary, bandwidth: float) -> Summary | None:
        if summary.widest <= NODE_WIDTH * bandwidth:
            return None
        width = NODE_WIDTH * min(bandwidth, summary.widest) / 4
        if width < np.median(self.summary.gaps):
            return of_sorted(*self.ordered)
        return summarise_evenly(self.values, self.weights, self.extent, width, self.workers)

    @cached_property
    def recording(self) -> Recording:
        """A cell hides the ties within it, so the rows are sorted where those may matter."""
        if self.size <= SORTED_ROWS or self._has_many_ties:
            return describe(self._exact)
        rough = describe(self.summary)
        tied = rough.values.counts[rough.values.tied].sum() > 0.001 * self.size
        if rough.values.widest and ((tied and self.size <= QUICK_SORT) or rough.dispersion > 1.5):
            return describe(of_sorted(*scan.sort(self.values, self.weights, self.workers)))
        return rough

    def distinct(self) -> Summary:
        return of_sorted(*self.ordered)

    @property
    def blocks(self) -> Summary:
        return self.summary

    def sums_between(self, cuts: Floats) -> Floats:
        def add_up(part: slice) -> Floats:
            weights = self.weights[part] if self.weights.size else None
            return _binned_sums(
                cuts, self.values[part], weights, None if weights is None else weights**2
            )

        return np.sum(run(add_up, chunks(self.size, 1 << 16, 1 << 17), self.workers), axis=0)

    @cached_property
    def ordered(self) -> tuple[Floats, Floats]:
        """The sorted values and their weights."""
        if self.size <= SORTED_FIT and not self.weights.size:
            return frozen(self._sorted), ABSENT
        return scan.sort(self.values, self.weights, self.workers)

    def steps(self) -> Steps:
        return Steps(scan.sort(self.values, ABSENT, self.workers)[0], ABSENT)

    def quantiles(self, levels: Floats) -> Floats:
        return exact_quantiles(self.summary, self.values, self.weights, levels, self.workers)

    def subset(self, rows: Index) -> "Rows":
        weights = self.weights[rows] if self.weights.size else ABSENT
        return self.with_values(self.values[rows], weights)

    def mapped(self, function: Map, slope: Map | None = None) -> "Rows":
        return self.with_values(function(self.values), self.weights)

    def where(self, test: Test) -> "Rows":
        return self.subset(test(self.values))

    def tally(self, test: Test) -> tuple[Floats, Floats]:
        values, counts = np.unique(self.values[test(self.values)], return_counts=True)
        return values, counts.astype(np.float64)

    def count_where(self, test: Test) -> int:
        return int(np.count_nonzero(test(self.values)))

    def as_rows(self, purpose: str) -> "Rows":
        return self

    def __reduce__(self) -> tuple[object, ...]:
        known: dict[str, Any] = {
            "low": self.low,
            "high": self.high,
            "units": self.units,
            "workers": self.workers,
        }
        return partial(_restored, **known), (self.values, self.weights)  # without caches


def _restored(values: Floats, weights: Floats, **source: Any) -> Rows:
    return Rows(frozen(values), frozen(weights), **source)


def _binned_sums(
    cuts: Floats, values: Floats, weights: Floats | None, squares: Floats | None
) -> Floats:
    cells = (
        searched(guide_to(cuts, 16 * cuts.size), values)
        if cuts.size
        else np.zeros(values.size, np.int64)
    )
    sums = np.bincount(cells, weights, cuts.size + 1)
    return np.array(
        [sums, sums if squares is None else np.bincount(cells, squares, cuts.size + 1)], float
    )


def ends_and_ranks(lows: Floats, highs: Floats, counts: Floats) -> Steps:
    """The steps of rows that lie evenly from each low to its high."""
    stops = np.rint(counts.cumsum())
    ranks = np.column_stack([np.append(0, stops[:-1]), stops - 1]).ravel()
    distinct = (np.diff(ranks, prepend=-1) > 0) & (np.diff(stops, prepend=0) > 0).repeat(2)
    return Steps(frozen(np.column_stack([lows, highs]).ravel()[distinct]), frozen(ranks[distinct]))
