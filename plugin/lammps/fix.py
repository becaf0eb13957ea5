"""The Python side of `fix waterprint`. native/lammps_fix.cpp calls its public methods."""

from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from waterprint.arrays import Floats
from waterprint.descriptors.choices import choose
from waterprint.descriptors.environment import Values
from waterprint.descriptors.sharing import summaries
from waterprint.errors import WaterprintError
from waterprint.outputs import tagged
from waterprint.parallel.background import Background
from waterprint.parallel.threads import default_threads, thread_count
from waterprint.system.plausibility import require_fit
from waterprint.system.summary import frame_summary
from waterprint.system.tracker import WaterTracker

from ..monitor import Monitor
from ..mpi_ranks import SharedError
from .atoms import LocalAtoms, RankDomain, System, first_frame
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
    ) -> str:
        """Returns the stride, whether there are per-atom values, and whether frames go to the background."""
        self.join_ranks(**ranks)
        if units not in PICOSECONDS:
            raise WaterprintError(f"it needs units real or metal, not {units}")
        if dimensions != 3 or not has_ids:
            raise WaterprintError("it needs three dimensions, and atoms with ids")
        self.line = parse_fix_line(words.split("\0")[:-1])
        self.picoseconds, self.instance = PICOSECONDS[units], instance
        self.system: System | None = None
        self.settled = False  # until a frame is stored, a minimisation may yet untangle the water
        self.run_start, self.background = perf_counter(), Background(self.line.background)
        self.latest: tuple[int, list[float]] | None = None  # a state's hash, and its means
        if partition >= 0:
            self.threads = 1
        if (path := self.line.path) and partition >= 0:
            path = tagged(path, f"p{partition}")
        self.start(
            self.line.plan, path, self.line.append, self.line.stride, _segments.get((instance, path), 0)
        )
        return f"{self.line.stride} {self.line.per_atom:d} {self.line.background:d}"

    def count_columns(self, means: Floats, per_atom: Floats, state: int, **local: Any) -> int:
        """LAMMPS needs their number now, when the atoms that decide the default may not all be there."""
        beads = False
        if self.line.plan.choices is None:
            try:
                found = first_frame(self._atoms(local), self.ranks, self.line, WaterTracker())
                beads = bool(found and found[0].water.beads)
            except SharedError:
                raise
            except WaterprintError:
                pass  # raised again at the first frame, if it still holds
        return len(choose(self.line.plan.choices, self.ranks.broadcast(beads)))

    def describe(self, means: Floats, per_atom: Floats, state: int, **local: Any) -> None:
        """Hand back the present values. An oxygen carries its molecule's, and other atoms get 0."""
        if self.line.per_atom or not self.latest or self.latest[0] != state:
            domain, values = self._describe(self._atoms(local), state, len(means))
        assert self.latest is not None
        means[:] = self.latest[1] + [np.nan] * (len(means) - len(self.latest[1]))
        if self.line.per_atom:
            table = per_atom.reshape(-1, len(means))
            table[:] = 0
            for place, column in enumerate(values.values()):
                table[domain.oxygens, place] = column

    def store(self, pair_style: str, temperature: float) -> None:
        """Store what `describe` last saw, if that is due and new."""
        if not self.settled:
            self.recording.mention(model=pair_style and f"pair_style {pair_style}", temperature=temperature)
            self._introduce()
        self.recording.store()

    def store_later(self, means: Floats, per_atom: Floats, state: int, **local: Any) -> None:
        """Describe and store a later frame. MPI serves one thread, so ranks leave only the writing."""
        atoms, columns = self._atoms(local).copy(), len(means)

        def job() -> None:
            self._describe(atoms, state, columns)
            self.recording.store()

        if self.ranks.size == 1:
            with default_threads(max(thread_count() - 1, 1)):
                self.background.run(job)
        else:
            job()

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
        super().close()
        if hasattr(self, "recording") and (recorder := self.recording.recorder):
            _segments[self.instance, recorder.path] = recorder.segment

    def _atoms(self, local: dict[str, Any]) -> LocalAtoms:
        return LocalAtoms(**local | {"time": local["time"] * self.picoseconds})

    def _describe(self, atoms: LocalAtoms, state: int, columns: int) -> tuple[RankDomain, Values]:
        domain = self._domain(atoms)
        values = self.recording.describe_domain(domain)
        if len(values) > columns:
            raise WaterprintError("the water was beads when this fix was defined: define it anew")
        self.latest = state, summaries(self.recording.plan.choices or (), values, self.ranks)
        return domain, values

    def _domain(self, atoms: LocalAtoms) -> RankDomain:
        if self.system and self.settled and (domain := self.system.domain(atoms, self.ranks)):
            return domain
        if not self.settled:
            self.tracker = WaterTracker()
        if found := first_frame(atoms, self.ranks, self.line, self.tracker):
            found = self.recording.continued(found[0], everywhere=False), found[1]
        self.system = System.of(found, self.ranks)
        if (held := self.system.held) and not (self.settled or len(held[1])):
            raise WaterprintError(f"the fix's group holds none of the {len(held[0].water)} water oxygens")
        domain = self.system.domain(atoms, self.ranks)
        assert domain is not None
        return domain

    def _introduce(self) -> None:
        assert self.system is not None
        if self.system.held:
            frame, rows = self.system.held
            if frame.water.owners is None:  # bonds keep molecules apart, however they overlap
                require_fit(frame, "check the box, and relax the atoms before this fix stores a frame")
            self.say(
                f"found {frame_summary(frame)}"
                + f"; {len(rows)} in the group" * (len(rows) < len(frame.water))
            )
            names = (choice.name for choice in self.recording.plan.choices or ())
            self.say("columns " + " ".join(f"[{place}] {name}" for place, name in enumerate(names, 1)))
        self.settled = True
