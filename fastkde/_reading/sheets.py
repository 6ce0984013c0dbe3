"""Reads a workbook, keeping each cell's own type."""

import zipfile
from datetime import date, datetime, time, timedelta
from typing import Any

import python_calamine

from .formats import Columns, typed_column
from .layout import find_header

Grid = list[list[Any]]


def _grids(path: str) -> dict[str, Grid]:
    """Each sheet from its first cell. A label merged down a column belongs to all its rows."""
    grids = {}
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(
                    name, load_merged_cells=not path.lower().endswith(".ods")
                )
                grids[name] = grid = sheet.to_python(skip_empty_area=False)
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                    for row in grid[top + 1 : bottom + 1]:
                        row[left : left + 1] = grid[top][left : left + 1]
    except python_calamine.CalamineError as error:
        raise ValueError(str(error)) from error
    return grids


def _restore_errors(path: str, grids: dict[str, Grid]) -> None:
    """Calamine reads #DIV/0! as an empty cell. The slower openpyxl runs only if there is one."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        parts = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        if not any(b' t="e"' in archive.read(name) for name in parts):
            return
    import openpyxl  # type: ignore[import-untyped]

    with open(path, "rb") as file:
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
            for cell in (cell for row in sheet for cell in row if cell.data_type == "e"):
                grids[sheet.title][cell.row - 1][cell.column - 1] = cell.value


def _as_shown(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _column(cells: list[Any]) -> object:
    """Calamine gives midnight as a date, and a duration under a day may be a time."""
    lengths = any(isinstance(cell, timedelta) for cell in cells)
    for i, cell in enumerate(cells):
        if type(cell) is date:
            cells[i] = datetime.combine(cell, time())
        elif lengths and isinstance(cell, time):
            cells[i] = datetime.combine(date.min, cell) - datetime.min
    return typed_column([None if cell == "" else cell for cell in cells])


def sheet_tables(path: str) -> dict[str, Columns]:
    """The sheets that hold a table; a sheet of notes has no digits under its heading."""
    grids, tables = _grids(path), {}
    _restore_errors(path, grids)
    for name, grid in grids.items():
        rows = [row for row in grid if any(cell != "" for cell in row)]
        used = [
            i
            for i, column in enumerate(zip(*rows, strict=True))
            if any(cell != "" for cell in column)
        ]
        if len(rows) > 1:
            names, start = find_header([[_as_shown(row[i]) for i in used] for row in rows[:1000]])
            cells = (cell for row in rows[start:1000] for cell in row)
            if any(
                not isinstance(cell, str) or not any(map(str.isalpha, cell or "x"))
                for cell in cells
            ):
                tables[name] = {
                    key: _column([row[i] for row in rows[start:]])
                    for key, i in zip(names, used, strict=True)
                }
    return tables
