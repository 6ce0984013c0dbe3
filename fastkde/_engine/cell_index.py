"""Finds the cell of a sketch that a row belongs to: by arithmetic where it can, else by hashing.

`axes` is a tuple with one entry per dimension, so that each dimension gets its own loop.
"""

from typing import Any, NamedTuple

import numpy as np

from .compile import Floats, Ints, frozen, inlined, jit
from .octaves import FRACTION_BITS, OCTAVES

#: Stretches of adjacent cells that are addressed directly.
RUNS = 4


class CellIndex(NamedTuple):
    """A slot holds 0 or a cell's number plus 1. A run is its shift, origin, length and cell."""

    shifts: Ints
    origins: Ints
    slots: Ints
    runs: tuple[tuple[int, ...], ...]


@inlined
def _key(bits: int) -> int:
    key = bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)
    return key + (key == -1)  # -0 is 0


@inlined
def _shift(shifts: Ints, axis: int, key: int) -> Any:
    return np.int64(shifts[axis, np.uint64((key >> FRACTION_BITS) + OCTAVES // 2)])


@inlined
def _probe(
    x: int, y: int, shifts: Ints, origins: Ints, slots: Ints, axes: tuple[int, ...]
) -> tuple[int, int, int]:
    """The slot that holds the cell of these keys, or else the empty one that would; its origin."""
    last = len(axes) - 1
    across, up = _shift(shifts, 0, x), _shift(shifts, last, y)
    code = (x >> across) + (y >> up) * 0x2545F491 if last else x >> across
    mixed = ((code ^ (code >> 32 & 0x7FFFFFFF)) * 0x2545F4914F6CDD1D) >> 32
    # Adjacent cells try adjacent slots first, so dense stretches never collide.
    slot = ((code << 1) ^ (code >> 63) if across and up else mixed >> 8) & (slots.size - 1)
    x, y = x >> across << across, y >> up << up
    while slots[np.uint64(slot)]:
        cell = np.uint64(slots[np.uint64(slot)] - 1)
        if (origins[cell, 0] == x) & (origins[cell, last] == y):
            break
        slot = (slot + (mixed | 1)) & (slots.size - 1)
    return slot, x, y


@jit
def _insert(keys: Ints, shifts: Ints, origins: Ints, slots: Ints, axes: tuple[int, ...]) -> int:
    count, last = 0, len(axes) - 1
    for i in range(keys.shape[0]):
        slot, x, y = _probe(keys[i, 0], keys[i, last], shifts, origins, slots, axes)
        if slots[np.uint64(slot)] == 0:
            origins[count, 0], origins[count, last] = x, y
            count += 1
            slots[np.uint64(slot)] = count
    return count


@jit
def _longest_runs(origins: Ints, shifts: Ints, runs: Ints) -> None:
    start = 0
    while start < origins.shape[0]:
        shift, stop = _shift(shifts, 0, origins[start, 0]), start + 1
        while stop < origins.shape[0] and origins[stop, 0] - origins[stop - 1, 0] == 1 << shift:
            if _shift(shifts, 0, origins[stop, 0]) != shift:
                break
            stop += 1
        shortest = 0
        for run in range(RUNS):
            shortest = run if runs[run, 2] < runs[shortest, 2] else shortest
        if stop - start > runs[shortest, 2]:
            runs[shortest, 0], runs[shortest, 1] = shift, origins[start, 0]
            runs[shortest, 2], runs[shortest, 3] = stop - start, start
        start = stop


def index_cells(keys: Ints, shifts: Ints, most: int) -> CellIndex:
    """Index the cells of these keys, which number at most `most`, in the order they first occur."""
    origins, runs = np.empty((most, len(shifts)), np.int64), np.zeros((RUNS, 4), np.int64)
    slots = np.zeros(2 << max(most.bit_length(), min(most.bit_length() + 3, 15)), np.uint32)
    origins = origins[: _insert(keys, shifts, origins, slots, (0,) * len(shifts))].copy()
    if len(shifts) == 1:
        _longest_runs(origins, shifts, runs)
    return CellIndex(shifts, origins, slots, tuple(map(tuple, runs.tolist())))


@jit
def find_cells(
    bits: Ints, index: CellIndex, cells: Ints, offsets: Floats, axes: tuple[int, ...]
) -> None:
    """Fill in each row's cell, or -1, and its offsets. `bits` and `offsets` are flat."""
    (shifts, origins, slots, runs), last, unsure = index, len(axes) - 1, 0
    for i in range(cells.size):  # no lookups, so this vectorises
        key, cell, offset = _key(bits[i]), -1, 0
        for run in range(0 if last else RUNS):
            shift, origin, length, first = runs[run]
            step = (key >> shift) - (origin >> shift)
            inside = np.uint64(step) < np.uint64(length)
            cell, offset = (
                first + step if inside else cell,
                key & ~(-1 << shift) if inside else offset,
            )
        cells[i], offsets[i] = cell, offset
        unsure += cell < 0
    one, row = np.uint64(1), np.uint64(0)
    for _ in range(unsure):
        while cells[row] >= 0:
            row += one
        at = row * np.uint64(len(axes)), row * np.uint64(len(axes)) + np.uint64(last)
        x, y = _key(bits[at[0]]), _key(bits[at[1]])
        slot, left, bottom = _probe(x, y, shifts, origins, slots, axes)
        cells[row] = np.int64(slots[np.uint64(slot)]) - 1
        offsets[at[0]], offsets[at[1]] = x - left, y - bottom
        row += one


def cells_of(rows: Floats, index: CellIndex) -> tuple[Ints, Floats]:
    """The cell of each row, or -1, and its offsets from that cell's origin."""
    cells, offsets = np.empty(len(rows), np.int32), np.empty(rows.shape)
    bits = frozen(rows).ravel().view(np.int64)
    find_cells(bits, index, cells, offsets.ravel(), (0,) * rows.shape[1])
    return cells, offsets
