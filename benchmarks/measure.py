"""Times two ways to the same result, side by side."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .memory import Memory, added_by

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
    memory: Memory  # ours
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def first_rounds(call: Callable[[], Any]) -> tuple[list[float], Memory, Any]:
    """Times, memory and result. A short call is made again, as its first may load modules."""
    memory, (seconds, result) = added_by(lambda: timed(call))
    if seconds > 5 * SHORTEST:
        return [seconds], memory, result
    memory, (again, result) = added_by(lambda: timed(call))
    return [seconds, again], memory, result


def wants_more(times: list[float]) -> bool:
    return len(times) < MOST_ROUNDS and sum(times) < (5 if len(times) < 3 else 1) * SHORTEST


def best_of(call: Callable[[], Any]) -> tuple[float, Memory, Any]:
    times, memory, result = first_rounds(call)
    while wants_more(times):
        times.append(timed(call)[0])
    return min(times), memory, result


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
    our_times, memory, our_result = first_rounds(ours)
    first, their_result = timed(theirs)
    if not agree(our_result, their_result):
        raise AssertionError(f"{job}, {size}: the results differ from {peer}'s")
    del our_result, their_result
    their_times = [first]
    while sides := [side for side in ((ours, our_times), (theirs, their_times)) if wants_more(side[1])]:
        for call, times in sides:
            times.append(timed(call)[0])
    return Row(job, size, peer, min(our_times), min(their_times), target, memory, note)
