"""Data that come as a table of values and their counts."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._engine.compile import Floats, frozen
from .._engine.locks import cached_property
from .overlay import moved
from .source import KEPT_VALUES, NODE_WIDTH, Map, Rows, Source, Steps, Test, ends_and_ranks
from .summarise import SORTED_ROWS
from .summary import Summary, in_blocks, join, thinned
from .units import Units


@dataclass(frozen=True, kw_only=True)
class Tabulated(Source):
    """A source whose `nodes` are all that is known of it."""

    nodes: Summary

    @classmethod
    def of(cls, nodes: Summary, units: Units, workers: int | None) -> Self:
        low, high = nodes.extent
        return cls(low=low, high=high, units=units, workers=workers, nodes=nodes)

    def _like(self, nodes: Summary) -> "Tabulated":
        return Tabulated.of(nodes, self.units, self.workers)

    @property
    def count(self) -> int:
        return max(round(self.nodes.counts.sum()), 1)

    @cached_property
    def summary(self) -> Summary:
        return thinned(self.nodes, SORTED_ROWS)

    def finer_summary(self, summary: Summary, bandwidth: float) -> Summary | None:
        fine = summary.widest <= NODE_WIDTH * bandwidth or summary.size == self.nodes.size
        return None if fine else self.nodes

    def distinct(self) -> Summary:
        return self.nodes

    @cached_property
    def points(self) -> Rows:
        points = self.with_values(self.nodes.values, self.nodes.weights / self.nodes.weights.max())
        return replace(points, low=self.low, high=self.high)

    @cached_property
    def sd(self) -> float:
        return self.nodes.sd

    def steps(self) -> Steps:
        return ends_and_ranks(self.nodes.lows, self.nodes.highs, self.nodes.counts)

    def quantiles(self, levels: Floats) -> Floats:
        return self.nodes.quantiles(levels)

    def mapped(self, function: Map, slope: Map | None = None) -> "Tabulated":
        return self._like(self.nodes.mapped(function) if slope else moved(self.nodes, function))

    def where(self, test: Test) -> "Tabulated":
        return self._like(self.nodes.take(test(self.nodes.values)))

    def tally(self, test: Test) -> tuple[Floats, Floats]:
        nodes = self.nodes.take(test(self.nodes.values))
        return nodes.values, nodes.counts

    def count_where(self, test: Test) -> int:
        return math.ceil(self.nodes.counts[test(self.nodes.lows) | test(self.nodes.highs)].sum())


def condensed(source: Source) -> Source:
    """The same data in little memory, and in none of the caller's."""
    if not isinstance(source, Rows):
        if source.point_errors is not None or not source.loses_values:
            return source
        nodes = source.summary
    elif (rows := source.plain_rows) is not None:
        if not source.loses_values:
            return replace(source, values=frozen(rows))
        nodes = in_blocks(rows, KEPT_VALUES // 2)
    else:
        nodes = source.summary if source.loses_values else source.exact_values
    nodes = thinned(nodes, KEPT_VALUES // 2) if nodes.size > KEPT_VALUES else nodes
    return Tabulated.of(nodes, source.units, source.workers)


def counted_nodes(rows: Rows, counts: Floats) -> Summary:
    """A node for each row, in their order, which stands for `counts` rows of its weight."""
    values, weights = rows.values, rows.weights if rows.weights.size else 1.0
    counts = counts if counts.size else np.ones(rows.size)
    return Summary(values, values, values, counts, weights * counts, weights**2 * counts)


def tabulate(rows: Rows, counts: Floats) -> Tabulated:
    return Tabulated.of(join(counted_nodes(rows, counts)), rows.units, rows.workers)
