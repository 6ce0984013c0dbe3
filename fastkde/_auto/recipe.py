"""From a source and its settings to a density: point masses first, then the rest."""

import math
from dataclasses import replace

import numpy as np

from .._bandwidth.rules import robust_scale
from .._data.rounding import find_atoms, without_atoms
from .._data.source import Source
from .._data.summary import Summary
from .._density.atoms import add_atoms
from .._density.axis import UNBOUNDED, circle, wrap
from .._density.line_model import Fit, LineModel
from .._density.settings import DEFAULTS, Options, Settings, check_settings, stated_axis
from .._density.textbook import textbook_fit
from .._engine.compile import ABSENT, Floats
from .automatic import automatic_fit


def fit_line(source: Source, settings: Settings) -> LineModel:
    """The model of one column."""
    if settings.period is not None:
        source = stated_axis(source, settings).applied(source)
    fit = _fit_density(source, settings)
    return LineModel(source, settings, fit, fit_line if settings.automatic else None)


def default_model(source: Source, options: Options = DEFAULTS) -> LineModel:
    return fit_line(source, check_settings(source, options))


def _fit_density(source: Source, settings: Settings) -> Fit:
    if settings.period is not None and settings.atoms is not None:
        turn = circle(source.units, settings.period)
        settings = replace(settings, atoms=np.unique(wrap(settings.atoms, turn)))
    if isinstance(settings.bandwidth, str):
        within = "" if settings.period is None else "within the period "
        source.require_spread(f"{within}no bandwidth can be chosen", "pass {length} as bandwidth")
    if settings.atoms is None:
        return _with_found_atoms(source, settings)
    if settings.atoms.size:
        return _with_named_atoms(source, settings.atoms, settings)
    return _fit_rest(source, None, ABSENT, settings)


def _fit_rest(source: Source, summary: Summary | None, atoms: Floats, settings: Settings) -> Fit:
    if not settings.automatic:
        return textbook_fit(source, settings)
    source.require_resolved()
    named = atoms.size and settings.transform not in ("auto", None)
    rows = source.where(lambda values: ~np.isin(values, atoms)) if named else source
    transform = stated_axis(rows, settings).transform
    return automatic_fit(source, summary or source.summary, transform, settings)


def _with_found_atoms(source: Source, settings: Settings) -> Fit:
    summary = source.summary
    atoms = find_atoms(summary)
    if not atoms.size:
        return _fit_rest(source, summary, atoms, settings)
    if atoms.size == summary.size - 1:  # one value alone has no spread to smooth
        atoms = summary.values
    rest, weights = without_atoms(summary, atoms)
    if settings.detect_bounds:  # an atom at an end, such as zero spending, is that end
        ends = zip(source.extent, UNBOUNDED, strict=True)
        low, high = (end if end in atoms else beyond for end, beyond in ends)
        settings = replace(settings, bounds=(low, high))
    fit = _fit_rest(source, rest, atoms, settings) if rest.size else None
    if fit is not None and settings.detect_bounds:
        low = min(fit.bounds[0], atoms[0]) if math.isinf(low) else low
        high = max(fit.bounds[1], atoms[-1]) if math.isinf(high) else high
        fit = replace(fit, bounds=(low, high))
    scale = robust_scale(rest) if rest.size else math.inf
    return add_atoms(fit, source.with_values(atoms, weights), summary.total_weight, scale, settings)


def _with_named_atoms(source: Source, atoms: Floats, settings: Settings) -> Fit:
    points = source.points
    named = np.isin(points.values, atoms)
    if not named.any():
        return _fit_rest(source, None, ABSENT, settings)
    atoms, which = np.unique(points.values[named], return_inverse=True)
    weights = np.bincount(which, points.weights[named] if points.weights.size else None) * 1.0
    fit, scale = None, source.high - source.low
    if not named.all():
        rest = source.where(lambda values: ~np.isin(values, atoms))
        if isinstance(settings.bandwidth, str) and rest.low == rest.high:
            raise ValueError(
                "data has only one value besides its atoms, so no bandwidth can be chosen; "
                "add that value to atoms, or pass a number as bandwidth"
            )
        fit = _fit_rest(rest, None, ABSENT, settings)
        scale = robust_scale(rest.summary) or scale
    elif not scale:
        scale = source.units.length(settings.bandwidth, "bandwidth")
    return add_atoms(fit, source.with_values(atoms, weights), points.total_weight, scale, settings)
