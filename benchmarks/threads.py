"""How the kernels gain from 2, 4, 8 and more threads, as far as the machine has cores."""

import os
from collections.abc import Callable, Iterator
from unittest.mock import patch

import numpy as np

import waterprint as wp
from waterprint.parallel.threads import core_count
from waterprint.postproc import imbalance, select_features

from .frames import afresh, liquid
from .measure import Row, best_of
from .memory import Memory


def rows() -> Iterator[Row]:
    for copies in (2, 6):
        yield from descriptors(liquid(copies))
    for copies in (2, 3):
        yield from analyses(liquid(copies))


def descriptors(frame: wp.Frame) -> Iterator[Row]:
    return gains("Eight descriptors", f"{len(frame.water)} molecules", lambda: wp.describe(afresh(frame)))


def analyses(frame: wp.Frame) -> Iterator[Row]:
    soap, order = wp.Soap()(frame), np.column_stack(list(wp.describe(frame).values()))
    size = f"N = {len(soap)}"
    yield from gains("Imbalance of 8 to 1470 columns", size, lambda: imbalance(order, soap))
    yield from gains(
        "Selecting 5 of 1470 columns", size, lambda: select_features(soap, order[:, 0], 5).imbalances
    )


def gains(job: str, size: str, call: Callable[[], object]) -> Iterator[Row]:
    target = 1.6 if "1728" in size else 1.7
    serial, _, expected = on_threads(call, 1)
    for threads in 2 ** np.arange(1, core_count().bit_length()):
        seconds, memory, result = on_threads(call, threads)
        np.testing.assert_equal(result, expected)
        yield Row(f"{job}, {threads} threads", size, "one thread", seconds, serial, target, memory)


def on_threads(call: Callable[[], object], threads: int) -> tuple[float, Memory, object]:
    with patch.dict(os.environ, OMP_NUM_THREADS=str(threads)):
        return best_of(call)
