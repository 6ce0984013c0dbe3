"""Floats side by side, so that code which looks scalar runs on the vector units.

`lanes(record)` views a record whose fields each hold eight floats. Its attributes are read and set
as whole vectors. `load` and `store` do that for tiles: runs of 64 floats, single or double, which
LLVM cuts into the CPU's own vectors. Both kinds take + - * / and the functions below, with numbers
or with each other. Each function has a plain form, which says what it does and runs when the
compiler is turned off.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import lower_builtin, models, register_model, type_callable

from .compile import Floats, Record, Records, aligned_zeros

WIDTH, TILE = 8, 64
#: The partial sums into which `add_folded` adds a tile.
FOLDED = 16
#: Floats side by side, or one that stands for all.
Vector: TypeAlias = Any

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_FUSED = ("contract",)
#: By the bits of a float: those of its fraction, its exponent's bias, and terms of exp's series.
_LAYOUTS = {64: (52, 1023, 12), 32: (23, 127, 6)}
_BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD


def vector_records(names: str, size: int) -> Records:
    """Zeroed records of these vector fields, each on a cache line of its own."""
    fields = [(name, np.float64, WIDTH) for name in names.split()]
    return aligned_zeros(size * len(fields) * WIDTH).view(np.dtype((np.record, fields)))


class _VectorType(types.Type):
    def __init__(self, scalar: types.Float = types.float64, count: int = WIDTH) -> None:
        self.scalar, self.count = scalar, count
        super().__init__(f"Vector({scalar}, {count})")

    @property
    def machine_type(self) -> ir.VectorType:
        scalar = ir.DoubleType() if self.scalar == types.float64 else ir.FloatType()
        return ir.VectorType(scalar, self.count)


class _ViewType(types.Type):
    def __init__(self, record: types.Record) -> None:
        self.record = record
        super().__init__(f"Lanes({record})")


_VECTOR = _VectorType()
register_model(_VectorType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, kind.machine_type)
)
register_model(_ViewType)(models.OpaqueModel)


class _PlainVector(np.ndarray):
    """Like a number, and unlike an array, it is never changed in place."""

    __iadd__, __isub__ = np.ndarray.__add__, np.ndarray.__sub__  # type: ignore[assignment]
    __imul__, __itruediv__ = np.ndarray.__mul__, np.ndarray.__truediv__  # type: ignore[assignment]


class _PlainView:
    def __init__(self, record: Record) -> None:
        vars(self)["record"] = record

    def __getattr__(self, name: str) -> Vector:
        return splat(self.record[name])

    def __setattr__(self, name: str, value: Vector) -> None:
        self.record[name] = value


def lanes(record: Record) -> Any:
    return _PlainView(record)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _ViewType

    def generic_resolve(self, view: _ViewType, name: str) -> types.Type | None:
        return _VECTOR if name in view.record.fields else None


def _address(builder: ir.IRBuilder, view: _ViewType, start: ir.Value, name: str) -> ir.Value:
    field = builder.gep(start, [ir.IntType(64)(view.record.offset(name))])
    return builder.bitcast(field, _FLOATS.as_pointer())


@lower_getattr_generic(_ViewType)
def _read(_: Any, builder: ir.IRBuilder, view: _ViewType, start: ir.Value, name: str) -> ir.Value:
    return builder.load(_address(builder, view, start, name), align=8)


@lower_setattr_generic(_ViewType)
def _write(_: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[Any], name: str) -> None:
    builder.store(values[1], _address(builder, signature.args[0], values[0], name), align=8)


type_callable(lanes)(lambda _: lambda record: _ViewType(record))
lower_builtin(lanes, types.Record)(
    lambda _, builder, __, values: builder.bitcast(values[0], cgutils.voidptr_t)
)


def _common(kinds: Sequence[object]) -> _VectorType:
    return next((kind for kind in kinds if isinstance(kind, _VectorType)), _VECTOR)


def _as_vector(
    context: Any, builder: ir.IRBuilder, value: ir.Value, kind: types.Type, wanted: _VectorType
) -> ir.Value:
    if kind == wanted:
        return value
    number = context.cast(builder, value, kind, wanted.scalar)
    first = builder.insert_element(wanted.machine_type(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), wanted.count)(None))


class _Operator(AbstractTemplate):
    #: Being for one target, it is asked before the many others, which are slow to say no.
    metadata: ClassVar = {"target": "cpu"}

    def generic(self, kinds: tuple[types.Type, ...], _: object) -> object:
        return _common(kinds)(*kinds) if _common(kinds) in kinds else None


def _compiled_as(emit: Callable[..., ir.Value], result: types.Type = None) -> Callable[..., Any]:
    """Teach Numba a function directly. An overload would be compiled, at 30 ms for each use."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        pairs = zip(values, signature.args, strict=True)
        wanted = _common(signature.args)
        return emit(builder, *(_as_vector(context, builder, *pair, wanted) for pair in pairs))

    def typer(a: object, b: object = None, c: object = None, d: object = None) -> types.Type:
        return result or _common((a, b, c, d))

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        if function.__module__ == __name__:
            type_callable(function)(lambda _: typer)
            lower_builtin(function, types.VarArg(types.Any))(generate)
        else:  # an operator, which other types have too
            infer_global(function)(type("Operator", (_Operator,), {}))
            lower_builtin(function, _VectorType, _VectorType)(generate)
            lower_builtin(function, _VectorType, types.Number)(generate)
            lower_builtin(function, types.Number, _VectorType)(generate)
        return function

    return register


def _arithmetic(instruction: str) -> Callable[..., ir.Value]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSED)


if not config.DISABLE_JIT:
    for _name, _code in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
        _compiled_as(_arithmetic(_code))(getattr(operator, _name))
        _compiled_as(_arithmetic(_code))(getattr(operator, f"i{_name}"))


def _constant(number: float, kind: ir.VectorType = _FLOATS) -> ir.Value:
    return kind([number] * kind.count)


def _intrinsic(builder: ir.IRBuilder, name: str, value: ir.Value) -> ir.Value:
    kind = ir.FunctionType(value.type, [value.type])
    name = f"llvm.{name}.v{value.type.count}{value.type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, [value])


def _select(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, *choices: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", a, b), *choices)


def _polynomial(builder: ir.IRBuilder, x: ir.Value, coefficients: Sequence[float]) -> ir.Value:
    """By Estrin's scheme, whose steps need not wait for each other."""
    terms = [_constant(coefficient, x.type) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        sums = [builder.fadd(a, builder.fmul(b, x, flags=_FUSED), flags=_FUSED) for a, b in pairs]
        terms, x = sums + terms[2 * len(sums) :], builder.fmul(x, x)
    return terms[0]


def _exp(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    size = 64 if x.type.element == ir.DoubleType() else 32
    (fraction, bias, terms), integers = (
        _LAYOUTS[size],
        ir.VectorType(ir.IntType(size), x.type.count),
    )
    twos = _intrinsic(builder, "rint", builder.fmul(x, _constant(1 / math.log(2), x.type)))
    whole = builder.fmul(twos, _constant(math.log(2), x.type), flags=_FUSED)
    rest = builder.fsub(x, whole, flags=_FUSED)
    # This sum leaves the bits of the exponent at the low end.
    bits = builder.bitcast(builder.fadd(twos, _constant(2.0**fraction + bias, x.type)), integers)
    power = builder.bitcast(builder.shl(bits, _constant(fraction, integers)), x.type)
    series = _polynomial(builder, rest, [1 / math.factorial(k) for k in range(terms)])
    return builder.fmul(series, power)


def _log(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    bits, shift = builder.bitcast(x, _INTEGERS), _constant(52, _INTEGERS)
    twos = builder.ashr(builder.sub(bits, _constant(_BITS_OF_ROOT_HALF, _INTEGERS)), shift)
    fraction = builder.bitcast(builder.sub(bits, builder.shl(twos, shift)), _FLOATS)
    one = _constant(1.0)
    ratio = builder.fdiv(builder.fsub(fraction, one), builder.fadd(fraction, one))
    series = _polynomial(builder, builder.fmul(ratio, ratio), [2 / k for k in range(1, 19, 2)])
    whole = builder.fmul(builder.sitofp(twos, _FLOATS), _constant(math.log(2)), flags=_FUSED)
    return builder.fadd(whole, builder.fmul(ratio, series, flags=_FUSED), flags=_FUSED)


def _total(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    for stride in (4, 2, 1):
        order = ir.VectorType(ir.IntType(32), WIDTH)([lane ^ stride for lane in range(WIDTH)])
        x = builder.fadd(x, builder.shuffle_vector(x, x, order))
    return builder.extract_element(x, ir.IntType(32)(0))


@_compiled_as(lambda _, x: x)
def splat(x: Vector) -> Vector:
    return (np.array(x) if np.ndim(x) else np.full(WIDTH, x, np.float64)).view(_PlainVector)


@_compiled_as(_select)
def where_less(a: Vector, b: Vector, then: Vector, otherwise: Vector) -> Vector:
    return splat(np.where(a < b, then, otherwise))


@_compiled_as(lambda builder, a, b: _select(builder, a, b, a, b))
def minimum(a: Vector, b: Vector) -> Vector:
    """b, if a is NaN."""
    return where_less(a, b, a, b)


@_compiled_as(lambda builder, a, b: _select(builder, b, a, a, b))
def maximum(a: Vector, b: Vector) -> Vector:
    """b, if a is NaN."""
    return where_less(b, a, a, b)


@_compiled_as(lambda builder, x, a, b: _select(builder, m := _select(builder, a, x, x, a), b, m, b))
def clip(x: Vector, low: Vector, high: Vector) -> Vector:
    """`low`, if x is NaN."""
    return minimum(maximum(x, low), high)


@_compiled_as(lambda builder, x: _intrinsic(builder, "sqrt", x))
def sqrt(x: Vector) -> Vector:
    return np.sqrt(x)


@_compiled_as(_exp)
def exp(x: Vector) -> Vector:
    """Within 1e-13 of its size, for x within 700 of 0; in single precision, 4e-6 and 80."""
    return np.exp(x)


@_compiled_as(_log)
def log(x: Vector) -> Vector:
    """Within 1e-15, for eight positive normal floats."""
    return np.log(x)


@_compiled_as(_total, types.float64)
def total(x: Vector) -> float:
    return float(x.sum())


def _on_tiles(emit: Callable[..., Any], returns: bool = False) -> Callable[..., Any]:
    """For a function of a contiguous array, a place in it, and perhaps a vector.

    No bounds are checked, even when Numba is asked to.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        array, place, *others = signature.args
        tile = _VectorType(array.dtype, TILE)
        data = context.make_array(array)(context, builder, values[0]).data
        index = context.cast(builder, values[1], place, types.intp)

        def run_of(count: int) -> ir.Value:
            start = builder.gep(data, [builder.mul(index, index.type(count))])
            return builder.bitcast(start, _VectorType(array.dtype, count).machine_type.as_pointer())

        given = (
            _as_vector(context, builder, *pair, tile)
            for pair in zip(values[2:], others, strict=True)
        )
        result = emit(builder, run_of, *given)
        return result if returns else context.get_dummy_value()

    def typer(array: Any, place: object, vector: object = None) -> types.Type:
        return _VectorType(array.dtype, TILE) if returns else types.none

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        type_callable(function)(lambda _: typer)
        lower_builtin(function, types.VarArg(types.Any))(generate)
        return function

    return register


def _add_folded(builder: ir.IRBuilder, run_of: Callable[[int], ir.Value], x: ir.Value) -> None:
    sums = builder.load(run_of(FOLDED), align=4)
    for first in range(0, TILE, FOLDED):
        run = ir.VectorType(ir.IntType(32), FOLDED)(list(range(first, first + FOLDED)))
        sums = builder.fadd(sums, builder.shuffle_vector(x, x, run), flags=_FUSED)
    builder.store(sums, run_of(FOLDED), align=4)


@_on_tiles(lambda builder, run_of: builder.load(run_of(TILE), align=4), returns=True)
def load(array: Floats, tile: int) -> Vector:
    return splat(array.reshape(-1, TILE)[tile])


@_on_tiles(lambda builder, run_of, x: builder.store(x, run_of(TILE), align=4))
def store(array: Floats, tile: int, x: Vector) -> None:
    array.reshape(-1, TILE)[tile] = x


@_on_tiles(lambda builder, run_of, x: x, returns=True)
def filled(array: Floats, tile: int, x: float) -> Vector:
    """A tile of one number, in the precision of this array."""
    return splat(np.full(TILE, x, array.dtype))


@_on_tiles(_add_folded)
def add_folded(sums: Floats, run: int, x: Vector) -> None:
    sums.reshape(-1, FOLDED)[run] += x.reshape(-1, FOLDED).sum(axis=0)
