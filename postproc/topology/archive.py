"""Keeps diagrams on disk, so that images can be redrawn and an interrupted job resumes.

The file is an SQLite database, whose transactions survive a kill and let several jobs share it. Diagrams are
filed under a hash of the points, cell, threshold and complex that made them, so none is ever stale.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from hashlib import sha256
from pathlib import Path
from time import monotonic

import numpy as np

from waterprint.errors import WaterprintError
from waterprint.homology.cloud import Cloud
from waterprint.homology.diagrams import Diagrams
from waterprint.locks import has_flock, locked

APPLICATION_ID = int.from_bytes(b"WPdg")
FORMAT_VERSION = 1
SECONDS_BETWEEN_SAVES = 1.0
SECONDS_TO_WAIT_FOR_LOCK = 60.0
DOUBLES = np.dtype("<f8")
CAUSES = {
    sqlite3.SQLITE_NOTADB: "it is not a database",
    sqlite3.SQLITE_CORRUPT: "it is damaged",
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_BUSY: "another job keeps it locked",
}


def key_of(cloud: Cloud, threshold: float, complex: str) -> bytes:
    numbers = np.concatenate([[threshold], cloud.lattice.vectors.ravel(), cloud.points.ravel()])
    return sha256(numbers.astype(DOUBLES).tobytes() + complex.removeprefix("rips").encode()).digest()


class Archive:
    """Diagrams by key. Make one with `open_archive`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._unsaved: list[tuple[object, ...]] = []
        self._saved_at = monotonic()

    def find(self, key: bytes) -> Diagrams | None:
        query = "SELECT copies, periodic_axes, degree0, degree1, degree2 FROM diagrams WHERE key = ?"
        for copies, periodic_axes, *blobs in self._database.execute(query, [key]).fetchall():
            bars = tuple(np.frombuffer(blob, DOUBLES).reshape(-1, 2) for blob in blobs)
            return Diagrams(bars, copies, periodic_axes)
        return None

    def add(self, key: bytes, diagrams: Diagrams) -> None:
        blobs = (bars.astype(DOUBLES).tobytes() for bars in diagrams)
        self._unsaved.append((key, diagrams.copies, diagrams.periodic_axes, *blobs))
        if monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        if self._unsaved:
            with self._database:
                self._database.executemany(
                    "INSERT OR IGNORE INTO diagrams VALUES (?,?,?,?,?,?)", self._unsaved
                )
        self._unsaved, self._saved_at = [], monotonic()


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Open or create an archive. Whatever ends the block, the diagrams added so far are saved."""
    try:
        with _connected(path) as database:
            _prepare(database, path)
            archive = Archive(database)
            try:
                yield archive
            finally:
                archive.save()
    except sqlite3.Error as error:
        cause = CAUSES.get(error.sqlite_errorcode % 256, "it cannot be opened or written")
        raise WaterprintError(
            f"cannot keep diagrams in {path}: {cause}. Name another file with keep"
        ) from None


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    """SQLite's locks let jobs share the file. Where the file system has none, one job has it at a time."""
    sqlite3.connect(path).close()
    shared = has_flock(path)
    address = path.absolute().as_uri() + ("" if shared else "?nolock=1")
    with (
        nullcontext() if shared else locked(path),
        closing(sqlite3.connect(address, timeout=SECONDS_TO_WAIT_FOR_LOCK, uri=True)) as database,
    ):
        yield database


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    query = "SELECT * FROM pragma_application_id, pragma_user_version, pragma_page_count"
    owner, version, pages = database.execute(query).fetchone()
    if not pages:
        database.executescript(f"""
            BEGIN IMMEDIATE;
            PRAGMA application_id = {APPLICATION_ID};
            PRAGMA user_version = {FORMAT_VERSION};
            CREATE TABLE IF NOT EXISTS diagrams (
                key BLOB PRIMARY KEY, copies INTEGER, periodic_axes INTEGER,
                degree0 BLOB, degree1 BLOB, degree2 BLOB
            );
            COMMIT;
        """)
    elif owner != APPLICATION_ID:
        raise WaterprintError(f"{path} is not a file of kept diagrams: name another with keep")
    elif version > FORMAT_VERSION:
        raise WaterprintError(
            f"{path} has format {version}, and this Waterprint reads up to {FORMAT_VERSION}: "
            "upgrade, or name another file with keep"
        )
