"""Marginal and conditional densities. Those of a Gaussian sum are Gaussian sums too."""

import itertools

import numpy as np

from ..._data.matrix import Matrix
from ..._engine.compile import Floats
from ..axis import UNBOUNDED
from .density import JointDensity
from .sums import JointSum


def _require_gaussian(density: JointDensity, what: str) -> None:
    if density.base.kernel.compact:
        raise ValueError(
            f"the {what} of a {density.base.kernel.name} kernel is not a kernel of that kind; "
            "build the estimate with kernel='gaussian'"
        )


def marginal(density: JointDensity, kept: list[int]) -> JointDensity:
    _require_gaussian(density, "marginal")
    base = density.base
    data = base.data.with_rows(base.data.rows[:, kept], axes=kept)
    return _rebuilt(density, data, base.matrix[np.ix_(kept, kept)], kept)


def _rebuilt(density: JointDensity, data: Matrix, matrix: Floats, kept: list[int]) -> JointDensity:
    base = JointSum(data, matrix, density.base.kernel, density.base.rtol)
    return JointDensity(
        base, tuple(density.axes[i] for i in kept), 0.0 if density.error == 0 else None
    )


def conditional(density: JointDensity, values: dict[int, float]) -> JointDensity:
    """Each kernel is reweighted by its height at the values, and slides along its regression."""
    _require_gaussian(density, "conditional")
    base, space, given = density.base, density.base.data.space, list(values)
    kept = [i for i in range(len(density.axes)) if i not in values]
    for i, value in values.items():
        if not density.axes[i].holds(np.array(value)):
            raise ValueError(
                f"the value for {space.label(i)} has no density; pass one inside its bounds"
            )
    t = np.array([density.axes[i].forward(np.array(value)) for i, value in values.items()])
    precision = np.linalg.inv(base.matrix[np.ix_(given, given)])
    regression = base.matrix[np.ix_(kept, given)] @ precision
    matrix = base.matrix[np.ix_(kept, kept)] - regression @ base.matrix[np.ix_(given, kept)]

    centres, logs = [], []
    for choice in itertools.product(*(density.images[i] for i in given)):
        signs, pivots, anchors = np.array(choice).T
        steps = pivots + signs * (np.clip(t, -1e100, 1e100) - anchors) - base.data.rows[:, given]
        log = -0.5 * np.einsum("na,ab,nb->n", steps, precision, steps)
        log += np.log(base.data.weights) if base.data.weights.size else 0
        heavy = log > log.max() - 300
        centres.append(base.data.rows[heavy][:, kept] + steps[heavy] @ regression.T)
        logs.append(log[heavy])
    rows, log = np.concatenate(centres), np.concatenate(logs)
    rows, log = rows[log > log.max() - 300], log[log > log.max() - 300]

    for column, i in enumerate(kept):
        axis, folded = density.axes[i], density.axes[i].fold(rows[:, column])
        mirrored = (
            not axis.periodic and axis.boundaries != UNBOUNDED and (folded != rows[:, column]).any()
        )
        if mirrored and np.count_nonzero(matrix[column]) > 1:
            raise ValueError(
                f"{space.label(i)} has bounds and is correlated with another free axis, so the "
                "conditional is no kernel sum; take a marginal first, or use one bandwidth per axis"
            )
        rows[:, column] = folded
    data = base.data.with_rows(rows, np.exp(log - log.max()), kept)
    return _rebuilt(density, data, (matrix + matrix.T) / 2, kept)
