"""Takes a run's frames to workers, with the values that are stored and the means to compute the rest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats, Indices, evenly_spaced
from waterprint.bounds import MOST_FRAMES, checked
from waterprint.descriptors.choices import Choice
from waterprint.descriptors.evaluation import Evaluation
from waterprint.descriptors.settings import Settings
from waterprint.parallel.frames import Parallel, map_frames
from waterprint.store.run import Run
from waterprint.system.frame import Frame

Found = TypeVar("Found")


@dataclass(frozen=True, eq=False)
class Molecules:
    """The selected waters of one frame."""

    atoms: Frame | None
    rows: Indices
    stored: dict[str, NDArray]
    choices: list[Choice]
    settings: Settings

    @property
    def frame(self) -> Frame:
        assert self.atoms is not None
        return self.atoms

    @cached_property
    def evaluation(self) -> Evaluation:
        return Evaluation(self.frame, self.settings, self.choices)

    @cached_property
    def values(self) -> dict[str, NDArray]:
        """In single precision, so that it makes no difference which of them the run has stored."""
        computed = self.evaluation.values(self.rows) if self.choices else {}
        return self.stored | {name: values.astype(np.float32) for name, values in computed.items()}


def molecules_in(
    run: Run, index: int, names: Sequence[str], with_atoms: bool = False, columns: NDArray | None = None
) -> Molecules:
    """The selected ones, or those in `columns`. The run itself computes a descriptor that compares frames."""
    found = (run.choice(run.column(name).name) for name in dict.fromkeys(names) if name not in run)
    choices = [choice for choice in found if choice and not choice.descriptor.compare]
    selected = columns
    if selected is None:
        selected = run.selected[index] if run.where else run.rows_in(index) >= 0
    stored = run.values(index, [name for name in names if all(name != own.name for own in choices)], selected)
    frame = run.frame(index) if with_atoms or choices else None
    return Molecules(frame, run.rows_in(index)[selected], stored, choices, run.settings)


def map_molecules(
    function: Callable[[Molecules], Found],
    run: Run,
    frames: Sequence[int],
    names: Sequence[str],
    parallel: Parallel | None,
    label: str,
    with_atoms: bool = False,
) -> Iterator[Found]:
    jobs = (molecules_in(run, index, names, with_atoms) for index in frames)
    return map_frames(function, jobs, parallel, label=label, total=len(frames))


def sampled_frames(run: Run, most: int | None) -> list[int]:
    """All, or so many spread evenly."""
    return evenly_spaced(
        len(run), len(run) if most is None else checked("max_frames", most, 1, MOST_FRAMES)
    ).tolist()


def clock_of(run: Run) -> tuple[str, Floats]:
    """The frames' times or else their steps, with the name of that column in a table."""
    return ("time_ps", run.times) if np.isfinite(run.times).all() else ("step", run.steps.astype(float))
