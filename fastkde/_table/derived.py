"""Labels that another column settles, as an age settles "adult" and a city its country.

Normal parts blur such a rule at its thresholds, so synthetic rows are made to obey it afterwards.
"""

from typing import NamedTuple

import numpy as np

from .._data.recording import FEW_VALUES
from .._engine.compile import Floats
from .columns import Layout

#: In nats: independent columns must be this unlikely to obey a rule. That is 2e-9 for each pair.
SURPRISE = 20.0
#: A rule that lists the label of every value needs this many rows for each.
ROWS_PER_VALUE = 10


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
        ordered = rows[np.argsort(rows[:, source])]
        targets = [target for target in targets if target != source]
        for target in targets.copy():
            if rule := _rule(ordered, source, target, source in layout.numeric):
                rules.append(rule)
                targets.remove(target)
    return rules


def _rule(ordered: Floats, source: int, target: int, numeric: bool) -> Rule | None:
    x, labels = ordered[:, source], ordered[:, target]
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
