"""One normal distribution, fitted plainly or with a conjugate prior."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special, stats

from .._data.intake import as_matrix
from .._data.matrix import Matrix
from .._data.options import as_count, as_generator, as_real, check_covariance
from .._data.units import PLAIN, TimeUnits
from .._density.model import MOST_DRAWS, shaped
from .._density.transforms import Real
from .._engine.compile import Floats
from .._engine.row_scan import whitened
from .._engine.threads import in_pieces
from .._pickling import Versioned
from .._types import ArrayLike, ByColumns, Counts, Data, NanPolicy, Scalar, Seed, Values
from .likelihood import Frozen


@dataclass(frozen=True)
class GaussianPrior:
    """A conjugate prior, or posterior, for a normal distribution.

    Parameters
    ----------
    mean : number or array of shape (d,)
        The guess of the mean.
    covariance : number, array of shape (d,), or (d, d)
        The data's covariance: known if `dof` is None, and otherwise a guess worth `dof` rows.
    strength : float
        How many rows the guess of the mean is worth.
    dof : float, optional
        Above d - 1. The covariance is then inverse-Wishart with scale `dof * covariance`.
    mean_covariance : like `covariance`, optional
        For a known covariance, the uncertainty of the mean, in place of `covariance / strength`.

    Examples
    --------
    >>> prior = GaussianPrior(mean=0, covariance=1, strength=3)
    >>> fit_gaussian([4.0], prior=prior).mean
    1.0
    """

    mean: ByColumns
    covariance: ByColumns
    strength: float = 1.0
    dof: float | None = None
    mean_covariance: ByColumns = None


class Gaussian(Versioned):
    """The result of `fit_gaussian`. With a prior, its density is the posterior predictive.

    Attributes
    ----------
    mean : number, or array of shape (d,)
        The estimate, or the posterior mean.
    covariance : number, or array of shape (d, d)
        The same for the covariance.
    posterior : GaussianPrior or None
        The updated prior.
    distribution : frozen scipy.stats distribution
        The density.
    """

    def __init__(
        self, data: Matrix, belief: GaussianPrior, spread: Floats, dof: float | None
    ) -> None:
        self._space, self._workers = data.space, data.workers
        self._belief, self._spread, self._dof = belief, spread, dof
        self._sds = np.sqrt(np.diag(spread))

    def _matrix(self, matrix: Floats) -> ByColumns:
        with np.errstate(over="ignore"):
            matrix = matrix * self._space.scales * self._space.scales[:, None]
        return matrix if matrix.size > 1 else float(matrix[0, 0])

    @property
    def mean(self) -> ByColumns:
        """The estimate of the mean."""
        return self._space.outward(self._belief.mean.copy())

    @property
    def covariance(self) -> ByColumns:
        """The estimate of the covariance."""
        return self._matrix(self._belief.covariance)

    @property
    def posterior(self) -> GaussianPrior | None:
        """The updated prior, which can be the prior of a later fit; None without a prior."""
        belief = self._belief
        if not belief.strength:
            return None
        uncertainty = (
            None if belief.mean_covariance is None else self._matrix(belief.mean_covariance)
        )
        return replace(
            belief, mean=self.mean, covariance=self.covariance, mean_covariance=uncertainty
        )

    def _frozen(self, mean: Real, spread: Real) -> Frozen:
        if np.ndim(mean) == 0:
            return (
                stats.norm(mean, spread**0.5)
                if self._dof is None
                else stats.t(self._dof, mean, spread**0.5)
            )
        return (
            stats.multivariate_normal(mean, spread)
            if self._dof is None
            else stats.multivariate_t(mean, spread, self._dof)
        )

    @property
    def distribution(self) -> Frozen:
        """The density as a frozen SciPy distribution: normal, or t for an unknown covariance."""
        if any(isinstance(units, TimeUnits) for units in self._space.units):
            raise TypeError("SciPy's distributions take no times; use pdf and sample instead")
        return self._frozen(self.mean, self._matrix(self._spread))

    @property
    def _standard(self) -> Frozen:
        """The same in units of its sds, since SciPy takes unlike scales for a singular matrix."""
        return self._frozen(0 * self._sds, self._spread / self._sds / self._sds[:, None])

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
        rows, shape = self._space.inward_rows(x, "x")
        dimensions, dof = self._sds.size, self._dof
        factor = np.linalg.cholesky(self._spread / self._sds / self._sds[:, None])
        whitener = np.linalg.inv(factor).T / self._sds[:, None]
        log_scale = np.log(np.diag(factor) * self._sds).sum() + self._space.log_volume

        def evaluate(piece: Floats) -> Floats:
            white = whitened(piece, self._belief.mean, whitener, 1)
            squares = np.einsum("nd,nd->n", white, white)
            if dof is None:
                return -0.5 * squares - (log_scale + dimensions / 2 * math.log(2 * math.pi))
            gain = special.gammaln(dimensions / 2) - special.betaln(dof / 2, dimensions / 2)
            constant = gain - dimensions / 2 * math.log(dof * math.pi)
            return constant - log_scale - (dof + dimensions) / 2 * np.log1p(squares / dof)

        return shaped(in_pieces(evaluate, rows, self._workers), shape)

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
        return np.exp(self.logpdf(x))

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
        size, dimensions = as_count(size, "size", 0, MOST_DRAWS // self._sds.size), self._sds.size
        draws = (
            np.reshape(self._standard.rvs(size, as_generator(rng)), (size, dimensions)) * self._sds
            + self._belief.mean
        )
        return self._space.outward(draws)

    def __repr__(self) -> str:
        with np.printoptions(precision=4):
            return f"Gaussian(mean={self.mean}, covariance={self.covariance})".replace("\n", "")


def fit_gaussian(
    data: Data,
    *,
    ddof: Literal[0, 1] = 0,
    prior: GaussianPrior | None = None,
    weights: ArrayLike | None = None,
    counts: Counts = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> Gaussian:
    """Fit one normal distribution.

    Parameters
    ----------
    data : array-like of shape (n,) or (n, d)
        The rows.
    ddof : {0, 1}
        0 gives the maximum-likelihood covariance, and 1 the unbiased one.
    prior : GaussianPrior, optional
        With one, the density is the posterior predictive, which is proper even from one row.
    weights, counts, nan_policy, workers
        As for `KDE`. Against a prior, weighted rows count as their effective number.

    Returns
    -------
    Gaussian
        The fit.

    Examples
    --------
    >>> fit_gaussian([1.0, 2.0, 6.0], ddof=1)
    Gaussian(mean=3.0, covariance=7.0)
    >>> fit_gaussian([4.0], prior=GaussianPrior(mean=0, covariance=1)).mean
    2.0
    """
    as_count(ddof, "ddof", 0, 1)
    matrix = as_matrix(data, weights, nan_policy, workers, counts=counts)
    (mean, scatter), size = matrix.moments, matrix.effective_size
    if prior is None:
        matrix.require_full_rank("pass a prior")
        covariance = matrix.covariance if ddof else scatter
        return Gaussian(matrix, GaussianPrior(mean, covariance, 0.0), covariance, None)
    if ddof:
        raise ValueError("ddof has no meaning with a prior; leave out one or the other")
    prior = _inward(prior, matrix)
    strength, step = prior.strength + size, mean - prior.mean
    if prior.dof is None:
        gain = np.linalg.solve(
            prior.mean_covariance + prior.covariance / size, prior.mean_covariance
        ).T
        uncertainty = gain @ prior.covariance / size
        posterior = GaussianPrior(
            prior.mean + gain @ step, prior.covariance, strength, None, uncertainty
        )
        return Gaussian(matrix, posterior, prior.covariance + uncertainty, None)
    dof = prior.dof + size
    scale = prior.dof * prior.covariance + size * (
        scatter + prior.strength / strength * np.outer(step, step)
    )
    posterior = GaussianPrior(prior.mean + size / strength * step, scale / dof, strength, dof)
    tails = dof - matrix.dimensions + 1
    return Gaussian(matrix, posterior, scale * (1 + 1 / strength) / tails, tails)


def _inward(prior: GaussianPrior, data: Matrix) -> GaussianPrior:
    """The prior, checked and in internal units."""
    if not isinstance(prior, GaussianPrior):
        raise TypeError(f"prior must be a fastkde.GaussianPrior or None; got {prior!r}")

    def matrix(value: object, name: str) -> Floats:
        array = PLAIN.inward(value, name)
        if array.shape not in ((), (data.dimensions,), (data.dimensions,) * 2):
            raise ValueError(
                f"{name} has shape {array.shape}, but data has {data.dimensions} columns"
            )
        array = array if array.ndim == 2 else np.diag(np.broadcast_to(array, data.dimensions))
        return check_covariance(array / data.space.scales / data.space.scales[:, None], name)

    mean = data.space.inward_rows(
        prior.mean if np.ndim(prior.mean) else [prior.mean] * data.dimensions, "the prior's mean"
    )[0]
    if len(mean) != 1 or not np.isfinite(mean).all():
        raise ValueError(f"the prior's mean must be one finite point; got {prior.mean!r}")
    strength = as_real(prior.strength, "the prior's strength", 1e-100, 1e100)
    covariance = matrix(prior.covariance, "the prior's covariance")
    if prior.dof is not None:
        if prior.mean_covariance is not None:
            raise ValueError("the prior's mean_covariance needs a known covariance; leave out dof")
        return GaussianPrior(
            mean[0],
            covariance,
            strength,
            as_real(prior.dof, "the prior's dof", data.dimensions - 1 + 1e-9, 1e100),
        )
    given = prior.mean_covariance
    uncertainty = (
        covariance / strength if given is None else matrix(given, "the prior's mean_covariance")
    )
    return GaussianPrior(mean[0], covariance, strength, None, uncertainty)
