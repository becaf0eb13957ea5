"""How the kernels gain from 2, 4, 8 and more threads, as far as the machine has cores."""

import os
from collections.abc import Callable, Iterator
from unittest.mock import patch

import numpy as np

import waterprint as wp
from waterprint.postproc import imbalance, select_features
from waterprint.threads import core_count

from .frames import afresh, liquid
from .measure import Row, timed


def rows() -> Iterator[Row]:
    large, sample = liquid(6), liquid(3)
    soap, order = wp.Soap()(sample), np.column_stack(list(wp.describe(sample).values()))
    jobs: list[tuple[str, str, Callable[[], object]]] = [
        ("Eight descriptors", "46656 molecules", lambda: wp.describe(afresh(large))),
        ("Imbalance of 8 to 1470 columns", "N = 5832", lambda: imbalance(order, soap)),
        ("Selecting 5 of 1470 columns", "N = 5832", lambda: select_features(soap, order[:, 0], 5).imbalances),
    ]
    for job, size, call in jobs:
        serial, expected = best_of(call, 1)
        for threads in 2 ** np.arange(1, core_count().bit_length()):
            seconds, result = best_of(call, threads)
            np.testing.assert_equal(result, expected)
            yield Row(f"{job}, {threads} threads", size, "one thread", seconds, serial, 1.7)


def best_of(call: Callable[[], object], threads: int) -> tuple[float, object]:
    with patch.dict(os.environ, OMP_NUM_THREADS=str(threads)):
        return min((timed(call) for _ in range(3)), key=lambda attempt: attempt[0])
