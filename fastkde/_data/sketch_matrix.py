"""A sketch as a `Matrix`: four weighted points for each cell of two columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._engine.compile import ABSENT, Floats, frozen
from .._engine.row_scan import column_extremes
from .matrix import CellErrors, Matrix
from .options import NeedsRows
from .sketch import Sketch
from .sketch_cells import Spans, offsets_across, spans_of
from .sketch_source import contents, in_units
from .source import Map, Source
from .space import Space
from .summarise import SORTED_ROWS


@dataclass(frozen=True, kw_only=True)
class SketchMatrix(Matrix):
    row_count: int
    evidence: float
    errors: CellErrors
    #: For a sketch of one column, that column.
    line: Source | None = None

    @property
    def cell_errors(self) -> CellErrors:
        return self.errors

    @property
    def count(self) -> int:
        return self.row_count

    @property
    def effective_size(self) -> float:
        return self.evidence

    def column(self, axis: int) -> Source:
        return self.line or super().column(axis)

    def with_rows(
        self, rows: Floats, weights: Floats | None = None, axes: Sequence[int] | None = None
    ) -> Matrix:
        plain = super().with_rows(rows, weights, axes)
        if weights is not None or rows.shape != self.rows.shape:
            return plain
        return replace(self, rows=plain.rows, lows=plain.lows, highs=plain.highs)

    def as_rows(self, purpose: str) -> Floats:
        raise NeedsRows(purpose)

    def stretched(self, axis: int, slope: Map) -> Matrix:
        widths = self.errors.widths.copy()
        widths[:, axis] *= slope(self.rows[:, axis])
        return replace(self, errors=self.errors._replace(widths=widths))

    def picked(self, places: Floats, most: int) -> tuple[Floats, Floats]:
        """Rows like the real ones: drawn by weight, and spread over the width of their cell."""
        rng, size = np.random.default_rng(1), min(most, max(round(self.evidence), 3))
        order = np.argsort(places)
        levels = (np.arange(size) + rng.random(size)) / size * self.total_weight
        rows = order[self.weights[order].cumsum()[:-1].searchsorted(levels)]
        jitter = rng.uniform(-0.5, 0.5, (size, self.dimensions))
        return self.rows[rows] + jitter * self.errors.widths[rows], np.ones(size)


def matrix_of_line(line: Source) -> Matrix:
    """One summarised column."""
    points, (lows, highs) = line.points, np.array(line.extent)[:, None]
    return SketchMatrix(
        rows=points.values[:, None],
        weights=points.weights,
        lows=lows,
        highs=highs,
        space=Space((line.units,)),
        workers=line.workers,
        row_count=line.count,
        evidence=line.summary.effective_size,
        errors=CellErrors(np.zeros((points.size, 1)), ABSENT),
        line=line,
    )


def sketch_matrix(sketch: Sketch, workers: int | None) -> Matrix:
    header, lines = contents(sketch)
    columns = lines.T.copy()
    sums, (counts, squares), ends = columns[:16].reshape(4, 4, -1), columns[16:18], columns[18:]
    x, y = (
        spans_of(sums[:, 0], counts, squares, *ends[:2]),
        spans_of(sums[0], counts, squares, *ends[2:]),
    )
    across, up = (offsets_across(s.lows, s.highs) ** -np.arange(4.0)[:, None] for s in (x, y))
    moments = sums / sums[0, 0] * across[:, None] * up
    places, shares, misfits = _four_points(x, y, moments)
    (x, x_units), (y, y_units) = in_units(x, header, 0), in_units(y, header, 1)
    rows = np.stack(np.broadcast_arrays(x.at(places[0])[:, None], y.at(places[1])), axis=-1)
    exact = (x.lows == x.highs) & (y.lows == y.highs)
    shares[..., exact] = np.array([[1.0, 0], [0, 0]])[..., None]
    kept, space = shares > 1e-14, Space((x_units, y_units), header.names)
    rows, weights = frozen(rows[kept]), frozen((shares * x.weights)[kept])
    whole = (counts == np.rint(counts)).all() and not header.weighted
    if exact.all() and whole and counts.sum() <= SORTED_ROWS:
        rows = frozen(rows.repeat(counts.astype(np.int64), axis=0))
        return Matrix(rows, ABSENT, *column_extremes(rows, 1), space, workers)
    cells = kept.nonzero()[2]
    widths = np.column_stack([x.highs - x.lows, y.highs - y.lows])[cells]
    lows, highs = np.array([[s.lows.min(), s.highs.max()] for s in (x, y)]).T
    return SketchMatrix(
        rows=rows,
        weights=weights,
        lows=lows,
        highs=highs,
        space=space,
        workers=workers,
        row_count=round(counts.sum()),
        evidence=x.weights.sum() ** 2 / squares.sum(),
        errors=CellErrors(widths, misfits[cells]),
    )


def _four_points(
    x: Spans, y: Spans, moments: Floats
) -> tuple[tuple[Floats, Floats], Floats, Floats]:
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
