"""DCD as CHARMM, NAMD, OpenMM, CP2K and LAMMPS write it.

MDAnalysis decodes the frames. Its reader would turn CHARMM's cell against the atoms, and misread the times of
CP2K and LAMMPS.
"""

import struct
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from .source import CUT_SHORT, Snapshot, Source, cell_from_numbers
from .units import FS

AKMA = 0.04888821  # ps
IMITATED_VERSION = 24  # of CHARMM, which the other programs claim to be


class Dcd(Source):
    is_portable = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as stream:
            start = stream.read(96)
        version, _, title_bytes = struct.unpack_from("<3i" if start[0] else ">3i", start, 84)
        self.has_symmetric_cell = version > IMITATED_VERSION
        file = self.file
        header, count = file.header, max(file.n_frames, 0)
        self._has_cell = header["is_periodic"]
        self.close()
        # Every record lies between two counts of its bytes.
        frame_bytes = 3 * (4 * header["natoms"] + 8) + (48 + 8) * self._has_cell
        whole, left = divmod(path.stat().st_size - (84 + 8) - (title_bytes + 8) - (4 + 8), frame_bytes)
        if left:
            self.notes.append(CUT_SHORT)
        steps = header["istart"] + header["nsavc"] * np.arange(min(count, whole))
        # LAMMPS writes the time step in the run's own units, and converters write 1.
        is_cp2k = "CP2K" in header["remarks"]
        has_time = is_cp2k or (header["delta"] not in (0, 1) and "LAMMPS" not in header["remarks"])
        times = steps * header["delta"] * (FS if is_cp2k else AKMA) if has_time else ()
        self.indexed(np.full(len(steps), header["natoms"]), steps, times)

    def open(self) -> Any:
        from MDAnalysis.lib.formats.libdcd import DCDFile

        return DCDFile(self.name)

    def snapshot(self, index: int) -> Snapshot:
        self.file.seek(index)
        frame = self.file.read()
        return Snapshot(frame.xyz, self._cell(frame.unitcell) if self._has_cell else None)

    def _cell(self, numbers: Floats) -> Floats | None:
        lengths, angles = numbers[[0, 2, 5]], numbers[[4, 3, 1]]
        # CHARMM's own cell is a symmetric matrix. Lengths and angles would turn it against the atoms.
        if self.has_symmetric_cell or angles.min() < -1:
            return cell_from_numbers(numbers[[0, 1, 3, 1, 2, 4, 3, 4, 5]])
        if np.abs(angles).max() <= 1:
            angles = 90 - np.degrees(np.arcsin(angles))
        return cell_from_numbers([*lengths, *angles])
