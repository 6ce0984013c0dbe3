"""A sketch of one column as a `Source`: two weighted points for each cell."""

from dataclasses import dataclass, replace

import numpy as np

from .._engine import digest
from .._engine.compile import ABSENT, Floats
from .._engine.locks import cached_property
from .._engine.octaves import Budget
from .overlay import moved
from .rows import LARGEST, well_scaled
from .sketch import Sketch, snapshot
from .sketch_cells import Spans, spans_of, summary_of, with_atoms_apart
from .sketch_file import Header
from .source import Map, PointErrors, Rows, Source, Steps, Test, ends_and_ranks
from .summarise import SORTED_ROWS
from .summary import Summary, piece_counts, split_evenly
from .tabulated import Tabulated
from .units import PLAIN, Units, time_units_around

#: Integers and times that lost digits must span this many floats, or that loss would show.
FEWEST_FLOATS = 1000


@dataclass(frozen=True)
class Stored:
    """A sketch's contents, and the cells that were read from them."""

    header: Header
    lines: Floats
    spans: Spans


@dataclass(frozen=True, kw_only=True)
class SketchSource(Source):
    """`nodes` is the summary once the values have been mapped or filtered."""

    stored: Stored
    gauss_points: Rows
    errors: PointErrors
    nodes: Summary | None = None

    @property
    def count(self) -> int:
        return round((self.nodes or self.stored.spans).counts.sum())

    @cached_property
    def summary(self) -> Summary:
        return self.nodes or summary_of(self.stored.spans)

    def finer_summary(self, summary: Summary, bandwidth: float) -> Summary | None:
        """The rows cannot be read again, so those of a wide cell count as even."""
        wide = summary.highs - summary.lows > bandwidth / 2
        if summary.weights[wide].sum() < 1e-3 * summary.total_weight:
            return None
        nodes = self.summary
        widths = nodes.highs - nodes.lows
        pieces = piece_counts(widths, bandwidth / 4, nodes.counts)
        whole, values = split_evenly(nodes.lows, nodes.highs, pieces)
        half = (widths * (pieces < nodes.counts - 1) / pieces)[whole] * 0.499
        cut = np.array([values, values - half, values + half])
        places = np.where(pieces[whole] > 1, cut, np.array(nodes.arrays()[:3])[:, whole])
        finer = Summary(*places, *((sums / pieces)[whole] for sums in nodes.arrays()[3:]))
        return finer if finer.size > summary.size else None

    def distinct(self) -> Summary:
        return self.nodes or self.stored.spans.nodes()

    @property
    def points(self) -> Rows:
        return replace(self.gauss_points, low=self.low, high=self.high)

    @property
    def point_errors(self) -> PointErrors:
        return self.errors

    @property
    def atom_error(self) -> float:
        spans = self.stored.spans
        return float(spans.doubts[spans.weights.argmax()])

    def steps(self) -> Steps:
        if self.stored.header.weighted:
            raise ValueError("the dip test takes no weights; pass a sketch made without them")
        nodes = self.distinct()
        return ends_and_ranks(nodes.lows, nodes.highs, nodes.counts)

    def quantiles(self, levels: Floats) -> Floats:
        nodes = self.summary
        if nodes.widest == 0:
            return nodes.quantiles(levels)
        shares = np.column_stack([nodes.cumulative[:-1], nodes.cumulative[1:]]).ravel()
        return np.interp(levels, shares, np.column_stack([nodes.lows, nodes.highs]).ravel())

    def mapped(self, function: Map, slope: Map | None = None) -> "SketchSource":
        points = self.gauss_points.mapped(function)
        slopes = slope(self.gauss_points.values) if slope else 1
        nodes = self.summary.mapped(function) if slope else moved(self.summary, function)
        return replace(
            self,
            low=min(nodes.extent[0], points.low),
            high=max(nodes.extent[1], points.high),
            gauss_points=points,
            errors=PointErrors(*(array * slopes for array in self.errors)),
            nodes=nodes,
        )

    def where(self, test: Test) -> "SketchSource":
        kept = test(self.gauss_points.values)
        nodes = self.summary.take(test(self.summary.values))
        low, high = nodes.extent
        points, errors = self.gauss_points.subset(kept), self.errors.take(kept)
        return replace(self, low=low, high=high, gauss_points=points, errors=errors, nodes=nodes)

    def tally(self, test: Test) -> tuple[Floats, Floats]:
        nodes = self.summary.take(test(self.summary.values))
        return nodes.values, nodes.counts

    def count_where(self, test: Test) -> int:
        return round(self.summary.counts[test(self.summary.lows) | test(self.summary.highs)].sum())

    def coarser(self) -> Source | None:
        """The same sketch with a third as many cells."""
        if not self.errors.widths.any():
            return None
        lines = self.stored.lines
        budget = Budget(min(len(lines), digest.BUDGETS[1].shared // 3), 0)
        cells = digest.merged([digest.from_lines(lines, 1)], budget=budget)
        return source_of(self.stored.header, digest.as_lines(cells), self.workers)

    def require_resolved(self) -> None:
        if self.stored.spans.hides_a_spike():
            raise ValueError(
                "many of the rows lie in a spike too narrow, and too far from 0, for a sketch to "
                "resolve; subtract its position from every value, or pass a number as bandwidth"
            )


def contents(sketch: Sketch) -> tuple[Header, Floats]:
    header, lines = snapshot(sketch)
    if header is None:
        raise ValueError("data is empty: no row with a value and a weight has been added")
    if header.weighted:
        terms, top = 4 ** len(header.kinds), lines[:, 0].max()
        if lines[:, terms + 1].max() < 1e-280:
            raise ValueError("the sketch's weights are too small to square; scale them all up")
        lines = lines[lines[:, 0] > top / LARGEST]
        lines[:, :terms] /= top
        least = lines[:, 0] ** 2 / lines[:, terms]
        lines[:, terms + 1] = np.maximum(lines[:, terms + 1] / top / top, least)
    return header, lines


def in_units(spans: Spans, header: Header, axis: int) -> tuple[Spans, Units]:
    low, high = float(spans.lows.min()), float(spans.highs.max())
    if header.lossy[axis] and high - low < FEWEST_FLOATS * np.spacing(max(-low, high)):
        raise ValueError(
            f"the sketch's {header.kinds[axis]} differ only in digits that its floats do not keep; "
            "subtract a typical value from every chunk"
        )
    middle = float(spans.lows[np.searchsorted(spans.counts.cumsum(), spans.counts.sum() / 2)])
    if header.kinds[axis] == "numbers":
        units = well_scaled(Rows.of(np.array([low, middle, high]), ABSENT, PLAIN, 1)).units
        origin = units.origin
    else:
        kind, origin = "M" if header.kinds[axis] == "times" else "m", round(middle)
        start = np.array(origin).astype(f"{kind}8[s]")[()]
        units = time_units_around(start, low, high, header.zones[axis])
    if units is PLAIN:
        return spans, units
    lows, highs = ((ends - float(origin)) / units.scale for ends in (spans.lows, spans.highs))
    if header.kinds[axis] != "numbers" and not header.lossy[axis]:
        lows, highs = lows.round(6), highs.round(6)  # the floats only came near whole microseconds
    return replace(spans, lows=lows, highs=highs, misfits=spans.misfits / units.scale), units


def sketch_source(sketch: Sketch, workers: int | None) -> Source:
    header, lines = contents(sketch)
    if len(header.kinds) > 1:
        raise ValueError("data has two columns; pass a sketch or Dask data of one")
    return source_of(header, lines, workers)


def source_of(header: Header, lines: Floats, workers: int | None) -> Source:
    columns = lines.T.copy()
    spans = with_atoms_apart(spans_of(columns[:4], *columns[4:]))
    spans, units = in_units(spans, header, 0)
    if not header.weighted and (spans.lows == spans.highs).all():  # every value was kept
        counts = spans.counts.astype(np.int64)
        if counts.sum() <= SORTED_ROWS and (counts == spans.counts).all():
            return Rows.of(spans.lows.repeat(counts), ABSENT, units, workers)
        return Tabulated.of(spans.nodes(), units, workers)
    places, share = spans.gauss_rule()
    weights = np.append((1 - share) * spans.weights, share * spans.weights)
    widths = (spans.highs - spans.lows) * (spans.counts > 2)  # two points are two rows exactly
    parts = np.array([[0 * share, 1 - share], [1 - share, 1 + 0 * share]])
    reaches = (parts - places) * (widths * spans.even())
    return SketchSource(
        low=float(spans.lows[0]),
        high=float(spans.highs[-1]),
        units=units,
        workers=workers,
        stored=Stored(header, lines, spans),
        gauss_points=Rows.of(spans.at(places).ravel(), weights, units, workers),
        errors=PointErrors(np.tile(widths, 2), np.tile(spans.misfits, 2), reaches.reshape(2, -1)),
    )
