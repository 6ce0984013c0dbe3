"""Works out what the plots of fits show."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr, ndtri

from .._auto.recipe import default_model
from .._data.matrix import Matrix
from .._data.source import Source
from .._engine.compile import Floats
from .._engine.mixtures import Parts
from .._parametric.fits import FamilyFit
from . import curves
from .estimate import bars, draw_estimate, few_masses

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_fits(
    sample: Source, fits: Sequence[FamilyFit], ax: "Axes | None", histogram: bool
) -> "Axes":
    style = {"color": "0.2", "label": "estimate"}
    model = default_model(sample)
    bars = few_masses(model)
    step = 1.0 if bars is None else float(bars[0][1] - bars[0][0])
    style["color"] = "0.2" if bars is None else "0.75"
    return draw_over(fits, draw_estimate(model, ax, histogram, False, style), step)


def draw_over(fits: Sequence[FamilyFit], ax: "Axes", step: float = 1.0) -> "Axes":
    """Add fits across the range that a plot shows; over bars, as the mass of one `step`."""
    x, top = np.linspace(ax.dataLim.x0, ax.dataLim.x1, 600), ax.get_ylim()[1]
    for i, fit in enumerate(fits):
        y = (
            fit.distribution.pmf(np.rint(x))
            if hasattr(fit.distribution, "pmf")
            else fit.distribution.pdf(x)
        )
        label = fit.name if fit.adequate else f"{fit.name} (inadequate)"
        curves.draw_curve(
            ax, x, y * step, {"label": label, "color": f"C{(i + 1) % 10}", "linestyle": "--"}
        )
    ax.set_ylim(0, min(ax.get_ylim()[1], 1.5 * top))
    ax.legend(fontsize="small")
    return ax


def draw_quantiles(sample: Source, fit: FamilyFit | None, ax: "Axes | None") -> "Axes":
    """Against a fit, or if that is None against a normal of the same mean and sd."""
    size = sample.summary.effective_size
    levels = (
        (np.arange(round(size)) + 0.5) / round(size)
        if size <= 200
        else ndtr(np.linspace(1, -1, 200) * ndtri(0.5 / size))
    )
    nodes = sample.summary.cumulative[1:-1].searchsorted(levels)
    found = (sample.summary.values[nodes] - sample.units.zero) * sample.units.scale
    ax = curves.axes_or_new(ax)
    normal = (
        sample.summary.mean - sample.units.zero + sample.summary.sd * ndtri(levels)
    ) * sample.units.scale
    expected = fit.distribution.ppf(levels) if fit else normal
    curves.draw_against_diagonal(ax, expected, found)
    ax.set(xlabel=f"{fit.name if fit else 'normal'} quantiles", ylabel="data quantiles")
    return ax


def draw_mixture(
    data: Matrix,
    components: Parts,
    component_logs: Callable[[Floats], Floats],
    ax: "Axes | None",
    histogram: bool,
) -> "Axes":
    if data.dimensions > 2:
        raise ValueError(f"a plot needs one or two dimensions, but the data have {data.dimensions}")
    ax, means = curves.axes_or_new(ax), components.means
    if data.dimensions == 2:
        angles = np.linspace(0, 2 * np.pi, 100)
        circle = math.sqrt(-2 * math.log(0.05)) * np.array([np.cos(angles), np.sin(angles)])  # 95%
        shapes = [
            data.rows[:: 1 + data.size // 5000].T,
            *(means[:, :, None] + np.linalg.cholesky(components.covariances) @ circle),
        ]
        for i, shape in enumerate(shapes):
            x, y = (
                curves.drawable(units.outward(row))
                for units, row in zip(data.space.units, shape, strict=True)
            )
            ax.plot(x, y, "-" if i else ".", color=f"C{i - 1}" if i else "0.7", markersize=2)
        return ax
    sample, sds = data.column(0), np.sqrt(components.covariances[:, 0])
    x = np.unique(means + sds * np.linspace(-3.5, 3.5, 200))
    heights = np.exp(component_logs(x[:, None])) / sample.units.scale
    if histogram:
        edges, masses = bars(sample, (max(x[0], sample.low), min(x[-1], sample.high)))
        curves.draw_histogram(ax, sample.units.outward(edges), masses / sample.units.scale)
    for part in heights:
        curves.draw_curve(ax, sample.units.outward(x), part, {"linestyle": "--", "linewidth": 1})
    curves.draw_curve(ax, sample.units.outward(x), heights.sum(axis=0), {"color": "0.2"})
    return ax
