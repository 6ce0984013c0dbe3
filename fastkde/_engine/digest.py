"""The cells of a sketch, in one or two dimensions: adding rows to them, and merging them.

A row's offset is its key less the first key of its cell, the origin. A line of the table holds the
weighted sums of powers 0 to 3 of the offsets (in two dimensions, of their 16 products), the count,
the sum of squared weights, and the least and greatest offset on each axis.
"""

from typing import Literal, NamedTuple

import numpy as np

from .cell_index import CellIndex, cells_of, find_cells, index_cells
from .cells import BLOCK
from .compile import Floats, Ints, aligned_zeros, frozen, jit
from .octaves import OCTAVES, Budget, as_floats, as_keys, choose_shifts, octaves_of
from .threads import chunks, stream
from .vectors import add_powers, add_tally

#: By dimension. With its index, one dimension then stays under 4 MB.
BUDGETS = {1: Budget(46_000, 0), 2: Budget(256, 512)}
#: Rows from which new cells are learnt at once, and rows that tell whether that is needed.
LESSON, PROBE = 1 << 17, 1 << 9
#: The least offset is kept less this, so that a line of zeros is an empty cell.
BEYOND = 2.0**53
_BINOMIALS = np.array([[1.0, 0, 0, 0], [1, 1, 0, 0], [1, 2, 1, 0], [1, 3, 3, 1]])


class Digest(NamedTuple):
    """`table` has a line for each of the `cells`."""

    cells: CellIndex
    table: Floats

    @property
    def dimensions(self) -> int:
        return len(self.cells.shifts)


def empty_digest(dimensions: int) -> Digest:
    shifts = np.zeros((dimensions, OCTAVES), np.uint8)
    return Digest(
        index_cells(np.empty((0, dimensions), np.int64), shifts, 0), _zeros(0, dimensions)
    )


def _zeros(cells: int, dimensions: int) -> Floats:
    columns = 4**dimensions + 2 + 2 * dimensions
    return aligned_zeros(cells * columns).reshape(cells, columns)


@jit
def _tally(
    bits: Ints,
    weights: Floats,
    index: CellIndex,
    table: Floats,
    missed: Ints,
    scratch: Ints,
    offsets: Floats,
    axes: tuple[int, ...],
) -> int:
    """Add the rows that have a cell to the flat table, and list the others."""
    dimensions, terms, count = len(axes), 4 if len(axes) == 1 else 16, 0
    for first in range(0, missed.size, scratch.size):
        cells = scratch[: missed.size - first]
        find_cells(bits[first * dimensions :], index, cells, offsets, axes)
        for i in range(cells.size):
            start = cells[i] * (terms + 2 + 2 * dimensions)
            if start < 0:
                missed[count], count = first + i, count + 1
                continue
            weight = weights[np.uint64(first + i)] if weights.size else 1.0
            x, y = offsets[i * dimensions], offsets[i * dimensions + dimensions - 1]
            add_tally(table, start + terms, 1.0, weight * weight, x - BEYOND, x)
            if dimensions > 1:
                at = np.uint64(start + 20), np.uint64(start + 21)
                table[at[0]], table[at[1]] = min(table[at[0]], y - BEYOND), max(table[at[1]], y)
            for power in range(terms // 4):
                add_powers(table, start + 4 * power, weight, y, (0, 0, 0, 0))
                weight *= x
    return count


@jit
def _fold(source: Floats, moves: Floats, cells: Ints, table: Floats, axes: tuple[int, ...]) -> None:
    """Add each line of `source` to one of `table`, with any `moves` added to its offsets."""
    terms = 4 if len(axes) == 1 else 16
    for i in range(source.shape[0]):
        cell = np.uint64(cells[i] if moves.size else i)
        for axis in range(len(axes) if source[i, terms] else 0):
            by, at = moves[i, axis] if moves.size else 0.0, terms + 2 + 2 * axis
            table[cell, at] = min(table[cell, at], source[i, at] + by)
            table[cell, at + 1] = max(table[cell, at + 1], source[i, at + 1] + by)
        for k in range(terms + 2):
            table[cell, k] += source[i, k]
        x, y = (moves[i, 0], moves[i, len(axes) - 1]) if moves.size else (0.0, 0.0)
        if x == 0 and y == 0:
            continue
        across = 1.0
        for step in range(terms // 4):  # the binomial theorem, less the term just added
            for low in range(terms // 4 - step):
                factor = across * _BINOMIALS[low + step, step]
                line, at = source[i, 4 * low : 4 * low + 4], 4 * (low + step)
                m0, m1, m2, m3 = line[0], line[1], line[2], line[3]
                own = 1.0 if step else 0.0
                table[cell, at] += factor * own * m0
                table[cell, at + 1] += factor * (own * m1 + y * m0)
                table[cell, at + 2] += factor * (own * m2 + y * (2 * m1 + y * m0))
                table[cell, at + 3] += factor * (own * m3 + y * (3 * m2 + y * (3 * m1 + y * m0)))
            across *= x


def merged(parts: list[Digest], room: Floats | None = None, budget: Budget | None = None) -> Digest:
    """A new digest of all the parts, with empty cells for the rows in `room`."""
    dimensions, keys = parts[0].dimensions, np.concatenate([part.cells.origins for part in parts])
    keys = keys if room is None else np.concatenate([keys, as_keys(room)])
    budget = budget or BUDGETS[dimensions]
    floors = np.max([part.cells.shifts for part in parts], axis=0)
    # A stable sort merges the parts' sorted runs in one pass.
    kind: Literal["stable"] | None = (
        "stable" if dimensions == 1 and (room is None or len(room) < PROBE) else None
    )
    ordered = [np.sort(column, kind=kind) for column in keys.T]
    shifts = np.array([choose_shifts(*pair, budget) for pair in zip(ordered, floors, strict=True)])
    most = min(len(keys), (sum(budget) + OCTAVES) ** dimensions)
    index = index_cells(keys if dimensions > 1 else ordered[0].reshape(-1, 1), shifts, most)
    table = _zeros(len(index.origins), dimensions)
    for part in parts:
        cells, moves = cells_of(as_floats(part.cells.origins), index)
        _fold(part.table, moves, cells, table, (0,) * dimensions)
    return Digest(index, table)


def add_known(digest: Digest, rows: Floats, weights: Floats, workers: int | None) -> Ints:
    """Add, in place, the finite rows that have a cell; return the positions of the others."""
    dimensions, axes = digest.dimensions, (0,) * digest.dimensions

    def tally_chunk(part: slice) -> tuple[Floats, Ints]:
        table = _zeros(len(digest.table), dimensions) if part.start else digest.table
        missed = np.empty(part.stop - part.start, np.int32)
        count = _tally(
            rows[part].ravel().view(np.int64), weights[part], digest.cells, table.ravel(), missed,
            np.empty(BLOCK, np.int32), np.empty(BLOCK * dimensions), axes,
        )  # fmt: skip
        return table, missed[:count] + part.start

    parts = chunks(len(rows), max(digest.table.size // 2, 1 << 18), 1 << 22)
    outside: list[Ints] = []
    for table, missed in stream(tally_chunk, parts, workers):
        if outside:
            _fold(table, np.empty((0, dimensions)), missed, digest.table, axes)
        outside.append(missed)
    return np.concatenate(outside)


def add_rows(
    digest: Digest, rows: Floats, weights: Floats, spare: int, workers: int | None
) -> tuple[Digest, Floats, Floats]:
    """Add rows to a digest that nothing else uses; return it, and up to `spare` rows not added.

    Making cells for a few new rows costs as much as for many, so those are best saved up.
    """
    learn = (
        not spare or (cells_of(rows[:: 1 + len(rows) // PROBE], digest.cells)[0] < 0).mean() > 0.25
    )
    while len(rows) > spare:
        if learn:
            digest = merged([digest], rows[:: -(-len(rows) // LESSON)])
        missed, learn = add_known(digest, frozen(rows), frozen(weights), workers), True
        rows, weights = rows.take(missed, axis=0), weights[missed] if weights.size else weights
    return digest, rows, weights


def as_lines(digest: Digest) -> Floats:
    """The table in sorted order, with each cell's ends as floats and its sums about the lower."""
    ends, origins = 4**digest.dimensions + 2, digest.cells.origins
    least, most = digest.table[:, ends::2] + BEYOND, digest.table[:, ends + 1 :: 2]
    lines = _zeros(*origins.shape)
    _fold(
        digest.table, -least, np.arange(len(lines), dtype=np.int32), lines, (0,) * digest.dimensions
    )
    lines[:, ends::2] = as_floats(origins + least.astype(np.int64))
    lines[:, ends + 1 :: 2] = as_floats(origins + most.astype(np.int64))
    return lines[np.lexsort(origins.T[::-1])] if digest.dimensions > 1 else lines


def from_lines(lines: Floats, dimensions: int) -> Digest:
    ends = 4**dimensions + 2
    lows, highs = as_keys(lines[:, ends::2]), as_keys(lines[:, ends + 1 :: 2])
    table, floors = lines.copy(), np.zeros((dimensions, OCTAVES), np.uint8)
    table[:, ends::2], table[:, ends + 1 :: 2] = -BEYOND, highs - lows
    for floor, low, high in zip(floors, lows.T, highs.T, strict=True):
        np.maximum.at(floor, octaves_of(low), np.frexp(low ^ high)[1].astype(np.uint8))
    return merged(
        [Digest(empty_digest(dimensions).cells._replace(shifts=floors, origins=lows), table)]
    )


def of_counts(rows: Floats, weights: Floats, counts: Floats) -> Digest:
    """The digest of rows that each stand for several: one cell for each, merged."""
    dimensions, weights = rows.shape[1], weights if weights.size else np.ones(len(rows))
    lines, terms = _zeros(len(rows), dimensions), 4**dimensions
    lines[:, 0], lines[:, terms], lines[:, terms + 1] = (
        weights * counts,
        counts,
        weights**2 * counts,
    )
    lines[:, terms + 2 :] = rows.repeat(2, axis=1)
    return from_lines(lines, dimensions)
