"""The automatic estimate of everything but point masses.

Undo rounding; cut at vast gaps; then, in each group, find edges, try a transform and smooth.
"""

from dataclasses import replace

import numpy as np

from .._bandwidth.plugin import sheather_jones
from .._bandwidth.rules import robust_scale
from .._bandwidth.select import run_selector
from .._data.rounding import POINTS_PER_STEP, as_single_rows, discount_repeats, find_rounding
from .._data.source import Source
from .._data.summary import Summary, join, with_steady_weights
from .._density.axis import UNBOUNDED, Axis, circle, emptiest_cut, wrap
from .._density.leak import Leaky
from .._density.line_model import Fit
from .._density.mixture import mix
from .._density.settings import Settings, stated_axis
from .._density.textbook import kernel_estimate
from .._density.transforms import Transform
from .._engine.compile import Floats, Interval
from .._engine.threads import run
from .choose_transform import propose_transforms
from .edges import examine_ends, find_edges
from .groups import FEWEST_POINTS, split_groups
from .smoothing import smooth, smooth_on_circle

#: In steps: the least bandwidth at which a local fit cannot see the steps of rounding.
STEPS_PER_BANDWIDTH = 0.75


def automatic_fit(
    sample: Source, summary: Summary, transform: Transform | None, settings: Settings
) -> Fit:
    """Fit `summary`, which is that of `sample` less its atoms; `transform` is the user's."""
    points, min_bandwidths, resolution = _undo_rounding(
        sample, with_steady_weights(summary), transform, settings
    )
    if settings.period is not None:
        fit = _fit_circle(sample, points, min_bandwidths, settings)
    else:
        groups = [(points.take(rows), min_bandwidths[rows]) for rows in split_groups(points)]
        weights = [group.total_weight for group, _ in groups]
        main = int(np.argmax(weights))
        fits = [
            _fit_group(sample, *group, groups[main][0], transform, settings) for group in groups
        ]
        fit = replace(
            fits[main],
            density=mix([fit.density for fit in fits], weights),
            bounds=(fits[0].bounds[0], fits[-1].bounds[1]),
        )
        given = settings.bounds
        given = given if transform is None else _within(given, transform.domain)
        if not settings.kernel.compact and any(part.density.support != given for part in fits):
            fit = replace(fit, density=Leaky(fit.density, given, sample.extent))
    return replace(fit, resolution=resolution, rows=points.values)


def _within(bounds: Interval, domain: Interval) -> Interval:
    return max(bounds[0], domain[0]), min(bounds[1], domain[1])


def _undo_rounding(
    sample: Source, summary: Summary, transform: Transform | None, settings: Settings
) -> tuple[Summary, Floats, float | None]:
    """The points to smooth, the least bandwidth that each supports, and the rounding step."""
    rounding = find_rounding(summary)
    if not (rounding.gridded and rounding.nodes.size):
        points = as_single_rows(summary, summary.tied) if summary.tied.any() else summary
        return points, 2 * (points.highs - points.lows), rounding.resolution
    rounding = replace(rounding, summary=discount_repeats(summary))
    # Spread no row past a bound; at the bound itself, half of its interval is left.
    low, high = _within(settings.bounds, transform.domain if transform else UNBOUNDED)
    if settings.period is None:
        points = rounding.spread(within=(low, high))
    else:
        turn = circle(sample.units, settings.period)
        points = join(rounding.spread().mapped(lambda values: wrap(values, turn)))
    steps: Floats | float = rounding.resolution or 0.0
    if rounding.mixed:  # the points that stand for the coarsest ties must not show either
        steps = max(steps, 1.5 * rounding.widths.max() / POINTS_PER_STEP)
    elif not steps:
        steps = np.interp(points.values, summary.values[rounding.nodes], rounding.widths)
    min_bandwidths = np.maximum(2 * (points.highs - points.lows), STEPS_PER_BANDWIDTH * steps)
    return points, min_bandwidths, rounding.resolution


def _fit_circle(sample: Source, points: Summary, min_bandwidths: Floats, settings: Settings) -> Fit:
    assert settings.period is not None
    turn = circle(sample.units, settings.period)
    if _can_smooth(points, settings):
        smoothed = smooth_on_circle(points, min_bandwidths, turn, sample.workers)
        return Fit(smoothed.density, smoothed.bandwidth)
    cut = emptiest_cut(points, settings.period)
    line = join(points.mapped(lambda values: wrap(values, (cut, cut + turn[1] - turn[0]))))
    bandwidth = _plain_bandwidth(line, line, min_bandwidths, sample.workers)
    rows = sample.with_values(points.values, points.weights)
    return Fit(kernel_estimate(rows, bandwidth, stated_axis(sample, settings), settings), bandwidth)


def _has_shape(points: Summary) -> bool:
    return points.size >= FEWEST_POINTS and points.effective_size >= FEWEST_POINTS / 2


def _can_smooth(points: Summary, settings: Settings) -> bool:
    """The local fit has its own Gaussian kernel and its own way to adapt."""
    return _has_shape(points) and not settings.kernel.compact and not settings.adaptive


def _fit_group(
    sample: Source,
    points: Summary,
    min_bandwidths: Floats,
    main: Summary,
    transform: Transform | None,
    settings: Settings,
) -> Fit:
    bounds = settings.bounds
    if _has_shape(points):
        ends = examine_ends(points)
        boundaries, bounds = find_edges(points, ends, settings)
        candidates = [transform]
        if settings.transform == "auto":
            candidates = propose_transforms(points, ends, min_bandwidths)
        fits = run(
            lambda option: smooth(
                points, min_bandwidths, option, boundaries, bounds, sample.workers
            ),
            candidates,
            sample.workers if points.size > 4096 else 1,
        )
        best = max(fits, key=lambda fit: fit.score)
        transform = best.transform
        if transform is not None and settings.transform == "auto":
            bounds = _within(bounds, transform.domain)
        if _can_smooth(points, settings):
            return Fit(best.density, best.bandwidth, bounds, transform)

    if transform is not None:
        min_bandwidths = min_bandwidths * transform.derivative(points.values, 1)
        points = points.mapped(transform.forward)
        main = points if _has_shape(points) else main.mapped(transform.forward)
    bandwidth = _plain_bandwidth(points, main, min_bandwidths, sample.workers)
    rows = sample.with_values(points.values, points.weights)
    density = kernel_estimate(rows, bandwidth, Axis(sample.units, transform, bounds), settings)
    return Fit(density, bandwidth, bounds, transform)


def _plain_bandwidth(
    points: Summary, main: Summary, min_bandwidths: Floats, workers: int | None
) -> float:
    """Sheather and Jones's; for a few stray rows, a wide rule on them or on the main group."""
    # A plain kernel need only hide the points that stand for a step, not the step itself.
    least = max(
        float(np.median(min_bandwidths)) / 3, 64 * float(np.spacing(abs(points.values).max()))
    )
    if _has_shape(points):
        return run_selector(sheather_jones, points, least, workers)
    scale = robust_scale(main) if _has_shape(main) else main.sd
    return max(scale * main.effective_size**-0.2, points.sd * points.effective_size**-0.2, least)
