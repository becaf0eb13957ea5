"""Computes a run's file from a stored trajectory."""

import signal
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile, tee
from os import PathLike
from pathlib import Path
from threading import current_thread, main_thread
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter

from .arrays import Indices
from .commands.options import Words, pairs_of
from .descriptors.changes import States, keeps_state
from .descriptors.choices import choose, listing, stored_choice
from .errors import WaterprintError
from .locks import locked
from .outputs import require_not_input
from .parallel.frames import Parallel, map_frames
from .readers.options import Reading
from .readers.structures import load_structure
from .readers.trajectory import Trajectory
from .store import files, layout, restarts
from .store.file import RunFile
from .store.header import Header
from .store.parts import parts_of
from .store.plan import Plan, keywords
from .store.record import Record, measure
from .store.writer import Writer
from .system.frame import Frame
from .system.summary import frame_summary

SET_HELP = f"Settings as KEY=VALUE, with the keywords of the LAMMPS fix: {', '.join(keywords())}."
Job = tuple[Frame, Indices]  # and the waters to store


def analyze(
    trajectory: list[Path],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path("run.h5md"),
    descriptors: Annotated[Words, Parameter(alias="-d")] = (),
    settings: Annotated[Words, Parameter(name="--set", help=SET_HELP)] = (),
    reading: Reading | None = None,
    parallel: Parallel | None = None,
) -> None:
    """Compute descriptors from a stored trajectory, into the file that the plugin would have written.

    The same command again continues an analysis that was interrupted, or whose trajectory has grown.
    The built-in descriptors are:

    ```
    LISTING
    ```

    Parameters
    ----------
    trajectory
        One file, or several that form one run. In Python, anything that `waterprint.read` takes.
    output
        The file to write. One of another run, or with other settings, is kept under a backup name.
    descriptors
        Names, or words such as mine.py:d7 and q6:q_neighbours=16. By default the first eight above, or
        the built-in ones that a file of ours has already.
    """
    output, reading = Path(output), reading or Reading()
    output = output.resolve() if output.is_symlink() else output
    plan = Plan.of(descriptors or None, pairs_of(settings), load_structure)  # before the slow indexing
    require_not_input(parts_of(output), _paths_among([trajectory, reading.topology, reading.cell]))
    with locked(output), closing(_indexed(trajectory, reading, parallel or Parallel())) as frames:
        for note in frames.notes:
            _say(f"note: {note}")
        _say(f"found {frame_summary(frames.first)}; by {frames.found}")
        if frames.header:
            plan = _handed_on(frames.header, plan, pairs_of(settings))
        plan = plan.fitted(frames.first.water.beads)
        header = Header.of(*_job(frames, 0), plan, {"trajectory": Path(frames.name).name})
        with closing(_resumed(output, header, plan, frames) or files.start(output, header, _say)) as writer:
            try:
                _fill(writer, plan, frames, parallel)
            finally:
                _say(f"{output} holds {writer.frames} of {len(frames)} frames: {' '.join(header.names)}")


analyze.__doc__ = (analyze.__doc__ or "").replace("LISTING", listing().replace("\n", "\n    "))


def _fill(writer: Writer, plan: Plan, frames: Trajectory, parallel: Parallel | None) -> None:
    before, left = list[States](), range(writer.frames, len(frames))
    if left and left[0] and keeps_state(plan.choices or ()):
        frame, rows = _job(frames, left[0] - 1)
        before = [States(frame.oxygen_ids(rows), measure(frame, rows, plan, with_soap=False).values)]
    with _interrupts_watched() as held, closing(_measured_frames(frames, left, plan, parallel)) as results:
        try:
            for frame, rows, found in results:
                record, *before = found.compared(plan, before, frame.oxygen_ids(rows))
                with held():
                    writer.append(frame, rows, record, may_wait=True)
        finally:
            with held():
                writer.write_waiting()


def _measured_frames(
    frames: Trajectory, left: range, plan: Plan, parallel: Parallel | None
) -> Generator[tuple[Frame, Indices, Record], None, None]:
    """Workers read the frames for as long as they can. After that they are sent them."""
    if frames.is_portable:
        with closing(map_frames(partial(_read_and_measured, frames, plan), left, parallel)) as results:
            for result in takewhile(bool, results):
                yield result  # type: ignore[misc]
                left = left[1:]
    if left:
        sent, kept = tee(_job(frames, index) for index in left)
        with closing(map_frames(partial(_measured, plan), sent, parallel, total=len(left))) as records:
            yield from ((*next(kept), record) for record in records)


def _read_and_measured(frames: Trajectory, plan: Plan, index: int) -> tuple[Frame, Indices, Record] | None:
    if (found := frames.with_rows_if_plain(index)) is None:
        return None
    job = _job(frames, index, found)
    return *job, measure(*job, plan)


def _measured(plan: Plan, job: Job) -> Record:
    return measure(*job, plan)


def _job(frames: Trajectory, index: int, read: Job | None = None) -> Job:
    frame, rows = read or frames.with_rows(index)
    if frame.step is None:
        frame = frame.at(frames.numbers[index], frame.time)
    return frame.rounded(), rows


def _indexed(trajectory: Any, reading: Reading, parallel: Parallel) -> Trajectory:
    from rich.console import Console

    is_shown = parallel.progress and sys.stderr.isatty()
    with Console(stderr=True).status("Indexing the frames") if is_shown else nullcontext():
        return Trajectory(trajectory, reading)


@contextmanager
def _interrupts_watched() -> Iterator[Callable[[], AbstractContextManager]]:
    """Gives a way to put Ctrl-C off. Inside h5py it lands in a weak reference's callback, and is lost."""
    previous, is_held, waiting = signal.getsignal(signal.SIGINT), False, list[Any]()
    if current_thread() is not main_thread() or not callable(previous):
        yield nullcontext
        return

    @contextmanager
    def held() -> Iterator[None]:
        nonlocal is_held
        is_held = True
        try:
            yield
        finally:
            is_held = False
        if waiting:
            previous(*waiting.pop())

    signal.signal(signal.SIGINT, lambda *caught: waiting.append(caught) if is_held else previous(*caught))
    try:
        yield held
    finally:
        signal.signal(signal.SIGINT, previous)


def _say(line: str) -> None:
    print(line, file=sys.stderr)


def _paths_among(inputs: Any) -> list[Path]:
    if isinstance(inputs, list | tuple):
        return [path for entry in inputs for path in _paths_among(entry)]
    return [Path(inputs)] if isinstance(inputs, str | PathLike) else []


def _handed_on(stored: Header, asked: Plan, given: dict[str, str]) -> Plan:
    """A file of ours hands on every choice that is not made anew, but never a user's code."""
    inherited: dict[str, Any] = stored.keywords() | dict(stored.plan.about)
    inherited |= {
        key: stored.references[text] for key, text in inherited.items() if text in stored.references
    }
    choices = asked.choices
    if choices is None:
        found = {column.name: stored_choice(column, stored.structure) for column in stored.columns}
        choices = tuple(filter(None, found.values()))
        if left_out := [name for name, choice in found.items() if not choice]:
            _say(
                f"note: left out {' '.join(left_out)}, whose code runs only if -d names it, "
                f"as in mine.py:{left_out[0]}"
            )
    return replace(Plan.of(None, inherited | given, load_structure), choices=tuple(choose(choices)))


def _resumed(output: Path, header: Header, plan: Plan, frames: Trajectory) -> Writer | None:
    """A writer that continues the file, if that holds the start of this very analysis."""
    file = None
    with suppress(OSError, WaterprintError):
        file = RunFile(output, verify=True)
    if file is None:
        return None
    with file:
        if (
            why := file.loss
            or restarts.why_other_choices(file, header, plan)
            or _why_other_frames(file, plan, frames)
        ):
            _say(f"not continuing {output}: {why}")
            return None
        _say(f"continuing {output} after its {file.count} frames")
        return files.resume(
            file, file.count, _say, restarts.as_continued(file, header) if file.count else header
        )


def _why_other_frames(file: RunFile, plan: Plan, frames: Trajectory) -> str | None:
    steps = frames.numbers if frames.steps is None else frames.steps
    if not np.array_equal(file.steps, steps[: file.count]):
        return "it has other steps"
    for index in sorted({0, file.count // 2, file.count - 1}) if file.count else []:
        frame, rows = _job(frames, index)
        if frame.time is not None and not np.isclose(frame.time, file.times[index]):
            return "it has other times"
        values = (
            measure(frame, rows, plan, with_soap=False).compared(plan, [], frame.oxygen_ids(rows))[0].values
        )
        ids = file.atoms(index).oxygen_ids
        columns = np.argsort(ids)[np.count_nonzero(ids < 0) :]
        if not np.array_equal(ids[columns], frame.oxygen_ids(rows)) or not all(
            np.allclose(file.entry(layout.values_path(name), index)[columns], own, atol=1e-5, equal_nan=True)
            for name, own in values.items()
            if not np.isnan(own).all()
        ):
            return f"its frame {index} differs from the trajectory's"
    return None
