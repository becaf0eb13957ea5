"""Decides which file a simulation's frames go to, so that steps only increase within each."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..arrays import Indices
from ..errors import WaterprintError
from ..locks import locked
from ..system.frame import Frame
from . import files, layout, restarts
from .file import RunFile
from .header import Header
from .parts import part_path, parts_of
from .plan import Plan
from .record import Record
from .writer import Writer


class Recorder:
    """Writes to `path`, then to its numbered successors. `say` takes a line for the log.

    `segment` is the last part that this simulation has already used, if any.
    """

    def __init__(
        self, path: Path, append: bool, source: Mapping[str, str], say: files.Say, segment: int = 0
    ) -> None:
        self.path, self.append, self.source, self.say, self.segment = path, append, source, say, segment
        with locked(path):  # nothing is written yet, but a path that will not do is refused at once
            self._writer: Writer | None = None
        self._open = ExitStack()
        self._last_stored: int | None = None
        self._final_step = -1

    @contextmanager
    def file_to_continue(self) -> Iterator[RunFile | None]:
        """The run's last file, if that is still to be appended to and has frames."""
        paths = list(parts_of(self.path)) if self.append and not self._writer else []
        with ExitStack() as stack:
            file = stack.enter_context(RunFile(paths[-1])) if paths else None
            yield file if file and len(file.frames) else None

    def begin(self, plan: Plan, frame: Frame, rows: Indices, record: Record, went_back: bool) -> None:
        """Have the file open that this frame, or the next one due, belongs in."""
        if self._writer and not went_back and np.array_equal(self._writer.header.pbc, frame.pbc):
            return
        header = Header.of(frame, rows, plan, self.source)
        if self._writer:
            reason = f"the step went back to {frame.step}" if went_back else "the periodic axes have changed"
        elif self.append and self.path.exists() and self._resume(header, plan, frame, rows, record):
            return
        else:
            reason = "an earlier fix of this simulation wrote to that file" if self.segment else ""
        self.close()
        path = part_path(self.path, self.segment + 1)
        self._open.enter_context(locked(path))
        if reason:
            self.say(f"closed {part_path(self.path, self.segment).name}, because {reason}")
        self._adopt(files.start(self.path, replace(header, segment=self.segment + 1), self.say), None)
        self.say(f"writing {path}, {layout.frame_bytes(header)} bytes a frame")

    def add(self, frame: Frame, rows: Indices, record: Record) -> None:
        """Store a frame, unless its step is there already."""
        assert self._writer is not None and frame.step is not None
        if self._last_stored is None or frame.step > self._last_stored:
            self._writer.append(frame, rows, record)
            self._last_stored = frame.step

    def expect(self, final_step: int) -> None:
        """Note where the simulation means to stop, for those who watch."""
        self._final_step = final_step
        if self._writer is not None:
            self._writer.expect(final_step)

    def close(self) -> None:
        self._writer = None
        self._open.close()

    def _resume(self, header: Header, plan: Plan, frame: Frame, rows: Indices, record: Record) -> bool:
        """False if an earlier fix of this simulation wrote the file, and this frame does not follow on."""
        paths = list(parts_of(self.path))
        path = paths[-1]
        # A checkpoint may date from an earlier part; the one that holds its very frame is the right one.
        for candidate in paths if len(paths) > 1 and not self.segment else ():
            with RunFile(candidate) as file:
                if restarts.holds(file, frame, rows, record.values):
                    path = candidate
        with ExitStack() as lock:
            lock.enter_context(locked(path))
            with RunFile(path, verify=True) as file:
                why = restarts.why_other_choices(file, header, plan)
                why = why or restarts.why_another_run(file, frame, rows, record.values)
                kept = int(np.searchsorted(file.steps, frame.step or 0, "right"))
                if self.segment and (why or kept < len(file.frames)):
                    return False
                if why:
                    raise WaterprintError(
                        f"cannot append to {path}: {why}. Choose another file, or do not append, "
                        "which keeps this one as a backup"
                    )
                for backup in files.back_up_later_parts(self.path, paths.index(path) + 1):
                    self.say(f"a later file of this run is kept as {backup.name}")
                self.say(
                    f"appending to {path} after {kept} frames, {layout.frame_bytes(header)} bytes a frame"
                )
                continued = restarts.as_continued(file, header) if kept else header
                writer = files.resume(file, kept, self.say, replace(continued, segment=paths.index(path) + 1))
                self._open.enter_context(lock.pop_all())
                self._adopt(writer, int(file.steps[kept - 1]) if kept else None)
        return True

    def _adopt(self, writer: Writer, last_stored: int | None) -> None:
        self._open.callback(writer.close)
        self._writer, self.segment, self._last_stored = writer, writer.header.segment, last_stored
        writer.expect(self._final_step)
