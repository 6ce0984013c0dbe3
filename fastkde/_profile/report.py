"""A profile as a self-contained page. All text from the data is escaped."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from importlib import resources

import numpy as np
from matplotlib.figure import Figure

from .._data.options import counted
from .._data.printing import length_text, share_text
from . import text
from .categories import CategoryProfile
from .column import ColumnProfile, Profiled, shape_of
from .figures import Draw, drawn, height_of, pictures, quiet_fonts
from .text import Entry, Row

#: The first part also serves in a notebook, so it styles nothing outside the overview.
OVERVIEW_STYLE, PAGE_STYLE = (
    resources.files(__package__).joinpath("report.css").read_text("utf-8").split("/* page */")
)
MODE_HEADINGS = ("mode", "from", "to", "share", "count", "mean", "median", "sd")
#: The size of a small plot, and the cells of its curve.
WIDTH, HEIGHT, CELLS = 160, 40, 64
#: With more groups, the overview shows those that differ most, and the details show all.
MOST_GROUPS = 6


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(
        "<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>\n" for row in rows
    )
    return f'<div class="scroll"><table><tr>{head}</tr>\n{body}</table></div>'


def _small_plot(column: Entry, whole: Entry) -> str:
    masses, bars = text.outline(
        column, whole, CELLS // 2 if isinstance(column, CategoryProfile) else CELLS
    )
    # One spike may not flatten all the rest.
    top = masses.max() if bars else min(masses.max(), 2.5 * np.sort(masses)[-3]) or masses.max()
    heights = HEIGHT * np.minimum(masses / (top or 1), 1)
    if bars:
        step = WIDTH / max(masses.size, 6)
        path = "".join(
            f"M{i * step:.1f} {HEIGHT}v-{h:.1f}h{0.8 * step:.1f}v{h:.1f}z"
            for i, h in enumerate(heights)
        )
    else:
        points = (
            f"L{(i + 0.5) * WIDTH / CELLS:.1f} {HEIGHT - h:.1f}" for i, h in enumerate(heights)
        )
        path = f"M{WIDTH / CELLS / 2} {HEIGHT}{''.join(points)}V{HEIGHT}z"
    note = f'<text x="{WIDTH}" y="8" text-anchor="end">log</text>' * text.on_log_axis(whole)
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT + 1}" role="img" aria-label="its shape">'
        f'<path d="{path}"/><path d="M0 {HEIGHT}h{WIDTH}v.6H0z"/>{note}</svg>'
    )


def _line(name: str, column: Entry, whole: Entry, concerns: Sequence[str] = ()) -> str:
    """`name` must already be HTML."""
    extent, median = map(escape, text.range_and_median(column))
    extent = " to ".join(f"<span>{end}</span>" for end in extent.split(" to "))
    rows = counted(column.count, "row") + f", {column.missing:,} missing" * bool(column.missing)
    flags = f'<small class="flag">{", ".join(concerns)}</small>' * bool(concerns)
    return (
        f'<div class="row{" group" * (column is not whole)}"><div class="name">{name}{flags}</div>'
        f'{_small_plot(column, whole)}<div class="figures">{extent}'
        f"<small>{f'median {median}; ' * bool(median)}{rows}</small></div>"
        f'<div class="verdict">{escape(text.verdict(column))}</div></div>\n'
    )


def _group_lines(row: Row, groups: Iterable[tuple[str, Entry]]) -> str:
    return "".join(_line(escape(label), entry, row.entry) for label, entry in groups)


def _most_different(row: Row) -> list[tuple[str, Entry]]:
    if len(row.groups) <= MOST_GROUPS:
        return row.groups
    differing = [
        group for group in row.groups if group[1].comparison and group[1].comparison.regions
    ]
    return sorted(differing, key=lambda group: -getattr(group[1].comparison, "distance", 0))[
        : MOST_GROUPS // 2
    ]


def _overview(profile: Profiled, rows: Sequence[Row], links: bool) -> str:
    lines = []
    for number, row in enumerate(rows):
        name = f'<a href="#c{number}">{escape(row.label)}</a>' if links else escape(row.label)
        shown = _most_different(row)
        lines.append(
            _line(name, row.entry, row.entry, text.concerns(row)) + _group_lines(row, shown)
        )
        if len(shown) < len(row.groups):
            lines.append(f'<p class="facts">{len(row.groups) - len(shown):,} more groups.</p>')
    return "".join(lines) + "".join(
        f'<p class="facts">{escape(note)}</p>' for note in text.notes(profile)
    )


def overview(profile: Profiled) -> str:
    body = _overview(profile, text.rows_of(profile), False)
    return f'<style>{OVERVIEW_STYLE}</style><div class="fastkde">{body}</div>'


def _image(draw: Draw, size: tuple[float, float], description: str) -> str:
    figure, buffer = Figure(size, layout="constrained"), io.BytesIO()
    drawn(draw, figure.add_subplot())
    with quiet_fonts():
        figure.savefig(buffer, format="png", dpi=160, transparent=True)
    source = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return f'<img width="{96 * size[0]:.0f}" alt="{escape(description)}" src="{source}">'


def _facts(column: ColumnProfile) -> str:
    facts = [f"{column.suggestion.name.replace('_', ' ').capitalize()}: {column.suggestion.reason}"]
    facts = facts if column.suggestion.name != "none" and column.kind != "time" else []
    if column.resolution is not None:
        facts.append(f"Rounded to {length_text(column.resolution)}")
    if column.fits:
        fit = column.family or column.fits[0]
        values = ", ".join(f"{name} = {value:.4g}" for name, value in fit.parameters.items())
        facts.append(
            f"{'Fit' if fit.adequate else 'Nearest family'}: {fit.name} ({values}), "
            f"off by at most {fit.distance:.1%} in the cdf"
        )
    if shape_of(column).model.fit.smooth_part is not None:
        units = f" on the {column.kde.transform} scale" if column.kde.transform else ""
        facts.append(f"Bandwidth {length_text(column.kde.bandwidth)}{units}")
    if (dip := column.dip) is not None:
        pvalue = f"= {dip.pvalue:.2g}" if dip.pvalue > 1e-4 else "< 0.0001"
        facts.append(f"Dip {dip.statistic:.3g} (p {pvalue})")
    return "".join(f"{fact}. " for fact in facts).rstrip()


def _modes_table(column: ColumnProfile) -> str:
    rows = [
        [
            *(text.place(column, value, i) for value in (mode.location, *mode.interval)),
            share_text(mode.share),
            f"{mode.count:,}",
            *(text.place(column, value, i) for value in (mode.mean, mode.median)),
            length_text(mode.sd),
        ]
        for i, mode in enumerate(column.modes)
    ]
    return _table(MODE_HEADINGS, rows)


def _section(number: int, row: Row) -> str:
    column, details = row.entry, ""
    images = [
        _image(draw, (5.4, height_of(row)), description) for description, draw in pictures(row)
    ]
    if isinstance(column, ColumnProfile):
        if column.fits:
            images.append(
                _image(column.fits.plot_qq, (3, 2.8), f"A probability plot of {row.label}")
            )
        details = f'<p class="facts">{escape(_facts(column))}</p>{_modes_table(column)}'
    groups = _group_lines(row, row.groups) if len(row.groups) > MOST_GROUPS else ""
    return (
        f'<section><h2 id="c{number}">{escape(row.label)}</h2><p>{escape(text.verdict(column))}</p>'
        f'<div class="pictures">{"".join(images)}</div>{details}</section>{groups}'
    )


def page(profile: Profiled) -> str:
    rows = text.rows_of(profile)
    flagged = sum(bool(text.concerns(row)) for row in rows)
    size = max((row.entry.count + row.entry.missing for row in rows), default=0)
    lead = f"{counted(len(rows), 'column')} of {counted(size, 'row')}."
    lead += f" Those that need attention ({flagged:,}) come first." * bool(flagged)
    title = escape(text.printable(" against ".join(filter(None, (profile.title, profile.against)))))
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{OVERVIEW_STYLE}{PAGE_STYLE}</style></head>\n"
        f'<body class="fastkde"><h1>{title}</h1><p class="facts">{lead}</p>'
        f"{_overview(profile, rows, True)}"
        f"{''.join(_section(*pair) for pair in enumerate(rows))}</body></html>\n"
    )
