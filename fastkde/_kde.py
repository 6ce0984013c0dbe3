"""The public estimator."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ._auto.recipe import error_bound, fit_density, on_circle
from ._data.containers import width_of
from ._data.intake import as_sample
from ._data.lazy import stays_lazy
from ._data.options import as_count, as_fraction, as_generator, brief, check_flag, counted
from ._data.rows import NanPolicy, Sample
from ._data.units import PLAIN
from ._density.grid import DEFAULT_SIZE, MOST_POINTS, default_grid, even_grid
from ._density.peaks import find_peaks, highest_density_region
from ._density.quantiles import ppf
from ._density.results import MOST_DRAWS, Atom, Peak, shaped
from ._density.settings import UNBOUNDED, Settings, as_interval, check_settings
from ._density.textbook import Fit
from ._engine.compile import Floats
from ._engine.threads import in_pieces

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Higher derivatives of an estimate are noise, and would miss `rtol`.
HIGHEST_ORDER = 6


class KDE:
    """A kernel density estimate. It is immutable, picklable and safe to share between threads.

    Parameters
    ----------
    data : array-like of shape (n,) or (n, d)
        Numbers, times or durations: NumPy, a list, pandas, polars, Arrow, Dask or a `Sketch`.
        In d dimensions,
        `bandwidth` may also be one number per axis or the kernel's (d, d) covariance, and
        `bounds`, `transform` and `period` may be lists, or dicts by axis.
    bandwidth : "auto", number or selector name
        The kernel's standard deviation, in the units of the data (or of its transform), or
        one of "scott", "silverman", "sj", "isj", "lscv", "loo" and "kfold". These give the
        textbook estimator. "auto" gives the best estimate we can make: only then are bounds,
        rounding and point masses detected, a transform chosen and bias corrected.
    kernel : {"gaussian", "uniform", "triangular", "epanechnikov", "biweight", "triweight"}
    weights : array-like of shape (n,), optional
        Relative weights; a weight of 0 is a deleted row.
    bounds : "auto", None or (low, high)
        No mass is put outside. Either end may be None.
    transform : {"auto", None, "log", "asinh", "logit"}
        Smooth in these units. Results are still in the units of the data.
    atoms : "auto", None or sequence
        The values that are point masses.
    period : number, optional
        The data lie on a circle of this length, such as 360.
    adaptive : bool
        Widen the kernels where data are sparse.
    rtol : float
        The relative error allowed in `pdf` and `logpdf`, at every point.
    nan_policy : {"raise", "omit"}
        What to do with NaN, missing and infinite values.
    copy : bool
        False keeps only a view of float64 data, which must then stay unchanged.
    workers : int, optional
        Threads for large jobs; by default the CPUs available, capped by OMP_NUM_THREADS.

    Examples
    --------
    >>> kde = KDE([1.0, 2.0, 4.0], bandwidth=1.0)
    >>> kde.pdf([2.0, 3.0]).round(4)
    array([0.2316, 0.1793])
    >>> round(kde.cdf(kde.ppf(0.3)), 9)
    0.3
    """

    __slots__ = ("_fit", "_sample", "_settings")

    def __init__(
        self,
        data: Any,
        *,
        bandwidth: Any = "auto",
        kernel: str = "gaussian",
        weights: Any = None,
        bounds: Any = "auto",
        transform: Any = "auto",
        atoms: Any = "auto",
        period: Any = None,
        adaptive: bool = False,
        rtol: float = 1e-8,
        nan_policy: NanPolicy = "raise",
        copy: bool = True,
        workers: int | None = None,
    ) -> None:
        check_flag(copy, "copy")
        options = {
            "bandwidth": bandwidth,
            "kernel": kernel,
            "bounds": bounds,
            "transform": transform,
        }
        options |= {"atoms": atoms, "period": period, "adaptive": adaptive, "rtol": rtol}
        self._build(data, (weights, nan_policy, workers, copy), options)

    def __new__(cls, data: Any = None, **_: Any) -> "KDE":
        if cls is KDE and width_of(data) > 1:
            from ._density.joint.model import JointKDE

            return object.__new__(JointKDE)
        return object.__new__(cls)

    def _build(self, data: Any, reading: tuple[Any, ...], options: dict[str, Any]) -> None:
        self._sample = as_sample(data, *reading)
        self._settings = check_settings(self._sample, **options)
        self._sample = on_circle(self._sample, self._settings)
        self._fit = fit_density(self._sample, self._settings)

    @staticmethod
    def _of(sample: Sample, settings: Settings, fit: Fit) -> "KDE":
        kde = object.__new__(KDE)
        kde._sample, kde._settings, kde._fit = sample, settings, fit
        return kde

    @property
    def names(self) -> tuple[Any, ...] | None:
        """In several dimensions, the column names of a data frame; they can name axes."""
        return None

    @property
    def bandwidth(self) -> Any:
        """The kernel's standard deviation, in the transformed units if there is a transform."""
        if self._fit.transform is not None:
            return float(self._fit.bandwidth)
        return self._sample.units.length_outward(float(self._fit.bandwidth))

    @property
    def covariance(self) -> Floats:
        """The kernel's covariance matrix, of shape (1, 1); for times, in squared seconds."""
        scale = 1 if self._fit.transform else self._sample.units.scale
        with np.errstate(over="ignore"):
            return np.array([[self._fit.bandwidth * scale]]) ** 2

    @property
    def kernel(self) -> str:
        return self._settings.kernel.name

    @property
    def bounds(self) -> tuple[Any, Any] | None:
        """The bounds given or found, with None for an open end; None if both are open."""
        if self._fit.bounds == UNBOUNDED:
            return None
        outward = self._sample.units.outward
        low, high = (
            outward(float(end)) if math.isfinite(end) else None for end in self._fit.bounds
        )
        return low, high

    @property
    def transform(self) -> Any:
        return None if self._fit.transform is None else self._fit.transform.name

    @property
    def atoms(self) -> tuple[Atom, ...]:
        """The point masses, as (value, share) from left to right."""
        pairs = zip(self._fit.density.jumps.tolist(), self._fit.shares, strict=True)
        return tuple(Atom(self._sample.units.outward(value), share) for value, share in pairs)

    @property
    def resolution(self) -> Any:
        """The step to which most values were found to be rounded, or None."""
        if self._fit.resolution is None:
            return None
        step = self._sample.units.length_outward(self._fit.resolution)
        return float(f"{step:.6g}") if isinstance(step, float) else step

    @property
    def error_bound(self) -> float | None:
        """The most that using a sketch can have changed `pdf`, as a share of its peak; 0 for rows.

        For an automatic bandwidth it is an estimate; for a marginal or conditional, None.
        """
        return error_bound(self._sample, self._settings, self._fit)

    def __repr__(self) -> str:
        choices = {"bandwidth": self.bandwidth, "kernel": self.kernel}
        if self._settings.period is not None:
            choices["period"] = self._sample.units.length_outward(self._settings.period)
        choices |= {name: getattr(self, name) for name in ("bounds", "transform", "resolution")}
        choices |= {"atoms": self.atoms or None, "adaptive": self._settings.adaptive or None}
        shown = (f"{name}={brief(value)}" for name, value in choices.items() if value is not None)
        return f"KDE(n={self._sample.count}, {', '.join(shown)})"

    def _at(self, x: Any, function: Callable[[Floats], Floats], ends: tuple[float, float]) -> Any:
        """Evaluate at points of any shape; `ends` are the values at minus and plus infinity."""
        points = self._sample.units.inward(x, "x")

        def evaluate(flat: Floats) -> Floats:
            finite = np.isfinite(flat)
            if finite.all():
                return function(flat)
            values = np.where(np.isnan(flat), np.nan, np.where(flat < 0, *ends))
            values[finite] = function(flat[finite])
            return values

        values = in_pieces(evaluate, points.ravel(), self._sample.workers, self._settings.piece)
        return shaped(values, points.shape)

    def _per_unit(self, values: Floats, power: int = 1) -> Floats:
        if self._sample.units.scale != 1:
            with np.errstate(over="ignore"):
                for _ in range(power):
                    values = values / self._sample.units.scale
        return values

    @stays_lazy
    def pdf(self, x: Any) -> Any:
        """The density at `x`, within `rtol`. For times it is per second."""
        return self._at(x, lambda inner: self._per_unit(self._fit.density.pdf(inner)), (0, 0))

    @stays_lazy
    def logpdf(self, x: Any) -> Any:
        """The log density; for the Gaussian kernel it stays finite far into the tails."""
        logs = self._at(x, self._fit.density.logpdf, (-math.inf, -math.inf))
        logs -= math.log(self._sample.units.scale)
        return logs

    @stays_lazy
    def cdf(self, x: Any) -> Any:
        """The mass at or below `x`."""
        return self._at(x, self._fit.density.cdf, (0, 1))

    @stays_lazy
    def derivative(self, x: Any, *, order: int = 1) -> Any:
        """A derivative of the density, of order 0 to 6."""
        if as_count(order, "order", 0, HIGHEST_ORDER) == 0:
            return self.pdf(x)
        slope = self._fit.density.derivative
        return self._at(
            x, lambda inner: self._per_unit(slope(inner, int(order)), order + 1), (0, 0)
        )

    def ppf(self, q: Any) -> Any:
        """The least x at which `cdf` reaches `q`."""
        levels = PLAIN.inward(q, "q")
        if outside := int(np.count_nonzero((levels < 0) | (levels > 1))):
            raise ValueError(f"q holds {counted(outside, 'value')} outside 0 to 1; pass shares")
        unknown = np.isnan(flat := levels.ravel())
        flat = np.where(unknown, 0.5, flat) if unknown.any() else flat
        settings = self._settings
        flat = ppf(self._fit.density, flat, settings.rtol, self._sample.workers, settings.piece)
        flat[unknown] = np.nan
        return self._sample.units.outward(shaped(flat, levels.shape))

    def sample(self, size: int = 1, *, rng: Any = None) -> Any:
        """Draw `size` values; `rng` is a seed or a NumPy generator."""
        draws = self._fit.density.draw(as_count(size, "size", 0, MOST_DRAWS), as_generator(rng))
        return self._sample.units.outward(draws)

    def grid(self, size: Any = None, limits: Any = None) -> tuple[Any, Floats]:
        """Points x and the density y there.

        With `size` or `limits` the points are evenly spaced. With neither they lie where the
        mass is, evenly if that suffices, so that the trapezoid sum is 1 within 1e-3.
        """
        units, density = self._sample.units, self._fit.density

        def snap(x: Floats) -> Floats:
            return x if units is PLAIN else units.inward(units.outward(x), "x")

        if size is None and limits is None:
            x, y = default_grid(density, snap)
        else:
            size = DEFAULT_SIZE if size is None else as_count(size, "size", 1, MOST_POINTS)
            ends = density.extent()
            if limits is not None:
                ends = as_interval(units, limits, "limits", ends, finite=True)
            x, y = even_grid(density, size, ends, snap)
        return units.outward(x), self._per_unit(y)

    def peaks(self) -> tuple[Peak, ...]:
        """The local maxima of this curve, from left to right, whether or not they are noise."""
        places, heights, prominences = find_peaks(self._fit.density, self._fit.rows)
        columns = places, self._per_unit(heights), self._per_unit(prominences)
        return tuple(
            Peak(self._sample.units.outward(place), height, prominence)
            for place, height, prominence in zip(*(c.tolist() for c in columns), strict=True)
        )

    def hdr(self, mass: float = 0.95) -> list[tuple[Any, Any]]:
        """The highest-density region: the shortest intervals that together hold `mass`."""
        region = highest_density_region(self._fit.density, as_fraction(mass, "mass"))[0]
        outward = self._sample.units.outward
        return [(outward(low), outward(high)) for low, high in region.tolist()]

    def gradient(self, x: Any) -> Any:
        """The gradient of the density; in one dimension, its first derivative."""
        return self.derivative(x)

    def level(self, mass: float = 0.95) -> float:
        """The density above which lies `mass`."""
        level = highest_density_region(self._fit.density, as_fraction(mass, "mass"))[1]
        return float(self._per_unit(np.array(level)))

    def marginal(self, axes: Any) -> "KDE":
        """The estimate of these axes alone, each given by position or by name."""
        if np.ravel(axes).tolist() != [0]:
            raise ValueError(f"axes must be 0, the only axis of the data; got {axes!r}")
        return self

    def conditional(self, values: Any) -> "KDE":
        """The estimate of the other axes, given a dict from axis to value."""
        raise ValueError("a conditional needs two dimensions or more, but the data have one")

    def plot(
        self, ax: "Axes | None" = None, *, histogram: bool = False, peaks: bool = True, **style: Any
    ) -> "Axes":
        """Draw the curve, its point masses, its main peaks and optionally a histogram.

        Other keywords, such as `label` and `color`, style the curve.
        """
        from ._plots.estimate import draw_estimate

        return draw_estimate(self._sample, self._fit, ax, histogram, peaks, style)


def density(
    data: Any, *, size: Any = None, limits: Any = None, **options: Any
) -> tuple[Any, Floats]:
    """Estimate a density on a grid in one call, without copying the data.

    This is ``KDE(data, **options).grid(size, limits)``.

    Examples
    --------
    >>> x, y = density(np.random.default_rng(0).normal(size=100_000))
    >>> round(float(np.trapezoid(y, x)), 3), round(float(y.max()), 1)
    (1.0, 0.4)
    """
    return KDE(data, **{"copy": False, **options}).grid(size, limits)
