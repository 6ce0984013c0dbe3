"""Fits many short columns in one compiled call, so that threads need not wait for Python."""

import math

import numpy as np

from .._engine.compile import Floats, Ints, Record, Records, jit, record_type, subroutine
from .fit import MOST_KNOTS, Workspace, fit_bins
from .nodes import effective_size, set_empty
from .noise import is_plain
from .plan import Request
from .recording import BINS, VALUES, Room, describe_nodes
from .scatter import FEW_VALUES

#: `knots` is 0 for a column that needs more than one call of the fit. A `continuous` one surely has
#: the cdf of its curve.
OUTCOME = record_type("", "knots", "plain continuous")
#: Columns beyond these magnitudes, or this narrow beside their own, need units of their own.
COMFORTABLE, NARROW = 1e20, 1e-4


@subroutine
def _distinct(rows: Floats, nodes: Records) -> int:
    size = 0
    for i in range(rows.size):
        if i == 0 or rows[i] > rows[i - 1]:
            set_empty(nodes[size], rows[i])
            size += 1
        node = nodes[size - 1]
        node.count = node.weight = node.square = node.count + 1
    return size


@jit
def fit_columns(
    rows: Floats,
    starts: Ints,
    usual: Request,
    constants: Record,
    work: Workspace,
    room: Room,
    columns: Floats,
    outcomes: Records,
    jobs: Records,
    knots: Records,
) -> int:
    """Fit sorted columns with the default options, until `knots` is full. Returns how many.

    Column i runs from `starts[i]` to the next. `columns` is room for four arrays of bins.
    """
    used = 0
    for part in range(starts.size - 1):
        if used + MOST_KNOTS > knots.size:
            return part
        own, outcome = rows[starts[part] : starts[part + 1]], outcomes[part]
        low, high, outcome.knots = own[0], own[own.size - 1], 0
        if not (1 / COMFORTABLE < max(-low, high) < COMFORTABLE and high - low > NARROW * abs(low)):
            continue
        bins, zero, whole = (own, own, own[:0], own[:0]), 0.0 if low >= 0 else -math.inf, True
        outcome.plain = is_plain(own, room.indices)
        if outcome.plain:
            for i in range(own.size):
                whole = np.rint(own[i]) == own[i]
                if not whole:
                    break
            outcome.continuous = not whole
        else:
            found = describe_nodes(_distinct(own, room.nodes[VALUES]), True, room)
            if found.atoms:
                continue
            values = room.nodes[VALUES][: found.values]
            nodes, size = values if found.plain else room.nodes[BINS][: found.bins], found.bins
            bins = columns[0][:size], columns[1][:size], columns[2][:size], columns[3][:size]
            weight = square = 0.0
            for i in range(size):
                weight, square = weight + nodes[i].weight, square + nodes[i].square
                bins[0][i], bins[1][i], bins[2][i], bins[3][i] = (
                    nodes[i].low,
                    nodes[i].high,
                    weight,
                    square,
                )
            if found.whole and values[0].low == 0:
                zero -= (found.step if found.step else 1.0) / 2
            uneven = found.heap_step > 0 or effective_size(nodes) < own.size * (1 - 1e-9)
            outcome.continuous = not (found.whole or uneven or found.values <= FEW_VALUES)
        request = Request(usual.low_bound, usual.high_bound, zero, *usual[3:])
        size = fit_bins(bins, float(own.size), request, constants, work)
        job = work[0][0]
        if size and not job.missed:
            outcome.knots, jobs[part] = size, job
            for k in range(size):
                knots[used + k] = work[4][job.first_knot + k]
            used += size
    return starts.size - 1
