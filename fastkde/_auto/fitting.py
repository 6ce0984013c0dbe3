"""From the arguments of `KDE` to a model, in any dimension."""

from dataclasses import replace

import numpy as np

from .._bandwidth.rules import robust_scale
from .._data.frames import dimensions_of
from .._data.intake import as_matrix, as_source
from .._data.source import Source
from .._density.atoms import add_atoms
from .._density.axis import wrap
from .._density.line_model import Fit, LineModel
from .._density.model import Model
from .._density.settings import DEFAULTS, Options, Settings, check_settings, is_auto, stated_axis
from .._density.textbook import textbook_fit
from .._engine.compile import Floats
from .._types import ArrayLike, Counts, NanPolicy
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


def fit_model(
    data: object,
    options: Options,
    *,
    weights: ArrayLike | None = None,
    counts: Counts = None,
    censored: ArrayLike | None = None,
    nan_policy: NanPolicy,
    workers: int | None,
    copy: bool,
    lasting: bool = True,
) -> Model:
    """A model that is not `lasting` may hold on to the rows."""
    if dimensions_of(data) > 1:
        if censored is not None:
            raise ValueError("censored needs one column, but data has several; fit each alone")
        from .joint import fit_joint, wants_stack  # one column need not wait for SciPy to load

        stacked = wants_stack(options)
        matrix = as_matrix(
            data, weights, nan_policy, workers, copy and not stacked, counts, stacked
        )
        return fit_joint(matrix, options)
    copy = copy and not is_auto(options.bandwidth)
    source = as_source(data, weights, nan_policy, workers, copy, counts, censored)
    model = default_model(source, options)
    if lasting and is_auto(options.bandwidth):
        model.forget_rows()
    return model
