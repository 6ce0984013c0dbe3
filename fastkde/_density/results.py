"""The forms in which results are handed back."""

from dataclasses import dataclass
from typing import NamedTuple

from .._engine.compile import Floats
from .._types import ByColumns, Value

#: 8 GB of draws.
MOST_DRAWS = 1_000_000_000


@dataclass(frozen=True)
class Peak:
    """A local maximum of an estimate.

    Attributes
    ----------
    location : value, or array of shape (d,)
        Where it is.
    density : float
        Its height.
    prominence : float
        Its height above the highest pass that leads to a higher peak.
    """

    location: ByColumns
    density: float
    prominence: float


class Atom(NamedTuple):
    """A point mass.

    Attributes
    ----------
    value : value
        Where it is.
    share : float
        The share of the mass that it holds.
    """

    value: Value
    share: float


def shaped(values: Floats, shape: tuple[int, ...]) -> ByColumns:
    return values.reshape(shape) if shape else float(values[0])
