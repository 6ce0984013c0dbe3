"""The records in which compiled code holds a column's distinct values, and searches among them."""

import math

from .._engine.compile import Floats, Ints, Record, Records, record_type, subroutine

#: `count` rows from `low` to `high` with the mean `value`; and their summed weights and squares.
NODE = record_type("value low high count weight square")


@subroutine
def is_tied(node: Record) -> bool:
    return node.count > 1 and node.low == node.high


@subroutine
def gap_after(nodes: Records, i: int) -> float:
    return nodes[i + 1].low - nodes[i].high


@subroutine
def add_rows(node: Record, other: Record, share: float) -> None:
    node.count += share * other.count
    node.weight += share * other.weight
    node.square += share * other.square


@subroutine
def set_empty(node: Record, value: float) -> None:
    node.value = node.low = node.high = value
    node.count = node.weight = node.square = 0.0


@subroutine
def effective_size(nodes: Records) -> float:
    weight = square = 0.0
    for i in range(nodes.size):
        weight += nodes[i].weight
        square += nodes[i].square
    return weight * weight / square


@subroutine
def ranked(values: Floats, weights: Floats, rank: float) -> float:
    """The least value that has this much weight at or below it; with no weights, this many."""
    low, high = math.inf, -math.inf
    for i in range(values.size):
        low, high = min(low, values[i]), max(high, values[i])
    while low < high:
        pivot = low / 2 + high / 2
        pivot = pivot if pivot < high else low
        reached, before, after = 0.0, low, high
        for i in range(values.size):
            below = values[i] <= pivot
            reached += below * (weights[i] if weights.size else 1.0)
            before = max(before, values[i] if below else low)
            after = min(after, high if below else values[i])
        low, high = (low, before) if reached >= rank else (after, high)
    return low


@subroutine
def median(values: Floats) -> float:
    lower = ranked(values, values[:0], (values.size + 1) // 2 * 1.0)
    return lower / 2 + ranked(values, values[:0], values.size // 2 + 1.0) / 2


@subroutine
def largest(scores: Floats, indices: Ints) -> int:
    """Fill `indices` with those of the largest positive scores, in order. Returns how many."""
    count = 0
    for i in range(scores.size):
        if scores[i] > (scores[indices[count - 1]] if count == indices.size else 0.0):
            count = min(count + 1, indices.size)
            slot = count - 1
            while slot and scores[indices[slot - 1]] < scores[i]:
                indices[slot] = indices[slot - 1]
                slot -= 1
            indices[slot] = i
    return count
