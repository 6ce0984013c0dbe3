"""Reads each file format as a stream of blocks of rows. No row is left out without a word."""

import codecs
import csv
import gzip
import io
import itertools
import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import datetime, time, timedelta
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from .layout import Layout, find_layout, is_comment, single_spaced

Columns = dict[str, Any]
MIXED = ["typed", "text"]
#: Characters in a block of text, and values in a block of numbers.
BLOCK_SIZE = 1 << 22
#: In order of preference. Numbers have too few letters to tell others; those need --encoding.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def _whole_lines(head: bytes) -> bytes:
    """Up to the last line feed, which in big-endian UTF-16 starts with a zero at an even place."""
    lines = head[: head.rfind(b"\n")]
    return lines.removesuffix(b"\0") if len(lines) % 2 else lines


def text_blocks(path: str, encoding: str | None) -> Iterator[str]:
    with ExitStack() as stack:
        opener: Any = gzip.open if path.lower().endswith(".gz") else open
        file = sys.stdin.buffer if path == "-" else stack.enter_context(opener(path, "rb"))
        head = file.read(BLOCK_SIZE)
        lines = head if len(head) < BLOCK_SIZE else _whole_lines(head)
        matches = from_bytes(lines, threshold=1, cp_isolation=ENCODINGS, preemptive_behaviour=False)
        possible = [name for match in matches for name in match.could_be_from_charset]
        encoding = encoding or min(possible, key=ENCODINGS.index, default="utf_8")
        raw = itertools.chain([head], iter(partial(file.read, BLOCK_SIZE), b""))
        blocks = codecs.iterdecode(raw, encoding, "replace")
        first = next(blocks, "").removeprefix("\ufeff")
        if "\0" in first[:4096]:
            raise ValueError(
                "it is not text; pass --encoding, or give it its format's usual suffix"
            )
        yield first
        yield from blocks


def open_delimited(
    path: str, separator: str | None, encoding: str | None
) -> tuple[Iterator[Columns], str]:
    """The blocks of a text file, and its separator."""
    blocks = text_blocks(path, encoding)
    head = next(blocks)
    if len(head) > BLOCK_SIZE // 4 and not re.search("[\r\n]", head):
        raise ValueError("its first line is over a million characters long; save one row to a line")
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
            # Arrow drops blank lines, so in a lone column an empty cell was written on purpose.
            yield _without_empty_rows(table) if table.num_columns > 1 else arrow_columns(table)
        elif len(rest) > 16 * BLOCK_SIZE:
            raise ValueError(_UNENDED_QUOTE if end else "a line never ends; save one row to a line")


_UNENDED_QUOTE = "a quoted cell never ends; mend the stray quotation mark"
#: A row added after each block. If it is not read as a row, the block ends inside a quoted cell.
_SENTINEL = "\x1f"


def _parse_rows(data: bytes, layout: Layout, skipped: int, whole: bool) -> pa.Table | None:
    names, uneven = layout.names, []
    data = single_spaced(data.decode()).encode() if layout.aligned else data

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
    rows = [row for row in csv.reader(uneven, delimiter=layout.separator) if not is_comment(row)]
    for row in rows:
        if layout.aligned or any(cell.strip() for cell in row[len(names) :]):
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


def json_blocks(path: str, encoding: str | None) -> Iterator[Columns]:
    blocks = text_blocks(path, encoding)
    rest = next(blocks)
    if rest.lstrip().startswith("[") or rest.count("\n") < 2:
        yield _whole_json(rest + "".join(blocks))
        return
    for block in itertools.chain(blocks, ["\n"]):
        lines, _, rest = (rest + block).rpartition("\n")
        if lines.strip():
            yield json_records(lines)


def json_file(path: str, encoding: str | None) -> Columns:
    return _whole_json("".join(text_blocks(path, encoding)))


def _whole_json(text: str) -> Columns:
    columns = json_records(text)
    if max(map(len, columns.values()), default=0) == 1 and not text.lstrip().startswith("["):
        raise ValueError(
            'it is one JSON object; save records, as pandas does with orient="records"'
        )
    return columns


def json_records(text: str) -> Columns:
    """One object to a line, or an array of objects."""
    from pyarrow import json as arrow_json

    text = re.sub(r"(?m)^(```|#|//).*", "", text)  # comments, which no JSON value can start like
    if not text.strip():
        raise ValueError("the file is empty")
    if text.lstrip().startswith("["):
        records = list(map(_fields, json.loads(text)))
    else:
        try:
            return arrow_columns(arrow_json.read_json(io.BytesIO(text.encode())).flatten())
        except pa.ArrowInvalid:  # a field mixes types, such as numbers and "N/A"
            records = [_fields(json.loads(line)) for line in text.split("\n") if line.strip()]
    names = dict.fromkeys(name for record in records for name in record)
    return {name: typed_column([record.get(name) for record in records]) for name in names}


def _fields(record: object) -> dict[str, object]:
    """Flattened by one level, as Arrow does."""
    if not isinstance(record, dict):
        raise ValueError("each record must be a JSON object")
    nested = {name: value for name, value in record.items() if isinstance(value, dict)}
    inner = {f"{name}.{key}": item for name in nested for key, item in nested[name].items()}
    return {name: value for name, value in record.items() if name not in nested} | inner


def typed_column(cells: list[Any]) -> pa.Array:
    """Where types are mixed, the usual one is kept in "typed" and all else is "text"."""
    try:
        return pa.array(cells)
    except (pa.ArrowException, OverflowError):
        kinds = [float if type(cell) is int else type(cell) for cell in cells]
    counts = Counter(kind for kind in kinds if kind in (float, datetime, timedelta, time))
    usual = max(counts, key=counts.__getitem__, default=None)
    pairs = list(zip(cells, kinds, strict=True))
    text = pa.array(
        [None if kind is usual or cell is None else str(cell) for cell, kind in pairs], pa.string()
    )
    typed = [
        (float(cell) if kind is float else cell) if kind is usual else None for cell, kind in pairs
    ]
    return text if usual is None else pa.StructArray.from_arrays([pa.array(typed), text], MIXED)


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
