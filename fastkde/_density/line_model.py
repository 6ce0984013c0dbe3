"""The model of one column."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from .._data.source import Source
from .._data.space import Space
from .._data.tabulated import condensed
from .._data.units import PLAIN
from .._engine.cells import sorted_distinct
from .._engine.compile import Floats, Interval
from .._engine.locks import cached_property
from .._types import Value
from . import grid
from .axis import UNBOUNDED, Axis, wrap
from .base import Density
from .curve import Curve
from .discrete import Discrete, rounded_pmf
from .fft_grid import by_method, fft_grid
from .model import Atom, Model, require_sum_for
from .peaks import find_peaks
from .quantiles import highest_density_region, ppf
from .recorded import Recorded
from .settings import Settings
from .transforms import Transform

PLAIN_LINE = Space((PLAIN,))


@dataclass(frozen=True)
class Fit:
    """A density and the choices that made it, in internal units."""

    density: Density
    bandwidth: float
    bounds: tuple[float, float] = UNBOUNDED
    transform: Transform | None = None
    resolution: float | None = None
    #: The share of each of the density's jumps, and what remains of it without them.
    shares: tuple[float, ...] = ()
    rest: Density | None = None
    #: For a kernel sum, the most that a sketch can change it, as a share of the peak.
    error: float | None = 0.0
    discrete: Discrete | None = None
    #: The sd of the spike that stands for each jump.
    spike_width: float = 0.0
    #: For an automatic fit, the curve that was fitted to all but the point masses.
    curve: Curve | None = None
    surplus: dict[float, str] = field(default_factory=dict)

    @property
    def smooth_part(self) -> Density | None:
        return self.rest if self.shares else self.density


class LineModel(Model):
    """`refit` fits other data in the same way, if no formula gives the error of a sketch.

    A model that is `sliced` from a joint one has a source that only stands for its rows.
    """

    def __init__(
        self,
        source: Source,
        settings: Settings,
        fit: Fit,
        refit: Callable[[Source, Settings], "LineModel"] | None = None,
        sliced: bool = False,
    ) -> None:
        self._set_up(source, settings, refit, sliced)
        self.fit, self.density = fit, fit.density

    def _set_up(
        self,
        source: Source,
        settings: Settings,
        refit: Callable[[Source, Settings], "LineModel"] | None,
        sliced: bool = False,
    ) -> None:
        self.source, self.settings, self._refit, self.sliced = source, settings, refit, sliced
        self.units, self.count, self.workers = source.units, source.count, source.workers
        self.space = PLAIN_LINE if source.units is PLAIN else Space((source.units,))
        self.kernel, self.adaptive = settings.kernel, settings.adaptive
        # Compact sums read the rows, so they gain from many neighbours.
        self.piece = 1 << 20 if settings.kernel.compact else 1 << 16

    @cached_property
    def axis(self) -> Axis:
        periodic = self.settings.period is not None
        bounds = self.density.support if periodic else self.fit.bounds
        return Axis(self.units, self.fit.transform, bounds, periodic)

    @property
    def axes(self) -> tuple[Axis, ...]:  # type: ignore[override]
        return (self.axis,)

    @property
    def bandwidths(self) -> Floats:  # type: ignore[override]
        return np.array([self.fit.bandwidth])

    @property
    def covariance(self) -> Floats:  # type: ignore[override]
        return self.bandwidths[None] ** 2

    @property
    def discrete(self) -> bool:  # type: ignore[override]
        return self.fit.discrete is not None

    @property
    def _distribution(self) -> Discrete | Density:
        return self.fit.discrete or self.density

    @property
    def curve(self) -> Curve | None:
        """That of an automatic fit."""
        return self.density if isinstance(self.density, Curve) else self.fit.curve

    @property
    def smooth_part(self) -> Density | None:
        return self.fit.rest if self.density.jumps.size else self.density

    @property
    def atoms(self) -> tuple[Atom, ...]:
        pairs = zip(self.density.jumps.tolist(), self.fit.shares, strict=True)
        return tuple(Atom(self.units.outward(value), share) for value, share in pairs)

    @property
    def surplus(self) -> dict[float, str]:
        return self.fit.surplus

    @property
    def resolution(self) -> Value | None:
        if self.fit.resolution is None:
            return None
        step = self.units.length_outward(self.fit.resolution)
        return float(f"{step:.6g}") if isinstance(step, float) else step

    def pdf(self, x: Floats) -> Floats:
        return self.density.pdf(x[:, 0])

    def logpdf(self, x: Floats) -> Floats:
        return self.density.logpdf(x[:, 0])

    def cdf(self, x: Floats) -> Floats:
        finite = np.isfinite(x[:, 0])
        if finite.all():
            return self._distribution.cdf(x[:, 0])
        masses = (x[:, 0] > 0) * 1.0
        masses[finite] = self._distribution.cdf(x[finite, 0])
        return masses

    def pmf(self, x: Floats) -> Floats:
        if self.settings.period is not None:
            x = np.where(
                (x < self.settings.turn[0]) | (x >= self.settings.turn[1]),
                wrap(x, self.settings.turn),
                x,
            )
        if self.fit.discrete is not None:
            return self.fit.discrete.pmf(x[:, 0])
        if self.fit.resolution and not self.sliced:
            step = self.source.recording.step or self.fit.resolution
            return rounded_pmf(self.source.distinct(), self.density, step, x[:, 0])
        half = (self.fit.resolution or 0) / 2
        below = self.density.cdf(np.nextafter(x[:, 0] - half, -np.inf))
        masses = np.maximum(self.density.cdf(x[:, 0] + half) - below, 0)
        return masses if half else masses * np.isin(x[:, 0], self.density.jumps)

    def ppf(self, levels: Floats) -> Floats:
        if self.fit.discrete is not None:
            return self.fit.discrete.ppf(levels)
        return ppf(self.density, levels, self.settings.rtol, self.workers, self.piece)

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return self._distribution.draw(size, rng)[:, None]

    def draw_recorded(self, size: int, rng: np.random.Generator) -> Floats:
        draws = self.draw(size, rng)
        if not self.settings.automatic:
            return draws
        if self.discrete:
            return draws if self.settings.period else draws.clip(*self.source.extent)
        return self.recorded.snapped(draws[:, 0], self.density)[:, None]

    @cached_property
    def recorded(self) -> Recorded:
        return Recorded.of(self.source.recording, self.source.extent, self.settings.period)

    def forget_rows(self) -> None:
        """Keep only a summary of the rows, which is enough for a histogram."""
        if self.source.loses_values and self.source.plain_rows is None:
            self.recorded  # noqa: B018 (it needs the values that are about to go)
        self.source = condensed(self.source)

    def extent(self, axis: int) -> Interval:
        return self.density.extent()

    def _snap(self, x: Floats) -> Floats:
        return x if self.units is PLAIN else self.units.inward(self.units.outward(x), "x")

    def default_grid(self, method: str = "auto") -> tuple[list[Floats], Floats]:
        if self.density.own_grid is None:
            x, y = grid.default_grid(self.density, self._snap)
        else:
            x, y = self.density.own_grid(grid.DEFAULT_SIZES[1])
            if self.units is not PLAIN:
                x = sorted_distinct(self._snap(x))
                x = x[np.isfinite(x)]
                x, y = grid.refine(self.density, x, self.density.pdf(x), self._snap)
        return [x], y if method == "auto" else self.on_grid([x], method)

    def on_grid(self, axes: list[Floats], method: str = "auto") -> Floats:
        x, base = self._snap(axes[0]), self.density.plain_sum
        summed = partial(self.density.pdf if method == "exact" else self.density.rough_pdf, x)
        if base is None:
            require_sum_for(method)
            return summed()

        def binned(most_nodes: float) -> Floats:
            return fft_grid(base.convolution, self.axes, [x], most_nodes)

        return by_method(method, binned, base.lattice_budget, summed)

    def peaks(self) -> tuple[Floats, Floats, Floats]:
        # An automatic fit can leave faint humps with no row under them.
        rows = self.source.summary.values if self.settings.automatic else None
        places, heights, prominences = find_peaks(self.density, rows)
        if self.discrete:  # the curve reaches half a step past the first and last value
            places = places.clip(*self.source.extent)
            heights = self.density.pdf(places)
        return places[:, None], heights, np.minimum(prominences, heights)

    def region(self, mass: float) -> Floats:
        """Rows (low, high) of the highest-density region."""
        if self.fit.discrete is not None:
            return self.fit.discrete.region(mass)
        return highest_density_region(self.density, mass)[0]

    def level(self, mass: float) -> float:
        return highest_density_region(self.density, mass)[1]

    def error_bound(self) -> float | None:
        """For an automatic fit of a sketch, see what coarser cells would change."""
        fit, spikes = self.fit, self.source.atom_error if self.fit.shares else 0.0
        if self._refit is None or (coarser := self.source.coarser()) is None:
            return None if fit.error is None else fit.error + spikes
        try:
            rough = self._refit(coarser, self.settings).fit.smooth_part
        except ValueError:  # the coarser cells resolve nothing, so they vouch for nothing
            return 1.0
        if fit.smooth_part is None or rough is None:
            return float(fit.smooth_part is not rough)
        x = ppf(fit.smooth_part, np.linspace(1e-3, 1 - 1e-3, 2000), 1e-3)
        heights = fit.smooth_part.pdf(x)
        return min(spikes + float(abs(rough.pdf(x) - heights).max() / heights.max()), 1.0)
