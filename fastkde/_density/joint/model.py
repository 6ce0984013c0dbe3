"""`KDE` for data of several columns."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ..._auto.joint import fit_joint, kernel_units, per_axis
from ..._data.intake import as_matrix
from ..._data.lazy import stays_lazy
from ..._data.matrix import Matrix
from ..._data.options import as_count, as_fraction, as_generator, brief, check_flag
from ..._engine.compile import Floats
from ..._kde import KDE
from ..leak import Leaky
from ..results import MOST_DRAWS, Peak, shaped
from ..settings import UNBOUNDED, as_interval, automatic_settings
from ..textbook import Fit, kernel_estimate
from ..transforms import Transformed
from . import grid, slices
from . import peaks as landmarks
from .cdf import joint_cdf
from .density import JointDensity

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class JointKDE(KDE):
    """What `KDE` returns for data of shape (n, d). Points have shape (..., d)."""

    __slots__ = ("_density",)

    def _build(self, data: Any, reading: tuple[Any, ...], options: dict[str, Any]) -> None:
        self._density = fit_joint(as_matrix(data, *reading), options)

    @property
    def _data(self) -> Matrix:
        return self._density.base.data

    @property
    def names(self) -> tuple[Any, ...] | None:
        return self._data.names

    @property
    def bandwidth(self) -> Any:
        """The kernel's sd along each axis; `covariance` has its correlations too."""
        sds = [
            units.length_outward(sd)
            for units, sd in zip(
                kernel_units(self._data, self._density.axes), self._density.base.sds, strict=True
            )
        ]
        return np.array(sds, None if len(set(map(type, sds))) == 1 else object)

    @property
    def covariance(self) -> Floats:
        scales = np.array([units.scale for units in kernel_units(self._data, self._density.axes)])
        with np.errstate(over="ignore"):
            return self._density.base.matrix * scales * scales[:, None]

    @property
    def kernel(self) -> str:
        return self._density.base.kernel.name

    @property
    def bounds(self) -> Any:
        pairs = tuple(
            tuple(
                units.outward(end) if math.isfinite(end) and not axis.periodic else None
                for end in axis.bounds
            )
            for units, axis in zip(self._data.units, self._density.axes, strict=True)
        )
        return pairs if any(end is not None for pair in pairs for end in pair) else None

    @property
    def transform(self) -> Any:
        names = tuple(axis.transform and axis.transform.name for axis in self._density.axes)
        return names if any(names) else None

    @property
    def atoms(self) -> tuple[()]:
        return ()

    @property
    def resolution(self) -> None:
        return None

    @property
    def error_bound(self) -> float | None:
        return self._density.error

    def __repr__(self) -> str:
        choices = {"names": self.names, "bandwidth": tuple(self.bandwidth), "kernel": self.kernel}
        choices |= {"bounds": self.bounds, "transform": self.transform}
        shown = (f"{name}={brief(value)}" for name, value in choices.items() if value is not None)
        return f"KDE(n={self._data.count}, d={self._data.width}, {', '.join(shown)})"

    def _at_rows(
        self, x: Any, function: Callable[[Floats], Floats], far: float, each: tuple[int, ...] = ()
    ) -> Any:
        rows, shape = self._data.inward(x, "x")
        if np.isfinite(rows).all():
            return shaped(function(rows), shape + each)
        finite, values = np.isfinite(rows).all(axis=1), np.full((len(rows), *each), far)
        values[np.isnan(rows).any(axis=1)], values[finite] = np.nan, function(rows[finite])
        return shaped(values, shape + each)

    @stays_lazy
    def logpdf(self, x: Any) -> Any:
        return self._at_rows(x, self._density.logpdf, -math.inf) - float(
            np.log(self._data.scales).sum()
        )

    @stays_lazy
    def pdf(self, x: Any) -> Any:
        with np.errstate(over="ignore"):
            return np.exp(self.logpdf(x))

    def gradient(self, x: Any) -> Any:
        def slopes(rows: Floats) -> Floats:
            logs, log_slopes = self._density.logpdf_and_slopes(rows)
            with np.errstate(over="ignore"):
                return self._per_volume(np.exp(logs)[:, None] * log_slopes) / self._data.scales

        return self._at_rows(x, slopes, 0.0, (self._data.width,))

    def _per_volume(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            for scale in self._data.scales[self._data.scales != 1]:  # their product may overflow
                values = values / scale
        return values

    @stays_lazy
    def cdf(self, x: Any) -> Any:
        """The mass at or below `x` on every axis."""
        rows, shape = self._data.inward(x, "x")
        known, values = ~np.isnan(rows).any(axis=1), np.full(len(rows), np.nan)
        values[known] = joint_cdf(self._density, rows[known])
        return shaped(values, shape)

    def sample(self, size: int = 1, *, rng: Any = None) -> Any:
        width = self._data.width
        uniforms = as_generator(rng).random(
            (as_count(size, "size", 0, MOST_DRAWS // width), width + 2)
        )
        return self._data.outward(self._density.from_uniforms(uniforms))

    def grid(self, size: Any = None, limits: Any = None) -> tuple[Any, Floats]:
        """A tuple of axes x, and y with `y[i, j]` at `x[0][i], x[1][j]`; for d up to 3."""
        density, data = self._density, self._data
        grid.require_few_axes(density)
        if size is None and limits is None:
            axes, values = grid.default_grid(density)
        else:
            usual = grid.DEFAULT_SIZES[data.width]
            sizes = [
                usual if n is None else as_count(n, "size", 1)
                for n in per_axis(data, size, "size", None)
            ]
            if math.prod(sizes) > grid.MOST_POINTS:
                raise ValueError(
                    f"size gives {math.prod(sizes):,} points, "
                    f"over the limit of {grid.MOST_POINTS:,}; pass a smaller one"
                )
            axes = []
            for i, pair in enumerate(per_axis(data, limits, "limits", None, pairs=True)):
                ends = grid.extent(density, i)
                ends = (
                    ends
                    if pair is None
                    else as_interval(data.units[i], pair, "limits", ends, finite=True)
                )
                axes.append(np.linspace(ends[0], ends[1], sizes[i]))
            values = grid.even_grid(density, axes)
        outward = (units.outward(axis) for units, axis in zip(data.units, axes, strict=True))
        return tuple(outward), self._per_volume(values)

    def peaks(self) -> tuple[Peak, ...]:
        """The local maxima, highest first. Above two dimensions, faint ones may be missed."""
        places, heights, prominences = landmarks.find_peaks(self._density)
        columns = (
            self._data.outward(places),
            self._per_volume(heights).tolist(),
            self._per_volume(prominences).tolist(),
        )
        return tuple(Peak(*peak) for peak in zip(*columns, strict=True))

    def level(self, mass: float = 0.95) -> float:
        return float(
            self._per_volume(
                landmarks.levels_holding(self._density, np.array([as_fraction(mass, "mass")]))
            )[0]
        )

    def marginal(self, axes: Any) -> KDE:
        keys = list(axes) if isinstance(axes, list | tuple | np.ndarray | range) else [axes]
        kept = [self._data.axis(key, "axes") for key in keys]
        if not kept or len(set(kept)) < len(kept):
            raise ValueError(f"axes must name at least one axis, and each once; got {axes!r}")
        return _wrapped(slices.marginal(self._density, kept))

    def conditional(self, values: Any) -> KDE:
        if not isinstance(values, dict):
            raise TypeError(f"values must be a dict from axis to value; got {values!r}")
        given = {self._data.axis(key, "values"): value for key, value in values.items()}
        if not 0 < len(given) < self._data.width:
            raise ValueError("values must fix at least one axis, and leave at least one free")
        inner = {i: self._data.units[i].point(value, "values") for i, value in given.items()}
        return _wrapped(slices.conditional(self._density, inner))

    def _one_dimensional(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(
            f"ppf, hdr and derivative need one dimension, but the data have {self._data.width}; "
            "take a marginal first, or use level and gradient"
        )

    ppf = hdr = derivative = _one_dimensional

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        masses: Any = (0.5, 0.8, 0.95),
        scatter: bool = False,
        **style: Any,
    ) -> "Axes":
        """Draw the contours that enclose `masses`, over the rows coloured by density if `scatter`.

        Other keywords, such as `colors`, style the contours.
        """
        from ..._plots.joint import draw_joint

        check_flag(scatter, "scatter")
        shares = sorted({as_fraction(mass, "masses") for mass in np.atleast_1d(masses).tolist()})
        return draw_joint(self._density, ax, np.array(shares), scatter, style)


def _wrapped(density: JointDensity) -> KDE:
    base = density.base
    if base.data.width > 1:
        joint = object.__new__(JointKDE)
        joint._density = density
        return joint
    (axis,), inner, bandwidth = density.axes, base.data.column(0), float(base.sds[0])
    period = axis.bounds[1] - axis.bounds[0] if axis.periodic else None
    settings = replace(automatic_settings(inner, rtol=base.rtol), period=period)
    bounds = UNBOUNDED if axis.periodic else axis.bounds
    line = kernel_estimate(inner, bandwidth, axis.walls, settings)
    line = line if axis.transform is None else Transformed(line, axis.transform, bounds)
    line = Leaky(line, UNBOUNDED, (inner.low, inner.high + bandwidth)) if axis.inferred else line
    sample = inner.with_values(axis.inverse(inner.values))
    return KDE._of(
        sample, settings, Fit(line, bandwidth, bounds, axis.transform, error=density.error)
    )
