"""Counts the points of a plane that lie at or below each query on both axes."""

import numpy as np

from .compile import Floats, Ints, jit


@jit
def _sweep(ranks: Ints, stops: Ints, heights: Ints, tree: Ints, out: Floats) -> None:
    """Add the points from left to right to a tree of partial counts (Fenwick, 1994)."""
    added = 0
    for query in range(stops.size):
        while added < stops[query]:
            node, added = ranks[added] + 1, added + 1
            while node < tree.size:
                tree[node] += 1
                node += node & -node
        node, count = heights[query], 0
        while node:
            count += tree[node]
            node &= node - 1
        out[query] = count


def count_below(points: Floats, queries: Floats) -> Floats:
    across = np.argsort(points[:, 0])
    x, y = points[across].T
    upward, order = np.argsort(y), np.argsort(queries[:, 0])
    ranks, counts = np.empty(len(y), np.int64), np.empty(len(queries))
    ranks[upward] = np.arange(len(y))
    stops = x.searchsorted(queries[order, 0], "right")
    heights = y[upward].searchsorted(queries[order, 1], "right")
    _sweep(ranks, stops, heights, np.zeros(len(y) + 1, np.int32), counts)
    return counts[np.argsort(order)]
