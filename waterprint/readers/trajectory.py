"""The chosen frames of one run, from one file or many."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, chain, islice
from os import PathLike
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np

from ..arrays import Indices
from ..bounds import chosen_frames
from ..errors import WaterprintError
from ..system.frame import Frame
from ..system.identify import Clues, WrongUnitError
from ..system.lattice import LENGTH_UNITS
from ..system.plausibility import require_fit
from ..system.tracker import WaterTracker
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
    header: that of a file of ours, if its water stands.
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
        self._tracker = WaterTracker()
        self._is_told = bool(self._topology or reading.oxygen or reading.hydrogen)
        self.header = None if self._is_told else source.header
        self._axes = next(flags for flags in (self._pbc, snapshot.pbc, np.ones(3, bool)) if flags is not None)
        with blamed_on(source.name):
            if not len(snapshot.positions):
                raise WaterprintError("it holds no atoms")
            if source.missing_cells and self._cells is None and self._axes.any() and self.numbers != range(1):
                raise WaterprintError(source.missing_cells)
            self._require_cell(snapshot)
            first, self.found = self._identified(source, index, snapshot)
            if self._is_told or not snapshot.template:
                require_fit(first, "give the right --cell or --pbc, or skip the first frame with --start 1")
        self.first, self._first_rows = first.at(*self._clock(0)), self._rows(snapshot, first)

    def _identified(self, source: Source, index: int, snapshot: Snapshot) -> tuple[Frame, str]:
        """A frame whose atoms are not those of the last one read."""
        reading, topology, known = self._reading, self._topology, snapshot.template
        if topology is not None and topology.count != len(snapshot.positions):
            raise WaterprintError(
                f"it has {len(snapshot.positions)} atoms, "
                f"but the topology {reading.topology} has {topology.count}"
            )
        if known and not self._is_told:
            found = {
                "ids": known.ids,
                "masses": known.masses,
                "water": known.water,
                "origin": snapshot.origin,
            }
            frame = Frame(snapshot.positions, snapshot.cell, known.elements, self._axes, **found)  # type: ignore[arg-type]
            how = "the frames' own record"
        else:
            atoms = source.atoms(index)
            if topology is not None:
                atoms = topology if atoms.ids is None else replace(topology, ids=atoms.ids)
            clues = Clues(
                atoms, snapshot.positions, snapshot.cell, self._axes, reading.oxygen, reading.hydrogen
            )
            unit = self._unit or source.assumed_unit or 1.0
            frame, how = self._tracker.find(replace(clues, origin=snapshot.origin), unit)
        self._latest = frame, type(source), snapshot
        return frame, how

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Frame]:
        try:
            for index in range(len(self)):
                yield self.with_rows(index)[0]
        finally:
            self.close()

    @property
    def is_portable(self) -> bool:
        """Whether a worker can be sent this, and read frames for itself."""
        return all(source.is_portable for source in self._sources)

    def with_rows_if_plain(self, index: int) -> tuple[Frame, Indices] | None:
        """None if a worker cannot read the frame, or if the atoms change, which takes all in order."""
        if self._locate(self._places[index])[0].is_in_sight:
            with suppress(WaterprintError):
                return self.with_rows(index, may_change=False)
        return None

    def with_rows(self, index: int, may_change: bool = True) -> tuple[Frame, Indices]:
        """A frame, and its waters to store: all, but for a file of ours that stored fewer."""
        if index == 0:
            return self.first, self._first_rows
        snapshot = self._snapshot(self._places[index])
        source, own_index = self._locate(self._places[index])
        with blamed_on(f"{source.name}, frame {own_index}"):
            self._require_cell(snapshot)
            if self._has_latest_atoms(source, own_index, snapshot):
                frame = self._latest[0].moved(
                    snapshot.positions, snapshot.cell, *self._clock(index), snapshot.origin
                )
            elif not may_change:
                raise WaterprintError("its atoms have changed")
            else:
                frame = self._identified(source, own_index, snapshot)[0].at(*self._clock(index))
        return frame, self._rows(snapshot, frame)

    def _has_latest_atoms(self, source: Source, index: int, snapshot: Snapshot) -> bool:
        frame, kind, earlier = self._latest
        if len(snapshot.positions) != len(frame):
            return False
        if snapshot.template and earlier.template:
            return snapshot.template.has_atoms_of(earlier.template)
        if type(source) is not kind or earlier.identity is None:
            return True
        now, before = np.asarray(snapshot.identity), earlier.identity
        if now.shape == before.shape and np.equal(now, before, order="F").all():  # faster, column by column
            return True
        # A set of structures may list each one's atoms in any order. In a run, that hides which is which.
        if self._topology or (self.steps is not None and source.atoms(index).ids is None):
            raise WaterprintError(
                "its atoms are not the first frame's, or not in the same order: write them with their "
                "ids, or sorted (dump_modify sort id)"
            )
        return False

    def _rows(self, snapshot: Snapshot, frame: Frame) -> Indices:
        if snapshot.rows is None or self._is_told:
            return np.arange(len(frame.water), dtype=np.intc)
        return snapshot.rows

    def _require_cell(self, snapshot: Snapshot) -> None:
        if snapshot.cell is None and self._axes.any():
            raise WaterprintError(
                "it has no cell: give one with --cell (numbers or a file), or --pbc none for a cluster"
            )
        if self._pbc is None and snapshot.pbc is not None and (snapshot.pbc != self._axes).any():
            raise WaterprintError(
                "its periodic axes are not the first frame's: split the file, or give --pbc"
            )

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
                origin = None if snapshot.origin is None else snapshot.origin * scale
                snapshot = replace(snapshot, positions=snapshot.positions * scale, cell=cell, origin=origin)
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


def read(trajectory: Any, topology: str | PathLike | None = None, **options: Any) -> Iterator[Frame]:
    """Read the frames of a run, one at a time.

    Frames that are left out, because they are cut short or repeated, are reported as warnings.

    Parameters
    ----------
    trajectory
        A file or a list of files; an MDAnalysis Universe; or a Frame or ASE Atoms, or an iterable of them.
    topology : str or Path, optional
        A file that names the atoms, where the trajectory's own labels and geometry do not do.
    **options
        Those of `waterprint analyze`: format, start, stop, stride, cell (Å), pbc, oxygen, hydrogen,
        length_unit and timestep (ps). `waterprint.analyze.Reading` describes them.

    Returns
    -------
    iterator of Frame
        For as long as the atoms stay the same, the frames share one `water`, so their rows match.

    Examples
    --------
    >>> for frame in wp.read("md.xtc", "topol.tpr", stride=10):
    ...     print(frame.time, wp.describe(frame, ["q_tet"])["q_tet"].mean())
    """
    opened = Trajectory(trajectory, Reading(topology=topology, **options))  # type: ignore[arg-type]
    for note in opened.notes:
        warn(note, stacklevel=2)
    return iter(opened)
