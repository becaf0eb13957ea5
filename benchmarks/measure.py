"""Times two ways to the same result, side by side."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

SHORTEST = 1.0  # s spent on each side, unless one call takes longer
MOST_ROUNDS = 30


@dataclass(frozen=True)
class Row:
    job: str
    size: str
    peer: str
    ours: float  # s
    theirs: float  # s
    target: float  # the ratio to reach
    memory: float | None = None  # MB at our peak, in Python and NumPy
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def compare(
    job: str,
    size: str,
    ours: Callable[[], Any],
    peer: str,
    theirs: Callable[[], Any],
    agree: Callable[[Any, Any], object],
    target: float,
    note: str = "",
) -> Row:
    """The best time of each over alternating rounds. `agree(our result, theirs)` must be true."""
    tracemalloc.start()
    our_result = ours()
    memory = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    first, their_result = timed(theirs)
    if not agree(our_result, their_result):
        raise AssertionError(f"{job}, {size}: the results differ from {peer}'s")
    del our_result, their_result
    times: tuple[list[float], list[float]] = ([], [first])
    for _ in range(MOST_ROUNDS):
        for call, own in zip((ours, theirs), times, strict=True):
            if sum(own) < SHORTEST or (len(own) < 3 and sum(own) < 5 * SHORTEST):
                own.append(timed(call)[0])
    return Row(job, size, peer, min(times[0]), min(times[1]), target, memory, note)
