"""From checked rows and the options of `KDE` to a joint density."""

import math
from typing import Any

import numpy as np

from .._bandwidth.matrices import select_matrix
from .._data.containers import is_a
from .._data.matrix import Matrix
from .._data.options import brief, check_covariance, check_flag, counted
from .._data.rows import LARGEST
from .._data.space import Space
from .._data.units import PLAIN
from .._density.axis import UNBOUNDED, Axis, wrap
from .._density.joint.density import JointDensity
from .._density.joint.model import JointModel
from .._density.joint.sums import JointSum
from .._density.model import TableModel
from .._density.settings import Options, Settings, as_adjust, check_settings, is_auto, stated_axis
from .._density.sketch_error import MOST_ERROR, least_widening, plane_error, refuse_finer
from .._engine.compile import ABSENT, Floats
from .._table.fit import fit_table


def wants_stack(options: Options) -> bool:
    """A compact kernel has no place in a mixture of normals, so it gets a plain sum."""
    return is_auto(options.bandwidth) and options.kernel == "gaussian"


def options_by_axis(space: Space, options: Options) -> list[Options]:
    check_flag(options.adaptive, "adaptive")
    if (
        options.adaptive
        or options.discrete is True
        or not (options.atoms is None or isinstance(options.atoms, str))
    ):
        raise ValueError("discrete, adaptive and atoms apply only in one dimension; leave them out")
    bandwidth = options.bandwidth if isinstance(options.bandwidth, str) else 1.0
    choices = zip(
        space.per_axis(options.bounds, "bounds", "auto", pairs=True),
        space.per_axis(options.transform, "transform", "auto"),
        space.per_axis(options.period, "period", None),
        strict=True,
    )
    shared = options._replace(bandwidth=bandwidth, adjust=1.0)
    return [shared._replace(bounds=b, transform=t, period=p) for b, t, p in choices]


def fit_joint(data: Matrix, options: Options) -> TableModel:
    by_axis, adjust = options_by_axis(data.space, options), as_adjust(options.adjust)
    if not wants_stack(options):
        return _kernel_sum(data, options.bandwidth, by_axis, adjust)
    if data.count <= data.dimensions:
        raise ValueError(
            f"data has {counted(data.count, 'row')} and {data.dimensions} columns; pass more rows "
            "than columns, or data.T if it is transposed"
        )
    if data.effective_size < 1.5:
        raise ValueError(
            "weights put nearly everything on one row, so no shape can be estimated; "
            "pass more even weights, or a number as bandwidth"
        )
    return fit_table(data, by_axis, adjust)


def _kernel_sum(
    data: Matrix, bandwidth: object, options: list[Options], adjust: float
) -> JointModel:
    axes, changed = [], {}
    for i, own in enumerate(options):
        plain = all(
            option is None or isinstance(option, str) for option in (own.bounds, own.period)
        )
        # Reading a column out of the rows costs a copy, which plain options do not need.
        needed = not plain or own.transform not in ("auto", None)
        column = data.column(i) if needed else data.with_rows(data.rows[:1], ABSENT).column(i)
        settings = check_settings(column, own)
        axes.append(axis := stated_axis(column, settings))
        if axis.transform is not None or axis.periodic:
            changed[i] = _moved(data.rows[:, i], axis)
            data = data.stretched(i, axis.slope)
    data = _with_columns(data, changed)

    if isinstance(bandwidth, str):
        matrix = _selected_matrix(data, bandwidth, axes)
    else:
        matrix = _given_matrix(data, bandwidth, axes)
    matrix = matrix * adjust**2
    for axis, variance in zip(axes, np.diag(matrix), strict=True):
        axis.check_bandwidth(math.sqrt(variance))
    error = _sketch_error(data, matrix, axes, settings)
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
    return select_matrix(data, method)


def _sketch_error(data: Matrix, matrix: Floats, axes: list[Axis], settings: Settings) -> float:
    """The most that a sketch's cells can change the sum, unless they are too coarse to serve."""
    images = 2 ** sum(axis.boundaries != UNBOUNDED for axis in axes)

    def error_at(factor: float) -> float:
        return images * plane_error(data, matrix * factor**2)

    if (error := error_at(1)) and settings.kernel.compact:
        raise ValueError(
            "a sketch of two columns serves only kernel='gaussian'; pass that, or the rows"
        )
    if error <= MOST_ERROR[2]:
        return error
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


def _given_matrix(data: Matrix, bandwidth: object, axes: list[Axis]) -> Floats:
    units = [axis.kernel_units for axis in axes]
    if is_a(bandwidth, "pandas", "DataFrame") and (names := list(data.space.names or ())):
        labelled: Any = bandwidth
        if set(names) <= set(labelled.index) & set(labelled.columns):
            bandwidth = labelled.loc[names, names]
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
