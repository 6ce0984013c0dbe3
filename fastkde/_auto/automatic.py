"""The automatic estimate of everything but point masses.

Undo rounding; cut at vast gaps; in each group find edges, try a transform and smooth; add tails.
"""

import math
from dataclasses import replace

import numpy as np

from .._bandwidth.plugin import sheather_jones
from .._bandwidth.rules import robust_scale
from .._bandwidth.select import run_selector
from .._data.overlay import moved
from .._data.recording import Recording
from .._data.source import Rows, Source
from .._data.summary import Summary
from .._data.ungroup import Pieces, ungroup
from .._density.axis import UNBOUNDED, Axis, emptiest_cut, wrap
from .._density.base import Density
from .._density.line_model import Fit
from .._density.mixture import mix
from .._density.settings import Settings, stated_axis
from .._density.tails import faint_tails, with_tails
from .._density.textbook import kernel_estimate
from .._density.transforms import Transform
from .._engine.compile import Floats, Interval, dot
from .._engine.threads import run
from .choose_transform import propose_transforms
from .clusters import best_clusters
from .edges import Edges, End, examine_ends, find_edges, starts_near
from .groups import FEWEST_POINTS, split_groups
from .ladder import coarsened
from .smoothing import Smoothed, smooth, smooth_on_circle

#: Zero is a bound if the estimate would otherwise expect this many negative rows, though there are
#: none; or, in a large sample, put this share there.
NEGATIVE_ROWS, NEGATIVE_SHARE = 0.7, 0.0007
#: The 1% point of Kolmogorov's statistic; and how much more the cdf may move to smooth a heap.
KOLMOGOROV, HEAP_ALLOWANCE = 1.63, 0.018
MOST_REFITS = 4
#: In nats of held-out likelihood: a fit that is this much worse gets 1 / e of the weight.
#: See tools/tune_defaults.py.
TEMPERATURE = 3.0


def automatic_fit(
    source: Source, recording: Recording, transform: Transform | None, settings: Settings
) -> Fit:
    """Fit the bins of a recording; `transform` is the user's."""
    source.require_resolved()
    if settings.period is not None:
        pieces = ungroup(recording)
        fit = _fit_circle(source, pieces, settings)
        return replace(fit, resolution=recording.resolution, evidence=recording.bins.effective_size)
    zero, bounds = source.units.zero, settings.bounds
    if settings.discrete:  # the interval of the first value lies round it
        zero -= (recording.step or recording.values.gaps.min()) / 2
    could_stop = (
        settings.detect_bounds and source.low >= source.units.zero and not source.units.dated
    )
    if could_stop and starts_near(recording, source.units.zero):
        bounds = zero, bounds[1]
    for _ in range(MOST_REFITS):
        fit = _fit_within(source, recording, transform, replace(settings, bounds=bounds))
        negative = could_stop and bounds[0] < zero and fit.density.cdf(np.array([zero]))[0]
        if negative > max(NEGATIVE_ROWS / source.summary.effective_size, NEGATIVE_SHARE):
            bounds = zero, bounds[1]
        elif (
            recording.dispersion > 1.5 and settings.adjust <= 1 and _misses(fit.density, recording)
        ):
            recording = recording.less_dispersed()
        else:
            break
    return fit


def _misses(density: Density, recording: Recording) -> bool:
    """Whether scatter was smoothed away so far that the cdf is plainly off: then it was shape."""
    bins, values = recording.bins, recording.values
    share = bins.total_weight / values.total_weight
    nodes = np.unique(bins.cumulative[1:-1].searchsorted(np.linspace(0, 1, 200)))
    gaps = density.cdf(bins.highs[nodes]) - bins.cumulative[nodes + 1]
    heaps = max(float(np.diff(bins.cumulative).max()) / 2, 0.9 / math.sqrt(bins.effective_size))
    if dot(bins.weights, recording.rounded) > 0.9 * bins.total_weight:
        heaps = min(heaps, HEAP_ALLOWANCE)
    return bool(share * abs(gaps).max() > KOLMOGOROV / math.sqrt(values.effective_size) + heaps)


def _within(bounds: Interval, domain: Interval) -> Interval:
    return max(bounds[0], domain[0]), min(bounds[1], domain[1])


def _fit_within(
    source: Source, recording: Recording, transform: Transform | None, settings: Settings
) -> Fit:
    limits = _within(settings.bounds, transform.domain if transform else UNBOUNDED)
    # An atom at an end, such as a cap, is where the other rows stop too.
    atoms, (low, high) = recording.atoms.values, recording.values.extent
    if settings.detect_bounds and atoms.size:
        stops = low if atoms[0] == low else -math.inf, high if atoms[-1] == high else math.inf
        settings = replace(settings, bounds=_within(settings.bounds, stops))
    pieces = ungroup(recording, _within(limits, settings.bounds))
    groups, tails = split_groups(pieces.nodes)
    parts = [pieces.take(rows) for rows in groups]
    weights = [part.nodes.total_weight for part in parts]
    main = int(np.argmax(weights))
    fits, places = [], []
    for part, weight in zip(parts, weights, strict=True):
        ends = examine_ends(part.nodes, part.bin_rows)
        part = coarsened(part) if _can_smooth(part.nodes, settings) else part
        places.append(part.nodes.values)
        fits.append(_fit_group(source, part, ends, parts[main].nodes, transform, settings))
        if part.nodes.size > 1 and not settings.kernel.compact:
            poles = ends[0].infinite, ends[1].infinite
            tails += faint_tails(part.nodes, weight / pieces.nodes.total_weight, poles)
    density = with_tails(mix([fit.density for fit in fits], weights), tails, limits, source.workers)
    # An edge is not a bound of the data if atoms or stray rows lie beyond it.
    first, last = fits[0].bounds[0], fits[-1].bounds[1]
    bounds = (
        first if first <= low else settings.bounds[0],
        last if last >= high else settings.bounds[1],
    )
    return replace(
        fits[main],
        density=density,
        bounds=bounds if settings.detect_bounds else settings.bounds,
        resolution=recording.resolution,
        evidence=recording.bins.effective_size,
        rows=np.concatenate(places),
    )


def _fit_circle(source: Source, pieces: Pieces, settings: Settings) -> Fit:
    turn, period = settings.turn, settings.turn[1] - settings.turn[0]
    points = moved(pieces.nodes, lambda values: wrap(values, turn))
    least = np.interp(points.values, pieces.nodes.values, pieces.min_bandwidths, period=period)
    cut, axis = emptiest_cut(points, period), stated_axis(source, settings)
    if _can_smooth(points, settings):
        smoothed = smooth_on_circle(points, least, turn, source.workers)
        fit = Fit(smoothed.density, smoothed.bandwidth, rows=points.values)
        return _adjusted(fit, source.with_values(points.values, points.weights), axis, settings)
    line = moved(points, lambda values: wrap(values, (cut, cut + period)))
    bandwidth = settings.adjust * _plain_bandwidth(line, line, least, source.workers)
    rows = source.with_values(points.values, points.weights)
    return Fit(kernel_estimate(rows, bandwidth, axis, settings), bandwidth, rows=points.values)


def _has_shape(points: Summary) -> bool:
    return points.size >= FEWEST_POINTS and points.effective_size >= FEWEST_POINTS / 2


def _can_smooth(points: Summary, settings: Settings) -> bool:
    """The local fit has its own Gaussian kernel and its own way to adapt."""
    return _has_shape(points) and not settings.kernel.compact and not settings.adaptive


def _fit_group(
    source: Source,
    pieces: Pieces,
    ends: tuple[End, End],
    main: Summary,
    transform: Transform | None,
    settings: Settings,
) -> Fit:
    points, least, _ = pieces
    bounds, best = settings.bounds, None
    if _has_shape(points):
        edges = find_edges(points, ends, settings)
        candidates = [transform]
        if settings.transform == "auto":
            candidates = propose_transforms(points, ends, least, settings.bounds)
        fits = run(
            lambda option: smooth(points, least, option, edges, source.workers),
            candidates,
            source.workers if points.size > 4096 else 1,
        )
        if transform is None and _can_smooth(points, settings):
            fits += _cluster_fits(source, pieces, edges, settings, max(fit.score for fit in fits))
        best = _averaged(fits)
        transform, bounds = best.transform, edges.padded
        if _can_smooth(points, settings) and settings.adjust == 1:
            return Fit(best.density, best.bandwidth, edges.found, transform)

    if transform is not None:
        least = least * transform.derivative(points.values, 1)
        points = _at_means(points).mapped(transform.forward)
        main = points if _has_shape(points) else _at_means(main).mapped(transform.forward)
    rows, axis = (
        source.with_values(points.values, points.weights),
        Axis(source.units, transform, bounds),
    )
    if best is not None and _can_smooth(points, settings):
        return _adjusted(Fit(best.density, best.bandwidth, bounds, transform), rows, axis, settings)
    bandwidth = settings.adjust * _plain_bandwidth(points, main, least, source.workers)
    return Fit(kernel_estimate(rows, bandwidth, axis, settings), bandwidth, bounds, transform)


def _at_means(points: Summary) -> Summary:
    """The ends of a node may lie where a transform is infinite."""
    return replace(points, lows=points.values, highs=points.values)


def _cluster_fits(
    source: Source, pieces: Pieces, edges: Edges, settings: Settings, rival: float
) -> list[Smoothed]:
    clusters = best_clusters(pieces.nodes, pieces.min_bandwidths)
    if clusters is None or clusters.score < rival - 3 * TEMPERATURE:
        return []
    centres = source.with_values(clusters.means, clusters.shares)
    density = kernel_estimate(
        centres, clusters.sd, Axis(source.units, None, edges.padded), settings
    )
    return [Smoothed(density, None, clusters.sd, clusters.score)]


def _averaged(fits: list[Smoothed]) -> Smoothed:
    """The best fit, mixed with any that predicts nearly as well; that steadies the choice."""
    best = max(fits, key=lambda fit: fit.score)
    odds = [math.exp((fit.score - best.score) / TEMPERATURE) for fit in fits]
    kept = [(fit.density, odd) for fit, odd in zip(fits, odds, strict=True) if odd > 0.05]
    return replace(best, density=mix(*zip(*kept, strict=True)))


def automatic_share(adjust: float) -> float:
    """The automatic estimate fades into a plain sum, fully at an `adjust` of 2 or 0.5."""
    return max(1 - abs(math.log2(adjust)), 0) ** 2


def _adjusted(fit: Fit, rows: Rows, axis: Axis, settings: Settings) -> Fit:
    if settings.adjust == 1:
        return fit
    bandwidth = fit.bandwidth * settings.adjust
    plain = kernel_estimate(rows, bandwidth, axis, settings)
    kept = automatic_share(settings.adjust)
    density = mix([fit.density, plain], [kept, 1 - kept]) if kept else plain
    return replace(fit, density=density, bandwidth=bandwidth)


def _plain_bandwidth(
    points: Summary, main: Summary, min_bandwidths: Floats, workers: int | None
) -> float:
    """Sheather and Jones's; for a few stray rows, a wide rule on them or on the main group."""
    least = max(float(np.median(min_bandwidths)), 64 * float(np.spacing(abs(points.values).max())))
    if _has_shape(points):
        return run_selector(sheather_jones, points, least, workers)
    scale = robust_scale(main) if _has_shape(main) else main.sd
    return max(scale * main.effective_size**-0.2, points.sd * points.effective_size**-0.2, least)
