"""The two tables, and a column that both have."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._data.categories import Category, as_column_or_codes
from .._data.containers import Column, frame_columns, is_frame
from .._data.frames import MOST_COLUMNS
from .._data.groups import in_order
from .._data.intake import as_source
from .._data.observations import Observations, per_row, read_table
from .._data.source import Source
from .._data.summary import Summary
from .._data.tabulated import Tabulated
from .._engine.compile import ABSENT, Bools, Floats, Ints, frozen
from .._types import Name
from .columns import cells_for, comparison_in, place_text, without_rows
from .relations import (
    LEVELS,
    MISSING,
    MOST_LABELS,
    Classed,
    Weights,
    splits_of,
)
from .result import Comparison, against, pvalue_text, verdict_of

OTHER = "the second table"
PRESENCE = Category(labels=("present", "missing"))


class Side(NamedTuple):
    """One of the tables: its columns as they were given, and its checked weights and counts."""

    columns: Mapping[Name, Any]
    weights: Floats | None
    counts: Floats | None
    amounts: Weights

    @property
    def size(self) -> int:
        first = next(iter(self.columns.values()))
        return len(first.array if isinstance(first, Column) else first)


def side_of(data: object, weights: object, counts: object) -> Side:
    """An array's columns are named by their positions."""
    if is_frame(data):
        columns = frame_columns(data)
    elif isinstance(data, Mapping):
        columns = dict(data)
    else:
        columns = dict(enumerate(read_table(data).columns))
    if not 0 < len(columns) <= MOST_COLUMNS:
        raise ValueError(f"data has {len(columns):,} columns; pass from 1 to {MOST_COLUMNS:,}")
    side = Side(columns, None, None, Weights(ABSENT, ABSENT))
    if not side.size:
        raise ValueError("data is empty; pass a table with rows")
    weights, counts = (
        per_row(weights, "weights", data, side.size),
        per_row(counts, "counts", data, side.size),
    )
    if weights is None and counts is None:
        return side
    as_source(Observations([Column(np.zeros(side.size))], None, weights, counts))  # checks them
    own = np.ones(side.size) if weights is None else weights / weights.max()
    sums = own if counts is None else own * counts
    scale = sums.sum() / (sums * own).sum()
    return Side(
        columns, weights, counts, Weights(frozen(sums * scale), frozen(sums * own * scale**2))
    )


def _with_shared_labels(columns: list[Column]) -> list[Column]:
    labels = tuple(in_order({label for column in columns for label in column.labels or ()}))
    codes = (
        np.append(Category(labels=labels).codes_of(own.labels or ()), np.nan) for own in columns
    )
    return [
        Column(own[np.nan_to_num(column.array, nan=-1).astype(np.int64)], labels=labels)
        for own, column in zip(codes, columns, strict=True)
    ]


def _present(column: Column) -> Bools:
    """Which cells hold a finite value."""
    present = np.isfinite(column.array)
    for marks in (column.null, column.masked):
        if marks is not None:
            present &= ~marks
    return np.asarray(present)


def _source(column: Column, side: Side, workers: int | None) -> Source | None:
    """None if no row that counts has a value."""
    present, sums = _present(column), side.amounts.sums
    if not (sums[present] if sums.size else present).any():
        return None
    given = Observations([column], None, side.weights, side.counts)
    return as_source(given, None, "omit", workers)


class Shared:
    """A column that both tables have. Raises an error that says why, if they cannot be compared."""

    def __init__(self, name: Name, sides: Sequence[Side], workers: int | None) -> None:
        self.name, given = name, [side.columns[name] for side in sides]
        self._columns = [
            own if isinstance(own, Column) else as_column_or_codes(own, "it") for own in given
        ]
        if all(column.labels is not None for column in self._columns):
            self._columns = _with_shared_labels(self._columns)
        found = [_source(*pair, workers) for pair in zip(self._columns, sides, strict=True)]
        self._filled = [source is not None for source in found]
        self.sources = [source for source in found if source is not None]
        if not self.sources:
            raise ValueError("it has no values")
        kinds = ["text" if isinstance(s.units, Category) else s.units.kind for s in self.sources]
        if kinds[0] != kinds[-1]:
            raise TypeError(f"it holds {kinds[0]} in the first table, but {kinds[1]} in the second")
        self.cells = cells_for(self.sources)
        self.sums = [self.cells.sums(source) for source in self.sources]
        self._cut()

    def values(self, side: int) -> Floats:
        column = self._columns[side]
        if not self._filled[side]:
            return np.full(len(column.array), np.nan)
        values = column.array if column.labels else self.cells.units.convert(column, "data")
        return np.where(_present(column), values, np.nan)

    def _cut(self) -> None:
        """Each class is a run of cells, a common label, or all the other labels."""
        shares = np.mean([sums[0] / sums[0].sum() for sums in self.sums], axis=0)
        ordered, cuts = not isinstance(self.cells.units, Category), self.cells.cuts
        if ordered:
            nearest = abs(shares.cumsum()[:-1, None] - LEVELS).argmin(axis=0) if cuts.size else []
            chosen = np.unique(nearest).astype(np.int64)
            self._firsts, cuts = np.append(0, chosen + 1), cuts[chosen]
            numbers, shares = np.arange(cuts.size + 1), np.add.reduceat(shares, self._firsts)
        else:
            self._firsts = np.argsort(-shares, kind="stable")
            numbers = np.argsort(self._firsts).clip(max=MOST_LABELS)
            shares = np.bincount(numbers, shares)
        classes = []
        for side in range(2):
            values = self.values(side)
            found = numbers.astype(np.uint8)[cuts.searchsorted(values)]
            if self.cells.slack:  # rows on the edge of a rounding interval go to each side by turns
                found[::2] = numbers[(cuts - 2 * self.cells.slack).searchsorted(values[::2])]
                found[1::2] = numbers[(cuts + 2 * self.cells.slack).searchsorted(values[1::2])]
            found[np.isnan(values)] = MISSING
            classes.append(found)
        self.gappy = any((own == MISSING).any() for own in classes)
        self.classed = Classed(classes, splits_of(shares, ordered, self.gappy))

    def span(self, start: int, stop: int) -> tuple[Any, Any, str]:
        """The least and greatest value of a run of classes, and its words."""
        if start == MISSING:
            return None, None, "missing"
        cells, first = self.cells, int(self._firsts[start])
        if isinstance(cells.units, Category):
            end = first + 1
        else:
            end = int(np.append(self._firsts, cells.lows.size)[stop])
        low, high = (
            cells.units.outward(float(x)) for x in (cells.lows[first], cells.highs[end - 1])
        )
        return low, high, place_text(cells, first, end)

    def compared(
        self, sides: Sequence[Side] | None, alpha: float, tests: int, rng: np.random.Generator
    ) -> Comparison:
        """Given the `sides`, also by the share of its cells that are missing."""
        found = Comparison(1.0, 0.0, (), "Only one table has values.", ())
        if len(self.sources) == 2:
            samples = tuple(map(without_rows, self.sources))
            found = comparison_in(self.cells, self.sums, samples, alpha, tests, rng, OTHER)
        if sides is None or not self.gappy:
            return replace(found, _name=self.name)
        sources = tuple(map(_presence, self.classed.classes, sides))
        cells = cells_for(sources)
        gaps = comparison_in(
            cells, list(map(cells.sums, sources)), sources, alpha, tests, rng, OTHER
        )
        missing = [replace(r, low=None, high=None) for r in gaps.regions if r.low == "missing"]
        pvalue, verdict = min(found.pvalue, gaps.pvalue), found.verdict if found.regions else ""
        verdict += " These shares leave out missing cells." * bool(verdict)
        for region in missing:
            verdict += f" Missing in {against(*region.shares)} ({pvalue_text(gaps.pvalue)})."
        return replace(
            found if len(self.sources) == 2 else gaps,
            pvalue=pvalue,
            distance=max(found.distance, gaps.distance),
            regions=(*found.regions, *missing),
            verdict=verdict.strip() or verdict_of(pvalue, 0, [], (), OTHER),
            _name=self.name,
        )


def _presence(classes: Ints, side: Side) -> Source:
    """Whether each cell is missing, as a column of its own."""
    gaps, codes = classes == MISSING, np.arange(2.0)
    sums, squares = (np.bincount(gaps, own if own.size else None, 2) * 1.0 for own in side.amounts)
    nodes = Summary(codes, codes, codes, sums, sums, squares)
    return Tabulated.of(nodes.take(sums > 0), PRESENCE, 1)
