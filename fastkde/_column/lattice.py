"""Finds the even steps in a column: the one that it is rounded to, and one on which it heaps."""

import math

import numpy as np

from .._engine.compile import Floats, Ints, Records, jit, subroutine
from .nodes import add_rows, gap_after, is_tied, largest, median, ranked, set_empty
from .scatter import ALIKE

#: Gaps may miss a multiple of the step by this share of it: 1/60 is written 0.016 or 0.017.
STEP_TOLERANCE = 0.07
#: Beyond this many steps, the error in the step itself adds up.
MOST_STEPS = 12.5
#: A value this share of a step from halfway between two heaps lies midway.
MIDWAY = 1e-3
# tools/tune_recording.py prints the effect of the next three constants on real columns.
#: Heaps must top this share of their bins, by weight, and there must be this many of them.
HEAPED_SHARE, FEWEST_HEAPS = 0.7, 4
#: Heaps so slight that they leave this many effective rows are left to count as scatter.
ENOUGH_EVIDENCE = 3000
#: Ticks are at least this many of the finer steps apart, so that each pair has a gap beside it.
SPARSE_TICKS = 2.9
#: The largest spikes, whose spacing suggests the step of the heaps; and those that place them.
MOST_SPIKES, PLACING_SPIKES = 256, 16


@subroutine
def common_step(nodes: Records, room: Floats) -> float:
    """The step of which nearly all gaps between well-filled values are multiples; or 0."""
    gaps, votes, all_votes = room[0][: nodes.size - 1], room[1], 0.0
    for i in range(gaps.size):
        gaps[i], votes[i] = gap_after(nodes, i), min(nodes[i].count, nodes[i + 1].count)
        all_votes += votes[i]
    for share in (0.2, 0.02):
        guess = ranked(gaps, votes, share * all_votes)
        singles = length = 0.0
        for i in range(gaps.size):
            single = abs(gaps[i] - guess) <= STEP_TOLERANCE * guess
            singles, length = singles + single, length + single * gaps[i]
        unit, fitting, worst = length / singles, 0, 0.0
        near_votes = fitting_votes = length = steps = 0.0
        for i in range(gaps.size if guess > 0 else 0):
            multiple = np.rint(gaps[i] / unit)
            miss, near = abs(gaps[i] / unit - multiple), gaps[i] / unit < MOST_STEPS
            near_votes += near * votes[i]
            if near and miss <= STEP_TOLERANCE and multiple > 0:
                fitting, worst, fitting_votes = (
                    fitting + 1,
                    max(worst, miss),
                    fitting_votes + votes[i],
                )
                length, steps = length + gaps[i], steps + multiple
        believable = singles >= 4 or (fitting >= 2 and worst < 1e-4)
        if believable and fitting_votes >= 0.85 * near_votes >= 0.2 * all_votes:
            return length / steps
    return 0.0


@subroutine
def tick_step(nodes: Records, ticks: Records, room: Floats) -> tuple[float, float]:
    """A value on a coarse lattice that was rounded again, like a clock's ticks; its step or 0.

    Each tick then shows as one value, or as two that are next to each other.
    """
    finest, size, pairs, top = math.inf, 0, 0, 0
    for i in range(nodes.size - 1):
        finest = min(finest, gap_after(nodes, i))
    for i in range(nodes.size):
        if i and gap_after(nodes, i - 1) < ALIKE * finest:
            if i > 1 and gap_after(nodes, i - 2) < ALIKE * finest:
                return 0.0, 0.0
            tick, pairs = ticks[size - 1], pairs + 1
            add_rows(tick, nodes[i], 1.0)
            tick.value += (nodes[i].value - tick.value) * nodes[i].count / tick.count
            tick.low = tick.high = tick.value
        else:
            ticks[size] = nodes[i]
            size += 1
        top = size - 1 if ticks[size - 1].count > ticks[top].count else top
    step = (
        common_step(ticks[:size], room)
        if pairs >= max(2, size / 8) and size > FEWEST_HEAPS
        else 0.0
    )
    return ticks[top].value, step if step > SPARSE_TICKS * finest else 0.0


@subroutine
def _spacing(nodes: Records, spikes: Ints, gaps: Floats) -> float:
    """The usual gap between these nodes, refined over the gaps that are multiples of it."""
    for i in range(spikes.size):  # an insertion sort
        slot = i
        while slot and gaps[slot - 1] > nodes[spikes[i]].value:
            gaps[slot] = gaps[slot - 1]
            slot -= 1
        gaps[slot] = nodes[spikes[i]].value
    gaps = gaps[: spikes.size]
    for i in range(gaps.size - 1):
        gaps[i] = gaps[i + 1] - gaps[i]
    gaps = gaps[: gaps.size - 1]
    guess = ranked(gaps, gaps[:0], (gaps.size + 1) // 2 * 1.0)
    for tolerance in (0.25, 0.2):
        length = steps = 0.0
        for i in range(gaps.size):
            multiple = np.rint(gaps[i] / guess)
            if abs(gaps[i] / guess - multiple) <= tolerance and multiple > 0:
                length, steps = length + gaps[i], steps + multiple
        guess = length / steps if steps else guess
    return guess


@subroutine
def _heaps_at(
    nodes: Records, spikes: Ints, step: float, finer: float, room: Floats
) -> tuple[float, float]:
    """A value on which the rows heap at this step, and their share beyond its due; 0 if none."""
    tops, surpluses, totals = room[0], room[1], room[2]
    # A change of units moves a heap by up to half of the finer step.
    tolerance = min(0.55 * finer / step, 0.15) if finer else 0.02
    anchor, size = nodes[spikes[0]].value, 0
    for i in range(min(spikes.size, PLACING_SPIKES)):
        turns = (nodes[spikes[i]].value - anchor) / step
        tops[size] = turns - np.rint(turns)
        size += abs(tops[size]) < 2 * tolerance
    anchor += median(tops[:size]) * step

    # Each heap's top count, by how much that passes its rivals, and all of its rows.
    size, start, heaps, midway = 0, 0, 0, 0.0
    crowding = others = rows = all_surplus = 0.0
    while start < nodes.size:
        heap, stop = np.rint((nodes[start].value - anchor) / step - MIDWAY), start
        top = total = 0.0
        while stop < nodes.size and (nodes[stop].value - anchor) / step - MIDWAY <= heap + 0.5:
            phase = (nodes[stop].value - anchor) / step - heap
            if is_tied(nodes[stop]) and abs(phase) <= tolerance:
                top = max(top, nodes[stop].count)
            total, stop = total + nodes[stop].count, stop + 1
        # A value midway between two heaps is a rival of both.
        shared = start > 0 and abs((nodes[start - 1].value - anchor) / step - heap + 0.5) < MIDWAY
        rival = midway if shared else 0.0
        for i in range(start, stop):
            phase = (nodes[i].value - anchor) / step - heap
            is_top = is_tied(nodes[i]) and abs(phase) <= tolerance and nodes[i].count == top
            midway = 0.0 if is_top else nodes[i].count
            rival, others = max(rival, midway), others + midway
            crowding += midway * math.cos(2 * math.pi * phase)
        tops[size], surpluses[size], totals[size] = top, top - rival, total
        heaps, all_surplus = heaps + (top > rival), all_surplus + max(top - rival, 0.0)
        size, start, rows = size + 1, max(stop, start + 1), rows + total
    # Narrow clusters, evenly spaced, also stand out; but their other rows crowd round them.
    if heaps < FEWEST_HEAPS or not others or crowding / others > 0.2 + 2 / math.sqrt(others):
        return anchor, 0.0

    # A point mass or two must not carry the vote.
    most_votes = ranked(totals[:size], totals[:0], size - 2.0)
    most_surplus = ranked(surpluses[:size], totals[:0], size - 2.0)
    votes = in_favour = chance = surplus = harm = 0.0
    for k in range(size):
        vote, capped = min(totals[k], most_votes), min(surpluses[k], most_surplus)
        votes, in_favour = votes + vote, in_favour + vote * (surpluses[k] > 0)
        chance, surplus = chance + min(tops[k], vote), surplus + capped
        harm += capped * max(capped, 0.0)
    sure = surplus > 3 * math.sqrt(chance)
    harmful = harm > max(votes / 2, votes * votes / ENOUGH_EVIDENCE)
    heaped = sure and harmful and in_favour >= HEAPED_SHARE * votes
    return anchor, all_surplus / rows if heaped else 0.0


@subroutine
def find_heaps(
    nodes: Records, slots: Records, step: float, spikes: Ints, room: Floats
) -> tuple[float, float, float]:
    """The coarsest lattice on which rows pile up, among those that the largest excesses suggest.

    Returns a value on it, its step or 0, and the share of the rows that it holds beyond its due.
    """
    for i in range(nodes.size):
        room[0][i] = slots[i].excess if is_tied(nodes[i]) else 0.0
    count = largest(room[0][: nodes.size], spikes[:MOST_SPIKES])
    found, most, previous = (0.0, 0.0, 0.0), FEWEST_HEAPS, 0.0
    while count >= FEWEST_HEAPS and most < 2 * count and most <= MOST_SPIKES:
        coarse = _spacing(nodes, spikes[: min(most, count)], room[0])
        if coarse > max(ALIKE * step, found[1]) and coarse != previous:
            anchor, share = _heaps_at(nodes, spikes[:count], coarse, step, room)
            found = (anchor, coarse, share) if share else found
        most, previous = 2 * most if most < 64 else 4 * most, coarse
    return found


@jit
def round_nodes(nodes: Records, anchor: float, step: float, out: Records) -> int:
    """Round every row to a lattice; one that lies midway goes half to each side.

    Returns how many nodes that makes, or 0 if they do not fit in `out`.
    """
    size = 0
    for i in range(nodes.size):
        for nudge in (-MIDWAY, MIDWAY):
            value = anchor + step * np.rint((nodes[i].value - anchor) / step + nudge)
            if size == 0 or value > out[size - 1].value:
                if size == out.size:
                    return 0
                set_empty(out[size], value)
                size += 1
            add_rows(out[size - 1 - (value < out[size - 1].value)], nodes[i], 0.5)
    return size
