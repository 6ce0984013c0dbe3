"""The one way that loops are compiled, and the array conventions they share."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .code_cache import CodeCache

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]
Index = int | slice | Ints | Bools | tuple[slice, int]
Interval = tuple[float, float]
#: A NumPy record, and an array of them. Their fields are attributes, which no type describes.
Record: TypeAlias = Any
Records: TypeAlias = Any
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Never the full fastmath set: it would remove NaN checks.
    "fastmath": {"reassoc", "contract"},
    # Callers allocate, so loops need no reference counting; they compile and run faster.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


def jit(function: Function) -> Function:
    """Compile on first use, and keep the code for later processes."""
    loop = numba.njit(**_OPTIONS)(function)
    if loop is not function:  # as it is under NUMBA_DISABLE_JIT
        loop._cache = CodeCache(function)
    return loop


def inlined(function: Function) -> Function:
    """Paste a helper into each loop that calls it; passing arrays costs more than its work."""
    return numba.njit(inline="always", **_OPTIONS)(function)


class _LinkedOnly(JITCodeLibrary):
    """Code that is optimised and assembled only as a part of each loop that calls it."""

    def _optimize_functions(self, module: object) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)


class _SubroutineCompiler(Compiler):
    def __init__(self, typing: object, target: Any, _: object, *rest: object) -> None:
        super().__init__(typing, target, _LinkedOnly(target.codegen(), "subroutine"), *rest)


def subroutine(function: Function) -> Function:
    """A helper that only compiled loops call. Without its own machine code it compiles sooner."""
    options = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": _SubroutineCompiler}
    loop = numba.njit(**options)(function)
    if loop is not function:
        template = loop.get_call_template  # left alone, it compiles anew for each literal argument
        loop.get_call_template = lambda kinds, named: template(
            tuple(map(numba.types.unliteral, kinds)), named
        )
    return loop


def entry_point(helper: Function) -> Function:
    """The form of a `subroutine` that Python can call. It is compiled only if that is done."""
    return jit(getattr(helper, "py_func", helper))


def record_type(names: str, integers: str = "", flags: str = "") -> np.dtype:
    """Fields of floats, then of integers, then of booleans."""
    kinds = (names, np.float64), (integers, np.int64), (flags, np.bool_)
    fields = [(name, kind) for group, kind in kinds for name in group.split()]
    return np.dtype((np.record, np.dtype(fields, align=True)))


def frozen(array: ArrayLike) -> Floats:
    """Return a read-only contiguous float64 view, so that each loop compiles only once."""
    view = np.ascontiguousarray(array, dtype=np.float64)
    view = view.view() if view.flags.aligned else view.copy()
    view.flags.writeable = False
    return view


def aligned_zeros(size: int, dtype: DTypeLike = np.float64) -> Floats:
    """Zeros that start on a cache line, so that no short row of a table straddles two."""
    padded = np.zeros(size + 16, dtype)
    start = -padded.__array_interface__["data"][0] % 64 // padded.itemsize
    return padded[start : start + size]


#: Stands for an optional array that is not given, such as the weights of unweighted data.
ABSENT = frozen(np.empty(0))


def dot(left: Floats, right: Floats | Bools) -> float:
    """A dot product without BLAS, whose spinning threads would slow ours and vary the rounding."""
    return float(np.einsum("i,i", left, right))
