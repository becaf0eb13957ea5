"""Appends frames to a file that stays readable at every moment, and after a kill."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from ..errors import WaterprintError
from . import layout
from .header import Header
from .run import Run

SPARE_BYTES = 2**20  # left free on the disk, for HDF5's own records
COPY_BYTES = 2**25
METADATA_CACHE_BYTES = 2**18

# One frame: an array for each dataset of the layout, by path.
Record = Mapping[str, NDArray]


class Writer:
    """A file under construction. It has a hidden name until `publish`, so `path` is never half made.

    The caller holds the lock on `path`.
    """

    def __init__(self, path: Path, header: Header) -> None:
        self.path, self.header, self.frames = path, header, 0
        self._frame_bytes = layout.frame_bytes(header)
        self._draft: Path | None = path.with_name(f".{path.name}.draft")
        self._require_room(1)
        self._file = h5py.File(self._draft, "w", libver=("v110", "v110"), rdcc_nbytes=0)
        try:
            self._datasets = {
                name: (dataset.id, dataset.shape[1:], dataset.dtype)
                for name, dataset in layout.lay_out(self._file, header).items()
            }
            _bound_metadata_cache(self._file)
            self._file.swmr_mode = True
        except BaseException:
            self.close()
            raise

    def publish(self) -> None:
        if self._draft:
            self._draft.replace(self.path)
            self._draft = None

    def append(self, record: Record) -> None:
        self._extend({name: np.asarray(entry)[None] for name, entry in record.items()})

    def expect(self, final_step: int) -> None:
        self._file[layout.FINAL_STEP][0] = final_step
        self._file.flush()

    def copy(self, run: Run, frames: range) -> None:
        """Append frames of another file with the same header."""
        self._require_room(len(frames))
        batch = max(COPY_BYTES // self._frame_bytes, 1)
        for first in range(frames.start, frames.stop, batch):
            part = slice(first, min(first + batch, frames.stop))
            self._extend({name: run.series(name)[part] for name in self._datasets})

    def close(self) -> None:
        # After a failed write, closing can fail as well; the frames before it are on disk regardless.
        with suppress(OSError, RuntimeError):
            self._file.close()
        if self._draft:
            self._draft.unlink(missing_ok=True)

    def _extend(self, block: Record) -> None:
        count = len(block[layout.STEP])
        self._require_room(count)
        try:
            # HDF5's own calls: h5py's indexing costs ten times as much, for each of thirty datasets.
            for name, (dataset, shape, dtype) in self._datasets.items():
                if name == layout.STEP:
                    self._file.flush()
                data = np.ascontiguousarray(block[name], dtype).reshape(count, *shape)
                dataset.set_extent((self.frames + count, *shape))
                target = dataset.get_space()
                target.select_hyperslab((self.frames,) + (0,) * len(shape), data.shape)
                dataset.write(h5py.h5s.create_simple(data.shape), target, data)
            self._datasets[layout.STEP][0].flush()
        except (OSError, RuntimeError) as error:
            raise WaterprintError(
                f"cannot write to {self.path} after {self.frames} frames: {error}"
            ) from None
        self.frames += count

    def _require_room(self, frames: int) -> None:
        """HDF5 copes badly with a write that fails halfway, so stop short of one."""
        free, needed = shutil.disk_usage(self.path.parent).free, frames * self._frame_bytes + SPARE_BYTES
        if free < needed:
            raise WaterprintError(
                f"the disk of {self.path} is full: {free} bytes are free and {needed} needed. "
                "Every frame stored so far is kept"
            )


def _bound_metadata_cache(file: h5py.File) -> None:
    """HDF5 would otherwise keep the index of every chunk, and look through it at each flush."""
    config = file.id.get_mdc_config()
    config.set_initial_size = True
    config.initial_size = config.min_size = config.max_size = METADATA_CACHE_BYTES
    file.id.set_mdc_config(config)
