"""The writer's lock. HDF5 holds none on a file with live readers, and a second writer would destroy it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from ..errors import WaterprintError

PATIENCE = 1.0  # s; outlasts another process's glance at the lock


def _lock_on(path: Path) -> BaseFileLock:
    return FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only writer of a file. The system drops the lock when its holder dies."""
    if path.is_dir() or (path.exists() and not path.is_file()):
        raise WaterprintError(f"cannot write {path}: it is not an ordinary file")
    if not path.parent.is_dir():
        raise WaterprintError(f"cannot write {path}: there is no folder {path.parent}")
    lock = _lock_on(path)
    try:
        Path(lock.lock_file).touch()  # filelock can mistake a folder that takes no files for a held lock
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
    lock = _lock_on(path)
    if not Path(lock.lock_file).exists():
        return False
    try:
        with lock.acquire(timeout=0):
            return False
    except OSError as error:
        return isinstance(error, Timeout)
