"""The Python side of `fix waterprint`. native/lammps_fix.cpp calls its public methods."""

from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from waterprint.arrays import Floats
from waterprint.descriptors.table import choose
from waterprint.errors import WaterprintError
from waterprint.store import layout
from waterprint.store.files import tagged
from waterprint.store.header import Header
from waterprint.store.writer import Record
from waterprint.system.frame import Frame
from waterprint.system.plausibility import require_fit
from waterprint.system.summary import frame_summary

from ..monitor import Monitor
from .atoms import LocalAtoms, System
from .words import parse_fix_line

PICOSECONDS = {"real": 1e-3, "metal": 1.0}  # in one unit of time; both measure lengths in Å

# The last segment that each LAMMPS instance wrote under each name. It outlives `unfix` and `clear`.
_segments: dict[tuple[float, Path], int] = {}


class LammpsFix(Monitor):
    def configure(
        self,
        words: str,
        units: str,
        dimensions: int,
        has_ids: int,
        partition: int,
        instance: float,
        **ranks: int,
    ) -> int:
        self.join_ranks(**ranks)
        if units not in PICOSECONDS:
            raise WaterprintError(f"it needs units real or metal, not {units}")
        if dimensions != 3 or not has_ids:
            raise WaterprintError("it needs three dimensions, and atoms with ids")
        self.line = parse_fix_line(words.split("\0")[:-1])
        self.stride, self.picoseconds, self.instance = self.line.stride, PICOSECONDS[units], instance
        self.system: System | None = None
        self.settled = False
        self.run_start = perf_counter()
        if partition >= 0:
            self.threads = 1
        if path := self.line.path:
            path = path if partition < 0 else tagged(path, f"p{partition}")
            self.prepare_file(path, self.line.append, _segments.get((instance, path), 0))
        return self.stride

    def count_columns(self, means: Floats, per_atom: Floats, **local: Any) -> int:
        """LAMMPS needs their number now, when the atoms that decide the default may not all be there."""
        beads = False
        if self.line.plan.descriptors is None:
            with suppress(WaterprintError):  # raised again at the first frame, if it still holds
                system = System.found(self._atoms(local), self.ranks, self.line, None)
                beads = system.first_frame.water.beads
        return len(choose(self.line.plan.descriptors, beads))

    def record(self, means: Floats, per_atom: Floats, **local: Any) -> None:
        atoms = self._atoms(local)
        frame = self._frame(atoms)
        if not self.settled:
            self._introduce(frame)
        record = self.measure(frame, self.header, to_store=bool(self.line.path))
        self.store(frame, self.header, record)
        self._hand_back(record, atoms, means, per_atom)

    def look(self, means: Floats, per_atom: Floats, **local: Any) -> None:
        """Give values without storing them: in a minimisation, or between strides."""
        atoms = self._atoms(local)
        frame = self._frame(atoms)
        self._hand_back(self.measure(frame, self.header, to_store=False), atoms, means, per_atom)

    def start_run(self, step: int, final_step: int) -> None:
        self.note_step(step)
        if self.recorder and step <= final_step < 2**62:
            self.recorder.expect(final_step)
        if final_step < 2**62:  # else this is one frame of a rerun
            self.run_start, self.busy_time = perf_counter(), 0.0

    def end_run(self, step: int) -> None:
        self.note_step(step)
        elapsed = perf_counter() - self.run_start
        if self.settled and self.busy_time > 1e-3:
            self.say(f"took {self.busy_time:.3g} s, {self.busy_time / elapsed:.1%} of this run")
        self.run_start, self.busy_time = perf_counter(), 0.0

    def close(self) -> None:
        if self.recorder:
            _segments[self.instance, self.recorder.path] = self.recorder.segment
        super().close()

    def _atoms(self, local: dict[str, Any]) -> LocalAtoms:
        return LocalAtoms(**local | {"time": local["time"] * self.picoseconds})

    def _frame(self, atoms: LocalAtoms) -> Frame:
        """The water is found afresh until a frame is recorded, as a minimisation may yet untangle it."""
        if self.system and self.settled and (frame := self.system.frame(atoms, self.ranks)):
            return frame
        stored = self.header_to_continue()
        self.system, self.settled = System.found(atoms, self.ranks, self.line, stored), False
        frame = self.system.first_frame
        source = {"stride": str(self.stride)}
        self.header = Header.of(frame, self.line.plan, source, self.system.rows, self.system.ids)
        self.column_of = np.full(len(frame), -1, np.intc)
        self.column_of[frame.water.oxygens[self.header.rows]] = np.arange(len(self.header.rows))
        return frame

    def _introduce(self, frame: Frame) -> None:
        in_group = (
            "" if len(self.header.rows) == len(frame.water) else f"; {len(self.header.rows)} in the group"
        )
        if frame.water.owners is None:  # bonds keep molecules apart, however they overlap
            require_fit(frame, "check the box, and relax the atoms before this fix stores a frame")
        self.say(f"found {frame_summary(frame)}{in_group}")
        self.say("columns " + " ".join(f"[{k}] {name}" for k, name in enumerate(self.header.names, 1)))
        self.settled = True

    def _hand_back(self, record: Record, atoms: LocalAtoms, means: Floats, per_atom: Floats) -> None:
        """An oxygen carries its molecule's values. As in LAMMPS's own computes, other atoms get 0."""
        assert self.system is not None
        if len(self.header.names) > len(means):
            raise WaterprintError("the water was beads when this fix was defined: define it anew")
        columns = self.column_of[self.system.places(atoms)]
        oxygens = np.flatnonzero(columns >= 0)
        table = per_atom.reshape(-1, len(means))
        table[:], means[:] = 0, np.nan
        for k, name in enumerate(self.header.names):
            means[k] = record[layout.summary_path(name)]
            table[oxygens, k] = record[layout.values_path(name)][columns[oxygens]]
