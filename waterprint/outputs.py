"""Writes every output: whole or not at all, and never over a file that differs from the new one."""

import filecmp
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from os import PathLike
from pathlib import Path

from .errors import WaterprintError
from .locks import locked


def tagged(path: Path, tag: str) -> Path:
    """run.h5md becomes run.TAG.h5md, and table.csv.gz table.TAG.csv.gz, which still open."""
    suffix = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    return path.with_name(f"{path.name.removesuffix(suffix)}.{tag}{suffix}")


def numbered(path: Path, tag: str) -> Iterator[Path]:
    return (tagged(path, f"{tag}{number}") for number in count(1))


def draft_of(path: Path) -> Path:
    """The hidden name that a file has until it is whole. The caller holds the file's lock."""
    return path.with_name(f".draft.{path.name}")


def back_up(path: Path) -> Path:
    """Move a file to the first free name of the form run.bak1.h5md. The caller holds its lock."""
    return path.rename(_first_free(numbered(path, "bak")))


def require_not_input(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    sources = [path for path in inputs if path.exists()]
    for output in filter(Path.exists, outputs):
        for source in filter(output.samefile, sources):
            raise WaterprintError(
                f"writing {output} would displace the input {source}: give another name with -o"
            )


@contextmanager
def output_file(path: str | PathLike[str], inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Check the destination, and give a draft to write. It takes the file's place if the block ends well."""
    require_not_input([Path(path)], inputs)
    with locked(Path(path)):
        target = Path(path).resolve()
        draft = draft_of(target)
        try:
            yield draft
            if target.exists() and not _same(target, draft):
                print(f"an existing file is kept as {back_up(target).name}", file=sys.stderr)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def output_folder(path: str | PathLike[str], kind: str, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """As `output_file`, for a set of files. `kind` names the analysis, since several may share a folder.

    The set before it, and any other file in the way, move together into a folder such as bak1.
    """
    folder = Path(path)
    new_folders = [level for level in (folder, *folder.parents) if not level.exists()]
    listing = folder / f".{kind}.files"
    try:
        with _locked_folder(folder):
            draft = draft_of(folder / kind)
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                yield draft
                _publish(draft, listing, list(inputs))
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    finally:
        with suppress(OSError):  # only an empty one goes
            for level in new_folders:
                level.rmdir()


@contextmanager
def working_folder(folder: Path, is_ours: bool) -> Iterator[None]:
    """Lock a folder that is new, empty, or `is_ours` from an earlier run of the command."""
    if folder.is_dir() and not is_ours and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise WaterprintError(f"{folder} holds other files: choose a new or empty folder with --output")
    with _locked_folder(folder):
        yield


@contextmanager
def _locked_folder(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "a file has that name" if folder.exists() else error.strerror
        raise WaterprintError(f"cannot make the folder {folder}: {cause}") from None
    with locked(folder / "waterprint-results", shown=folder):
        yield


def _publish(draft: Path, listing: Path, inputs: list[Path]) -> None:
    folder, names = listing.parent, sorted(file.name for file in draft.iterdir())
    earlier = listing.read_text(errors="replace").splitlines() if listing.exists() else []
    displaced = [file for file in folder.iterdir() if file.name in {*names, *earlier}]
    require_not_input(displaced, inputs)
    if not all(_same(file, draft / file.name) for file in displaced):
        backup = _first_free(folder / f"bak{number}" for number in count(1))
        backup.mkdir()
        for file in displaced:
            file.rename(backup / file.name)
        print(f"{len(displaced)} existing file(s) are kept in {backup}", file=sys.stderr)
    listing.write_text("\n".join(names))
    for name in names:
        (draft / name).replace(folder / name)


def _first_free(names: Iterable[Path]) -> Path:
    return next(name for name in names if not (name.exists() or name.is_symlink()))


def _same(one: Path, other: Path) -> bool:
    filecmp.clear_cache()
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)
