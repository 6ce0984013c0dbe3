"""A tree of cells, cut at the mean of each cell's widest column.

It is complete: node j has the children 2j and 2j + 1, from node 1. Its cells serve as strata for
a sample of all the rows, and show where a mixture gives the rows too little density.
"""

import math
from typing import NamedTuple

import numpy as np

from .compile import Floats, Ints, jit
from .elementary import fast_log
from .mixtures import Parts, invert_root

#: The rows whose spread chooses the cut of a cell.
PROBED = 64
#: Rows that go down the tree side by side, so that none waits for another.
DESCENDING = 256
#: In rows: how much of its parent's covariance is added to a cell's.
PARENT_ROWS = 0.1


class Tree(NamedTuple):
    """A row goes right at node j if column `axes[j]` is above `cuts[j]`."""

    axes: Ints
    cuts: Floats

    @property
    def leaves(self) -> int:
        return self.axes.size


@jit
def _grow(rows: Floats, tree: Tree, order: Ints, spans: Ints) -> None:
    spans[1, 0], spans[1, 1] = 0, order.size
    for node in range(1, tree.axes.size):
        start, stop, widest = spans[node, 0], spans[node, 1], -1.0
        probed = min(stop - start, PROBED)
        for a in range(rows.shape[1] if probed else 0):
            origin, total, square = rows[order[start], a], 0.0, 0.0
            for i in range(start, start + probed):
                offset = rows[order[i], a] - origin
                total += offset
                square += offset * offset
            if square - total * total / probed > widest:
                widest = square - total * total / probed
                tree.axes[node], tree.cuts[node] = a, origin + total / probed
        axis, cut, middle = tree.axes[node], tree.cuts[node], start
        for i in range(start, stop):  # with no branch, which would be mispredicted
            row = order[i]
            order[i], order[middle] = order[middle], row
            middle += rows[row, axis] <= cut
        spans[2 * node, 0], spans[2 * node, 1] = start, middle
        spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, stop


def grow_tree(rows: Floats, depth: int) -> tuple[Tree, Ints, Ints]:
    """Of rows in a random order. Node j holds `order[spans[j, 0] : spans[j, 1]]`."""
    tree = Tree(np.zeros(1 << depth, np.int32), np.zeros(1 << depth))
    order, spans = np.arange(len(rows), dtype=np.uint32), np.zeros((2 << depth, 2), np.int64)
    _grow(np.ascontiguousarray(rows), tree, order, spans)
    return tree, order, spans


@jit
def mark_leaves(rows: Floats, tree: Tree, depth: int, nodes: Ints, keys: Ints) -> None:
    """Shift each row's key down, and put the number of its leaf in the top bits."""
    for start in range(0, keys.size, DESCENDING):
        size, first = min(DESCENDING, keys.size - start), np.uint64(start)
        for i in range(size):
            nodes[i] = 1
        for _ in range(depth):
            for i in range(size):
                node = nodes[i]
                value = rows[first + np.uint64(i), np.uint32(tree.axes[node])]
                nodes[i] = node + node + np.uint64(not value <= tree.cuts[node])
        for i in range(size):
            at = first + np.uint64(i)
            keys[at] = nodes[i] << np.uint64(64 - depth) | keys[at] >> np.uint64(depth)


class Cells(NamedTuple):
    """The normal of each node's rows; and the gain, and its cause, of adding it to a mixture.

    `fits` are the mean log densities of the rows under their own normals, weights included.
    """

    order: Ints
    spans: Ints
    masses: Floats
    means: Floats
    covariances: Floats
    fits: Floats
    logs: Floats
    gains: Floats


def empty_cells(order: Ints, spans: Ints, dimensions: int) -> Cells:
    size = len(spans)
    masses, fits, logs, gains = np.zeros((4, size))
    shapes = np.zeros((size, dimensions)), np.zeros((size, dimensions, dimensions))
    return Cells(order, spans, masses, *shapes, fits, logs, gains)


def cells_of(rows: Floats, weights: Floats, order: Ints, spans: Ints) -> Cells:
    dimensions = rows.shape[1]
    cells = empty_cells(order, spans, dimensions)
    _fit_cells(rows, weights, cells, np.zeros((dimensions + 1, dimensions)))
    return cells


@jit
def _fit_cells(rows: Floats, weights: Floats, cells: Cells, inverse: Floats) -> None:
    dimensions, leaves = rows.shape[1], cells.masses.size // 2
    means, scatters, masses = cells.means, cells.covariances, cells.masses
    for node in range(leaves, 2 * leaves):
        members = cells.order[cells.spans[node, 0] : cells.spans[node, 1]]
        for row in members:
            masses[node] += weights[row]
            for a in range(dimensions):
                means[node, a] += weights[row] * rows[row, a]
        for a in range(dimensions):
            means[node, a] /= masses[node] + 1e-300
            for b in range(a + 1):
                entry = 0.0
                for row in members:
                    entry += (
                        weights[row]
                        * (rows[row, a] - means[node, a])
                        * (rows[row, b] - means[node, b])
                    )
                scatters[node, a, b] = entry
    for node in range(leaves - 1, 0, -1):
        left, right = 2 * node, 2 * node + 1
        masses[node] = masses[left] + masses[right]
        share = masses[right] / (masses[node] + 1e-300)
        for a in range(dimensions):
            gap = means[right, a] - means[left, a]
            means[node, a] = means[left, a] + share * gap
            for b in range(a + 1):
                between = masses[left] * share * gap * (means[right, b] - means[left, b])
                scatters[node, a, b] = scatters[left, a, b] + scatters[right, a, b] + between
    for node in range(1, 2 * leaves):
        pull = PARENT_ROWS * (node > 1)
        for a in range(dimensions):
            for b in range(a + 1):
                entry = scatters[node, a, b] + pull * scatters[node // 2, a, b]
                scatters[node, a, b] = scatters[node, b, a] = entry / (masses[node] + pull + 1e-300)
            scatters[node, a, a] += 1e-12 * scatters[1, a, a]
        entropy = 0.5 * dimensions * math.log(2 * math.pi * math.e)
        entropy -= invert_root(scatters[node], inverse, 1e-4)
        cells.fits[node] = fast_log(masses[node] / masses[1] + 1e-300) - entropy


@jit
def _fill_gains(cells: Cells, weights: Floats, logs: Floats, price: float) -> None:
    """If a cell's own normal is s nats above the mixture's `logs`, giving it weight gains about
    s - 1 + exp(-s) for each of its rows. No cell that is left with a gain lies within another.
    """
    leaves, dimensions = cells.masses.size // 2, cells.means.shape[1]
    for node in range(2 * leaves - 1, 0, -1):
        total, within = 0.0, 0.0
        if node < leaves:
            total = cells.logs[2 * node] + cells.logs[2 * node + 1]
            within = abs(cells.gains[2 * node]) + abs(cells.gains[2 * node + 1])
        else:
            for row in cells.order[cells.spans[node, 0] : cells.spans[node, 1]]:
                total += weights[row] * logs[row]
        mass, own = cells.masses[node], 0.0
        rows = min(mass, cells.spans[node, 1] - cells.spans[node, 0])
        excess = cells.fits[node] - total / (mass + 1e-300)
        if rows >= 2 * dimensions + 2 and excess > 0:
            own = rows * (excess - 1 + math.exp(-excess)) - price
        cells.logs[node] = total
        cells.gains[node] = own if own > within else -within  # negative if its children do better
    for node in range(2, 2 * leaves):  # `logs` now marks the nodes under a chosen one
        parent = node // 2
        covered = parent > 1 and (cells.gains[parent] > 0 or cells.logs[parent] > 0)
        cells.logs[node] = covered
        cells.gains[node] *= not covered


def births(
    cells: Cells, weights: Floats, logs: Floats, price: float, most: int, levels: Floats
) -> Parts:
    """New parts, on the cells where they would gain most, and more than this price in nats."""
    _fill_gains(cells, weights, logs, price)
    nodes = (cells.gains[2:] > 0).nonzero()[0] + 2
    nodes = nodes[np.argsort(-cells.gains[nodes], kind="stable")[:most]]
    shares, chances = cells.masses[nodes] / cells.masses[1], levels[None].repeat(nodes.size, axis=0)
    return Parts(shares, cells.means[nodes], cells.covariances[nodes], chances)
