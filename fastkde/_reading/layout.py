"""Finds the separator, the header and any title above it, from the first lines of a file."""

import csv
import io
import itertools
import re
from collections import Counter
from dataclasses import dataclass

#: In order of preference: a comma may be a decimal mark, and a space anything at all.
SEPARATORS = ("\t", ";", "|", ",", " ")
#: Characters and rows examined; enough for a long preamble and many rows after it.
HEAD_SIZE, HEAD_ROWS = 1 << 16, 1000

_VALUE = re.compile(
    r"(?:[<>≤≥]=?\s?)?[-+\u2212(]?[$€£]?\s?[.,]?\d[\d.,:/'\s+\-TZeE]*([%$€£)]|[ap]m)?|nan|-?inf",
    re.I,
)
#: A first cell that only failed to be a number, and so is no header of a lone column.
_SPOILT = re.compile(r"^#|\d[.,]\d|^(n/?a|null|none|-+|\?)$", re.I)
_YEAR = re.compile(r"(19|20)\d\d")
_COMMA_NUMBER = re.compile(r"[-+\u2212]?\d[\d.]*(,\d+)+(\.\d+)?([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Layout:
    """The data start after `skipped` lines. If `aligned`, any run of spaces is one separator."""

    separator: str
    names: list[str]
    skipped: int
    aligned: bool = False


def is_comment(row: list[str]) -> bool:
    return row[0].startswith(("# ", "```"))


def single_spaced(text: str) -> str:
    """Comments become empty lines, so that lines keep their numbers."""
    text = re.sub(r"(?m)^[ \t]*#.*|^[ \t]+|[ \t]+(?=\r?$)", "", text)
    return re.sub(r"[ \t]+", " ", text)


def _rows(head: str, separator: str) -> list[tuple[int, list[str]]]:
    """The rows that are neither empty nor comments, each with the line on which it ends."""
    reader = csv.reader(io.StringIO(head, newline=None), delimiter=separator)
    filled = ((reader.line_num, row) for row in reader if any(map(str.strip, row)))
    rows = itertools.islice(filled, HEAD_ROWS)
    return [(line, row) for line, row in rows if not is_comment(row)]


def _usual_width(rows: list[list[str]]) -> tuple[int, float]:
    widths = Counter(map(len, rows[len(rows) // 2 :]))  # past any title
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return width, count / max(widths.total(), 1)


def _is_one_column_with_commas(head: str) -> bool:
    """A header with no comma above numbers such as 3,6 or 1,250."""
    lines = [row[0].strip() for _, row in _rows(head, "\t")]
    first = next((i for i, line in enumerate(lines) if _VALUE.fullmatch(line)), 0)
    commas = [line for line in lines[first:] if "," in line]
    named = first > 0 and "," not in lines[first - 1]
    return named and all(_COMMA_NUMBER.fullmatch(line) for line in commas)


def _is_aligned(head: str) -> bool:
    """Whether runs of spaces part the columns, so that two spaces are no empty cell."""
    plain, joined = (
        {len(row) for _, row in _rows(text, " ")[text.strip().count("\n") > 0 :]}
        for text in (head, single_spaced(head))
    )
    return len(joined) == 1 or len(plain) > 1


def _separator(head: str) -> str:
    for separator in SEPARATORS:
        rows = [
            row
            for _, row in _rows(
                single_spaced(head) if separator == " " and _is_aligned(head) else head, separator
            )
        ]
        width, share = _usual_width(rows)
        if width < 2 or share < 0.6 or (separator == "," and _is_one_column_with_commas(head)):
            continue
        # A space must split every row alike, or it belongs to dates or digit groups.
        if separator != " " or (
            len(rows[0]) in (width, width - 1) and ":" not in "".join(rows[-1])
        ):
            return separator
    return "\t"


def _is_header_of_numbers(row: list[str], below: list[list[str]]) -> bool:
    """Such as "name,2023,2024", a word above numbers, or a nameless data frame's "0,1,2"."""
    cells = [cell.strip() for cell in row]
    numbers = [cell for cell in cells if cell]
    labels = [bool(_VALUE.fullmatch(other[0].strip())) for other in below]
    word = cells[0][:1].isalpha() and not (_SPOILT.search(cells[0]) or _VALUE.fullmatch(cells[0]))
    if word and len(cells) > 1 and sum(labels) > 0.8 * len(labels):
        return True
    if len(numbers) > 1 and numbers == list(map(str, range(len(numbers)))):
        return any("." in cell for other in below for cell in other)
    years = [i for i, cell in enumerate(cells) if _YEAR.fullmatch(cell)]
    if (
        not years
        or len(cells) < 2
        or any(re.search(r"\d", c) and not _YEAR.fullmatch(c) for c in cells)
    ):
        return False
    again = [
        bool(_YEAR.fullmatch(other[i].strip())) for other in below for i in years if i < len(other)
    ]
    return sum(again) < 0.1 * len(again)


def find_header(rows: list[list[str]]) -> tuple[list[str], int]:
    """The column names, and the index of the first row of data."""
    width = _usual_width(rows)[0]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    values = [sum(bool(_VALUE.fullmatch(cell.strip())) for cell in row) for row in rows]
    full = sorted(filled[len(rows) // 2 :])[len(rows) // 4]
    usual = sorted(values[len(rows) // 2 :])[len(rows) // 4]
    # Titles and notes are narrower than the table; a header holds fewer numbers than its rows.
    long = [i for i, row in enumerate(rows) if len(row) >= width - 1]
    wide = [i for i in long if filled[i] > full / 2 or (width > 1 and not rows[i][0].strip())]
    start = next((i for i in wide if values[i] >= max(usual * 0.6, 1)), None)
    above = [i for i in wide if (start is None or i < start) and values[i] < filled[i]]
    if not above:
        start = start or 0
        while (
            start and start - 1 in long and values[start - 1] == filled[start - 1]
        ):  # rows with gaps
            start -= 1
        if not _is_header_of_numbers(rows[start], rows[start + 1 :]):
            return _unique([""] * width), start
        above = [start]
    # Above a lone column of numbers, the header is the last of any lines of text.
    header = max(above, key=lambda i: (filled[i], i if width == 1 and start is not None else -i))
    while width == 1 and header and _SPOILT.search(rows[header][0].strip()):
        header -= 1
    names, first = [cell.strip() for cell in rows[header]], header + 1
    while width > 1 and start is not None and first < start and _is_row_of_units(rows[first]):
        first += 1
    if (
        len(names) == width - 1
        and all(len(row) == width for row in rows[first:])
        and any(row[-1].strip() for row in rows[first:])
    ):
        labels = [row[0] for row in rows[first:]]
        numbered = labels == [str(i + 1) for i in range(len(labels))]
        if len(set(labels)) < len(labels) or (not numbered and any(map(_VALUE.fullmatch, labels))):
            raise ValueError(
                f"its header has {width - 1} names, but its rows have {width} fields; "
                "name every column"
            )
        names.insert(0, "row names")  # as R writes them
    return _unique(names + [""] * (width - len(names))), first


def _is_row_of_units(row: list[str]) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    return not any(
        _VALUE.fullmatch(cell) or (_SPOILT.search(cell) and cell != "-") for cell in cells
    ) and set(cells) != {"-"}


def _unique(names: list[str]) -> list[str]:
    unique: list[str] = []
    for number, name in enumerate(names, 1):
        name = name or f"column {number}"
        unique.append(f"{name} ({number})" if name in unique else name)
    return unique


def find_layout(text: str, separator: str | None) -> Layout:
    head = text[: max(HEAD_SIZE, 8 * text.find("\n"))]
    if len(head) < len(text):
        head = head[: max(head.rfind("\n"), head.rfind("\r"))]
    if declared := re.match(r"sep=(.)\r?\n", head):  # a spreadsheet's own note
        separator = separator or declared[1]
    separator = separator or _separator(head)
    aligned = separator == " " and _is_aligned(head)
    rows = _rows(single_spaced(head) if aligned else head, separator)
    if not rows:
        raise ValueError("the file is empty")
    names, start = find_header([row for _, row in rows])
    if not start and rows[0][0] > 1:  # the last comment may hold the names, as NumPy writes them
        comment = re.split(r"\r\n?|\n", head)[rows[0][0] - 2].lstrip().removeprefix("#").strip()
        found = _rows(single_spaced(comment) if aligned else comment, separator)
        if found and len(found[0][1]) == len(names):
            names = _unique([cell.strip() for cell in found[0][1]])
    names[0] = names[0].removeprefix("#") or names[0]
    return Layout(separator, names, rows[start - 1][0] if start else rows[0][0] - 1, aligned)
