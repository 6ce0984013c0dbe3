"""Solves a banded, positive definite system in steps short enough for Ctrl-C, as LAPACK cannot."""

from .compile import Floats, jit
from .threads import chunks


@jit
def _eliminate(bands: Floats, values: Floats, start: int, stop: int) -> None:
    for column in range(start, stop):
        own, reach = bands[column], min(bands.shape[1], values.size - column)
        for step in range(1, reach):
            factor, later, rest = own[step] / own[0], bands[column + step], own[step:reach]
            values[column + step] -= factor * values[column]
            for k in range(rest.size):
                later[k] -= factor * rest[k]


@jit
def _substitute(bands: Floats, values: Floats, start: int, stop: int) -> None:
    for column in range(stop - 1, start - 1, -1):
        total, later = values[column], values[column:]
        for step in range(1, min(bands.shape[1], later.size)):
            total -= bands[column, step] * later[step]
        values[column] = total / bands[column, 0]


def solve_banded(bands: Floats, values: Floats) -> Floats:
    """`bands[j, k]` is the entry k below the diagonal in column j. Both arrays are overwritten."""
    size = 1 + (1 << 25) // bands.shape[1] ** 2
    parts = chunks(values.size, size, 2 * size)
    for part in parts:
        _eliminate(bands, values, part.start, part.stop)
    for part in parts[::-1]:
        _substitute(bands, values, part.start, part.stop)
    return values
