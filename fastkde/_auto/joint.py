"""From checked rows and the options of `KDE` to a joint density."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._bandwidth.matrices import select_matrix, subsample
from .._data.matrix import Matrix
from .._data.options import brief, check_flag
from .._data.rows import LARGEST, Sample
from .._data.sketch_matrix import SketchedMatrix
from .._data.units import PLAIN, Units
from .._density.joint.density import Axis, JointDensity
from .._density.joint.sums import JointSum
from .._density.settings import UNBOUNDED, Settings, check_settings
from .._density.sketch_error import MOST_ERROR, least_widening, plane_error, refuse_finer
from .._density.textbook import WIDEST_FOLD, circle, emptiest_cut, named_transform, wrap
from .._density.transforms import Asinh, Log, Transform
from .._engine.compile import Floats
from .choose_transform import propose_transforms
from .edges import examine_ends, find_edges
from .recipe import on_circle


def per_axis(data: Matrix, option: Any, name: str, default: Any, pairs: bool = False) -> list[Any]:
    """An option for each axis, from one for all, one per axis, or a dict by name or position."""
    if isinstance(option, dict):
        chosen = {data.axis(key, name): value for key, value in option.items()}
        return [chosen.get(axis, default) for axis in range(data.width)]
    if isinstance(option, str) or not np.iterable(option):
        return [option] * data.width
    items = list(option)
    if (
        pairs
        and len(items) == 2
        and not any(np.iterable(item) for item in items)
        and items != [None, None]
    ):
        return [option] * data.width
    if len(items) != data.width:
        raise ValueError(
            f"{name} has {len(items)} entries, but data has {data.width} columns; pass one each"
        )
    return items


def fit_joint(data: Matrix, options: dict[str, Any]) -> JointDensity:
    check_flag(options["adaptive"], "adaptive")
    if options["adaptive"] or not (options["atoms"] is None or isinstance(options["atoms"], str)):
        raise ValueError("adaptive and atoms apply only in one dimension; leave them out")
    bandwidth = options["bandwidth"]
    shared: dict[str, Any] = options | {
        "bandwidth": bandwidth if isinstance(bandwidth, str) else 1.0
    }
    choices = zip(
        per_axis(data, options["bounds"], "bounds", "auto", pairs=True),
        per_axis(data, options["transform"], "transform", "auto"),
        per_axis(data, options["period"], "period", None),
        strict=True,
    )
    axes, changed = [], {}
    for i, (bounds, transform, period) in enumerate(choices):
        plain = all(option is None or isinstance(option, str) for option in (bounds, period))
        # Reading a column out of the rows costs a copy, which plain options do not need.
        needed = not plain or transform not in ("auto", None) or shared["bandwidth"] == "auto"
        column = data.column(i) if needed else data.with_rows(data.rows[:1]).column(i)
        settings = check_settings(
            column, **shared | {"bounds": bounds, "transform": transform, "period": period}
        )
        axes.append(_axis(column, settings, data.width))
        if axes[-1].transform is not None or axes[-1].periodic:
            changed[i] = axes[-1].forward(on_circle(column, settings).values)
            data = data.stretched(i, axes[-1].slope(column.values))
    data = _with_columns(data, changed)

    if isinstance(bandwidth, str):
        unrolled = {
            i: _unrolled(data.column(i), axis) for i, axis in enumerate(axes) if axis.periodic
        }
        line, edged = _with_columns(data, unrolled), any(axis.inferred for axis in axes)
        matrix = _select_within_edges(line, axes) if edged else select_matrix(line, bandwidth)
    else:
        matrix = _given_matrix(data, bandwidth, axes)
    widths = np.array([axis.walls[1] - axis.walls[0] for axis in axes])
    if (np.sqrt(np.diag(matrix)) > WIDEST_FOLD * widths).any():
        raise ValueError(
            f"bandwidth is over {WIDEST_FOLD} times a period or bounds; pass a smaller one"
        )
    matrix, error = _served(data, matrix, axes, settings)
    return JointDensity(JointSum(data, matrix, settings.kernel, settings.rtol), tuple(axes), error)


def _served(
    data: Matrix, matrix: Floats, axes: list[Axis], settings: Settings
) -> tuple[Floats, float]:
    """The kernel's covariance, widened if it is automatic and a sketch needs that; its error."""
    images = 2 ** sum(axis.walls != UNBOUNDED for axis in axes)

    def error_at(factor: float) -> float:
        return images * plane_error(data, matrix * factor**2)

    if (error := error_at(1)) and settings.kernel.compact:
        raise ValueError(
            "a sketch of two columns serves only kernel='gaussian'; pass that, or the rows"
        )
    if error <= MOST_ERROR[2]:
        return matrix, error
    if settings.automatic and isinstance(data, SketchedMatrix):
        cell = np.diag(np.average(data.widths**2, axis=0, weights=data.weights)) / 16
        wider = (
            matrix
            + cell
            * least_widening(lambda k: images * plane_error(data, matrix + cell * k**2), 2) ** 2
        )
        # How much lower that makes the peak of a normal density like the data's.
        spread = data.covariance
        loss = 1 - np.sqrt(np.linalg.det(np.linalg.solve(spread + wider, spread + matrix)))
        if loss < MOST_ERROR[2]:
            return wider, min(images * plane_error(data, wider) + float(loss), 1.0)
    factor = least_widening(error_at, 2)
    pairs = list(zip(kernel_units(data, axes), np.sqrt(np.diag(matrix)), strict=True))
    sizes = (tuple(units.length_outward(k * sd) for units, sd in pairs) for k in (1, 1.01 * factor))
    raise refuse_finer(*map(brief, sizes))


def kernel_units(data: Matrix, axes: Sequence[Axis]) -> list[Units]:
    pairs = zip(data.units, axes, strict=True)
    return [units if axis.transform is None else PLAIN for units, axis in pairs]


def _with_columns(data: Matrix, columns: dict[int, Floats]) -> Matrix:
    if not columns:
        return data
    rows = data.rows.copy()
    for i, values in columns.items():
        rows[:, i] = values
    return data.with_rows(rows)


def _unrolled(column: Sample, axis: Axis) -> Floats:
    period = axis.bounds[1] - axis.bounds[0]
    cut = emptiest_cut(column.summary, period)
    return wrap(column.values, (cut, cut + period))


def _axis(column: Sample, settings: Settings, width: int) -> Axis:
    if settings.period is not None:
        return Axis(None, circle(column.units, settings.period), True)
    if settings.transform == "auto":
        transform = _taming_transform(column)
    else:
        transform = settings.transform and named_transform(
            settings.transform, column, settings.bounds
        )  # type: ignore[assignment]
    # Above two dimensions, reflections multiply and no conditional would be a kernel sum.
    if settings.detect_bounds and transform is None and width == 2 and _varies_freely(column):
        edges = find_edges(column.summary, examine_ends(column.summary), settings)[1]
        return Axis(None, edges, inferred=edges != UNBOUNDED)
    return Axis(transform, settings.bounds)


def _varies_freely(column: Sample) -> bool:
    return column.summary.size >= 100 and column.summary.counts.max() <= 0.1 * column.size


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
    return matrix * (size / data.count) ** (2 / (data.width + 4))


def _taming_transform(column: Sample) -> Transform | None:
    """An asinh for a column so skewed or heavy-tailed that no one bandwidth could serve it."""
    summary = column.summary
    if not _varies_freely(column):
        return None
    first, low, high, last = summary.quantiles(np.array([0.01, 0.25, 0.75, 0.99]))
    if last - first < 6.5 * (high - low):  # a normal has 3.4, an exponential 4.2
        return None
    best = propose_transforms(summary, examine_ends(summary), summary.highs - summary.lows)[-1]
    if isinstance(best, Log):  # nearly the same, but defined beyond the edge too
        return Asinh(best.edge, abs((first if best.side > 0 else last) - best.edge))
    return best if isinstance(best, Asinh) else None


def _given_matrix(data: Matrix, bandwidth: Any, axes: list[Axis]) -> Floats:
    units = kernel_units(data, axes)
    if not isinstance(bandwidth, dict) and np.ndim(np.array(bandwidth, object)) >= 2:
        matrix = PLAIN.inward(bandwidth, "bandwidth")
        if matrix.shape != (data.width,) * 2:
            raise ValueError(
                f"bandwidth has shape {matrix.shape}; a matrix must be {(data.width,) * 2}"
            )
        scales = np.array([unit.scale for unit in units])
        matrix = check_covariance(matrix / scales / scales[:, None], "bandwidth")
    else:
        given = per_axis(data, bandwidth, "bandwidth", None)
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


def check_covariance(matrix: Floats, name: str) -> Floats:
    """A square matrix, if it is a valid covariance."""
    if np.isfinite(matrix).all() and (np.diag(matrix) > 0).all():
        sds = np.sqrt(np.diag(matrix))
        correlations = matrix / sds / sds[:, None]
        if (
            abs(correlations - correlations.T).max() < 1e-8
            and np.linalg.eigvalsh(correlations)[0] > 1e-15
        ):
            return (matrix + matrix.T) / 2
    raise ValueError(
        f"{name} is not a symmetric, positive definite matrix; pass a valid covariance"
    )
