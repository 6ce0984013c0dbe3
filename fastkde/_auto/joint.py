"""From checked rows and the options of `KDE` to a joint density."""

import math
from dataclasses import replace

import numpy as np

from .._bandwidth.matrices import select_matrix, subsample
from .._data.matrix import Matrix
from .._data.options import brief, check_covariance, check_flag
from .._data.rows import LARGEST
from .._data.source import Source
from .._data.units import PLAIN
from .._density.axis import UNBOUNDED, Axis, wrap
from .._density.joint.density import JointDensity
from .._density.joint.model import JointModel
from .._density.joint.sums import JointSum
from .._density.settings import Options, Settings, check_settings, stated_axis
from .._density.sketch_error import MOST_ERROR, least_widening, plane_error, refuse_finer
from .._density.transforms import Asinh, Log, Transform
from .._engine.compile import ABSENT, Floats
from .choose_transform import propose_transforms
from .edges import examine_ends, find_edges


def fit_joint(data: Matrix, options: Options) -> JointModel:
    check_flag(options.adaptive, "adaptive")
    if (
        options.adaptive
        or options.discrete is True
        or not (options.atoms is None or isinstance(options.atoms, str))
    ):
        raise ValueError("discrete, adaptive and atoms apply only in one dimension; leave them out")
    space, bandwidth = data.space, options.bandwidth
    shared = options._replace(bandwidth=bandwidth if isinstance(bandwidth, str) else 1.0)
    choices = zip(
        space.per_axis(options.bounds, "bounds", "auto", pairs=True),
        space.per_axis(options.transform, "transform", "auto"),
        space.per_axis(options.period, "period", None),
        strict=True,
    )
    axes, changed = [], {}
    for i, (bounds, transform, period) in enumerate(choices):
        plain = all(option is None or isinstance(option, str) for option in (bounds, period))
        # Reading a column out of the rows costs a copy, which plain options do not need.
        needed = not plain or transform not in ("auto", None) or shared.bandwidth == "auto"
        column = data.column(i) if needed else data.with_rows(data.rows[:1], ABSENT).column(i)
        own = shared._replace(bounds=bounds, transform=transform, period=period)
        settings = check_settings(column, own)
        axis = _axis(column, settings, data.dimensions)
        axes.append(axis)
        if axis.transform is not None or axis.periodic:
            changed[i] = _moved(data.rows[:, i], axis)
            data = data.stretched(i, axis.slope)
    data = _with_columns(data, changed)

    if isinstance(bandwidth, str):
        matrix = _selected_matrix(data, bandwidth, axes)
    else:
        matrix = _given_matrix(data, bandwidth, axes)
    matrix = matrix * settings.adjust**2
    for axis, variance in zip(axes, np.diag(matrix), strict=True):
        axis.check_bandwidth(math.sqrt(variance))
    matrix, error = _served(data, matrix, axes, settings)
    base = JointSum(data, matrix, settings.kernel, settings.rtol)
    return JointModel(JointDensity(base, tuple(axes), error))


def _moved(values: Floats, axis: Axis) -> Floats:
    return wrap(values, axis.bounds) if axis.periodic else axis.forward(values)


def _selected_matrix(data: Matrix, method: str, axes: list[Axis]) -> Floats:
    circles = {i: axis for i, axis in enumerate(axes) if axis.periodic}
    unrolled = {
        i: wrap(data.rows[:, i], axis.emptiest_turn(data.column(i))) for i, axis in circles.items()
    }
    data = _with_columns(data, unrolled)
    if any(axis.inferred for axis in axes):
        return _select_within_edges(data, axes)
    return select_matrix(data, method)


def _served(
    data: Matrix, matrix: Floats, axes: list[Axis], settings: Settings
) -> tuple[Floats, float]:
    """The kernel's covariance, widened if it is automatic and a sketch needs that; its error."""
    images = 2 ** sum(axis.boundaries != UNBOUNDED for axis in axes)

    def error_at(factor: float) -> float:
        return images * plane_error(data, matrix * factor**2)

    if (error := error_at(1)) and settings.kernel.compact:
        raise ValueError(
            "a sketch of two columns serves only kernel='gaussian'; pass that, or the rows"
        )
    if error <= MOST_ERROR[2]:
        return matrix, error
    if settings.automatic and (cells := data.cell_errors) is not None:
        cell = np.diag(np.average(cells.widths**2, axis=0, weights=data.weights)) / 16
        factor = least_widening(lambda k: images * plane_error(data, matrix + cell * k**2), 2)
        wider = matrix + cell * factor**2
        # How much lower that makes the peak of a normal density like the data's.
        spread = data.covariance
        loss = 1 - np.sqrt(np.linalg.det(np.linalg.solve(spread + wider, spread + matrix)))
        if loss < MOST_ERROR[2]:
            return wider, min(images * plane_error(data, wider) + float(loss), 1.0)
    factor = least_widening(error_at, 2)
    pairs = list(zip([axis.kernel_units for axis in axes], np.sqrt(np.diag(matrix)), strict=True))
    sizes = (tuple(units.length_outward(k * sd) for units, sd in pairs) for k in (1, 1.01 * factor))
    raise refuse_finer(*map(brief, sizes))


def _with_columns(data: Matrix, columns: dict[int, Floats]) -> Matrix:
    if not columns:
        return data
    rows = data.rows.copy()
    for i, values in columns.items():
        rows[:, i] = values
    return data.with_rows(rows)


def _axis(column: Source, settings: Settings, dimensions: int) -> Axis:
    axis = stated_axis(column, settings)
    if settings.transform == "auto":
        axis = replace(axis, transform=_taming_transform(column))
    # Above two dimensions, reflections multiply and no conditional would be a kernel sum.
    if settings.detect_bounds and axis.plain and dimensions == 2 and _varies_freely(column):
        edges = find_edges(column.summary, examine_ends(column.summary), settings).padded
        return replace(axis, bounds=edges, inferred=edges != UNBOUNDED)
    return axis


def _varies_freely(column: Source) -> bool:
    return column.summary.size >= 100 and column.summary.counts.max() <= 0.1 * column.count


def _select_within_edges(data: Matrix, axes: list[Axis]) -> Floats:
    """Select on rows that go on past each edge and fade out, or it would narrow the kernel."""
    try:
        data.require_full_rank("")
    except ValueError:  # mirrored rows would hide it
        return select_matrix(data, "auto")
    (rows, weights), rng = subsample(data, 10_000), np.random.default_rng(0)
    size = len(rows)
    for i, axis in enumerate(axes):
        values, parts = rows[:, i], [(rows, weights)]
        for edge in filter(math.isfinite, axis.bounds if axis.inferred else ()):
            depth = np.minimum(abs(values - edge) / (4 * values.std()), 1)
            kept = rng.random(len(rows)) < np.cos(np.pi / 2 * depth) ** 2
            parts.append((rows[kept], weights[kept]))
            parts[-1][0][:, i] = 2 * edge - values[kept]
        rows, weights = map(np.concatenate, zip(*parts, strict=True))
    matrix = select_matrix(data.with_rows(rows, weights), "auto")
    return matrix * (size / data.count) ** (2 / (data.dimensions + 4))


def _taming_transform(column: Source) -> Transform | None:
    """An asinh for a column so skewed or heavy-tailed that no one bandwidth could serve it."""
    summary = column.summary
    if not _varies_freely(column):
        return None
    first, low, high, last = summary.quantiles(np.array([0.01, 0.25, 0.75, 0.99]))
    if last - first < 6.5 * (high - low):  # a normal has 3.4, an exponential 4.2
        return None
    best = propose_transforms(
        summary, examine_ends(summary), summary.highs - summary.lows, UNBOUNDED
    )[-1]
    if isinstance(best, Log):  # nearly the same, but defined beyond the edge too
        return Asinh(best.edge, abs((first if best.side > 0 else last) - best.edge))
    return best if isinstance(best, Asinh) else None


def _given_matrix(data: Matrix, bandwidth: object, axes: list[Axis]) -> Floats:
    units = [axis.kernel_units for axis in axes]
    if not isinstance(bandwidth, dict) and np.ndim(np.array(bandwidth, object)) >= 2:
        matrix = PLAIN.inward(bandwidth, "bandwidth")
        if matrix.shape != (data.dimensions,) * 2:
            raise ValueError(
                f"bandwidth has shape {matrix.shape}; a matrix must be {(data.dimensions,) * 2}"
            )
        scales = np.array([unit.scale for unit in units])
        matrix = check_covariance(matrix / scales / scales[:, None], "bandwidth")
    else:
        given = data.space.per_axis(bandwidth, "bandwidth", None)
        matrix = np.diag(
            [
                min(unit.length(h, "bandwidth"), 2 * LARGEST) ** 2
                for unit, h in zip(units, given, strict=True)
            ]
        )
    sds, sizes = np.sqrt(np.diag(matrix)), np.maximum(np.maximum(-data.lows, data.highs), 1)
    if ((sds < sizes * 1e-100) | (sds > 1e100)).any():
        raise ValueError(
            "bandwidth and the data differ in size by over 1e100; pass it in their units"
        )
    return matrix
