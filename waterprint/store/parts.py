"""The files of a run that went on in run.2.h5md, run.3.h5md and so on."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from ..errors import WaterprintError
from ..outputs import tagged
from .file import RunFile


def part_path(path: Path, part: int) -> Path:
    return path if part == 1 else tagged(path, str(part))


def parts_of(path: Path) -> Iterator[Path]:
    """A file, if it exists, and those that its run went on in. A run.2.h5md of another origin is not one."""
    if path.exists():
        yield path
    first = path.resolve() if path.is_symlink() else path
    for part in count(2):
        try:
            with RunFile(part_path(first, part)) as file:
                if file.header.segment != part:
                    return
        except (OSError, WaterprintError):
            return
        yield part_path(first, part)


def chosen_parts(path: Path, part: int | str | None) -> list[Path]:
    """The files for a part's number, or for "all". With None, just the file that is named."""
    if part is None or not path.exists():
        return [path]
    paths = list(parts_of(path))
    if str(part).lower() == "all":
        return paths
    if not (str(part).isdecimal() and 1 <= int(part) <= len(paths)):
        raise WaterprintError(f"part must be all, or a number from 1 to {len(paths)}, not {part!r}")
    return [paths[int(part) - 1]]


def each_part(path: Path, part: int | str | None) -> list[int | str | None]:
    """For a command that shows every part unless one is chosen: the `part` to open for each."""
    if part is not None or (total := len(list(parts_of(path)))) < 2:
        return [part]
    return list(range(1, total + 1))
