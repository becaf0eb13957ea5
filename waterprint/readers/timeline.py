"""Joins the frames of several files, or of a restarted run, into one run whose steps only increase."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, continued
from .source import Source

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Timeline:
    places: Integers  # each frame's place among all that the files hold
    steps: Integers | None
    times: Floats | None
    notes: list[str]


def in_order(sources: Sequence[Source]) -> list[Source]:
    """Files by their first step or time, if those all differ: a shell lists part10 before part2.

    Files with no clock that are listed in a shell's order go by the numbers in their names.
    """
    for name in ("steps", "times"):
        clocks = [getattr(source, name) for source in sources]
        if all(clock is not None for clock in clocks):
            firsts = [clock[0] for clock in clocks]
            if len(set(firsts)) == len(firsts):
                return [sources[place] for place in np.argsort(firsts)]
    names = [source.name for source in sources]
    if names == sorted(names) and len({re.sub(r"\d+", "", name) for name in names}) == 1:
        return sorted(sources, key=lambda source: list(map(int, re.findall(r"\d+", source.name))))
    return list(sources)


def join(sources: Sequence[Source], same: Callable[[int, int], bool]) -> Timeline:
    """Put the frames in one line. `same` tells whether two places hold the same configuration.

    Where the clock goes back to a frame that is there already, the run was restarted, and the new frames
    replace the old. Where it goes back otherwise, it was reset, and the new frames are counted on.
    """
    steps, times = (_joined([getattr(source, name) for source in sources]) for name in ("steps", "times"))
    clock, unit = (steps, "step") if steps is not None else (times, "time")
    if clock is None:
        clock, unit = np.concatenate([np.arange(len(source)) for source in sources]), ""
    stretches = np.split(np.arange(len(clock)), np.flatnonzero(np.diff(clock) <= 0) + 1)
    stages, resets = [stretches[0]], 0
    for stretch in stretches[1:]:
        stage = stages[-1]
        if _repeats(stage, stretch, clock, same):
            before, after = clock[stage] < clock[stretch[0]], clock[stage] > clock[stretch[-1]]
            stages[-1] = np.concatenate([stage[before], stretch, stage[after]])
        else:
            stages.append(stretch)
            resets += 1

    # A stage often opens with the frame that closed the one before.
    shared = [False] + [same(old[-1], new[0]) for old, new in pairwise(stages)]
    places = np.concatenate(
        [stage[skipped:] for stage, skipped in zip(stages, map(int, shared), strict=True)]
    )
    notes = []
    if len(places) < len(clock):
        notes.append(f"left out {len(clock) - len(places)} frame(s) that a restart repeats")
    if resets and unit:
        notes.append(
            f"the {unit} goes back {resets} time(s) without repeating the run; later frames are counted on"
        )
    return Timeline(places, _counted_on(steps, stages, shared), _counted_on(times, stages, shared), notes)


def _joined(clocks: list) -> NDArray | None:
    return None if any(clock is None for clock in clocks) else np.concatenate(clocks)


def _repeats(stage: Integers, stretch: Integers, clock: NDArray, same: Callable[[int, int], bool]) -> bool:
    _, old, new = np.intersect1d(clock[stage], clock[stretch], assume_unique=True, return_indices=True)
    if not len(new) or new[0] or not same(stage[old[0]], stretch[0]):
        return False
    # Runs that start from one structure and then part are replicas, and both count.
    return bool(old[0]) or same(stage[old[-1]], stretch[new[-1]])


def _counted_on(clock: NDArray | None, stages: list[Integers], shared: list[bool]) -> NDArray | None:
    if clock is None:
        return None
    parts = [clock[stages[0]]]
    for stage, is_shared in zip(stages[1:], shared[1:], strict=True):
        ticks = continued(clock[stage], parts[-1], is_shared)
        if len(ticks) > is_shared:
            parts.append(ticks[int(is_shared) :])
    return np.concatenate(parts)
