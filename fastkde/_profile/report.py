"""A profile as figures and as a self-contained page. All text from the data is escaped."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from html import escape

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import DateLocator, date2num
from matplotlib.figure import Figure

from .._data.printing import length_text, share_text
from .._plots.fits import draw_over, draw_quantiles
from . import text
from .column import ColumnProfile, Profiled

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff;
  max-width: 1200px; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere; }
h2 { margin: 2.2rem 0 .3rem; padding-top: 1rem; border-top: 1px solid #ddd; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .45rem; text-align: left; vertical-align: top; white-space: nowrap;
  border-bottom: 1px solid #eee; }
.overview td:first-child { white-space: normal; min-width: 6rem; }
.overview td:nth-child(5) { font-family: monospace; white-space: pre; color: #1f77b4; }
.overview td:last-child { white-space: normal; min-width: 13rem; }
.figures { display: flex; flex-wrap: wrap; }
.figures img { max-width: 100%; height: auto; }
.facts { color: #555; }
"""
DRAWABLE_DAYS = date2num(np.array(["0001-01-01", "9999-12-31T12"], "M8[h]"))
MODE_HEADINGS = ("mode", "from", "to", "share", "count", "mean", "median", "sd")


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "") -> str:
    """The cells must already be HTML."""
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>\n" for row in rows)
    return f'<div class="scroll"><table class="{kind}"><tr>{head}</tr>\n{body}</table></div>'


def overview(profile: Profiled, links: bool = False) -> str:
    rows = []
    for number, (label, column) in enumerate(text.labelled_columns(profile)):
        name, *rest = map(escape, [*text.cells(label, column), text.verdict(column)])
        rows.append([f'<a href="#c{number}">{name}</a>' if links else name, *rest])
    skipped = (
        f"<p>Skipped <b>{escape(name)}</b>: {escape(reason)}</p>"
        for name, reason in text.skipped_columns(profile)
    )
    note = f"<p>{escape(said)}</p>" if (said := text.sketch_note(profile)) else ""
    return _table([*text.HEADINGS, "verdict"], rows, "overview") + "".join(skipped) + note


def draw_column(column: ColumnProfile, ax: Axes) -> None:
    column.modes.plot(ax, histogram=True)
    if column.family is not None:
        draw_over([column.family], ax)


def _drawn(draw: Callable[[Axes], object], ax: Axes) -> None:
    """One column that cannot be drawn must not cost the report."""
    try:
        draw(ax)
        if isinstance(ax.xaxis.get_major_locator(), DateLocator):
            ax.set_xlim(*np.clip(ax.get_xlim(), *DRAWABLE_DAYS))
        ax.get_xticklabels()  # Matplotlib would otherwise fail only on saving
    except Exception as error:
        ax.clear()
        ax.set_axis_off()
        ax.text(0.5, 0.5, f"Not drawn: {error}"[:70], ha="center", parse_math=False)


def figure_of(profile: Profiled) -> Figure:
    """One panel for each column."""
    columns = list(text.labelled_columns(profile))
    across = 1 if len(columns) < 3 else 2 if len(columns) < 9 else round(len(columns) ** 0.5)
    down = -(-len(columns) // across)
    figure = Figure((6.5 * across, 2.8 * down), layout="constrained")
    for number, (label, column) in enumerate(columns, 1):
        ax = figure.add_subplot(down, across, number)
        _drawn(partial(draw_column, column), ax)
        ax.set_title(label, parse_math=False)
    return figure


def _image(draw: Callable[[Axes], object], width: float, description: str) -> str:
    figure, buffer = Figure((width, 3), layout="constrained"), io.BytesIO()
    _drawn(draw, figure.add_subplot())
    figure.savefig(buffer, format="png", dpi=150)
    data = base64.b64encode(buffer.getvalue()).decode()
    source = f"data:image/png;base64,{data}"
    return f'<img width="{100 * width:.0f}" alt="{escape(description)}" src="{source}">'


def _facts(column: ColumnProfile) -> str:
    facts = [f"{column.suggestion.name.replace('_', ' ').capitalize()}: {column.suggestion.reason}"]
    if column.resolution is not None:
        facts.append(f"Rounded to {length_text(column.resolution)}")
    if column.fits:
        fit = column.family or column.fits[0]
        values = ", ".join(f"{name} = {value:.4g}" for name, value in fit.parameters.items())
        facts.append(
            f"{'Fit' if fit.adequate else 'Nearest family'}: {fit.name} ({values}), "
            f"off by at most {fit.distance:.1%} in the cdf"
        )
    return ". ".join(facts) + "."


def _section(number: int, label: str, column: ColumnProfile) -> str:
    images = [_image(lambda ax: draw_column(column, ax), 7, f"The density of {label}")]
    if column.kind != "constant":
        plot = (
            column.fits.plot_qq
            if column.fits
            else partial(draw_quantiles, column.partition.model.source, None)
        )
        images.append(_image(plot, 3.4, f"A probability plot of {label}"))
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
    return (
        f'<h2 id="c{number}">{escape(label)}</h2><p>{escape(text.verdict(column))}</p>'
        f'<p class="facts">{escape(_facts(column))}</p><div class="figures">{"".join(images)}</div>'
        + _table(MODE_HEADINGS, ([escape(cell) for cell in row] for row in rows))
    )


def page(profile: Profiled) -> str:
    sections = (_section(i, *pair) for i, pair in enumerate(text.labelled_columns(profile)))
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Column profiles</title><style>{STYLE}</style></head>\n"
        f"<body><h1>Column profiles</h1>{overview(profile, links=True)}"
        f"{''.join(sections)}</body></html>\n"
    )
