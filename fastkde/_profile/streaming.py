"""Profiles files that are too large for memory, here or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from .._data.groups import Keys
from .._data.lazy import merge_tree
from .._reading.files import Piece, Spelling, Table, read_blocks
from .selection import Selection
from .tallies import TableTally

#: Seconds to wait for a scheduler. Its first worker gets six times that.
PATIENCE = 10


def tally_blocks(
    blocks: Iterable[Table],
    selection: Selection,
    advance: Callable[[int], object] = int,
    workers: int | None = None,
) -> TableTally:
    """`advance` is told the rows of each block. A column that a block lacks is missing there."""
    tally = TableTally()
    by: Any = selection.by
    for table in blocks:
        tally.names |= dict.fromkeys(table.columns)
        rows = max(map(len, table.columns.values()))
        known = list(tally.names | dict.fromkeys(selection.roles))
        names = selection.columns or selection.chosen(known)
        if selection.counts is not None and selection.counts not in table.columns:
            raise ValueError(f"there is no column {selection.counts!r} to give the counts")
        keys = table.cells(by) if by in table.columns else [None] * rows if by else None
        present = [name for name in dict.fromkeys(names) if name in table.columns]
        groups = None if by is None else Keys(keys, by, True)
        tally.add(present, table, rows, groups, selection.row_counts(table.parse), workers)
        tally.notes |= table.notes
        advance(rows)
    return tally


def _tally_piece(piece: Piece, spelling: Spelling, selection: Selection) -> TableTally:
    blocks = read_blocks(piece, spelling, selection.wanted, {})
    return tally_blocks(blocks, selection, workers=1)


def tally_on_cluster(
    address: str,
    pieces: list[Piece],
    spelling: Spelling,
    selection: Selection,
    advance: Callable[[int], object],
) -> TableTally:
    """Workers open the files by their absolute paths. `advance` is told of each piece."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise ValueError('--scheduler needs an extra: pip install "fastkde-numba[dask]"') from error
    if any(piece.path == "-" for piece in pieces):
        raise ValueError("--scheduler cannot read standard input; pass files that its workers see")
    with Client(address, timeout=PATIENCE) as client:
        client.wait_for_workers(1, timeout=6 * PATIENCE)
        task = partial(_tally_piece, spelling=spelling, selection=selection)
        absolute = (piece._replace(path=os.path.abspath(piece.path)) for piece in pieces)
        parts = [client.submit(task, piece, pure=False) for piece in absolute]
        total, finished = client.compute(merge_tree(parts)), as_completed(parts)
        del parts  # so that workers may forget each part once it is merged
        for part in finished:
            if part.status == "error":
                part.result()
            advance(1)
        return total.result()
