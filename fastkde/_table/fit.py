"""From the checked rows of a table to its automatic model."""

import numpy as np

from .._data.matrix import Matrix
from .._density.settings import Options
from .._engine.compile import Floats
from .columns import Levels
from .derived import find_orders
from .model import StackModel
from .points import MOST_POINTS, Table, table_of
from .stack import Stack
from .stacking import MOST_NUMBERS, Stacked, fit_stack

#: Many rows whose points prove crowded are fitted again on this many times as many.
FINER = 4
#: The rows that are kept for plots, and the most numbers in them.
SHOWN_ROWS, SHOWN_NUMBERS = 4096, 1 << 15


def fit_table(
    data: Matrix, options: list[Options], adjust: float = 1.0, most_numbers: float = MOST_NUMBERS
) -> StackModel:
    table = table_of(data, options)
    fitted = fit_stack(table, adjust, most_numbers)
    if fitted.crowded and table.stratified and table.weights.size < MOST_POINTS / 2:
        table = table_of(data, options, FINER)
        fitted = fit_stack(table, adjust, most_numbers)
    return stack_model(table, data, fitted, adjust != 1)


def stack_model(table: Table, data: Matrix, fitted: Stacked, adjusted: bool = False) -> StackModel:
    (stack, chosen, typical), layout, places = fitted[:3], table.layout, table.places
    spreads, numeric = np.array([column.spread for column in layout.columns]), list(layout.numeric)
    widths = [(column.width or 0) if isinstance(column, Levels) else 0 for column in layout.columns]
    covariance = np.diag(np.square(widths, dtype=np.float64))
    covariance[np.ix_(numeric, numeric)] = typical * spreads[numeric] * spreads[numeric, None]
    order = [*places, *range(len(places), len(layout.columns))]
    stack = stack if order == sorted(order) else stack.reordered(order)
    shown = _shown_rows(table)[:, places]
    return StackModel(
        whole=stack,
        gappy=table.gappy,
        space=data.space,
        covariance=covariance[np.ix_(places, places)],
        count=data.count,
        workers=data.workers,
        sample=shown,
        chosen=chosen,
        error=_sketch_error(stack, data),
        orders=find_orders(shown, data),
        own_margins=table.own_margins and not adjusted,
    )


def _shown_rows(table: Table) -> Floats:
    """Like a random sample: points that stand for cells are drawn by their weight."""
    size = min(SHOWN_ROWS, max(SHOWN_NUMBERS // len(table.places), 256))
    if not table.stratified:
        return table.recorded[:size]
    totals = table.weights.cumsum()
    return table.recorded[totals.searchsorted((np.arange(size) + 0.5) / size * totals[-1])]


def _sketch_error(stack: Stack, data: Matrix) -> float:
    """As a share of the peak: how far the density departs from linear across a sketch's cells."""
    if (cells := data.cell_errors) is None:
        return 0.0
    heavy = np.argsort(
        -data.weights / (cells.widths.prod(axis=1) + 1e-300) * cells.widths.all(axis=1)
    )[:2000]
    rows, halves = data.rows[heavy], cells.widths[heavy] / 2
    middle, bends = np.exp(stack.logpdf(rows)), np.zeros(heavy.size)
    for step in np.eye(data.dimensions):
        sides = (
            np.exp(stack.logpdf((rows + side * step * halves).clip(data.lows, data.highs)))
            for side in (-1, 1)
        )
        bends += abs(sum(sides) - 2 * middle)
    return min(float(bends.max() / middle.max()), 1.0)
