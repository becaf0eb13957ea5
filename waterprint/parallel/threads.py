"""Spreads a kernel over threads. Kernels release the GIL, so Python's own threads serve."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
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


def map_each(kernel: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Call `kernel` on each item, from whichever thread is free, and return the results in order.

    The kernel must not spread work over threads itself.
    """
    if len(items) < 2 or (threads := thread_count()) == 1:
        return [kernel(item) for item in items]
    return list(_pool(threads).map(kernel, items))


def map_slices(kernel: Callable[[slice], Result], count: int, smallest: int = 256) -> list[Result]:
    """As `map_each`, on slices that cover range(count).

    No slice is cut shorter than `smallest`, below which a thread costs more than it saves.
    """
    if count < 2 * smallest or (threads := thread_count()) == 1:
        return [kernel(slice(0, count))]
    pieces = min(count // smallest, PIECES_PER_THREAD * threads)
    if pieces > threads:
        pieces -= pieces % threads
    edges = [count * piece // pieces for piece in range(pieces + 1)]
    return map_each(kernel, [slice(*ends) for ends in pairwise(edges)])
