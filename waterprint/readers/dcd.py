"""DCD as CHARMM, NAMD, OpenMM, CP2K and LAMMPS write it, decoded by MDAnalysis."""

import struct
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from .source import CUT_SHORT, Snapshot, Source, cell_from_numbers

AKMA = 0.04888821  # ps
IMITATED_VERSION = 24  # of CHARMM, which the other programs claim to be


class Dcd(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as stream:
            start = stream.read(88)
        (version,) = struct.unpack_from("<i" if start[0] else ">i", start, 84)
        self.has_symmetric_cell = version > IMITATED_VERSION
        file = self.file
        header, count = file.header, max(file.n_frames, 0)
        self._has_cell = header["is_periodic"]
        stored = path.stat().st_size - file._header_size - file._firstframesize
        if stored < 0 or stored % file._framesize:
            self.notes.append(CUT_SHORT)
        self.close()
        steps = header["istart"] + header["nsavc"] * np.arange(count if stored >= 0 else 0)
        # LAMMPS writes the time step in the run's own units, and converters write 1.
        has_time = header["delta"] not in (0, 1) and "LAMMPS" not in header["remarks"]
        times = steps * header["delta"] * AKMA if has_time else ()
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
