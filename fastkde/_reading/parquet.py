"""Reads Parquet, with what pandas and Hive mean by their additions to it."""

import json
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from .._data.containers import STORED_INDEX
from .formats import BLOCK_SIZE, Columns

#: The columns by which Hive split a table, and their values in one file.
PartitionKeys = tuple[tuple[str, object], ...]
#: NumPy's unit for each frequency of pandas' periods, and how many of them make one period.
PERIODS = {"Y": ("M", 12), "A": ("M", 12), "Q": ("M", 3), "W": ("D", 7), "min": ("m", 1)}
PERIODS |= {unit: (unit, 1) for unit in ("M", "D", "h", "s", "ms", "us", "ns")}
MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
#: Where period 0 starts, in those units from 1970, for each month or day on which periods may end.
FIRST_STARTS = {month: place - 11 for place, month in enumerate(MONTHS)}
FIRST_STARTS |= {day: place - 10 for place, day in enumerate(WEEKDAYS)}


def is_parquet(path: str) -> bool:
    """A pipe is not looked into, since that would use up its first bytes."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"PAR1"


def files_in(folder: str) -> list[str]:
    """The files of a data set, which leave out those under a name that starts with _ or a dot."""
    from pyarrow import dataset, fs

    # With a schema, no file is opened; with a file system, no path is taken for a URL.
    found = dataset.dataset(os.path.abspath(folder), pa.schema([]), "parquet", fs.LocalFileSystem())
    return sorted(found.files)


def partition_keys(paths: list[str], root: str) -> dict[str, PartitionKeys]:
    """Hive keeps the columns that split a table in the names of the folders below `root`."""
    folders = {path: os.path.relpath(os.path.dirname(path) or ".", root) for path in paths}
    if not any("=" in folder for folder in folders.values()):
        return {}
    from pyarrow import dataset

    names = re.findall(r"([^/\\=]+)=", "/".join(folders.values()))
    hive = dataset.HivePartitioning(pa.schema(dict.fromkeys(map(unquote, names), pa.string())))
    return {
        path: tuple(dataset.get_partition_keys(hive.parse(f"{Path(folder).as_posix()}/")).items())
        for path, folder in folders.items()
    }


def _reader(file: BinaryIO) -> parquet.ParquetFile:
    """It takes a file, since a path might be taken for a URL. Nanoseconds would end in 2262."""
    return parquet.ParquetFile(
        file, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
    )


def _names(schema: pa.Schema) -> list[str]:
    return [name for name in schema.names if not name.startswith(STORED_INDEX)]


def _meant(column: pa.ChunkedArray, schema: pa.Schema, name: str) -> pa.ChunkedArray:
    described = json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("columns", [])
    kind = next((str(c.get("numpy_type")) for c in described if c.get("field_name") == name), "")
    if not kind.startswith("period["):
        return column
    # The ordinals count the base frequency, whatever multiple of it a period spans.
    frequency, _, ending = kind[7:-1].lstrip("0123456789").partition("-")
    if frequency not in PERIODS:
        return pa.repeat(kind, len(column))
    (unit, length), ordinals = PERIODS[frequency], column.cast(pa.int64())
    starts = (length * ordinals.fill_null(0).to_numpy() + FIRST_STARTS.get(ending, 0)).astype(
        f"M8[{unit}]"
    )
    starts = starts.astype(np.promote_types(starts.dtype, "M8[s]"))
    return pa.array(starts, mask=ordinals.is_null().to_numpy(zero_copy_only=False))


def _key_columns(keys: PartitionKeys, rows: int) -> Columns:
    return {name: pa.repeat(pa.scalar(value, pa.string()), rows) for name, value in keys}


def group_sizes(path: str) -> list[int]:
    with open(path, "rb") as file:
        metadata = parquet.read_metadata(file)
    return [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]


def columns(path: str, keys: PartitionKeys) -> Columns:
    """For each column, a function that reads it."""

    def read(name: str) -> pa.ChunkedArray:
        pa.default_memory_pool().release_unused()
        with open(path, "rb") as file:
            return _meant(_reader(file).read([name]).column(0), schema, name)

    with open(path, "rb") as file:
        schema = parquet.read_schema(file)
    return _key_columns(keys, sum(group_sizes(path))) | {
        name: partial(read, name) for name in _names(schema)
    }


def blocks(
    path: str, groups: range, keys: PartitionKeys, wanted: list[str] | None
) -> Iterator[Columns]:
    with open(path, "rb") as file:
        reader = _reader(file)
        schema = reader.schema_arrow
        names = _names(schema)
        if wanted and set(wanted) <= {*names, *dict(keys)}:
            names = [name for name in wanted if name in names] or names[:1]
        size = min(max(2 * BLOCK_SIZE // max(len(names), 1), 1 << 12), BLOCK_SIZE // 2)
        for group in groups:
            for batch in reader.iter_batches(size, [group], names):
                yield _key_columns(keys, len(batch)) | {
                    name: _meant(batch[name], schema, name) for name in names
                }
