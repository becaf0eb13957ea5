"""A stored run or a trajectory, as evenly spaced frames of molecules."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from waterprint.api import opening
from waterprint.arrays import Ids
from waterprint.descriptors.choices import Choice, Named, choose
from waterprint.descriptors.columns import Column
from waterprint.descriptors.settings import default_settings
from waterprint.errors import WaterprintError
from waterprint.readers.options import Reading
from waterprint.readers.structures import load_structure
from waterprint.readers.trajectory import Trajectory
from waterprint.store.file import NotOursError
from waterprint.store.run import Run

from ..streaming import Molecules, molecules_in

Job = tuple[Molecules, Ids]  # with the ids of their oxygens


class Stored:
    def __init__(self, run: Run, timestep: float | None) -> None:
        self.run, self.name, self.where = run.unselected(), run.path.name, run.where
        self.beads, self.has_positions, self.column = run.beads, run.has_positions, self.run.column
        self.notes: list[str] = []
        self.spacing = _spacing(run.times if timestep is None else run.steps * timestep, run.steps, self.name)

    def __len__(self) -> int:
        return len(self.run)

    def jobs(self, names: Sequence[str], with_atoms: bool) -> Iterator[Job]:
        for index in range(len(self)):
            ids = self.run.atoms(index).oxygen_ids
            yield molecules_in(self.run, index, names, with_atoms), ids[ids >= 0]


class Read:
    has_positions, where = True, None

    def __init__(self, frames: Trajectory) -> None:
        self.frames, self.name, self.notes = frames, Path(frames.name).name, frames.notes
        self.beads, self.choices = frames.first.water.beads, dict[str, Choice]()
        self.spacing = _spacing(frames.times, frames.steps, self.name)

    def __len__(self) -> int:
        return len(self.frames)

    def column(self, named: Named) -> Column:
        choice = self.choices.get(str(named)) or choose([named], self.beads, load_structure)[0]
        if choice.descriptor.compare:
            raise WaterprintError(f"{choice.name} compares frames: store it first, with `waterprint analyze`")
        self.choices[choice.name] = choice
        return choice.column

    def jobs(self, names: Sequence[str], with_atoms: bool) -> Iterator[Job]:
        choices = [self.choices[name] for name in names]
        for frame, rows in map(self.frames.with_rows, range(len(self))):
            yield Molecules(frame, rows, {}, choices, default_settings()), frame.oxygen_ids(rows)


@contextmanager
def opened(source: Any, reading: Reading, part: str | None) -> Iterator[Stored | Read]:
    """A file of ours is a run, with its own values and settings, unless `reading` says how to read it."""
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    frames = slice(reading.start, reading.stop, None if reading.stride == 1 else reading.stride)
    is_plain = replace(reading, start=None, stop=None, stride=1, timestep=None) == Reading()
    if isinstance(source, Run):
        if not is_plain or frames != slice(None):
            raise WaterprintError("an open run takes only a timestep: choose its frames in waterprint.open")
        yield Stored(opening.pooled(source), reading.timestep)
    elif run := is_plain and _run_at(source, part, frames):
        with run:
            yield Stored(opening.pooled(run), reading.timestep)
    else:
        with closing(Trajectory(source, reading)) as trajectory:
            yield Read(trajectory)


def _run_at(path: Any, part: str | None, frames: slice) -> Run | None:
    try:
        is_hdf5 = isinstance(path, str | PathLike) and h5py.is_hdf5(path)
        return opening.open(path, part=part, frames=frames) if is_hdf5 else None
    except NotOursError:
        return None


def _spacing(times: NDArray | None, steps: NDArray | None, name: str) -> float:
    if times is None or not np.isfinite(times).all():
        raise WaterprintError(f"{name} states no times: give the ps in a step with --timestep")
    if len(times) < 2:
        raise WaterprintError(f"{name} has one frame, and dynamics needs many")
    gaps = np.diff(times)
    usual = np.median(gaps)
    # Many formats keep the time in single precision. The steps then still show a missing frame.
    is_odd = np.abs(gaps - usual) > 0.01 * usual + 2.4e-7 * np.abs(times[1:])
    if steps is not None:
        is_odd |= np.abs(np.diff(steps) - np.median(np.diff(steps))) > 0.5
    if usual <= 0:
        raise WaterprintError(f"the times of {name} do not rise: give the ps in a step with --timestep")
    if is_odd.any():
        odd = int(is_odd.argmax())
        raise WaterprintError(
            f"the frames of {name} are uneven: {gaps[odd]:.4g} ps lie between frames {odd} and {odd + 1}, "
            f"and {usual:.4g} between most. Choose an even stretch with --start and --stop"
        )
    return float(f"{(times[-1] - times[0]) / len(gaps):.6g}")
