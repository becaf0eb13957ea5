"""What every engine does with its frames: describe them, remember what changes, and store those due."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Indices
from ..descriptors.changes import States, keeps_state
from ..descriptors.environment import Values
from ..descriptors.sharing import Halo, earlier_states
from ..errors import WaterprintError
from ..parallel.background import Background
from ..parallel.ranks import Ranks
from ..system.domains import Domain
from ..system.elements import same_elements
from ..system.frame import Frame
from . import restarts
from .files import Say
from .plan import Plan
from .record import Measurement, Record
from .recorder import Recorder


class Recording:
    """Every MPI rank has one, and all are called alike. Only rank 0 writes, and only if there is a `path`."""

    def __init__(
        self,
        plan: Plan,
        path: Path | None,
        append: bool,
        say: Say,
        stride: int | None = None,
        ranks: Ranks | None = None,
        segment: int = 0,
        writing: Background | None = None,
    ) -> None:
        """With a `stride`, only its multiples are stored. `segment` is as for `Recorder`."""
        if append and not plan.positions and keeps_state(plan.choices or ()):
            raise WaterprintError("a descriptor that compares frames needs the stored positions to append")
        self.asked, self.plan, self.stride, self.ranks = plan, plan, stride, ranks or Ranks()
        self._has_file, self._may_continue = path is not None, append and path is not None
        source = {} if stride is None else {"stride": str(stride)}
        self.recorder = Recorder(path, append, source, say, segment) if path and not self.ranks.rank else None
        self._beads: bool | None = None
        self._halo, self._writing = Halo(), writing or Background()
        self._pending: tuple[Measurement, Record, States] | None = None
        self._states: dict[int, States] = {}  # of the last two stored steps, since a step can come twice
        self._latest_step: int | None = None
        self._went_back = False

    def fitted(self, beads: bool) -> Plan:
        if beads != self._beads:
            self.plan, self._beads = self.asked.fitted(beads), beads
        return self.plan

    def mention(self, **about: Any) -> None:
        """What the engine knows of the simulation. The user's own words stand."""
        known = {name: value for name, value in about.items() if value} | dict(self.asked.about)
        self.asked, self.plan = replace(self.asked, about=known), replace(self.plan, about=known)

    def continued(self, frame: Frame, everywhere: bool = True) -> Frame:
        """The frame with the water of the file to append to, if that has the same atoms."""
        stored = None
        if self._may_continue and self.recorder:
            with self.recorder.file_to_continue() as file:
                stored = file and file.atoms(restarts.place_until(file, frame.step or 0))
        if self._may_continue and everywhere:
            stored = self.ranks.broadcast(stored)
        if not (
            stored
            and np.array_equal(stored.ids, frame.ids)
            and same_elements(stored.elements, frame.elements)
        ):
            return frame
        template = stored.frame(frame.positions, frame.cell, frame.pbc)
        return template.moved(frame.positions, frame.cell, frame.step, frame.time, frame.origin)

    def describe(self, frame: Frame, rows: Indices) -> Values:
        """This rank's values of a frame that has a step. Nothing is stored or remembered until `store`."""
        return self.describe_domain(Domain(frame.rounded(), rows, self.ranks))

    def describe_domain(self, domain: Domain) -> Values:
        assert domain.step is not None
        plan = self.fitted(domain.beads) if domain.has_water else self.plan
        measurement, before = Measurement(domain, plan, self._halo), []
        if changing := [choice.name for choice in plan.choices or () if choice.descriptor.compare]:
            before = earlier_states(self._states_before(domain.step), domain.ids, changing, self.ranks)
        record, states = Record(measurement.values).compared(plan, before, domain.ids)
        self._pending = measurement, record, states
        return record.values

    def store(self, may_be_due: bool = True) -> None:
        """Store the frame last described, if it is due. Any other still settles the file to write to."""
        if self._pending is None:
            return
        (measurement, record, states), self._pending = self._pending, None
        step = measurement.domain.step
        assert step is not None
        self.note_step(step)
        is_due = may_be_due and step % (self.stride or 1) == 0
        if self._has_file:
            whole = measurement.collected(record, is_due)
            if self.recorder:
                self._writing.run(partial(self._write, whole, self.plan, self._went_back, is_due))
        self._went_back = self._may_continue = False
        if is_due and keeps_state(self.plan.choices or ()) and step not in self._states:
            self._states = dict([*self._states.items()][-1:]) | {step: states}

    def _write(
        self, whole: Callable[[], tuple[Frame, Indices, Record]], plan: Plan, went_back: bool, is_due: bool
    ) -> None:
        assert self.recorder is not None
        frame, rows, record = whole()
        self.recorder.begin(plan, frame, rows, record, went_back)
        if is_due:
            self.recorder.add(frame, rows, record)

    def next_step(self) -> int:
        """For a first frame that has no step: 0, or one more than the last of the file to append to."""
        with self.recorder.file_to_continue() if self.recorder else nullcontext() as file:
            return int(file.steps[-1]) + 1 if file else 0

    def note_step(self, step: int) -> None:
        if self._latest_step is not None and step < self._latest_step:
            self._went_back, self._states = True, {}
        self._latest_step = step

    def expect(self, final_step: int) -> None:
        if self.recorder:
            self.recorder.expect(final_step)

    def close(self) -> None:
        if self.recorder:
            self.recorder.close()

    def _states_before(self, step: int) -> States | None:
        if self._may_continue and not self._states:
            self._states = dict(self._stored_states(step))  # on rank 0, which hands them out
        if self._latest_step is not None and step < self._latest_step:
            return None
        return next((states for own, states in reversed(self._states.items()) if own < step), None)

    def _stored_states(self, step: int) -> Mapping[int, States]:
        """Those of the last frame before a restart's step."""
        if self.recorder:
            with self.recorder.file_to_continue() as file:
                if file and file.steps[0] < step:
                    place = restarts.place_until(file, step - 1)
                    states = restarts.states_at(file, place, self.plan)
                    return {int(file.steps[file.frames == place][0]): states} if states else {}
        return {}
