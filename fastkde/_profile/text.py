"""A profile in words, and as a table for the terminal."""

import shutil
import textwrap
from collections.abc import Iterator

import numpy as np

from .._data.options import counted
from .._data.printing import exactly, length_text
from .._modality.verdict import modes_verdict, place_text
from .._parametric.fits import fits_verdict
from .._plots.estimate import view
from .._types import Value
from .column import ColumnProfile, Profiled

BARS, SPARK_WIDTH = " ▁▂▃▄▅▆▇█", 20
HEADINGS = ("column", "kind", "count", "missing", "shape", "bandwidth", "dip", "p")


def printable(text: object) -> str:
    """Names and cells come from the user's file, and must not steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def _limits(column: ColumnProfile) -> tuple[float, float]:
    fit, sample = column.partition.model.fit, column.partition.model.source
    low, high = view(fit.smooth_part) if fit.smooth_part else sample.extent
    places = np.append(fit.density.jumps, [max(low, sample.low), min(high, sample.high)])
    return float(places.min()), float(places.max())


def place(column: ColumnProfile, value: Value, mode: int) -> str:
    """A value of the column, with the digits that the rows of one of its modes call for."""
    partition = column.partition
    return place_text(
        partition, partition.model.units.point(value, "value"), partition.parts[mode].rows
    )


def sparkline(column: ColumnProfile) -> str:
    low, high = _limits(column)
    if low == high:
        return BARS[-1].center(SPARK_WIDTH)
    edges = np.linspace(low, high, SPARK_WIDTH + 1)
    edges[0] = np.nextafter(low, -np.inf)
    masses = np.maximum(np.diff(column.partition.model.fit.density.cdf(edges)), 0)
    return "".join(BARS[level] for level in np.ceil(masses / masses.max() * 8 - 0.02).astype(int))


def _shape(column: ColumnProfile) -> str:
    dip_pvalue = None if column.dip is None else column.dip.pvalue
    said = modes_verdict(column.partition, dip_pvalue).removesuffix(".")
    if column.fits is None or column.modes.flat:
        return said
    fits = fits_verdict(column.fits)
    return f"{said}. {fits.capitalize() if column.family is None else 'The family ' + fits}"


def verdict(column: ColumnProfile) -> str:
    sentences = [_shape(column)]
    if column.outliers.total:
        examples = ", ".join(exactly(value) for value in column.outliers.examples)
        sentences.append(f"{counted(column.outliers.total, 'outlier')}, such as {examples}")
    if column.infinite:
        sentences.append(counted(column.infinite, "infinite value"))
    if column.unreadable:
        examples = ", ".join(map(repr, column.unreadable_examples))
        sentences.append(f"{counted(column.unreadable, 'unreadable cell')}, such as {examples}")
    if column.suggestion.name != "none":
        sentences.append(f"Suggested: {column.suggestion.name.replace('_', ' ')}")
    if column.suggestion.parameters.get("missing"):
        sentences.append(column.suggestion.reason)
    return ". ".join(sentences) + "."


def labelled_columns(profile: Profiled) -> Iterator[tuple[str, ColumnProfile]]:
    """Each column, followed by its groups."""
    for name, column in profile.items():
        yield printable(name), column
        for value, group in profile.groups.items():
            if name in group:
                yield printable(f"{name} [{profile.by} = {value}]"), group[name]


def skipped_columns(profile: Profiled) -> Iterator[tuple[str, str]]:
    yield from ((printable(name), printable(reason)) for name, reason in profile.skipped.items())
    for value, group in profile.groups.items():
        for name, reason in skipped_columns(group):
            yield printable(f"{name} [{profile.by} = {value}]"), reason


def sketch_note(profile: Profiled) -> str:
    sketched = [label for label, column in labelled_columns(profile) if column.sketched]
    names = ", ".join(sketched[:5]) + f" and {len(sketched) - 5} more" * (len(sketched) > 5)
    return (
        names
        and f"The figures for {names} come from a sketch of all rows; counts of rows are exact."
    )


def cells(label: str, column: ColumnProfile) -> list[str]:
    """The entries under `HEADINGS`."""
    kde, dip = column.kde, column.dip
    units = f" ({kde.transform})" if kde.transform else ""
    bandwidth = "" if column.model.fit.smooth_part is None else length_text(kde.bandwidth) + units
    test = (
        ("", "")
        if dip is None
        else (f"{dip.statistic:.3g}", f"{dip.pvalue:.2g}" if dip.pvalue > 1e-4 else "<0.0001")
    )
    return [
        label,
        column.kind,
        f"{column.count:,}",
        f"{column.missing:,}",
        sparkline(column),
        bandwidth,
        *test,
    ]


def as_text(profile: Profiled) -> str:
    columns = list(labelled_columns(profile))
    rows = [list(HEADINGS), *(cells(*pair) for pair in columns)]
    widths = [max(map(len, entries)) for entries in zip(*rows, strict=True)]
    lines, room = [], max(shutil.get_terminal_size((120, 24)).columns, 40)
    for row, (_, column) in zip(rows, [("", None), *columns], strict=True):
        padded = (
            f"{cell:{side}{width}}"
            for cell, side, width in zip(row, "<<>><<<<", widths, strict=True)
        )
        lines.append("  ".join(padded).rstrip())
        if column is not None:
            lines += textwrap.wrap(
                printable(verdict(column)), room, initial_indent="  ", subsequent_indent="  "
            )
    lines += [f"Skipped {name}: {reason}" for name, reason in skipped_columns(profile)]
    lines += filter(None, [sketch_note(profile)])
    return "\n".join(lines)
