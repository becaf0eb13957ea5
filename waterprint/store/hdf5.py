"""Opens HDF5 files that are live, killed or damaged, and on file systems with no locks."""

import ctypes
import struct
from pathlib import Path
from threading import Lock
from typing import Any

import h5py

from ..locks import has_flock

# Metadata that fails its checksum is read again after a pause that doubles each time, since a live writer may
# be in the middle of it. HDF5's own 100 attempts would never end.
LIVE_ATTEMPTS, OTHER_ATTEMPTS = 28, 3
ERRORS = (OSError, KeyError, RuntimeError, ValueError, TypeError)  # what h5py raises on a damaged file

_library = ctypes.CDLL(h5py.h5p.__file__)  # h5py wraps neither property below
_one_at_a_time = Lock()


def is_closed(path: Path) -> bool:
    """Whether the writer closed the file, by the status in its superblock."""
    return _superblock(path)[0] == 0


def is_cut_short(path: Path) -> bool:
    return path.stat().st_size < _superblock(path)[1]


def _superblock(path: Path) -> tuple[int, int]:
    """The status, and the address of the file's end."""
    with path.open("rb") as file:
        start = file.read(48).ljust(48, b"\0")
    # Its first two versions, which other programs write, have no status that counts.
    return (
        struct.unpack_from("<11xB16xQ", start) if start[8] >= 2 else (0, int.from_bytes(start[40:], "little"))
    )


def create(path: Path) -> h5py.File:
    path.touch()
    locking = None if has_flock(path) else False
    return h5py.File(path, "w", libver=("v110", "v110"), rdcc_nbytes=0, locking=locking)


class Reader:
    """Keeps no dataset open between reads.

    All handles on a file within one process share HDF5's cache, so new frames show only after a refresh.
    And refreshing a dataset that is open twice makes HDF5 return other chunks' data, without an error.
    """

    def __init__(self, path: Path, is_live: bool = False) -> None:
        access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
        elements, slots, _, policy = access.get_cache()
        access.set_cache(elements, slots, 0, policy)
        if not has_flock(path):
            access.set_file_locking(False, True)
        with _one_at_a_time:
            plist = ctypes.c_int64(access.id)
            _library.H5Pset_metadata_read_attempts(plist, LIVE_ATTEMPTS if is_live else OTHER_ATTEMPTS)
            # As h5clear does. What lies beyond the end then reads as zeros, which fail our checksums.
            _library.H5Pset(plist, b"skip_eof_check", ctypes.byref(ctypes.c_bool(True)))
            flags = h5py.h5f.ACC_RDONLY | (0 if is_closed(path) else h5py.h5f.ACC_SWMR_READ)
            self.file = h5py.File(h5py.h5f.open(bytes(path), flags, access))

    def refresh(self, name: str) -> None:
        with _one_at_a_time:
            dataset = h5py.h5d.open(self.file.id, name.encode())
            # Any other is most likely the writer's own, and then the cache is up to date.
            if h5py.h5f.get_obj_count(self.file.id, h5py.h5f.OBJ_DATASET) == 1:
                dataset.refresh()
            dataset.close()

    def read(self, name: str, key: Any) -> Any:
        with _one_at_a_time:
            return self._dataset(name)[key]

    def length(self, name: str) -> int:
        with _one_at_a_time:
            return len(self._dataset(name))

    def chunk_end(self, name: str, frame: int) -> int:
        """Where in the file the chunk ends that holds the end of a frame's entry."""
        with _one_at_a_time:
            dataset = self._dataset(name)
            last = (frame, *(size - 1 for size in dataset.shape[1:]))
            corner = tuple(place - place % size for place, size in zip(last, dataset.chunks, strict=True))
            chunk = dataset.id.get_chunk_info_by_coord(corner)
            return chunk.byte_offset + chunk.size

    def _dataset(self, name: str) -> h5py.Dataset:
        return h5py.Dataset(h5py.h5d.open(self.file.id, name.encode()), readonly=True)
