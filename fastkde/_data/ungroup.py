"""Spreads the rows of each interval over it, along the default estimate."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._column.estimate import Estimate, estimate, logs_at
from .._column.plan import Request
from .._engine.compile import Ints, Records
from .recording import Recording
from .summary import Summary, split_evenly, with_steady_weights

#: Pieces in one rounding interval.
MOST_PIECES_PER_BIN = 16
#: A bin is cut only as far as the pieces stay under about this many, unless it is heavy.
USUAL_PIECES = 1024


def estimate_bins(bins: Summary, rows: float, request: Request) -> Estimate:
    return estimate((bins.lows, bins.highs, bins.weights, bins.squares), rows, request)


def ungroup(recording: Recording, knots: Records | None = None) -> Summary:
    """Points that stand for the bins, and whose counts are effective rows."""
    if (nodes := recording.pieces) is not None:
        nodes = nodes.take(~np.isin(nodes.values, recording.atoms.values))
        return replace(nodes, counts=nodes.weights**2 / nodes.squares)
    bins = with_steady_weights(recording.bins)
    evidence = bins.weights**2 / bins.squares
    bins = bins if recording.plain else replace(bins, counts=evidence)
    if not recording.rounded.any():
        return bins
    if knots is None:
        knots = estimate_bins(recording.bins, recording.rows_in_bins, Request()).knots
    nearby = sliding_window_view(np.pad(bins.shares, 2), 5).max(axis=1)
    wanted = USUAL_PIECES * np.maximum(nearby, 1 / bins.size)
    counts = np.where(
        recording.rounded, np.minimum(wanted, evidence).clip(1, MOST_PIECES_PER_BIN), 1
    )
    return cut_bins(bins, counts.astype(np.int64), knots)


def cut_bins(bins: Summary, counts: Ints, knots: Records) -> Summary:
    """Cut each bin in so many even pieces, which share its rows as a curve does."""
    whole, middles = split_evenly(bins.lows, bins.highs, counts)
    firsts, logs = counts.cumsum() - counts, np.maximum(logs_at(knots, middles), -1e300)
    heights = np.exp(np.maximum(logs - np.maximum.reduceat(logs, firsts)[whole], -40))
    shares = heights / np.add.reduceat(heights, firsts)[whole]
    half = ((bins.highs - bins.lows) / counts / 2)[whole]
    return Summary(
        np.where(counts[whole] > 1, middles, bins.values[whole]),
        np.maximum(middles - half, bins.lows[whole]),
        np.minimum(middles + half, bins.highs[whole]),
        *(totals[whole] * shares for totals in bins.arrays()[3:]),
    )
