"""The fit of one family, and how far it lies from the data."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from scipy import stats

from .._data.coarse import Coarse
from .._data.summary import Summary
from .._engine.compile import Ints
from .._engine.locks import cached_property
from .count_families import COUNT_FITTERS, OWN_FAMILIES
from .families import FITTERS, fit_any
from .intervals import refitted
from .likelihood import Arguments, Family, Frozen, Intervals, is_discrete, log_likelihoods
from .points import MOST_INTERVALS, as_points, group_starts

if TYPE_CHECKING:
    pass

#: A gap in the cdf this small is no practical misfit, however sure a large sample makes it.
HARMLESS_DISTANCE = 0.015
#: Times 1 / sqrt(n): the gap that a true family passes in about 2% of samples. Fitting a
#: location and a scale shrinks it, unless they are edges. See tools/calibrate_fits.py.
CHANCE_DISTANCE, CHANCE_DISTANCE_RIGID = 1.1, 1.5
#: An edge is known to within 1 / n, not 1 / sqrt(n), so it costs up to twice what BIC's other
#: parameters do. A lone edge pays half of that extra, to stay below the families that contain it.
EDGES = {"uniform": 2, "expon": 0.5, "pareto": 0.5}
KNOWN_FITTERS = FITTERS | COUNT_FITTERS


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
        The log-likelihood, and the two criteria, for which lower is better. A rounded value counts
        by the mean density over its interval.
    distance : float
        The largest gap between the fitted and the empirical cdf.
    adequate : bool
        Whether that gap is within chance, or too small to matter.
    """

    name: str
    parameters: dict[str, float]
    free: int
    loglik: float
    aic: float
    bic: float
    distance: float
    adequate: bool
    _family: Family = field(repr=False, compare=False)

    @cached_property
    def distribution(self) -> Frozen:
        """The fitted distribution, frozen only when needed, since SciPy is slow at that."""
        values, shapes = list(self.parameters.items()), self._family.numargs
        return self._family(*dict(values[:shapes]).values(), **dict(values[shapes:]))


def family_named(name: str) -> Family | None:
    return OWN_FAMILIES.get(name) or getattr(stats, name, None)


def fit_family(
    family: Family,
    few: Summary,
    many: Summary,
    summary: Summary,
    marks: Ints,
    unit: float,
    intervals: Intervals | None,
) -> FamilyFit:
    size = summary.effective_size
    known = family is family_named(family.name)
    fitter = KNOWN_FITTERS.get(family.name, fit_any) if known else fit_any

    def cost(candidate: tuple[Arguments, int]) -> float:
        return (
            _penalty(family, candidate[1], size) - 2 * log_likelihoods(family, candidate[0], few)[0]
        )

    candidates, step = list(fitter(family, few)), few.widest
    if intervals is not None:  # the points only guess at what is hidden, so they give a start
        few = many = intervals
        candidates = [(refitted(family, *own, intervals), own[1]) for own in candidates]
        size = intervals.total_weight
    arguments, free = min(candidates, key=cost) if len(candidates) > 1 else candidates[0]
    loglik = float(log_likelihoods(family, arguments, many)[0])
    extremes = as_points(summary.values[[0, -1]], np.ones(2), step)
    if not math.isfinite(loglik + log_likelihoods(family, arguments, intervals or extremes)[0]):
        raise ValueError("it gives some rows no density at all")
    distance = _distance(family, arguments, summary, marks, 1.0 if is_discrete(family) else step)
    rigid = free < 2 or family.name in EDGES
    chance = (CHANCE_DISTANCE_RIGID if rigid else CHANCE_DISTANCE) / math.sqrt(size)

    names, values = (family.shapes or "").replace(",", " ").split(), [float(a) for a in arguments]
    if not is_discrete(family):
        names, values[-2:] = [*names, "loc", "scale"], (unit * value for value in values[-2:])
        loglik -= size * math.log(unit)
    elif len(values) > len(names):
        names.append("loc")
    parameters = dict(zip(names, values, strict=True))
    criteria = 2 * free - 2 * loglik, _penalty(family, free, size) - 2 * loglik
    adequate = distance <= math.hypot(HARMLESS_DISTANCE, chance)
    return FamilyFit(family.name, parameters, free, loglik, *criteria, distance, adequate, family)


def _penalty(family: Family, free: int, size: float) -> float:
    edges = free - 2 if family.name == "beta" else EDGES.get(family.name, 0)
    held_at_zero = family.name == "expon" and free == 1
    return (free + (0 if held_at_zero else min(edges, free))) * math.log(size)


def checkpoints(summary: Summary) -> Ints:
    """A few hundred nodes, among which the cdfs are near their farthest apart."""
    nodes = np.arange(summary.size)
    if summary.size > MOST_INTERVALS:
        nodes = np.union1d(group_starts(summary, 0.03), np.argsort(summary.weights)[-8:])
        # Farther out, no gap could matter that the nearest of these does not show.
        nodes = nodes[
            (summary.cumulative[nodes + 1] > 1e-3) & (summary.cumulative[nodes] < 1 - 1e-3)
        ]
    return nodes


def known_steps(sample: Coarse, summary: Summary, marks: Ints) -> tuple[Summary, Ints]:
    """Leave out the checkpoints at which the cdf was only guessed."""
    observed, zero = sample.observed, sample.units.zero
    if sample.recording.pieces is not None:
        return observed.mapped(lambda values: values - zero), np.arange(observed.size)
    exact = observed.values[observed.lows == observed.highs] - zero
    return summary, marks[(summary.lows[marks] >= exact[0]) & (summary.highs[marks] <= exact[-1])]


def _distance(
    family: Family, arguments: Arguments, summary: Summary, nodes: Ints, step: float
) -> float:
    """The largest gap between the cdfs, on both sides of these nodes."""
    ends = np.concatenate([summary.lows[nodes] - step / 2, summary.highs[nodes] + step / 2])
    return float(
        abs(family.cdf(ends, *arguments) - summary.cumulative[np.append(nodes, nodes + 1)]).max()
    )
