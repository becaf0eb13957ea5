"""One writer for a file. HDF5 holds no lock on a file with live readers, and two writers would ruin it."""

import errno
import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import time

from .errors import WaterprintError

PATIENCE = 1.0  # s; outlasts another process's glance at the lock
LEASE = 30.0  # s without a sign of life, after which a holder counts as dead where there is no flock
NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524)  # the last is Linux's own ENOTSUPP


def has_flock(file: Path) -> bool:
    """Whether an existing file's file system has locks. Some Lustre and NFS mounts do not."""
    return _shared_lock_error(file) not in NO_FLOCK


@contextmanager
def locked(path: Path, shown: Path | None = None) -> Iterator[None]:
    """Be the only writer of a file, under any of its symbolic links. The lock ends with its holder.

    Messages name `shown`, if given, in the file's place.
    """
    from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

    if path.exists() and not path.is_file():
        raise WaterprintError(f"cannot write {path}: it is not an ordinary file")
    lock_file = _beside(path, "lock")
    if not lock_file.parent.is_dir():
        raise WaterprintError(f"cannot write {path}: there is no folder {path.parent}")
    try:
        if not lock_file.exists():
            lock_file.touch()  # filelock can mistake a folder that takes no files for a held lock
        lock: BaseFileLock
        if has_flock(lock_file):
            lock = FileLock(lock_file, thread_local=False, timeout=PATIENCE)
        else:
            lease = _beside(path, "lease")
            lock = SoftFileLease(lease, lease_duration=LEASE, thread_local=False, timeout=1.2 * LEASE)
        lock.acquire()
    except Timeout:
        raise WaterprintError(
            f"{shown or path} is being written by another run: stop that, or choose another name"
        ) from None
    except OSError as error:
        raise WaterprintError(f"cannot write {shown or path}: {error.strerror}") from None
    try:
        yield
    finally:
        with suppress(OSError):  # filelock starts again if the file that it waited for is gone
            lock_file.unlink()
        lock.release()


def is_locked(path: Path) -> bool:
    """Needs no right to write, and disturbs no other reader."""
    with suppress(OSError):
        return time() - _beside(path, "lease").stat().st_mtime < LEASE
    return _shared_lock_error(_beside(path, "lock")) == errno.EWOULDBLOCK


def _beside(path: Path, suffix: str) -> Path:
    real = path.resolve()
    return real.with_name(f".{real.name}.{suffix}")


def _shared_lock_error(file: Path) -> int | None:
    try:
        with file.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno
    return None
