"""A fitted density with its choices, in one dimension or several, and the results that it gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._data.space import Space
from .._engine.compile import ABSENT, Floats, Interval
from .._types import ByColumns, Value
from .axis import Axis
from .kernels import Kernel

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


def require_sum_for(method: str) -> None:
    """For a model that is no plain kernel sum."""
    if method == "fft":
        raise ValueError(
            'method="fft" needs a plain kernel sum, which an automatic or adaptive estimate, '
            "or one with atoms, is not; pass a number or a selector as bandwidth"
        )


class Model(ABC):
    """Points are internal rows of shape (m, d), and densities are per internal unit."""

    space: Space
    axes: tuple[Axis, ...]
    kernel: Kernel
    #: The kernel's sd along each axis, and its correlations, in transformed units.
    bandwidths: Floats
    covariance: Floats
    #: The number of rows.
    count: int
    workers: int | None
    #: How many points are best evaluated at once.
    piece: int
    #: Whether a row that lacks some cells has the density of the others.
    takes_gaps = False
    adaptive = False
    discrete = False

    @property
    def atoms(self) -> tuple[Atom, ...]:
        """The point masses, in the user's units."""
        return ()

    @property
    def resolution(self) -> Value | None:
        """The rounding step, in the user's units."""
        return None

    @property
    def surplus(self) -> dict[float, str]:
        """The internal point masses that mean "at least" or "at most", with those words."""
        return {}

    @property
    def members(self) -> dict[str, float]:
        """The weight of each kind of member, if this is a stack."""
        return {}

    @abstractmethod
    def logpdf(self, x: Floats) -> Floats: ...

    def logpdf_with_gaps(self, x: Floats) -> Floats:
        """For a model that `takes_gaps`."""
        raise NotImplementedError

    def pdf(self, x: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(self.logpdf(x))

    @abstractmethod
    def cdf(self, x: Floats) -> Floats:
        """Unlike the other methods, this takes infinite coordinates."""

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> Floats: ...

    def draw_recorded(self, size: int, rng: np.random.Generator) -> Floats:
        """Draws that are rounded as the data were, and lie within their range."""
        return self.draw(size, rng)

    @abstractmethod
    def extent(self, axis: int) -> Interval:
        """An interval that holds all but a negligible part of the mass."""

    @abstractmethod
    def default_grid(self, method: str = "auto") -> tuple[list[Floats], Floats]: ...

    @abstractmethod
    def on_grid(self, axes: list[Floats], method: str = "auto") -> Floats: ...

    @abstractmethod
    def peaks(self) -> tuple[Floats, Floats, Floats]:
        """The locations, heights and prominences of the local maxima."""

    @abstractmethod
    def level(self, mass: float) -> float: ...

    @abstractmethod
    def error_bound(self) -> float | None: ...


class TableModel(Model):
    """A model of two columns or more."""

    #: The finest detail along each axis, in transformed units.
    details: Floats
    #: Climbs to peaks start from at most this many points.
    most_climbs = 512

    @property
    @abstractmethod
    def rows(self) -> Floats:
        """The rows, or some that stand for them."""

    def on_cells(self, axes: list[Floats]) -> Floats:
        """For a picture: as `on_grid`, with no detail thin enough to fall between points."""
        return self.on_grid(axes)

    def spike_points(self, axis: int) -> Floats:
        """Points that a grid needs along one axis, to resolve its point masses."""
        return ABSENT

    @abstractmethod
    def even_draws(self, bits: int) -> Floats:
        """2 ** bits draws that cover the density more evenly than random ones, and never vary."""

    @abstractmethod
    def logpdf_and_slopes(self, x: Floats) -> tuple[Floats, Floats]: ...

    def gradient(self, x: Floats) -> Floats:
        logs, log_slopes = self.logpdf_and_slopes(x)
        with np.errstate(over="ignore"):
            return np.exp(logs)[:, None] * log_slopes

    @abstractmethod
    def marginal(self, kept: list[int]) -> Model: ...

    @abstractmethod
    def conditional(self, values: dict[int, float]) -> Model: ...
