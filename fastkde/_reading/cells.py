"""Reads a column of text as numbers or times, however its cells are spelled."""

import re
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._engine.compile import Floats
from .parsed import CLOCK, READABLE_SHARE, HoldsText, Parsed

MISSING = ("", "na", "n/a", "n.a.", "nan", "null", "-", "--", "?", ".")
#: Among numbers these words mean no value too, but among other words they are answers.
NO_NUMBER = (*MISSING, "none", "nil")
#: Cells on which the spelling of a column is decided.
PROBE = 2000
#: A shorter run from 0 or 1 may well be the values of a table of counts.
FEWEST_NUMBERED = 20

_MARKS = {".": ",", ",": "."}  # each decimal mark, with the mark that then groups thousands
_DATES = {
    None: ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y",
           "%b %d %Y", "%d-%b-%y", "%d.%m.%y", "%Y-%m"),
    "dmy": ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"),
    "mdy": ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"),
}  # fmt: skip
_CLOCKS = ("", " %H:%M:%S", " %H:%M", "T%H:%M:%S", " %I:%M:%S %p", " %I:%M %p")
_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d(:?\d\d)?)?)?$"
_FRACTION = r"(?P<clock>:\d\d:\d\d)[.,](?P<fraction>\d+)"
_CLOCK = r"(?i)^(?P<h>\d{1,4}):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))?(?: ?(?P<half>[ap])m)?$"
#: The signs that make a number a limit, with the flag of `censored` that each stands for.
_LIMITS = {-1: r"^(<=?|≤)\s*", 1: r"^(>=?|≥)\s*|\s*\+$"}
#: The first and last day that eight digits are taken for.
COMPACT_DATES = 19000101, 20991231
_FINE_ISO = r"^\d{4}-\d\d-\d\d[T ][\d:]+[.Z+-]"


class Unreadable(ValueError):
    """A column that is left out; the message says why."""


def tidy(text: pa.Array, missing: tuple[str, ...] = NO_NUMBER) -> pa.Array:
    """Trim the cells, and make the ways of writing "no value" null."""
    text = pc.utf8_trim_whitespace(text)
    absent = pc.is_in(pc.utf8_lower(text), pa.array(missing))
    return pc.if_else(absent, pa.scalar(None, text.type), text)


def _number_pattern(decimal: str) -> str:
    mark, group = (
        re.escape(decimal),
        rf"[{_MARKS[decimal]} '\x{{a0}}\x{{202f}}\x{{2009}}\x{{2019}}]",
    )
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    return rf"(?i)^[-+]?(({whole}({mark}\d*)?|{mark}\d+)(e[-+]?\d+)?|inf|infinity)$"


def _plain_signs(text: pa.Array) -> pa.Array:
    text = pc.replace_substring_regex(text, r"\s?[$€£¥%]\s?|[\x{a0}][$€£¥%]|^'", "")
    text = pc.replace_substring_regex(text, r"^[\x{2212}\x{2013}]", "-")
    text = pc.replace_substring_regex(text, r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2")  # ledgers
    return pc.replace_substring(text, "\u2212", "-")


def _without_limit_signs(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, "|".join(_LIMITS.values()), "")


def _limit_flags(text: pa.Array) -> Floats | None:
    """For cells such as "<1.5", ">100" and "5+"; None if there are none."""
    if not pc.any(pc.match_substring_regex(text, r"^[<>≤≥]|\+$")).as_py():
        return None
    flags = np.zeros(len(text))
    for flag, signs in _LIMITS.items():
        flags[np.asarray(pc.match_substring_regex(text, signs).fill_null(False))] = flag
    return flags


def as_flags(text: pa.Array) -> pa.Array:
    """A column of only true and false, in any case, as booleans; any other as it is."""
    for cells in (text[:PROBE], text):
        words = pc.utf8_lower(cells)
        if not pc.all(
            pc.is_in(words.drop_null(), pa.array(["true", "false"])), min_count=0
        ).as_py():
            return text
    return pc.equal(words, "true")


def with_compact_dates(parsed: Parsed) -> Parsed:
    """Whole numbers such as 20240131 are dates. A few others, such as 0, are then unreadable."""
    numbers: Any = parsed.values
    kind = getattr(numbers, "type", pa.null())
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return parsed
    start = pc.approximate_median(numbers[:PROBE]).as_py()
    if start is not None and not COMPACT_DATES[0] <= start <= COMPACT_DATES[1]:
        return parsed
    digits, absent = (
        np.nan_to_num(np.asarray(numbers.fill_null(0))),
        np.asarray(numbers.is_null(nan_is_null=True)),
    )
    inside = digits.clip(*COMPACT_DATES).astype(np.int64)
    years, rest = np.divmod(inside, 10_000)
    months, days = np.divmod(rest, 100)
    starts = (12 * (years - 1970) + months - 1).astype("M8[M]")
    dates = starts.astype("M8[D]") + (days - 1).astype("m8[D]")
    valid = (inside == digits) & (months >= 1) & (months <= 12) & (dates.astype("M8[M]") == starts)
    if valid.sum() <= READABLE_SHARE * (~absent).sum():
        return parsed
    bad = digits[~valid & ~absent]
    return parsed._replace(
        values=pa.array(dates.astype("M8[s]"), mask=~valid),
        bad_count=parsed.bad_count + bad.size,
        bad_cells=(*parsed.bad_cells, *(f"{cell:.15g}" for cell in np.unique(bad[:100])))[:3],
    )


def _probe(text: pa.Array) -> pa.Array:
    text = text.drop_null()
    return text.take(np.arange(0, len(text), max(1, len(text) // PROBE)))


def decimal_votes(probe: pa.Array) -> dict[str, int]:
    """How many cells are numbers under each decimal mark."""
    probe = _plain_signs(_without_limit_signs(probe))
    return {
        mark: pc.sum(pc.match_substring_regex(probe, _number_pattern(mark))).as_py() or 0
        for mark in _MARKS
    }


def _plain_numbers(text: pa.Array) -> pa.Array:
    """The column if every cell is a number as a program writes it, or else None."""
    for kind in (pa.int64(), pa.float64()):  # integers first, to keep all their digits
        try:
            text[:PROBE].cast(kind)
            return text.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def parse_plain(text: pa.Array) -> Parsed | None:
    probe = text[:PROBE]
    if pc.any(pc.match_substring(probe, "x", ignore_case=True)).as_py():  # Arrow reads 0x1F
        return None
    if (numbers := _plain_numbers(text)) is None:
        return None
    return Parsed(numbers, spelling="." if pc.any(pc.match_substring(probe, ".")).as_py() else None)


def _as_numbers(text: pa.Array, decimal: str) -> pa.Array:
    if decimal == "." and (numbers := _plain_numbers(text)) is not None:
        return numbers
    text = _plain_signs(text)
    readable = pc.match_substring_regex(text, _number_pattern(decimal))
    text = pc.replace_substring_regex(text, rf"[^\w{decimal}+-]", "")
    return pc.if_else(readable, pc.replace_substring(text, ",", "."), None).cast(pa.float64())


def _iso_times(text: pa.Array) -> pa.Array:
    for kind in (pa.timestamp(unit, zone) for zone in (None, "UTC") for unit in ("us", "ns")):
        try:
            return text.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def _strptime(text: pa.Array, form: str, fractions: bool) -> pa.Array:
    whole = pc.replace_substring_regex(text, _FRACTION, r"\1") if fractions else text
    times = pc.strptime(whole, form, "s", error_is_null=True)
    # %Y also accepts "24", and some versions of Arrow take 31 February for a day in March.
    late = "^" + re.sub(
        "%.", lambda field: "(29|30|31)" if field[0] == "%d" else r"\w+", form.replace(".", r"\.")
    )
    rolled = pc.and_(pc.less(pc.day(times), 4), pc.match_substring_regex(whole, late + "$"))
    times = pc.if_else(pc.and_not(pc.greater(pc.year(times), 999), rolled), times, None)
    if not fractions:
        return times
    digits = pc.struct_field(pc.extract_regex(text, _FRACTION), "fraction").fill_null("")
    micro = pc.utf8_slice_codeunits(pc.utf8_rpad(digits, 6, "0"), 0, 6).cast(pa.int64())
    return pc.add(times.cast(pa.timestamp("us")), micro.cast(pa.duration("us")))


def _clock_times(text: pa.Array) -> tuple[pa.Array, str | None]:
    """Times of day; or plain durations, if any passes 24 hours."""
    fields = pc.extract_regex(text, _CLOCK)
    hours, minutes, seconds = (
        pc.utf8_lpad(pc.struct_field(fields, i), 1, "0")
        .cast(pa.float64())
        .to_numpy(zero_copy_only=False)
        for i in range(3)
    )
    half = pc.utf8_lower(pc.struct_field(fields, 3)).to_numpy(zero_copy_only=False)
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "p"))
    seconds = 3600 * hours + 60 * minutes + seconds
    lengths = pa.array(
        np.nan_to_num(1e6 * seconds).round().astype("m8[us]"), mask=np.isnan(seconds)
    )
    return lengths, None if np.nanmax(seconds) > 86400 else CLOCK


def _as_times(text: pa.Array, order: str | None, habit: str | None) -> tuple[pa.Array, str | None]:
    """The times, and the order of day and month if they have one; `habit` settles a tie."""
    probe = _probe(text)
    if pc.mean(pc.match_substring_regex(probe, _CLOCK)).as_py() >= READABLE_SHARE:
        return _clock_times(text)
    fractions = pc.any(pc.match_substring_regex(probe, _FRACTION)).as_py()
    if (times := _iso_times(text)) is not None:
        return times, None
    # The forms below have no zones, so only the other cells are given up for those.
    if pc.any(pc.match_substring_regex(probe, _FINE_ISO)).as_py():
        iso = pc.match_substring_regex(text, _ISO)
        if (times := _iso_times(pc.if_else(iso, text, None))) is not None:
            return times, None

    def read(cells: pa.Array, form: str) -> pa.Array:
        return _strptime(cells, form, fractions)

    def unread(forms: list[str]) -> int:
        return pc.coalesce(*(read(probe, form) for form in forms)).null_count

    usable = {
        name: [f for date in dates for c in _CLOCKS if unread([f := date + c]) < len(probe)]
        for name, dates in _DATES.items()
        if name is None or order in (None, name)
    }
    choices = {name: usable[None] + forms for name, forms in usable.items() if name and forms}
    readings = [
        (pc.coalesce(*(read(text, form) for form in forms)), name)
        for name, forms in (choices or usable).items()
        if forms
    ]
    readings.sort(key=lambda reading: reading[0].null_count)
    if len(readings) > 1 and readings[0][0].null_count == readings[1][0].null_count:
        if readings[0][0].equals(readings[1][0]):
            return readings[0][0], None
        if habit in choices:
            return next(reading for reading in readings if reading[1] == habit)
        raise Unreadable(
            f"dates such as {probe[0].as_py()!r} may have the day or the month first; "
            "pass --dates dmy or --dates mdy"
        )
    return readings[0] if readings else (pa.nulls(len(text), pa.float64()), None)


def _decimal_of(probe: pa.Array, votes: dict[str, int], decimal: str | None) -> str | None:
    """The decimal mark, or None if no cell has a mark."""
    if votes["."] != votes[","]:
        return max(votes, key=votes.__getitem__)
    commas = probe.filter(pc.match_substring(probe, ","))
    if decimal is None and len(commas):
        raise Unreadable(
            f"the comma in {commas[0].as_py()!r} may mark decimals or thousands; "
            "pass --decimal , or --decimal ."
        )
    marked = len(commas) or pc.any(pc.match_substring(probe, ".")).as_py()
    return decimal or "." if marked else None


def parse(
    text: pa.Array, decimal: str | None, dates: str | None, habit: str | None, partial: bool
) -> Parsed:
    """Read tidy text; `decimal`, `dates` and the `habit` of earlier parts settle what it does not.

    Whether a column is text is not for a `partial` one to decide.
    """
    probe = _probe(text)
    votes = decimal_votes(probe)
    probe = probe.filter(pc.invert(pc.starts_with(probe, "#")))  # spreadsheet errors are no text
    if len(probe) == 0 and not partial:
        raise Unreadable("it holds no values")
    enough = max((1 - READABLE_SHARE if partial else READABLE_SHARE) * len(probe), 1e-9)
    values, spelling, flags = pa.nulls(len(text), pa.float64()), None, None
    if max(votes.values()) >= enough:
        spelling = _decimal_of(probe, votes, decimal)
        flags = _limit_flags(text)
        values = _as_numbers(text if flags is None else _without_limit_signs(text), spelling or ".")
    elif (pc.sum(pc.match_substring_regex(probe, r"\d.*\d\d")).as_py() or 0) >= enough:
        values, spelling = _as_times(text, dates, habit)
    bad = text.filter(pc.and_(values.is_null(), text.is_valid()))
    parsed = _with_bad_cells(values, bad, len(text) - text.null_count, partial, spelling)
    if (
        flags is not None
        and not partial
        and pc.count_distinct(values.filter(flags == 0)).as_py() < 2
    ):
        raise HoldsText(probe[0].as_py())  # classes such as "<18" and "18+"
    return parsed._replace(censored=flags)


def _with_bad_cells(
    values: pa.Array, bad: pa.Array, filled: int, partial: bool, spelling: str | None
) -> Parsed:
    words = bad.filter(pc.invert(pc.starts_with(bad, "#")))
    if len(words) > (1 - READABLE_SHARE) * filled and not partial:
        raise HoldsText(words[0].as_py())
    examples = tuple(cell[:30] for cell in bad[:100].unique()[:3].to_pylist())
    return Parsed(values, len(bad), examples, len(words), spelling)


def typed(column: pa.Array) -> Parsed:
    """A column that needs no parsing. A time of day is the time since midnight."""
    kind = getattr(column, "type", pa.null())
    if not pa.types.is_time(kind):
        return Parsed(column)
    nanoseconds = column.cast(pa.time64("ns")).cast(pa.int64())
    return Parsed(nanoseconds.cast(pa.duration("ns")), spelling=CLOCK)


def merged(own: pa.Array, parsed: Parsed, text: pa.Array) -> Parsed:
    """Cells that have a type, with those that were parsed from the `text` among them."""
    whole, words, values = typed(own), tidy(text), cast(pa.Array, parsed.values)
    known = cast(pa.Array, whole.values)
    if pa.types.is_temporal(values.type) == pa.types.is_temporal(
        known.type
    ) and values.null_count < len(values):
        known = pc.coalesce(known, values.cast(known.type, safe=False))
    bad = words.filter(pc.and_(known.is_null(), words.is_valid()))
    filled = len(known) - known.null_count + len(bad)
    found = _with_bad_cells(known, bad, filled, False, whole.spelling)
    return found._replace(censored=parsed.censored)


def refuse_padded_codes(text: pa.Array) -> None:
    probe = _probe(tidy(text[: 10 * PROBE]))
    padded = probe.filter(pc.match_substring_regex(probe, r"^0\d\d+$"))
    if (
        len(padded)
        and len(pc.unique(pc.utf8_length(probe))) == 1
        and pc.all(pc.utf8_is_digit(probe)).as_py()
    ):
        raise Unreadable(
            f"it holds codes, such as {padded[0].as_py()!r}; pass --column to profile it"
        )


def refuse_row_numbers(values: pa.Array) -> None:
    kind = getattr(values, "type", pa.null())
    if (pa.types.is_integer(kind) or pa.types.is_floating(kind)) and len(values) >= FEWEST_NUMBERED:
        first = values[0].as_py()
        if (
            first in (0, 1)
            and values[-1].as_py() == first + len(values) - 1
            and (np.diff(np.asarray(values)) == 1).all()
        ):
            raise Unreadable("it numbers the rows; pass --column to profile it")
