"""Cuts the axis into cells of about equal pooled weight, in which the samples are counted."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._column.scatter import ALIKE
from .._data.recording import WELL_REPEATED, without_noise
from .._data.source import Source
from .._data.summary import Summary, join
from .._data.units import Units
from .._engine.compile import Bools, Floats

#: Cells of equal weight; the tails are then halved down to a few rows. A change that is much
#: narrower than a cell is still seen, but diluted.
MOST_CELLS, FEWEST_ROWS = 512, 4
#: As a share of a value: edges that differ by less are the same.
SLACK = 1e-12


class Cells(NamedTuple):
    """Cuts in the given units, and the least and greatest value of each cell.

    Rows that lie within `slack` of a cut are shared evenly by its two sides.
    """

    cuts: Floats
    lows: Floats
    highs: Floats
    slack: float
    units: Units

    def sums(self, source: Source) -> Floats:
        """Two rows: the weight and the squared weight in each cell."""
        shifts = (-self.slack, self.slack) if self.slack else (0.0,)
        own = (source.units.adopted(self.cuts + shift, self.units) for shift in shifts)
        return np.mean([source.sums_between(cuts) for cuts in own], axis=0)


def _blocks(source: Source, units: Units) -> Summary:
    blocks = source.blocks
    if source.units != units:
        blocks = blocks.mapped(lambda values: units.adopted(values, source.units))
    share = blocks.effective_size / blocks.total_weight  # weights are only relative
    return replace(blocks, weights=blocks.weights * share, squares=blocks.squares * share**2)


def _within(places: Floats, lows: Floats, highs: Floats) -> Bools:
    """Which places lie inside one of the sorted intervals, and not at its ends."""
    nearest = np.maximum(lows.searchsorted(places) - 1, 0)
    slack = 4 * SLACK * abs(places)
    return (places > lows[nearest] + slack) & (places < highs[nearest] - slack)


def _coarser_rounding(sources: Sequence[Source], units: Units) -> tuple[Floats, float] | None:
    """The edges of one sample's rounding intervals, and its step, if the other is finer."""
    steps = [
        (source.recording.step or 0.0) * source.units.scale / units.scale for source in sources
    ]
    coarse, step = sources[int(np.argmax(steps))], max(steps)
    if not step > ALIKE * min(steps) or (recorded := coarse.recording.values).widest:
        return None
    values = units.adopted(recorded.values, coarse.units)
    if np.diff(values).min() < step / ALIKE:  # only some of its rows are rounded
        return None
    edges = np.sort(np.concatenate([values - step / 2, values + step / 2]))
    others = (source for source in sources if source is not coarse)
    return (
        None if any(_is_as_coarse(own, units, values[0], step) for own in others) else (edges, step)
    )


def _is_as_coarse(source: Source, units: Units, anchor: float, step: float) -> bool:
    """Whether most rows repeat a value that is alone in its interval: other values, not finer."""
    nodes = source.recording.values
    places = (units.adopted(nodes.values, source.units) - anchor) / step
    intervals = np.floor(places + 0.5 + 1e-6)
    apart = np.diff(intervals, prepend=-np.inf, append=np.inf) > 0
    alone = apart[1:] & apart[:-1] & nodes.tied & (nodes.counts >= WELL_REPEATED)
    return bool(nodes.shares[alone].sum() > 0.5)


def _parts_precisions(pooled: Summary, parts: Sequence[Summary]) -> Bools:
    """Which gaps lie between a fraction and its copy in a sample of single precision."""
    with np.errstate(over="ignore"):
        if not any((part.highs.astype(np.float32) == part.highs).all() for part in parts):
            return np.zeros(pooled.size - 1, np.bool_)
        below, above = pooled.highs[:-1], pooled.lows[1:]
        same = below.astype(np.float32) == above.astype(np.float32)
    return np.asarray(same & ((below % 1 > 0) | (above % 1 > 0)) & (above - below < 1))


def shared_cells(sources: Sequence[Source]) -> Cells:
    """No cut parts equal values, a bin of a histogram or a cell of a sketch."""
    units, slack = sources[0].units, 0.0
    parts = [_blocks(source, units) for source in sources]
    pooled = without_noise(join(*parts))[0]
    cuts: Floats = pooled.highs[:-1] / 2 + pooled.lows[1:] / 2
    cuts = cuts[~_parts_precisions(pooled, parts)]
    if rounding := _coarser_rounding(sources, units):
        cuts, slack = rounding[0], 1e-6 * rounding[1]
    pairs = list(zip(sources, parts, strict=True))
    if binned := [part for source, part in pairs if source.recording.pieces is not None]:
        edges = np.concatenate([ends for part in binned for ends in (part.lows, part.highs)])
        cuts, slack = edges - SLACK * abs(edges), 0.0  # a bin holds its lower edge
    for source, part in pairs:
        if source.points is not source:
            cuts = cuts[~_within(cuts, part.lows, part.highs)]
    cuts = np.unique(cuts)
    below = pooled.cumulative[pooled.values.searchsorted(cuts)]
    useful = (np.diff(below, prepend=0) > 0) & (below < 1)
    cuts, below = cuts[useful], below[useful]
    if cuts.size:
        levels = _levels(pooled.total_weight)
        after = below.searchsorted(levels).clip(0, cuts.size - 1)
        cuts = cuts[np.union1d(after, after[below[after] - levels > 1 / MOST_CELLS] - 1).clip(0)]
        cuts = np.unique(cuts)
    lows, highs = np.sort(pooled.lows), np.sort(pooled.highs)
    firsts = lows[lows.searchsorted(cuts).clip(0, lows.size - 1)]
    lasts = highs[np.maximum(highs.searchsorted(cuts + 2 * SLACK * abs(cuts), "right") - 1, 0)]
    lows, highs = np.append(lows[0], firsts), np.append(lasts, highs[-1])
    return Cells(cuts, np.minimum(lows, highs), np.maximum(lows, highs), slack, units)


def _levels(rows: float) -> Floats:
    count = min(MOST_CELLS, 2 ** math.ceil(math.log2(max(rows / FEWEST_ROWS, 8))))
    tail = 0.5 ** np.arange(math.log2(count) + 1, math.log2(max(rows / FEWEST_ROWS, 1)))
    return np.concatenate([tail, np.arange(1, count) / count, 1 - tail])
