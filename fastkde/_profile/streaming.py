"""Profiles files that are too large for memory, here or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable
from functools import partial

from .._data.lazy import merge_tree
from .._reading.files import Piece, Spelling, Table, read_blocks
from .groups import Keys
from .table import chosen_columns, wanted_columns
from .tallies import TableTally

#: Seconds to wait for a scheduler. Its first worker gets six times that.
PATIENCE = 10


def tally_blocks(
    blocks: Iterable[Table],
    columns: list[str] | None,
    by: str | None,
    advance: Callable[[int], object] = int,
    workers: int | None = None,
) -> TableTally:
    """`advance` is told the rows of each block. A column that a block lacks is missing there."""
    tally = TableTally()
    for table in blocks:
        tally.names |= dict.fromkeys(table.columns)
        rows = max(map(len, table.columns.values()))
        names = columns or chosen_columns(
            list(tally.names), None, by if by in tally.names else None
        )
        keys = table.cells(by) if by in table.columns else [None] * rows if by else None
        present = [name for name in dict.fromkeys(names) if name in table.columns]
        tally.add(present, table.parse, rows, None if by is None else Keys(keys, by, True), workers)
        tally.notes |= table.notes
        advance(rows)
    return tally


def _tally_piece(
    piece: Piece, spelling: Spelling, columns: list[str] | None, by: str | None
) -> TableTally:
    blocks = read_blocks(piece, spelling, wanted_columns(columns, by), {})
    return tally_blocks(blocks, columns, by, workers=1)


def tally_on_cluster(
    address: str,
    pieces: list[Piece],
    spelling: Spelling,
    columns: list[str] | None,
    by: str | None,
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
        task = partial(_tally_piece, spelling=spelling, columns=columns, by=by)
        absolute = (piece._replace(path=os.path.abspath(piece.path)) for piece in pieces)
        parts = [client.submit(task, piece, pure=False) for piece in absolute]
        total, finished = client.compute(merge_tree(parts)), as_completed(parts)
        del parts  # so that workers may forget each part once it is merged
        for part in finished:
            if part.status == "error":
                part.result()
            advance(1)
        return total.result()
