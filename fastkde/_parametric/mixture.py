"""Gaussian mixtures in one or more dimensions."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, cast

import numpy as np

from .._bandwidth.matrices import subsample
from .._data.intake import as_matrix
from .._data.matrix import Matrix
from .._data.options import as_count, as_generator
from .._data.recording import FEW_VALUES, describe
from .._data.summary import Summary, join
from .._data.ungroup import ungroup
from .._density.model import MOST_DRAWS, shaped
from .._engine.compile import Floats
from .._engine.mixtures import Parts, log_densities, no_codes, prepared
from .._engine.search import guide_to, searched
from .._engine.threads import in_pieces
from .._pickling import Versioned
from .._types import ArrayLike, ByColumns, Counts, Data, NanPolicy, Scalar, Seed, Values
from .mixture_search import Likelihood, Search, parameter_count
from .points import few_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_COMPONENTS = 100
#: BIC picks among at most this many, and stops after this many that do not help.
MOST_TRIED, PATIENCE = 20, 2
#: In several dimensions the search runs on this many rows, and is finished on all.
SEARCH_ROWS = 10_000
#: With fewer rows for each parameter of one normal, components that share a shape are tried too.
FEW_ROWS = 3


class GaussianMixture(Versioned):
    """The result of `fit_mixture`. Components are ordered by their means along the first axis.

    Attributes
    ----------
    weights : array of shape (k,)
        The share of each component.
    means : array of shape (k,) or (k, d)
        Their means.
    covariances : array of shape (k,) or (k, d, d)
        Their covariances.
    loglik, bic : float
        The log-likelihood, and the criterion by which k is chosen.
    """

    def __init__(self, data: Matrix, components: Parts, loglik: float, one_shape: bool) -> None:
        self._free = parameter_count(components.weights.size, data.dimensions, one_shape)
        self._data, self._components = data, components.take(np.argsort(components.means[:, 0]))
        self._factors = np.linalg.cholesky(self._components.covariances)
        self._loglik = loglik - data.effective_size * float(np.log(data.space.scales).sum())

    @property
    def weights(self) -> Floats:
        """The share of each component."""
        return self._components.weights.copy()

    @property
    def means(self) -> Values:
        """The mean of each component."""
        return self._data.space.outward(self._components.means.copy())

    @property
    def covariances(self) -> Floats:
        """The covariance of each component."""
        with np.errstate(over="ignore"):
            matrices = (
                self._components.covariances
                * self._data.space.scales
                * self._data.space.scales[:, None]
            )
        return matrices if self._data.dimensions > 1 else matrices[:, 0, 0]

    @property
    def loglik(self) -> float:
        """The log-likelihood of the data."""
        return self._loglik

    @property
    def bic(self) -> float:
        """The Bayesian information criterion; lower is better."""
        return self._free * math.log(self._data.effective_size) - 2 * self._loglik

    def __repr__(self) -> str:
        with np.printoptions(precision=3):
            return f"GaussianMixture(weights={self.weights}, means={self.means})".replace("\n", "")

    def _logs(self, parts: Parts, rows: Floats) -> Floats:
        logs = log_densities(prepared(parts), rows.T.clip(-1e100, 1e100), no_codes(len(rows)))
        return np.where(np.isnan(rows).any(axis=1), np.nan, logs)

    def _component_logs(self, rows: Floats) -> Floats:
        """The log of each component's weighted density, with shape (k, m)."""
        each = (self._components.take(np.s_[k : k + 1]) for k in range(len(self._factors)))
        return np.array([self._logs(component, rows) for component in each])

    def logpdf(self, x: Scalar | ArrayLike) -> ByColumns:
        """The log density.

        Parameters
        ----------
        x : value, or array-like of shape (m,) or (m, d)
            The points.

        Returns
        -------
        float or array
            The log density at each point.
        """

        def evaluate(piece: Floats) -> Floats:
            return self._logs(self._components, piece) - self._data.space.log_volume

        rows, shape = self._data.space.inward_rows(x, "x")
        return shaped(in_pieces(evaluate, rows, self._data.workers, 1 << 15), shape)

    def pdf(self, x: Scalar | ArrayLike) -> ByColumns:
        """The density.

        Parameters
        ----------
        x : value, or array-like of shape (m,) or (m, d)
            The points.

        Returns
        -------
        float or array
            The density at each point.
        """
        with np.errstate(over="ignore"):
            return np.exp(self.logpdf(x))

    def responsibilities(self, x: Scalar | ArrayLike) -> Floats:
        """The chance that each point came from each component.

        Parameters
        ----------
        x : value, or array-like of shape (m,) or (m, d)
            The points.

        Returns
        -------
        array of shape (k,) or (m, k)
            Each row sums to 1.
        """

        def evaluate(piece: Floats) -> Floats:
            logs = self._component_logs(piece)
            shares = np.exp(logs - logs.max(axis=0))
            return (shares / shares.sum(axis=0)).T

        rows, shape = self._data.space.inward_rows(x, "x")
        shares = in_pieces(evaluate, rows, self._data.workers, 1 << 15)
        return shares.reshape(*shape, len(self._factors))

    def sample(self, size: int = 1, *, rng: Seed = None) -> Values:
        """Draw from the fit.

        Parameters
        ----------
        size : int
            The number of draws.
        rng : int or numpy.random.Generator, optional
            A seed, for the same draws every time.

        Returns
        -------
        array of shape (size,) or (size, d)
            The draws.
        """
        rng, dimensions = as_generator(rng), self._data.dimensions
        draws = np.empty((as_count(size, "size", 0, MOST_DRAWS // dimensions), dimensions))
        guide = guide_to(self.weights.cumsum(), 1024)
        for piece in np.split(draws, range(0, size, 1 + (1 << 16) // dimensions**2))[1:]:
            chosen = searched(guide, rng.random(len(piece)) * guide.ordered[-1])
            noise = rng.standard_normal(piece.shape)
            np.einsum("nab,nb->na", self._factors.take(chosen, axis=0), noise, out=piece)
            piece += self._components.means.take(chosen, axis=0)
        return self._data.space.outward(draws)

    def plot(self, ax: Axes | None = None, *, histogram: bool = True) -> Axes:
        """Draw the density and its components; in two dimensions, their ellipses over the rows.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default the current axes.
        histogram : bool
            Draw a histogram of the data behind.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from .._plots.fits import draw_mixture

        return draw_mixture(self._data, self._components, self._component_logs, ax, histogram)


def fit_mixture(
    data: Data,
    *,
    components: int | None = None,
    weights: ArrayLike | None = None,
    counts: Counts = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> GaussianMixture:
    """Fit a Gaussian mixture with full covariances. The result is the same every time.

    Parameters
    ----------
    data : array-like of shape (n,) or (n, d)
        The rows.
    components : int, optional
        By default the number, up to 20, with the lowest BIC. With few rows in many columns, BIC may
        also choose covariances that differ only in size.
    weights, counts, nan_policy, workers
        As for `KDE`.

    Returns
    -------
    GaussianMixture
        The fit.

    References
    ----------
    .. [1] Dempster, Laird and Rubin (1977), Maximum likelihood from incomplete data via the EM
       algorithm, JRSS B 39.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> mixture = fit_mixture(np.r_[rng.normal(0, 1, 750), rng.normal(9, 2, 250)])
    >>> mixture.weights.round(2), mixture.responsibilities([0.0, 9.0]).argmax(axis=1)
    (array([0.75, 0.25]), array([0, 1]))
    """
    count = None if components is None else as_count(components, "components", 1, MOST_COMPONENTS)
    matrix = as_matrix(data, weights, nan_policy, workers, copy=True, counts=counts)
    search, rows, row_weights = _on_a_line(matrix) if matrix.dimensions == 1 else _in_space(matrix)
    bic, found = _choose(search, count)
    one_shape = False
    few = search.size < FEW_ROWS * parameter_count(1, search.dimensions, False)
    if count is None and few and search.dimensions > 2:
        rival_bic, rival = _choose(search.with_one_shape(), None)
        if one_shape := rival_bic < bic and rival.weights.size > 1:
            found = rival
    everything = Likelihood(rows, row_weights, search.prior.floors, matrix.workers)
    loglik = everything.of(found)
    for _ in range(
        30 if matrix.size > SEARCH_ROWS and matrix.dimensions > 1 and not one_shape else 0
    ):
        everything.step(found)
        before, loglik = loglik, everything.of(found)
        if loglik - before < 1e-6 * matrix.size:
            break
    return GaussianMixture(matrix, found, loglik, one_shape)


def _choose(search: Search, count: int | None) -> tuple[float, Parts]:
    if count is not None and count > search.count:
        raise ValueError(f"data has too few distinct values for components={count}; pass fewer")
    size, found, best, least = 0, None, None, math.inf
    while size < min(count or MOST_TRIED, search.count):
        # Growing one at a time finds better optima, but costs too much for many components.
        size = (
            size + 1
            if count is None or count <= 10 or not size
            else min(math.ceil(1.3 * size), count)
        )
        score, found = search.best(size, found)
        bic = (
            parameter_count(size, search.dimensions, search.one_shape) * math.log(search.size)
            - 2 * score
        )
        if best is None or bic < least or count is not None:
            best, least = found, bic
        elif size >= best.weights.size + PATIENCE:
            break
    return least, cast(Parts, best)


def _least_variance(summary: Summary, step: float | None) -> float:
    """What keeps a component from collapsing on a tie: a share of the step, or of a tight run."""
    run = max(summary.size // 20, 1)
    return max(
        (step or 0) ** 2 / 6,
        (1e-3 * float((summary.values[run:] - summary.values[:-run]).min())) ** 2,
    )


def _on_a_line(matrix: Matrix) -> tuple[Search, Floats, Floats]:
    sample = matrix.column(0)
    sample.require_spread("no mixture can be fitted", "pass values that vary")
    summary = sample.summary
    rounding = sample.recording
    # Spreading a coarse step hides its comb; a fine one is better left exact.
    coarse = rounding.resolution is not None and summary.size < 50
    points = few_points(join(ungroup(rounding), rounding.atoms) if coarse else summary, width=0.06)
    floors = np.array([_least_variance(summary, rounding.resolution)])
    weights = points.shares * _safe_size(summary.weights, summary.squares) / rounding.dispersion
    search = Search(points.values[:, None], weights, floors)
    return (
        search,
        summary.values[:, None],
        summary.weights * (summary.effective_size / summary.total_weight),
    )


def _in_space(matrix: Matrix) -> tuple[Search, Floats, Floats]:
    matrix.require_full_rank("fit fewer columns")
    rows, weights = subsample(matrix, SEARCH_ROWS)
    summaries = [
        matrix.with_rows(rows, weights).column(axis).summary for axis in range(matrix.dimensions)
    ]
    steps = np.array([describe(summary).resolution or 0 for summary in summaries])
    # On a coarse step a thinner component could gain by lying along one line of the lattice.
    coarse = np.array([summary.size <= FEW_VALUES for summary in summaries])
    pairs = zip(summaries, steps / np.where(coarse, 1, 1.5), strict=True)
    floors = np.array([_least_variance(s, step) if s.size > 1 else 1e-12 for s, step in pairs])
    # Against rounding error, when the rows of a component lie in a plane.
    floors = np.maximum(floors, 1e-13 * np.diag(matrix.covariance) * (floors > 0))
    scaled = weights / weights.sum() * _safe_size(weights, weights**2)
    search = Search(rows, scaled, floors)
    everything = matrix.weights if matrix.weights.size else np.ones(matrix.size)
    return search, matrix.rows, everything * (matrix.effective_size / matrix.total_weight)


def _safe_size(weights: Floats, squares: Floats) -> float:
    """An effective size at which no heavy row passes for several, and so for a component.

    Kish's size is the total over the typical weight. Here that is weighted by the squares.
    """
    return float(weights.sum() * squares.sum() / (squares * (squares / weights)).sum())
