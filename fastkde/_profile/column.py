"""The profile of one column."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .._data.containers import Column
from .._data.rows import Sample
from .._data.sketch_source import SketchedSample
from .._data.units import TimeUnits
from .._density.results import Atom
from .._kde import KDE
from .._modality.dip import FEWEST_ROWS, DipResult, dip_of_sample
from .._modality.modes import Modes, modes_of
from .._parametric.advice import Suggestion, advice_for
from .._parametric.fits import FamilyFit, Fits, fits_of
from .outliers import usual_range

#: Below this, nearly any family is adequate, so naming one would mislead.
FEWEST_ROWS_TO_FIT = 20


class Outliers(NamedTuple):
    """`examples` are the most common of them."""

    total: int
    examples: tuple[Any, ...]


@dataclass(frozen=True)
class ColumnProfile:
    """`count` is of the finite values. `modes` and `fits` leave the outliers out.

    `fits` is None unless the column has one mode and rows enough. `unreadable` counts the cells
    of a file that were not numbers; they are among the `missing`. `sketched` says that the figures
    come from a sketch that does not hold every value.
    """

    name: Any
    kind: str
    count: int
    missing: int
    infinite: int
    resolution: Any
    bounds: tuple[Any, Any] | None
    atoms: tuple[Atom, ...]
    outliers: Outliers
    dip: DipResult | None
    modes: Modes
    fits: Fits | None = field(repr=False)
    suggestion: Suggestion
    kde: KDE = field(repr=False)
    sketched: bool = False
    unreadable: int = 0
    unreadable_examples: tuple[str, ...] = ()

    @property
    def family(self) -> FamilyFit | None:
        """The best adequate fit, or None if none fits."""
        return None if self.fits is None else self.fits.best


def count_infinite(column: Column) -> int:
    if column.array.dtype.kind != "f":
        return 0
    shown = True if column.masked is None else ~column.masked
    return int(np.count_nonzero(np.isinf(column.array) & shown))


def profile_column(name: Any, sample: Sample, missing: int, infinite: int) -> ColumnProfile:
    modes = modes_of(sample)
    kde, fit, varies = (
        KDE._of(sample, modes._settings, modes._fit),
        modes._fit,
        sample.low < sample.high,
    )
    outliers, usual = _without_outliers(sample, fit.resolution or 0.0)
    modes = modes_of(usual) if outliers.total else modes
    kind = _kind(sample, fit.resolution, fit.smooth_part is None)
    dated = isinstance(sample.units, TimeUnits) and sample.units.start.dtype.kind == "M"
    fittable = (
        len(modes) == 1 and not modes[0].atom and usual.count >= FEWEST_ROWS_TO_FIT and not dated
    )
    return ColumnProfile(
        name=name,
        kind=kind,
        count=sample.count,
        missing=missing,
        infinite=infinite,
        resolution=kde.resolution,
        bounds=kde.bounds,
        atoms=kde.atoms,
        outliers=outliers,
        # On a bare copy, so that the sorted values are not kept.
        dip=dip_of_sample(replace(sample), "spread")
        if varies and sample.count >= FEWEST_ROWS
        else None,
        modes=modes,
        fits=fits_of(usual) if fittable else None,
        suggestion=advice_for(sample, modes),
        kde=kde,
        sketched=isinstance(sample, SketchedSample) and sample.summary.blur > 0,
    )


def _without_outliers(sample: Sample, step: float) -> tuple[Outliers, Sample]:
    low, high = usual_range(sample.summary, step)
    if (low, high) == sample.extent:
        return Outliers(0, ()), sample
    values, counts = sample.tally(lambda values: (values < low) | (values > high))
    common = np.sort(values[np.lexsort((-np.maximum(low - values, values - high), -counts))[:3]])
    examples = tuple(sample.units.outward(value) for value in common.tolist())
    usual = sample.where(lambda values: (values >= low) & (values <= high))
    return Outliers(round(counts.sum()), examples), usual


def _kind(sample: Sample, step: float | None, only_atoms: bool) -> str:
    if sample.low == sample.high:
        return "constant"
    if isinstance(sample.units, TimeUnits):
        return "time"
    lows = sample.summary.lows
    whole = (np.rint(lows) == lows).all() and sample.low >= sample.units.zero
    # Whole numbers far from zero are measurements, unless they scatter as Poisson counts do.
    plausible = sample.low <= 5 or 0.7 < sample.summary.sd**2 / sample.summary.mean < 1.5
    if whole and plausible and (step or sample.summary.gaps.min()) < 1.5:
        return "count"
    return "rounded" if step or only_atoms else "continuous"
