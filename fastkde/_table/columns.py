"""What a joint estimate knows of each column alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._density.axis import Axis
from .._density.line_model import Fit
from .._density.recorded import Recorded
from .._engine.compile import Bools, Floats, Ints
from .scales import SPIKE_REACH, Scale, Scores, log_normal

#: In sds of its spike: a recorded value this near a point mass is that value, but for noise.
SAME_VALUE = 0.01


@dataclass(frozen=True)
class Numeric:
    """A column with a smooth part. `spread` is its robust sd, in the units of a bandwidth."""

    axis: Axis
    fit: Fit
    own: Scale
    scores: Scores
    spread: float
    recorded: Recorded
    discrete: bool

    def on_atom(self, x: Floats, reach: float = SPIKE_REACH) -> Bools:
        """Within so many sds of a spike."""
        near = abs(x[:, None] - self.fit.density.jumps) < reach * self.fit.spike_width
        return np.asarray(near.any(axis=1))


@dataclass(frozen=True)
class Levels:
    """A category, a flag or a constant: a few `values`, with no order that matters.

    Numbers get spikes of sd `width`, with a faint tail of this `spread`; text has no width. Each
    leaves a chance of `rare` for values that the data do not have.
    """

    axis: Axis
    values: Floats
    shares: Floats
    rare: float
    width: float | None
    spread: float

    def codes(self, x: Floats) -> Ints:
        """The nearest level; -1 for unseen text."""
        nearest = (self.values[1:] / 2 + self.values[:-1] / 2).searchsorted(x)
        return nearest if self.width else np.where(self.values[nearest] == x, nearest, -1)

    def log_factors(self, x: Floats) -> Floats:
        """What multiplies the chance of each value's level."""
        codes = self.codes(x)
        if self.width is None:
            return np.where(codes < 0, math.log(self.rare), 0.0)
        offsets = (x - self.values[codes]).clip(-1e90 * self.width, 1e90 * self.width)
        spike = math.log((1 - self.rare) / self.width) + log_normal(offsets / self.width)
        tail = math.log(self.rare / 2 / self.spread) - 3 * np.log(
            np.hypot(1, offsets / self.spread)
        )
        return np.logaddexp(spike, tail)


Column = Numeric | Levels


class Layout:
    """Which columns are coordinates of the normals, and where each category's levels start."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = tuple(columns)
        self.numeric = {i: c for i, c in enumerate(columns) if isinstance(c, Numeric)}
        self.levels = {i: c for i, c in enumerate(columns) if isinstance(c, Levels)}
        ends = np.cumsum([0, *(column.values.size for column in self.levels.values())]).tolist()
        self.spans = dict(zip(self.levels, map(slice, ends, ends[1:]), strict=True))
        #: The place after all levels, where every part has a chance of 1.
        self.unseen: int = ends[-1]
        self.starts = np.array(ends)

    def codes(self, x: Floats) -> Ints:
        codes = np.empty((len(self.levels), len(x)), np.int32)
        for row, (i, column) in zip(codes, self.levels.items(), strict=True):
            own = column.codes(x[:, i])
            row[:] = np.where((own < 0) | np.isnan(x[:, i]), self.unseen, own + self.spans[i].start)
        return codes

    @property
    def shares(self) -> Floats:
        return np.concatenate([np.empty(0), *(column.shares for column in self.levels.values())])
