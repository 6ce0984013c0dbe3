"""Works out how a column was recorded: its noise, its steps, its point masses and its repeats."""

from typing import NamedTuple

import numpy as np

from .._engine.compile import Floats, Ints, Records, jit, subroutine
from .lattice import MOST_SPIKES, common_step, find_heaps, round_nodes, tick_step
from .nodes import NODE, effective_size, is_tied
from .noise import OCTAVES, remove_noise
from .point_masses import split_atoms
from .scatter import (
    FEW_VALUES,
    POISSON_EXCESS,
    SLOT,
    SURE,
    WELL_REPEATED,
    discount_repeats,
    fill_slots,
)

#: Multiples of the step that people prefer. Scatter has cancelled at one of them if the dispersion
#: is under this, over at least this many values.
PREFERRED_STEPS, CALM_DISPERSION, FEWEST_BLOCKS = (2, 5, 10), 1.5, 10
#: The rows of `Room.nodes`.
ATOMS, REST, VALUES, BINS = range(4)


class Room(NamedTuple):
    nodes: Records
    slots: Records
    numbers: Floats
    indices: Ints


def room_for(size: int) -> Room:
    size += 2  # a row midway between two heaps goes to both
    indices = np.empty(max(OCTAVES, MOST_SPIKES), np.int64)
    return Room(np.empty((4, size), NODE), np.empty(size, SLOT), np.empty((3, 2 * size)), indices)


class Found(NamedTuple):
    """The sizes of three rows of nodes, and what was found; 0 stands for no step."""

    values: int
    atoms: int
    bins: int
    noise: float
    step: float
    heap_step: float
    heap_share: float
    #: Whether the bins are the values themselves.
    plain: bool
    whole: bool


@subroutine
def _calms_scatter(nodes: Records, slots: Records) -> tuple[bool, bool]:
    """Whether enough of these values are well filled to tell, and whether they are calm."""
    filled, scatter, rows = 0, 0.0, 0.0
    for i in range(nodes.size):
        filled += nodes[i].count >= WELL_REPEATED
        scatter, rows = scatter + slots[i].excess ** 2, rows + nodes[i].count
    return filled >= FEWEST_BLOCKS, scatter < CALM_DISPERSION * POISSON_EXCESS * rows


@subroutine
def _preferred_step(nodes: Records, step: float, room: Room) -> tuple[float, float]:
    """A coarser step at which the scatter cancels, as it does when people prefer some digits.

    Rounding to it loses little, and keeps the evidence for broad features. Returns a value on
    it, and the step or 0.
    """
    top = 0
    for i in range(nodes.size):
        top = i if nodes[i].count > nodes[top].count else top
    for multiple in PREFERRED_STEPS:
        size = round_nodes(nodes, nodes[top].value, multiple * step, room.nodes[BINS])
        if not size:
            continue
        fill_slots(room.nodes[BINS][:size], multiple * step, room.slots)
        telling, calm = _calms_scatter(room.nodes[BINS][:size], room.slots)
        if calm or not telling:
            return nodes[top].value, multiple * step * telling
    return 0.0, 0.0


@subroutine
def _make_bins(
    nodes: Records, step: float, anchor: float, heap_step: float, room: Room
) -> tuple[int, bool]:
    """Give each node its interval, and discount its repeats. Also says if either changed it."""
    bins, slots = room.nodes[BINS], room.slots
    size = round_nodes(nodes, anchor, heap_step, bins) if heap_step else 0
    if not size:
        size, heap_step = nodes.size, 0.0
        for i in range(size):
            bins[i] = nodes[i]
    fill_slots(bins[:size], heap_step if heap_step else step, slots)
    tied, rounded, raised = False, True, False
    for i in range(size):
        tied, rounded = tied | is_tied(bins[i]), rounded & slots[i].rounded
    if size > FEW_VALUES or not rounded:  # or there are too few to tell scatter from shape
        # Neighbours' excesses are correlated, so chance passes the usual margin in some samples of
        # a hundred. With no tie in sight, that must not cost a sort of all the rows.
        raised = discount_repeats(bins[:size], slots, SURE if tied else 2 * SURE, room.numbers)
    for i in range(size if tied else 0):
        bins[i].low, bins[i].high = slots[i].low, slots[i].high
    return size, tied or raised


@jit
def describe_nodes(size: int, find_atoms: bool, room: Room) -> Found:
    """Describe the first `size` of `room.nodes[VALUES]`. The slots say which bins are rounded.

    With no bins, the values are all point masses; and if they are `plain`, they are the bins.
    """
    size, noise = remove_noise(room.nodes[VALUES][:size], room.indices, room.numbers[0])
    values, slots = room.nodes[VALUES][:size], room.slots
    rows, repeated, tied, exact, whole = 0.0, False, False, True, True
    for i in range(size):
        rows, repeated = rows + values[i].count, repeated | (values[i].count > 1)
        tied, exact = tied | is_tied(values[i]), exact & (values[i].low == values[i].high)
        whole &= (np.rint(values[i].low) == values[i].low) & (
            np.rint(values[i].high) == values[i].high
        )
        slots[i].rounded = False
    if size > 1 and not repeated:
        return Found(size, 0, size, noise, 0.0, 0.0, 0.0, True, whole)
    step = common_step(values, room.numbers) if tied and size > 2 else 0.0
    few = size <= FEW_VALUES and exact and rows >= WELL_REPEATED * size
    sparse = not step or values[size - 1].high - values[0].low > 3 * step * size
    if size < 2 or (find_atoms and sparse and few):
        return Found(size, size, 0, noise, 0.0, 0.0, 0.0, False, whole)

    anchor = heap_step = share = 0.0
    atoms, rest = 0, values
    if tied:
        fill_slots(values, step, slots)
        if exact and not few:
            anchor, heap_step = tick_step(values, room.nodes[BINS], room.numbers)
            share = 1.0
        if not (few or heap_step):
            anchor, heap_step, share = find_heaps(values, slots, step, room.indices, room.numbers)
        if find_atoms:
            beside = heap_step if heap_step else step
            atoms, left = split_atoms(values, slots, beside, room.indices, room.numbers, room.nodes)
            rest = room.nodes[REST][:left]
    if rest.size < 2:  # one value alone has no spread to smooth
        return Found(size, size, 0, noise, step, 0.0, 0.0, False, whole)
    bins, changed = _make_bins(rest, step, anchor, heap_step, room)
    if step and exact and not heap_step:
        dispersion = effective_size(rest) / effective_size(room.nodes[BINS][:bins])
        if dispersion >= CALM_DISPERSION:
            anchor, heap_step = _preferred_step(rest, step, room)
            bins, changed = _make_bins(rest, step, anchor, heap_step, room)
    return Found(size, atoms, bins, noise, step, heap_step, share, not (changed or atoms), whole)
