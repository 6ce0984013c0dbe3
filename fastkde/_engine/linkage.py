"""The runt statistic: the largest smaller branch of the single-linkage tree."""

import numpy as np

from .compile import Floats, Ints, jit


@jit
def _runt_of_gaps(gaps: Floats, stack: Ints) -> int:
    # A gap joins the rows back to the last wider gap with those on to the next wider one.
    size, runt = 0, 1
    for i in range(gaps.size + 1):
        while size > 0 and (i == gaps.size or gaps[stack[size - 1]] <= gaps[i]):
            size -= 1
            before = stack[size - 1] if size else -1
            runt = max(runt, min(stack[size] - before, i - stack[size]))
        stack[size] = i
        size += 1
    return runt


def runt_on_line(ordered: Floats) -> int:
    return _runt_of_gaps(np.diff(ordered), np.empty(ordered.size, np.int64))


@jit
def _joining_distances(columns: Floats, nearest: Floats, squares: Floats) -> None:
    """Prim's algorithm, which leaves the rows in the order of joining, with `nearest` to match."""
    size = nearest.size
    for joined in range(size - 1, 0, -1):  # the tree grows from the last row backward
        for i in range(joined):
            squares[i] = 0.0
        for axis in range(columns.shape[0]):
            for i in range(joined):
                squares[i] += (columns[axis, i] - columns[axis, joined]) ** 2
        closest, least = 0, np.inf
        for i in range(joined):
            nearest[i] = squares[i] if squares[i] < nearest[i] else nearest[i]
        for i in range(joined):
            if nearest[i] < least:
                closest, least = i, nearest[i]
        nearest[closest], nearest[joined - 1] = nearest[joined - 1], least
        for axis in range(columns.shape[0]):
            kept = columns[axis, closest]
            columns[axis, closest], columns[axis, joined - 1] = columns[axis, joined - 1], kept


def runt_in_space(rows: Floats) -> int:
    """Prim's order keeps every cluster together, so its joining distances act as gaps."""
    nearest = np.full(len(rows), np.inf)
    _joining_distances(rows.T.copy(), nearest, np.empty(len(rows)))
    return _runt_of_gaps(nearest[:-1], np.empty(len(rows), np.int64))
