"""The options of `KDE`, checked against the data and put in internal units."""

import math
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from .._bandwidth.rules import robust_scale
from .._bandwidth.select import METHODS
from .._data.options import as_pair, as_real, check_choice, check_flag, counted
from .._data.source import Source
from .._data.units import Units
from .._engine.compile import ABSENT, Floats, Interval
from .axis import UNBOUNDED, Axis, circle
from .kernels import KERNELS, Kernel
from .transforms import Asinh, Log, Logit, Root, Transform

#: Sums in float64 cannot promise less.
LEAST_RTOL = 1e-13


class Options(NamedTuple):
    """The options of `KDE` as the user gave them."""

    bandwidth: object = "auto"
    kernel: str = "gaussian"
    bounds: object = "auto"
    transform: object = "auto"
    atoms: object = "auto"
    period: object = None
    adaptive: bool = False
    rtol: float = 1e-8
    adjust: float = 1.0
    discrete: object = "auto"

    @property
    def are_default(self) -> bool:
        # The types are compared first, since an array has no single answer to ==.
        return tuple(map(type, self)) == DEFAULT_TYPES and self == DEFAULTS


DEFAULTS = Options()
DEFAULT_TYPES = tuple(map(type, DEFAULTS))


@dataclass(frozen=True)
class Settings:
    """`atoms` and `discrete` are None, and `transform` "auto", where they are to be detected."""

    bandwidth: object
    kernel: Kernel
    bounds: tuple[float, float]
    detect_bounds: bool
    transform: str | None
    atoms: Floats | None
    period: float | None
    adaptive: bool
    rtol: float
    adjust: float
    discrete: bool | None
    #: The turn in which results on a circle are given.
    turn: Interval = UNBOUNDED

    @property
    def automatic(self) -> bool:
        return is_auto(self.bandwidth)

    @property
    def follows_curve(self) -> bool:
        """Whether an automatic estimate is the fitted curve, and no kernel sum that it guides."""
        return self.adjust <= 1 and not (self.kernel.compact or self.adaptive)


DEFAULT_SETTINGS = Settings(
    bandwidth="auto",
    kernel=KERNELS[DEFAULTS.kernel],
    bounds=UNBOUNDED,
    detect_bounds=True,
    transform="auto",
    atoms=None,
    period=None,
    adaptive=DEFAULTS.adaptive,
    rtol=DEFAULTS.rtol,
    adjust=DEFAULTS.adjust,
    discrete=None,
)


def is_auto(option: object) -> bool:
    return isinstance(option, str) and option == "auto"


def as_adjust(adjust: object) -> float:
    return as_real(adjust, "adjust", 1e-3, 1e3)


def check_options(options: Options) -> None:
    """The checks that need no data."""
    bandwidth, kernel, _, transform, _, _, adaptive, rtol, adjust, discrete = options
    if isinstance(bandwidth, str):
        check_choice(bandwidth, "bandwidth, if not a number,", ("auto", *METHODS))
    check_choice(kernel, "kernel", KERNELS)
    check_choice(transform, "transform", ("auto", None, "log", "sqrt", "asinh", "logit"))
    check_flag(adaptive, "adaptive")
    if not is_auto(discrete):
        check_flag(discrete, 'discrete, if not "auto",')
    as_real(rtol, "rtol", LEAST_RTOL, 1)
    as_adjust(adjust)


def check_settings(source: Source, options: Options) -> Settings:
    if source.period is not None and options.period is None:
        options = options._replace(period=source.period)
    if options.are_default:
        return DEFAULT_SETTINGS
    check_options(options)
    bandwidth, kernel, bounds, transform, atoms, period, adaptive, rtol, adjust, discrete = options
    length = None
    if period is not None:
        if source.censored:
            raise ValueError(
                "period cannot be combined with censored rows or an open bin, since a circle has "
                "no ends; leave out one or the other"
            )
        if transform not in ("auto", None) or not (bounds is None or is_auto(bounds)):
            raise ValueError(
                "period cannot be combined with bounds or a transform, since a circle has no "
                "ends; leave out one or the other"
            )
        length, bounds, transform = source.units.length(period, "period"), None, None
        if not 1e-12 < length / (max(-source.low, source.high) or length) < 1e100:
            raise ValueError("period is out of all proportion to the data; pass it in their units")
    if not is_auto(bandwidth):  # the textbook estimator detects nothing
        bounds, transform, atoms = (None if is_auto(o) else o for o in (bounds, transform, atoms))
    return Settings(
        bandwidth=bandwidth,
        kernel=KERNELS[kernel],
        bounds=UNBOUNDED if is_auto(bounds) else _check_bounds(source, bounds),
        detect_bounds=is_auto(bounds),
        transform=cast(str | None, transform),
        atoms=None if is_auto(atoms) else _check_atoms(source.units, atoms),
        period=length,
        adaptive=bool(adaptive),
        rtol=float(rtol),
        adjust=float(adjust),
        discrete=None if is_auto(discrete) and is_auto(bandwidth) else discrete in (True,),
        turn=UNBOUNDED if length is None else circle(source, length),
    )


def as_interval(
    units: Units, pair: object, name: str, default: tuple[float, float], finite: bool = False
) -> Interval:
    """A pair (low, high) in internal units; None at either end stands for its default."""
    low, high = (
        usual if end is None else units.point(end, name)
        for end, usual in zip(as_pair(pair, name), default, strict=True)
    )
    if not low < high:
        raise ValueError(f"{name} must have low below high; got {pair!r}")
    if finite and not math.isfinite(high - low):
        raise ValueError(f"{name} must be finite, or None at an end; got {pair!r}")
    return low, high


def _check_bounds(source: Source, bounds: object) -> tuple[float, float]:
    if bounds is None:
        return UNBOUNDED
    low, high = as_interval(source.units, bounds, "bounds", UNBOUNDED)
    if source.known_extent[0] < low or source.known_extent[1] > high:
        count = source.count_where(lambda values: (values < low) | (values > high))
        raise ValueError(
            f"data holds {counted(count, 'value')} outside bounds={bounds!r}; "
            "widen the bounds, or leave those rows out"
        )
    return low, high


def _check_atoms(units: Units, atoms: object) -> Floats:
    if atoms is None:
        return ABSENT
    if isinstance(atoms, str):
        raise ValueError(f'atoms must be "auto", None or a list of values; got {atoms!r}')
    values = np.unique(units.inward(list(atoms) if isinstance(atoms, set) else atoms, "atoms"))
    if not np.isfinite(values).all():
        raise ValueError(f"atoms must hold finite values; got {atoms!r}")
    return values


def stated_axis(source: Source, settings: Settings) -> Axis:
    """The axis that the options spell out, with nothing detected."""
    if settings.period is not None:
        return Axis(source.units, bounds=settings.turn, periodic=True)
    if settings.transform in ("auto", None):
        return Axis(source.units, bounds=settings.bounds)
    transform = _named_transform(settings.transform, source, settings.bounds)
    return Axis(source.units, transform, settings.bounds)


def _named_transform(name: str | None, source: Source, bounds: tuple[float, float]) -> Transform:
    """The transform that a user means by this name, after checking that the data allow it."""
    units = source.units
    if name == "asinh":
        source.require_spread("transform='asinh' has no scale", "leave the transform out")
        return Asinh(float(source.quantiles(np.array([0.5]))[0]), robust_scale(source))
    transform: Transform = Root(units.zero) if name == "sqrt" else Log(units.zero)
    if name == "logit":
        usual = units.zero, units.zero + 1 / units.scale
        transform = Logit(
            *(b if math.isfinite(b) else u for b, u in zip(bounds, usual, strict=True))
        )
    low, high = transform.domain
    if source.low <= low or source.high >= high:
        count = source.count_where(lambda values: (values <= low) | (values >= high))
        need = "above 0" if name != "logit" else "strictly within bounds, by default (0, 1)"
        raise ValueError(
            f"transform={name!r} needs values {need}, but data holds {counted(count, 'other')}; "
            "name them in atoms, leave them out, or use transform='asinh'"
        )
    return transform
