"""One file of a run. Whatever it gives has passed its checksum, and it knows which frames are lost."""

from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from .._kernels.wrapping import unwrap
from ..arrays import Flags
from ..descriptors.contract import Loader
from ..errors import DamagedError, WaterprintError
from ..locks import is_locked
from ..system.frame import Frame
from . import format1, hdf5, layout
from .atoms import FIELDS, StoredAtoms
from .header import FORMAT_VERSION, Header

Frames = NDArray[np.intp]
BLOCK_BYTES, AHEAD_BYTES = 2**25, 2**19

_suspects: set[Path] = set()  # damage has shown in these, so they are read through when next opened


class NotOursError(WaterprintError):
    """An HDF5 file that another program wrote."""


class RunFile:
    """`frames` lists the places of the intact frames among the `count` that the file should hold.

    Opening checks the steps, the times and the file's end. `verify` checks everything.
    """

    def __init__(self, path: Path, load: Loader | None = None, verify: bool = False) -> None:
        self.path = path.absolute()
        self.is_verified = verify or self.path in _suspects
        if not (self.path.stat() and h5py.is_hdf5(self.path)):
            raise WaterprintError(
                f"{path} is not an HDF5 file, or its start is damaged. "
                "`waterprint analyze` makes one from a trajectory"
            )
        self._inode = self.path.stat().st_ino
        self._atoms: StoredAtoms | None = None
        self._template: Frame | None = None
        try:
            self._reader = hdf5.Reader(self.path, is_locked(self.path))
            try:
                self._read_header(path, load)
                self.refresh()
            except BaseException:
                self.close()
                raise
        except WaterprintError:
            raise
        except hdf5.ERRORS:
            raise WaterprintError(
                f"{path} is damaged, or was copied only in part: the part that describes it cannot be read"
            ) from None

    def _read_header(self, path: Path, load: Loader | None) -> None:
        file = self._reader.file
        attributes = file["parameters"].attrs if file.id.links.exists(b"parameters") else {}
        if "format_version" not in attributes:
            raise NotOursError(
                f"{path} was not written by Waterprint. `waterprint analyze` reads trajectories"
            )
        self.version = int(attributes["format_version"])
        if self.version > FORMAT_VERSION:
            raise WaterprintError(f"{path} has format version {self.version}, which needs a newer Waterprint")
        self.header = format1.read_header(file, load) if self.version == 1 else Header.read(file)
        self.series = layout.series_of(self.header)
        self._absent = (layout.ORIGIN, layout.IMAGES) if self.version == 1 else ()

    def refresh(self) -> None:
        """Take in the frames that a live writer has finished since."""
        state = self.state
        self._ahead: dict[str, tuple[range, NDArray, Flags] | None] = {}
        # The steps are counted first, as every other dataset is at least as long by then.
        self._reader.refresh(layout.STEP)
        self.count = self._reader.length(layout.STEP)
        for name in {*self.series, layout.CHECKSUMS, layout.FINAL_STEP} - {layout.STEP}:
            with suppress(*hdf5.ERRORS):  # damage shows when the dataset is read
                self._reader.refresh(name)
        self.frames: Frames = np.arange(self.count)
        if self.version > 1:
            sums = layout.Series("u4", (len(self.series),))
            self._checksums = dict(
                zip(self.series, self._attempt(layout.CHECKSUMS, sums, self.frames)[0].T, strict=True)
            )
        clocks = [name for name in (layout.STEP, layout.TIME, layout.MOLECULES) if name in self.series]
        self.frames = self._intact(self.frames, self.series if self.is_verified else clocks)
        if state == "interrupted" or (state == "closed" and hdf5.is_cut_short(self.path)):
            whole, rest = np.split(self.frames, [bisect_left(self.frames, True, key=self._is_cut_off)])
            # Damage in the middle can look like the end.
            self.frames = np.append(whole, self._intact(rest, self.series)) if self.version > 1 else whole
        self.steps, self.times = self.read(layout.STEP, self.frames), self.read(layout.TIME, self.frames)

    @property
    def state(self) -> Literal["closed", "live", "interrupted"]:
        return "live" if is_locked(self.path) else "closed" if hdf5.is_closed(self.path) else "interrupted"

    @property
    def is_replaced(self) -> bool:
        return self.path.exists() and self.path.stat().st_ino != self._inode

    @property
    def loss(self) -> str | None:
        """Which frames are damaged or missing, in words."""
        lost = np.setdiff1d(np.arange(self.count), self.frames, assume_unique=True)
        return (
            f"{len(lost)} of its {self.count} frames are damaged or missing: {_spans(lost)}"
            if len(lost)
            else None
        )

    @property
    def final_step(self) -> int | None:
        step = int(self._reader.read(layout.FINAL_STEP, 0))
        return step if step > 0 else None

    def read(self, name: str, frames: Frames) -> NDArray:
        """A dataset's entries at rising places in the file."""
        block, is_intact = (
            self._read_ahead(name, int(frames[0])) if len(frames) == 1 else self._checked(name, frames)
        )
        if not is_intact.all():
            _suspects.add(self.path)
            raise DamagedError(
                f"{self.path} is damaged in frame(s) {_spans(frames[~is_intact])}. Open it with verify=True "
                "to pass over damaged frames, or keep the intact ones with `waterprint repair`",
                may_retry=not self.is_verified,
            )
        return block

    def entry(self, name: str, place: int) -> NDArray:
        return self.read(name, np.array([place]))[0]

    def atoms(self, place: int) -> StoredAtoms:
        if self.header.fixed_atoms:
            return self.header.fixed_atoms
        arrays = {field: self.entry(layout.atoms_path(field), place) for field in FIELDS}
        known = self._atoms
        if not known or any(known.arrays[field].tobytes() != arrays[field].tobytes() for field in FIELDS):
            self._atoms = known = StoredAtoms(arrays)
        return known

    def frame(self, place: int) -> Frame:
        if not self.header.plan.positions:
            raise WaterprintError(f"{self.path} holds no positions: it was written with `positions no`")
        atoms, cell, origin = (
            self.atoms(place),
            self.entry(layout.CELL, place),
            self.entry(layout.ORIGIN, place),
        )
        wrapped, images = self.entry(layout.POSITIONS, place), self.entry(layout.IMAGES, place)
        if not self.header.fixed_atoms:
            wrapped, images = wrapped[atoms.slots], images[atoms.slots]
        positions, index = unwrap(wrapped, images, cell), np.searchsorted(self.frames, place)
        if self._template is None or self._template.water is not atoms.water:
            self._template = atoms.frame(positions, cell, self.header.pbc)
        time = float(self.times[index])
        frame = self._template.moved(
            positions, cell, int(self.steps[index]), None if np.isnan(time) else time, origin
        )
        frame.stored = wrapped, images
        return frame

    def blocks(self, frames: Frames, frame_bytes: int) -> list[Frames]:
        """The frames in pieces that are small enough to read at once."""
        size = max(BLOCK_BYTES // frame_bytes, 1)
        return [frames[first : first + size] for first in range(0, len(frames), size)]

    def close(self) -> None:
        self._reader.file.close()

    def __enter__(self) -> "RunFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read_ahead(self, name: str, place: int) -> tuple[NDArray, Flags]:
        """One entry. While those asked for follow evenly, ever more are read at once."""
        places, block, is_intact = self._ahead.get(name) or (range(-1, 0), np.empty(0), np.empty(0, bool))
        if place not in places:
            stride, most = max(place - places[-1], 1), max(AHEAD_BYTES // max(self.series[name].bytes, 1), 1)
            count = min(2 * len(places), most) if stride == places.step else 1
            places = range(place, max(min(place + count * stride, self.count), place + 1), stride)
            block, is_intact = self._checked(name, np.array(places))
            self._ahead[name] = (places, block, is_intact) if most > 1 else None
        own = slice(places.index(place), places.index(place) + 1)
        return block[own].copy(), is_intact[own]

    def _intact(self, frames: Frames, names: Iterable[str]) -> Frames:
        for name in names:
            pieces = self.blocks(frames, self.series[name].bytes)
            frames = np.concatenate([frames[:0], *(own[self._checked(name, own)[1]] for own in pieces)])
        return frames

    def _is_cut_off(self, place: int) -> bool:
        if self.version > 1:
            return not all(self._checked(name, np.array([place]))[1][0] for name in self.series)
        with suppress(*hdf5.ERRORS):
            ends = (
                self._reader.chunk_end(name, int(place)) for name in self.series if name not in self._absent
            )
            return max(ends) > self.path.stat().st_size
        return True

    def _checked(self, name: str, frames: Frames) -> tuple[NDArray, Flags]:
        series = self.series[name]
        if name in self._absent:
            return np.zeros((len(frames), *series.shape), series.dtype), np.ones(len(frames), bool)
        block, is_intact = self._attempt(name, series, frames)
        if self.version > 1 and len(frames):
            is_intact &= entry_checksums(block) == self._checksums[name][frames]
        return block, is_intact

    def _attempt(self, name: str, series: layout.Series, frames: Frames) -> tuple[NDArray, Flags]:
        """What HDF5 can read of these frames, and which those are."""
        stride = int(frames[1] - frames[0]) if len(frames) > 1 else 1
        is_even = len(frames) < 3 or bool((np.diff(frames) == stride).all())
        if len(frames) and is_even:
            with suppress(*hdf5.ERRORS):
                block = self._reader.read(name, slice(int(frames[0]), int(frames[-1]) + 1, stride))
                if block.shape == (len(frames), *series.shape):
                    return block, np.ones(len(frames), bool)
        if not len(frames) or (is_even and frames[0] // series.chunks[0] == frames[-1] // series.chunks[0]):
            return np.zeros((len(frames), *series.shape), series.dtype), np.zeros(len(frames), bool)
        halves = [self._attempt(name, series, half) for half in np.array_split(frames, 2)]
        return np.concatenate([block for block, _ in halves]), np.concatenate([flags for _, flags in halves])


def entry_checksums(block: NDArray) -> NDArray[np.uint32]:
    """The CRC-32 of each frame's bytes."""
    rows = np.ascontiguousarray(block).reshape(len(block), -1).view(np.uint8)
    return np.fromiter((isal_zlib.crc32(row.data) for row in rows), np.uint32, len(rows))


def _spans(frames: Frames) -> str:
    spans = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    words = [f"{span[0]}" + f" to {span[-1]}" * (len(span) > 1) for span in spans[:20]]
    return ", ".join(words) + " and more" * (len(spans) > 20)
