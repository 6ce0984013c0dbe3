"""From a sample and its settings to a density: point masses first, then the rest."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from .._bandwidth.rules import robust_scale
from .._data.rounding import find_atoms, without_atoms
from .._data.rows import Sample
from .._data.sketch_source import SketchedSample
from .._data.summary import Summary
from .._density.atoms import add_atoms
from .._density.quantiles import ppf
from .._density.settings import UNBOUNDED, Settings
from .._density.sketch_error import require_resolved
from .._density.textbook import Fit, circle, named_transform, textbook_fit, wrap
from .._engine.compile import ABSENT, Floats
from .automatic import automatic_fit


def on_circle(sample: Sample, settings: Settings) -> Sample:
    """The sample wrapped into one turn, if there is a period."""
    if settings.period is None:
        return sample
    turn = circle(sample.units, settings.period)
    inside = turn[0] <= sample.low and sample.high < turn[1]
    return sample if inside else sample.mapped(partial(wrap, turn=turn))


def fit_density(sample: Sample, settings: Settings) -> Fit:
    """Fit a sample that `on_circle` has wrapped, if there is a period."""
    if settings.period is not None and settings.atoms is not None:
        turn = circle(sample.units, settings.period)
        settings = replace(settings, atoms=np.unique(wrap(settings.atoms, turn)))
    if isinstance(settings.bandwidth, str):
        within = "" if settings.period is None else "within the period "
        sample.require_spread(f"{within}no bandwidth can be chosen", "pass a number as bandwidth")
    if settings.atoms is None:
        return _with_found_atoms(sample, settings)
    if settings.atoms.size:
        return _with_named_atoms(sample, settings.atoms, settings)
    return _fit_rest(sample, None, ABSENT, settings)


def _fit_rest(sample: Sample, summary: Summary | None, atoms: Floats, settings: Settings) -> Fit:
    if not settings.automatic:
        return textbook_fit(sample, settings)
    require_resolved(sample)
    transform = None
    if settings.transform not in ("auto", None):
        rows = sample.where(lambda values: ~np.isin(values, atoms)) if atoms.size else sample
        transform = named_transform(settings.transform, rows, settings.bounds)
    return automatic_fit(sample, summary or sample.summary, transform, settings)


def _with_found_atoms(sample: Sample, settings: Settings) -> Fit:
    summary = sample.summary
    atoms = find_atoms(summary)
    if not atoms.size:
        return _fit_rest(sample, summary, atoms, settings)
    if atoms.size == summary.size - 1:  # one value alone has no spread to smooth
        atoms = summary.values
    rest, weights = without_atoms(summary, atoms)
    if settings.detect_bounds:  # an atom at an end, such as zero spending, is that end
        ends = zip(sample.extent, UNBOUNDED, strict=True)
        low, high = (end if end in atoms else beyond for end, beyond in ends)
        settings = replace(settings, bounds=(low, high))
    fit = _fit_rest(sample, rest, atoms, settings) if rest.size else None
    if fit is not None and settings.detect_bounds:
        low = min(fit.bounds[0], atoms[0]) if math.isinf(low) else low
        high = max(fit.bounds[1], atoms[-1]) if math.isinf(high) else high
        fit = replace(fit, bounds=(low, high))
    scale = robust_scale(rest) if rest.size else math.inf
    return add_atoms(fit, sample.with_values(atoms, weights), summary.total_weight, scale, settings)


def _with_named_atoms(sample: Sample, atoms: Floats, settings: Settings) -> Fit:
    named = np.isin(sample.values, atoms)
    if not named.any():
        return _fit_rest(sample, None, ABSENT, settings)
    atoms, which = np.unique(sample.values[named], return_inverse=True)
    weights = np.bincount(which, sample.weights[named] if sample.weights.size else None) * 1.0
    fit, scale = None, sample.high - sample.low
    if not named.all():
        rest = sample.where(lambda values: ~np.isin(values, atoms))
        if isinstance(settings.bandwidth, str) and rest.low == rest.high:
            raise ValueError(
                "data has only one value besides its atoms, so no bandwidth can be chosen; "
                "add that value to atoms, or pass a number as bandwidth"
            )
        fit = _fit_rest(rest, None, ABSENT, settings)
        scale = robust_scale(rest.summary) or scale
    elif not scale:
        scale = sample.units.length(settings.bandwidth, "bandwidth")
    return add_atoms(fit, sample.with_values(atoms, weights), sample.total_weight, scale, settings)


def error_bound(sample: Sample, settings: Settings, fit: Fit) -> float | None:
    """No formula covers an automatic fit of a sketch, so see what coarser cells would change."""
    if not (isinstance(sample, SketchedSample) and sample.widths.any()):
        return fit.error
    spikes = sample.atom_error if fit.shares else 0.0
    if not settings.automatic:
        return spikes + (fit.error or 0.0)
    try:
        coarse = fit_density(on_circle(sample.coarser(), settings), settings)
    except ValueError:  # the coarser cells resolve nothing, so they vouch for nothing
        return 1.0
    smooth = fit.smooth_part
    if smooth is None or coarse.smooth_part is None:
        return float(smooth is not coarse.smooth_part)
    x = ppf(smooth, np.linspace(1e-3, 1 - 1e-3, 2000), 1e-3)
    heights = smooth.pdf(x)
    return min(spikes + float(abs(coarse.smooth_part.pdf(x) - heights).max() / heights.max()), 1.0)
