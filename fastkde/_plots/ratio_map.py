"""The map of where one table is denser than another, in two columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from scipy.ndimage import gaussian_filter

from .._data.space import Space
from .._engine.compile import Floats
from .._modality.ruler import SKEW_LEVELS, strongly_skewed
from .._types import Name
from .canvas import INK, axes_or_current, colours, name_text, scale_for
from .joint import frame
from .populations import framing
from .view import LogScale

CELLS = 160
#: In rows: what is added to both tables under the kernel, so that a few rows give no strong colour.
#: With fewer than the second, the map is blank.
PRIOR_ROWS, FEWEST_ROWS = 3.0, 0.5
TICKS = {1 / 8: "1/8", 1 / 4: "1/4", 1 / 2: "1/2", 1: "1", 2: "2", 4: "4", 8: "8"}


def _edge(values: Floats, zero: float, log_scale: LogScale) -> float | None:
    wanted = strongly_skewed(np.quantile(values, SKEW_LEVELS)) if log_scale is None else log_scale
    return zero if wanted and values.min() > zero else None


def _smoothed(points: Floats, weights: Floats, edges: Sequence[Floats], sds: Floats) -> Floats:
    counts = np.histogramdd(points, edges, weights=weights / weights.sum())[0]
    return np.asarray(gaussian_filter(counts, sds, mode="constant"))


def draw_ratio_map(
    ax: Axes | None,
    space: Space,
    rows: Sequence[Floats],
    weights: Sequence[Floats],
    boxes: Sequence[tuple[Any, Any]],
    labels: Sequence[Name],
    log_scale: object,
) -> Axes:
    """Both get one kernel, so that equal tables give a ratio of 1. `boxes` are outlined."""
    ax, pooled = axes_or_current(ax), np.vstack(rows)
    logs = [
        None if units.dated else _edge(x, units.zero, scale_for(ax, log_scale, bool(i)))
        for i, (x, units) in enumerate(zip(pooled.T, space.units, strict=True))
    ]
    views = framing(space, logs, np.quantile(pooled, [0.002, 0.998], axis=0))
    edges = [np.linspace(*view.ends, CELLS + 1) for view in views]
    points = [
        np.transpose([v.forward(x) for v, x in zip(views, own.T, strict=True)]) for own in rows
    ]
    size = min(own.sum() for own in weights)
    spreads = np.ptp(np.quantile(np.vstack(points), [0.16, 0.84], axis=0), axis=0) / 2
    sds = np.maximum(spreads * size ** (-1 / 6) / np.diff(edges)[:, 0], 1.5)
    first, second = (
        _smoothed(*own, edges, sds) * size * 4 * np.pi * sds.prod()
        for own in zip(points, weights, strict=True)
    )
    ratios = (first + PRIOR_ROWS) / (second + PRIOR_ROWS)
    reach = np.clip(max(ratios.max(), 1 / ratios.min()), 2, max(TICKS))
    more, fewer = colours(2)
    shades = LinearSegmentedColormap.from_list("ratio", [fewer, "0.95", more])
    x, y = (view.shown(view.inverse(own)) for view, own in zip(views, edges, strict=True))
    shown = np.ma.masked_where(first + second < FEWEST_ROWS, ratios).T
    mesh = ax.pcolormesh(x, y, shown, cmap=shades, norm=LogNorm(1 / reach, reach), rasterized=True)
    for lows, highs in boxes:
        x, y = (
            view.shown(
                np.clip([view.units.point(end, "a region") for end in ends], view.low, view.high)
            )
            for view, *ends in zip(views, lows, highs, strict=True)
        )
        ax.plot(x[[0, 1, 1, 0, 0]], y[[0, 0, 1, 1, 0]], "--", color=INK, linewidth=1)
    bar = ax.figure.colorbar(mesh, ax=ax)
    ticks = [tick for tick in TICKS if 1 / reach <= tick <= reach]
    bar.set_ticks(ticks, labels=[TICKS[tick] for tick in ticks])
    bar.minorticks_off()
    bar.set_label(
        f"density of {name_text(labels[0])} over {name_text(labels[1])}", parse_math=False
    )
    frame(ax, views, space.names)
    return ax
