"""The public estimator: it checks options, converts units, and asks a `Model`."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, cast, overload

import numpy as np

from ._auto.band import band_at
from ._auto.fitting import fit_model
from ._data.column_types import ColumnType, as_frame, column_types
from ._data.options import (
    as_count,
    as_fraction,
    as_generator,
    as_workers,
    brief,
    check_flag,
    counted,
)
from ._data.units import PLAIN
from ._density.axis import UNBOUNDED, Axis
from ._density.line_model import LineModel
from ._density.model import MOST_DRAWS, Atom, Model, Peak, TableModel, shaped
from ._density.queries import (
    answer_at,
    cdf_at,
    derivative_at,
    gradient_at,
    grid_of,
    logpdf_at,
    pdf_at,
    pmf_at,
)
from ._density.settings import Options
from ._engine.compile import Floats
from ._pickling import Versioned
from ._types import (
    ArrayLike,
    Auto,
    Bandwidth,
    ByColumns,
    Counts,
    Data,
    Duration,
    FloatArray,
    GridMethod,
    KernelName,
    Lazy,
    Limits,
    Name,
    Number,
    PerAxis,
    Scalar,
    Seed,
    TablePolicy,
    TransformName,
    Value,
    Values,
    Whole,
)

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

#: Higher derivatives of an estimate are noise, and would miss `rtol`.
HIGHEST_ORDER = 6

LazyPoints = TypeVar("LazyPoints", bound=Lazy)


class KDE(Versioned):
    """A kernel density estimate of one column or several.

    It is immutable and safe to share between threads.

    Parameters
    ----------
    data : array-like of shape (n,) or (n, d)
        Numbers, times or durations: NumPy, a list, pandas, polars, Arrow, Dask, a `Sketch` or
        a `Histogram`. With the default bandwidth, a table may also have columns of text.
    bandwidth : "auto", number or selector name
        The kernel's standard deviation, in the units of the data (or of its transform), or
        one of "scott", "silverman", "sj", "isj", "lscv", "loo" and "kfold". These give the
        textbook estimator [1]_. "auto" gives the best estimate we can make [2]_: only then are
        bounds, rounding and point masses detected, and a scale and a varying smoothness chosen.
        In d dimensions it may also be one number per axis, or the kernel's (d, d) covariance;
        "auto" is then a weighted sum of mixtures and kernel sums [4]_.
    adjust : float
        Multiplies the bandwidth, whatever chose it: 2 is smoother, and 0.5 shows more detail.
    kernel : {"gaussian", "uniform", "triangular", "epanechnikov", "biweight", "triweight"}
        The shape that is put on each row.
    weights : array-like of shape (n,), optional
        Relative weights; a weight of 0 is a deleted row.
    counts : array-like of shape (n,), or a number, optional
        How many independent observations each row stands for. A frequency table gives the result
        of its expanded rows; 0.05 suits a chain whose effective size is a twentieth of its length.
    censored : array-like of shape (n,), optional
        For one column: 1 or True where the true value is at least the row's, -1 where it is at
        most that, and 0 or False where the row is exact.
    bounds : "auto", None or (low, high)
        No mass is put outside. Either end may be None. In d dimensions this option,
        `transform` and `period` may also be lists, or dicts by axis.
    transform : {"auto", None, "log", "sqrt", "asinh", "logit"}
        Smooth in these units. Results are still in the units of the data.
    atoms : "auto", None or sequence
        The values that are point masses.
    period : number or duration, optional
        The data lie on a circle of this length, such as 360.
    discrete : "auto" or bool
        Whether `cdf`, `ppf` and `sample` are those of the recorded values. "auto" takes whole
        numbers, up to a dozen well-repeated values, and values in tall heaps to be discrete.
    adaptive : bool
        Widen the kernels where data are sparse [3]_.
    rtol : float
        The relative error allowed in `pdf` and `logpdf`, at every point.
    nan_policy : {"raise", "omit", "keep"}
        What to do with NaN, missing and infinite values. "omit" leaves out their rows. For the
        default estimate of a table, "keep" uses the cells that are there: `logpdf` is then that of
        a row's present cells, and `sample_frame` draws gaps as the data have them.
    copy : bool
        False keeps only a view of float64 data, which must then stay unchanged. An automatic
        estimate keeps only a summary.
    workers : int, optional
        Threads for large jobs; by default the CPUs available, capped by OMP_NUM_THREADS.

    Attributes
    ----------
    bandwidth : float, duration, or array of shape (d,)
        The kernel's standard deviation.
    covariance : array of shape (d, d)
        The kernel's covariance.
    kernel : str
        The kernel's name.
    bounds : tuple or None
        The bounds that were given or found.
    transform : str, tuple or None
        The transform that was given or chosen.
    atoms : tuple of Atom
        The point masses.
    discrete : bool
        Whether the data were taken to be discrete.
    resolution : float or None
        The step to which the data were rounded.
    names : tuple or None
        The names of the columns.
    error_bound : float or None
        The error that comes from using a sketch.

    References
    ----------
    .. [1] Silverman (1986), Density Estimation for Statistics and Data Analysis.
    .. [2] Durbin and Koopman (2012), Time Series Analysis by State Space Methods, chapter 10.
    .. [3] Abramson (1982), On bandwidth variation in kernel estimates, Annals of Statistics 10.
    .. [4] Smyth and Wolpert (1999), Linearly combining density estimators via stacking, Machine
       Learning 36.

    Examples
    --------
    >>> kde = KDE([1.0, 2.0, 4.0], bandwidth=1.0)
    >>> kde.pdf([2.0, 3.0]).round(4)
    array([0.2316, 0.1793])
    >>> round(kde.cdf(kde.ppf(0.3)), 9)
    0.3
    """

    __slots__ = ("_columns", "_model")

    def __init__(
        self,
        data: Data,
        *,
        bandwidth: Bandwidth = "auto",
        adjust: float = 1.0,
        kernel: KernelName = "gaussian",
        weights: ArrayLike | None = None,
        counts: Counts = None,
        censored: ArrayLike | None = None,
        bounds: Auto | Limits | None = "auto",
        transform: PerAxis[Auto | TransformName | None] = "auto",
        atoms: Auto | Collection[Scalar] | Scalar | None = "auto",
        period: PerAxis[Duration | None] = None,
        discrete: Auto | bool = "auto",
        adaptive: bool = False,
        rtol: float = 1e-8,
        nan_policy: TablePolicy = "raise",
        copy: bool = True,
        workers: int | None = None,
    ) -> None:
        check_flag(copy, "copy")
        options = Options(
            bandwidth, kernel, bounds, transform, atoms, period, adaptive, rtol, adjust, discrete
        )
        self._model = fit_model(
            data,
            options,
            weights=weights,
            counts=counts,
            censored=censored,
            nan_policy=nan_policy,
            workers=workers,
            copy=copy,
        )
        self._columns = column_types(data)

    @property
    def names(self) -> tuple[Name, ...] | None:
        """In several dimensions, the column names of a data frame; they can name axes."""
        return self._model.space.names

    @property
    def bandwidth(self) -> ByColumns:
        """The kernel's sd along each axis, in the transformed units if there is a transform."""
        pairs = zip(self._model.axes, self._model.bandwidths.tolist(), strict=True)
        sds = [axis.kernel_units.length_outward(sd) for axis, sd in pairs]
        alike = len(set(map(type, sds))) == 1
        return sds[0] if len(sds) == 1 else np.array(sds, None if alike else object)

    @property
    def covariance(self) -> Floats:
        """The kernel's covariance matrix; for times, in squared seconds."""
        scales = np.array([axis.kernel_units.scale for axis in self._model.axes])
        with np.errstate(over="ignore"):
            return self._model.covariance * scales * scales[:, None]

    @property
    def kernel(self) -> KernelName:
        """The kernel's name."""
        return cast(KernelName, self._model.kernel.name)

    @property
    def bounds(self) -> tuple[ByColumns, ...] | None:
        """The pair (low, high), or one per axis, with None for an open end; None if all are."""
        pairs = [_bounds_of(axis) for axis in self._model.axes]
        return _by_axis(pairs) if any(end is not None for pair in pairs for end in pair) else None

    @property
    def transform(self) -> str | tuple[str | None, ...] | None:
        """The name of the transform, or one per axis; None if there is none."""
        names = [axis.transform and axis.transform.name for axis in self._model.axes]
        return _by_axis(names) if any(names) else None

    @property
    def atoms(self) -> tuple[Atom, ...]:
        """The point masses of one column, as (value, share) from left to right."""
        return self._model.atoms

    @property
    def discrete(self) -> bool:
        """Whether `cdf`, `ppf` and `sample` are those of the recorded values."""
        return self._model.discrete

    @property
    def resolution(self) -> Value | None:
        """The step to which most values of one column were found to be rounded, or None."""
        return self._model.resolution

    @property
    def error_bound(self) -> float | None:
        """The most that using a sketch can have changed `pdf`, as a share of its peak; 0 for rows.

        For an automatic bandwidth it is an estimate; for a marginal or conditional, None.
        """
        return self._model.error_bound()

    def __repr__(self) -> str:
        model = self._model
        dimensions = len(model.axes)
        periods = [a.period and a.units.length_outward(a.period) for a in model.axes]
        choices = {
            "d": dimensions if dimensions > 1 else None,
            "names": self.names,
            "members": _shares_text(model.members),
            "bandwidth": tuple(self.bandwidth) if dimensions > 1 else self.bandwidth,
            "kernel": self.kernel,
            "period": _by_axis(periods) if any(periods) else None,
            "bounds": self.bounds,
            "transform": self.transform,
            "resolution": self.resolution,
            "discrete": self.discrete or None,
            "atoms": self.atoms or None,
            "beyond": _surplus_text(model),
            "adaptive": model.adaptive or None,
        }
        shown = (f"{name}={brief(value)}" for name, value in choices.items() if value is not None)
        return f"{type(self).__name__}(n={model.count}, {', '.join(shown)})"

    def _line(self, method: str, remedy: str = "") -> LineModel:
        if not isinstance(self._model, LineModel):
            raise ValueError(
                f"{method} needs one dimension, but the data have {len(self._model.axes)}; "
                f"take a marginal first{remedy}"
            )
        return self._model

    @overload
    def pdf(self, x: Scalar) -> float: ...
    @overload
    def pdf(self, x: LazyPoints) -> LazyPoints: ...
    @overload
    def pdf(self, x: ArrayLike) -> FloatArray: ...
    def pdf(self, x: Scalar | Lazy | ArrayLike) -> object:
        """The density, within `rtol`. For times it is per second.

        Parameters
        ----------
        x : value, or array-like of any shape; in d dimensions of shape (..., d)
            The points. A Dask collection gives a lazy result.

        Returns
        -------
        float or array
            The density at each point; NaN at a NaN.
        """
        return pdf_at(self._model, x)

    @overload
    def logpdf(self, x: Scalar) -> float: ...
    @overload
    def logpdf(self, x: LazyPoints) -> LazyPoints: ...
    @overload
    def logpdf(self, x: ArrayLike) -> FloatArray: ...
    def logpdf(self, x: Scalar | Lazy | ArrayLike) -> object:
        """The log density. For the Gaussian kernel it stays finite far into the tails.

        Parameters
        ----------
        x : value, or array-like of any shape; in d dimensions of shape (..., d)
            The points. A Dask collection gives a lazy result.

        Returns
        -------
        float or array
            The natural log of `pdf` at each point.
        """
        return logpdf_at(self._model, x)

    @overload
    def pmf(self, x: Scalar) -> float: ...
    @overload
    def pmf(self, x: LazyPoints) -> LazyPoints: ...
    @overload
    def pmf(self, x: ArrayLike) -> FloatArray: ...
    def pmf(self, x: Scalar | Lazy | ArrayLike) -> object:
        """The chance that a new row of one column is recorded as exactly this value.

        Parameters
        ----------
        x : value, or array-like of any shape
            The values. A Dask collection gives a lazy result.

        Returns
        -------
        float or array
            For discrete data, the probability of each value; for other rounded data, the mass
            of its rounding interval; and otherwise 0, except at a point mass.
        """
        return pmf_at(self._line("pmf"), x)

    @overload
    def cdf(self, x: Scalar) -> float: ...
    @overload
    def cdf(self, x: LazyPoints) -> LazyPoints: ...
    @overload
    def cdf(self, x: ArrayLike) -> FloatArray: ...
    def cdf(self, x: Scalar | Lazy | ArrayLike) -> object:
        """The distribution function.

        Parameters
        ----------
        x : value, or array-like of any shape; in d dimensions of shape (..., d)
            The points. A Dask collection gives a lazy result.

        Returns
        -------
        float or array
            The mass at or below each point, on every axis.
        """
        return cdf_at(self._model, x)

    @overload
    def derivative(self, x: Scalar, *, order: int = 1) -> float: ...
    @overload
    def derivative(self, x: LazyPoints, *, order: int = 1) -> LazyPoints: ...
    @overload
    def derivative(self, x: ArrayLike, *, order: int = 1) -> FloatArray: ...
    def derivative(self, x: Scalar | Lazy | ArrayLike, *, order: int = 1) -> object:
        """A derivative of the density of one column.

        Parameters
        ----------
        x : value, or array-like of any shape
            The points. A Dask collection gives a lazy result.
        order : int
            From 0 to 6.

        Returns
        -------
        float or array
            The derivative at each point.
        """
        model = self._line("derivative", ", or use gradient")
        return derivative_at(model, x, as_count(order, "order", 0, HIGHEST_ORDER))

    @overload
    def gradient(self, x: Scalar) -> float: ...
    @overload
    def gradient(self, x: ArrayLike) -> FloatArray: ...
    def gradient(self, x: Scalar | ArrayLike) -> object:
        """The gradient of the density; for one column, its first derivative.

        Parameters
        ----------
        x : value, or array-like of any shape; in d dimensions of shape (..., d)
            The points.

        Returns
        -------
        float or array
            The slope at each point; in d dimensions along a last axis of length d.
        """
        if not isinstance(self._model, TableModel):
            return self.derivative(cast(ArrayLike, x))
        return gradient_at(self._model, x)

    @overload
    def ppf(self, q: Number) -> Value: ...
    @overload
    def ppf(self, q: ArrayLike) -> Values: ...
    def ppf(self, q: Number | ArrayLike) -> object:
        """Quantiles of one column: the inverse of `cdf`.

        Parameters
        ----------
        q : number or array-like
            Shares from 0 to 1.

        Returns
        -------
        value or array
            The least x at which `cdf` reaches each share.
        """
        model, levels = self._line("ppf"), as_levels(q)
        flat = levels.ravel()
        unknown = np.isnan(flat)
        quantiles = model.ppf(np.where(unknown, 0.5, flat) if unknown.any() else flat)
        quantiles[unknown] = np.nan
        return model.units.outward(shaped(quantiles, levels.shape))

    @overload
    def band(self, x: Scalar, level: float = 0.95) -> tuple[float, float]: ...
    @overload
    def band(self, x: ArrayLike, level: float = 0.95) -> tuple[FloatArray, FloatArray]: ...
    def band(self, x: Scalar | ArrayLike, level: float = 0.95) -> object:
        """A pointwise confidence band for the true density of one column.

        It allows for the bias of smoothing, so it need not be centred on `pdf`. The rows must be
        independent; for a chain, pass its effective share as `counts`.

        Parameters
        ----------
        x : value, or array-like of any shape
            The points.
        level : float
            The chance that the band holds the true density at any one point.

        Returns
        -------
        low, high : float or array
            The limits at each point.
        """
        model, level = self._line("band"), as_fraction(level, "level")
        limits = answer_at(model, x, lambda rows: band_at(model, rows[:, 0], level), 0.0, (2,))
        low, high = np.moveaxis(model.space.per_volume(cast(Floats, limits)), -1, 0)
        return (low, high) if low.ndim else (float(low), float(high))

    def sample(self, size: Whole = 1, *, rng: Seed = None) -> Values:
        """Draw from the estimate.

        Parameters
        ----------
        size : int
            The number of draws.
        rng : int or numpy.random.Generator, optional
            A seed, for the same draws every time.

        Returns
        -------
        array of shape (size,) or (size, d)
            The draws.
        """
        count = as_count(size, "size", 0, MOST_DRAWS // self._model.space.dimensions)
        return self._model.space.outward(self._model.draw(count, as_generator(rng)))

    def sample_frame(self, size: Whole = 1, *, rng: Seed = None) -> pandas.DataFrame:
        """Draw rows that could be real, with the data's names and types.

        With `bandwidth="auto"` they are also rounded as the data were, and stay in their range.

        Parameters
        ----------
        size : int
            The number of rows.
        rng : int or numpy.random.Generator, optional
            A seed, for the same rows every time.

        Returns
        -------
        pandas.DataFrame
            The rows.
        """
        model = self._model
        count = as_count(size, "size", 0, MOST_DRAWS // len(model.axes))
        return as_frame(model.draw_recorded(count, as_generator(rng)), model.space, self._columns)

    def grid(
        self,
        size: PerAxis[Whole | None] = None,
        limits: Limits | None = None,
        *,
        method: GridMethod = "auto",
    ) -> tuple[ByColumns, FloatArray]:
        """The density on a grid, in up to three dimensions.

        With `size` or `limits` the points are evenly spaced. With neither they lie where the
        mass is, evenly if that suffices, so that the trapezoid sum is 1 within 1e-3.

        Parameters
        ----------
        size : int, or one per axis, optional
            The number of points.
        limits : (low, high), or one per axis, optional
            The first and last point.
        method : {"auto", "fft", "exact"}
            How a kernel sum is put on the grid: by binning and the FFT, or within `rtol` at every
            point. "auto" takes the fastest way that meets the error. An automatic estimate is no
            plain sum, so it refuses "fft".

        Returns
        -------
        x : array, or tuple of d arrays
            The points along each axis.
        y : array
            The density; in two dimensions `y[i, j]` is at `x[0][i], x[1][j]`.
        """
        space = self._model.space
        axes, heights = grid_of(self._model, size, limits, method)
        outward = [units.outward(x) for units, x in zip(space.units, axes, strict=True)]
        return _by_axis(outward), cast(FloatArray, space.per_volume(heights))

    def peaks(self) -> tuple[Peak, ...]:
        """The local maxima of this estimate, whether or not they are noise.

        Returns
        -------
        tuple of Peak
            From left to right for one column, and highest first for several. Above two
            dimensions, faint ones may be missed.

        See Also
        --------
        find_modes : The peaks that the data support.
        """
        space = self._model.space
        places, *heights = self._model.peaks()
        densities, prominences = (space.per_volume(part).tolist() for part in heights)
        return tuple(map(Peak, map(space.outward, places), densities, prominences))

    def hdr(self, mass: float = 0.95) -> list[tuple[Value, Value]]:
        """The highest-density region of one column.

        Parameters
        ----------
        mass : float
            The share of the mass that it holds.

        Returns
        -------
        list of (low, high)
            The shortest intervals that together hold that share; for discrete data, at least that.
        """
        model = self._line("hdr", ", or use level")
        region = model.region(as_fraction(mass, "mass"))
        outward = model.units.outward
        return [(outward(low), outward(high)) for low, high in region.tolist()]

    def level(self, mass: float = 0.95) -> float:
        """The height of the contour that encloses a share of the mass.

        Parameters
        ----------
        mass : float
            The share.

        Returns
        -------
        float
            The density above which that share lies.
        """
        level = self._model.level(as_fraction(mass, "mass"))
        return float(self._model.space.per_volume(np.array(level)))

    def marginal(self, axes: Name | Collection[Name]) -> KDE:
        """The estimate of some axes alone.

        Parameters
        ----------
        axes : position or name, or a list of them
            The axes to keep.

        Returns
        -------
        KDE
            This density with the other axes integrated out.
        """
        keys = list(axes) if np.iterable(axes) and not isinstance(axes, str) else [axes]
        if not isinstance(self._model, TableModel):
            own = [[0], [column.name for column in self._columns]]
            if np.ravel(np.array(keys, object)).tolist() not in filter(None, own):
                raise ValueError(f"axes must be 0, the only axis of the data; got {axes!r}")
            return self
        kept = [self._model.space.axis(key, "axes") for key in keys]
        if not kept or len(set(kept)) < len(kept):
            raise ValueError(f"axes must name at least one axis, and each once; got {axes!r}")
        return self._part(self._model.marginal(kept), kept)

    def conditional(self, values: Mapping[Any, Scalar]) -> KDE:
        """The estimate of the other axes, given the values of some.

        Parameters
        ----------
        values : dict
            A value for each axis to fix, by position or name.

        Returns
        -------
        KDE
            The slice of this density at those values, scaled to a mass of 1.
        """
        if not isinstance(values, Mapping):
            raise TypeError(f"values must be a dict from axis to value; got {values!r}")
        space = self._model.space
        if not isinstance(self._model, TableModel):
            raise ValueError("a conditional needs two dimensions or more, but the data have one")
        given = {space.axis(key, "values"): value for key, value in values.items()}
        inner = {i: space.units[i].point(value, "values") for i, value in given.items()}
        kept = [i for i in range(space.dimensions) if i not in inner]
        if not (inner and kept):
            raise ValueError("values must fix at least one axis, and leave at least one free")
        return self._part(self._model.conditional(inner), kept)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that every later release opens.

        An existing file is replaced whole or not at all. It holds no pickle, but that of a textbook
        estimate holds the rows.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        from ._saving import fit_file

        fit_file.write(path, fit_file.Saved(self._model, self._columns))

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, workers: int | None = None) -> Self:
        """Read a file that `save` wrote, in this release or an earlier one. No code in it is run.

        Parameters
        ----------
        path : str or path
            The file to read.
        workers : int, optional
            As for `KDE`.

        Returns
        -------
        KDE
            An estimate that gives the answers of the one that was saved.
        """
        from ._saving import fit_file

        kde = object.__new__(cls)
        kde._model, kde._columns = fit_file.read(path, as_workers(workers))
        return kde

    def _part(self, model: Model, kept: list[int]) -> KDE:
        return kde_of(model, [self._columns[i] for i in kept] if self._columns else ())

    def plot(
        self,
        ax: Axes | None = None,
        *,
        histogram: bool = False,
        peaks: bool = True,
        band: bool | float = False,
        kind: Literal["auto", "filled", "contour", "heatmap", "scatter"] = "auto",
        masses: Number | ArrayLike | None = None,
        scatter: bool = False,
        log_scale: Auto | bool = "auto",
        **style: object,
    ) -> Axes:
        """Draw the curve of one column, the contours of two, or a corner plot of more.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default the current axes.
        histogram : bool
            For one column, draw a histogram behind the curve.
        peaks : bool
            For one column, label the main peaks.
        band : bool or float
            For one column, shade the confidence band: at 95%, or at this level.
        kind : {"auto", "filled", "contour", "heatmap", "scatter"}
            For a pair of columns: filled contours, lines, a heat map on a log colour scale, or the
            rows coloured by density. "auto" fills, unless there is a style or another layer.
        masses : sequence of float, optional
            The shares that the contours enclose; by default 0.5, 0.8 and 0.95.
        scatter : bool
            Draw the rows under the contours.
        log_scale : "auto" or bool
            Use a log axis, and draw the density of the logs to base 10. "auto" does so for strongly
            skewed data, and follows axes that are already in use.
        **style
            Passed to Matplotlib, such as `label` and `color`, or `colors` for contours.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on. The panels of a corner plot are its `child_axes`.
        """
        from ._plots.methods import plot_model

        names = [column.name for column in self._columns] or self.names or [None]
        name = names[0] if isinstance(names[0], str | tuple) else None
        options = histogram, peaks, band, kind, masses, scatter, log_scale
        return plot_model(self._model, name, ax, *options, style)


def as_levels(q: object) -> Floats:
    levels = PLAIN.inward(q, "q")
    if outside := int(np.count_nonzero((levels < 0) | (levels > 1))):
        raise ValueError(f"q holds {counted(outside, 'value')} outside 0 to 1; pass shares")
    return levels


def kde_of(model: Model, columns: Sequence[ColumnType] = ()) -> KDE:
    kde = object.__new__(KDE)
    kde._model, kde._columns = model, tuple(columns)
    return kde


def _surplus_text(model: Model) -> str | None:
    """The point masses that stand for rows beyond a limit."""
    limits = model.surplus.items()
    outward = model.space.units[0].outward
    return ", ".join(f"{words} {brief(outward(value))}" for value, words in limits) or None


def _shares_text(shares: dict[str, float]) -> str | None:
    return (
        ", ".join(f"{share:.0%} {name}" for name, share in shares.items() if share >= 0.005) or None
    )


def _by_axis(results: Sequence[object]) -> ByColumns:
    return results[0] if len(results) == 1 else tuple(results)


def _bounds_of(axis: Axis) -> tuple[Value | None, ...]:
    ends = UNBOUNDED if axis.periodic else axis.bounds
    return tuple(axis.units.outward(float(end)) if math.isfinite(end) else None for end in ends)


def density(
    data: Data,
    *,
    size: PerAxis[Whole | None] = None,
    limits: Limits | None = None,
    method: GridMethod = "auto",
    bandwidth: Bandwidth = "auto",
    adjust: float = 1.0,
    kernel: KernelName = "gaussian",
    weights: ArrayLike | None = None,
    counts: Counts = None,
    censored: ArrayLike | None = None,
    bounds: Auto | Limits | None = "auto",
    transform: PerAxis[Auto | TransformName | None] = "auto",
    atoms: Auto | Collection[Scalar] | Scalar | None = "auto",
    period: PerAxis[Duration | None] = None,
    discrete: Auto | bool = "auto",
    adaptive: bool = False,
    rtol: float = 1e-8,
    nan_policy: TablePolicy = "raise",
    copy: bool = False,
    workers: int | None = None,
) -> tuple[ByColumns, FloatArray]:
    """Estimate a density on a grid in one call, without copying the data.

    Parameters
    ----------
    data : array-like of shape (n,) or (n, d)
        As for `KDE`, with d up to 3.
    size, limits, method
        As for `KDE.grid`.
    bandwidth, adjust, kernel, weights, counts, censored, bounds, transform, atoms, period
        As for `KDE`.
    discrete, adaptive, rtol, nan_policy, copy, workers
        As for `KDE`.

    Returns
    -------
    x : array, or tuple of d arrays
        The points along each axis.
    y : array
        The density there.

    Examples
    --------
    >>> x, y = density(np.random.default_rng(0).normal(size=100_000))
    >>> round(float(np.trapezoid(y, x)), 3), round(float(y.max()), 1)
    (1.0, 0.4)
    """
    check_flag(copy, "copy")
    options = Options(
        bandwidth, kernel, bounds, transform, atoms, period, adaptive, rtol, adjust, discrete
    )
    model = fit_model(
        data,
        options,
        weights=weights,
        counts=counts,
        censored=censored,
        nan_policy=nan_policy,
        workers=workers,
        copy=copy,
        lasting=False,
    )
    return kde_of(model).grid(size, limits, method=method)
