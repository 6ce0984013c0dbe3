"""Spreads the rows of each rounding interval over it, along a smooth curve that keeps its mass."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._engine.compile import Bools, Floats, Index, Interval, Ints, frozen
from .._engine.scatter import share_out
from .recording import Recording, moving_maximum
from .summary import Summary, split_evenly, with_steady_weights

#: Pieces in one interval: a local fit at their spacing follows any curve through the intervals.
MOST_PIECES_PER_BIN = 16
#: A bin is cut only as far as the pieces stay under about this many, unless it is heavy.
USUAL_PIECES = 1024
#: In widths of a piece: the least bandwidth at which a local fit cannot see the pieces.
PIECES_PER_BANDWIDTH = 1.25


class Pieces(NamedTuple):
    """Points to smooth, whose counts are effective rows, and the least bandwidth of each.

    `bin_rows` is the evidence in the rounding interval that a piece comes from, or else 0.
    """

    nodes: Summary
    min_bandwidths: Floats
    bin_rows: Floats

    def take(self, index: Index) -> "Pieces":
        return Pieces(self.nodes.take(index), self.min_bandwidths[index], self.bin_rows[index])


def ungroup(recording: Recording, within: Interval = (-math.inf, math.inf)) -> Pieces:
    """Rows are spread no farther than `within`, where their interval is cut short."""
    pieces = _pieces(recording, within)
    if not recording.least_share or recording.bins.size * recording.least_share < 0.8:
        return pieces
    # Ranks count each bin as at most that share, so that a heavy one leaves room for no spike.
    bins, half = recording.bins, recording.least_share / 2
    ranks = np.minimum(bins.weights / bins.total_weight, half).cumsum()
    below, above = (np.interp(ranks + side * half, ranks, bins.values) for side in (-1, 1))
    widths = np.interp(pieces.nodes.values, bins.values, above - below)
    return pieces._replace(min_bandwidths=np.maximum(pieces.min_bandwidths, widths))


def _pieces(recording: Recording, within: Interval) -> Pieces:
    if (nodes := recording.pieces) is not None:
        least = PIECES_PER_BANDWIDTH * (nodes.highs - nodes.lows)
        return Pieces(
            replace(nodes, counts=nodes.weights**2 / nodes.squares), least, np.zeros(nodes.size)
        )
    bins, rounded = with_steady_weights(recording.bins), recording.rounded
    evidence = bins.weights**2 / bins.squares
    if not rounded.any():
        nodes = bins if recording.plain else replace(bins, counts=evidence)
        return Pieces(nodes, 2 * (bins.highs - bins.lows), np.zeros(bins.size))
    lows, highs = bins.lows.clip(*within), bins.highs.clip(*within)
    rounded = rounded & (lows < highs)
    shares = moving_maximum(moving_maximum(bins.weights)) / bins.total_weight
    wanted = USUAL_PIECES * np.maximum(shares, 1 / bins.size)
    counts = np.where(rounded, np.minimum(wanted, evidence).clip(1, MOST_PIECES_PER_BIN), 1)
    bins = replace(bins, lows=lows, highs=highs, counts=evidence)
    whole, nodes = cut_bins(bins, counts.astype(np.int64), rounded)
    least = np.where(rounded[whole], PIECES_PER_BANDWIDTH, 2) * (nodes.highs - nodes.lows)
    return Pieces(nodes, least, (evidence * rounded)[whole])


def cut_bins(
    bins: Summary, counts: Ints, rounded: Bools, knots: Floats | None = None
) -> tuple[Ints, Summary]:
    """The bin of each piece, and the pieces. The curve's `knots` are by default the middles."""
    lows, highs = bins.lows, bins.highs
    widths = np.maximum(highs - lows, 1e-300)
    joined = rounded[1:] & rounded[:-1] & (bins.gaps < 0.2 * np.minimum(widths[1:], widths[:-1]))
    whole, middles = split_evenly(lows, highs, counts)
    work, shares = np.empty((4, bins.size)), np.empty(whole.size)
    work[0] = np.log(bins.weights) - np.log(widths)
    knots = lows / 2 + highs / 2 if knots is None else knots
    share_out(frozen(knots), joined, np.append(0, counts.cumsum()), frozen(middles), work, shares)
    half = ((highs - lows) / counts / 2)[whole]
    values = np.where(rounded[whole], middles, bins.values[whole].clip(lows[whole], highs[whole]))
    starts, stops = (
        np.maximum(middles - half, lows[whole]),
        np.minimum(middles + half, highs[whole]),
    )
    sums = (totals[whole] * shares for totals in bins.arrays()[3:])
    return whole, Summary(values, starts, stops, *sums)
