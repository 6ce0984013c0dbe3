"""Fits families of distributions to a sample, and ranks them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, overload

import numpy as np
from scipy import stats

from .._data.coarse import Coarse
from .._data.intake import as_source
from .._data.options import as_count
from .._data.recording import FEW_VALUES, WELL_REPEATED, has_few_values, rounded_to
from .._data.source import Source
from .._data.summary import Summary, with_exact_ends
from .._pickling import Versioned
from .._types import ArrayLike, Counts, Data, NanPolicy
from .families import FITTERS
from .family_fit import (
    KNOWN_FITTERS,
    FamilyFit,
    checkpoints,
    family_named,
    fit_family,
    known_steps,
)
from .intervals import observed_intervals
from .likelihood import Family, is_discrete
from .points import MOST_INTERVALS, all_points, few_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A smaller gap in BIC is no strong evidence (Kass and Raftery, 1995).
STRONG_EVIDENCE = 6.0


class Fits(Sequence[FamilyFit], Versioned):
    """The result of `fit_families`: a sequence of `FamilyFit`, best first, also indexed by name.

    Attributes
    ----------
    best : FamilyFit or None
        The first adequate fit.
    plausible : tuple of FamilyFit
        The adequate fits that the data cannot tell from the best, and the best itself.
    failures : mapping
        Why each other family has no fit.
    """

    def __init__(
        self, sample: Source, fits: list[FamilyFit], failures: dict[str, str], few_values: bool
    ) -> None:
        self._sample, self._fits = sample, tuple(fits)
        self._failures, self._few_values = failures, few_values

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

    @property
    def plausible(self) -> tuple[FamilyFit, ...]:
        """The adequate fits whose BIC is within 6 of the lowest. The first is `best`."""
        adequate = [fit for fit in self._fits if fit.adequate]
        least = min((fit.bic for fit in adequate), default=0)
        return tuple(fit for fit in adequate if fit.bic < least + STRONG_EVIDENCE)

    def __repr__(self) -> str:
        lines = [f"Fits: {fits_verdict(self)}"]
        if self._few_values:
            lines.append("Most rows take a few values, so no continuous family is adequate.")
        for fit in self._fits:
            values = ", ".join(f"{name}={value:.4g}" for name, value in fit.parameters.items())
            gap = fit.bic - self._fits[0].bic
            lines.append(f"  {fit.name:12} BIC {gap:<+11.1f} distance {fit.distance:.3f}  {values}")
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
    censored: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> Fits:
    """Fit families by maximum likelihood, and rank them by BIC.

    Rounded values are fitted as intervals, so that continuous families and those for counts
    compete fairly. So are buckets and censored rows.
    An edge is held at 0 unless freeing it lowers the BIC.

    Parameters
    ----------
    data : array-like of shape (n,)
        Numbers, or durations, which are fitted in seconds.
    families : names or distributions from scipy.stats, optional
        By default fifteen continuous families, and for counts also poisson, nbinom, binom, geom,
        and the zero-inflated zipoisson and zinbinom.
    extra : names or distributions from scipy.stats
        Fitted as well as `families`.
    weights, counts, censored, nan_policy, workers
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
        as_source(data, weights, nan_policy, workers, copy=True, counts=counts, censored=censored),
        chosen,
        _resolve(extra, "extra"),
    )


def _resolve(families: Iterable[str | Family], option: str) -> list[Family]:
    found = []
    for given in (
        families if np.iterable(families) and not isinstance(families, str) else [families]
    ):
        family = family_named(given) if isinstance(given, str) else given
        if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
            raise ValueError(
                f"{option} holds {given!r}, which is no family of scipy.stats; pass a name such as "
                "'gamma', or the unfrozen distribution itself"
            )
        found.append(family)
    if not found and option == "families":
        raise ValueError("families is empty; name at least one, or leave it out")
    return found


def fits_verdict(fits: Fits, most: int = 3) -> str:
    # A chi-square is a gamma by another name.
    names = [fit.name for fit in fits.plausible]
    names = [name for name in names if name != "chi2" or "gamma" not in names[: names.index(name)]]
    names = [name for name in names if name != "gamma" or "chi2" not in names]
    if len(names) < 2:
        return f"{names[0]} fits" if names else "no standard family fits"
    others = ", ".join(names[1 : 1 + most]) + f" and {len(names) - 1 - most} more" * (
        len(names) > 1 + most
    )
    return f"{names[0]} fits, but cannot be told from {others}"


def fits_of(
    sample: Source, families: list[Family] | None = None, extra: Sequence[Family] = ()
) -> Fits:
    units, recording = sample.units, sample.recording
    if units.dated:
        raise TypeError(
            "data holds times, which have no natural zero; subtract a start to get durations"
        )
    sample.require_spread("no family can be fitted", "pass values that vary")
    summary = recording.pieces or with_exact_ends(recording.values)
    summary = replace(summary, squares=summary.squares * recording.dispersion)
    summary = summary.mapped(lambda values: values - units.zero) if units.zero else summary
    step = recording.heap_step or recording.step or 0.0
    if recording.buckets and recording.whole:  # the pieces of an open end stand for whole numbers
        summary = rounded_to(summary, float(summary.values[summary.counts.argmax()]), step or 1.0)
    ends = np.append(summary.lows, summary.highs)
    whole = (np.rint(ends) == ends).all() and units.scale == 1
    counts = whole and summary.lows[0] >= 0 and step < 1.5 and (step > 0 or summary.tied.any())
    step = 1.0 if counts and (step or summary.gaps.min() == 1) else step
    if step and (recording.heap_step or not (summary.widest or summary.size > MOST_INTERVALS)):
        summary = _on_the_step(summary, step)
    if summary.size > MOST_INTERVALS or summary.widest:
        step = 0.0
    if families is None:
        families = [family_named(name) for name in (KNOWN_FITTERS if counts else FITTERS)]

    few, fits, failures = few_points(summary, step), [], {}
    many = few_points(summary, width=0.03) if summary.widest else all_points(summary, step)
    marks, discrete = checkpoints(summary), _has_few_levels(summary, bool(counts))
    intervals = None
    if isinstance(sample, Coarse):
        intervals = observed_intervals(sample)
        summary, marks = known_steps(sample, summary, marks)
    for family in dict.fromkeys([*families, *extra]):
        try:
            if is_discrete(family) and not whole:
                raise ValueError("it needs whole numbers")
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                fit = fit_family(family, few, many, summary, marks, units.scale, intervals)
        except Exception as error:  # a user's own family may raise anything
            failures[family.name] = str(error) or type(error).__name__
        else:
            unsuited = discrete and not is_discrete(family)
            fits.append(
                (unsuited, round(fit.bic, 6), replace(fit, adequate=fit.adequate and not unsuited))
            )
    ranked = [fit for *_, fit in sorted(fits, key=lambda entry: entry[:2])]
    for_counts = {family.name for family in (*families, *extra) if is_discrete(family)}
    return Fits(sample, _normal_unless_refuted(ranked, for_counts), failures, discrete)


def _normal_unless_refuted(ranked: list[FamilyFit], for_counts: set[str]) -> list[FamilyFit]:
    """Among a dozen families one beats the normal by luck, so that takes strong evidence."""
    normal = next((fit for fit in ranked if fit.name == "norm" and fit.adequate), None)
    if normal is None or ranked[0].name in for_counts:
        return ranked
    refuted = normal.bic >= ranked[0].bic + STRONG_EVIDENCE
    return ranked if refuted else [normal, *(fit for fit in ranked if fit is not normal)]


def _has_few_levels(summary: Summary, counts: bool) -> bool:
    """No curve describes a few values, or counts that mostly take a few."""
    crowded = counts and summary.lows[summary.cumulative[1:-1].searchsorted(0.95)] < FEW_VALUES
    return has_few_values(summary) or bool(crowded and summary.counts.mean() >= WELL_REPEATED)


def _on_the_step(summary: Summary, step: float) -> Summary:
    """The finer values of a mixed column rounded like the rest, so that no intervals overlap."""
    anchor = float(summary.values[summary.counts.argmax()])
    turns = (summary.values - anchor) / step
    if not summary.widest and abs(turns - np.rint(turns)).max() < 0.1 < np.diff(turns).min():
        return summary
    return rounded_to(summary, anchor, step)
