"""The automatic estimate of a table.

Mixtures are grown in the data's own coordinates and in normal scores, on each fold. They are then
weighted by how well they predict held-out rows (Smyth and Wolpert, 1999).
"""

import math
from typing import NamedTuple

import numpy as np

from .._engine.compile import Floats
from .._engine.mixtures import Parts, joined
from .._engine.stacking import stacking_weights
from .coordinates import Coordinates, Folds
from .cutting import cut_to_limits, wrapped
from .entries import Candidate, entries_of
from .growth import (
    GROWTH,
    SCORE_WIDTHS,
    WIDTHS,
    Ladder,
    fineness,
    grow,
    standard_part,
)
from .kernels import held_out_logs, kernel_parts, silverman_factor, usual_shape
from .member import Member
from .points import Table
from .raking import follow_labels, linked_levels
from .scales import Scale, log_normal, open_limits
from .stack import Stack

#: In rows: the least weight of the margins' product, so that no new row is all but impossible.
FAINT_ROWS = 0.002
# tools/tune_stack.py prints the effect of these constants.
#: In rows for each dimension: how hard each part is shrunk to the pooled shape. With few rows in
#: over two dimensions each gets a ladder of its own; otherwise the folds take turns.
STRENGTHS, TURNS, FEW_ROWS = (1.0, 0.01), (0.3, 0.01), 3000
#: A category gets a part for each level if it has at most so many, with so many rows each. So many
#: categories do, and their parts are drawn this many times harder to one shape.
MOST_LEVELS, ROWS_PER_LEVEL, MOST_CATEGORIES, SHARED_SHAPE = 30, 4, 12, 10.0
#: The weight that a mixture needs for each of its parts to be worth its time, and that any needs.
PART_PRICE, HEAVY_ENOUGH = 4e-4, 0.05
#: The most numbers that describe the parts of a fit.
MOST_NUMBERS = 1 << 19
#: In nats over all held-out rows: what a stack must gain over one plain member. Fitting the
#: weights gains about this much by chance.
LEAST_GAIN = 5.0
#: With fewer rows for each dimension, the harder shrinking grows in proportion.
SCARCE_ROWS = 30
#: With fewer points than this for each part, the points are crowded.
FEWEST_PER_PART = 48
#: Kernels are tried in up to so many dimensions, if the best mixture has more parts than this times
#: the root of the number of points. They bring speckle, so each width must earn this weight.
KERNEL_DIMENSIONS, FINE_DETAIL, KERNEL_PRICE = 3, 0.5, 0.15


class Stacked(NamedTuple):
    """In the table's order of columns. `chosen` weighs the kinds of member.

    `kernel` is a typical one in own coordinates, and `held_logs` are those of the first points.
    """

    stack: Stack
    chosen: dict[str, float]
    kernel: Floats
    held_logs: Floats
    #: Whether the points showed detail that more of them would resolve better.
    crowded: bool


def _spaces(table: Table, folds: Folds) -> tuple[Coordinates, Coordinates, Coordinates]:
    """Own coordinates; normal scores; and those with circles left as they are, for mixtures."""
    columns = table.layout.numeric.values()
    own = Coordinates(table, folds, "mixtures", [column.own for column in columns], WIDTHS)
    if not columns:
        return own, own, own
    scores = Coordinates(
        table, folds, "copulas", [column.scores for column in columns], SCORE_WIDTHS
    )
    if not any(column.axis.periodic for column in columns):
        return own, scores, scores
    scales = [column.own if column.axis.periodic else column.scores for column in columns]
    return own, scores, Coordinates(table, folds, "copulas", scales, SCORE_WIDTHS)


def _independent(table: Table, scores: Coordinates) -> Candidate:
    """The product of the margins, whose tails keep every new row possible."""
    held = scores.folds.held
    logs = (log_normal(scores.columns[:, :held]) * ~scores.gaps[:, :held]).sum(axis=0)
    logs += scores.level_logs[scores.folds.lanes[:held]]
    return Candidate("margins", scores, [standard_part(table.layout)], logs[None])


def _ladders(table: Table, spaces: list[Coordinates]) -> list[Ladder]:
    apart = len(table.layout.numeric) > 2 and table.weights.size < FEW_ROWS
    strong = STRENGTHS[0] * max(SCARCE_ROWS * len(table.layout.numeric) / table.evidence, 1)
    strengths = [[strong], [STRENGTHS[1]]] if apart else [list(TURNS)]
    if apart and strong > 2 * STRENGTHS[0]:  # the two are then too far apart
        strengths.append([math.sqrt(strong * STRENGTHS[1])])
    return [Ladder(table, space, own) for space in spaces for own in strengths]


def _by_levels(table: Table, space: Coordinates) -> list[Candidate]:
    """For a small table: a mixture for each category, whose parts nearly share one shape."""
    spans = [
        span
        for span in table.layout.spans.values()
        if 1 < span.stop - span.start <= min(table.evidence / ROWS_PER_LEVEL, MOST_LEVELS)
    ]
    if table.weights.size >= FEW_ROWS or not (spans and table.layout.numeric):
        return []
    ladder = Ladder(table, space, [STRENGTHS[0]], SHARED_SHAPE)
    ladder.climb()
    rungs = (
        ladder.by_level(span, linked_levels(span, table.layout, space.codes, table.weights))
        for span in spans[-MOST_CATEGORIES:]
    )
    return [Candidate(space.name, space, rung.mixtures, rung.held_logs) for rung in rungs]


def _weights(
    table: Table, candidates: list[Candidate], least_price: float
) -> tuple[Floats, Floats]:
    """The weight of each width of each candidate, and the held-out logs of their blend."""
    logs = np.vstack(
        [own.held_logs + own.space.log_slopes.astype(np.float32) for own in candidates],
        dtype=np.float32,
    )
    top, rows = logs.max(axis=0), table.weights[: logs.shape[1]]
    logs -= top
    densities = np.exp(np.maximum(logs, -50, out=logs))
    sizes = [
        (sum(parts.weights.size for parts in own.mixtures), len(own.held_logs))
        for own in candidates
    ]
    prices = np.minimum(least_price * np.repeat(*np.transpose(sizes)), HEAVY_ENOUGH)
    if candidates[-1].name == "kernels" and table.layout.numeric:
        prices[-len(candidates[-1].held_logs) :] = KERNEL_PRICE
    weights = stacking_weights(densities, rows, prices)
    blend = np.log(np.einsum("k,kn->n", weights[weights > 0], densities[weights > 0]))
    firsts = np.cumsum([0, *(widths for _, widths in sizes)])
    plain = [
        at for at, own in zip(firsts, candidates, strict=False) if own.mixtures[0].weights.size == 1
    ]
    losses = np.einsum("kn,n->k", blend - logs[plain], rows) * (
        table.evidence / table.weights.sum()
    )
    if losses.min() < LEAST_GAIN:
        best = plain[losses.argmin()]
        return 1.0 * (np.arange(len(logs)) == best), logs[best] + top
    return weights, blend + top


def _member(scales: list[Scale], parts: Parts, blur: Floats | float) -> Member:
    parts = cut_to_limits(
        parts._replace(covariances=parts.covariances + blur), list(map(open_limits, scales))
    )
    return Member(scales, wrapped(parts, scales))


def _typical_kernel(table: Table, ladder: Ladder) -> Floats:
    """Silverman's rule for a usual part of the least mixture that does nearly as well as any."""
    enough = ladder.best.score - 0.05
    parts = next(rung for rung in ladder.rungs if rung.score >= enough).mixtures[0]
    rows = max(table.evidence * math.exp(parts.weights @ np.log(parts.weights)), 1)
    return usual_shape(parts) * silverman_factor(parts.means.shape[1], rows) ** 2


def fit_stack(table: Table, adjust: float = 1.0, most_numbers: float = MOST_NUMBERS) -> Stacked:
    """A larger `adjust` blurs the parts with the typical kernel; a smaller one takes more parts."""
    layout, folds, dimensions = table.layout, Folds(table), len(table.layout.numeric)
    own, scores, copula = _spaces(table, folds)
    candidates, crowded = [_independent(table, scores)], False
    kernels: dict[Coordinates, Floats] = {}
    weights: Floats = np.ones(1)
    held_logs: Floats = np.empty(0)
    typical: Floats = np.eye(dimensions)
    if folds.count > 1:
        ladders = _ladders(table, [own, copula] if dimensions else [own])
        finer = math.ceil(-2 * math.log(min(adjust, 1), GROWTH))
        grow(ladders, finer)
        for ladder in ladders:
            judged = ladder.rungs[: len(ladder.rungs) - ladder.extra_rungs]
            for rung, higher in zip(
                judged, [*ladder.rungs[finer:], *ladder.rungs[-1:] * finer], strict=False
            ):
                candidates.append(
                    Candidate(ladder.space.name, ladder.space, higher.mixtures, rung.held_logs)
                )
            if dimensions and (ladder.space is own or adjust > 1):
                kernels.setdefault(ladder.space, _typical_kernel(table, ladder))
        candidates += _by_levels(table, copula)
        typical = kernels.get(own, typical)
        leader = max(ladders, key=lambda ladder: ladder.best.score)
        detail = leader.best.size / math.sqrt(table.weights.size)
        crowded = leader.was_mended or leader.best.size * FEWEST_PER_PART > table.weights.size
        if not dimensions or (
            dimensions <= KERNEL_DIMENSIONS
            and detail > FINE_DETAIL
            and not (table.stratified or table.gappy)
        ):
            parts = kernel_parts(layout, own, np.arange(table.weights.size), typical)
            candidates.append(
                Candidate("kernels", own, [parts], held_out_logs(layout, own, typical))
            )
        price = PART_PRICE * fineness(table)
        weights, held_logs = _weights(table, candidates, price)
    weights[0] = max(weights[0], FAINT_ROWS / table.evidence)
    chosen = dict.fromkeys(("mixtures", "copulas", "kernels", "margins"), 0.0)
    by_space: dict[Coordinates, list[Parts]] = {}
    most_parts = most_numbers / ((dimensions + 1) * (dimensions + 2) / 2 + layout.unseen)
    for entry in entries_of(candidates, weights, most_parts):
        by_space.setdefault(entry.space, []).append(entry.parts(table.evidence))
        chosen[entry.name] += entry.weight
    mixtures = list(map(joined, by_space.values()))
    mixtures = follow_labels(mixtures, layout, own.codes, table.weights, table.evidence)
    members = [
        _member(space.scales, parts, kernels.get(space, 0.0) * max(adjust**2 - 1, 0))
        for space, parts in zip(by_space, mixtures, strict=True)
    ]
    return Stacked(
        Stack.normalised(layout.columns, members), chosen, typical * adjust**2, held_logs, crowded
    )
