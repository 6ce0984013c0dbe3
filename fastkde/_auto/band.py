"""A pointwise confidence band for the true density of one column.

The error of the automatic estimate is found by fitting it again to samples of its own. That shows
its variance, and its bias at the features that it has. The misfit of the real rows adds the bias
at features that it missed. Errors are in the root of the density, where they are about normal.
"""

import math
import weakref
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy.special import ndtri

from .._data.recording import Recording
from .._data.source import Source
from .._data.summary import of_sorted
from .._data.tabulated import Tabulated
from .._data.ungroup import ungroup
from .._density.axis import wrap
from .._density.base import Density
from .._density.kernels import GAUSSIAN
from .._density.line_model import LineModel
from .._density.quantiles import ppf
from .._engine.compile import Floats
from .automatic import automatic_fit
from .recipe import fit_line

RESAMPLES = 24
#: Resamples have at most this many rows. Errors for more fall as the size to this power, which is
#: the rate of a plain estimate, and so a little slow.
MOST_ROWS, RATE = 1 << 16, 0.4
#: Cells of equal mass in which the rows are compared with the estimate. In shares of the mass: the
#: sds of the detail that is looked for, and of the window over which its size is averaged.
CELLS, SCALES, WINDOW = 512, (1 / 16, 1 / 32, 1 / 64), 0.25
# bench/bands.py prints the effect of the next three constants on coverage and width.
#: The resamples come from a curve that is smoother than the truth, so their errors are too small.
INFLATION = 1.2
#: Detail counts beyond this many standard errors of its chance level. Blurring and that threshold
#: leave only a part of it, so it has a weight above 1.
SURE, MISFIT_WEIGHT = 1.2, 10.0
#: The integral of the squared difference of normal densities with sds of 1 and 2.
DETAIL_VARIANCE = 0.75 / math.sqrt(math.pi) - 2 / math.sqrt(10 * math.pi)


@dataclass(frozen=True)
class Band:
    """The root of `density` errs by about `errors` at the `places`."""

    density: Density
    places: Floats
    errors: Floats

    def at(self, x: Floats, level: float) -> tuple[Floats, Floats]:
        inner = wrap(x, self.density.support) if self.density.periodic else x
        possible = (inner >= self.density.support[0]) & (inner <= self.density.support[1])
        widths = ndtri((1 + level) / 2) * np.interp(inner, self.places, self.errors) * possible
        roots = np.sqrt(self.density.pdf(x))
        return np.maximum(roots - widths, 0) ** 2, (roots + widths) ** 2


def _missed(density: Density, source: Source, size: float) -> Floats:
    """The squared relative bias in each cell of equal mass, as far as the rows show it."""
    from scipy.ndimage import gaussian_filter1d as blurred

    nodes = ungroup(source.recording).nodes
    ranks = density.cdf(np.column_stack([nodes.lows, nodes.highs]).ravel())
    below = np.column_stack([nodes.cumulative[:-1], nodes.cumulative[1:]]).ravel()
    ratios = CELLS * np.diff(
        np.interp(np.arange(CELLS + 1) / CELLS, np.maximum.accumulate(ranks), below, 0, 1)
    )
    bias = np.zeros(CELLS)
    for sd in SCALES:
        detail = blurred(ratios, sd * CELLS) - blurred(ratios, 2 * sd * CELLS)
        chance = DETAIL_VARIANCE / (size * sd) * (1 + SURE * math.sqrt(sd / WINDOW))
        bias += np.maximum(blurred(detail**2, WINDOW * CELLS) - chance, 0)
    return bias


def _band_of(model: LineModel) -> Band:
    """For the smooth part of an automatic estimate."""
    density, source, rng = (
        cast(Density, model.fit.smooth_part),
        model.source,
        np.random.default_rng(0),
    )
    size = max(round(model.fit.evidence), 3)
    places = ppf(density, np.sin(np.linspace(0, math.pi / 2, 2 * CELLS)[1:-1]) ** 2, 1e-4)
    places = np.union1d(places, density.knots[:: 1 + density.knots.size // CELLS])
    places = places[density.pdf(places) < 1e300]
    roots, squares = np.sqrt(density.pdf(places)), np.empty((RESAMPLES, places.size))
    settings = replace(model.settings, discrete=False)
    transform = None if settings.transform in ("auto", None) else model.fit.transform
    for row in squares:
        nodes = of_sorted(np.sort(density.draw(min(size, MOST_ROWS), rng)))
        exact = Recording(nodes, nodes.take(slice(0)), nodes, np.zeros(nodes.size, np.bool_))
        again = automatic_fit(Tabulated.of(nodes, source.units, 1), exact, transform, settings)
        row[:] = (np.sqrt(again.density.pdf(places)) - roots) ** 2
    # One resample in which chance made a spike must not put that spike in the band.
    variances = np.minimum(squares, 2 * np.partition(squares, -2, axis=0)[-2]).mean(axis=0)
    variances *= min(MOST_ROWS / size, 1) ** (2 * RATE)
    bias = np.interp(
        density.cdf(places), (np.arange(CELLS) + 0.5) / CELLS, _missed(density, source, size)
    )
    errors = np.sqrt(INFLATION**2 * variances + MISFIT_WEIGHT * bias * roots**2 / 4)
    return Band(density, places, errors)


_BANDS: "weakref.WeakKeyDictionary[LineModel, Band]" = weakref.WeakKeyDictionary()


def _automatic(model: LineModel) -> LineModel:
    """A textbook estimate is biased, so its band comes from the automatic one of the same rows."""
    if model.sliced:
        raise ValueError(
            "a band needs the rows, which a marginal or a conditional lacks; fit that column itself"
        )
    settings = model.settings
    if model.fit.smooth_part is None:
        raise ValueError("a band needs a smooth density, but the data are a few values; use pmf")
    if settings.automatic:
        return model
    model.source.require_spread("it has no band", "pass values that vary")
    own = {"bandwidth": "auto", "kernel": GAUSSIAN, "adaptive": False, "adjust": 1.0}
    found = {"transform": settings.transform or "auto", "detect_bounds": settings.period is None}
    return fit_line(model.source, replace(settings, **own | found))  # type: ignore[arg-type]


def smooth_band(model: LineModel, x: Floats, level: float) -> tuple[Floats, Floats]:
    """For the density without its point masses. It always holds the estimate itself."""
    if model not in _BANDS:
        _BANDS[model] = _band_of(_automatic(model))
    low, high = _BANDS[model].at(x, level)
    heights, share = cast(Density, model.fit.smooth_part).pdf(x), 1 - sum(model.fit.shares)
    return share * np.minimum(low, heights), share * np.maximum(high, heights)


def band_at(model: LineModel, x: Floats, level: float) -> Floats:
    """Rows of the lower and upper limit of `pdf`."""
    limits = np.column_stack(smooth_band(model, x, level))
    if model.fit.shares:
        smooth = (1 - sum(model.fit.shares)) * cast(Density, model.fit.smooth_part).pdf(x)
        limits += np.maximum(model.density.pdf(x) - smooth, 0)[:, None]
    return limits
