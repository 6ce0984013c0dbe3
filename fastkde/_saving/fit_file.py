"""The file that holds a fit."""

import os
from typing import Any, NamedTuple

from .._data.column_types import ColumnType
from .._data.stored_file import Format
from .._density.model import Model
from .._engine.compile import Floats
from .column import COLUMN, DATA, DENSITIES
from .graph import Kind, Writer, last_object
from .table import TABLE
from .values import LABELS, UNITS

FORMAT = Format(b"fastkde fit\r\n\0\0\0", 1, "fit", "KDE.save")


class Saved(NamedTuple):
    model: Model
    types: tuple[ColumnType, ...]


#: An object is stored as the first kind that holds it.
KINDS = [
    Kind("estimate", Saved, "model types", Saved),
    *UNITS,
    *DATA,
    *DENSITIES,
    *COLUMN,
    *TABLE,
    *LABELS,
]


def write(path: str | os.PathLike[str], saved: Saved) -> None:
    writer = Writer(KINDS)
    writer.encoded(saved)
    header = {"arrays": [array.shape for array in writer.arrays], "objects": writer.objects}
    FORMAT.write(path, header, len(writer.arrays), writer.arrays)


def read(path: str | os.PathLike[str], workers: int | None) -> Saved:
    def decode(header: Any, _: int, data: Floats) -> Saved:
        saved = last_object(header, data, KINDS, workers)
        if not (isinstance(saved, Saved) and isinstance(saved.model, Model)):
            raise ValueError("it holds no estimate")
        return saved

    return FORMAT.read(path, decode)
