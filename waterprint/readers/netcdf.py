"""Amber's NetCDF, through SciPy."""

from bisect import bisect_left
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import netcdf_file

from ..errors import WaterprintError
from ..system.labels import Atoms
from .source import CUT_SHORT, Snapshot, Source, cell_from_numbers, quietly
from .units import unit_factor

MAPPED_BYTES = 4 << 20  # The file is mapped into memory, so it is opened afresh after this much.


class _FirstFrames(netcdf_file):
    """SciPy refuses a file that is shorter than its header says; this reads the frames that are there."""

    def __init__(self, path: str, most: int) -> None:
        self.__dict__["_most"] = most
        super().__init__(path)

    def _read_numrecs(self) -> None:
        super()._read_numrecs()
        self.__dict__["_recs"] = min(self._recs, self._most)


class NetCdf(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._count, self._reads = 2**31 - 1, 0
        if self._is_too_many(self._count):
            self._count = max(bisect_left(range(self._count), True, key=self._is_too_many) - 1, 0)
            self.notes.append(CUT_SHORT)
        if "coordinates" not in self.file.variables:
            raise WaterprintError("it has no coordinates: is it an Amber trajectory?")
        shape = self.file.variables["coordinates"].shape
        count, self._size = shape[0] if len(shape) == 3 else 1, shape[-2]
        times = [self._read("time", index) for index in range(count) if "time" in self.file.variables]
        self.indexed(np.full(count, self._size), times=np.ravel(times))
        self.close()

    def _is_too_many(self, count: int) -> bool:
        with quietly():
            try:
                _FirstFrames(self.name, count).close()
            except ValueError:
                return True
        return False

    def open(self) -> _FirstFrames:
        self._reads = 0
        return _FirstFrames(self.name, self._count)

    def _read(self, name: str, index: int) -> Any:
        """A copy of a variable's values in one frame, in Å, ps or degrees."""
        self._reads += 1
        if self._reads * 12 * self._size > MAPPED_BYTES and name in ("time", "coordinates"):
            self.close()
        variable = self.file.variables[name]
        unit = getattr(variable, "units", b"").decode(errors="replace")
        factor = getattr(variable, "scale_factor", 1.0) * unit_factor(unit)
        return np.multiply(variable.data[index] if variable.isrec else variable.data, factor, dtype=float)

    def snapshot(self, index: int) -> Snapshot:
        positions = self._read("coordinates", index)
        if "cell_lengths" not in self.file.variables:
            return Snapshot(positions, None)
        lengths = self._read("cell_lengths", index)
        cell = cell_from_numbers([*lengths, *self._read("cell_angles", index)])
        return Snapshot(positions, cell, None if cell is None else lengths > 0)

    def atoms(self, index: int) -> Atoms:
        name = next((name for name in ("atom_types", "type") if name in self.file.variables), None)
        return Atoms(self._size, types=self._read(name, index).astype(int).astype(str) if name else None)
