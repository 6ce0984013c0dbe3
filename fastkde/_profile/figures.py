"""The pictures of a profile."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._density.line_model import LineModel
from .._plots.canvas import Canvas, name_text
from .._plots.fits import draw_over
from .._plots.many import draw_many
from .._plots.methods import MOST_OVERLAID
from .._plots.modes import draw_modes
from .._plots.shares import draw_shares
from .._plots.view import view_of_models
from .._types import Name
from .categories import CategoryProfile
from .column import ColumnProfile, Profiled, shape_of
from .text import Row, rows_of

#: The largest groups, which a picture shows.
MOST_GROUPS = 20

Draw = Callable[[Axes], object]


def _largest_groups(row: Row) -> list[tuple[str, Any]]:
    kept = sorted(
        sorted(range(len(row.groups)), key=lambda i: -row.groups[i][1].count)[:MOST_GROUPS]
    )
    return [row.groups[i] for i in kept]


def _draw_shares(row: Row, ax: Axes) -> None:
    column, groups = cast(CategoryProfile, row.entry), _largest_groups(row)
    parts = groups if 1 < len(groups) <= MOST_OVERLAID else [("", column)]
    draw_shares(ax, list(column.shares), {name: part.shares for name, part in parts})


def draw_column(column: ColumnProfile, ax: Axes) -> None:
    canvas = draw_modes(shape_of(column).partition, ax, True, column.name)
    if column.family is not None:
        draw_over(canvas, shape_of(column).partition.model, [column.family], {})


def _draw_groups(row: Row, ax: Axes) -> None:
    models = {name: shape_of(column).partition.model for name, column in _largest_groups(row)}
    view = view_of_models(
        list(models.values()), shape_of(cast(ColumnProfile, row.entry)).view.edge is not None
    )
    kind = "overlay" if len(models) <= MOST_OVERLAID else "ridgeline"
    draw_many(
        Canvas(ax, view),
        cast(dict[Name, LineModel], models),
        kind,
        (row.entry.name, None),
        None,
        {},
    )


def pictures(row: Row) -> list[tuple[str, Draw]]:
    """What each picture of a column shows, and how it is drawn; the most telling first."""
    column = row.entry
    found: list[tuple[str, Draw]] = []
    if isinstance(column, CategoryProfile):
        if column.comparison is None or row.groups:
            found.append((f"The shares of {row.label}", partial(_draw_shares, row)))
    else:
        if len(row.groups) > 1:
            found.append((f"{row.label} in each group", partial(_draw_groups, row)))
        found.append((f"The density of {row.label}", partial(draw_column, column)))
    if column.comparison is not None:
        draw = partial(column.comparison.plot, labels=row.files)
        found.insert(0, (f"{row.label} in both files", draw))
    return found


def height_of(row: Row) -> float:
    """In inches."""
    ridges = isinstance(row.entry, ColumnProfile) and len(row.groups) > MOST_OVERLAID
    return max(2.8, 0.8 + 0.22 * min(len(row.groups), MOST_GROUPS) * ridges)


def drawn(draw: Draw, ax: Axes) -> None:
    """One column that cannot be drawn must not cost the report."""
    try:
        with quiet_fonts():
            draw(ax)
            ax.get_xticklabels()  # Matplotlib would otherwise fail only on saving
        ax.spines[["top", "right"]].set_visible(False)
    except Exception as error:
        ax.clear()
        ax.set_axis_off()
        ax.text(0.5, 0.5, f"Not drawn: {error}"[:70], ha="center", parse_math=False)


@contextlib.contextmanager
def quiet_fonts() -> Iterator[None]:
    """The page and the terminal show every name, even one whose letters the font lacks."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def figure_of(profile: Profiled) -> Figure:
    """One panel for each column."""
    rows = rows_of(profile)
    across = 1 if len(rows) < 3 else 2 if len(rows) < 9 else round(len(rows) ** 0.5)
    down = -(-len(rows) // across)
    figure = Figure((6 * across, max(map(height_of, rows)) * down), layout="constrained")
    for number, row in enumerate(rows, 1):
        ax = figure.add_subplot(down, across, number)
        drawn(pictures(row)[0][1], ax)
        ax.set_xlabel(ax.get_xlabel() * isinstance(row.entry, CategoryProfile))
        ax.set_title(name_text(row.label, 50), parse_math=False, loc="left", fontweight="bold")
    return figure
