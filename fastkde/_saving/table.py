"""The stored kinds that make up the estimate of several columns."""

from typing import Any

from .._data.matrix import Matrix
from .._density.axis import Axis
from .._density.joint.density import JointDensity
from .._density.joint.model import JointModel
from .._density.joint.sums import JointSum
from .._density.kernels import KERNELS
from .._engine.compile import Floats
from .._engine.mixtures import Parts
from .._table.columns import Levels, Numeric
from .._table.derived import Order
from .._table.member import Member
from .._table.model import StackModel
from .._table.scales import Own, Scale, Scores
from .._table.stack import Stack
from .column import require_finite
from .graph import Kind


def _matrix(**fields: Any) -> Matrix:
    require_finite(fields["rows"], "rows")
    return Matrix(**fields)


def _joint_sum(
    rows: Matrix,
    covariance: Floats,
    kernel: str,
    rtol: float,
    axes: tuple[Axis, ...],
    error: float | None,
    count: int,
) -> JointModel:
    if not len(axes) == len(covariance) == rows.dimensions:
        raise ValueError("its axes do not match its rows")
    base = JointSum(rows, covariance, KERNELS[kernel], rtol)
    model = JointModel(JointDensity(base, axes, error))
    model.count = count
    return model


def _member(scales: tuple[Scale, ...], **parts: Floats) -> Member:
    if len(scales) != parts["means"].shape[1]:
        raise ValueError("its scales do not match its parts")
    return Member(scales, Parts(**parts))


def _stack(columns: Any, members: Any, chosen: Any, orders: Any, **fields: Any) -> StackModel:
    stack = Stack(columns, members)
    if any(member.parts.levels.shape[1] != stack.layout.unseen + 1 for member in members):
        raise ValueError("its levels do not match its parts")
    return StackModel(
        stack, chosen=dict(chosen), orders=tuple(Order(*order) for order in orders), **fields
    )


TABLE = [
    Kind(
        "matrix",
        Matrix,
        "rows[n,d] weights[n?] counts[n?] lows[d] highs[d] space",
        _matrix,
        threaded=True,
    ),
    Kind(
        "joint_sum",
        JointModel,
        "rows covariance[d,d] kernel rtol axes error count",
        _joint_sum,
        {
            "rows": "density.base.data",
            "kernel": "kernel.name",
            "rtol": "density.base.rtol",
            "error": "density.error",
        },
    ),
    Kind("own_scale", Own, "axis fit centre spread lowest opened", Own),
    Kind("normal_scores", Scores, "axis fit rare", Scores),
    Kind("numeric", Numeric, "axis fit own scores spread recorded discrete", Numeric),
    Kind("levels", Levels, "axis values[k] shares[k] rare width spread", Levels),
    Kind(
        "member",
        Member,
        "scales weights[k] means[k,d] covariances[k,d,d] levels[k,m]",
        _member,
        {name: f"parts.{name}" for name in ("weights", "means", "covariances", "levels")},
    ),
    Kind(
        "stack",
        StackModel,
        "columns members gappy space covariance[d,d] count sample "
        "chosen error orders own_margins takes_gaps",
        _stack,
        {
            "columns": "whole.layout.columns",
            "members": "whole.members",
            "orders": lambda model: list(map(tuple, model.orders)),
            "chosen": lambda model: list(model.chosen.items()),
        },
        threaded=True,
    ),
]
