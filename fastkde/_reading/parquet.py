"""Reads Parquet, with what pandas and Hive mean by their additions to it."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet

from .formats import BLOCK_SIZE, Columns

#: NumPy's unit for each frequency of pandas' periods, which are counted from 1970.
PERIODS = {
    "Y": "Y",
    "A": "Y",
    "Q": "3M",
    "M": "M",
    "W": "W",
    "D": "D",
    "h": "h",
    "min": "m",
    "s": "s",
}


def _reader(file: BinaryIO) -> parquet.ParquetFile:
    """It takes a file, since a path might be taken for a URL. Nanoseconds would end in 2262."""
    return parquet.ParquetFile(
        file, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
    )


def _names(schema: pa.Schema) -> list[str]:
    return [name for name in schema.names if not name.startswith("__index_level_")]


def _meant(column: pa.ChunkedArray, schema: pa.Schema, name: str) -> pa.ChunkedArray:
    described = json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("columns", [])
    kind = next((str(c.get("numpy_type")) for c in described if c.get("field_name") == name), "")
    if not kind.startswith("period["):
        return column
    unit, ordinals = PERIODS.get(kind[7:-1].split("-")[0]), column.cast(pa.int64())
    if unit is None:
        return pa.repeat(kind, len(column))
    starts = ordinals.fill_null(0).to_numpy().astype(f"M8[{unit}]").astype("M8[s]")
    return pa.array(starts, mask=ordinals.is_null().to_numpy(zero_copy_only=False))


def _partition_keys(path: str, rows: int) -> Columns:
    """Hive keeps the columns by which it splits a table in the folders' names."""
    pairs = (unquote(folder).split("=", 1) for folder in Path(path).parts[:-1] if "=" in folder)
    return {
        key: pa.repeat("" if value == "__HIVE_DEFAULT_PARTITION__" else value, rows)
        for key, value in pairs
    }


def group_sizes(path: str) -> list[int]:
    with open(path, "rb") as file:
        metadata = parquet.read_metadata(file)
    return [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]


def columns(path: str) -> Columns:
    """For each column, a function that reads it."""

    def read(name: str) -> pa.ChunkedArray:
        pa.default_memory_pool().release_unused()
        with open(path, "rb") as file:
            return _meant(_reader(file).read([name]).column(0), schema, name)

    with open(path, "rb") as file:
        schema = parquet.read_schema(file)
    return _partition_keys(path, sum(group_sizes(path))) | {
        name: partial(read, name) for name in _names(schema)
    }


def blocks(path: str, groups: range, wanted: list[str] | None) -> Iterator[Columns]:
    with open(path, "rb") as file:
        reader = _reader(file)
        schema, keys = reader.schema_arrow, _partition_keys(path, 0)
        names = _names(schema)
        if wanted and set(wanted) <= {*names, *keys}:
            names = [name for name in wanted if name in names] or names[:1]
        size = min(max(2 * BLOCK_SIZE // max(len(names), 1), 1 << 12), BLOCK_SIZE // 2)
        for group in groups:
            for batch in reader.iter_batches(size, [group], names):
                yield _partition_keys(path, len(batch)) | {
                    name: _meant(batch[name], schema, name) for name in names
                }
