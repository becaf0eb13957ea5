"""The chosen frames of one run, from one file or many."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, chain, islice
from os import PathLike
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np

from ..commands.options import chosen_frames
from ..errors import WaterprintError
from ..system.frame import Frame
from ..system.identify import Clues, WrongUnitError, identify
from ..system.lattice import LENGTH_UNITS
from ..system.plausibility import require_fit
from .cells import given_cells, periodic_axes
from .formats import open_source, read_topology
from .objects import source_from_object
from .options import Reading
from .source import Snapshot, Source, blamed_on
from .timeline import in_order, join

# Å. Above the rounding of any format, and below the distance that ice's atoms move as they vibrate.
SAME_PLACE = 0.03


class Trajectory:
    """Frames by index. Opening it indexes the files and finds the water; frames are read on request.

    steps, times: of each frame, in ps, or None where the files do not say.
    first: the first frame. found: how its water was found. notes: what was left out or assumed.
    ids: the atoms' numbers, if the file has any. header: that of a file of ours, if its water stands.
    """

    def __init__(self, inputs: Any, reading: Reading) -> None:
        self._reading = reading
        self._unit = None if reading.length_unit == "angstrom" else LENGTH_UNITS[reading.length_unit]
        self._topology = None if reading.topology is None else read_topology(Path(reading.topology))
        self._cells = (
            None if isinstance(reading.cell, tuple) and not reading.cell else given_cells(reading.cell)
        )
        self._pbc = None if reading.pbc is None else periodic_axes(reading.pbc)
        self._open: Source | None = None
        opened = _open_all(inputs, reading.format, self._topology.count if self._topology else None)
        given = [source for source in opened if len(source)]
        if not given:
            raise WaterprintError("; ".join([f"{opened[0].name}: it holds no whole frame", *opened[0].notes]))
        self._sources = in_order(given)
        self.name = self._sources[0].name
        self._ends = list(accumulate(map(len, self._sources)))
        try:
            notes = self._choose_frames() + self._settle_unit()
            self._find_water()
        finally:
            self.close()
        if self._sources != given:
            notes.append("the files are read in the order of their steps, times or numbers, not as listed")
        self.notes = [f"{source.name}: {note}" for source in opened for note in source.notes] + notes

    def _choose_frames(self) -> list[str]:
        reading, timeline = self._reading, join(self._sources, self._same)
        chosen = slice(reading.start, reading.stop, reading.stride)
        # A frame's number in the whole run stands in for a step that is not known.
        self.numbers = chosen_frames(len(timeline.places), chosen)
        self._places = timeline.places[chosen]
        self.steps = None if timeline.steps is None else timeline.steps[chosen]
        self.times = None if timeline.times is None else timeline.times[chosen]
        if reading.timestep is not None:
            self.times = (
                np.array(self.numbers if self.steps is None else self.steps, float) * reading.timestep
            )
        sizes = np.concatenate([source.sizes for source in self._sources])[self._places]
        if changed := int(np.argmax(sizes != sizes[0])):
            number = self.numbers[changed]
            raise WaterprintError(
                f"{self._locate(self._places[changed])[0].name}: the number of atoms changes from "
                f"{sizes[0]} to {sizes[changed]} at frame {number}. A run keeps its atoms: take the parts "
                f"one at a time, with --stop {number} and --start {number}"
            )
        return timeline.notes

    def _settle_unit(self) -> list[str]:
        """Where the format states no unit, the one in which the distances are water's is the right one."""
        source = self._locate(self._places[0])[0]
        if source.assumed_unit is None or self._unit is not None:
            return []
        try:
            self._find_water()
        except WaterprintError as error:
            if isinstance(error.__cause__, WrongUnitError):
                unit = error.__cause__.unit
                self._unit = LENGTH_UNITS[unit]
                return [f"{source.name} states no unit, and its distances are water's in {unit}"]
        return []

    def _find_water(self) -> None:
        reading, (source, index) = self._reading, self._locate(self._places[0])
        snapshot = self._snapshot(self._places[0])
        self._identity = type(source), snapshot.identity
        topology = self._topology
        with blamed_on(source.name):
            size = len(snapshot.positions)
            if not size:
                raise WaterprintError("it holds no atoms")
            if topology is not None and topology.count != size:
                raise WaterprintError(
                    f"it has {size} atoms, but the topology {reading.topology} has {topology.count}"
                )
            pbc = next(flags for flags in (self._pbc, snapshot.pbc, np.ones(3, bool)) if flags is not None)
            if source.missing_cells and self._cells is None and pbc.any() and self.numbers != range(1):
                raise WaterprintError(source.missing_cells)
            _require_cell(snapshot, pbc)
            own = source.atoms(index)
            self.ids = own.ids if own.ids is not None or topology is None else topology.ids
            self.header = None if topology or reading.oxygen or reading.hydrogen else source.header
            positions, cell = snapshot.positions, snapshot.cell
            if self.header is None:
                clues = Clues(topology or own, positions, cell, pbc, reading.oxygen, reading.hydrogen)
                self.first, self.found = identify(clues, self._unit or source.assumed_unit or 1.0)
                require_fit(
                    self.first, "give the right --cell or --pbc, or skip the first frame with --start 1"
                )
            else:
                self.first = Frame(positions, cell, self.header.elements, pbc, water=self.header.water)
                self.found = "the file's own record"
        self.first.step, self.first.time = self._clock(0)

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Frame]:
        try:
            for index in range(len(self)):
                yield self[index]
        finally:
            self.close()

    def __getitem__(self, index: int) -> Frame:
        if index == 0:
            return self.first
        place = int(self._places[index])
        snapshot = self._snapshot(place)
        source, own_index = self._locate(place)
        with blamed_on(f"{source.name}, frame {own_index}"):
            kind, identity = self._identity
            if identity is not None and type(source) is kind and not np.all(snapshot.identity == identity):
                raise WaterprintError(
                    "its atoms are not the first frame's, or not in the same order: write them with their "
                    "ids, or sorted (dump_modify sort id)"
                )
            _require_cell(snapshot, self.first.pbc)
            return self.first.moved(snapshot.positions, snapshot.cell, *self._clock(index))

    def close(self) -> None:
        """Let go of the file. Reading another frame opens it again."""
        if self._open is not None:
            self._open.close()

    def _clock(self, index: int) -> tuple[int | None, float | None]:
        step = None if self.steps is None else int(self.steps[index])
        return step, None if self.times is None else float(self.times[index])

    def _locate(self, place: int) -> tuple[Source, int]:
        which = bisect_right(self._ends, place)
        source = self._sources[which]
        return source, int(place) - self._ends[which] + len(source)

    def _snapshot(self, place: int) -> Snapshot:
        source, index = self._locate(place)
        if source is not self._open:
            self.close()
            self._open = source
        with blamed_on(f"{source.name}, frame {index}", "frame"):
            snapshot = source.snapshot(index)
            if self._unit is not None:
                scale = self._unit / (source.assumed_unit or 1)
                cell = None if snapshot.cell is None else snapshot.cell * scale
                snapshot = replace(snapshot, positions=snapshot.positions * scale, cell=cell)
            if self._cells is not None:
                step = None if source.steps is None else int(source.steps[index])
                snapshot = replace(snapshot, cell=self._cells.of(place, self._ends[-1], step), pbc=None)
        return snapshot

    def _same(self, place: int, other_place: int) -> bool:
        one, other = self._snapshot(place), self._snapshot(other_place)
        if one.positions.shape != other.positions.shape or not len(one.positions):
            return False
        moves = np.subtract(one.positions, other.positions, dtype=float)
        if one.cell is not None:  # a restart wraps the atoms afresh
            moves -= np.rint(moves @ np.linalg.pinv(one.cell)) @ one.cell
        # The ninth decile, since a wall or a frozen solute never moves.
        return bool(np.quantile(np.linalg.norm(moves, axis=1), 0.9) < SAME_PLACE)


def _open_all(inputs: Any, kind: str | None, atom_count: int | None) -> list[Source]:
    if isinstance(inputs, str | PathLike):
        inputs = [inputs]
    elif isinstance(inputs, Iterator):
        first = list(islice(inputs, 1))
        is_paths = all(isinstance(path, str | PathLike) for path in first)
        inputs = [*first, *inputs] if is_paths else chain(first, inputs)
    if isinstance(inputs, list | tuple) and all(isinstance(path, str | PathLike) for path in inputs):
        if not inputs:
            raise WaterprintError("no trajectory was given")
        return [open_source(Path(path), kind, atom_count) for path in inputs]
    return [source_from_object(inputs)]


def _require_cell(snapshot: Snapshot, pbc: Any) -> None:
    if snapshot.cell is None and pbc.any():
        raise WaterprintError(
            "it has no cell: give one with --cell (numbers or a file), or --pbc none for a cluster"
        )


def read(trajectory: Any, topology: str | PathLike | None = None, **options: Any) -> Iterator[Frame]:
    """The frames of a run, one at a time. They share one `water`, so their rows match.

    trajectory: a file or a list of files, an MDAnalysis Universe, or one ASE Atoms or a list of them.
    topology: a file that names the atoms, where the trajectory's own labels and geometry do not do.
    options: format, start, stop, stride, cell, pbc, oxygen, hydrogen, length_unit, timestep; see `Reading`.

    Frames that are left out, because they are cut short or repeated, are reported as warnings.
    """

    opened = Trajectory(trajectory, Reading(topology=topology, **options))  # type: ignore[arg-type]
    for note in opened.notes:
        warn(note, stacklevel=2)
    return iter(opened)
