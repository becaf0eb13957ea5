"""The ordered part of descriptors of change, which compares each frame's states with the last frame's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from .choices import Choice
from .environment import Values
from .evaluation import checked_values
from .registry import file_of, guarded


@dataclass(frozen=True, eq=False)
class States:
    """What the evaluator gave for a frame, and the sorted ids of those waters' oxygens."""

    ids: NDArray[np.int64]
    found: Values


def with_changes(choices: Sequence[Choice], earlier: Sequence[States], now: States) -> Values:
    """Every column's values. One of change is NaN for a molecule in none of the `earlier` parts."""
    values = dict(now.found)
    for choice in choices:
        if compare := choice.descriptor.compare:
            values[choice.name] = column = np.full(len(now.ids), np.nan)
            for before in earlier:
                _, old, new = np.intersect1d(before.ids, now.ids, return_indices=True)
                if len(new):
                    call = partial(compare, before.found[choice.name][old], now.found[choice.name][new])
                    found = guarded(call, choice.name, file_of(choice.descriptor.compute))
                    column[new] = checked_values(found, choice, len(new), compare)
    return values


def keeps_state(choices: Sequence[Choice]) -> bool:
    return any(choice.descriptor.compare for choice in choices)
