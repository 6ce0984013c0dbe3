"""From a source and its settings to a model: point masses first, then the rest."""

from dataclasses import replace

import numpy as np

from .._bandwidth.rules import robust_scale
from .._data.source import Source
from .._density.atoms import add_atoms
from .._density.axis import wrap
from .._density.line_model import Fit, LineModel
from .._density.settings import DEFAULTS, Options, Settings, check_settings, stated_axis
from .._density.textbook import textbook_fit
from .._engine.compile import Floats
from .automatic import AutomaticModel, automatic_fit, discrete_of
from .smoothing import smoothed


def fit_line(source: Source, settings: Settings) -> LineModel:
    """The model of one column."""
    if settings.period is not None:
        source = stated_axis(source, settings).applied(source)
        if settings.atoms is not None:
            settings = replace(settings, atoms=np.unique(wrap(settings.atoms, settings.turn)))
    if isinstance(settings.bandwidth, str):
        within = "" if settings.period is None else "within the period "
        source.require_spread(f"{within}no bandwidth can be chosen", "pass {length} as bandwidth")
    if settings.atoms is None:
        return AutomaticModel(source, settings, fit_line)
    fit = _with_named_atoms(source, settings.atoms, settings)
    fit = replace(fit, discrete=discrete_of(source, settings, fit.density))
    return LineModel(source, settings, fit, fit_line if settings.automatic else None)


def default_model(source: Source, options: Options = DEFAULTS) -> LineModel:
    return fit_line(source, check_settings(source, options))


def _without_atoms(source: Source, settings: Settings) -> Fit:
    if not settings.automatic:
        return textbook_fit(source, settings)
    return automatic_fit(source, settings, smoothed(source, settings))


def _with_named_atoms(source: Source, atoms: Floats, settings: Settings) -> Fit:
    points = source.points
    if not atoms.size or not (named := np.isin(points.values, atoms)).any():
        return _without_atoms(source, settings)
    atoms, which = np.unique(points.values[named], return_inverse=True)
    weights = np.bincount(which, points.weights[named] if points.weights.size else None) * 1.0
    fit, scale = None, source.high - source.low
    if not named.all():
        rest = source.where(lambda values: ~np.isin(values, atoms))
        if isinstance(settings.bandwidth, str) and rest.constant:
            raise ValueError(
                "data has only one value besides its atoms, so no bandwidth can be chosen; "
                "add that value to atoms, or pass a number as bandwidth"
            )
        fit = _without_atoms(rest, settings)
        scale = robust_scale(rest.summary) or scale
    elif not scale:
        scale = source.units.length(settings.bandwidth, "bandwidth")
    return add_atoms(fit, source.with_values(atoms, weights), points.total_weight, scale, settings)
