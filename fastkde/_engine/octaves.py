"""Chooses the cells of a sketch, by a rule under which more rows can only make them wider.

A float's bits, read as an integer `key`, sort as the float does. An octave is the keys of one sign
and exponent, and a cell is those that agree once `shift` low bits are dropped. The shifts depend
only on which cells are occupied, so they are the same however the rows arrive.
"""

from typing import NamedTuple

import numpy as np

from .compile import Floats, Ints, inlined, jit

OCTAVES, FRACTION_BITS = 4096, 52
MAGNITUDE_BITS = 0x7FFFFFFFFFFFFFFF


class Budget(NamedTuple):
    """Cells on one axis: those that octaves share equally, and those of one width throughout."""

    shared: int
    even: int


def _flipped(bits: Ints) -> Ints:
    flips = bits >> 63
    flips &= MAGNITUDE_BITS
    return np.bitwise_xor(bits, flips, out=flips)


def as_keys(values: Floats) -> Ints:
    return _flipped(np.add(values, 0.0, order="C").view(np.int64))  # -0 is 0


def as_floats(keys: Ints) -> Floats:
    return _flipped(keys).view(np.float64)


def octaves_of(keys: Ints) -> Ints:
    return (keys >> FRACTION_BITS) + OCTAVES // 2


@inlined
def _bit_length(key: int) -> int:
    length = 0
    for shift in (32, 16, 8, 4, 2, 1):
        length += shift if np.uint64(key) >> np.uint64(length + shift) else 0
    return length + (key != 0)


@jit
def _count_splits(keys: Ints, octaves: Ints, splits: Ints) -> int:
    """Count, by octave, the adjacent keys whose highest differing bit is each bit."""
    found = -1
    for i in range(keys.size):
        bits = _bit_length(keys[i] ^ keys[i - 1]) if i else 64
        if bits > FRACTION_BITS:
            found += 1
            octaves[found] = (keys[i] >> FRACTION_BITS) + OCTAVES // 2
            splits[found, :] = 0
        splits[found, min(bits, FRACTION_BITS + 1)] += 1
    return found + 1


def choose_shifts(keys: Ints, floors: Ints, budget: Budget) -> Ints:
    """The shift of each octave, given sorted keys: one from each cell of the shifts `floors`."""
    octaves, splits = np.empty(OCTAVES, np.int64), np.empty((OCTAVES, FRACTION_BITS + 2), np.int32)
    found = _count_splits(keys, octaves, splits)
    octaves = octaves[:found]
    occupied = splits[:found, :0:-1].cumsum(axis=1)[:, ::-1]  # by octave and shift
    least = floors[octaves]
    # An octave that has been coarsened has more distinct values than any share it could get.
    distinct = np.sort(np.where(least > 0, budget.shared + 1, occupied[:, 0]))
    shares = (budget.shared - (distinct.cumsum() - distinct)) // np.arange(found, 0, -1)
    share = max(shares[(shares < distinct).argmax()], 1) if (shares < distinct).any() else np.inf
    chosen = np.maximum((occupied > share).sum(axis=1), least)
    if budget.even:
        chosen = np.minimum(chosen, _even_shifts(octaves, occupied, least, budget.even))
    shifts = np.zeros(OCTAVES, np.uint8)
    shifts[octaves] = chosen
    return shifts


def _even_shifts(octaves: Ints, occupied: Ints, least: Ints, most: int) -> Ints:
    """The shifts of the finest common width at which at most `most` cells are occupied."""
    exponents = np.maximum(np.where(octaves < OCTAVES // 2, ~octaves, octaves) % (OCTAVES // 2), 1)
    low, high = int((exponents + least)[least > 0].max(initial=0)), OCTAVES
    while low < high:
        middle = (low + high) // 2
        shifts = np.clip(middle - exponents, 0, FRACTION_BITS)
        fits = occupied[np.arange(octaves.size), shifts].sum() <= most
        low, high = (low, middle) if fits else (middle + 1, high)
    return np.clip(low - exponents, 0, FRACTION_BITS)
