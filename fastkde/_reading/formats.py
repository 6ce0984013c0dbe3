"""Reads each file format as a stream of blocks of rows. No row is left out without a word."""

import csv
import gzip
import io
import itertools
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import webencodings
from pyarrow import csv as arrow_csv

from .layout import Layout, find_header, find_layout

Columns = dict[str, Any]
#: Characters in a block of text, and values in a block of numbers.
BLOCK_SIZE = 1 << 22


def text_blocks(path: str) -> Iterator[str]:
    with ExitStack() as stack:
        opener: Any = gzip.open if path.lower().endswith(".gz") else open
        file = sys.stdin.buffer if path == "-" else stack.enter_context(opener(path, "rb"))
        blocks, _ = webencodings.iter_decode(iter(partial(file.read, BLOCK_SIZE), b""), "utf-8")
        first = next(blocks, "")
        if "\0" in first[:4096]:
            raise ValueError(
                "it is not text; save it as UTF-8, or give it its format's usual suffix"
            )
        yield first
        yield from blocks


def open_delimited(path: str, separator: str | None) -> tuple[Iterator[Columns], str]:
    """The blocks of a text file, and its separator."""
    blocks = text_blocks(path)
    head = next(blocks)
    layout = find_layout(head, separator)
    return _delimited(itertools.chain([head], blocks), layout), layout.separator


def _delimited(blocks: Iterable[str], layout: Layout) -> Iterator[Columns]:
    """A block ends at a line end, unless that proves to lie inside a quoted cell."""
    rest, skipped = b"", layout.skipped
    for block in itertools.chain(blocks, [None]):
        data = rest + (block.encode() if block else b"")
        end = len(data) if block is None else max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        table = _parse_rows(data[:end], layout, skipped, whole=block is None) if end else None
        rest = data if table is None else data[end:]
        if table is not None:
            skipped = 0
            yield _without_empty_rows(table)
        elif len(rest) > 16 * BLOCK_SIZE:
            raise ValueError(_UNENDED_QUOTE)


_UNENDED_QUOTE = "a quoted cell never ends; mend the stray quotation mark"
#: A row added after each block. If it is not read as a row, the block ends inside a quoted cell.
_SENTINEL = "\x1f"


def _parse_rows(data: bytes, layout: Layout, skipped: int, whole: bool) -> pa.Table | None:
    names, uneven = layout.names, []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        uneven.append(row.text)
        return "skip"

    ending = "\n" + _SENTINEL + layout.separator * (len(names) - 1) + "\n"
    table = arrow_csv.read_csv(
        pa.BufferReader(data + ending.encode()),
        arrow_csv.ReadOptions(
            block_size=len(data) + len(ending), skip_rows=skipped, column_names=names
        ),
        arrow_csv.ParseOptions(
            delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=set_aside
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    if not table.num_rows or table.column(0)[-1].as_py() != _SENTINEL:
        if whole:
            raise ValueError(_UNENDED_QUOTE)
        return None
    rows = [row for row in csv.reader(uneven, delimiter=layout.separator) if row[0][:2] != "# "]
    for row in rows:
        if any(cell.strip() for cell in row[len(names) :]):
            raise ValueError(
                f"the row {layout.separator.join(row)[:60]!r} has {len(row)} fields, but the table "
                f"has {len(names)} columns; quote its fields, or pass --separator"
            )
    return pa.concat_tables([table[:-1], _text_table(rows, names)])


def _text_table(rows: list[list[str]], names: list[str]) -> pa.Table:
    padded = [row + [""] * (len(names) - len(row)) for row in rows]
    return pa.table(
        [pa.array([row[i] for row in padded], pa.string()) for i in range(len(names))], names
    )


def arrow_columns(table: pa.Table) -> Columns:
    return dict(zip(table.column_names, table.columns, strict=True))


def _without_empty_rows(table: pa.Table) -> Columns:
    empty = pc.equal(pc.utf8_trim_whitespace(table.column(0)), "")
    for column in table.columns[1:]:
        if pc.any(empty).as_py():
            empty = pc.and_(empty, pc.equal(pc.utf8_trim_whitespace(column), ""))
    return arrow_columns(table.filter(pc.invert(empty)) if pc.any(empty).as_py() else table)


def json_blocks(path: str) -> Iterator[Columns]:
    rest = ""
    for block in itertools.chain(text_blocks(path), ["\n"]):
        lines, _, rest = (rest + block).rpartition("\n")
        if lines.strip():
            yield json_lines(lines)


def json_lines(text: str) -> Columns:
    from pyarrow import json as arrow_json

    try:
        return arrow_columns(arrow_json.read_json(io.BytesIO(text.encode())).flatten())
    except pa.ArrowInvalid:  # a field mixes types, such as numbers and "N/A"
        records = [_fields(json.loads(line)) for line in text.split("\n") if line.strip()]
    names = dict.fromkeys(name for record in records for name in record)
    return {name: _one_type([record.get(name) for record in records]) for name in names}


def _fields(record: object) -> dict[str, object]:
    """Flattened by one level, as Arrow does."""
    if not isinstance(record, dict):
        raise ValueError("each line must be one JSON object")
    nested = {name: value for name, value in record.items() if isinstance(value, dict)}
    inner = {f"{name}.{key}": item for name in nested for key, item in nested[name].items()}
    return {name: value for name, value in record.items() if name not in nested} | inner


def _one_type(values: list[object]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return pa.array([str(value) for value in values])


def parquet_groups(path: str) -> list[int]:
    """The rows in each row group."""
    from pyarrow import parquet

    with open(path, "rb") as file:  # a path might be taken for a URL
        metadata = parquet.read_metadata(file)
    return [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]


def parquet_columns(path: str) -> Columns:
    """For each column, a function that reads it."""
    from pyarrow import parquet

    def read(name: str) -> pa.ChunkedArray:
        pa.default_memory_pool().release_unused()
        with open(path, "rb") as file:
            return parquet.ParquetFile(file).read([name]).column(0)

    with open(path, "rb") as file:
        return {name: partial(read, name) for name in parquet.read_schema(file).names}


def parquet_blocks(path: str, groups: range, wanted: list[str] | None) -> Iterator[Columns]:
    from pyarrow import parquet

    with open(path, "rb") as file:
        reader = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        names = reader.schema_arrow.names
        names = wanted if wanted and set(wanted) <= set(names) else names
        size = min(max(2 * BLOCK_SIZE // max(len(names), 1), 1 << 12), BLOCK_SIZE // 2)
        for group in groups:
            yield from map(arrow_columns, reader.iter_batches(size, [group], names))


def array_columns(path: str) -> Columns:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"it has shape {array.shape}; save one column or a table")
    return {f"column {i}": c for i, c in enumerate(array.reshape(len(array), -1).T, 1)}


def array_blocks(path: str, rows: range) -> Iterator[Columns]:
    size = max(BLOCK_SIZE // len(array_columns(path)), 1 << 12)
    for start in rows[::size]:  # mapped anew each time, so that pages once read are let go
        stop = min(start + size, rows.stop)
        yield {name: column[start:stop] for name, column in array_columns(path).items()}


def sheet_columns(path: str) -> Columns:
    import python_calamine

    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
    except python_calamine.CalamineError as error:
        raise ValueError(str(error)) from error
    columns = {}
    for sheet in sheets:
        rows = [[str(cell) for cell in row] for row in sheet.to_python()]
        if len(rows := [row for row in rows if any(row)]) > 1:
            names, start = find_header(rows[:1000])
            columns[sheet.name] = _without_empty_rows(_text_table(rows[start:], names))
    prefix = len(columns) > 1
    return {
        f"{sheet}: {name}" if prefix else name: column
        for sheet, table in columns.items()
        for name, column in table.items()
    }
