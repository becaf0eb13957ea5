"""Spreads a kernel over threads. Kernels release the GIL, so Python's own threads serve."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import TypeVar

Result = TypeVar("Result")

# Several pieces for each thread even out parts that cost more, such as a surface.
PIECES_PER_THREAD = 4

_default: ContextVar[int | None] = ContextVar("default_threads", default=None)


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    """OMP_NUM_THREADS if set, else the default in force, else every core."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return _default.get() or core_count()


@contextmanager
def default_threads(count: int | None) -> Iterator[None]:
    """Change the default, for ranks and workers that already share the cores among themselves."""
    token = _default.set(count)
    try:
        yield
    finally:
        _default.reset(token)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="waterprint")


os.register_at_fork(after_in_child=_pool.cache_clear)


def map_slices(kernel: Callable[[slice], Result], count: int, smallest: int = 256) -> list[Result]:
    """Call `kernel` on slices that cover range(count), and return the results in order.

    No slice is cut shorter than `smallest`, below which a thread costs more than it saves. The kernel must
    not call this function itself.
    """
    threads = thread_count()
    pieces = min(count // smallest, PIECES_PER_THREAD * threads)
    if threads == 1 or pieces < 2:
        return [kernel(slice(0, count))]
    if pieces > threads:
        pieces -= pieces % threads
    edges = [count * piece // pieces for piece in range(pieces + 1)]
    return list(_pool(threads).map(kernel, (slice(*ends) for ends in pairwise(edges))))
