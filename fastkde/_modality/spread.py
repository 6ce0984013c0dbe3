"""A recording as the tests see it: rounding undone, and repeats counted for what they are worth."""

import numpy as np

from .._data.recording import Recording
from .._data.source import Source, Steps, ends_and_ranks
from .._engine.compile import Floats, frozen


def spread_steps(recording: Recording) -> Steps:
    """The empirical cdf with each interval's rows spread evenly over it."""
    bins, atoms = recording.bins, recording.atoms
    inset = (bins.highs - bins.lows) * recording.rounded / np.maximum(bins.counts, 1) / 2
    lows, highs, counts = bins.lows + inset, bins.highs - inset, bins.counts
    for value, count in zip(atoms.values, atoms.counts, strict=True):
        at = int(highs.searchsorted(value))
        if at < lows.size and lows[at] < value:  # the atom parts its interval
            before = counts[at] * (value - lows[at]) / (highs[at] - lows[at])
            lows, highs = np.insert(lows, at + 1, value), np.insert(highs, at, value)
            counts = np.r_[counts[:at], before, counts[at] - before, counts[at + 1 :]]
            at += 1
        lows, highs = np.insert(lows, at, value), np.insert(highs, at, value)
        counts = np.insert(counts, at, count)
    return ends_and_ranks(lows, highs, counts)


def spread_rows(source: Source, most: int = 1 << 22) -> Floats:
    """Sorted values that stand for independent rows: as many as the data are worth, or `most`."""
    recording = source.recording
    if recording.plain and source.count <= most:
        steps = source.steps()
        if not steps.ranks.size:
            return steps.values
    values, ranks = spread_steps(recording)
    if not recording.rounded.any() and not recording.atoms.size:  # copies of a value are one row
        values = recording.bins.values
        ranks = recording.bins.counts.cumsum() - (recording.bins.counts + 1) / 2
    size = int(min(max(round(recording.effective_size), 4), most))
    total = recording.values.counts.sum()
    return frozen(np.interp((np.arange(size) + 0.5) * (total / size) - 0.5, ranks, values))
