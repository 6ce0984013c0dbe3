"""The interval that each value stands for, and how the counts of neighbouring values scatter."""

import math

from .._engine.compile import Floats, Records, jit, record_type, subroutine
from .nodes import gap_after, is_tied

#: For each node: its interval; its rows for each unit of that; how far its count is out of line,
#: and the most that its neighbours explain; and whether the next node is its neighbour on a grid.
SLOT = record_type("low high width rate excess usual", flags="rounded joined")

#: At most this many values, repeated this often on average, are discrete.
FEW_VALUES, WELL_REPEATED = 12, 3
#: Two gaps are alike within this ratio, which lets inches in whole centimetres (2, 3) through.
ALIKE = 1.55
#: Gaps on each side that tell a grid from random places, and the share that must be alike. Of
#: random gaps (ALIKE - 1) / (ALIKE + 1) = 22% are, with an sd of 10% over such a window.
GRID_WINDOW, GRID_SHARE = 8, 0.7
#: A steep flank is followed upward by at most this ratio of counts.
STEEPEST = 10.0
#: The mean squared excess of Poisson counts over their mean; see tools/tune_recording.py.
POISSON_EXCESS = 0.73
#: Standard errors by which the scatter must pass chance before it is believed.
SURE = 3.0
#: Values on each side over which the scatter is averaged; see tools/tune_recording.py.
SCATTER_WINDOW = 12
#: Fewer rows say too little about the density in a cell that holds several values.
FEWEST_IN_CELL = 8


@subroutine
def _alike(nodes: Records, i: int) -> bool:
    if not 0 <= i < nodes.size - 2:
        return False
    first, second = gap_after(nodes, i), gap_after(nodes, i + 1)
    return max(first, second) < ALIKE * min(first, second)


@subroutine
def _on_a_grid(nodes: Records, i: int) -> bool:
    """Whether the gap after a node is one step of a grid that may stretch as it goes."""
    first, last = max(i - GRID_WINDOW, 0), min(i + GRID_WINDOW, nodes.size - 2)
    alike = tied = 0
    for j in range(first, last if _alike(nodes, i - 1) or _alike(nodes, i) else 0):
        alike += _alike(nodes, j)
        tied += is_tied(nodes[j]) or is_tied(nodes[j + 1])
    return last - first >= 4 and alike > GRID_SHARE * (last - first) and 2 * tied > last - first


@subroutine
def _flank(slots: Records, i: int, side: int) -> tuple[float, float]:
    """The rates one and two places away; 0 where the grid is empty."""
    near, far = i + side, i + 2 * side
    if not (0 <= near < slots.size and slots[min(i, near)].joined):
        return 0.0, 0.0
    joined = 0 <= far < slots.size and slots[min(near, far)].joined
    return slots[near].rate, slots[far].rate if joined else 0.0


@jit
def measure_excess(slots: Records) -> None:
    """Each count less the median of it and its neighbours; and the most that they lead up to.

    A smooth curve has no excess on its slopes, however steep. Its turns are excused too, if
    both flanks lead to them, so only a zigzag counts as scatter.
    """
    for i in range(slots.size):
        slot, rate = slots[i], slots[i].rate
        left, far_left = _flank(slots, i, -1)
        right, far_right = _flank(slots, i, 1)
        from_left = left * min(max(left / far_left, 1.0), STEEPEST) if far_left else left
        from_right = right * min(max(right / far_right, 1.0), STEEPEST) if far_right else right
        usual = max(from_left, from_right)
        excess = rate - min(max(rate, min(left, right)), max(left, right))
        summit = (excess > 0) & (left > far_left) & (right > far_right) & (rate <= usual)
        trough = (excess < 0) & (left < far_left) & (right < far_right)
        edge = (i == 0) & (right > 0) | (i == slots.size - 1) & (left > 0)
        slot.usual = usual * slot.width
        slot.excess = 0.0 if summit | trough | edge else excess * slot.width


@subroutine
def fill_slots(nodes: Records, step: float, slots: Records) -> None:
    """An interval reaches halfway to each neighbour on the grid, and mirrors a lone one."""
    last, before, half_before, tied = nodes.size - 1, math.inf, 0.0, False
    for i in range(nodes.size):
        tied |= is_tied(nodes[i])
    for i in range(nodes.size):
        node, slot = nodes[i], slots[i]
        after = gap_after(nodes, i) / 2 if i < last else math.inf
        slot.joined = i < last and (2 * after < ALIKE * step or (tied and _on_a_grid(nodes, i)))
        half_after = after if slot.joined else 0.0
        usual = max(half_before, half_after, step / 2)
        slot.rounded = node.low == node.high and usual > 0
        slot.low, slot.high = node.low, node.high
        if slot.rounded:
            slot.low, slot.high = node.low - min(usual, before), node.high + min(usual, after)
            slot.width = min(usual, before) + min(usual, after)
        else:  # a cell of several values reaches halfway to any neighbour
            reach = (before if i else after) + (after if i < last else before)
            slot.width = max(node.high - node.low + reach, 1e-300)
        slot.rate = node.count / slot.width
        slot.joined |= i < last and (node.low < node.high or nodes[i + 1].low < nodes[i + 1].high)
        before, half_before = after, half_after
    measure_excess(slots[: nodes.size])
    for i in range(nodes.size):
        if nodes[i].low == nodes[i].high and not slots[i].rounded:  # a value off any grid
            slots[i].excess, slots[i].usual = nodes[i].count, 0.0


@subroutine
def _is_judged(nodes: Records, i: int) -> bool:
    return nodes[i].count > 1 and (
        nodes[i].low == nodes[i].high or nodes[i].count >= FEWEST_IN_CELL
    )


@jit
def discount_repeats(nodes: Records, slots: Records, sure: float, room: Floats) -> bool:
    """Raise the squared weights by the quasi-Poisson dispersion, if it is surely above 1.

    Copies of a lone value, which has no neighbour on a grid, always count as one row.
    Returns whether any square was raised.
    """
    variances, counts = room[0], room[1]
    size, first, second, chance = nodes.size, 0.0, 0.0, 0.0
    for i in range(size):
        count, excess = nodes[i].count, slots[i].excess
        # No count can be out of line by more than the largest of it and its neighbours.
        most = max(count, nodes[max(i - 1, 0)].count, nodes[min(i + 1, size - 1)].count)
        variance = min(excess * excess / POISSON_EXCESS, (count if excess > 0 else most) ** 2)
        variance = variance if _is_judged(nodes, i) else count
        first, second = max(first, variance), max(second, min(first, variance))
        slots[i].rate, chance = variance, chance + count * count
    variances[0] = counts[0] = 0.0
    for i in range(size):
        if slots[i].usual:  # one spike among its neighbours is a feature, not scatter
            slots[i].rate = min(slots[i].rate, max(second, nodes[i].count))
        variances[i + 1], counts[i + 1] = variances[i] + slots[i].rate, counts[i] + nodes[i].count
    # A squared excess has an sd of about twice its mean.
    scattered, raised = variances[size] > counts[size] + sure * 2 * math.sqrt(chance), False
    for i in range(size):
        count, dispersion = nodes[i].count, 1.0
        if scattered:
            dispersion = max(slots[i].rate / count, 1.0)
            # A short stretch may look calm by chance.
            for reach, trust in ((SCATTER_WINDOW, 1.0), (8 * SCATTER_WINDOW, 0.8)):
                start, stop = max(i - reach, 0), min(i + reach + 1, size)
                nearby = (variances[stop] - variances[start]) / (counts[stop] - counts[start])
                dispersion = max(dispersion, trust * nearby)
        elif slots[i].usual == 0 and count >= WELL_REPEATED and _is_judged(nodes, i):
            dispersion = count
        nodes[i].square *= dispersion
        raised |= dispersion > 1
    return raised
