"""Appends frames to a file that stays readable at every moment, and after a kill."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from ..errors import WaterprintError
from . import layout
from .header import Header
from .run import Run

SPARE_BYTES = 2**19  # reserved beyond each frame, for HDF5's own records
COPY_BYTES = 2**25
METADATA_CACHE_BYTES = 2**18

# One frame: an array for each dataset of the layout, by path.
Record = Mapping[str, NDArray]


class _Series(NamedTuple):
    """HDF5's own handles, made once: h5py's indexing costs ten times as much, for each of thirty datasets."""

    dataset: h5py.h5d.DatasetID
    shape: tuple[int, ...]
    dtype: np.dtype
    kind: h5py.h5t.TypeID
    source: h5py.h5s.SpaceID
    target: h5py.h5s.SpaceID

    @classmethod
    def of(cls, dataset: h5py.Dataset) -> "_Series":
        spaces = dataset.id.get_space(), dataset.id.get_space()
        return cls(dataset.id, dataset.shape[1:], dataset.dtype, dataset.id.get_type(), *spaces)


class Writer:
    """A file under construction. It has a hidden name until `publish`, so `path` is never half made.

    The caller holds the lock on `path`.
    """

    def __init__(self, path: Path, header: Header) -> None:
        self.path, self.header, self.frames = path, header, 0
        self._frame_bytes = layout.frame_bytes(header)
        self._draft: Path | None = path.with_name(f".{path.name}.draft")
        self._file = h5py.File(self._draft, "w", libver=("v110", "v110"), rdcc_nbytes=0)
        self._descriptor = os.open(self._draft, os.O_RDWR)
        try:
            self._reserve(64 * len(header.ids))
            self._datasets = {
                name: _Series.of(dataset) for name, dataset in layout.lay_out(self._file, header).items()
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
        batch = max(COPY_BYTES // self._frame_bytes, 1)
        for first in range(frames.start, frames.stop, batch):
            part = slice(first, min(first + batch, frames.stop))
            self._extend({name: run.series(name)[part] for name in self._datasets})

    def close(self) -> None:
        if not self._file:
            return
        # After a failed write, closing can fail as well; the frames before it are on disk regardless.
        with suppress(OSError, RuntimeError):
            used = self._file.id.get_filesize()
            self._file.close()
            os.ftruncate(self._descriptor, min(used, os.fstat(self._descriptor).st_size))
        os.close(self._descriptor)
        if self._draft:
            self._draft.unlink(missing_ok=True)

    def _extend(self, block: Record) -> None:
        count = len(block[layout.STEP])
        self._reserve(count * self._frame_bytes)
        try:
            for name, (dataset, shape, dtype, kind, source, target) in self._datasets.items():
                if name == layout.STEP:
                    self._file.flush()
                data = np.ascontiguousarray(block[name], dtype).reshape(count, *shape)
                extent = (self.frames + count, *shape)
                dataset.set_extent(extent)
                source.set_extent_simple(data.shape)
                target.set_extent_simple(extent)
                target.select_hyperslab((self.frames,) + (0,) * len(shape), data.shape)
                dataset.write(source, target, data, kind)
            self._datasets[layout.STEP].dataset.flush()
        except (OSError, RuntimeError) as error:
            raise WaterprintError(
                f"cannot write to {self.path} after {self.frames} frames: {error}"
            ) from None
        self.frames += count

    def _reserve(self, size: int) -> None:
        """Claim the space first: a write that fails halfway, at a full disk or a quota, can ruin the file."""
        try:
            os.posix_fallocate(self._descriptor, self._file.id.get_filesize(), size + SPARE_BYTES)
        except OSError as error:
            raise WaterprintError(
                f"there is no room for {self.path} to grow after {self.frames} frames: {error.strerror}. "
                "Every frame stored so far is kept"
            ) from None


def _bound_metadata_cache(file: h5py.File) -> None:
    """HDF5 would otherwise keep the index of every chunk, and look through it at each flush."""
    config = file.id.get_mdc_config()
    config.set_initial_size = True
    config.initial_size = config.min_size = config.max_size = METADATA_CACHE_BYTES
    file.id.set_mdc_config(config)
