"""Adds a short row of numbers to a table in vector instructions.

Stores limit the speed of binning, and Numba does not join adjacent ones by itself.
These check no bounds, even when Numba is asked to, so callers clamp `start`.
Each has a plain form, which says what it does and runs when the compiler is turned off.
"""

from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from .compile import Floats

#: Row k holds the coefficients of t ** k in the cubic Lagrange weights of nodes -1, 0, 1 and 2.
CUBIC = np.array([[0, 6, 0, 0], [-2, -3, 6, -1], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
#: The length of the rows that `add_row` and `add_column` take.
ROW = 24
_ROW = ir.VectorType(ir.DoubleType(), ROW)


def _splat(builder: ir.IRBuilder, scalar: ir.Value, vector: ir.VectorType) -> ir.Value:
    lone = builder.insert_element(vector(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(lone, lone, ir.VectorType(ir.IntType(32), vector.count)(None))


def _generator(basis: Sequence[Sequence[float]], count: int) -> Callable[..., None]:
    """Code to add `weight * sum of basis[k] * t ** k`; if `count` is larger, in rising powers."""
    lanes = len(basis)
    vector = ir.VectorType(ir.DoubleType(), lanes)

    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> None:
        array, start, weight, offset = arguments[:4]

        # Horner's rule on whole vectors needs no shuffling of lanes.
        offsets, addend, fused = (
            _splat(builder, offset, vector),
            vector(list(map(float, basis[-1]))),
            ("contract",),
        )
        for row in basis[-2::-1]:
            product = builder.fmul(addend, offsets, flags=fused)
            addend = builder.fadd(product, vector(list(map(float, row))), flags=fused)
        addend, stride = (
            builder.fmul(addend, _splat(builder, weight, vector)),
            builder.fmul(offsets, offsets),
        )
        stride = stride if lanes == 2 else builder.fmul(stride, stride)
        data = context.make_array(signature.args[0])(context, builder, array).data
        for k in range(0, count, lanes):
            place = builder.gep(builder.gep(data, [start]), [ir.IntType(32)(k)])
            place = builder.bitcast(place, vector.as_pointer())
            builder.store(builder.fadd(builder.load(place, align=8), addend), place, align=8)
            addend = builder.fmul(addend, stride)

    return generate


@intrinsic
def _add_powers(
    _: object,
    table: types.Type,
    start: types.Type,
    weight: types.Type,
    offset: types.Type,
    terms: types.Type,
) -> tuple[Signature, Callable[..., None]]:
    signature = types.void(table, types.int64, types.float64, types.float64, terms)
    return signature, _generator(list(np.eye(2 if len(terms) % 4 else 4)), len(terms))


@intrinsic
def _add_cubic(
    _: object, table: types.Type, start: types.Type, weight: types.Type, offset: types.Type
) -> tuple[Signature, Callable[..., None]]:
    return types.void(table, types.int64, types.float64, types.float64), _generator(list(CUBIC), 4)


@intrinsic
def _add_tally(
    _: object,
    table: types.Type,
    start: types.Type,
    first: types.Type,
    second: types.Type,
    low: types.Type,
    high: types.Type,
) -> tuple[Signature, Callable[..., None]]:
    vector = ir.VectorType(ir.DoubleType(), 4)

    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> None:
        array, start, *scalars = arguments
        new = vector(ir.Undefined)
        for lane, scalar in enumerate(scalars):
            new = builder.insert_element(new, scalar, ir.IntType(32)(lane))
        data = context.make_array(signature.args[0])(context, builder, array).data
        place = builder.bitcast(builder.gep(data, [start]), vector.as_pointer())
        old, lanes = builder.load(place, align=8), ir.VectorType(ir.IntType(32), 4)
        least, most = (builder.select(builder.fcmp_ordered(o, old, new), old, new) for o in "<>")
        ends = builder.shuffle_vector(least, most, lanes([0, 1, 2, 7]))
        both = builder.shuffle_vector(builder.fadd(old, new), ends, lanes([0, 1, 6, 7]))
        builder.store(both, place, align=8)

    return types.void(table, types.int64, *[types.float64] * 4), generate


def _load_row(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Type, array: ir.Value, start: ir.Value
) -> tuple[ir.Value, ir.Value]:
    """The address of `ROW` numbers from `start`, and those numbers."""
    data = context.make_array(kind)(context, builder, array).data
    place = builder.bitcast(builder.gep(data, [start]), _ROW.as_pointer())
    return place, builder.load(place, align=8)


@intrinsic
def _add_row(
    _: object, table: types.Type, start: types.Type, weight: types.Type, row: types.Type
) -> tuple[Signature, Callable[..., None]]:
    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> None:
        place, old = _load_row(context, builder, table, *arguments[:2])
        _, added = _load_row(context, builder, row, arguments[3], ir.IntType(64)(0))
        added = builder.fmul(added, _splat(builder, arguments[2], _ROW), flags=("contract",))
        builder.store(builder.fadd(old, added, flags=("contract",)), place, align=8)

    return types.void(table, types.int64, types.float64, row), generate


@intrinsic
def _add_column(
    _: object,
    table: types.Type,
    start: types.Type,
    stride: types.Type,
    weights: types.Type,
    row: types.Type,
) -> tuple[Signature, Callable[..., None]]:
    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> None:
        array, at, step = arguments[:3]
        factors = context.make_array(weights)(context, builder, arguments[3]).data
        place, total = _load_row(context, builder, row, arguments[4], ir.IntType(64)(0))
        for k in range(ROW):
            factor = builder.load(builder.gep(factors, [ir.IntType(32)(k)]))
            _, line = _load_row(context, builder, table, array, at)
            line = builder.fmul(line, _splat(builder, factor, _ROW), flags=("contract",))
            total, at = builder.fadd(total, line, flags=("contract",)), builder.add(at, step)
        builder.store(total, place, align=8)

    return types.void(table, types.int64, types.int64, weights, row), generate


def add_powers(
    table: Floats, start: int, weight: float, offset: float, terms: Sequence[object]
) -> None:
    """The count of `terms` must be even."""
    table[start : start + len(terms)] += weight * offset ** np.arange(len(terms))


def add_cubic(table: Floats, start: int | np.integer, weight: float, offset: float) -> None:
    """Share `weight` among four nodes from `start`, for a point `offset` past the second."""
    table[start : start + 4] += weight * (offset ** np.arange(4) @ CUBIC)


def add_tally(
    table: Floats, start: int, first: float, second: float, low: float, high: float
) -> None:
    """Of four numbers from `start`, add to two, then keep a least and a greatest value."""
    row = table[start : start + 4]
    row[:] = row[0] + first, row[1] + second, min(row[2], low), max(row[3], high)


def add_row(table: Floats, start: int, weight: float, row: Floats) -> None:
    table[start : start + ROW] += weight * row


def add_column(table: Floats, start: int, stride: int, weights: Floats, row: Floats) -> None:
    """Add to `row` the weighted rows of the table that lie `stride` apart."""
    row += weights @ table[start + stride * np.arange(ROW)[:, None] + np.arange(ROW)]


if not config.DISABLE_JIT:
    add_row, add_column = _add_row, _add_column
    add_powers, add_cubic, add_tally = _add_powers, _add_cubic, _add_tally
