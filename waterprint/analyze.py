"""Computes a run's file from a stored trajectory."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from os import PathLike
from pathlib import Path
from threading import current_thread, main_thread
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter

from .commands.options import Words
from .errors import WaterprintError
from .locks import locked
from .parallel.frames import Parallel, map_frames
from .readers.options import Reading
from .readers.trajectory import Trajectory
from .store import files
from .store.header import Header
from .store.plan import KEYWORDS, Plan
from .store.record import measure
from .store.run import Run
from .store.writer import Writer
from .system.frame import Frame
from .system.summary import frame_summary

SET_HELP = f"Settings as KEY=VALUE, with the keywords of the LAMMPS fix: {', '.join(KEYWORDS)}."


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

    Parameters
    ----------
    trajectory
        One file, or several that form one run.
    output
        The file to write. One of another run, or with other settings, is kept under a backup name.
    descriptors
        What to compute. By default the standard eight, or what a file of ours has already.
    """
    output, reading = Path(output), reading or Reading()
    Plan.from_keywords(_keywords(settings), descriptors or None)  # a slip shows before a long file is indexed
    _require_no_input(output, [trajectory, reading.topology, reading.cell])
    with locked(output), closing(_indexed(trajectory, reading, parallel or Parallel())) as frames:
        for note in frames.notes:
            _say(f"note: {note}")
        _say(f"found {frame_summary(frames.first)}; by {frames.found}")
        header = _header(frames, descriptors, settings)
        with closing(_resumed(output, header, frames) or files.start(output, header, _say)) as writer:
            records = map_frames(
                partial(measure, header=header),
                _stepped(frames, range(writer.frames, len(frames))),
                parallel,
                total=len(frames) - writer.frames,
            )
            try:
                with closing(records):
                    for record in records:
                        with _interrupt_held():
                            writer.append(record)
            finally:
                _say(f"{output} holds {writer.frames} of {len(frames)} frames: {' '.join(header.names)}")


def _indexed(trajectory: Any, reading: Reading, parallel: Parallel) -> Trajectory:
    from rich.console import Console

    is_shown = parallel.progress and sys.stderr.isatty()
    with Console(stderr=True).status("Indexing the frames") if is_shown else nullcontext():
        return Trajectory(trajectory, reading)


@contextmanager
def _interrupt_held() -> Iterator[None]:
    """Put Ctrl-C off for a moment. Inside h5py it lands in a weak reference's callback, and is lost."""
    if current_thread() is not main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    held = []
    previous = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if held:
        signal.raise_signal(signal.SIGINT)


def _say(line: str) -> None:
    print(line, file=sys.stderr)


def _keywords(settings: Sequence[str]) -> dict[str, str]:
    for setting in settings:
        if "=" not in setting:
            raise WaterprintError(f"--set takes KEY=VALUE, such as soap_sigma=1.0, not {setting!r}")
    return dict(setting.split("=", 1) for setting in settings)


def _require_no_input(output: Path, inputs: Any) -> None:
    if isinstance(inputs, list | tuple):
        for entry in inputs:
            _require_no_input(output, entry)
    is_file = isinstance(inputs, str | PathLike) and Path(inputs).exists()
    if is_file and any(segment.samefile(inputs) for segment in files.segments(output)):
        raise WaterprintError(
            f"writing {output} would displace the input {inputs}: give another name with -o"
        )


def _header(frames: Trajectory, descriptors: Sequence[str], settings: Sequence[str]) -> Header:
    """A file of ours hands on its molecules, and every choice that is not made anew."""
    stored = frames.header
    keywords = (stored.plan.keywords() if stored else {}) | _keywords(settings)
    plan = Plan.from_keywords(keywords, descriptors or (stored.names if stored else None))
    source = {"trajectory": Path(frames.name).name}
    return Header.of(frames.first, plan, source, stored.rows if stored else None, frames.ids)


def _stepped(frames: Trajectory, indices: Sequence[int]) -> Iterator[Frame]:
    for index in indices:
        frame = frames[index].rounded()  # half as much to send to a worker
        if frame.step is None:
            frame = frame.moved(frame.positions, frame.cell, frames.numbers[index], frame.time)
        yield frame


def _resumed(output: Path, header: Header, frames: Trajectory) -> Writer | None:
    """A writer that continues the file, if that holds the start of this very analysis."""
    try:
        run = Run(output)
    except (OSError, WaterprintError):
        return None
    with run:
        if why := run.header.difference(header) or _why_other_frames(run, header, frames):
            _say(f"not continuing {output}: {why}")
            return None
        _say(f"continuing {output} after its {len(run)} frames")
        return files.resume(run, len(run))[0]


def _why_other_frames(run: Run, header: Header, frames: Trajectory) -> str | None:
    steps = frames.numbers if frames.steps is None else frames.steps
    if not np.array_equal(run.steps, steps[: len(run)]):
        return "it has other steps"
    probes = sorted({0, len(run) // 2, len(run) - 1}) if len(run) else []
    for index, frame in zip(probes, _stepped(frames, probes), strict=True):
        for name, values in measure(frame, header, with_soap=False).items():
            if not np.allclose(run.series(name)[index], values, atol=1e-5, equal_nan=True):
                return f"its frame {index} differs from the trajectory's"
    return None
