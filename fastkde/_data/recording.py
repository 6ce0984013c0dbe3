"""How a column was recorded.

The model is a smooth density, seen through intervals, with counts that may scatter more than
chance, plus a few point masses. The estimate, the tests, the modes and the fits all start from it.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._column.contract import REPEATS_ALLOWANCE
from .._column.lattice import round_nodes
from .._column.nodes import NODE
from .._column.noise import OCTAVES, remove_noise
from .._column.plan import Request
from .._column.recording import ATOMS, BINS, VALUES, describe_nodes, room_for
from .._column.scatter import FEW_VALUES, WELL_REPEATED
from .._engine.compile import Bools, Interval, Records
from .._engine.locks import cached_property
from .summary import NO_NODES, Summary, thinned

#: With more distinct values, light neighbours are merged.
MOST_VALUES = 1 << 16


class Buckets(NamedTuple):
    """The bins as they are fitted, and the independent `rows` that they stand for.

    No mass lies outside `support`. The bins beyond each of the `limits` are one open-ended bucket.
    """

    bins: Summary
    rows: float
    support: Interval = (-math.inf, math.inf)
    #: How far the cdf may move, beyond chance, to smooth repeats.
    allowance: float = REPEATS_ALLOWANCE
    #: The far edges of the empty buckets next to the bins.
    empty: Interval = (math.inf, -math.inf)
    limits: Interval = (-math.inf, math.inf)
    #: Point masses that stand for "at most" or "at least" their value, with those words.
    surplus: tuple[tuple[float, str], ...] = ()

    def added_to(self, request: Request) -> Request:
        return request._replace(
            first_limit=self.limits[0],
            last_limit=self.limits[1],
            empty_from=self.empty[0],
            empty_to=self.empty[1],
            allowance=self.allowance,
        )


@dataclass(frozen=True)
class Recording:
    """`values` are those recorded, less `noise`; their rows are shared by `atoms` and `bins`.

    A bin that is `rounded` reaches over its rounding interval. The bins' squared weights are raised
    by the dispersion of their counts, so their effective size is the evidence that they hold.
    """

    values: Summary
    atoms: Summary
    bins: Summary
    rounded: Bools
    #: The finest step between values, and the one to which most rows were rounded.
    step: float | None = None
    resolution: float | None = None
    noise: float = 0.0
    heap_step: float | None = None
    #: Whether that step only calms uneven counts, with no sure heaps on it.
    pooled: bool = False
    #: The bins cut finely, if their source has done that.
    pieces: Summary | None = None
    #: Whether every value is a whole number.
    whole: bool = False
    #: For a histogram or censored rows.
    buckets: Buckets | None = None

    @property
    def plain(self) -> bool:
        """Whether every row is an independent, exact observation."""
        return self.bins is self.values

    @cached_property
    def effective_size(self) -> float:
        parts = [part for part in (self.bins, self.atoms) if part.size]
        return self.values.total_weight**2 / sum(float(part.squares.sum()) for part in parts)

    @property
    def closed_bins(self) -> Summary:
        """The bins less any open bucket, of whose shape nothing is known."""
        if self.buckets is None:
            return self.bins
        first, last = self.buckets.limits
        closed = (first <= self.bins.values) & (self.bins.values <= last)
        return self.bins.take(closed) if closed.sum() > 1 else self.bins

    @property
    def rows_in_bins(self) -> float:
        """Their effective number, with no discount for repeats."""
        return self.values.effective_size * self.bins.total_weight / self.values.total_weight

    @property
    def dispersion(self) -> float:
        """How many rows are worth one independent row."""
        return self.values.effective_size / self.effective_size


def has_few_values(values: Summary) -> bool:
    return values.size <= FEW_VALUES and not values.widest and values.counts.mean() >= WELL_REPEATED


def as_nodes(summary: Summary, out: Records | None = None) -> Records:
    out = np.empty(summary.size, NODE) if out is None else out[: summary.size]
    out.view(np.float64).reshape(-1, NODE.itemsize // 8).T[:] = summary.arrays()
    return out


def as_summary(nodes: Records) -> Summary:
    return Summary(*nodes.view(np.float64).reshape(-1, NODE.itemsize // 8).T.copy())


def without_noise(summary: Summary) -> tuple[Summary, float]:
    """The summary with noisy copies as ties, and the width of the noise."""
    nodes = as_nodes(summary)
    size, noise = remove_noise(nodes, np.empty(OCTAVES, np.int64), np.empty(2 * nodes.size + 1))
    return as_summary(nodes[:size]) if noise else summary, noise


def rounded_to(summary: Summary, anchor: float, step: float) -> Summary:
    """Every row rounded to `anchor + k * step`; one that lies midway goes half to each side."""
    rounded = np.empty(2 * summary.size, NODE)
    return as_summary(rounded[: round_nodes(as_nodes(summary), anchor, step, rounded)])


def describe(summary: Summary, find_atoms: bool = True) -> Recording:
    noise = 0.0
    if summary.size > MOST_VALUES:
        summary, noise = without_noise(summary)
        summary = thinned(summary, MOST_VALUES)
    room = room_for(summary.size)
    as_nodes(summary, room.nodes[VALUES])
    found = describe_nodes(summary.size, find_atoms, room)
    values = as_summary(room.nodes[VALUES, : found.values]) if found.noise else summary
    atoms = as_summary(room.nodes[ATOMS, : found.atoms]) if found.atoms else NO_NODES
    heaped = found.heap_step and (found.heap_share > 0.5 or not found.step)
    return Recording(
        values=values,
        atoms=atoms if found.bins else values,
        bins=values if found.plain else as_summary(room.nodes[BINS, : found.bins]),
        rounded=room.slots["rounded"][: found.bins].copy(),
        step=found.step or None,
        resolution=found.heap_step if heaped else found.step or None,
        noise=noise or found.noise,
        heap_step=found.heap_step or None,
        pooled=bool(found.heap_step) and not found.heap_share,
        whole=found.whole,
    )
