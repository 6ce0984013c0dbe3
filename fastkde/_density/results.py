"""The forms in which results are handed back."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from .._engine.compile import Floats

#: 8 GB of draws.
MOST_DRAWS = 1_000_000_000


@dataclass(frozen=True)
class Peak:
    """A local maximum; `prominence` is its height above the highest pass to a higher one."""

    location: Any
    density: float
    prominence: float


class Atom(NamedTuple):
    """A value that holds `share` of the mass."""

    value: Any
    share: float


def shaped(values: Floats, shape: tuple[int, ...]) -> Any:
    return values.reshape(shape) if shape else float(values[0])
