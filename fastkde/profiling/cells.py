"""Reads a column of text as numbers or times, however its cells are spelled."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .table import Parsed

MISSING = pa.array(["", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "-", "--", "?", "."])
#: A column is numeric if this share of its filled cells can be read.
READABLE_SHARE = 0.7
#: Cells on which the spelling of a column is decided.
PROBE = 2000

_MARKS = {".": ",", ",": "."}  # each decimal mark, with the mark that then groups thousands
_DATES = {
    None: ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y",
           "%b %d %Y", "%d-%b-%y", "%d.%m.%y", "%Y-%m"),
    "dmy": ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"),
    "mdy": ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"),
}  # fmt: skip
_CLOCKS = ("", " %H:%M:%S", " %H:%M", "T%H:%M:%S", " %I:%M:%S %p", " %I:%M %p")


class Unreadable(ValueError):
    """A column that is left out; the message says why."""


def tidy(text: Any) -> Any:
    """Trim the cells, and make the ways of writing "no value" null."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(pc.utf8_lower(text), MISSING), pa.scalar(None, text.type), text)


def _number_pattern(decimal: str) -> str:
    mark, group = (
        re.escape(decimal),
        rf"[{_MARKS[decimal]} '\x{{a0}}\x{{202f}}\x{{2009}}\x{{2019}}]",
    )
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    return rf"(?i)^[-+]?(({whole}({mark}\d*)?|{mark}\d+)(e[-+]?\d+)?|inf|infinity)$"


def _plain_signs(text: Any) -> Any:
    text = pc.replace_substring_regex(text, r"\s?[$€£¥%]\s?|[\x{a0}][$€£¥%]|^'", "")
    text = pc.replace_substring_regex(text, r"^[\x{2212}\x{2013}]", "-")
    text = pc.replace_substring_regex(text, r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2")  # ledgers
    return pc.replace_substring(text, "\u2212", "-")


def _probe(text: Any) -> Any:
    text = text.drop_null()
    return text.take(pa.array(range(0, len(text), max(1, len(text) // PROBE)), pa.int64()))


def decimal_votes(text: Any) -> dict[str, int]:
    """How many probed cells are numbers under each decimal mark."""
    probe = _plain_signs(_probe(text))
    return {
        mark: pc.sum(pc.match_substring_regex(probe, _number_pattern(mark))).as_py() or 0
        for mark in _MARKS
    }


def _as_numbers(text: Any, decimal: str) -> Any:
    if decimal == ".":
        for kind in (pa.int64(), pa.float64()):  # integers first, to keep all their digits
            try:
                _probe(text).cast(kind)
                return text.cast(kind)
            except pa.ArrowInvalid:
                continue
    text = _plain_signs(text)
    readable = pc.match_substring_regex(text, _number_pattern(decimal))
    text = pc.replace_substring_regex(text, rf"[^\w{decimal}+-]", "")
    return pc.if_else(readable, pc.replace_substring(text, ",", "."), None).cast(pa.float64())


def _as_times(text: Any, order: str | None) -> Any:
    for kind in (pa.timestamp("us"), pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
        try:
            return text.cast(kind)
        except pa.ArrowInvalid:
            continue
    probe = _probe(text)

    def read(cells: Any, form: str) -> Any:
        times = pc.strptime(cells, form, "s", error_is_null=True)
        return pc.if_else(pc.greater(pc.year(times), 999), times, None)  # %Y also accepts "24"

    def unread(forms: list[str]) -> int:
        return pc.coalesce(*(read(probe, form) for form in forms)).null_count

    usable = {
        name: [f for date in dates for c in _CLOCKS if unread([f := date + c]) < len(probe)]
        for name, dates in _DATES.items()
        if name is None or order in (None, name)
    }
    choices = [usable[None] + forms for name, forms in usable.items() if name and forms]
    readings = [
        pc.coalesce(*(read(text, form) for form in forms))
        for forms in choices or [usable[None]]
        if forms
    ]
    readings.sort(key=lambda times: times.null_count)
    tied = len(readings) > 1 and readings[0].null_count == readings[1].null_count
    if tied and not readings[0].equals(readings[1]):
        raise Unreadable(
            f"dates such as {probe[0].as_py()!r} may have the day or the month first; "
            "pass --dates dmy or --dates mdy"
        )
    return readings[0] if readings else pa.nulls(len(text))


def parse(text: Any, votes: dict[str, int], decimal: str | None, dates: str | None) -> Parsed:
    """Read tidy text; `decimal` settles a column that its own `votes` do not."""
    probe = _probe(text)
    probe = probe.filter(pc.invert(pc.starts_with(probe, "#")))  # spreadsheet errors are no text
    if len(probe) == 0:
        raise Unreadable("it holds no values")
    if max(votes.values()) >= READABLE_SHARE * len(probe):
        mark = max(votes, key=votes.__getitem__)
        if votes["."] == votes[","]:
            commas = probe.filter(pc.match_substring(probe, ","))
            if decimal is None and len(commas):
                raise Unreadable(
                    f"the comma in {commas[0].as_py()!r} may mark decimals or thousands; "
                    "pass --decimal , or --decimal ."
                )
            marked = len(commas) or pc.any(pc.match_substring(probe, ".")).as_py()
            mark = decimal if decimal and marked else "."
        values = _as_numbers(text, mark)
    elif pc.mean(pc.match_substring_regex(probe, r"\d.*\d\d")).as_py() >= READABLE_SHARE:
        values = _as_times(text, dates)
    else:
        values = pa.nulls(len(text))
    bad = text.filter(pc.and_(values.is_null(), text.is_valid()))
    words = bad.filter(pc.invert(pc.starts_with(bad, "#")))
    if len(words) > (1 - READABLE_SHARE) * (len(text) - text.null_count):
        raise Unreadable(f"it holds text, such as {words[0].as_py()[:30]!r}")
    return Parsed(values, len(bad), tuple(cell[:30] for cell in bad[:100].unique()[:3].to_pylist()))
