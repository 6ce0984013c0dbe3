"""Samples rows by a hash of their values, so that neither their order nor their units matter."""

from typing import NamedTuple

import numpy as np

from .compile import Floats, Ints, frozen, inlined, jit
from .threads import chunks, run

#: The multipliers of the finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
#: Stands for any NaN, since those differ in their bits.
_MISSING = 1.2345e-300
#: The last bits of a share are dropped, since a change of units alters them. This is first added,
#: so that no round share lies where the rest would then change.
_DROPPED_BITS, _NUDGE = np.uint64(26), np.uint64(0x278DDE6)


@inlined
def _mixed(bits: np.uint64) -> np.uint64:
    bits = np.uint64((bits ^ (bits >> np.uint64(30))) * _FIRST)
    bits = np.uint64((bits ^ (bits >> np.uint64(27))) * _SECOND)
    return np.uint64(bits ^ (bits >> np.uint64(31)))


@jit
def _fill_hashes(rows: Floats, columns: Ints, origins: Floats, spans: Floats, out: Ints) -> None:
    for i in range(out.size):
        out[i] = 0
    for column in columns:
        origin, span = origins[column], spans[column]
        inverse, dropped = (1 / span, _DROPPED_BITS) if span else (1.0, np.uint64(0))
        for i in range(out.size):
            share = (rows[i, column] - origin) * inverse
            bits = np.float64(share + 0.0 if share == share else _MISSING).view(np.uint64)
            out[i] = _mixed((out[i] ^ (bits + _NUDGE) >> dropped) + _FIRST)


class Hasher(NamedTuple):
    """Takes these `columns` in order, each as its share of a span from an origin.

    A column whose span is 0 is taken with every digit.
    """

    columns: Ints
    origins: Floats
    spans: Floats

    def __call__(self, rows: Floats, workers: int | None = 1) -> Ints:
        rows, out = frozen(rows), np.empty(len(rows), np.uint64)

        def fill(some: slice) -> None:
            for start in range(some.start, some.stop, 1 << 13):
                block = slice(start, min(start + (1 << 13), some.stop))
                _fill_hashes(rows[block], *self, out[block])

        with np.errstate(over="ignore"):
            run(fill, chunks(len(rows), 1 << 16), workers)
        return out


@jit
def _mix_all(keys: Ints, out: Ints) -> None:
    for i in range(keys.size):
        out[i] = _mixed(keys[i] + _FIRST)


def remixed(keys: Ints) -> Ints:
    """Other keys, which pass for random numbers that are independent of these."""
    out = np.empty(keys.size, np.uint64)
    with np.errstate(over="ignore"):
        _mix_all(keys, out)
    return out


@jit
def fill_slots(keys: Ints, least: Ints, places: Ints) -> None:
    """A sample of different rows: the one with the least key in each of 2 ** k slots."""
    for i in range(keys.size):
        slot = keys[i] & np.uint64(least.size - 1)
        if keys[i] < least[slot]:
            least[slot], places[slot] = keys[i], i


@inlined
def _uniform(bits: np.uint64) -> float:
    return np.int64(_mixed(bits) >> np.uint64(11)) * 2.0**-53


@inlined
def _second_share(key: np.uint64, rows: float, fewest_split: float) -> float:
    """The share of a row's copies in the second half. Split copies go as by coin tosses."""
    if rows < fewest_split:
        return np.int64(key & np.uint64(1)) * 1.0
    tosses = (_uniform(key) + _uniform(key + _FIRST) + _uniform(key + _SECOND) - 1.5) * np.sqrt(
        rows
    )
    return min(max(np.rint(rows / 2 + tosses) / rows, 0.0), 1.0)


@jit
def choose(
    keys: Ints,
    weights: Floats,
    counts: Floats,
    depth: int,
    fewest_split: float,
    masses: Floats,
    chosen: Ints,
) -> None:
    """For each leaf and each half of the rows: their weight, and the key of one drawn by weight.

    `keys` are sorted, with the leaf in their top bits. The `weights` and `counts` may be empty.
    """
    shift, start = np.uint64(64 - depth), 0
    while start < keys.size:
        leaf, stop = keys[start] >> shift, start
        first, second = _uniform(leaf + _FIRST), _uniform(leaf + _SECOND)
        for drawing in range(2):
            stop, in_first, in_second = start, 0.0, 0.0
            while stop < keys.size and keys[stop] >> shift == leaf:
                key, weight, rows = keys[stop], 0.0, 0.0
                while stop < keys.size and keys[stop] == key:
                    weight += weights[stop] if weights.size else 1.0
                    rows += counts[stop] if counts.size else 1.0
                    stop += 1
                share = _second_share(key, rows, fewest_split)
                if drawing:
                    chosen[0, leaf] = key if in_first <= first else chosen[0, leaf]
                    chosen[1, leaf] = key if in_second <= second else chosen[1, leaf]
                in_first, in_second = in_first + weight * (1 - share), in_second + weight * share
            masses[0, leaf], masses[1, leaf] = in_first, in_second
            first, second = first * in_first, second * in_second
        start = stop


@jit
def find_chosen(keys: Ints, depth: int, chosen: Ints, places: Ints) -> None:
    """Where a row with each chosen key lies."""
    for i in range(keys.size):
        leaf = keys[i] >> np.uint64(64 - depth)
        for half in range(2):
            if keys[i] == chosen[half, leaf]:
                places[half, leaf] = i
