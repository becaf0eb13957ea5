"""Reads datasets from a file that another process, or this one, may still be writing."""

from pathlib import Path
from threading import Lock
from typing import Any

import h5py

STATUS_BYTE = 11  # of the HDF5 superblock; not zero until a writer has closed the file

_one_at_a_time = Lock()


def is_closed(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(STATUS_BYTE)
        return file.read(1) == b"\0"


class Reader:
    """Keeps no dataset open between reads.

    All handles on a file within one process share HDF5's cache, so new frames show only after a refresh.
    And refreshing a dataset that is open twice makes HDF5 return other chunks' data, without an error.
    """

    def __init__(self, path: Path) -> None:
        self.file = h5py.File(path, "r", swmr=not is_closed(path), rdcc_nbytes=0)

    def refresh(self, name: str) -> None:
        with _one_at_a_time:
            dataset = h5py.h5d.open(self.file.id, name.encode())
            # Any other is most likely the writer's own, and then the cache is up to date.
            if h5py.h5f.get_obj_count(self.file.id, h5py.h5f.OBJ_DATASET) == 1:
                dataset.refresh()
            dataset.close()

    def read(self, name: str, key: Any) -> Any:
        with _one_at_a_time:
            return h5py.Dataset(h5py.h5d.open(self.file.id, name.encode()), readonly=True)[key]
