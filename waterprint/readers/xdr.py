"""GROMACS's XTC and TRR.

Their headers are walked here, as the libraries' indices have no steps and count a frame that is cut short.
MDAnalysis decodes TRR. XTC has a kernel, since MDAnalysis's decoder crashes Python on a damaged frame.
"""

import struct
from abc import abstractmethod
from array import array
from pathlib import Path
from typing import Any

import numpy as np

from .._kernels.xtc import unpack
from ..errors import WaterprintError
from .source import CUT_SHORT, Snapshot, Source, cell_from_numbers
from .units import NM

XTC_MAGIC, TRR_MAGIC = struct.pack(">i", 1995), struct.pack(">i", 1993)
LONGEST_HEADER = 92
FEWEST_PACKED = 10  # atoms


class _Xdr(Source):
    magic: bytes
    is_portable = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        offsets, sizes, steps, times = array("q"), array("q"), array("q"), array("d")
        offset, end = 0, path.stat().st_size
        with path.open("rb", buffering=0) as stream:
            while offset < end:
                stream.seek(offset)
                header = stream.read(LONGEST_HEADER)
                length, size, step, time = self.parse(header.ljust(LONGEST_HEADER, b"\0"))
                if not self.magic.startswith(header[:4]) or length <= 0 or size < 0:
                    raise WaterprintError(f"damaged after {len(sizes)} whole frames, at byte {offset}")
                if offset + length > end:
                    self.notes.append(CUT_SHORT)
                    break
                if size:
                    offsets.append(offset)
                    sizes.append(size)
                    steps.append(step)
                    times.append(time)
                offset += length
        self._offsets = offsets
        # A step is stored in 32 bits, which long runs overflow.
        self.indexed(sizes, np.unwrap(steps, period=1 << 32), times)

    @abstractmethod
    def parse(self, header: bytes) -> tuple[int, int, int, float]:
        """A frame's length in bytes, its number of positions, its step and its time."""


class Xtc(_Xdr):
    magic = XTC_MAGIC

    def parse(self, header: bytes) -> tuple[int, int, int, float]:
        size, step, time, length = struct.unpack(">4x2if72xi", header)
        if size < FEWEST_PACKED:
            return 56 + 12 * size, size, step, time
        return 92 + (length + 3) // 4 * 4, size, step, time

    def snapshot(self, index: int) -> Snapshot:
        self.file.seek(self._offsets[index] + 16)
        *box, size = struct.unpack(">9fi", self.file.read(40))
        cell = np.array(box).reshape(3, 3) * NM if any(box) else None
        if size == self.sizes[index] < FEWEST_PACKED:
            return Snapshot(np.frombuffer(self.file.read(12 * size), ">f4").reshape(-1, 3) * NM, cell)
        precision, *corners, step_bits, length = struct.unpack(">f8i", self.file.read(36))
        if size == self.sizes[index] <= 8 * length and precision > 0:
            positions, packed = np.empty((size, 3)), self.file.read(length)
            if unpack(packed, corners[:3], corners[3:], step_bits, NM / precision, positions):
                return Snapshot(positions, cell)
        raise WaterprintError("its packed positions are damaged")


class Trr(_Xdr):
    magic = TRR_MAGIC

    def parse(self, header: bytes) -> tuple[int, int, int, float]:
        *blocks, size, step = struct.unpack_from(">24x12i", header)
        box, positions, velocities, forces = blocks[2], *blocks[7:]
        is_double = box == 72 or max(positions, velocities, forces) == 24 * size
        (time,) = struct.unpack_from(">d" if is_double else ">f", header, 76)
        return (92 if is_double else 84) + sum(blocks), size if positions else 0, step, time

    def open(self) -> Any:
        from MDAnalysis.lib.formats.libmdaxdr import TRRFile

        return TRRFile(self.name)

    def snapshot(self, index: int) -> Snapshot:
        if self.sizes[index] != self.file.n_atoms:  # the decoder's buffer is sized by the first frame
            raise WaterprintError(
                f"it has {self.sizes[index]} atoms, but the file began with {self.file.n_atoms}"
            )
        # The decoder takes frame 0 to be at byte 0, but a TRR may begin with velocities alone.
        self.file.set_offsets(np.array([0, self._offsets[index]]))
        self.file.seek(1)
        frame = self.file.read()
        return Snapshot(
            np.multiply(frame.x, NM, dtype=float), cell_from_numbers(frame.box.astype(float) * NM)
        )
