"""Locks and cached attributes that cannot leave a forked child waiting for a lost thread."""

import os
import sys
import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property  # noqa: TID251
else:

    class cached_property:
        """Python 3.11's own holds one lock for all instances while it computes."""

        def __init__(self, compute: Callable[[Any], object]) -> None:
            self._compute, self.__doc__ = compute, compute.__doc__

        def __get__(self, instance: object, owner: type | None = None) -> object:
            if instance is None:
                return self
            return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


__all__ = ["IMPORTING", "cached_property", "fork_safe_lock"]

#: Held while a part of the package loads, since a child cannot finish another thread's import.
IMPORTING = threading.RLock()
_locks: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()
_forking = threading.local()


def fork_safe_lock() -> "threading.RLock":
    """A fork waits until no other thread holds it."""
    lock = threading.RLock()
    _locks[id(lock)] = lock
    return lock


def _hold_all() -> None:
    IMPORTING.acquire()
    living = (reference() for reference in _locks.valuerefs())
    others = [lock for lock in living if lock is not None]
    # The compiler's comes last, since a thread that holds one of ours may yet compile.
    if compiler := sys.modules.get("numba.core.compiler_lock"):
        others.append(compiler.global_compiler_lock)
    for lock in others:
        lock.acquire()
    _forking.held = [IMPORTING, *others]


def _release_all() -> None:
    for lock in reversed(vars(_forking).pop("held", [])):
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)
