"""A profile in words, and as a table for the terminal."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from .._data.censored import as_given
from .._data.coarse import Coarse
from .._data.options import counted
from .._data.printing import clock_text, exactly, roughly, share_text
from .._density.axis import UNBOUNDED
from .._engine.compile import Floats
from .._modality.verdict import modes_verdict, place_text
from .._parametric.fits import fits_verdict
from .._plots.view import few_masses
from .._types import Name, Value
from .categories import CategoryProfile
from .column import ColumnProfile, Profiled, entry_of, shape_of

BARS, SPARK_WIDTH = " ▁▂▃▄▅▆▇█", 20
HEADINGS = ("column", "count", "missing", "shape", "range", "median")
#: The values of a category that a verdict names.
MOST_SHARES = 5
#: A larger share of missing values calls for attention.
MANY_MISSING = 0.05
CONCERNS = (
    "changed",
    "bad cells",
    "code for missing",
    "outliers",
    "many missing",
    "groups differ",
    "several modes",
    "constant",
)

Entry = ColumnProfile | CategoryProfile
MOST_RELATIONS = 5


class Row(NamedTuple):
    """A column of the table, and the same column in each group that has it."""

    label: str
    entry: Entry
    groups: list[tuple[str, Entry]]
    #: The names of the two files that were compared.
    files: tuple[str, str]
    missing_changed: bool


def printable(text: object) -> str:
    """Names and cells come from the user's file, and must not steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def extremes(column: ColumnProfile) -> tuple[Value, Value]:
    source = shape_of(column).model.source
    low, high = source.known_extent
    return source.units.outward(low), source.units.outward(high)


def median(column: ColumnProfile) -> Value:
    return shape_of(column).model.units.outward(_middle(column))


def _middle(column: ColumnProfile) -> float:
    return float(shape_of(column).model.source.summary.quantiles(np.array([0.5]))[0])


def range_and_median(column: Entry) -> tuple[str, str]:
    if isinstance(column, CategoryProfile):
        return counted(len(column.shares), "value"), ""
    source = shape_of(column).model.source
    if shape_of(column).model.axis.period == 86400:
        low, high, middle = (clock_text(cast(Any, t)) for t in (*extremes(column), median(column)))
        return f"{low} to {high}", middle
    first, third = source.summary.quantiles(np.array([0.25, 0.75]))
    tolerance = float(third - first or source.high - source.low) * source.units.scale / 100
    low, high = (
        exactly(end)
        if isinstance(end, float) and len(exactly(end)) < 9
        else roughly(end, tolerance)
        for end in extremes(column)
    )
    within = extremes(column) if source.units.kind == "numbers" else UNBOUNDED
    middle = roughly(median(column), tolerance, within)
    if isinstance(source, Coarse):
        first, last = source.known_extent
        nodes, flags = as_given(source)
        low = "≤" * bool((flags[nodes.values == first] < 0).any()) + low
        high = "≥" * bool((flags[nodes.values == last] > 0).any()) + high
        middle = low if _middle(column) < first else high if _middle(column) > last else middle
    return low if source.constant else f"{low} to {high}", middle


def outline(column: Entry, whole: Entry, size: int) -> tuple[Floats, bool]:
    """The mass in even cells of the whole column's view; or else, with True, that of each value."""
    if isinstance(column, CategoryProfile):
        labels = list(cast(CategoryProfile, whole).shares)[:size]
        return np.array([column.shares.get(label, 0.0) for label in labels]), True
    model, outer = shape_of(column).partition.model, cast(ColumnProfile, whole)
    few = few_masses(shape_of(outer).partition.model)
    if few is not None and few[0].size <= size:
        places = model.units.adopted(few[0], shape_of(outer).model.units)
        edges = np.concatenate([[-np.inf], places[1:] / 2 + places[:-1] / 2, [np.inf]])
        return np.maximum(np.diff(model.cdf(edges[:, None])), 0), True
    edges = model.units.adopted(shape_of(outer).view.points(size + 1), shape_of(outer).view.units)
    edges[0] = np.nextafter(edges[0], -np.inf)
    return np.maximum(np.diff(model.density.cdf(edges)), 0), False


def on_log_axis(column: Entry) -> bool:
    if isinstance(column, CategoryProfile):
        return False
    return (
        shape_of(column).view.edge is not None
        and few_masses(shape_of(column).partition.model) is None
    )


def place(column: ColumnProfile, value: Value, mode: int) -> str:
    """A value of the column, with the digits that the rows of one of its modes call for."""
    partition = shape_of(column).partition
    return place_text(
        partition, partition.model.units.point(value, "value"), partition.parts[mode].rows
    )


def sparkline(column: Entry, whole: Entry) -> str:
    masses = outline(column, whole, SPARK_WIDTH)[0]
    levels = np.ceil(masses / (masses.max() or 1) * 8 - 0.02).astype(int)
    bars = "".join(BARS[level] for level in levels).ljust(SPARK_WIDTH)
    return bars + " log" * on_log_axis(whole)


def _shares_text(shares: Sequence[tuple[str, float]]) -> str:
    named = [f"{label} {share_text(share)}" for label, share in shares[:MOST_SHARES]]
    others = shares[MOST_SHARES:]
    if others:
        named.append(f"{counted(len(others), 'other')} {share_text(sum(s for _, s in others))}")
    return ", ".join(named)


def _shape(column: ColumnProfile) -> str:
    values = shape_of(column).model.source.recording.values
    if values.size == 2 and column.kde.discrete:  # a flag
        pairs = zip(values.values.tolist(), values.shares.tolist(), strict=True)
        outward = shape_of(column).model.units.outward
        return " and ".join(
            f"{share_text(share)} are {exactly(outward(value))}" for value, share in pairs
        )
    dip_pvalue = None if column.dip is None else column.dip.pvalue
    said = modes_verdict(shape_of(column).partition, dip_pvalue).removesuffix(".")
    if column.fits is None or column.modes.flat:
        return said
    fits = fits_verdict(column.fits)
    return f"{said}. {fits.capitalize() if column.family is None else 'The family ' + fits}"


def verdict(column: Entry) -> str:
    found = column.comparison
    return _description(column) if found is None else f"{found.verdict} {_description(column)}"


def _description(column: Entry) -> str:
    if isinstance(column, CategoryProfile):
        return _shares_text([(repr(label), share) for label, share in column.shares.items()]) + "."
    sentences = [_shape(column)]
    if column.outliers.total:
        examples = ", ".join(exactly(value) for value in column.outliers.examples)
        sentences.append(f"{counted(column.outliers.total, 'outlier')}, such as {examples}")
    if isinstance(source := shape_of(column).model.source, Coarse):
        nodes, flags = as_given(source)
        sentences.append(counted(round(nodes.counts[flags != 0].sum()), "censored value"))
    if column.infinite:
        sentences.append(counted(column.infinite, "infinite value"))
    if column.unreadable:
        examples = ", ".join(map(repr, column.unreadable_examples))
        sentences.append(f"{counted(column.unreadable, 'unreadable cell')}, such as {examples}")
    if column.suggestion.name != "none" and not shape_of(column).model.units.dated:
        sentences.append(f"Suggested: {column.suggestion.name.replace('_', ' ')}")
    if column.suggestion.parameters.get("missing"):
        sentences.append(column.suggestion.reason)
    return ". ".join(sentences) + "."


def concerns(row: Row) -> list[str]:
    """Why a column needs attention, the gravest first."""
    column, found = row.entry, {}
    found["changed"] = row.missing_changed or bool(column.comparison and column.comparison.regions)
    if isinstance(column, ColumnProfile):
        found["bad cells"] = bool(column.unreadable or column.infinite)
        found["code for missing"] = bool(column.suggestion.parameters.get("missing"))
        found["outliers"] = column.outliers.total > 0
    found["many missing"] = column.missing > MANY_MISSING * (column.count + column.missing)
    found["groups differ"] = any(
        entry.comparison and entry.comparison.regions for _, entry in row.groups
    )
    if isinstance(column, ColumnProfile):
        found["several modes"] = len(column.modes) > 1 and not column.kde.discrete
        found["constant"] = column.kind == "constant"
    return [concern for concern, present in found.items() if present]


def rows_of(profile: Profiled) -> list[Row]:
    """Columns that need attention come first; the rest keep their order."""
    rows, files = [], (printable(profile.title), printable(profile.against))
    files = ("this file", "the other") if files[0] == files[1] else files
    tables = {value: {**group, **group.categories} for value, group in profile.groups.items()}
    entries: dict[Name, Entry] = {**profile, **profile.categories}
    for name, column in entries.items():
        groups: list[tuple[str, Any]] = [
            (printable(f"{profile.by} = {value}"), own[name])
            for value, own in tables.items()
            if name in own
        ]
        rows.append(Row(printable(name), column, groups, files, name in profile.missing_before))

    def urgency(row: Row) -> tuple[int, float]:
        found, changed = concerns(row), row.entry.comparison
        rank = CONCERNS.index(found[0]) if found else len(CONCERNS)
        return rank, -changed.distance if changed and changed.regions else 0.0

    return sorted(rows, key=urgency)


def labelled_columns(profile: Profiled) -> Iterator[tuple[str, Entry, Entry]]:
    """Each column, followed by its groups; and the whole column to which each belongs."""
    for label, column, groups, *_ in rows_of(profile):
        yield label, column, column
        yield from ((f"{label} [{group}]", entry, column) for group, entry in groups)


def skipped_columns(profile: Profiled) -> Iterator[tuple[str, str]]:
    yield from ((printable(name), printable(reason)) for name, reason in profile.skipped.items())
    for value, group in profile.groups.items():
        for name, reason in skipped_columns(group):
            yield printable(f"{name} [{profile.by} = {value}]"), reason


def sketch_note(profile: Profiled) -> str:
    sketched = [
        label
        for label, column, _ in labelled_columns(profile)
        if getattr(column, "sketched", False)
    ]
    names = ", ".join(sketched[:5]) + f" and {len(sketched) - 5} more" * (len(sketched) > 5)
    return (
        names
        and f"The figures for {names} come from a sketch of all rows; counts of rows are exact."
    )


def notes(profile: Profiled) -> list[str]:
    """What stands under the table."""
    lines = [f"Skipped {name}: {reason}" for name, reason in skipped_columns(profile)]
    lines += [printable(f"Not compared {name}: {why}") for name, why in profile.unmatched.items()]
    for name, before in profile.missing_before.items():
        column = entry_of(profile, name)
        now = share_text(column.missing / (column.count + column.missing))
        said = f"{name} is missing in {now} of rows, against {share_text(before)}"
        lines.append(printable(f"{said} in {profile.against}."))
    lines += [printable(sentence) for _, sentence in profile.relations[:MOST_RELATIONS]]
    if (more := len(profile.relations) - MOST_RELATIONS) > 0:
        lines.append(f"Other pairs whose relation differs: {more}; --json lists them.")
    entries = (entry for _, entry, _ in labelled_columns(profile))
    if sum(entry.comparison is not None for entry in entries) > 2:
        lines.append("P-values and regions allow for the number of comparisons.")
    return [*lines, *filter(None, [sketch_note(profile)])]


def as_text(profile: Profiled) -> str:
    columns = list(labelled_columns(profile))
    rows = [list(HEADINGS)] + [
        [
            label,
            f"{column.count:,}",
            f"{column.missing:,}",
            sparkline(column, whole),
            *range_and_median(column),
        ]
        for label, column, whole in columns
    ]
    widths = [max(map(len, entries)) for entries in zip(*rows, strict=True)]
    lines, room = [], max(shutil.get_terminal_size((120, 24)).columns, 40)
    for row, column in zip(rows, [None, *(entry for _, entry, _ in columns)], strict=True):
        padded = (
            f"{cell:{side}{width}}" for cell, side, width in zip(row, "<>><<<", widths, strict=True)
        )
        lines.append("  ".join(padded).rstrip())
        if column is not None:
            lines += textwrap.wrap(
                printable(verdict(column)), room, initial_indent="  ", subsequent_indent="  "
            )
    return "\n".join(lines + notes(profile))
