"""The automatic estimate of a table.

Mixtures are grown in the data's own coordinates and in normal scores, on each fold. They and some
kernel sums are then weighted by how well they predict held-out rows (Smyth and Wolpert, 1999).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from .._data.matrix import Matrix
from .._engine.compile import Bools, Floats, Ints, dot
from .._engine.mixtures import Parts, joined
from .._engine.stacking import stacking_weights
from .._engine.threads import run
from .candidates import Search, coordinates
from .columns import Layout, Levels
from .cutting import cut_to_limits, wrapped
from .describe import Table
from .growth import WIDTHS, Coordinates, Rung, standard_part
from .member import Member
from .model import StackModel
from .neighbours import typical_kernel
from .stack import Stack

#: In rows: the least weight of the margins' product, so that no new row is all but impossible.
FAINT_ROWS = 0.002
# tools/tune_stack.py prints the effect of these constants.
#: The weight that a mixture needs for each of its parts to be worth its time, and that any needs.
PART_PRICE, HEAVY_ENOUGH = 4e-4, 0.05
#: In nats over all held-out rows: what a stack must gain over one plain member, and what kernel
#: sums must add to it. Fitting the weights gains about this much by chance.
LEAST_GAIN = 5.0
SHOWN_ROWS = 4096


class Stacked(NamedTuple):
    """`chosen` weighs the kinds of member, and `kernel` is a typical one in own coordinates.

    `held_logs` is the log density of each of the table's rows when it was held out, or NaN.
    """

    stack: Stack
    chosen: dict[str, float]
    kernel: Floats
    held_logs: Floats


def _independent(layout: Layout) -> Member:
    """The product of the margins, whose tails keep every new row possible."""
    scales = [column.scores for column in layout.numeric.values()]
    return Member(scales, cut_to_limits(standard_part(layout), [scale.limits for scale in scales]))


def _weighted(parts: Parts, weight: float) -> Parts:
    return parts._replace(weights=parts.weights * weight)


def _weights(
    logs: Floats, row_weights: Floats, prices: Floats, plain: Ints, kernels: int
) -> Floats:
    """Members that are too light for their `prices` are dropped. The last are the `kernels`."""

    def stacked(kept: Bools) -> tuple[float, Floats]:
        weights = np.zeros(len(logs))
        for strictness, steps in ((0.3, 100), (1, 60), (0, 60)):
            weights[~kept], weights[kept] = 0, stacking_weights(logs[kept], row_weights, steps)
            kept = (weights >= strictness * prices) & (weights > 0)
        return dot(_blend(logs, weights), row_weights), weights

    score, weights = stacked(np.ones(len(logs), np.bool_))
    if kernels and 0 < weights[-kernels:].sum() < 0.5:
        lesser, without = stacked(np.arange(len(logs)) < len(logs) - kernels)
        score, weights = (lesser, without) if score - lesser < LEAST_GAIN else (score, weights)
    alone = np.einsum("kn,n->k", logs[plain], row_weights)
    if score - alone.max() < LEAST_GAIN:
        return 1.0 * (np.arange(len(logs)) == plain[alone.argmax()])
    return weights


def _blend(logs: Floats, weights: Floats) -> Floats:
    return logsumexp(logs[weights > 0] + np.log(weights[weights > 0, None]), axis=0)


def _mixtures(search: Search, shares: Floats) -> dict[str, list[tuple[Parts, float]]]:
    """For each system of coordinates, its mixtures and their weights."""
    used: dict[int, tuple[int, Rung, Floats]] = {}
    for (kind, folds), by_width in zip(search.rungs(), shares / len(search.splits), strict=True):
        for rung in folds if by_width.any() else ():  # one that stopped early serves several sizes
            used.setdefault(id(rung), (kind, rung, np.zeros(len(WIDTHS))))[2][:] += by_width
    finished = run(lambda job: search.finished(*job[:2]), list(used.values()), search.table.workers)
    found: dict[str, list[tuple[Parts, float]]] = {space.name: [] for space in search.spaces}
    for (kind, _, by_width), parts in zip(used.values(), finished, strict=True):
        space = search.kinds[kind][0]
        found[space.name] += [
            pair for pair in zip(space.widened(parts), by_width, strict=True) if pair[1]
        ]
    return found


def _member(space: Coordinates, weighted: list[tuple[Parts, float]]) -> Member:
    parts = joined([_weighted(*pair) for pair in weighted])
    return Member(space.scales, wrapped(parts, space.scales))


def _held_out_weights(search: Search, independent: Member) -> tuple[list[Floats], Floats]:
    """The weights of the mixtures, the margins and the kernel sums; and their blend's logs."""
    table, rungs = search.table, [folds for _, folds in search.rungs()]
    margins = coordinates(table.take(search.held), "", list(independent.scales), ())
    mixtures = [np.hstack([rung.held_logs for rung in folds]) for folds in rungs]
    logs = np.vstack([*mixtures, margins.points.logs(independent.parts)])
    if table.layout.numeric and search.kernels_may_help(logs):
        logs = np.vstack([logs, np.hstack(run(search.kernel_logs, search.splits, table.workers))])
    parts = [sum(rung.parts.weights.size for rung in folds) for folds in rungs]
    sizes = np.repeat(parts, len(WIDTHS))
    kernels = len(logs) - sizes.size - 1
    prices = np.r_[np.minimum(PART_PRICE * sizes, HEAVY_ENOUGH), 0, [HEAVY_ENOUGH] * kernels]
    single = (sizes == len(search.splits)) & (np.arange(sizes.size) % len(WIDTHS) == 0)
    plain = np.append(single, True).nonzero()[0]
    weights = _weights(logs, table.weights[search.held], prices, plain, kernels)
    return np.split(weights, [sizes.size, sizes.size + 1]), _blend(logs, weights)


def fit_stack(table: Table, adjust: float = 1.0) -> Stacked:
    layout, held_logs = table.layout, np.full(len(table.rows), np.nan)
    independent = _independent(layout)
    typical: Floats = np.eye(len(layout.numeric))
    if np.ptp(table.folds) == 0:
        return Stacked(
            Stack.normalised(layout.columns, [independent]), {"margins": 1.0}, typical, held_logs
        )
    search, every_row = Search(table), np.arange(len(table.rows))
    weights, held_logs[search.held] = _held_out_weights(search, independent)
    by_rung, (by_margins,), by_kernel = weights
    found = _mixtures(search, by_rung.reshape(-1, len(WIDTHS)))
    chosen = {name: sum(share for _, share in pairs) for name, pairs in found.items()}
    chosen["kernels"] = by_kernel.sum()
    chosen["margins"] = max(by_margins, FAINT_ROWS / table.weights.sum())
    if by_kernel.any():
        sums = zip(search.kernels(every_row), by_kernel, strict=True)
        found["mixtures"] += [(parts, weight) for parts, weight in sums if weight]
    members = [_member(space, found[space.name]) for space in search.spaces if found[space.name]]
    members.append(independent.scaled(chosen["margins"]))
    if layout.numeric:
        typical = typical_kernel(search.own.points, search.shape) * adjust**2
    if layout.numeric and adjust != 1:
        kept = max(1 - abs(math.log2(adjust)), 0) ** 2  # it is all kernels at 2, and at 0.5
        members = [member.scaled(kept) for member in members if kept]
        members.append(_member(search.own, [(search.kernels(every_row, typical)[0], 1 - kept)]))
        chosen = {name: kept * share for name, share in chosen.items()}
        chosen["kernels"] += 1 - kept
    chosen = {name: float(share / sum(chosen.values())) for name, share in chosen.items()}
    return Stacked(Stack.normalised(layout.columns, members), chosen, typical, held_logs)


def stack_model(table: Table, data: Matrix, fitted: Stacked) -> StackModel:
    (stack, chosen, typical, _), layout = fitted, table.layout
    spreads, numeric = np.array([column.spread for column in layout.columns]), list(layout.numeric)
    widths = [(column.width or 0) if isinstance(column, Levels) else 0 for column in layout.columns]
    covariance = np.diag(np.square(widths, dtype=np.float64))
    covariance[np.ix_(numeric, numeric)] = typical * spreads[numeric] * spreads[numeric, None]
    shown = table.recorded[:SHOWN_ROWS].copy()
    return StackModel(
        stack,
        data.space,
        covariance,
        data.count,
        data.workers,
        shown,
        chosen,
        _sketch_error(stack, data),
    )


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
