"""The comparison of two samples."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.categories import Category
from .._data.containers import name_of
from .._data.intake import as_source
from .._data.options import as_fraction, as_generator
from .._data.printing import roughly, share_text
from .._data.source import Source
from .._data.summary import Summary
from .._data.tabulated import Tabulated
from .._density.axis import UNBOUNDED
from .._engine.compile import Floats
from .._pickling import Versioned
from .._types import ArrayLike, Auto, Counts, Data, Name, NanPolicy, Seed, Value
from .cells import Cells, shared_cells
from .scan import Sample, Scan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The regions that a verdict names.
MOST_NAMED = 3
#: A distance below this is called tiny, unless a region has changed by a tenth of itself.
TINY = 0.01
#: Smaller p-values are reported as this, since the normal tail no longer describes them.
LEAST_PVALUE = 1e-12


@dataclass(frozen=True)
class Region:
    """A stretch in which one sample is surely denser than the other.

    Attributes
    ----------
    low, high : value
        The least and the greatest value in it.
    ratio : float
        The first sample's share of it over the second's.
    shares : (float, float)
        Those two shares.
    """

    low: Value
    high: Value
    ratio: float
    shares: tuple[float, float]


@dataclass(frozen=True, repr=False)
class Comparison(Versioned):
    """The result of `compare`.

    Attributes
    ----------
    pvalue : float
        The chance of so plain a difference between two samples of one distribution.
    distance : float
        The share of one sample that would have to move to match the other (total variation), less
        what chance explains: near 0 for equal distributions, and 1 for ones that do not overlap.
    regions : tuple of Region
        From left to right. The chance that any of them is false is at most `alpha`.
    verdict : str
        The result in a sentence or two.
    """

    pvalue: float
    distance: float
    regions: tuple[Region, ...]
    verdict: str
    _samples: tuple[Source, ...] = field(compare=False)
    _name: Name = None

    def __repr__(self) -> str:
        return f"Comparison({self.verdict.removesuffix('.')})"

    def plot(
        self,
        ax: Axes | None = None,
        *,
        labels: tuple[str, str] = ("first", "second"),
        log_scale: Auto | bool = "auto",
    ) -> Axes:
        """Draw both densities, with each region shaded in the colour of the denser one.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default the current axes.
        labels : (str, str)
            The names of the samples.
        log_scale : "auto" or bool
            As for `KDE.plot`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from .._plots.comparison import draw_comparison

        return draw_comparison(self._samples, self.regions, labels, self._name, ax, log_scale)


def against(first: float, second: float) -> str:
    """Two shares, with the digits that tell them apart."""
    if (words := share_text(first)) != share_text(second) or first == second:
        return f"{words} against {share_text(second)}"
    decimals = max(-math.floor(math.log10(100 * abs(first - second))), 1)
    return f"{first:.{decimals}%} against {second:.{decimals}%}"


def _verdict(
    pvalue: float, distance: float, places: list[str], regions: Sequence[Region], other: str
) -> str:
    figure = "p < 0.0001" if pvalue < 1e-4 else f"p = {pvalue:.2g}"
    if not regions:
        return f"No sure difference from {other} ({figure})."
    largest = sorted(range(len(regions)), key=lambda i: -abs(np.subtract(*regions[i].shares)))
    # Where rows were gained says more than where they were lost.
    gained = [i for i in largest if regions[i].ratio > 1][: MOST_NAMED - 1]
    lost = [i for i in largest if regions[i].ratio < 1][: MOST_NAMED - len(gained) - 1 or 1]
    parts = [
        f"{'more' if regions[i].ratio > 1 else 'fewer'} {places[i]} ({against(*regions[i].shares)})"
        for i in sorted(gained) + sorted(lost)
    ]
    tiny = distance < TINY and all(1 / 1.1 < region.ratio < 1.1 for region in regions)
    size = " by a tiny amount" * tiny
    return f"Differs from {other}{size} ({figure}, distance {distance:.2g}): {'; '.join(parts)}."


def _place(cells: Cells, start: int, stop: int) -> str:
    units, low, high = cells.units, float(cells.lows[start]), float(cells.highs[stop - 1])
    if isinstance(units, Category):
        return repr(units.outward(low))

    def text(value: float, cell: int) -> str:
        near = slice(max(cell - 8, 0), cell + 9)
        spread = min(float(np.ptp(cells.lows[near])) / 8, (high - low) / 8 or math.inf)
        within = (units.outward(low), units.outward(high)) if units.kind == "numbers" else UNBOUNDED
        return roughly(units.outward(value), spread * units.scale, within)

    if low == high:
        return f"at {text(low, start)}"
    if start == 0:
        return f"up to {text(high, stop - 1)}"
    return f"from {text(low, start)} " + (
        "up" if stop == cells.lows.size else f"to {text(high, stop - 1)}"
    )


def _judged(
    cells: Cells,
    sums: Sequence[Floats],
    samples: tuple[Source, ...],
    alpha: float,
    tests: int,
    rng: np.random.Generator,
    other: str,
) -> Comparison:
    """The p-value allows for this many `tests` in all, by Bonferroni's rule."""
    if not cells.cuts.size:
        return Comparison(1.0, 0.0, (), _verdict(1, 0, [], (), other), samples)
    ordered = not isinstance(cells.units, Category)
    scan = Scan(Sample.of(sums[0]), Sample.of(sums[1]), ordered, rng)
    pvalues = scan.pvalues(alpha / tests) * tests
    pieces, outward = scan.regions(pvalues, alpha), cells.units.outward
    regions = tuple(
        Region(
            outward(float(cells.lows[start])),
            outward(float(cells.highs[stop - 1])),
            shares[0] / shares[1] if shares[1] > 0 else math.inf,
            shares,
        )
        for start, stop, shares in pieces
    )
    pvalue = float(np.clip(pvalues.min(), LEAST_PVALUE, 1))
    # A sure region is a difference, however few rows it holds.
    sure = max((abs(region.shares[0] - region.shares[1]) for region in regions), default=0)
    distance = scan.distance() or sure
    places = [_place(cells, piece.start, piece.stop) for piece in pieces]
    return Comparison(
        pvalue, distance, regions, _verdict(pvalue, distance, places, regions, other), samples
    )


def _cells_for(sources: Sequence[Source]) -> Cells:
    if isinstance(units := sources[0].units, Category):
        codes = np.arange(len(units.labels), dtype=np.float64)
        return Cells(codes[1:] - 0.5, codes, codes, 0.0, units)
    return shared_cells(sources)


def _kept(source: Source) -> Source:
    """Enough for a plot, without the rows."""
    if source.points is not source:
        return source
    return Tabulated.of(source.recording.values, source.units, source.workers)


def comparison_of(
    first: Source, second: Source, alpha: float, tests: int, rng: np.random.Generator, other: str
) -> Comparison:
    if first.units.kind != second.units.kind:
        raise TypeError(
            f"one sample holds {first.units.kind} and the other {second.units.kind}; "
            "pass two of one kind"
        )
    cells = _cells_for([first, second])
    if not cells.cuts.size and first.recording.pieces and second.recording.pieces:
        raise ValueError("the histograms have no inner edge in common; bin both on the same edges")
    sums = cells.sums(first), cells.sums(second)
    return _judged(cells, sums, (_kept(first), _kept(second)), alpha, tests, rng, other)


def against_the_rest(
    whole: Source, groups: Sequence[Source], alpha: float, tests: int, rng: np.random.Generator
) -> Iterator[Comparison | None]:
    """For unweighted groups that are parts of the whole. None for one that is all of it."""
    cells = _cells_for([whole])
    totals = cells.sums(whole)
    for group in groups:
        own = cells.sums(group)
        rest = np.maximum(totals - own, 0)
        if rest[0].sum() < 1e-9 * totals[0].sum():
            yield None
            continue
        nodes = Summary(cells.lows / 2 + cells.highs / 2, cells.lows, cells.highs, rest[0], *rest)
        others = Tabulated.of(nodes.take(rest[0] > 0), whole.units, whole.workers)
        yield _judged(cells, (own, rest), (group, others), alpha, tests, rng, "the rest")


def _pair(option: object, name: str) -> Sequence[Any]:
    if option is None or (name == "counts" and isinstance(option, numbers.Real)):
        return option, option
    if not isinstance(option, tuple | list) or len(option) != 2:
        raise ValueError(f"{name} must be a pair, one for each sample; either may be None")
    return option[0], option[1]


def _source(name: str, read: Callable[[], Source]) -> Source:
    try:
        return read()
    except (ValueError, TypeError) as error:
        raise (ValueError if isinstance(error, ValueError) else TypeError)(
            f"for sample {name}, {error}"
        ) from error


def compare(
    a: Data,
    b: Data,
    *,
    alpha: float = 0.05,
    rng: Seed = 0,
    weights: tuple[ArrayLike | None, ArrayLike | None] | None = None,
    counts: tuple[Counts, Counts] | float | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> Comparison:
    """Test whether two samples of one column differ, and find where.

    It looks at intervals of every length, so it sees a narrow spike or a changed tail as well as a
    shift. A sample that is rounded more coarsely than the other is compared at its own step.

    Parameters
    ----------
    a, b : array-like of shape (n,), Histogram or Sketch
        Two independent samples.
    alpha : float
        The chance allowed of reporting any false region.
    rng : int or numpy.random.Generator, optional
        The seed of the permutations.
    weights, counts : pair, optional
        As for `KDE`, for `a` and for `b`; either may be None. One number as `counts` serves both.
    nan_policy, workers
        As for `KDE`.

    Returns
    -------
    Comparison
        The p-value, the distance and the regions.

    References
    ----------
    .. [1] Walther and Perry (2022), Calibrating the scan statistic, Journal of the Royal
       Statistical Society B 84.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> today = np.append(rng.normal(size=5000), rng.normal(1, 0.01, 100))
    >>> (spike,) = [r for r in compare(today, rng.normal(size=5000)).regions if r.ratio > 1]
    >>> round(spike.low, 1), round(spike.high, 1)
    (1.0, 1.0)
    """
    level, generator = as_fraction(alpha, "alpha"), as_generator(rng)
    first, second = (
        _source(
            letter, partial(as_source, data, own_weights, nan_policy, workers, counts=own_counts)
        )
        for letter, data, own_weights, own_counts in zip(
            "ab", (a, b), _pair(weights, "weights"), _pair(counts, "counts"), strict=True
        )
    )
    result = comparison_of(first, second, level, 1, generator, "the second sample")
    return replace(result, _name=name_of(a))
