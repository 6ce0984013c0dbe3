"""The profile of one column."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from .._compare.result import Comparison, Region
from .._data.censored import as_given, censored_source
from .._data.coarse import Coarse
from .._data.containers import Column
from .._data.outliers import usual_range
from .._data.source import Source
from .._data.summary import join
from .._data.tabulated import Tabulated
from .._data.units import TimeUnits
from .._density.line_model import LineModel
from .._density.model import Atom
from .._engine.compile import Bools, Floats
from .._engine.locks import cached_property
from .._kde import KDE, kde_of
from .._modality.dip import FEWEST_ROWS, DipResult, dip_of
from .._modality.modes import Modes
from .._modality.partition import Partition, shape_model
from .._parametric.advice import Suggestion, advice_for
from .._parametric.family_fit import FamilyFit
from .._parametric.fits import Fits, fits_of
from .._pickling import Versioned
from .._plots.view import View, view_of_modes
from .._types import Name, Value
from .categories import CategoryProfile

#: Below this, nearly any family is adequate, so naming one would mislead.
FEWEST_ROWS_TO_FIT = 20
DAY = np.timedelta64(1, "D")

Kind = Literal["continuous", "rounded", "count", "time", "constant"]


class Outliers(NamedTuple):
    """The few rows that a wide gap parts from the rest.

    Attributes
    ----------
    total : int
        How many there are.
    examples : tuple
        The most common of them.
    """

    total: int
    examples: tuple[Value, ...]


@dataclass(frozen=True)
class Shape:
    """The model behind a profile's `kde`, and the partition behind its `modes`."""

    model: LineModel
    partition: Partition

    @cached_property
    def view(self) -> View:
        """The stretch of the axis that its pictures, and those of its groups, show."""
        return view_of_modes(self.partition)


@dataclass(frozen=True)
class ColumnProfile(Versioned):
    """The shape of one column.

    Attributes
    ----------
    name
        The column's name.
    kind : {"continuous", "rounded", "count", "time", "constant"}
        What sort of values it holds.
    count, missing, infinite : int
        The finite values, and the others.
    resolution, bounds, atoms
        Those of `kde`.
    outliers : Outliers
        The rows that a wide gap parts from the rest.
    dip : DipResult or None
        The dip test, unless the column is constant or tiny.
    modes : Modes
        The modes, without the outliers.
    fits : Fits or None
        For one mode and rows enough, the families, fitted without the outliers.
    family : FamilyFit or None
        The best adequate fit.
    suggestion : Suggestion
        What to do before modelling.
    kde : KDE
        The default estimate.
    sketched : bool
        Whether the figures come from a sketch that does not hold every value.
    unreadable, unreadable_examples
        The cells of a file that were not numbers; they are among the `missing`.
    comparison : Comparison or None
        For a group, how it differs from the other rows; for the command's `--against`, from the
        other file. The p-value allows for the number of comparisons in the profile.
    """

    name: Name
    kind: Kind
    count: int
    missing: int
    infinite: int
    resolution: Value | None
    bounds: tuple[Value, ...] | None
    atoms: tuple[Atom, ...]
    outliers: Outliers
    dip: DipResult | None
    modes: Modes
    fits: Fits | None = field(repr=False)
    suggestion: Suggestion
    kde: KDE = field(repr=False)
    _shape: Shape = field(repr=False)
    sketched: bool = False
    unreadable: int = 0
    unreadable_examples: tuple[str, ...] = ()
    comparison: Comparison | None = None

    @property
    def family(self) -> FamilyFit | None:
        """The best adequate fit, or None if none fits."""
        return None if self.fits is None else self.fits.best


def shape_of(column: ColumnProfile) -> Shape:
    return column._shape


class Profiled(Mapping[Name, ColumnProfile]):
    """What the wording and the report need of a table's profile."""

    skipped: dict[Name, str]
    categories: dict[Name, CategoryProfile]
    unmatched: dict[Name, str]
    missing_before: dict[Name, float]
    relations: list[tuple[Region, str]]
    title: str
    against: str | None
    groups: Mapping[Name, "Profiled"]
    by: Name


def entry_of(profile: Profiled, name: Name) -> ColumnProfile | CategoryProfile:
    return profile.get(name) or profile.categories[name]


def observations(rows: int, counts: Floats | None) -> int:
    return rows if counts is None else round(counts.sum())


def count_infinite(column: Column, counts: Floats | None) -> int:
    if column.array.dtype.kind != "f":
        return 0
    infinite = np.isinf(column.array) & (True if column.masked is None else ~column.masked)
    return int(np.count_nonzero(infinite)) if counts is None else round(counts[infinite].sum())


def profile_column(
    name: Name, sample: Source, missing: int, infinite: int, clock: bool
) -> ColumnProfile:
    model = shape_model(sample, DAY if clock else None)
    kde, fit, varies = kde_of(model), model.fit, not sample.constant
    outliers, usual = (
        (Outliers(0, ()), sample) if clock else _without_outliers(sample, fit.resolution or 0.0)
    )
    partition = Partition(shape_model(usual) if outliers.total else model)
    modes = Modes(partition, name)
    kind = _kind(sample, fit.resolution, fit.smooth_part is None)
    fittable = (
        len(modes) == 1
        and not modes[0].atom
        and usual.count >= FEWEST_ROWS_TO_FIT
        and not (sample.units.dated or clock)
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
        dip=dip_of(model.axis.unrolled(model.source) if clock else sample, "spread")
        if varies and sample.count >= FEWEST_ROWS
        else None,
        modes=modes,
        fits=fits_of(usual) if fittable else None,
        suggestion=advice_for(_as_seen(sample), partition),
        kde=kde,
        _shape=Shape(model, partition),
        sketched=_is_sketched(sample),
    )


def _is_sketched(sample: Source) -> bool:
    if isinstance(sample, Coarse):
        return as_given(sample)[0].widest > 0
    return sample.point_errors is not None and sample.summary.widest > 0


def _as_seen(sample: Source) -> Source:
    """The cells themselves, with each censored one at its limit."""
    if not isinstance(sample, Coarse):
        return sample
    return Tabulated.of(join(as_given(sample)[0]), sample.units, sample.workers)


def _without_outliers(sample: Source, step: float) -> tuple[Outliers, Source]:
    seen = _as_seen(sample)
    low, high = usual_range(seen.summary, step)
    if (low, high) == seen.extent:
        return Outliers(0, ()), sample

    def is_usual(values: Floats) -> Bools:
        return (values >= low) & (values <= high)

    values, counts = seen.tally(lambda values: ~is_usual(values))
    common = np.sort(values[np.lexsort((-np.maximum(low - values, values - high), -counts))[:3]])
    examples = tuple(sample.units.outward(value) for value in common.tolist())
    if not isinstance(sample, Coarse):
        usual = sample.where(is_usual)
    else:
        given, flags = as_given(sample)
        kept = is_usual(given.values)
        usual = censored_source(given.take(kept), flags[kept], sample.units, sample.workers)
    return Outliers(round(counts.sum()), examples), usual


def _kind(sample: Source, step: float | None, only_atoms: bool) -> Kind:
    if sample.constant:
        return "constant"
    if isinstance(sample.units, TimeUnits):
        return "time"
    nodes = _as_seen(sample).summary
    whole = (np.rint(nodes.lows) == nodes.lows).all() and nodes.lows[0] >= sample.units.zero
    # Whole numbers far from zero are measurements, unless they scatter as Poisson counts do.
    plausible = sample.low <= 5 or 0.7 < sample.summary.sd**2 / sample.summary.mean < 1.5
    if whole and plausible and (step or nodes.gaps.min()) < 1.5:
        return "count"
    return "rounded" if step or only_atoms else "continuous"
