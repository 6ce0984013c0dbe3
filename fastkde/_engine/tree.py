"""Kernel sums with a relative error everywhere, from a binary tree of moments.

Each node covers a block of the sorted values and holds their moments about its own middle, in
units of its own radius. So the tree serves any bandwidth, and no sum subtracts large numbers.
"""

import math
from collections.abc import Callable

import numpy as np

from .compile import Floats, frozen, inlined, jit
from .search import first_at_least
from .threads import chunks, run

#: A leaf holds 2 ** LEAF_BITS values; fewer are summed faster one by one.
LEAF_BITS = 4
#: Moments that give a Gaussian node a relative error under 1e-13, at radius * distance <= 0.4.
GAUSSIAN_TERMS = 12
#: Gaussian terms below exp(-NEGLIGIBLE) of the sum are left out.
NEGLIGIBLE = 33.0

# A node's row is its middle, its radius, then its moments. The node that covers 2 ** level
# values from `start` is stored in order: leaves at even rows, each parent between its children.


@jit
def _row(start: int, level: int) -> int:
    return ((2 * start + (1 << level)) >> LEAF_BITS) - 1


@jit
def _build_level(
    values: Floats, weights: Floats, nodes: Floats, level: int, first: int, last: int, work: Floats
) -> None:
    terms, size = work.size, 1 << level
    for start in range(first, last - size + 1, size):
        row = _row(start, level)
        radius = 0.5 * (values[start + size - 1] - values[start])
        middle = values[start] + radius
        inverse = 1 / radius if radius > 1e-300 else 0.0
        nodes[row, 0], nodes[row, 1] = middle, radius
        if level == LEAF_BITS:
            for i in range(start, start + size):
                power, offset = weights[i] if weights.size else 1.0, (values[i] - middle) * inverse
                for k in range(terms):
                    nodes[row, 2 + k] += power
                    power *= offset
            continue
        for half in range(2):
            child = _row(start + half * (size >> 1), level - 1)
            shift, scale = (nodes[child, 0] - middle) * inverse, 1.0
            for k in range(terms):
                work[k] = nodes[child, 2 + k] * scale
                scale *= nodes[child, 1] * inverse
            for k in range(terms):  # the binomial theorem, one factor at a time
                nodes[row, 2 + k] += work[0]
                for j in range(terms - 1 - k):
                    work[j] = work[j + 1] + shift * work[j]


@jit
def _largest_level(start: int, stop: int) -> int:
    """The level of the largest aligned block that begins at `start` and ends by `stop`."""
    level = LEAF_BITS - 1
    while start & ((2 << level) - 1) == 0 and start + (2 << level) <= stop:
        level += 1
    return level


@jit
def _gaussian_log_sums(
    values: Floats,
    weights: Floats,
    nodes: Floats,
    total_weight: float,
    inverse: float,
    queries: Floats,
    out: Floats,
) -> None:
    for i in range(queries.size):
        query = queries[i]
        near = first_at_least(values, query, 0.0)
        if near == values.size or (near > 0 and query - values[near - 1] < values[near] - query):
            near -= 1
        closest = abs(values[near] - query) * inverse
        lightest = weights[near] if weights.size else 1.0
        depth = NEGLIGIBLE + math.log(total_weight) - math.log(lightest)
        if not closest < 1e9:  # the other terms are lost in rounding the square
            out[i] = math.log(lightest) - 0.5 * closest * closest
            continue
        reach = math.sqrt(closest * closest + 2 * depth) / inverse * (1 + 1e-15)
        start, stop = first_at_least(values, query, -reach), first_at_least(values, query, reach)
        total = 0.0
        while start < stop:
            level = _largest_level(start, stop)
            while level >= LEAF_BITS:
                row = _row(start, level)
                z, radius = (query - nodes[row, 0]) * inverse, nodes[row, 1] * inverse
                if radius * (abs(z) + 3) <= 0.4:
                    break
                level -= 1
            if level >= LEAF_BITS:
                before, term, mass = 0.0, 1.0, 0.0  # term = He_k(z) radius^k / k!
                for k in range(GAUSSIAN_TERMS):
                    mass += term * nodes[row, 2 + k]
                    before, term = term, radius * (z * term - radius * before) / (k + 1)
                start += 1 << level
            else:
                z, mass = (query - values[start]) * inverse, weights[start] if weights.size else 1.0
                start += 1
            total += mass * math.exp(-0.5 * max(abs(z) - closest, -1.0) * (abs(z) + closest))
        out[i] = math.log(total) - 0.5 * closest * closest


@inlined
def horner(coefficients: Floats | tuple[float, ...], x: float) -> float:
    total = 0.0
    for k in range(len(coefficients)):
        total = total * x + coefficients[len(coefficients) - 1 - k]
    return total


@jit
def _polynomial_sums(
    values: Floats,
    weights: Floats,
    nodes: Floats,
    radius: float,
    halves: Floats,
    queries: Floats,
    out: Floats,
    work: Floats,
) -> None:
    terms, inverse, past_radius = work.size, 1 / radius, np.nextafter(radius, np.inf)
    for i in range(queries.size):
        query, total = queries[i], 0.0
        start = first_at_least(values, query, -radius)
        for half in range(2):
            stop = first_at_least(values, query, past_radius if half else 0.0)
            sign = -1.0 if half else 1.0
            while start < stop:
                level = _largest_level(start, stop)
                if level < LEAF_BITS:
                    end = min(stop, (start | ((1 << LEAF_BITS) - 1)) + 1)
                    for point in range(start, end):
                        height = horner(halves[half], 1 - abs(values[point] - query) / radius)
                        total += height * (weights[point] if weights.size else 1.0)
                    start = end
                    continue
                row = _row(start, level)
                depth, scale = 1 - abs(nodes[row, 0] - query) / radius, 1.0
                for k in range(terms):
                    work[k] = halves[half, k]
                for k in range(terms):  # Taylor coefficients at the node, by synthetic division
                    for j in range(terms - 2, k - 1, -1):
                        work[j] += depth * work[j + 1]
                    total += work[k] * scale * nodes[row, 2 + k]
                    scale *= sign * nodes[row, 1] * inverse
                start += 1 << level
        out[i] = total


class MomentTree:
    """A tree over sorted values, with `terms` moments in each node."""

    def __init__(self, values: Floats, weights: Floats, terms: int, workers: int | None) -> None:
        self.values, self.weights, self._workers = values, weights, workers
        self._nodes = nodes = np.zeros((2 * (values.size >> LEAF_BITS) + 1, 2 + terms))
        self._total = float(weights.sum() if weights.size else values.size)
        block_level = 18  # subtrees of this height are built apart, on threads

        def build(levels: range, first: int, last: int) -> None:
            for level in levels:
                _build_level(values, weights, nodes, level, first, last, np.empty(terms))

        height, block = values.size.bit_length(), 1 << block_level
        low_levels = range(LEAF_BITS, min(height, block_level + 1))
        run(
            lambda first: build(low_levels, first, min(first + block, values.size)),
            range(0, values.size, block),
            workers,
        )
        build(range(block_level + 1, height), 0, values.size)

    def gaussian_log_sums(self, queries: Floats, bandwidth: float) -> Floats:
        """The log of the sum of `weight * exp(-z ** 2 / 2)`."""
        data = self.values, self.weights, self._nodes, self._total, 1 / bandwidth
        return self._for_queries(queries, lambda part, out: _gaussian_log_sums(*data, part, out))

    def polynomial_sums(self, queries: Floats, radius: float, halves: Floats) -> Floats:
        """The sum of `weight * p(1 - distance / radius)` over the values within `radius`.

        The rows of `halves` are the coefficients of p for values below and above the query.
        """
        data = self.values, self.weights, self._nodes, radius, frozen(halves)
        return self._for_queries(
            queries, lambda part, out: _polynomial_sums(*data, part, out, np.empty(halves.shape[1]))
        )

    def _for_queries(self, queries: Floats, loop: Callable[[Floats, Floats], None]) -> Floats:
        order = np.argsort(queries)  # neighbours walk the same nodes, which then stay in cache
        ordered, sums = frozen(queries[order]), np.empty(queries.size)
        parts = chunks(queries.size, 1 << 11, 1 << 15)
        run(lambda part: loop(ordered[part], sums[part]), parts, self._workers)
        out = np.empty(queries.size)
        out[order] = sums
        return out
