"""Decides which file a simulation's frames go to, so that steps only increase within each."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import WaterprintError
from ..locks import locked
from ..system.frame import Frame
from . import files, layout
from .header import Header
from .run import Run
from .writer import Record, Writer

# Å. A restart may shift atoms a little, as when constraints are applied anew.
RESTART_TOLERANCE = 0.02


class Recorder:
    """Writes to `path`, then to its numbered successors. `say` takes a line for the log.

    `segment` is the last one that this simulation has already used, if any.
    """

    def __init__(self, path: Path, append: bool, say: Callable[[str], None], segment: int = 0) -> None:
        self.path, self.append, self.say, self.segment = path, append, say, segment
        self._writer: Writer | None = None
        self._open = ExitStack()
        self._header: Header | None = None
        self._last_stored = self._final_step = -1

    def header_to_continue(self) -> Header | None:
        """The header of the file that will be appended to, if there is one."""
        if self._writer or not (self.append and (paths := list(files.segments(self.path)))):
            return None
        with Run(paths[-1]) as run:
            return run.header

    def begin(self, header: Header, frame: Frame, record: Record, went_back: bool) -> None:
        """Have the file open that this frame, or the next one due, belongs in."""
        known, self._header = header is self._header, header
        if self._writer is None:
            if (
                self.append
                and self.path.exists()
                and (not self.segment or self._follows(header, frame, record))
            ):
                return self._resume(header, frame, record)
            reason = "an earlier fix of this simulation wrote to that file" if self.segment else None
        elif went_back:
            reason = f"the step went back to {frame.step}"
        elif not known and (difference := self._writer.header.difference(header)):
            reason = f"the system has changed ({difference})"
        else:
            return None
        return self._start_next(header, reason)

    def add(self, record: Record) -> None:
        """Store a frame, unless its step is there already."""
        step = int(record[layout.STEP])
        if self._writer is not None and step > self._last_stored:
            self._writer.append(record)
            self._last_stored = step

    def expect(self, final_step: int) -> None:
        """Note where the simulation means to stop, for those who watch."""
        self._final_step = final_step
        if self._writer is not None:
            self._writer.expect(final_step)

    def close(self) -> None:
        self._writer = None
        self._open.close()

    def _start_next(self, header: Header, reason: str | None) -> None:
        self.close()
        segment = self.segment + 1
        path = files.segment_path(self.path, segment)
        self._open.enter_context(locked(path))
        if reason:
            self.say(f"closed {files.segment_path(self.path, self.segment).name}, because {reason}")
        self._adopt(files.start(self.path, replace(header, segment=segment), self.say), segment, -1)
        self.say(f"writing {path}, {layout.frame_bytes(header)} bytes a frame")

    def _follows(self, header: Header, frame: Frame, record: Record) -> bool:
        """Whether a frame simply carries on from the file that an earlier fix of this simulation wrote."""
        with Run(list(files.segments(self.path))[-1]) as run:
            at_end = not (run.steps > record[layout.STEP]).any()
            return at_end and not (run.header.difference(header) or _why_another_run(run, frame, record))

    def _resume(self, header: Header, frame: Frame, record: Record) -> None:
        paths = list(files.segments(self.path))
        # A checkpoint may date from an earlier segment; the one that holds its very frame is the right one.
        path = paths[-1]
        for candidate in paths:
            with Run(candidate) as run:
                if not run.header.difference(header) and _holds(run, frame, record):
                    path = candidate
        segment = paths.index(path) + 1
        self._open.enter_context(locked(path))
        with Run(path) as run:
            if why := run.header.difference(header) or _why_another_run(run, frame, record):
                raise WaterprintError(
                    f"cannot append to {path}: {why}. Choose another file, or do not append, "
                    "which keeps this one as a backup"
                )
            kept = int(np.searchsorted(run.steps, record[layout.STEP], "right"))
            for backup in files.back_up_later_segments(self.path, segment):
                self.say(f"a later file of this run is kept as {backup.name}")
            writer, side = files.resume(run, kept)
            self._adopt(writer, segment, int(run.steps[kept - 1]) if kept else -1)
            self.say(f"appending to {path} after {kept} frames, {layout.frame_bytes(header)} bytes a frame")
            if side:
                self.say(f"its {len(run) - kept} frames after step {frame.step} are kept in {side.name}")

    def _adopt(self, writer: Writer, segment: int, last_stored: int) -> None:
        self._open.callback(writer.close)
        self._writer, self.segment, self._last_stored = writer, segment, last_stored
        writer.expect(self._final_step)


def _why_another_run(run: Run, frame: Frame, record: Record) -> str | None:
    if len(run) and record[layout.STEP] < run.steps[0]:
        return f"it starts at step {run.steps[0]}, after this run's step {frame.step}, so it is another run"
    if frame.step in run.steps and not _holds(run, frame, record):
        return f"its step {frame.step} has other positions, so it is another run"
    return None


def _holds(run: Run, frame: Frame, record: Record) -> bool:
    """Whether the run stored this very frame. With no positions stored, the descriptors have to tell."""
    if frame.step not in run.steps:
        return False
    index = int(np.searchsorted(run.steps, record[layout.STEP]))
    if run.has_positions:
        moves = frame.lattice.turned(frame.positions - run.series(layout.POSITIONS)[index])
        return bool(np.abs(frame.lattice.shortest(moves)).max() < RESTART_TOLERANCE)
    return all(
        np.isclose(run[name][index], record[layout.values_path(name)], 0.01, 1e-3, equal_nan=True).mean()
        > 0.9
        for name in run.names
    )
