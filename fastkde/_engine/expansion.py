"""Gaussian sums in O(n + m): cell moments are convolved into one polynomial per cell.

With z the distance between two cell centres in bandwidths, r the cell width in bandwidths,
and t and u the offsets of a row and of a query in their cells, Taylor's theorem gives

    phi(z + r (u - t)) = sum over j, k of  phi^(j+k)(z) (r u)^j (-r t)^k / (j! k!).

Summing over rows leaves only the moments of t, so each query costs one polynomial in u.
"""

import math
from typing import NamedTuple

import numpy as np

from .cells import bin_cells, width_below
from .compile import ABSENT, Floats, frozen, jit
from .search import first_at_least
from .threads import chunks, run

PEAK = 1 / math.sqrt(2 * math.pi)
#: Polynomials kept while evaluating; beyond this many, some are computed more than once.
MOST_CACHED = 1 << 15
#: With more queries than this, the polynomials are kept for the next call.
FEW_QUERIES = 1 << 13


class Precision(NamedTuple):
    widest_cell: float  # in bandwidths
    moments: int
    coefficients: int
    reach: float  # in bandwidths


#: Error under 5e-5 of the peak, wherever the rows lie in their cells.
ROUGH = Precision(1.0, 8, 8, 5.5)
#: Error under 8e-5 of the peak, with less work per row and more per cell.
ROUGH_FOR_MANY = Precision(0.25, 4, 4, 4.8)
#: Rows from which that trade pays.
MANY = 400_000
#: Error under 1e-7 of the peak, and 1e-4 even for the fourteenth derivative.
MEDIUM = Precision(1.0, 12, 12, 8.5)
#: Error under 1e-11 of the peak.
FINE = Precision(0.5, 12, 12, 9.5)


@jit
def _fill_operator(operator: Floats, ratio: float, order: int, slopes: Floats) -> None:
    """Set `operator[j, source, k]`, the weight of a source's moment k in coefficient j.

    The last row maps a source's mass to a bound on the truncation error.
    """
    rows, sources, moments = operator.shape
    for source in range(sources):
        z = (sources // 2 - source) * ratio
        # slopes[d] is derivative d - 1 of the normal density, by the Hermite recurrence.
        slopes[0] = 0.5 * math.erfc(-z * math.sqrt(0.5))
        slopes[1] = PEAK * math.exp(-0.5 * z * z)
        for d in range(2, slopes.size):
            slopes[d] = -z * slopes[d - 1] - (d - 2) * slopes[d - 2]
        outer = 1.0
        for j in range(rows - 1):
            factor = outer
            for k in range(moments):
                operator[j, source, k] = slopes[order + 1 + j + k] * factor
                factor *= -ratio / (k + 1)
            outer *= ratio / (j + 1)
        # Two adjacent Hermite functions never vanish together, so they bound the remainder.
        bound = abs(slopes[moments + 1]) + math.sqrt(moments) * abs(slopes[moments])
        for k in range(moments):
            bound *= 0.5 * ratio / (k + 1)
        operator[rows - 1, source, 0] = 2 * bound * math.exp(abs(z) * ratio) + 2e-15 * slopes[1]


@jit
def _evaluate(
    queries: Floats,
    inverse: float,
    keys: Floats,
    moments: Floats,
    mass_before: Floats,
    operator: Floats,
    cache: Floats,
    sums: Floats,
    errors: Floats,
    degrees: tuple[int, ...],
) -> None:
    """Each row of `cache` holds a cell's coefficients, then its error bound, then its key."""
    rows = len(degrees) + 1
    terms = moments.size // keys.size
    reach = operator.shape[1] // terms // 2
    for i in range(queries.size):
        scaled = queries[i] * inverse
        key = np.rint(scaled)
        slot = np.uint64(np.int64(key) & (cache.shape[0] - 1) if abs(key) < 1e18 else 0)
        if cache[slot, rows] != key:
            for j in range(rows):
                cache[slot, j] = 0.0
            cache[slot, rows] = key
            start = first_at_least(keys, key, -1.0 * reach)
            if mass_before.size:
                cache[slot, 0] = mass_before[start]
            while start < keys.size and keys[start] - key <= reach:
                # A run of adjacent cells is one long dot product, which vectorises.
                stop = start + 1
                while stop < keys.size and keys[stop] - keys[stop - 1] == 1:
                    if keys[stop] - key > reach:
                        break
                    stop += 1
                source = np.uint64(start * terms)
                column = np.uint64((np.int64(keys[start] - key) + reach) * terms)
                for j in range(rows if errors.size else rows - 1):
                    total = 0.0
                    for k in range(np.uint64((stop - start) * terms)):
                        total += moments[source + np.uint64(k)] * operator[j, column + np.uint64(k)]
                    cache[slot, j] += total
                start = stop
        offset = scaled - key if abs(key) < 1e18 else 0.0
        even, odd, square = 0.0, 0.0, offset * offset  # two short chains beat one long one
        for j in range(len(degrees) // 2):
            even = even * square + cache[slot, len(degrees) - 2 - 2 * j]
            odd = odd * square + cache[slot, len(degrees) - 1 - 2 * j]
        sums[i] = even + odd * offset
        if errors.size:
            errors[i] = cache[slot, rows - 1]


def translation(precision: Precision, ratio: float, order: int) -> Floats:
    """The matrix from the moments of the cells in reach to one cell's coefficients and error."""
    _, moments, coefficients, reach = precision
    operator = np.zeros((coefficients + 1, 2 * math.ceil(reach / ratio) + 1, moments))
    _fill_operator(operator, ratio, order, np.empty(order + 2 + moments + coefficients))
    return operator.reshape(coefficients + 1, -1)


class Expansion:
    """Sums of `weight * phi((query - value) / bandwidth)`, with an absolute error."""

    def __init__(
        self,
        values: Floats,
        weights: Floats,
        extent: tuple[float, float],
        bandwidth: float,
        precision: Precision,
        workers: int | None,
    ) -> None:
        width = width_below(precision.widest_cell * bandwidth)
        self.cells = bin_cells(values, weights, extent, width, precision.moments, workers)
        self._ratio = width / bandwidth
        self._precision = precision
        self._workers = workers
        self._operators: dict[int, Floats] = {}
        #: Filled caches that no thread is using, by order and by whether they hold errors.
        self._caches: dict[tuple[int, bool], list[Floats]] = {}

    def sums(self, queries: Floats, order: int = 0) -> Floats:
        """The sums of derivative `order` of phi; order -1 is its integral."""
        return self._evaluate(queries, order, np.empty(0))

    def sums_with_errors(self, queries: Floats) -> tuple[Floats, Floats]:
        """The sums and a bound on the error of each."""
        errors = np.empty(queries.size)
        sums = self._evaluate(queries, 0, errors)
        errors += self.cells.moments[:, 0].sum() * math.exp(-0.5 * self._precision.reach**2)
        return sums, errors

    def _operator(self, order: int) -> Floats:
        if order not in self._operators:
            self._operators[order] = translation(self._precision, self._ratio, order)
        return self._operators[order]

    def _evaluate(self, queries: Floats, order: int, errors: Floats) -> Floats:
        width, keys, moments = self.cells
        queries, operator, sums = frozen(queries), self._operator(order), np.empty(queries.size)
        before = frozen(np.append(0.0, moments[:, 0].cumsum())) if order < 0 else ABSENT
        spare = self._caches.setdefault((order, errors.size > 0), [])

        def evaluate_chunk(part: slice) -> None:
            size = part.stop - part.start
            many = size > FEW_QUERIES
            try:
                cache = (spare if many else []).pop()
            except IndexError:
                slots = min(MOST_CACHED if many else size, 2 * keys.size + 128)
                cache = np.full((1 << slots.bit_length(), operator.shape[0] + 1), np.nan)
            _evaluate(
                queries[part], 1 / width, keys, moments.ravel(), before, operator, cache,
                sums[part], errors[part], (0,) * self._precision.coefficients,
            )  # fmt: skip
            if many:
                spare.append(cache)

        # With more cells than the cache holds, a query costs a convolution, not a polynomial.
        largest = 1 << 20 if keys.size < MOST_CACHED else 1 << 16
        run(evaluate_chunk, chunks(queries.size, 1 << 15, largest), self._workers)
        return sums
