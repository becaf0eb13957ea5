"""Appends frames to a file that stays readable at every moment, and after a kill."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Timer
from time import monotonic
from typing import NamedTuple

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from ..arrays import Indices
from ..errors import WaterprintError
from ..outputs import draft_of
from ..system.frame import Frame
from . import hdf5, layout
from .atoms import FIELDS, WATER_ID, AtomArrays, arrays_of, assign_slots
from .file import Frames, RunFile, entry_checksums
from .header import Header
from .record import Record

SPARE_BYTES = 2**19  # reserved beyond each frame, for HDF5's own records
METADATA_CACHE_BYTES = 2**18
SYNC_DELAY = 2.0  # s from writing a frame to forcing it onto the disk
WAITING_BYTES, WAITING_SECONDS = 2**22, 0.5  # frames that can be computed again are written in such batches
GROWTH = 1.5  # of a file's room for atoms, so that all its rewrites together cost a few times its size

Block = Mapping[str, NDArray]  # frames of each dataset, by path


class _Dataset(NamedTuple):
    """HDF5's own handles, made once: h5py's indexing costs ten times as much, for each of thirty datasets."""

    dataset: h5py.h5d.DatasetID
    shape: tuple[int, ...]
    dtype: np.dtype
    kind: h5py.h5t.TypeID
    source: h5py.h5s.SpaceID
    target: h5py.h5s.SpaceID
    is_deflated: bool  # in chunks of one whole frame

    @classmethod
    def of(cls, dataset: h5py.Dataset) -> "_Dataset":
        spaces = dataset.id.get_space(), dataset.id.get_space()
        is_deflated = dataset.compression == "gzip" and dataset.chunks == (1, *dataset.shape[1:])
        return cls(dataset.id, dataset.shape[1:], dataset.dtype, dataset.id.get_type(), *spaces, is_deflated)

    def extend(self, frames: int, data: NDArray) -> None:
        extent = (frames + len(data), *self.shape)
        self.dataset.set_extent(extent)
        if self.is_deflated:  # several times as fast as HDF5's own filter
            for place, entry in enumerate(data, frames):
                self.dataset.write_direct_chunk(
                    (place,) + (0,) * len(self.shape), isal_zlib.compress(entry, 1)
                )
            return
        self.source.set_extent_simple(data.shape)
        self.target.set_extent_simple(extent)
        self.target.select_hyperslab((frames,) + (0,) * len(self.shape), data.shape)
        self.dataset.write(self.source, self.target, data, self.kind)


class Writer:
    """A file under construction. It has a hidden name until `publish`, so `path` is never half made.

    The caller holds the lock on `path`.
    """

    def __init__(self, path: Path, header: Header) -> None:
        self.path, self._final_step = path, -1
        self._waiting: list[Block] = []
        self._written_at = 0.0
        self._begin(header)

    def _begin(self, header: Header) -> None:
        self.header, self.frames = header, 0
        self._series = layout.series_of(header)
        self._frame_bytes = sum(series.bytes for series in self._series.values())
        self._atoms: AtomArrays | None = header.atoms  # those of the last frame, by slot
        self._placed: tuple[Frame, Indices, NDArray, NDArray] | None = None
        self._sync: Timer | None = None
        self._draft: Path | None = draft_of(self.path)
        self._file = hdf5.create(self._draft)
        self._descriptor = os.open(self._draft, os.O_RDWR)
        try:
            self._reserve(64 * header.atom_slots + sum(len(column.source) for column in header.columns) * 6)
            datasets = layout.lay_out(self._file, header)
            self._datasets = {name: _Dataset.of(dataset) for name, dataset in datasets.items()}
            _bound_metadata_cache(self._file)
            self._file.swmr_mode = True
        except BaseException:
            self.close()
            raise

    def publish(self) -> None:
        if self._draft:
            if self.frames:  # a copy must be on the disk before it replaces its original
                os.fsync(self._descriptor)
            self._draft.replace(self.path)
            self._draft = None

    def append(self, frame: Frame, rows: Indices, record: Record, may_wait: bool = False) -> None:
        """Store a rounded frame that has a step, with the record of the waters in `rows`.

        If it `may_wait` for the next ones, the caller ends with `write_waiting`.
        """
        atom_slots, water_slots = self._place(frame, rows)
        assert frame.stored is not None and self._atoms is not None
        entries = {layout.STEP: frame.step, layout.TIME: np.nan if frame.time is None else frame.time}
        entries |= {layout.CELL: frame.cell, layout.ORIGIN: frame.origin}  # type: ignore[dict-item]
        block = {name: np.asarray(entry)[None] for name, entry in entries.items()}

        def put(name: str, slots: NDArray, entry: NDArray) -> None:
            if self.header.atoms is None:
                series = self._series[name]
                entry, values = np.full(series.shape, series.fill, series.dtype), entry
                entry[slots] = values
            block[name] = entry[None]

        if self.header.plan.positions:
            put(layout.POSITIONS, atom_slots, frame.stored[0])
            put(layout.IMAGES, atom_slots, frame.stored[1])
        for column in self.header.columns:
            put(layout.values_path(column.name), water_slots, values := record.values[column.name])
            summary, skipped = column.summarise(values)
            block[layout.summary_path(column.name)] = np.array([summary])
            block[layout.skipped_path(column.name)] = np.array([skipped])
        if self.header.sample_size:
            sample = np.empty(0, int) if record.sample is None else water_slots[record.sample]
            vectors = np.empty((0, self.header.soap_size)) if record.soap is None else record.soap
            block[layout.SOAP_COLUMNS], block[layout.SOAP] = sample[None], vectors[None]
        self._waiting.append(block | self._atom_block(self._atoms, 1))
        is_full = len(self._waiting) * self._frame_bytes > WAITING_BYTES
        if not may_wait or is_full or monotonic() > self._written_at + WAITING_SECONDS:
            self.write_waiting()

    def write_waiting(self) -> None:
        blocks, self._waiting, self._written_at = self._waiting, [], monotonic()
        if len(blocks) == 1:
            self._extend(blocks[0])
        elif blocks:
            self._extend(
                {
                    name: np.concatenate([series.padded(block[name]) for block in blocks])
                    for name, series in self._series.items()
                }
            )

    def expect(self, final_step: int) -> None:
        self._file[layout.FINAL_STEP][0] = self._final_step = final_step
        self._file.flush()

    def copy(self, file: RunFile, frames: Frames) -> None:
        """Append frames of a file with the same columns, and no more atoms than this one has room for."""
        for piece in file.blocks(frames, self._frame_bytes):
            block = {name: file.read(name, piece) for name in file.series}
            self._extend(
                block | (self._atom_block(file.header.atoms, len(piece)) if file.header.atoms else {})
            )
        if len(frames):
            self._atoms = file.atoms(frames[-1]).arrays

    def close(self) -> None:
        if not self._file:
            return
        if self._sync:
            self._sync.cancel()
            self._sync.join()
        # After a failed write, closing can fail as well; the frames before it are on disk regardless.
        with suppress(OSError, RuntimeError):
            used = self._file.id.get_filesize()
            self._file.close()
            os.ftruncate(self._descriptor, min(used, os.fstat(self._descriptor).st_size))
            if not self._draft:
                os.fsync(self._descriptor)
        os.close(self._descriptor)
        if self._draft:
            self._draft.unlink(missing_ok=True)

    def _place(self, frame: Frame, rows: Indices) -> tuple[NDArray, NDArray]:
        """The slots of a frame's atoms, and of its stored waters. One that stays keeps its slot."""
        if self._placed and frame.has_atoms_of(self._placed[0]) and np.array_equal(rows, self._placed[1]):
            return self._placed[2:]
        arrays = arrays_of(frame, rows)
        fixed = self.header.atoms
        if fixed and all(np.array_equal(fixed[key], arrays[key]) for key in _IDENTIFYING):
            self._placed = frame, rows, np.arange(len(frame)), np.arange(len(rows))
            return self._placed[2:]
        if fixed or len(frame) > self.header.atom_slots or len(rows) > self.header.water_slots:
            self._make_room(len(frame), len(rows))
        before = self._atoms or {name: np.empty(0, int) for name in FIELDS}
        slots = {name: assign_slots(before[name], arrays[name]) for name in ("trajectory/id", WATER_ID)}
        self._atoms = placed = {}
        for name, array in arrays.items():
            series = self._series[layout.atoms_path(name)]
            placed[name] = np.full(series.shape, series.fill, series.dtype)
            placed[name][slots.get(name, slots["trajectory/id"])] = array
        self._placed = frame, rows, slots["trajectory/id"], slots[WATER_ID]
        return self._placed[2:]

    def _make_room(self, atoms: int, waters: int) -> None:
        """Rewrite the file with atoms that may change, since a file with live readers cannot change shape."""
        atom_slots, water_slots = (
            room if needed <= room else max(needed, int(GROWTH * room))
            for room, needed in ((self.header.atom_slots, atoms), (self.header.water_slots, waters))
        )
        wider = replace(self.header, atoms=None, atom_slots=atom_slots, water_slots=water_slots)
        self.write_waiting()
        self.close()
        with RunFile(self.path) as file:
            self._begin(wider)
            self.copy(file, file.frames)
        self.expect(self._final_step)
        self.publish()

    def _atom_block(self, arrays: AtomArrays, count: int) -> dict[str, NDArray]:
        if self.header.atoms is not None:
            return {}
        block = {
            layout.atoms_path(name): np.broadcast_to(array, (count, len(array)))
            for name, array in arrays.items()
        }
        return block | {layout.MOLECULES: np.full(count, np.count_nonzero(arrays[WATER_ID] >= 0))}

    def _extend(self, block: Block) -> None:
        count = len(block[layout.STEP])
        self._reserve(count * self._frame_bytes)
        data = {
            name: np.ascontiguousarray(series.padded(block[name]), series.dtype)
            for name, series in self._series.items()
        }
        if count == 1:
            checksums = np.array([[isal_zlib.crc32(entry.data) for entry in data.values()]], np.uint32)
        else:
            checksums = np.column_stack(list(map(entry_checksums, data.values())))
        steps = data.pop(layout.STEP)
        try:
            for name, entries in (data | {layout.CHECKSUMS: checksums}).items():
                self._datasets[name].extend(self.frames, entries)
            self._file.flush()
            self._datasets[layout.STEP].extend(self.frames, steps)
            self._datasets[layout.STEP].dataset.flush()
        except (OSError, RuntimeError) as error:
            cause = os.strerror(number) if (number := getattr(error, "errno", None)) else "the write failed"
            raise WaterprintError(
                f"cannot write to {self.path} after {self.frames} frames: {cause}"
            ) from None
        self.frames += count
        if not (self._sync and self._sync.is_alive()):
            # In a thread, so that the simulation does not wait for the disk.
            self._sync = Timer(SYNC_DELAY, self._sync_quietly)
            self._sync.daemon = True
            self._sync.start()

    def _sync_quietly(self) -> None:
        with suppress(OSError):
            os.fsync(self._descriptor)

    def _reserve(self, size: int) -> None:
        """Claim the space first: a write that fails halfway, at a full disk or a quota, can ruin the file."""
        try:
            _allocate(self._descriptor, self._file.id.get_filesize(), size + SPARE_BYTES)
        except OSError as error:
            raise WaterprintError(
                f"there is no room for {self.path} to grow after {self.frames} frames: {error.strerror}. "
                "Every frame stored so far is kept"
            ) from None


# Masses are left out, since a file of format 1 did not record them.
_IDENTIFYING = ("trajectory/id", "trajectory/element", "trajectory/role", WATER_ID)


def _write_zeros(descriptor: int, start: int, size: int) -> None:
    end = os.lseek(descriptor, 0, os.SEEK_END)
    while end < start + size:
        end += os.write(descriptor, bytes(min(start + size - end, WAITING_BYTES)))


_allocate = getattr(os, "posix_fallocate", _write_zeros)  # macOS has none


def _bound_metadata_cache(file: h5py.File) -> None:
    """HDF5 would otherwise keep the index of every chunk, and look through it at each flush."""
    config = file.id.get_mdc_config()
    config.set_initial_size = True
    config.initial_size = config.min_size = config.max_size = METADATA_CACHE_BYTES
    file.id.set_mdc_config(config)
