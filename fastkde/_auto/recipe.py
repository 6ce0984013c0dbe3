"""From a source and its settings to a model: point masses first, then the rest."""

import math
from dataclasses import replace

import numpy as np

from .._bandwidth.rules import robust_scale
from .._data.recording import describe, has_few_values
from .._data.source import Source
from .._data.summary import Summary
from .._data.units import EXACT_INTEGERS, PLAIN
from .._density.atoms import add_atoms
from .._density.axis import wrap
from .._density.discrete import Discrete
from .._density.line_model import Fit, LineModel
from .._density.settings import DEFAULTS, Options, Settings, check_settings, stated_axis
from .._density.tails import Tail, with_tails
from .._density.textbook import textbook_fit
from .._engine.compile import Floats
from .automatic import automatic_fit


def fit_line(source: Source, settings: Settings) -> LineModel:
    """The model of one column."""
    if settings.period is not None:
        source = stated_axis(source, settings).applied(source)
        if settings.atoms is not None:
            settings = replace(settings, atoms=np.unique(wrap(settings.atoms, settings.turn)))
    if isinstance(settings.bandwidth, str):
        within = "" if settings.period is None else "within the period "
        source.require_spread(f"{within}no bandwidth can be chosen", "pass {length} as bandwidth")
    if settings.discrete is None:
        settings = replace(settings, discrete=_is_discrete(source, settings))
    fit = (
        _with_found_atoms(source, settings)
        if settings.atoms is None
        else _with_named_atoms(source, settings.atoms, settings)
    )
    if settings.discrete:
        recording = source.recording
        step = _whole_step(source) if settings.period is None else None
        fit = replace(fit, discrete=Discrete(recording.values, fit.density, step, recording.noise))
    return LineModel(source, settings, fit, fit_line if settings.automatic else None)


def default_model(source: Source, options: Options = DEFAULTS) -> LineModel:
    return fit_line(source, check_settings(source, options))


def _whole_step(source: Source) -> float | None:
    """The largest step that joins all the values, if they are whole numbers."""
    values = source.recording.values
    if (
        source.units != PLAIN
        or values.highs[-1] > EXACT_INTEGERS
        or values.lows[0] < -EXACT_INTEGERS
    ):
        return None
    if any((np.rint(ends) != ends).any() for ends in (values.lows, values.highs)):
        return None
    return float(np.gcd.reduce((np.append(values.lows, values.highs) - values.lows[0]).astype(int)))


def _is_discrete(source: Source, settings: Settings) -> bool:
    values = source.recording.values
    counting = values.lows[0] in (0, 1) and settings.period is None
    return has_few_values(values) or (counting and _whole_step(source) is not None)


def _with_found_atoms(source: Source, settings: Settings) -> Fit:
    recording = source.recording
    atoms, fit, scale = recording.atoms, None, math.inf
    if recording.bins.size:
        rows = source
        if atoms.size and settings.transform not in ("auto", None):
            rows = source.where(lambda values: ~np.isin(values, atoms.values))
        fit = automatic_fit(source, recording, stated_axis(rows, settings).transform, settings)
        if not atoms.size:
            return fit
        scale = robust_scale(recording.bins)
    points = source.with_values(atoms.values, atoms.weights)
    fit = add_atoms(fit, points, recording.values.total_weight, scale, settings)
    if fit.rest is None and settings.discrete and settings.period is None:
        tails = _between_values(atoms)
        fit = replace(fit, density=with_tails(fit.density, tails, settings.bounds, source.workers))
    return fit


def _between_values(values: Summary) -> list[Tail]:
    """A column of a few values may yet show another, so `pdf` keeps one row's mass round them."""
    scale, share = values.sd or 1.0, 1 / (values.effective_size + 1) / values.size
    return [Tail(value, scale, scale, share) for value in values.values.tolist()]


def _without_atoms(source: Source, settings: Settings) -> Fit:
    if not settings.automatic:
        return textbook_fit(source, settings)
    recording = source.recording
    if recording.atoms.size:
        recording = describe(source.summary, find_atoms=False)
    return automatic_fit(source, recording, stated_axis(source, settings).transform, settings)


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
