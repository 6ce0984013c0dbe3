"""Reads data files as tables: whole if they are small, and otherwise a block at a time."""

import csv
import glob
import gzip
import itertools
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from . import cells, formats, parquet, sheets
from .formats import Columns
from .parsed import HoldsText, Parsed

TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|all):?", re.I)
#: Larger files are streamed. Text takes about twice its size; numbers are read a column at a time.
MOST_TEXT, MOST_ROWS = 1 << 28, 1 << 25
FORMATS = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "sheet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    ".npy": "array",
}


class Spelling(NamedTuple):
    """The options that settle what a file leaves ambiguous."""

    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    counted: bool = False


class Piece(NamedTuple):
    """A file, or the `part` of its rows or row groups that one task reads."""

    path: str
    part: range = range(0)
    rows: int | None = None
    keys: parquet.PartitionKeys = ()


@dataclass(frozen=True)
class Table:
    """Columns as the file holds them, and the spelling that applies to those that are text."""

    columns: Columns
    decimal: str | None = None
    dates: str | None = None
    #: What was left out besides columns, and why.
    notes: dict[str, str] = field(default_factory=dict)
    #: For one block of several, how each column was spelled in the blocks before it.
    habits: dict[str, str] | None = None
    #: Whether the columns were asked for by name, and so are profiled even if they look like codes.
    named: bool = False
    #: Whether a column gives the counts, so that a run of values is no numbering of the rows.
    counted: bool = False
    #: Whether the format marks missing cells itself, so that a label such as "NA" is a label.
    has_nulls: bool = False

    def _raw(self, name: str) -> pa.Array:
        """Formats that can, read a column only now."""
        column = self.columns[name]
        return column() if callable(column) else column

    def cells(self, name: str) -> pa.Array:
        column = self._raw(name)
        if _is_mixed(column):
            column = pc.coalesce(column.field("text"), column.field("typed").cast(pa.string()))
        if _is_text(column) and not self.has_nulls:
            column = cells.tidy(column, cells.MISSING)
        return cells.as_flags(column) if _is_text(column) else column

    def parse(self, name: str) -> Parsed:
        """The column as numbers or times; raises `Unreadable` if it is neither."""
        column = self._raw(name)
        if _is_mixed(column):
            text = self._parse_text(name, column.field("text"), True)
            return cells.merged(column.field("typed"), text, column.field("text"))
        if getattr(column, "type", None) == pa.bool_():
            raise HoldsText("True")
        if _is_text(column) and not self.named:
            cells.refuse_padded_codes(column)
        parsed = (
            self._parse_text(name, column, self.habits is not None)
            if _is_text(column)
            else cells.typed(column)
        )
        if not (self.named or self.counted) and len(self.columns) > 1:
            cells.refuse_row_numbers(parsed.values)
        return cells.with_compact_dates(parsed)

    def _parse_text(self, name: str, text: pa.Array, partial: bool) -> Parsed:
        habit = (self.habits or {}).get(name)
        decimal = habit if habit in (".", ",") else self.decimal
        # Most files need no tidying, which costs more than reading them.
        parsed = cells.parse_plain(text) if decimal != "," else None
        if parsed is None:
            parsed = cells.parse(cells.tidy(text), decimal, self.dates, habit, partial)
        if self.habits is not None and parsed.spelling:
            self.habits.setdefault(name, parsed.spelling)
        return parsed


def _is_text(column: object) -> bool:
    return getattr(column, "type", None) in (pa.string(), pa.large_string())


def _is_mixed(column: object) -> bool:
    return (
        isinstance(column, pa.StructArray)
        and [field.name for field in column.type] == formats.MIXED
    )


def _format(path: str) -> str:
    known = FORMATS.get(Path(path.lower().removesuffix(".gz")).suffix)
    return known or ("parquet" if path != "-" and parquet.is_parquet(path) else "text")


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (
        LookupError,
        pa.ArrowException,
        csv.Error,
        EOFError,
        zlib.error,
        gzip.BadGzipFile,
        ValueError,
    ) as error:
        raise ValueError(f"cannot read {path}: {error}") from error


def find_files(patterns: list[str]) -> list[Piece]:
    """Each file once. A name that exists is never taken for a pattern."""
    found: dict[str, str] = {}
    roots = []
    for pattern in patterns:
        if os.path.isdir(pattern):
            with _reading(pattern):
                paths = [path for path in parquet.files_in(pattern) if _format(path) == "parquet"]
            roots.append(pattern)
        elif pattern == "-" or os.path.lexists(pattern) or glob.escape(pattern) == pattern:
            paths = [pattern]
            roots.append(os.path.dirname(pattern))
        else:
            paths = sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
            roots.append(os.path.dirname(re.split(r"[*?[]", pattern)[0]))
        if not paths:
            raise ValueError(f"no file matches {pattern}")
        found |= {os.path.realpath(path): path for path in paths}
    paths = [path for path in found.values() if not _is_empty(path)] or list(found.values())
    stored = [path for path in paths if _format(path) == "parquet"]
    with _reading(patterns[0]):
        keys = parquet.partition_keys(stored, os.path.commonpath(map(os.path.abspath, roots)))
    return [Piece(path, keys=keys.get(path, ())) for path in paths]


def _is_empty(path: str) -> bool:
    return path != "-" and not os.path.getsize(path) and os.path.isfile(path)


def pieces_of(file: Piece) -> list[Piece]:
    path = file.path
    with _reading(path):
        if _format(path) == "array":
            rows = len(next(iter(formats.array_columns(path).values())))
            parts = (range(rows)[start : start + MOST_ROWS] for start in range(0, rows, MOST_ROWS))
            return [Piece(path, part, len(part)) for part in parts]
        if _format(path) != "parquet":
            return [file]
        pieces, first, rows = [], 0, 0
        for stop, size in enumerate(sizes := parquet.group_sizes(path), 1):
            rows += size
            if rows >= MOST_ROWS // 8 or stop == len(sizes):
                pieces.append(file._replace(part=range(first, stop), rows=rows))
                first, rows = stop, 0
        return pieces or [file._replace(rows=0)]


def read_table(
    pieces: list[Piece], spelling: Spelling, wanted: list[str] | None
) -> Table | Iterator[Table]:
    """One small file whole; otherwise the blocks of all. The path "-" is standard input."""
    path, kind = pieces[0].path, _format(pieces[0].path)
    size = 0 if path == "-" else os.path.getsize(path) * (5 if path.lower().endswith(".gz") else 1)
    if (
        path != pieces[-1].path
        or sum(piece.rows or 0 for piece in pieces) > MOST_ROWS
        or (kind in ("text", "json") and size > MOST_TEXT)
    ):
        return all_blocks(pieces, spelling, wanted)
    if kind == "sheet":
        return replace(next(all_blocks(pieces, spelling, wanted)), habits=None)
    if kind != "text":
        readers: dict[str, Callable[[str], Columns]] = {
            "parquet": partial(parquet.columns, keys=pieces[0].keys),
            "array": formats.array_columns,
            "json": partial(formats.json_file, encoding=spelling.encoding),
        }
        with _reading(path):
            return replace(
                _table(readers[kind](path), spelling, True, wanted), has_nulls=kind == "parquet"
            )
    blocks, held = all_blocks(pieces, spelling, wanted), []
    for block in blocks:
        held.append(block)
        if len(held) * formats.BLOCK_SIZE > MOST_TEXT:
            return itertools.chain((held.pop(0) for _ in range(len(held))), blocks)
    if not held:
        raise ValueError(f"cannot read {path}: it has a header but no rows")
    whole = pa.concat_tables(pa.table(block.columns) for block in held)
    columns = formats.arrow_columns(whole)
    return replace(held[0], columns=columns, notes=held[-1].notes, habits=None)


def all_blocks(
    pieces: list[Piece], spelling: Spelling, wanted: list[str] | None
) -> Iterator[Table]:
    habits: dict[str, str] = {}
    return (block for piece in pieces for block in read_blocks(piece, spelling, wanted, habits))


def read_blocks(
    piece: Piece, spelling: Spelling, wanted: list[str] | None, habits: dict[str, str]
) -> Iterator[Table]:
    """`wanted` names the only columns that need be read."""
    (path, part, _, keys), kind = piece, _format(piece.path)
    with _reading(path):
        if kind == "sheet":
            yield replace(_workbook(path, spelling, wanted), habits=habits)
            return
        if kind == "text":
            blocks, separator = formats.open_delimited(path, spelling.separator, spelling.encoding)
            spelling = spelling._replace(separator=separator)
        elif kind == "parquet":
            blocks = parquet.blocks(path, part, keys, wanted)
        elif kind == "array":
            blocks = formats.array_blocks(path, part)
        else:
            blocks = formats.json_blocks(path, spelling.encoding)
        filled = (block for block in blocks if any(map(len, block.values())))
        for columns, following in itertools.pairwise(itertools.chain(filled, [None])):
            table = _table(columns, spelling, following is None and kind != "parquet", wanted)  # type: ignore[arg-type]
            spelling = spelling._replace(decimal=table.decimal)
            yield replace(table, habits=habits, has_nulls=kind == "parquet")


def _table(columns: Columns, spelling: Spelling, last: bool, wanted: list[str] | None) -> Table:
    columns, notes = _without_total(columns) if last else (columns, {})
    decimal = spelling.decimal or _decimal_mark(columns, spelling.separator)
    return Table(
        columns, decimal, spelling.dates, notes, named=bool(wanted), counted=spelling.counted
    )


def _workbook(path: str, spelling: Spelling, wanted: list[str] | None) -> Table:
    found = {name: _without_total(columns) for name, columns in sheets.sheet_tables(path).items()}
    if not found:
        raise ValueError("no sheet holds a table of numbers or times")
    columns, notes = (
        {
            f"{sheet}: " * (len(found) > 1) + name: item
            for sheet, pair in found.items()
            for name, item in pair[i].items()
        }
        for i in range(2)
    )
    return replace(_table(columns, spelling, False, wanted), notes=notes)


def _without_total(columns: Columns) -> tuple[Columns, dict[str, str]]:
    """A spreadsheet's last row of sums would pass for a row of huge values."""
    first: Any = next(iter(columns.values()), None)
    first = first.field("text") if _is_mixed(first) else first
    if (
        len(columns) > 1
        and _is_text(first)
        and len(first)
        and not any(map(callable, columns.values()))
    ):
        label = first[-1].as_py() or ""
        alone = pc.sum(pc.equal(first, label)).as_py() == 1
        if alone and TOTAL.fullmatch(label.strip()) and len(set(map(len, columns.values()))) == 1:
            note = {"the last row": f"it is labelled {label!r}"}
            return {name: column[:-1] for name, column in columns.items()}, note
    return columns, {}


def _decimal_mark(columns: Columns, separator: str | None) -> str | None:
    """The mark that the columns able to tell agree on."""
    texts = (
        column.field("text").drop_null() if _is_mixed(column) else column
        for column in columns.values()
    )
    probes = (column[: cells.PROBE] for column in texts if _is_text(column))
    votes = [(cells.decimal_votes(cells.tidy(probe)), len(probe)) for probe in probes]
    marks = {
        max(vote, key=vote.__getitem__)
        for vote, size in votes
        if vote["."] != vote[","] and max(vote.values()) > size / 2
    }
    return marks.pop() if len(marks) == 1 else "." if separator == "," and not marks else None
