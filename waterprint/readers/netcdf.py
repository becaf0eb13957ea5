"""Amber's NetCDF convention, which LAMMPS follows too, through the netCDF4 library.

MDAnalysis cannot open LAMMPS's files (CDF-5), and ASE gives zeros for a frame that is cut short.
"""

import mmap
from bisect import bisect_left
from pathlib import Path
from typing import Any

import numpy as np
from netCDF4 import Dataset

from ..errors import WaterprintError
from ..system.labels import Atoms
from .source import CUT_SHORT, Snapshot, Source, cell_from_numbers
from .units import unit_factor

# As LAMMPS names them, and whether they are fractions of the cell.
POSITIONS = {
    "coordinates": False,
    "unwrapped_coordinates": False,
    "scaled_coordinates": True,
    "scaled_unwrapped_coordinates": True,
}


class NetCdf(Source):
    is_portable = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        variables = self.file.variables
        self._positions = next((name for name in POSITIONS if name in variables), "")
        if not self._positions:
            raise WaterprintError("it has no coordinates: is it a trajectory of Amber or LAMMPS?")
        *frames, size, _ = variables[self._positions].shape
        count = _whole_frames(path, frames[0]) if frames else 1
        if frames and count < frames[0]:
            self.notes.append(CUT_SHORT)
        times = np.ravel(self._read("time", slice(count))) if "time" in variables else np.empty(0)
        # LAMMPS stores the step, with the time step as a scale factor.
        is_stepped = getattr(self.file, "program", "") == "LAMMPS" and len(times)
        steps = (
            variables["time"][:count] if is_stepped and "scale_factor" in variables["time"].ncattrs() else ()
        )
        self.indexed(np.full(count, size), steps, times)
        self.close()

    def open(self) -> Dataset:
        file = Dataset(self.name)
        file.set_auto_maskandscale(False)
        return file

    def _read(self, name: str, index: int | slice) -> Any:
        """A variable's values in Å, ps or degrees."""
        variable = self.file.variables[name]
        factor = float(getattr(variable, "scale_factor", 1)) * unit_factor(getattr(variable, "units", ""))
        return np.multiply(variable[index if "frame" in variable.dimensions else ...], factor, dtype=float)

    def _integers(self, index: int, *names: str) -> Any:
        name = next((name for name in names if name in self.file.variables), None)
        return None if name is None else self._read(name, index).astype(np.int64)

    def snapshot(self, index: int) -> Snapshot:
        positions, ids = self._read(self._positions, index), self._integers(index, "id", "identifier")
        if ids is not None:
            positions, ids = positions[np.argsort(ids)], np.sort(ids)
        if "cell_lengths" not in self.file.variables:
            return Snapshot(positions, None, None, ids)
        lengths = self._read("cell_lengths", index)
        cell = cell_from_numbers([*lengths, *self._read("cell_angles", index)])
        if POSITIONS[self._positions]:
            positions = positions @ cell
        return Snapshot(positions, cell, None if cell is None else lengths > 0, ids)

    def atoms(self, index: int) -> Atoms:
        ids, types = self._integers(index, "id", "identifier"), self._integers(index, "atom_types", "type")
        order = slice(None) if ids is None else np.argsort(ids)
        return Atoms(
            int(self.sizes[index]),
            types=None if types is None else types[order].astype(str),
            masses=self._read("mass", index)[order] if "mass" in self.file.variables else None,
            ids=None if ids is None else ids[order],
        )


def _whole_frames(path: Path, count: int) -> int:
    """The library reads zeros beyond the end of a file, but fails beyond the end of a block of memory."""
    with (
        path.open("rb") as stream,
        mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as memory,
        Dataset("frames", memory=memory) as file,
    ):

        def is_cut(index: int) -> bool:
            try:
                for variable in file.variables.values():
                    if "frame" in variable.dimensions:
                        variable[index]
            except (RuntimeError, OSError):
                return True
            return False

        return bisect_left(range(count), True, key=is_cut)
