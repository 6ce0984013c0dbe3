"""Runs chunks of a loop on standard threads, with results that ignore the thread count."""

import contextlib
import contextvars
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from .compile import Floats

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Rows in a chunk of a plain pass: less does not repay a thread; more delays Ctrl-C.
SMALLEST_CHUNK, LARGEST_CHUNK = 1 << 18, 1 << 21
#: Loops bound by memory gain nothing from more threads than this.
MOST_THREADS = 32
#: From this many rows, a fit spends enough of its time in compiled code to gain from a thread.
THREADED_FIT = 20_000

_pool = ThreadPoolExecutor(MOST_THREADS, "fastkde")
#: Set on a thread while it runs one of several tasks, whose own chunks then stay on it.
_sharing = threading.local()


def _replace_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(MOST_THREADS, "fastkde")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replace_pool)  # a child inherits no threads


@cache
def _cpu_quota(groups: Path = Path("/sys/fs/cgroup")) -> int:
    """The CPUs that a container may keep busy, from version 2 or 1 of Linux's control groups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with contextlib.suppress(OSError, ValueError):  # there is no such file, or it says "max"
            quota, period = map(
                int, " ".join((groups / name).read_text() for name in names).split()
            )
            if quota > 0:
                return math.ceil(quota / period)
    return MOST_THREADS


def thread_count(workers: int | None) -> int:
    """`workers`, or else the CPUs available, capped by OMP_NUM_THREADS."""
    if workers is None:
        affinity = getattr(os, "sched_getaffinity", None)
        workers = len(affinity(0)) if affinity else os.cpu_count() or 1
        workers = min(workers, _cpu_quota())
        cap = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        if cap.isdecimal() and int(cap) > 0:
            workers = min(workers, int(cap))
    return min(workers, MOST_THREADS)


def chunks(size: int, smallest: int = SMALLEST_CHUNK, largest: int = LARGEST_CHUNK) -> list[slice]:
    """Cut `size` rows into a power of two of equal slices, whatever the thread count."""
    count = 1
    while size > largest * count or (size >= 2 * smallest * count and count < 8):
        count *= 2
    return [slice(size * i // count, size * (i + 1) // count) for i in range(count)]


class _Shared(Generic[Result]):
    """Work that is run once, by the first thread that comes to it."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work, self._claim, self._context = (
            [work],
            threading.Lock(),
            contextvars.copy_context(),
        )
        self._outcome: Future[Result] = Future()

    def attempt(self) -> None:
        if self._claim.acquire(blocking=False):
            _sharing.busy = True
            try:
                self._outcome.set_result(self._context.run(self._work.pop()))
            except Exception as error:
                self._outcome.set_exception(error)
            finally:
                del _sharing.busy

    def result(self) -> Result:
        self.attempt()
        return self._outcome.result()


def stream(
    function: Callable[[Task], Result], tasks: Sequence[Task], workers: int | None
) -> Iterator[Result]:
    """Yield `function(task)` in order, holding only one result per thread at a time."""
    threads = thread_count(workers) if len(tasks) > 1 and not vars(_sharing) else 1
    if threads == 1:
        yield from map(function, tasks)
        return
    for start in range(0, len(tasks), threads):
        pending = [_Shared(partial(function, task)) for task in tasks[start : start + threads]]
        for shared in pending[1:]:
            # No thread may start, at exit or at a limit; but the pool may still run it later.
            with contextlib.suppress(RuntimeError):
                _pool.submit(shared.attempt)
        while pending:
            yield pending.pop(0).result()


def run(
    function: Callable[[Task], Result], tasks: Sequence[Task], workers: int | None
) -> list[Result]:
    """Return `function(task)` for every task, in order."""
    return list(stream(function, tasks, workers))


def in_pieces(
    function: Callable[[Floats], NDArray[Any]], x: Floats, workers: int | None, size: int = 1 << 16
) -> Floats:
    """`function(x)` for a function of each row alone, in pieces whose temporaries stay in cache."""
    if len(x) <= size:
        return function(x)
    first = function(x[:1024])  # alone, so that any table is built once, and on every thread
    out = np.empty((len(x), *first.shape[1:]), first.dtype)
    out[:1024] = first

    def fill(part: slice) -> None:
        for start in range(1024 + part.start, 1024 + part.stop, size):
            piece = slice(start, min(start + size, 1024 + part.stop))
            out[piece] = function(x[piece])

    run(fill, chunks(len(x) - 1024, size // 4, 4 * size), workers)
    return out


def for_each(
    function: Callable[[Task], Result], tasks: Sequence[Task], rows: int, workers: int | None
) -> list[Result]:
    """Run many fits that have this many `rows` in all, side by side where that is quicker.

    A small fit is mostly Python, so threads would only wait for each other.
    """
    side_by_side = THREADED_FIT * len(tasks) <= rows and len(tasks) >= thread_count(workers)
    return run(function, tasks, workers) if side_by_side else list(map(function, tasks))
