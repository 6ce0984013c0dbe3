"""The options of `KDE`, checked against the data and put in internal units."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._bandwidth.select import METHODS
from .._data.options import as_pair, as_real, check_choice, check_flag, counted
from .._data.rows import Sample
from .._data.units import Units
from .._engine.compile import ABSENT, Floats
from .kernels import KERNELS, Kernel

UNBOUNDED = -math.inf, math.inf
#: Sums in float64 cannot promise less.
LEAST_RTOL = 1e-13


@dataclass(frozen=True)
class Settings:
    """`atoms` is None, and `transform` "auto", where they are to be detected."""

    bandwidth: Any
    kernel: Kernel
    bounds: tuple[float, float]
    detect_bounds: bool
    transform: str | None
    atoms: Floats | None
    period: float | None
    adaptive: bool
    rtol: float

    @property
    def piece(self) -> int:
        """Points evaluated at once. Compact sums read the rows, so gain from many neighbours."""
        return 1 << 20 if self.kernel.compact else 1 << 16

    @property
    def automatic(self) -> bool:
        return _is_auto(self.bandwidth)


def _is_auto(option: Any) -> bool:
    return isinstance(option, str) and option == "auto"


def check_settings(
    sample: Sample,
    *,
    bandwidth: Any,
    kernel: str,
    bounds: Any,
    transform: str | None,
    atoms: Any,
    period: Any,
    adaptive: bool,
    rtol: float,
) -> Settings:
    if isinstance(bandwidth, str):
        check_choice(bandwidth, "bandwidth, if not a number,", ("auto", *METHODS))
    check_choice(kernel, "kernel", KERNELS)
    check_choice(transform, "transform", ("auto", None, "log", "asinh", "logit"))
    check_flag(adaptive, "adaptive")
    rtol = as_real(rtol, "rtol", LEAST_RTOL, 1)
    if period is not None:
        if transform not in ("auto", None) or not (bounds is None or _is_auto(bounds)):
            raise ValueError(
                "period cannot be combined with bounds or a transform, since a circle has no "
                "ends; leave out one or the other"
            )
        period, bounds, transform = sample.units.length(period, "period"), None, None
        if not 1e-12 < period / (max(-sample.low, sample.high) or period) < 1e100:
            raise ValueError("period is out of all proportion to the data; pass it in their units")
    if not _is_auto(bandwidth):  # the textbook estimator detects nothing
        bounds, transform, atoms = (None if _is_auto(o) else o for o in (bounds, transform, atoms))
    return Settings(
        bandwidth,
        KERNELS[kernel],
        UNBOUNDED if _is_auto(bounds) else _check_bounds(sample, bounds),
        _is_auto(bounds),
        transform,
        None if _is_auto(atoms) else _check_atoms(sample.units, atoms),
        period,
        bool(adaptive),
        rtol,
    )


def automatic_settings(sample: Sample, **chosen: Any) -> Settings:
    """The defaults of `KDE`, but for those chosen."""
    detected = dict.fromkeys(("bandwidth", "bounds", "transform", "atoms"), "auto")
    plain = {"kernel": "gaussian", "period": None, "adaptive": False, "rtol": 1e-8}
    return check_settings(sample, **(detected | plain | chosen))  # type: ignore[arg-type]


def as_interval(
    units: Units, pair: Any, name: str, default: tuple[float, float], finite: bool = False
) -> Any:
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


def _check_bounds(sample: Sample, bounds: Any) -> tuple[float, float]:
    if bounds is None:
        return UNBOUNDED
    low, high = as_interval(sample.units, bounds, "bounds", UNBOUNDED)
    if sample.low < low or sample.high > high:
        count = sample.count_where(lambda values: (values < low) | (values > high))
        raise ValueError(
            f"data holds {counted(count, 'value')} outside bounds={bounds!r}; "
            "widen the bounds or leave those rows out"
        )
    return low, high


def _check_atoms(units: Units, atoms: Any) -> Floats:
    if atoms is None:
        return ABSENT
    if isinstance(atoms, str):
        raise ValueError(f'atoms must be "auto", None or a list of values; got {atoms!r}')
    values = np.unique(units.inward(list(atoms) if isinstance(atoms, set) else atoms, "atoms"))
    if not np.isfinite(values).all():
        raise ValueError(f"atoms must hold finite values; got {atoms!r}")
    return values
