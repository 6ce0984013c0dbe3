"""The plot of a comparison."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from matplotlib.axes import Axes

from .._data.categories import Category
from .._data.source import Source
from .._modality.partition import shape_model
from .._types import Name, Value
from .canvas import Canvas, add_legend, axes_or_current, name_text, scale_for
from .many import draw_overlay, layers_of
from .shares import draw_shares
from .view import ATOM_REACH, view_of_models


class Region(Protocol):
    @property
    def low(self) -> Value: ...
    @property
    def high(self) -> Value: ...
    @property
    def ratio(self) -> float: ...


def draw_comparison(
    samples: Sequence[Source],
    regions: Sequence[Region],
    labels: Sequence[Name],
    name: Name,
    ax: Axes | None,
    log_scale: object,
) -> Axes:
    """Each region is shaded in the colour of the sample that is denser there."""
    ax = axes_or_current(ax)
    if isinstance(units := samples[0].units, Category):
        first, second = (
            dict(zip(units.outward(sample.summary.values), sample.summary.shares, strict=True))
            for sample in samples
        )
        changed = sorted(
            units.labels, key=lambda label: -abs(first.get(label, 0) - second.get(label, 0))
        )
        return draw_shares(ax, changed, dict(zip(labels, (first, second), strict=True)))
    models = list(map(shape_model, samples))
    view = view_of_models(models, scale_for(ax, log_scale))
    ends = np.array(
        [[view.units.point(end, "a region") for end in (r.low, r.high)] for r in regions]
    )
    # A region that lies wholly beyond the bulk must show too.
    nearest = [
        np.clip(view.low, *pair) for pair in ends if pair[0] > view.high or pair[1] < view.low
    ]
    view = view.widened(np.array(nearest), 4 * ATOM_REACH)
    canvas, layers = Canvas(ax, view), layers_of(dict(zip(labels, models, strict=True)))
    handles, top = draw_overlay(canvas, layers, False, None, {})
    names, keys = list(map(name_text, labels)), {}
    for region, (low, high) in zip(regions, ends, strict=True):
        denser = int(region.ratio < 1)
        if (shade := canvas.span(low, high, layers[denser].colour)) is not None:
            keys[f"surely more in {names[denser]}"] = shade
    add_legend(ax, [*handles, *keys.values()], [*names, *keys])
    return canvas.finish(top, name)
