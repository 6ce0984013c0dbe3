"""A sketch as a `Sample` or a `Matrix`: a few weighted points for each cell."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._engine import digest
from .._engine.compile import ABSENT, Bools, Floats, Ints, frozen
from .._engine.octaves import Budget
from .._engine.row_scan import column_extremes
from .matrix import Matrix
from .sample import LARGEST, Sample, well_scaled
from .sketch import Sketch
from .sketch_cells import Spans, offsets_across, spans_of, summary_of, with_atoms_apart
from .sketch_file import Header
from .summary import SORTED_ROWS, Summary, join, split_evenly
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
    summarise: Callable[[], Summary] = field(repr=False)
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

        Also return each value's chance error, as a share of its weight, or NaN if it was not spread.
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
        return _sample(header, digest.as_lines(cells), self.workers)


def _pieces_for(lengths: Floats, widest: float, rows: Floats) -> Ints:
    while True:
        pieces = np.maximum(np.minimum(np.ceil(lengths / widest), np.rint(rows)), 1)
        if pieces.sum() <= MOST_PIECES:
            return pieces.astype(np.int64)
        widest *= 2


def _moved(summary: Summary, function: Callable[[Floats], Floats]) -> Summary:
    """The nodes each moved whole, then trimmed where they would overlap."""
    values = function(summary.values)
    lows, highs = (values + (end - summary.values) for end in (summary.lows, summary.highs))
    nodes = join(replace(summary, values=values, lows=lows, highs=highs))
    reaches = np.diff(nodes.values) * 0.499
    lows, highs = nodes.lows.copy(), nodes.highs.copy()
    overlap = (nodes.gaps <= 0).nonzero()[0]
    highs[overlap] = np.minimum(highs[overlap], nodes.values[overlap] + reaches[overlap])
    lows[overlap + 1] = np.maximum(lows[overlap + 1], nodes.values[overlap + 1] - reaches[overlap])
    return replace(nodes, lows=lows, highs=highs)


def _contents(sketch: Sketch) -> tuple[Header, Floats]:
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


def _in_units(spans: Spans, header: Header, axis: int) -> tuple[Spans, Units]:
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
    return replace(spans, lows=lows, highs=highs, misfits=spans.misfits / units.scale), units


def _blurred(spans: Spans) -> Floats:
    """The widths of the cells that two points do not reproduce exactly."""
    return (spans.highs - spans.lows) * (spans.counts > 2)


def sketched_sample(sketch: Sketch, workers: int | None) -> Sample:
    header, lines = _contents(sketch)
    if len(header.kinds) > 1:
        raise ValueError("data has two columns; pass a sketch or Dask data of one")
    return _sample(header, lines, workers)


def _sample(header: Header, lines: Floats, workers: int | None) -> Sample:
    columns = lines.T.copy()
    spans = with_atoms_apart(spans_of(columns[:4], *columns[4:]))
    spans, units = _in_units(spans, header, 0)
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
        partial(summary_of, spans),
        (header, lines),
    )


@dataclass(frozen=True)
class SketchedMatrix(Matrix):
    """Each row lies in a cell of the given `widths`, whose mixed moments it misses by `misfits`."""

    row_count: int
    evidence: float
    widths: Floats
    misfits: Floats
    #: For a sketch of one column, that column.
    line: Sample | None = None

    @property
    def count(self) -> int:
        return self.row_count

    @property
    def effective_size(self) -> float:
        return self.evidence

    def column(self, axis: int) -> Sample:
        return self.line or super().column(axis)

    def with_rows(self, rows: Floats, weights: Floats | None = None, axes: Any = None) -> Matrix:
        plain = super().with_rows(rows, weights, axes)
        if weights is not None or rows.shape != self.rows.shape:
            return plain
        return replace(self, rows=plain.rows, lows=plain.lows, highs=plain.highs)

    def require_rows(self, purpose: str) -> None:
        raise ValueError(purpose + NEEDS_ROWS)

    def stretched(self, axis: int, slopes: Floats) -> Matrix:
        widths = self.widths.copy()
        widths[:, axis] *= slopes
        return replace(self, widths=widths)

    def picked(self, order: Any, most: int) -> tuple[Floats, Floats]:
        """Rows like the real ones: drawn by weight, and spread over their part of the cell."""
        rng, size = np.random.default_rng(1), min(most, max(round(self.evidence), 3))
        levels = (np.arange(size) + rng.random(size)) / size * self.total_weight
        rows = order[self.weights[order].cumsum()[:-1].searchsorted(levels)]
        jitter = rng.uniform(-0.25, 0.25, (size, self.width))
        return self.rows[rows] + jitter * self.widths[rows], np.ones(size)


def sketched_matrix(sketch: Sketch, workers: int | None) -> Matrix:
    header, lines = _contents(sketch)
    if len(header.kinds) == 1:
        line = _sample(header, lines, workers)
        rows, (lows, highs) = line.values[:, None], np.array(line.extent)[:, None]
        plain = rows, line.weights, lows, highs, (line.units,), None, workers
        return SketchedMatrix(*plain, line.count, line.summary.effective_size, rows, ABSENT, line)
    columns = lines.T.copy()
    sums, (counts, squares), ends = columns[:16].reshape(4, 4, -1), columns[16:18], columns[18:]
    x, y = (
        spans_of(sums[:, 0], counts, squares, *ends[:2]),
        spans_of(sums[0], counts, squares, *ends[2:]),
    )
    across, up = (offsets_across(s.lows, s.highs) ** -np.arange(4.0)[:, None] for s in (x, y))
    moments = sums / sums[0, 0] * across[:, None] * up
    places, shares, misfits = _four_points(x, y, moments)
    (x, x_units), (y, y_units) = _in_units(x, header, 0), _in_units(y, header, 1)
    rows = np.stack(np.broadcast_arrays(x.at(places[0])[:, None], y.at(places[1])), axis=-1)
    exact = (x.lows == x.highs) & (y.lows == y.highs)
    shares[..., exact] = np.array([[1.0, 0], [0, 0]])[..., None]
    kept, units = shares > 1e-14, (x_units, y_units)
    rows, weights = frozen(rows[kept]), frozen((shares * x.weights)[kept])
    if exact.all() and not header.weighted and counts.sum() <= SORTED_ROWS:
        rows = frozen(rows.repeat(counts.astype(np.int64), axis=0))
        return Matrix(rows, ABSENT, *column_extremes(rows, 1), units, header.names, workers)
    cells = kept.nonzero()[2]
    widths = np.column_stack([x.highs - x.lows, y.highs - y.lows])[cells]
    lows, highs = np.array([[s.lows.min(), s.highs.max()] for s in (x, y)]).T
    plain = rows, weights, lows, highs, units, header.names, workers
    evidence = x.weights.sum() ** 2 / squares.sum()
    return SketchedMatrix(*plain, round(counts.sum()), evidence, widths, misfits[cells])


def _four_points(x: Spans, y: Spans, moments: Floats) -> tuple[Any, Floats, Floats]:
    """Each axis's two places, the shares of their four pairs, and the mixed moments' misfit."""
    (xs, right), (ys, top) = x.gauss_rule(), y.gauss_rule()
    covariance = moments[1, 1] - x.moments[0] * y.moments[0]
    both = right * top + covariance / np.maximum((xs[1] - xs[0]) * (ys[1] - ys[0]), 1e-12)
    both = np.clip(both, np.maximum(right + top - 1, 0), np.minimum(right, top))
    shares = np.array([[1 - right - top + both, top - both], [right - both, both]])
    x_powers, y_powers = (np.array([t, t * t, t * t * t]) for t in (xs, ys))
    missed = moments[1:, 1:] - np.einsum(
        "jac,kac->jkc", x_powers, np.einsum("abc,kbc->kac", shares, y_powers)
    )
    # As Taylor coefficients about the middle of the cell.
    taylor = np.array([[1, 0, 0], [-1 / 2, 1 / 2, 0], [1 / 8, -1 / 4, 1 / 6]])
    missed = np.einsum("aj,jbc->abc", taylor, np.einsum("bk,jkc->jbc", taylor, missed))
    return (xs, ys), shares, abs(missed).sum(axis=(0, 1))
