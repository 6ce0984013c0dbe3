"""Fits families of distributions to a sample, and ranks them."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, overload

import numpy as np
from scipy import stats

from .._data.intake import as_source
from .._data.options import as_count
from .._data.source import Source
from .._data.summary import Summary, join, with_exact_ends
from .._engine.compile import Ints
from .._pickling import Versioned
from .._types import ArrayLike, Counts, Data, NanPolicy
from .families import FITTERS, fit_any
from .likelihood import Arguments, Family, Frozen, is_discrete, log_likelihoods
from .points import MOST_INTERVALS, Points, all_points, few_points, group_starts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A gap in the cdf this small is no practical misfit, however sure a large sample makes it.
HARMLESS_DISTANCE = 0.015
#: Times 1 / sqrt(n): the gap that a true family passes in about 2% of samples. Fitting a
#: location and a scale shrinks it, unless they are edges.
CHANCE_DISTANCE, CHANCE_DISTANCE_RIGID = 1.1, 1.5


@dataclass(frozen=True)
class FamilyFit:
    """One family, fitted.

    Attributes
    ----------
    name : str
        Its name in SciPy.
    distribution : frozen scipy.stats distribution
        The fitted distribution.
    parameters : dict
        SciPy's parameters, by name.
    free : int
        How many of them were estimated.
    loglik, aic, bic : float
        The log-likelihood, and the two criteria, for which lower is better.
    distance : float
        The largest gap between the fitted and the empirical cdf.
    adequate : bool
        Whether that gap is within chance, or too small to matter.
    """

    name: str
    distribution: Frozen = field(repr=False)
    parameters: dict[str, float]
    free: int
    loglik: float
    aic: float
    bic: float
    distance: float
    adequate: bool


class Fits(Sequence[FamilyFit], Versioned):
    """The result of `fit_families`: a sequence of `FamilyFit`, best first, also indexed by name.

    Attributes
    ----------
    best : FamilyFit or None
        The first adequate fit.
    failures : mapping
        Why each other family has no fit.
    """

    def __init__(self, sample: Source, fits: list[FamilyFit], failures: dict[str, str]) -> None:
        self._sample, self._fits = sample, tuple(sorted(fits, key=lambda fit: round(fit.bic, 6)))
        self._failures = failures

    def __len__(self) -> int:
        return len(self._fits)

    @overload
    def __getitem__(self, key: int | str) -> FamilyFit: ...
    @overload
    def __getitem__(self, key: slice) -> tuple[FamilyFit, ...]: ...
    def __getitem__(self, key: int | str | slice) -> FamilyFit | tuple[FamilyFit, ...]:
        if isinstance(key, str):
            return {fit.name: fit for fit in self._fits}[key]
        return self._fits[key]

    @property
    def failures(self) -> MappingProxyType[str, str]:
        """Why each other family has no fit."""
        return MappingProxyType(self._failures)

    @property
    def best(self) -> FamilyFit | None:
        """The first adequate fit, or None if no family is adequate."""
        return next((fit for fit in self._fits if fit.adequate), None)

    def __repr__(self) -> str:
        lines = [
            f"Fits: {self.best.name} is adequate" if self.best else "Fits: no family is adequate"
        ]
        for fit in self._fits:
            values = ", ".join(f"{name}={value:.4g}" for name, value in fit.parameters.items())
            gap = fit.bic - self._fits[0].bic
            lines.append(f"  {fit.name:12} BIC +{gap:<10.1f} distance {fit.distance:.3f}  {values}")
        return "\n".join(
            lines + [f"  {name:12} failed: {why}" for name, why in self._failures.items()]
        )

    def plot(self, ax: Axes | None = None, *, top: int = 3, histogram: bool = True) -> Axes:
        """Draw the best fits over the estimated density.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default the current axes.
        top : int
            How many fits to draw.
        histogram : bool
            Draw a histogram of the data behind.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from .._plots.fits import draw_fits

        return draw_fits(self._sample, self._fits[: as_count(top, "top", 1)], ax, histogram)

    def plot_qq(self, ax: Axes | None = None, *, name: str | None = None) -> Axes:
        """Draw the data's quantiles against those of one fit, by default the best.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default the current axes.
        name : str, optional
            The family to draw.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from .._plots.fits import draw_quantiles

        return draw_quantiles(self._sample, self[name] if name else self.best or self[0], ax)


def fit_families(
    data: Data,
    *,
    families: Iterable[str | Family] | None = None,
    extra: Iterable[str | Family] = (),
    weights: ArrayLike | None = None,
    counts: Counts = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> Fits:
    """Fit families by maximum likelihood, and rank them by BIC.

    Rounded values are fitted as intervals, so that continuous families and those for counts
    compete fairly. An edge is held at 0 unless freeing it lowers the BIC.

    Parameters
    ----------
    data : array-like of shape (n,)
        Numbers, or durations, which are fitted in seconds.
    families : names or distributions from scipy.stats, optional
        By default fifteen continuous families, and for counts also poisson and nbinom.
    extra : names or distributions from scipy.stats
        Fitted as well as `families`.
    weights, counts, nan_policy, workers
        As for `KDE`. Likelihoods count the effective number of rows.

    Returns
    -------
    Fits
        The fits, best first.

    References
    ----------
    .. [1] Schwarz (1978), Estimating the dimension of a model, Annals of Statistics 6.

    Examples
    --------
    >>> best = fit_families(np.random.default_rng(0).lognormal(0, 2, 5000))[0]
    >>> best.name, best.adequate, round(best.parameters["s"], 1)
    ('lognorm', True, 2.0)
    """
    chosen = None if families is None else _resolve(families, "families")
    return fits_of(
        as_source(data, weights, nan_policy, workers, copy=True, counts=counts),
        chosen,
        _resolve(extra, "extra"),
    )


def _resolve(families: Iterable[str | Family], option: str) -> list[Family]:
    found = []
    for given in (
        families if np.iterable(families) and not isinstance(families, str) else [families]
    ):
        family = getattr(stats, given, None) if isinstance(given, str) else given
        if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
            raise ValueError(
                f"{option} holds {given!r}, which is no family of scipy.stats; pass a name such as "
                "'gamma', or the unfrozen distribution itself"
            )
        found.append(family)
    if not found and option == "families":
        raise ValueError("families is empty; name at least one, or leave it out")
    return found


def fits_of(
    sample: Source, families: list[Family] | None = None, extra: Sequence[Family] = ()
) -> Fits:
    units = sample.units
    if units.dated:
        raise TypeError(
            "data holds times, which have no natural zero; subtract a start to get durations"
        )
    sample.require_spread("no family can be fitted", "pass values that vary")
    summary = with_exact_ends(sample.summary)
    summary = summary.mapped(lambda values: values - units.zero) if units.zero else summary
    step = sample.recording.resolution or 0.0
    whole = (
        all((np.rint(ends) == ends).all() for ends in (summary.lows, summary.highs))
        and units.scale == 1
    )
    counts = whole and summary.lows[0] >= 0 and step < 1.5 and summary.tied.any() | (step > 0)
    step = 1.0 if counts and (step or summary.gaps.min() == 1) else step
    if summary.size > MOST_INTERVALS or summary.widest:
        step = 0.0
    elif step:
        summary = _on_the_step(summary, step)
    if families is None:
        families = [f for name in FITTERS if not is_discrete(f := getattr(stats, name)) or counts]

    few, fits, failures = few_points(summary, step), [], {}
    many = few_points(summary, width=0.03) if summary.widest else all_points(summary, step)
    marks = _checkpoints(summary)
    for family in dict.fromkeys([*families, *extra]):
        try:
            if is_discrete(family) and not whole:
                raise ValueError("it needs whole numbers")
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                fits.append(_fit(family, few, many, summary, marks, units.scale))
        except Exception as error:  # a user's own family may raise anything
            failures[family.name] = str(error) or type(error).__name__
    return Fits(sample, fits, failures)


def _on_the_step(summary: Summary, step: float) -> Summary:
    """The finer values of a mixed column rounded like the rest, so that no intervals overlap."""
    anchor = summary.values[summary.counts.argmax()]
    turns = (summary.values - anchor) / step
    if abs(turns - np.rint(turns)).max() < 0.1:
        return summary
    return join(summary.mapped(lambda _: anchor + step * np.rint(turns)))


def _fit(
    family: Family, few: Points, many: Points, summary: Summary, marks: Ints, unit: float
) -> FamilyFit:
    size = summary.effective_size
    fitter = (
        FITTERS.get(family.name, fit_any)
        if family is vars(stats).get(family.name, False)
        else fit_any
    )
    candidates = list(fitter(family, few))
    costs = [
        free * math.log(size) - 2 * log_likelihoods(family, found, few)[0]
        for found, free in candidates
    ]
    arguments, free = candidates[int(np.argmin(costs))]
    loglik = float(log_likelihoods(family, arguments, many)[0])
    extremes = Points(np.array(summary.extent), np.ones(2), few.step)
    if not math.isfinite(loglik + log_likelihoods(family, arguments, extremes)[0]):
        raise ValueError("it gives some rows no density at all")
    distance = _distance(
        family, arguments, summary, marks, 1.0 if is_discrete(family) else few.step
    )
    rigid = free < 2 or family.name in ("uniform", "expon", "pareto")
    chance = (CHANCE_DISTANCE_RIGID if rigid else CHANCE_DISTANCE) / math.sqrt(size)

    names, values = (family.shapes or "").replace(",", " ").split(), [float(a) for a in arguments]
    if not is_discrete(family):
        names, values[-2:] = [*names, "loc", "scale"], (unit * value for value in values[-2:])
        loglik -= size * math.log(unit)
    shapes, parameters = values[: family.numargs], dict(zip(names, values, strict=True))
    distribution = family(*shapes, **{name: parameters[name] for name in names[family.numargs :]})
    criteria = 2 * free - 2 * loglik, free * math.log(size) - 2 * loglik
    adequate = distance <= math.hypot(HARMLESS_DISTANCE, chance)
    return FamilyFit(
        family.name, distribution, parameters, free, loglik, *criteria, distance, adequate
    )


def _checkpoints(summary: Summary) -> Ints:
    """A few hundred nodes, among which the cdfs are near their farthest apart."""
    nodes = np.arange(summary.size)
    if summary.size > MOST_INTERVALS:
        nodes = np.union1d(group_starts(summary, 0.03), np.argsort(summary.weights)[-8:])
        # Farther out, no gap could matter that the nearest of these does not show.
        nodes = nodes[
            (summary.cumulative[nodes + 1] > 1e-3) & (summary.cumulative[nodes] < 1 - 1e-3)
        ]
    return nodes


def _distance(
    family: Family, arguments: Arguments, summary: Summary, nodes: Ints, step: float
) -> float:
    """The largest gap between the cdfs, on both sides of these nodes."""
    before = family.cdf(summary.lows[nodes] - step / 2, *arguments) - summary.cumulative[nodes]
    after = family.cdf(summary.highs[nodes] + step / 2, *arguments) - summary.cumulative[nodes + 1]
    return float(max(abs(before).max(), abs(after).max()))
