"""The Python side of `fix waterprint`. native/lammps_fix.cpp calls its public methods."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from waterprint.arrays import Floats
from waterprint.descriptors.choices import choose
from waterprint.errors import WaterprintError
from waterprint.outputs import tagged
from waterprint.system.frame import Frame
from waterprint.system.plausibility import require_fit
from waterprint.system.summary import frame_summary
from waterprint.system.tracker import WaterTracker

from ..monitor import Monitor
from .atoms import LocalAtoms, System
from .words import parse_fix_line

PICOSECONDS = {"real": 1e-3, "metal": 1.0}  # in one unit of time; both measure lengths in Å

# The last segment that each LAMMPS instance wrote under each name. It outlives `unfix` and `clear`.
_segments: dict[tuple[float, Path | None], int] = {}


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
        self.picoseconds, self.instance = PICOSECONDS[units], instance
        self.system: System | None = None
        self.settled = False  # until a frame is stored, a minimisation may yet untangle the water
        self.run_start = perf_counter()
        if partition >= 0:
            self.threads = 1
        if (path := self.line.path) and partition >= 0:
            path = tagged(path, f"p{partition}")
        self.start(
            self.line.plan, path, self.line.append, self.line.stride, _segments.get((instance, path), 0)
        )
        return self.line.stride

    def count_columns(self, means: Floats, per_atom: Floats, **local: Any) -> int:
        """LAMMPS needs their number now, when the atoms that decide the default may not all be there."""
        beads = False
        if self.line.plan.choices is None:
            with suppress(WaterprintError):  # raised again at the first frame, if it still holds
                system = System.found(self._atoms(local), self.ranks, self.line, WaterTracker())
                beads = system.first_frame.water.beads
        return len(choose(self.line.plan.choices, beads))

    def describe(self, means: Floats, per_atom: Floats, **local: Any) -> None:
        """Hand back the present values. An oxygen carries its molecule's, and other atoms get 0."""
        atoms = self._atoms(local)
        frame = self._frame(atoms)
        assert self.system is not None
        values = self.recording.describe(frame, self.system.rows)
        if len(values) > len(means):
            raise WaterprintError("the water was beads when this fix was defined: define it anew")
        columns = self.system.columns[self.system.places(atoms)]
        oxygens = np.flatnonzero(columns >= 0)
        table, columns = per_atom.reshape(-1, len(means)), columns[oxygens]
        table[:], means[:] = 0, np.nan
        for place, choice in enumerate(self.recording.plan.choices or ()):
            means[place] = choice.column.summarise(values[choice.name])[0]
            table[oxygens, place] = values[choice.name][columns]

    def store(self, pair_style: str, temperature: float) -> None:
        """Store what `describe` last saw, if that is due and new."""
        if not self.settled:
            self.recording.mention(model=pair_style and f"pair_style {pair_style}", temperature=temperature)
            self._introduce()
        self.recording.store()

    def start_run(self, step: int, final_step: int) -> None:
        self.recording.note_step(step)
        if step <= final_step < 2**62:
            self.recording.expect(final_step)
        if final_step < 2**62:  # else this is one frame of a rerun
            self.run_start, self.busy_time = perf_counter(), 0.0

    def end_run(self, step: int) -> None:
        self.recording.note_step(step)
        elapsed = perf_counter() - self.run_start
        if self.settled and self.busy_time > 1e-3:
            self.say(f"took {self.busy_time:.3g} s, {self.busy_time / elapsed:.1%} of this run")
        self.run_start, self.busy_time = perf_counter(), 0.0

    def close(self) -> None:
        if hasattr(self, "recording") and (recorder := self.recording.recorder):
            _segments[self.instance, recorder.path] = recorder.segment
        super().close()

    def _atoms(self, local: dict[str, Any]) -> LocalAtoms:
        return LocalAtoms(**local | {"time": local["time"] * self.picoseconds})

    def _frame(self, atoms: LocalAtoms) -> Frame:
        if self.system and self.settled and (frame := self.system.frame(atoms, self.ranks)):
            return frame
        if not self.settled:
            self.tracker = WaterTracker()
        found = System.found(atoms, self.ranks, self.line, self.tracker)
        self.system = replace(found, first_frame=self.recording.continued(found.first_frame))
        if not (self.settled or len(self.system.rows)):
            raise WaterprintError(
                f"the fix's group holds none of the {len(found.first_frame.water)} water oxygens"
            )
        return self.system.first_frame

    def _introduce(self) -> None:
        assert self.system is not None
        frame, rows = self.system.first_frame, self.system.rows
        if frame.water.owners is None:  # bonds keep molecules apart, however they overlap
            require_fit(frame, "check the box, and relax the atoms before this fix stores a frame")
        self.say(
            f"found {frame_summary(frame)}" + f"; {len(rows)} in the group" * (len(rows) < len(frame.water))
        )
        names = (choice.name for choice in self.recording.plan.choices or ())
        self.say("columns " + " ".join(f"[{place}] {name}" for place, name in enumerate(names, 1)))
        self.settled = True
