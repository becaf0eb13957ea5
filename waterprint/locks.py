"""The writer's lock. HDF5 holds none on a file with live readers, and a second writer would destroy it."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from .errors import WaterprintError, require_folder

PATIENCE = 1.0  # s; outlasts another process's glance at the lock


def _lock_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only writer of a file. The system drops the lock when its holder dies."""
    if path.exists() and not path.is_file():
        raise WaterprintError(f"cannot write {path}: it is not an ordinary file")
    require_folder(path)
    lock = FileLock(_lock_file(path), thread_local=False)
    try:
        _lock_file(path).touch()  # filelock can mistake a folder that takes no files for a held lock
        lock.acquire(timeout=PATIENCE)
    except Timeout:
        raise WaterprintError(
            f"{path} is being written by another run: stop that, or choose another name"
        ) from None
    except OSError as error:
        raise WaterprintError(f"cannot write {path}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def is_locked(path: Path) -> bool:
    """Asks for a shared lock, which needs no right to write, and which other readers may hold too."""
    try:
        with _lock_file(path).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
