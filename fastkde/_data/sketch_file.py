"""The file that holds a sketch. docs/files.md describes the format."""

import os
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .._engine.compile import Floats
from .._types import Name
from .stored_file import Format

FORMAT = Format(b"fastkde sketch\r\n", 1, "sketch", "Sketch.save")
KINDS = ("numbers", "times", "durations")


@dataclass(frozen=True)
class Header:
    """What the cells' floats stand for, with an entry for each axis.

    `lossy` marks integers or times that had more digits than a float keeps.
    """

    kinds: tuple[str, ...]
    zones: tuple[str | None, ...]
    lossy: tuple[bool, ...]
    names: tuple[Name, ...] | None
    weighted: bool


def write(path: str | os.PathLike[str], header: Header | None, lines: Floats) -> None:
    FORMAT.write(path, header and asdict(header), len(lines), [lines])


def read(path: str | os.PathLike[str]) -> tuple[Header | None, Floats]:
    return FORMAT.read(path, _decoded)


def _decoded(
    fields: dict[str, Any] | None, cells: int, data: Floats
) -> tuple[Header | None, Floats]:
    header = _header(fields)
    dimensions = len(header.kinds) if header else 1
    return header, _checked(data.reshape(cells, 4**dimensions + 2 + 2 * dimensions), dimensions)


def _header(fields: dict[str, Any] | None) -> Header | None:
    if fields is None:
        return None
    fields = {key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()}
    header = Header(**fields)
    lengths = set(
        map(len, (header.kinds, header.zones, header.lossy, header.names or header.kinds))
    )
    if lengths not in ({1}, {2}) or not set(header.kinds) <= set(KINDS):
        raise ValueError("its header is invalid")
    return header


def _checked(lines: Floats, dimensions: int) -> Floats:
    lows, highs = lines[:, 4**dimensions + 2 :: 2], lines[:, 4**dimensions + 3 :: 2]
    one_octave = lows.view(np.int64) >> 52 == highs.view(np.int64) >> 52
    filled = lines[:, [0, 4**dimensions]] > 0
    if not (np.isfinite(lines).all() and (one_octave & (lows <= highs)).all() and filled.all()):
        raise ValueError("its cells are invalid")
    return lines
