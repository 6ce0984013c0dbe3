"""The exact dip of many rows, without sorting them all.

Counts in narrow cells give the empirical cdf exactly at their edges. The dip of those edges shows
which cells could touch a hull or hold the largest gap, and only their rows are read and sorted.
That is repeated until no other cell could matter.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from .cells import BLOCK
from .compile import ABSENT, Bools, Floats, Interval, Ints, frozen, inlined, jit
from .dip import dip
from .search import first_at_least
from .tally import stretched
from .threads import chunks, run

#: Fewer rows are sorted as quickly.
FEWEST_ROWS = 1 << 20
#: Rows stray from a hull by about the cube root of their number; a cell holds this share of that.
CELL_SHARE = 0.2
#: With more of the rows to read, or more readings, sorting them all is quicker.
MOST_SHARE, MOST_READINGS = 0.6, 4
#: In rows of a typical cell: cells this near a limit are read too, which spares a second reading.
CAUTION = 0.1
MOST_LIMITS, CELL_BLOCK = 1 << 13, 8


class Scale(NamedTuple):
    """Cell 0 and the last are open-ended; the rest are even in `stretched` scores."""

    centre: float
    inverse: float
    first: float
    density: float
    cells: int

    def edges(self, extent: Interval) -> Floats:
        """Where each cell starts, and the last one ends."""
        edges = np.empty(self.cells + 1)
        _fill_edges(self, *extent, edges)
        return frozen(edges)


@jit
def _fill_edges(scale: Scale, low: float, high: float, out: Floats) -> None:
    centre, inverse, first, density, cells = scale
    for cell in range(out.size):  # the inverse of `stretched`
        place = first + cell / density
        bits = np.int64(abs(place) * 2.0**52) + 0x3FF0000000000000
        score = math.copysign(np.int64(bits).view(np.float64) - 1.0, place)
        out[cell] = min(max(centre + score / inverse, low), high)
    out[0], out[cells] = low, high


@jit
def _locate(values: Floats, scale: Scale, out: Ints) -> None:
    centre, inverse, first, density, cells = scale
    last = cells - 1.0
    for j in range(values.size):
        place = (stretched((values[j] - centre) * inverse) - first) * density
        out[j] = np.int32(place if place < last else last) if place > 0.0 else 0


@jit
def _count(values: Floats, scale: Scale, cells: Ints, counts: Ints) -> None:
    for block in range(0, values.size, cells.size):
        rows = values[block : block + cells.size]
        _locate(rows, scale, cells)
        for j in range(rows.size):
            counts[np.uint32(cells[j])] += 1


@jit
def _select(values: Floats, scale: Scale, cells: Ints, wanted: Bools, out: Floats) -> int:
    count = 0
    for block in range(0, values.size, cells.size):
        rows = values[block : block + cells.size]
        _locate(rows, scale, cells)
        for j in range(rows.size):  # every row is written, and kept with no branch
            out[np.uint64(count)] = rows[j]
            count += wanted[np.uint32(cells[j])]
    return count


@jit
def _fill_ranks(below: Floats, read: Bools, ranks: Floats) -> None:
    """The ranks among all rows of those in the cells that were read."""
    size = 0
    for cell in range(read.size):
        for rank in range(int(below[cell]), int(below[cell + 1]) if read[cell] else 0):
            ranks[size], size = rank, size + 1


@inlined
def _excess(line: tuple[float, ...], edges: Floats, below: Floats, first: int, stop: int) -> float:
    """The most ranks by which a row of these cells could pass a limit."""
    start, base, slope, side, most = line
    if side > 0:
        return below[stop] - base - slope * (edges[first] - start) - most
    return base + slope * (edges[stop] - start) - (below[first] - 1) - most


@jit
def _mark(
    limits: Floats,
    x: Floats,
    ranks: Floats,
    edges: Floats,
    below: Floats,
    margin: float,
    out: Bools,
) -> None:
    """Mark the cells whose rows could come within `margin` ranks of a limit."""
    for limit in limits:
        a, b = np.int64(limit[0]), np.int64(limit[1])
        slope = (ranks[b] - ranks[a]) / max(x[b] - x[a], 1e-300)
        line = x[a], ranks[a], slope, limit[2], limit[3] - margin
        first = max(first_at_least(edges, x[a], 0.0) - 1, 0)
        stop = min(first_at_least(edges, x[b], 0.0) + 1, out.size)
        for block in range(first, stop, CELL_BLOCK):
            end = min(block + CELL_BLOCK, stop)
            for cell in range(block, end if _excess(line, edges, below, block, end) > 0 else block):
                out[cell] |= _excess(line, edges, below, cell, cell + 1) > 0


def _scale_for(values: Floats) -> Scale | None:
    """None if some rows crowd so closely that their cells would all have to be read."""
    probe = np.sort(values[:: values.size // 4096])
    centre, spread = float(probe[probe.size // 2]), float(probe[-200] - probe[200])
    if not spread > 1e-6 * abs(centre) + 1e-200 or (probe[1:] == probe[:-1]).sum() > 4:
        return None
    scores = np.arcsinh((probe - centre) / spread)
    first, last = (
        math.copysign(math.log2(1 + abs(z)), z) for z in (probe[[4, -5]] - centre) / spread
    )
    crowding = 256 / probe.size * np.ptp(scores[4:-4]) / (scores[256:] - scores[:-256]).min()
    cells = crowding * values.size ** (2 / 3) / CELL_SHARE
    if cells > values.size / 8:
        return None
    return Scale(centre, 1 / spread, first, cells / (last - first), int(cells))


def _counts(values: Floats, scale: Scale, parts: list[slice], workers: int | None) -> list[Ints]:
    def count(part: slice) -> Ints:
        counts = np.zeros(scale.cells, np.int32)
        _count(values[part], scale, np.empty(BLOCK, np.int32), counts)
        return counts

    return run(count, parts, workers)


def dip_by_cells(
    values: Floats, extent: Interval, workers: int | None
) -> tuple[tuple[float, float, float], Floats] | None:
    """The result of `dip`, and the sorted rows that were read; None if a sort is quicker."""
    if values.size < FEWEST_ROWS or (scale := _scale_for(values)) is None:
        return None
    parts, edges = chunks(values.size, values.size // 2, 1 << 25), scale.edges(extent)
    tables = _counts(values, scale, parts, workers)
    counts = functools.reduce(np.add, tables)
    below = np.zeros(scale.cells + 1)
    np.cumsum(counts, out=below[1:])
    read, rows = np.zeros(scale.cells, np.bool_), ABSENT

    def more_rows(wanted: Bools) -> Floats:
        stops = np.cumsum([0, *(table[wanted].sum() + 1 for table in tables)])
        out = np.empty(stops[-1])

        def select(i: int) -> None:
            own = out[stops[i] : stops[i + 1]]
            _select(values[parts[i]], scale, np.empty(BLOCK, np.int32), wanted, own)
            own[-1] = np.inf  # a spare place

        run(select, range(len(parts)), workers)
        out.sort()
        return frozen(out[: -len(parts)])

    x, ranks, margin = edges, frozen(below), CAUTION * CELL_SHARE * values.size ** (1 / 3)
    for _ in range(MOST_READINGS):
        limits, needed = np.zeros((MOST_LIMITS, 4)), np.zeros(scale.cells, np.bool_)
        result = dip(x, ranks, limits)
        if limits[0, 0] >= MOST_LIMITS:
            break
        lines = limits[1 : int(limits[0, 0]) + 1], x, ranks, edges, frozen(below)
        if rows.size:
            _mark(*lines, 0.0, needed)
            if not counts[needed & ~read].any():
                return result, rows
        _mark(*lines, margin, needed)
        needed[[0, -1]] = True
        if counts[needed | read].sum() > MOST_SHARE * values.size:
            break
        more = more_rows(needed & ~read)
        x = rows = frozen(np.insert(rows, rows.searchsorted(more), more)) if rows.size else more
        read |= needed
        filled = np.empty(rows.size)
        _fill_ranks(frozen(below), read, filled)
        ranks = frozen(filled)
    return None
