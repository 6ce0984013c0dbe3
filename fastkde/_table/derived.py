"""Rules that every row obeys: a label that another column settles, or one value before another.

Normal parts blur such a rule, so synthetic rows are made to obey it afterwards.
"""

from typing import NamedTuple

import numpy as np

from .._data.categories import Category
from .._data.matrix import Matrix
from .._data.recording import FEW_VALUES
from .._data.space import Space
from .._engine.compile import Bools, Floats
from .columns import Layout

#: In nats: independent columns must be this unlikely to obey a rule. That is 2e-9 for each pair.
SURPRISE = 20.0
#: A rule that lists the label of every value needs this many rows for each.
ROWS_PER_VALUE = 10
#: An order needs this many rows. At most this many orders are kept, the tightest first.
FEWEST_ORDERED, MOST_ORDERS = 30, 50


class Rule(NamedTuple):
    """Where column `source` lies from `lows[k]` to `highs[k]`, column `target` is `labels[k]`."""

    source: int
    target: int
    lows: Floats
    highs: Floats
    labels: Floats

    def enforce(self, rows: Floats) -> None:
        """A label too rare to have been seen is left alone."""
        x = rows[:, self.source]
        run = np.maximum(self.lows.searchsorted(x, "right") - 1, 0)
        settled = (x >= self.lows[run]) & (x <= self.highs[run])
        settled &= np.isin(rows[:, self.target], self.labels)
        rows[settled, self.target] = self.labels[run[settled]]


def find_rules(rows: Floats, layout: Layout) -> list[Rule]:
    """In an order in which no rule changes a column that an earlier one read."""
    sizes = [np.unique(column).size for column in rows.T]
    targets = [i for i, size in enumerate(sizes) if 1 < size <= FEW_VALUES or i in layout.levels]
    rules = []
    for source in sorted(range(len(sizes)), key=lambda i: -sizes[i]):
        ordered = rows[np.argsort(rows[:, source])][: np.count_nonzero(~np.isnan(rows[:, source]))]
        targets = [target for target in targets if target != source]
        for target in targets.copy():
            if rule := _rule(ordered, source, target, source in layout.numeric):
                rules.append(rule)
                targets.remove(target)
    return rules


def _rule(ordered: Floats, source: int, target: int, numeric: bool) -> Rule | None:
    x, labels = ordered[~np.isnan(ordered[:, target])][:, [source, target]].T
    if x.size < 2:
        return None
    new_value, new_label = x[1:] != x[:-1], labels[1:] != labels[:-1]
    if (new_label & ~new_value).any():
        return None
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    # Each label has one stretch of the numbers, or the two ends share one.
    by_threshold = numeric and np.count_nonzero(new_label) <= counts.size
    starts = np.append(True, new_label if by_threshold else new_value)
    if not by_threshold and np.count_nonzero(starts) * ROWS_PER_VALUE > x.size:
        return None
    if -np.log(counts[codes[~starts]] / x.size).sum() < SURPRISE:
        return None
    lows, highs = x[starts], x[np.roll(starts, -1)]
    if by_threshold:
        lows[0], highs[-1] = -np.inf, np.inf
    return Rule(source, target, lows, highs, labels[starts])


class Order(NamedTuple):
    """Column `first` is never above column `second`; if the order is `strict`, nor equal to it."""

    first: int
    second: int
    strict: bool

    def gaps(self, rows: Floats, space: Space) -> Floats:
        own, other = space.units[self.first], space.units[self.second]
        later = rows[:, self.second]
        return (later if own == other else own.adopted(later, other)) - rows[:, self.first]

    def is_broken(self, rows: Floats, space: Space) -> Bools:
        return self.gaps(rows, space) <= 0 if self.strict else self.gaps(rows, space) < 0


def find_orders(sample: Floats, data: Matrix) -> tuple[Order, ...]:
    """Those that a sample suggests and all the rows obey, between columns whose ranges overlap."""
    units, found = data.space.units, []
    if data.count < FEWEST_ORDERED or data.cell_errors is not None:
        return ()
    for kind in {own.kind for own in units if not isinstance(own, Category)}:
        axes = [
            i for i, own in enumerate(units) if own.kind == kind and not isinstance(own, Category)
        ]
        rows = np.vstack([data.lows, data.highs, sample[:64]]).T
        rows = np.array([units[axes[0]].adopted(rows[i], units[i]) for i in axes])
        (lows, highs), rows = rows[:, :2].T, rows[:, 2:]
        for own, first in enumerate(axes):
            likely = (
                ~(rows < rows[own]).any(axis=1)
                & (lows <= highs[own])
                & (rows > rows[own]).any(axis=1)
            )
            for other in likely.nonzero()[0].tolist():
                slack = np.nanmean(rows[other] - rows[own]) / (highs[own] - lows[own] + 1e-300)
                found.append((slack, Order(first, axes[other], False)))
    orders = []
    for _, order in sorted(found)[:MOST_ORDERS]:
        gaps = order.gaps(data.rows, data.space)
        if not (gaps < 0).any() and np.count_nonzero(gaps > 0) >= FEWEST_ORDERED:
            orders.append(order._replace(strict=not (gaps == 0).any()))
    return tuple(orders)
