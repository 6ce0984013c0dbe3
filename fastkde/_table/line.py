"""A stack with one column left, as a one-dimensional model."""

import math
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.interpolate import PchipInterpolator

from .._column.estimate import through
from .._data.source import Rows, Source
from .._data.summary import Summary
from .._data.tabulated import tabulate
from .._density.atoms import SPIKE_WIDTH, add_atoms
from .._density.base import Density
from .._density.curve import Curve
from .._density.discrete import Discrete
from .._density.extrema import maxima
from .._density.line_model import Fit, LineModel
from .._density.settings import Options, check_settings
from .._engine.compile import ABSENT, Floats, frozen
from .columns import Levels, Numeric
from .cutting import rough_masses
from .scales import SPIKE_REACH
from .stack import Stack

#: Over the root of n: how far a margin's cdf may lie from that of the column's own estimate. It
#: is half of the 5% point of Kolmogorov's statistic, which leaves the rest to that estimate.
MOST_SHIFT = 0.68
LEVELS = np.linspace(0.005, 0.995, 199)
#: A peak rises this share of its height above its valley.
LEAST_PROMINENCE = 0.1


class CategoryModel(LineModel):
    """The density of text is its probability."""

    def pdf(self, x: Floats) -> Floats:
        return self.pmf(x)

    def logpdf(self, x: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.pmf(x))


def line_model(
    stack: Stack, rows: Floats, count: int, bandwidth: float, workers: int | None, own_margin: bool
) -> LineModel:
    """`rows` stand for the data in a histogram. An `own_margin` is that of all the rows."""
    (column,) = stack.layout.columns
    sample = Rows.of(frozen(rows), ABSENT, column.axis.units, workers)
    source = tabulate(sample, np.full(rows.size, count / rows.size))
    settings = replace(
        check_settings(source, Options()), period=column.axis.period, turn=column.axis.bounds
    )
    if isinstance(column, Levels):
        values = column.values
        chances = np.sum([m.masses @ m.parts.levels[:, :-1] for m in stack.members], axis=0)
        fit = add_atoms(
            None, source.with_values(values, chances), chances.sum(), column.spread, settings
        )
        levels = Summary(values, values, values, *[chances * count] * 3)
        fit = replace(fit, discrete=Discrete(levels, fit.density, None, 0.0))
        return (LineModel if column.width else CategoryModel)(source, settings, fit)
    fit = Fit(
        _curve(stack, column),
        bandwidth,
        column.fit.bounds,
        column.axis.transform,
        column.fit.resolution,
        error=None,
    )
    atoms, shares = column.fit.density.jumps, _atom_shares(stack, column)
    if (shares > 0).any():
        masses = source.with_values(atoms[shares > 0], shares[shares > 0])
        fit = add_atoms(fit, masses, 1.0, column.fit.spike_width / SPIKE_WIDTH, settings)
    if column.discrete and not column.axis.periodic:
        fit = replace(fit, discrete=_discrete(source, column, fit.density))
    model = LineModel(source, settings, fit, sliced=True)
    if own_margin:
        own = replace(column.fit, bandwidth=bandwidth, transform=column.axis.transform, error=None)
        if own.discrete is None and fit.discrete is not None:
            own = replace(own, discrete=_discrete(source, column, own.density))
        if _strays(model, alone := LineModel(source, settings, own, sliced=True)):
            return alone
    return model


def _strays(margin: LineModel, own: LineModel) -> bool:
    """Whether a margin contradicts its column's own estimate, as the ripples of thin parts can."""
    x = own.ppf(LEVELS)[:, None]
    if abs(margin.cdf(x) - own.cdf(x)).max() > MOST_SHIFT / math.sqrt(own.count):
        return True
    return _peak_count(margin) > _peak_count(own)


def _peak_count(model: LineModel) -> int:
    curve = cast(Curve, model.smooth_part)
    inner = (curve.table["below"] > 1e-9) & (curve.table["below"] < 1 - 1e-9)
    heights = np.exp(curve.table["log"][inner])
    places, prominences = maxima(heights, None if curve.periodic else 0.0)
    return int(np.count_nonzero(prominences > LEAST_PROMINENCE * heights[places]))


def _discrete(source: Source, column: Numeric, density: Density) -> Discrete | None:
    """The chances of the recorded values, as the curve alone gives them."""
    recorded = column.recorded
    whole = Summary(*np.array([[source.summary.mean, *recorded.extent, *[source.count] * 3]]).T)
    return (
        Discrete(whole, density, recorded.step, 0.0, recorded.extent[0]) if recorded.step else None
    )


def _atom_shares(stack: Stack, column: Numeric) -> Floats:
    reach = 0.999 * SPIKE_REACH * column.fit.spike_width * np.array([-1, 1])
    shares = np.zeros(column.fit.density.jumps.size)
    for member in stack.members:
        for i, atom in enumerate(column.fit.density.jumps):
            low, high = member.scales[0].forward(atom + reach)[0]
            shares[i] += member.parts.weights @ rough_masses(member.parts, [(low, high)])
    return shares


def _curve(stack: Stack, column: Numeric) -> Curve:
    """The smooth part, through its values at the margin's knots and at quantiles of its own."""
    smooth = column.fit.smooth_part or column.fit.density
    draws = np.sort(stack.even_draws(12)[:, 0])
    first, last = draws[[0, -1]]
    wider = np.linspace(2 * first - last, 2 * last - first, 768)
    x = np.r_[smooth.knots[:: 1 + smooth.knots.size // 2000], smooth.knots[-1], draws[::8], wider]
    x = np.unique(x.clip(*smooth.support))
    x = x[
        (abs(x[:, None] - column.fit.density.jumps) > 2 * SPIKE_REACH * column.fit.spike_width).all(
            axis=1
        )
    ]
    x = x[np.append(True, np.diff(x) > 64 * np.spacing(abs(x[1:])) + 1e-90)]
    logs = stack.logpdf(x[:, None])
    x, logs = x[np.isfinite(logs)], logs[np.isfinite(logs)]
    logs = np.maximum(logs, logs.max() - 600)
    slopes = PchipInterpolator(x, logs)(x, 1)
    closed = math.isfinite(smooth.support[0]), math.isfinite(smooth.support[1])
    for end, side in ((0, 1), (-1, -1)):
        if not closed[end]:
            slopes[end] = side * max(side * slopes[end], 1 / (x[-1] - x[0]))
    return Curve(through(x, logs, slopes, closed), smooth.periodic)
