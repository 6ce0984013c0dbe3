"""A sketch of one column as a `Sample`: two weighted points for each cell."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._engine import digest
from .._engine.compile import ABSENT, Bools, Floats, Ints, frozen
from .._engine.octaves import Budget
from .rows import LARGEST, Sample, well_scaled
from .sketch import Sketch
from .sketch_cells import Spans, spans_of, summary_of, with_atoms_apart, with_natural_gaps
from .sketch_file import Header
from .summarise import LEAST_SPIKE, SORTED_ROWS
from .summary import Summary, join, split_evenly
from .units import PLAIN, Units, time_units_around

#: Integers and times that lost digits must span this many floats, or that loss would show.
FEWEST_FLOATS = 1000
#: In bandwidths: the width of a cell from which its two points show through.
COMB = 1.5
MOST_PIECES = 1 << 21
NEEDS_ROWS = (
    " needs the rows themselves, not a sketch or Dask data; pass an array. A sketch serves KDE, "
    "select_bandwidth, dip_test, find_modes, suggest_transform and the fits"
)


@dataclass(frozen=True)
class SketchedSample(Sample):
    """Each value lies in a cell of the given width, and is out of place by at most its misfit.

    Where a cell's rows are even, a value's share of them lies between its two `reaches` from it.
    """

    rows: float
    weighted: bool
    widths: Floats
    misfits: Floats
    reaches: Floats
    #: The relative error in the weight of the heaviest value, if it had to be told from its cell.
    atom_error: float
    summarise: Callable[[], Summary] = field(repr=False)
    #: Whether many rows lie in a spike that is far narrower than its cell.
    unresolved: bool
    make_cells: Callable[[], Summary] = field(repr=False)
    #: The lines that it was made from, which can be made coarser to see what that changes.
    source: tuple[Header, Floats] | None = None

    @property
    def count(self) -> int:
        return round(self.rows)

    @cached_property
    def summary(self) -> Summary:
        return self.summarise()

    def quantiles(self, levels: Floats) -> Floats:
        nodes = self.summary
        if nodes.blur == 0:
            return nodes.quantiles(levels)
        shares = np.column_stack([nodes.cumulative[:-1], nodes.cumulative[1:]]).ravel()
        return np.interp(levels, shares, np.column_stack([nodes.lows, nodes.highs]).ravel())

    def require_rows(self, purpose: str) -> None:
        raise ValueError(purpose + NEEDS_ROWS)

    def mapped(self, function: Callable[[Floats], Floats], slope: Any = None) -> "SketchedSample":
        values, slopes = frozen(function(self.values)), slope(self.values) if slope else 1
        summary = self.summary.mapped(function) if slope else _moved(self.summary, function)
        low, high = min(summary.extent[0], values.min()), max(summary.extent[1], values.max())
        changes = {name: getattr(self, name) * slopes for name in ("widths", "misfits", "reaches")}
        return replace(self, values=values, low=low, high=high, summarise=summary.itself, **changes)

    def where(self, test: Callable[[Floats], Bools]) -> "SketchedSample":
        kept, summary = test(self.values), self.summary.take(test(self.summary.values))
        arrays = {
            n: frozen(getattr(self, n)[kept]) for n in ("values", "weights", "widths", "misfits")
        }
        arrays["reaches"] = self.reaches[:, kept]
        low, high = summary.extent
        rows = float(summary.counts.sum())
        return replace(self, low=low, high=high, rows=rows, summarise=summary.itself, **arrays)  # type: ignore[arg-type]

    def tally(self, test: Callable[[Floats], Bools]) -> tuple[Floats, Floats]:
        nodes = self.summary.take(test(self.summary.values))
        return nodes.values, nodes.counts

    def count_where(self, test: Callable[[Floats], Bools]) -> int:
        return round(self.summary.counts[test(self.summary.lows) | test(self.summary.highs)].sum())

    def spread(self, bandwidth: float) -> tuple["SketchedSample", Floats]:
        """Share out the even cells that two points would show as a comb at this bandwidth.

        Also return each value's chance error as a share of its weight; NaN if it was not spread.
        """
        starts, stops = self.values + self.reaches
        rows = self.weights * (self.rows / self.total_weight)
        pieces = _pieces_for(stops - starts, bandwidth, rows * (self.widths > COMB * bandwidth))
        whole, values = split_evenly(starts, stops, pieces)
        values = np.where(pieces[whole] > 1, values.clip(*self.extent), self.values[whole])
        noise = np.where(pieces > 1, np.sqrt(pieces / np.maximum(rows, pieces)), np.nan)[whole]
        arrays = {
            name: getattr(self, name)[..., whole] for name in ("widths", "misfits", "reaches")
        }
        weights = frozen((self.weights / pieces)[whole])
        return replace(self, values=frozen(values), weights=weights, **arrays), noise

    def finer_summary(self, blur: float) -> Summary:
        """The summary with nodes cut evenly to about this width, as far as their rows allow."""
        nodes = self.summary
        pieces = _pieces_for(nodes.highs - nodes.lows, blur, nodes.counts)
        whole, values = split_evenly(nodes.lows, nodes.highs, pieces)
        half = ((nodes.highs - nodes.lows) * (pieces < nodes.counts - 1) / pieces)[whole] * 0.499
        cut = (values, values - half, values + half)
        places = (
            np.where(pieces[whole] > 1, a, b[whole])
            for a, b in zip(cut, nodes.arrays(), strict=False)
        )
        return Summary(*places, *((sums / pieces)[whole] for sums in nodes.arrays()[3:]))

    def coarser(self) -> Sample:
        """The sample of the same sketch with a third as many cells."""
        assert self.source is not None
        header, lines = self.source
        budget = Budget(min(len(lines), digest.BUDGETS[1].shared // 3), 0)
        cells = digest.merged([digest.from_lines(lines, 1)], budget=budget)
        return sample_of(header, digest.as_lines(cells), self.workers)


def _pieces_for(lengths: Floats, widest: float, rows: Floats) -> Ints:
    while True:
        pieces = np.maximum(np.minimum(np.ceil(lengths / widest), np.rint(rows)), 1)
        if pieces.sum() <= MOST_PIECES:
            return pieces.astype(np.int64)
        widest *= 2


def _overlaid(cells: Summary) -> Summary:
    """Cells from different turns of a circle, each spread evenly over one set of bins."""
    low, high, widths = cells.values.min(), cells.values.max(), cells.highs - cells.lows
    usual = float(np.average(widths, weights=cells.weights))
    if usual > (high - low) / 16:
        raise ValueError(
            "the sketch's cells are too wide for so short a period; take each value modulo the "
            "period before adding it"
        )
    edges = np.linspace(low, high, int(min(4 * (high - low) / usual, 1 << 14)))
    starts = np.minimum(cells.lows.clip(low), edges[-2])
    stops = np.maximum(cells.highs.clip(max=high), starts + (edges[1] - edges[0]))
    knots = np.append(starts, stops)
    order = np.argsort(knots)
    # A row lies at each end of a cell. Spreading those too would leave a dent between cells.
    outer, ends, sums = 1 / np.maximum(cells.counts, 2), np.append(cells.lows, cells.highs), []
    for total in cells.arrays()[3:]:
        at_ends = np.histogram(ends.clip(low, high), edges, weights=np.tile(total * outer, 2))[0]
        inner = total * (1 - 2 * outer)
        rates = np.append(inner, -inner)[order] / np.tile(stops - starts, 2)[order]
        below = np.append(0, (rates.cumsum()[:-1] * np.diff(knots[order])).cumsum())
        sums.append(at_ends + np.diff(np.interp(edges, knots[order], below)))
    bins = Summary(edges[:-1] / 2 + edges[1:] / 2, edges[:-1], edges[1:], *sums)
    return with_natural_gaps(bins.take((np.array(sums) > 0).all(axis=0) & (bins.counts > 1e-3)))


def _moved(summary: Summary, function: Callable[[Floats], Floats]) -> Summary:
    """The nodes each moved whole, then shared out or trimmed where they would overlap."""
    values = function(summary.values)
    starts, stops = (values + (end - summary.values) for end in (summary.lows, summary.highs))
    nodes = join(replace(summary, values=values, lows=starts, highs=stops))
    if nodes.blur and (nodes.gaps <= 0).mean() > 0.01:
        heavy = nodes.tied & (nodes.counts > LEAST_SPIKE)
        nodes = join(nodes.take(heavy), _overlaid(nodes.take(~heavy)))
    reaches = np.diff(nodes.values) * 0.499
    lows, highs = nodes.lows.copy(), nodes.highs.copy()
    overlap = (nodes.gaps <= 0).nonzero()[0]
    highs[overlap] = np.minimum(highs[overlap], nodes.values[overlap] + reaches[overlap])
    lows[overlap + 1] = np.maximum(lows[overlap + 1], nodes.values[overlap + 1] - reaches[overlap])
    return replace(nodes, lows=lows, highs=highs)


def contents(sketch: Sketch) -> tuple[Header, Floats]:
    header, lines = sketch._snapshot()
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
        units = well_scaled(Sample(frozen(np.array([middle])), ABSENT, low, high, PLAIN, 1)).units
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


def _blurred(spans: Spans) -> Floats:
    """The widths of the cells that two points do not reproduce exactly."""
    return (spans.highs - spans.lows) * (spans.counts > 2)


def sketched_sample(sketch: Sketch, workers: int | None) -> Sample:
    header, lines = contents(sketch)
    if len(header.kinds) > 1:
        raise ValueError("data has two columns; pass a sketch or Dask data of one")
    return sample_of(header, lines, workers)


def sample_of(header: Header, lines: Floats, workers: int | None) -> Sample:
    columns = lines.T.copy()
    spans = with_atoms_apart(spans_of(columns[:4], *columns[4:]))
    spans, units = in_units(spans, header, 0)
    rows, extent = float(spans.counts.sum()), (float(spans.lows[0]), float(spans.highs[-1]))
    if rows <= SORTED_ROWS and not header.weighted:
        values = frozen(spans.lows.repeat(spans.counts.astype(np.int64)))
        return Sample(values, ABSENT, *extent, units, workers)
    places, share = spans.gauss_rule()
    reaches = (np.array([[0 * share, 1 - share], [1 - share, 1 + 0 * share]]) - places) * (
        _blurred(spans) * spans.even()
    )
    return SketchedSample(
        frozen(spans.at(places).ravel()),
        frozen(np.append((1 - share) * spans.weights, share * spans.weights)),
        *extent,
        units,
        workers,
        rows,
        header.weighted,
        np.tile(_blurred(spans), 2),
        np.tile(spans.misfits, 2),
        reaches.reshape(2, -1),
        float(spans.doubts[spans.weights.argmax()]),
        partial(summary_of, spans),
        spans.hides_a_spike(),
        spans.nodes,
        (header, lines),
    )
