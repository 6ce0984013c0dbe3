"""The modes that a sample supports."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .._auto.recipe import fit_density, on_circle
from .._data.intake import as_sample
from .._data.options import as_fraction, as_real
from .._data.rows import NanPolicy, Sample
from .._data.summary import Summary, join
from .._density.base import Density
from .._density.peaks import climb
from .._density.settings import Settings, automatic_settings
from .._density.textbook import emptiest_cut, wrap
from .._engine.compile import Floats, Ints
from .slopes import pvalue_of
from .valleys import Profile, find_valleys

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Keeps the faintest Marron-Wand modes, and drops a hole a few percent of a mode wide.
MIN_DEPTH = 0.06


@dataclass(frozen=True)
class Mode:
    """One mode, and the rows between its antimodes.

    `pvalue` is that of its less certain valley, allowing for the whole search. It is None for a
    lone mode, which needs no evidence, and for an `atom`, which is a point mass.
    """

    location: Any
    density: float
    interval: tuple[Any, Any]
    share: float
    count: int
    mean: Any
    median: Any
    sd: Any
    quartiles: tuple[Any, Any]
    pvalue: float | None
    atom: bool


class Modes(Sequence[Mode]):
    """A sample's modes, from left to right."""

    def __init__(self, sample: Sample, settings: Settings, alpha: float, min_depth: float) -> None:
        fit = fit_density(sample, settings)
        self._sample, self._settings, self._fit, self._alpha = sample, settings, fit, alpha
        summary, atoms = sample.summary, fit.density.jumps
        is_atom = np.isin(summary.values, atoms)
        groups: list[tuple[float, tuple[float, float], Summary, float | None]] = []
        self._cuts: Floats = np.empty(0)
        self._turn: tuple[float, float] | None = None
        if (smooth := fit.smooth_part) is not None:
            groups = self._split(summary.take(~is_atom), smooth, alpha, min_depth)
        smooth_count = len(groups)
        groups += [
            (atom, (atom, atom), summary.take(summary.values == atom), None) for atom in atoms
        ]
        order = np.argsort([self._shown(group[0]) for group in groups], kind="stable")
        self._modes = tuple(self._record(i >= smooth_count, *groups[i]) for i in order)
        self._labels = np.argsort(order)

    def _split(self, rest: Summary, smooth: Density, alpha: float, min_depth: float) -> list[Any]:
        x, ends = smooth.knots, rest.extent
        if smooth.periodic:  # unroll the circle from its emptiest place
            period = smooth.support[1] - smooth.support[0]
            cut = emptiest_cut(rest, period) % period + smooth.support[0]
            ends = self._turn = cut, cut + period
            rest = join(rest.mapped(lambda values: wrap(values, ends)))
            x = np.unique(wrap(x, ends))
        x = np.union1d(x[(x > rest.lows[0]) & (x < rest.highs[-1])], rest.extent)
        curve = Profile(x, smooth.pdf(x))
        cuts, scores = find_valleys(rest, curve, alpha, min_depth, smooth.periodic)
        self._cuts, groups = np.array(cuts), []
        for i, (low, high) in enumerate(itertools.pairwise([ends[0], *cuts, ends[1]])):
            rows = rest.take((rest.values >= low) & (rest.values <= high))
            near = curve.between(*rows.extent)
            top, last = int(near.y.argmax()), near.x.size - 1
            bracket = (near.x[[at]] for at in (max(top - 1, 0), top, min(top + 1, last)))
            location = float(np.clip(climb(smooth, *bracket)[0][0], *rows.extent))
            beside = scores[max(i - 1, 0) : i + 1]
            groups.append((location, (low, high), rows, pvalue_of(min(beside)) if beside else None))
        return groups

    def _shown(self, value: float) -> float:
        density = self._fit.density
        return float(wrap(np.array(value), density.support) if density.periodic else value)

    def _record(
        self, atom: Any, location: float, ends: tuple[float, float], rows: Summary, pvalue: Any
    ) -> Mode:
        units = self._sample.units
        outward: Callable[[float], Any] = lambda value: units.outward(self._shown(value))  # noqa: E731
        first, median, third = rows.quantiles(np.array([0.25, 0.5, 0.75]))
        return Mode(
            location=outward(location),
            density=float(self._fit.density.pdf(np.array([location]))[0]) / units.scale,
            interval=(outward(ends[0]), outward(ends[1])),
            share=rows.total_weight / self._sample.summary.total_weight,
            count=round(rows.counts.sum()),
            mean=outward(rows.mean),
            median=outward(median),
            sd=units.length_outward(rows.sd),
            quartiles=(outward(first), outward(third)),
            pvalue=pvalue,
            atom=bool(atom),
        )

    def __len__(self) -> int:
        return len(self._modes)

    def __getitem__(self, index: Any) -> Any:
        return self._modes[index]

    def __repr__(self) -> str:
        shown = (
            f"{mode.location:.4g}" if isinstance(mode.location, float) else str(mode.location)
            for mode in self
        )
        parts = (f"{place} ({mode.share:.1%})" for place, mode in zip(shown, self, strict=True))
        return f"Modes({', '.join(parts)})"

    def label(self, x: Any) -> Any:
        """The index of the mode that each value belongs to; -1 for NaN."""
        values = self._sample.units.inward(x, "x")
        labels = self._inner_labels(values.ravel())
        return labels.reshape(values.shape) if values.ndim else int(labels[0])

    def _inner_labels(self, values: Floats) -> Ints:
        density, unknown = self._fit.density, np.isnan(values)
        atoms, smooth_count = density.jumps, len(self) - density.jumps.size
        if density.periodic:
            unknown = ~np.isfinite(values)
            values = wrap(np.where(unknown, 0, values), density.support)
        groups = self._cuts.searchsorted(wrap(values, self._turn) if self._turn else values)
        if atoms.size:
            nearest = (atoms[1:] / 2 + atoms[:-1] / 2).searchsorted(values)
            on_atom = (values == atoms[nearest]) | (smooth_count == 0)
            groups = np.where(on_atom, smooth_count + nearest, groups)
        return np.where(unknown, -1, self._labels[groups])

    def plot(self, ax: "Axes | None" = None, *, histogram: bool = False) -> "Axes":
        """Draw the density, with each mode marked and its region shaded."""
        from .._plots.modes import draw_modes

        return draw_modes(self._sample, self._fit, self, self._inner_labels, ax, histogram)

    def plot_slopes(self, ax: "Axes | None" = None) -> "Axes":
        """Map where the smoothed density surely rises and falls, at each bandwidth."""
        from .._plots.modes import draw_slope_map

        return draw_slope_map(self._sample, self._fit, self._alpha, ax)


def modes_of(
    sample: Sample, alpha: float = 0.05, min_depth: float = MIN_DEPTH, period: Any = None
) -> Modes:
    settings = automatic_settings(sample, period=period)
    sample = on_circle(sample, settings)
    if sample.low == sample.high:  # one point mass; the width of its spike is immaterial
        width = sample.units.length_outward(max(abs(sample.low), 1.0))
        settings = automatic_settings(sample, period=period, bandwidth=period or width)
        settings = replace(settings, atoms=np.array([sample.low]))
    return Modes(sample, settings, alpha, min_depth)


def find_modes(
    data: Any,
    *,
    alpha: float = 0.05,
    min_depth: float = MIN_DEPTH,
    weights: Any = None,
    period: Any = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> Modes:
    """Find the modes that the data support, from left to right.

    Two modes are told apart only where the density surely falls and then surely rises.
    Rounding makes no modes, and each point mass is one.

    Parameters
    ----------
    data : array-like of shape (n,)
    alpha : float
        The greatest chance, roughly, of reporting a mode that is not there.
    min_depth : float
        A valley must lack this share of the lighter neighbouring mode's mass. This drops the
        narrow holes and shallow dents that large samples make significant; 0 keeps them all.
    weights, period, nan_policy, workers
        As for `KDE`. On a circle, an interval that crosses 0 has its ends in falling order.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> modes = find_modes(np.r_[rng.normal(0, 1, 700), rng.normal(8, 1, 300)])
    >>> [(round(mode.location), mode.count) for mode in modes]
    [(0, 700), (8, 300)]
    >>> modes.label([1.0, 7.0])
    array([0, 1])
    """
    alpha, min_depth = as_fraction(alpha, "alpha"), as_real(min_depth, "min_depth", 0, math.inf)
    return modes_of(
        as_sample(data, weights, nan_policy, workers, copy=True), alpha, min_depth, period
    )
