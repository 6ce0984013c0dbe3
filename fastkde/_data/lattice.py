"""Finds the even steps in a column: the one that it is rounded to, and one on which it heaps."""

import math
from typing import NamedTuple

import numpy as np

from .._engine.cells import run_starts
from .._engine.compile import Floats, Ints, dot
from .._engine.scatter import ALIKE
from .summary import Summary, join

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


class Heaps(NamedTuple):
    """The values `anchor + k * step`, which hold `share` of the rows beyond their due."""

    anchor: float
    step: float
    share: float


def common_step(gaps: Floats, counts: Floats) -> float | None:
    """The step of which nearly all gaps between well-filled values are multiples."""
    if gaps.size < 2:
        return None
    order = np.argsort(gaps)
    gaps, votes = gaps[order], np.minimum(counts[1:], counts[:-1])[order]
    tally = votes.cumsum()
    for guess in gaps[tally.searchsorted(tally[-1] * np.array([0.2, 0.02]))]:
        if guess <= 0:
            continue
        single = abs(gaps - guess) <= STEP_TOLERANCE * guess
        steps = gaps / gaps[single].mean()
        multiples, near = np.rint(steps), steps < MOST_STEPS
        misses = abs(steps - multiples)
        fits = near & (misses <= STEP_TOLERANCE) & (multiples > 0)
        believable = single.sum() >= 4 or (fits.sum() >= 2 and misses[fits].max() < 1e-4)
        if believable and dot(votes, fits) >= 0.85 * dot(votes, near) >= 0.2 * tally[-1]:
            return dot(gaps, fits) / dot(multiples, fits)
    return None


def find_heaps(nodes: Summary, excess: Floats, step: float | None) -> Heaps | None:
    """The coarsest lattice on which rows pile up, among those that the largest excesses suggest."""
    spikes = (nodes.tied & (excess > 0)).nonzero()[0]
    spikes = spikes[np.argsort(-excess[spikes], kind="stable")]
    steps = set()
    for most in (FEWEST_HEAPS, 8, 16, 32, 64, 256):
        if most < 2 * spikes.size and spikes.size >= FEWEST_HEAPS:
            top = np.sort(spikes[:most])
            steps.add(_spacing(nodes.values[top]))
    for coarse in sorted(steps, reverse=True):
        if coarse > ALIKE * (step or 0) and (heaps := _heaps_at(nodes, spikes, coarse, step)):
            return heaps
    return None


def _spacing(values: Floats) -> float:
    """The usual gap, refined over the gaps that are multiples of it."""
    gaps = np.diff(values)
    guess = np.sort(gaps)[(gaps.size - 1) // 2]
    for tolerance in (0.25, 0.2):
        multiples = np.rint(gaps / guess)
        fits = (abs(gaps / guess - multiples) <= tolerance) & (multiples > 0)
        guess = dot(gaps, fits) / dot(multiples, fits) if fits.any() else guess
    return float(guess)


def _heaps_at(nodes: Summary, spikes: Ints, step: float, finer: float | None) -> Heaps | None:
    counts, top = nodes.counts, spikes[:16]
    turns = (nodes.values - nodes.values[top[0]]) / step
    # A change of units moves a heap by up to half of the finer step.
    tolerance = min(0.55 * finer / step, 0.15) if finer else 0.02
    misses = turns[top] - np.rint(turns[top])
    shift = float(np.median(misses[abs(misses) < 2 * tolerance]))
    turns -= shift
    phases = abs(turns - np.rint(turns))
    on_lattice = nodes.tied & (phases <= tolerance)
    cells = np.rint(turns - MIDWAY)
    starts = run_starts(cells)
    tops = np.maximum.reduceat(counts * on_lattice, starts)
    others = np.where(
        on_lattice & (counts == tops.repeat(np.diff(starts, append=nodes.size))), 0, counts
    )
    # A value midway between two heaps is a rival of both.
    shared = others[starts - 1] * (abs(turns[starts - 1] - cells[starts] + 0.5) < MIDWAY)
    surplus = tops - np.maximum(np.maximum.reduceat(others, starts), shared)
    if np.count_nonzero(surplus > 0) < FEWEST_HEAPS:
        return None
    # A point mass or two must not carry the vote.
    totals = np.add.reduceat(counts, starts)
    votes, capped = (np.minimum(a, np.partition(a, -3)[-3]) for a in (totals, surplus))
    rows = votes.sum()
    sure = capped.sum() > 3 * math.sqrt(np.minimum(tops, votes).sum())
    harmful = dot(capped, np.maximum(capped, 0)) > max(rows / 2, rows**2 / ENOUGH_EVIDENCE)
    if not (sure and harmful and dot(votes, surplus > 0) >= HEAPED_SHARE * rows and others.any()):
        return None
    # Narrow clusters, evenly spaced, also stand out; but their other rows crowd round them.
    crowding = dot(others, np.cos(2 * np.pi * phases)) / others.sum()
    if crowding > 0.2 + 2 / math.sqrt(others.sum()):
        return None
    anchor = float(nodes.values[top[0]] + shift * step)
    return Heaps(anchor, step, float(np.maximum(surplus, 0).sum() / counts.sum()))


def rounded_to(nodes: Summary, heaps: Heaps) -> Summary:
    """Every row rounded like the heaps; one that lies midway goes half to each side."""
    turns, halves = (nodes.values - heaps.anchor) / heaps.step, []
    for nudge in (-MIDWAY, MIDWAY):
        values = heaps.anchor + heaps.step * np.rint(turns + nudge)
        halves.append(Summary(values, values, values, *(a / 2 for a in nodes.arrays()[3:])))
    return join(*halves)
