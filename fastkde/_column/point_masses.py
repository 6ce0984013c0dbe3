"""Finds the values that stand out even from the scatter round them: zeros, caps and codes."""

import math

import numpy as np

from .._engine.compile import Floats, Ints, Records, subroutine
from .nodes import add_rows, is_tied, largest, median, set_empty
from .scatter import SURE, WELL_REPEATED

#: A point mass has this many times the rows that its neighbours explain; and its share times
#: that ratio is at least this, so that a rare one must stand out more, up to the last ratio.
#: tools/tune_recording.py prints their effect.
ATOM_RATIO, ATOM_WEIGHT, PLAIN_RATIO = 3.0, 0.03, 50.0
MOST_ATOMS = 64
#: A spike is judged beside this many values on each side, and this many times its own rows.
NEAR_VALUES, NEAR_ROWS = 8, 50


@subroutine
def _stands_out(count: float, usual: float, total: float) -> bool:
    sure = count >= ATOM_RATIO * usual + 4 * math.sqrt(usual)
    return sure and count / usual >= min(ATOM_WEIGHT * total / count, PLAIN_RATIO)


@subroutine
def _count_beside(nodes: Records, i: int, step: float) -> float:
    """That of the value one step away, which may be negative."""
    side, count = 1 if step > 0 else -1, 0.0
    j = i + side
    while step and 0 <= j < nodes.size and (nodes[j].value - nodes[i].value) / step < 1.2:
        if (nodes[j].value - nodes[i].value) / step >= 0.8:
            count = max(count, nodes[j].count)
        j += side
    return count


@subroutine
def _scatter_near(nodes: Records, slots: Records, i: int) -> float:
    """The third largest other spike nearby: two may be point masses too."""
    first = second = third = 0.0
    for side in (-1, 1):
        j, rows = i + side, 0.0
        while 0 <= j < nodes.size and (
            abs(j - i) <= NEAR_VALUES or rows < NEAR_ROWS * nodes[i].count
        ):
            spike = slots[j].excess - SURE * math.sqrt(slots[j].usual)
            third = max(third, min(second, spike))
            first, second = max(first, spike), max(second, min(first, spike))
            j, rows = j + side, rows + nodes[j].count
    return third


@subroutine
def split_atoms(
    nodes: Records, slots: Records, step: float, suspects: Ints, room: Floats, parts: Records
) -> tuple[int, int]:
    """Put the point masses in `parts[0]` and the rest in `parts[1]`, and return their sizes.

    Between two neighbours, a point mass leaves no hole.
    """
    scores, left, total = room[0][: nodes.size], room[1], 0.0
    for i in range(nodes.size):
        left[i] = nodes[i].count
        total += nodes[i].count
    for i in range(nodes.size):
        suspect = is_tied(nodes[i]) and _stands_out(left[i], max(slots[i].usual, 1.0), total)
        scores[i] = left[i] if suspect else 0.0
    for rank in range(largest(scores, suspects[:MOST_ATOMS])):
        i = suspects[rank]
        count = nodes[i].count
        before, after = _count_beside(nodes, i, -step), _count_beside(nodes, i, step)
        scatter = _scatter_near(nodes, slots, i)
        # Small counts are noisy, so two neighbours may both be low by chance.
        near = nodes[max(i - NEAR_VALUES, 0) : i + NEAR_VALUES + 1]
        for j in range(near.size):
            room[2][j] = near[j].count
        typical = min(median(room[2][: near.size]), WELL_REPEATED)
        if _stands_out(count, max(slots[i].usual, before, after, scatter, typical, 1.0), total):
            left[i] = np.floor(min(before, after))
    atoms = rest = 0
    for i in range(nodes.size):
        if left[i] < nodes[i].count:
            set_empty(parts[0][atoms], nodes[i].value)
            add_rows(parts[0][atoms], nodes[i], 1 - left[i] / nodes[i].count)
            atoms += 1
        if left[i] > 0:
            parts[1][rest] = nodes[i]
            add_rows(parts[1][rest], nodes[i], left[i] / nodes[i].count - 1)
            rest += 1
    return atoms, rest
