"""Local maxima and minima of any curve."""

from __future__ import annotations

import itertools
import math
import operator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .._data.containers import as_column
from .._data.options import as_count, as_real, check_choice, check_flag, counted
from .._data.units import PLAIN
from .._engine.compile import Floats, Ints
from .._types import ArrayLike, Value


@dataclass(frozen=True, slots=True)
class Extremum:
    """A local maximum or minimum of a curve.

    Attributes
    ----------
    index : int
        Its position; on a plateau, that of the middle point.
    location : value
        The x there.
    value : float
        The y there.
    prominence : float
        How far it stands out of the surrounding curve.
    kind : {"max", "min"}
        Which it is.
    """

    index: int
    location: Value
    value: float
    prominence: float
    kind: Literal["max", "min"]


def maxima(y: Floats, floor: float | None) -> tuple[Ints, Floats]:
    """The indices and prominences of the maxima; with a `floor` beyond them, ends count too."""
    from scipy.signal import find_peaks

    padded = y if floor is None else np.concatenate([[floor], y, [floor]])
    indices, properties = find_peaks(padded, prominence=0)
    return indices - (floor is not None), properties["prominences"]


def as_curve(y: ArrayLike) -> Floats:
    curve = PLAIN.inward(y, "y")
    if curve.ndim != 1 or curve.size == 0:
        raise ValueError(f"y has shape {curve.shape}; pass one curve of at least one point")
    if bad := int(np.count_nonzero(~np.isfinite(curve))):
        found = counted(bad, "NaN, missing or infinite value")
        raise ValueError(f"y holds {found}; remove or fill them first")
    return curve


def find_extrema(
    y: ArrayLike,
    x: ArrayLike | None = None,
    *,
    kind: Literal["max", "min", "both"] = "max",
    height: float | None = None,
    prominence: float = 0.0,
    largest: int | None = None,
    ends: bool = False,
) -> tuple[Extremum, ...]:
    """Find the local extrema of a curve, from left to right.

    Parameters
    ----------
    y : array-like of shape (n,)
        The curve.
    x : array-like of shape (n,), optional
        The location of each point; by default its index.
    kind : {"max", "min", "both"}
        Which extrema to find.
    height : float, optional
        Keep extrema whose value is at least this.
    prominence : float
        Keep those that stand at least this far out of the surrounding curve.
    largest : int, optional
        Keep this many of each kind: the highest maxima and the lowest minima.
    ends : bool
        Count an end of the curve when it is higher (or lower) than its neighbour. This suits
        a curve that stops at a real edge, not one that was merely cut off.

    Returns
    -------
    tuple of Extremum
        From left to right.

    Examples
    --------
    >>> [found.index for found in find_extrema([3, 0, 2, 2, 2, 1, 5, 0])]
    [3, 6]
    >>> [found.index for found in find_extrema([3, 0, 2, 2, 2, 1, 5, 0], ends=True, largest=2)]
    [0, 6]
    """
    check_choice(kind, "kind", ("max", "min", "both"))
    check_flag(ends, "ends")
    least = -math.inf if height is None else as_real(height, "height")
    prominence = as_real(prominence, "prominence", 0)
    count = None if largest is None else as_count(largest, "largest", 1)
    curve = as_curve(y)
    places = None if x is None else as_column(x, "x").array
    if places is not None and places.shape != curve.shape:
        raise ValueError(f"x has shape {places.shape}, but y has {curve.shape}; make them equal")

    found: list[Extremum] = []
    signs: dict[Literal["max", "min"], int] = {"max": 1, "min": -1}
    for name, sign in signs.items():
        if kind in (name, "both"):
            signed = curve if sign > 0 else -curve
            indices, heights = maxima(signed, signed.min() if ends else None)
            kept = ((heights >= prominence) & (curve[indices] >= least)).nonzero()[0]
            if count is not None:
                kept = np.sort(kept[np.argsort(-signed[indices[kept]], kind="stable")[:count]])
            at = indices[kept]
            where = at if places is None else places[at]
            fields = (
                part if part.dtype.kind in "mM" else part.tolist()
                for part in (at, where, curve[at], heights[kept])
            )
            found += map(Extremum, *fields, itertools.repeat(name))
    return tuple(sorted(found, key=operator.attrgetter("index")) if kind == "both" else found)
