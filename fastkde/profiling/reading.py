"""Reads a data file into columns. No column or cell is left out without a word."""

import csv
import gzip
import io
import re
import sys
import zlib
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import webencodings
from pyarrow import csv as arrow_csv

from . import cells
from .layout import find_header, find_layout
from .table import Parsed

TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average):?", re.I)


@dataclass(frozen=True)
class Table:
    """Columns as the file holds them, and the spelling that applies to those that are text."""

    columns: dict[str, Any]
    decimal: str | None = None
    dates: str | None = None
    #: What was left out besides columns, and why.
    notes: dict[str, str] = field(default_factory=dict)

    def cells(self, name: str) -> Any:
        """The column as it stands. Formats that can, read it only now."""
        column = self.columns[name]
        column = column() if callable(column) else column
        return cells.tidy(column) if _is_text(column) else column

    def parse(self, name: str) -> Parsed:
        """The column as numbers or times; raises `Unreadable` if it is neither."""
        column = self.cells(name)
        if _is_text(column):
            return cells.parse(column, cells.decimal_votes(column), self.decimal, self.dates)
        return Parsed(column)


def _is_text(column: Any) -> bool:
    return getattr(column, "type", None) in (pa.string(), pa.large_string())


def read_table(
    path: str, separator: str | None = None, decimal: str | None = None, dates: str | None = None
) -> Table:
    """Read a file, or standard input if `path` is "-"."""
    suffix = Path(path.lower().removesuffix(".gz")).suffix
    try:
        if suffix in (".parquet", ".pq"):
            columns = _read_parquet(path)
        elif suffix == ".npy":
            columns = _read_array(path)
        elif suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            columns = _read_sheet(path)
        elif suffix in (".jsonl", ".ndjson"):
            columns = _read_json_lines(_read_text(path))
        else:
            columns, separator = _read_delimited(_read_text(path), separator)
    except (pa.ArrowException, csv.Error, EOFError, zlib.error, ValueError) as error:
        raise ValueError(f"cannot read {path}: {error}") from error
    columns, notes = _without_total(columns)
    return Table(columns, decimal or _decimal_mark(columns, separator), dates, notes)


def _without_total(columns: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """A spreadsheet's last row of sums would pass for a row of huge values."""
    if len(columns) > 1 and all(map(_is_text, columns.values())):
        first = next(iter(columns.values()))
        label = first[-1].as_py() or ""
        alone = pc.sum(pc.equal(first, label)).as_py() == 1
        if alone and TOTAL.fullmatch(label.strip()) and len(set(map(len, columns.values()))) == 1:
            note = {"the last row": f"it is labelled {label!r}"}
            return {name: column[:-1] for name, column in columns.items()}, note
    return columns, {}


def _decimal_mark(columns: dict[str, Any], separator: str | None) -> str | None:
    """The mark that the columns able to tell agree on."""
    probes = (column[: cells.PROBE] for column in columns.values() if _is_text(column))
    votes = [(cells.decimal_votes(cells.tidy(probe)), len(probe)) for probe in probes]
    marks = {
        max(vote, key=vote.__getitem__)
        for vote, size in votes
        if vote["."] != vote[","] and max(vote.values()) > size / 2
    }
    return marks.pop() if len(marks) == 1 else "." if separator == "," and not marks else None


def _read_text(path: str) -> str:
    raw = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    text, _ = webencodings.decode(
        gzip.decompress(raw) if path.lower().endswith(".gz") else raw, "utf-8"
    )
    if "\0" in text[:4096]:
        raise ValueError("it is not text; save it as UTF-8, or give it its format's usual suffix")
    return text


def _read_delimited(text: str, separator: str | None) -> tuple[dict[str, Any], str]:
    layout = find_layout(text, separator)
    names, uneven = layout.names, []

    def set_aside(row: Any) -> str:
        uneven.append(row.text)
        return "skip"

    table = arrow_csv.read_csv(
        io.BytesIO(text.encode() + b"\n\n"),
        arrow_csv.ReadOptions(skip_rows=layout.skipped, column_names=names, block_size=1 << 24),
        arrow_csv.ParseOptions(
            delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=set_aside
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    rows = [row for row in csv.reader(uneven, delimiter=layout.separator) if row[0][:2] != "# "]
    for row in rows:
        if any(cell.strip() for cell in row[len(names) :]):
            raise ValueError(
                f"the row {layout.separator.join(row)[:60]!r} has {len(row)} fields, but the table "
                f"has {len(names)} columns; quote its fields, or pass --separator"
            )
    return _without_empty_rows(
        pa.concat_tables([table, _text_table(rows, names)])
    ), layout.separator


def _text_table(rows: list[list[str]], names: list[str]) -> Any:
    padded = [row + [""] * (len(names) - len(row)) for row in rows]
    return pa.table(
        [pa.array([row[i] for row in padded], pa.string()) for i in range(len(names))], names
    )


def _without_empty_rows(table: Any) -> dict[str, Any]:
    empty = pc.equal(pc.utf8_trim_whitespace(table.column(0)), "")
    for column in table.columns[1:]:
        if pc.any(empty).as_py():
            empty = pc.and_(empty, pc.equal(pc.utf8_trim_whitespace(column), ""))
    table = table.filter(pc.invert(empty))
    if table.num_rows == 0:
        raise ValueError("it has a header but no rows")
    return dict(zip(table.column_names, table.columns, strict=True))


def _read_parquet(path: str) -> dict[str, Any]:
    from pyarrow import parquet

    def read(name: str) -> Any:
        pa.default_memory_pool().release_unused()
        with open(path, "rb") as file:  # a path might be taken for a URL
            return parquet.ParquetFile(file).read([name]).column(0)

    with open(path, "rb") as file:
        return {name: partial(read, name) for name in parquet.read_schema(file).names}


def _read_array(path: str) -> dict[str, Any]:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    if array.ndim not in (1, 2):
        raise ValueError(f"it has shape {array.shape}; save one column or a table")
    return {f"column {i}": c for i, c in enumerate(array.reshape(len(array), -1).T, 1)}


def _read_sheet(path: str) -> dict[str, Any]:
    import python_calamine

    try:
        book = python_calamine.CalamineWorkbook.from_path(path)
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


def _read_json_lines(text: str) -> dict[str, Any]:
    import json

    from pyarrow import json as arrow_json

    try:
        table = arrow_json.read_json(io.BytesIO(text.encode())).flatten()
        return dict(zip(table.column_names, table.columns, strict=True))
    except pa.ArrowInvalid:  # a field mixes types, such as numbers and "N/A": read it as text
        records = [json.loads(line) for line in text.split("\n") if line.strip()]
    if not all(isinstance(record, dict) for record in records):
        raise ValueError("each line must be one JSON object")
    names = list(dict.fromkeys(name for record in records for name in record))
    rows = [[str(record.get(name)) for name in names] for record in records]
    return _without_empty_rows(_text_table(rows, names))
