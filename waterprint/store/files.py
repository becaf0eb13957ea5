"""Starts, continues and repairs files without ever losing a frame."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path

from ..errors import WaterprintError
from ..locks import locked
from . import layout
from .header import Header
from .run import Run
from .writer import Writer


def tagged(path: Path, tag: str) -> Path:
    """run.h5md becomes run.TAG.h5md, which still opens."""
    return path.with_name(f"{path.stem}.{tag}{path.suffix}")


def segment_path(path: Path, segment: int) -> Path:
    return path if segment == 1 else tagged(path, str(segment))


def segments(path: Path) -> Iterator[Path]:
    """A file, if it exists, and those that its run went on in. A run.2.h5md of another origin is not one."""
    if path.exists():
        yield path
    for segment in count(2):
        try:
            with Run(segment_path(path, segment)) as run:
                if run.header.segment != segment:
                    return
        except (OSError, WaterprintError):
            return
        yield run.path


def later_segments(run: Run) -> list[Path]:
    """The files that a run went on in after this one."""
    segment, first = run.header.segment, run.path
    if segment > 1:
        first = first.with_name(first.stem.removesuffix(f".{segment}") + first.suffix)
    found = list(segments(first))
    return found[segment:] if run.path in found[segment - 1 : segment] else []


def open_with_note(path: Path, where: str | None = None) -> Run:
    """Open a run for a command, which says if that is only a part: the first is often the equilibration."""
    run = Run(path, where)
    if later := later_segments(run):
        print(f"note: {path} is one part of a run that goes on in {later[-1].name}", file=sys.stderr)
    return run


def back_up(path: Path) -> Path:
    """Move a file to the first free name of the form run.bak1.h5md. The caller holds its lock."""
    return path.rename(next(name for name in _numbered(path, "bak") if not name.exists()))


def back_up_later_segments(path: Path, last_kept: int) -> list[Path]:
    """Clear away what an earlier run left after one segment, lest it be taken for this run's."""
    stale = [other for other in segments(path) if other != path][last_kept - 1 :]
    with ExitStack() as locks:
        for other in stale:
            locks.enter_context(locked(other))
        return [back_up(other) for other in stale]


def start(path: Path, header: Header, say: Callable[[str], object] = lambda _: None) -> Writer:
    """An empty file for the header's segment of the run at `path`. The caller holds that file's lock.

    Files that had its name, or a later segment's, are kept as backups, and `say` is told of each.
    """
    backups = back_up_later_segments(path, header.segment)
    writer = Writer(segment_path(path, header.segment), header)
    if writer.path.exists():
        backups.insert(0, back_up(writer.path))
    writer.publish()
    for backup in backups:
        say(f"an existing file is kept as {backup.name}")
    return writer


def resume(run: Run, kept: int) -> tuple[Writer, Path | None]:
    """Continue a file after its first `kept` frames; also the side file that takes the rest, if any.

    The frames are copied, and the copy replaces the file in one step, so a kill at any moment harms neither.
    The caller holds the lock.
    """
    path, side = run.path.resolve(), None
    with ExitStack() as on_failure, ExitStack() as always:
        writer = on_failure.enter_context(closing(Writer(path, run.header)))
        writer.copy(run, range(kept))
        if kept < len(run):
            names = _numbered(path, f"after{run.steps[kept - 1]}-")
            # A kill between the two renames leaves these frames in both files, until the next restart.
            side = next(name for name in names if not name.exists() or _is_tail(name, run, kept))
            later = always.enter_context(closing(Writer(side, run.header)))
            later.copy(run, range(kept, len(run)))
            later.publish()
        writer.publish()
        on_failure.pop_all()
    return writer, side


def repair(path: Path) -> int:
    """Make a killed run's file an ordinary one, and return its number of frames."""
    path = path.resolve(strict=True)
    with locked(path), Run(path) as run:
        if run.state != "closed":
            resume(run, len(run))[0].close()
        return len(run)


def _numbered(path: Path, tag: str) -> Iterator[Path]:
    return (tagged(path, f"{tag}{number}") for number in count(1))


def _is_tail(path: Path, run: Run, first: int) -> bool:
    """Whether a file holds exactly a run's frames from `first` on."""
    with suppress(WaterprintError), Run(path) as other:
        return (
            len(other) == len(run) - first
            and not other.header.difference(run.header)
            and all(
                other.series(name)[index].tobytes() == run.series(name)[first + index].tobytes()
                for index in range(len(other))
                for name in layout.series_of(run.header)
            )
        )
    return False
