"""Starts, continues and repairs files without ever losing a frame. The caller holds the file's lock."""

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..descriptors.contract import Loader
from ..errors import WaterprintError
from ..locks import locked
from ..outputs import back_up, numbered
from . import hdf5
from .file import Frames, RunFile
from .header import Header
from .parts import part_path, parts_of
from .writer import Writer

Say = Callable[[str], object]


def back_up_later_parts(path: Path, last_kept: int) -> list[Path]:
    """Clear away what an earlier run left after one part, lest it be taken for this run's."""
    stale = [other for other in parts_of(path) if other != path][last_kept - 1 :]
    with ExitStack() as locks:
        for other in stale:
            locks.enter_context(locked(other))
        return [back_up(other) for other in stale]


def start(path: Path, header: Header, say: Say = lambda _: None) -> Writer:
    """An empty file for the header's part of the run at `path`.

    Files that had its name, or a later part's, are kept as backups, and `say` is told of each.
    """
    backups = back_up_later_parts(path, header.segment)
    writer = Writer(part_path(path, header.segment), header)
    if writer.path.exists():
        backups.insert(0, back_up(writer.path))
    writer.publish()
    for backup in backups:
        say(f"an existing file is kept as {backup.name}")
    return writer


def resume(file: RunFile, kept: int, say: Say, header: Header | None = None) -> Writer:
    """Continue a verified file after its first `kept` frames, in the present format.

    The frames are copied, and the copy replaces the file in one step, so a kill at any moment harms neither.
    Later frames go to a side file, and a damaged original is kept. `header` stands in for the file's own.
    """
    path, header = file.path.resolve(), header or file.header
    with ExitStack() as on_failure, ExitStack() as always:
        writer = on_failure.enter_context(closing(Writer(path, header)))
        writer.copy(file, file.frames[:kept])
        if len(later := file.frames[kept:]):
            names = numbered(path, f"after{file.steps[kept - 1]}-")
            # A kill between the two renames leaves these frames in both files, until the next restart.
            side = next(name for name in names if not name.exists() or _holds_just(name, file, later))
            aside = always.enter_context(closing(Writer(side, header)))
            aside.copy(file, later)
            aside.publish()
            say(f"its {len(later)} frames after step {file.steps[kept - 1]} are kept in {side.name}")
        if file.loss:
            say(f"in {path.name}, {file.loss}. The damaged file is kept as {back_up(path).name}")
        writer.publish()
        on_failure.pop_all()
    return writer


def repair(path: Path, load: Loader | None, say: Say) -> int:
    """Make a killed or damaged file an ordinary one, and return its number of frames."""
    with locked(path), RunFile(path, load, verify=True) as file:
        if file.loss or not hdf5.is_closed(path) or hdf5.is_cut_short(path):
            resume(file, len(file.frames), say, _without_lost_structures(file.header, say)).close()
        return len(file.frames)


def _without_lost_structures(header: Header, say: Say) -> Header:
    """Format 1 kept only a structure's path. If that file is gone, the frames must still be saved."""
    found = {}
    for path, reference in header.references.items():
        try:
            _ = reference.frame
            found[path] = reference
        except WaterprintError:
            say(f"{path} cannot be read, so the repaired file does not hold that structure")
    return replace(header, references=found)


def _holds_just(path: Path, file: RunFile, frames: Frames) -> bool:
    with suppress(WaterprintError), RunFile(path) as other:
        return (
            np.array_equal(other.steps, file.steps[-len(frames) :])
            and other.series == file.series
            and all(
                other.entry(name, own).tobytes() == file.entry(name, place).tobytes()
                for own, place in zip(other.frames, frames, strict=True)
                for name in file.series
            )
        )
    return False
