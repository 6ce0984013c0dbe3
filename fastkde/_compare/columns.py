"""The comparison of two samples of one column."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .._data.categories import Category
from .._data.printing import roughly
from .._data.source import Source
from .._data.summary import Summary
from .._data.tabulated import Tabulated
from .._density.axis import UNBOUNDED
from .._engine.compile import Floats
from .cells import Cells, shared_cells
from .result import Comparison, Region, verdict_of
from .scan import Sample, Scan

#: Smaller p-values are reported as this, since the normal tail no longer describes them.
LEAST_PVALUE = 1e-12


def place_text(cells: Cells, start: int, stop: int) -> str:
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


def comparison_in(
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
        return Comparison(1.0, 0.0, (), verdict_of(1, 0, [], (), other), samples)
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
    places = [place_text(cells, piece.start, piece.stop) for piece in pieces]
    return Comparison(
        pvalue, distance, regions, verdict_of(pvalue, distance, places, regions, other), samples
    )


def cells_for(sources: Sequence[Source]) -> Cells:
    if isinstance(units := sources[0].units, Category):
        codes = np.arange(len(units.labels), dtype=np.float64)
        return Cells(codes[1:] - 0.5, codes, codes, 0.0, units)
    return shared_cells(sources)


def without_rows(source: Source) -> Source:
    """Enough for a plot."""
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
    cells = cells_for([first, second])
    if not cells.cuts.size and first.recording.pieces and second.recording.pieces:
        raise ValueError("the histograms have no inner edge in common; bin both on the same edges")
    sums = cells.sums(first), cells.sums(second)
    return comparison_in(
        cells, sums, (without_rows(first), without_rows(second)), alpha, tests, rng, other
    )


def against_the_rest(
    whole: Source, groups: Sequence[Source], alpha: float, tests: int, rng: np.random.Generator
) -> Iterator[Comparison | None]:
    """For unweighted groups that are parts of the whole. None for one that is all of it."""
    cells = cells_for([whole])
    totals = cells.sums(whole)
    for group in groups:
        own = cells.sums(group)
        rest = np.maximum(totals - own, 0)
        if rest[0].sum() < 1e-9 * totals[0].sum():
            yield None
            continue
        nodes = Summary(cells.lows / 2 + cells.highs / 2, cells.lows, cells.highs, rest[0], *rest)
        others = Tabulated.of(nodes.take(rest[0] > 0), whole.units, whole.workers)
        yield comparison_in(cells, (own, rest), (group, others), alpha, tests, rng, "the rest")
