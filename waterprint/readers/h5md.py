"""H5MD, as we and as other programs write it.

MDAnalysis ignores the atoms' ids, so it mixes up atoms that change places, and it refuses a fixed cell.
"""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..errors import WaterprintError
from ..store.layout import POSITIONS
from ..store.run import Run
from ..system.labels import Atoms
from .source import Snapshot, Source, cell_from_numbers
from .units import unit_factor


def open_h5md(path: Path) -> Source:
    try:
        run = Run(path)
    except WaterprintError:
        return _Others(path)
    with run:
        return _Ours(run)


class _Ours(Source):
    """A run, which may be live or killed. Its header carries the water, as it was found then."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.path)
        if not run.has_positions:
            raise WaterprintError("it holds no positions: it was written with `positions no`")
        self.header = self._header = run.header
        times = () if np.isnan(run.times).any() else run.times
        self.indexed(np.full(len(run), len(run.header.ids)), run.steps, times)

    def open(self) -> Run:
        return Run(self.name)

    def snapshot(self, index: int) -> Snapshot:
        positions, cell = self.file.series(POSITIONS)[index], cell_from_numbers(self.file.cells[index])
        return Snapshot(positions, cell, self._header.pbc, self._header.ids)

    def atoms(self, index: int) -> Atoms:
        return Atoms(len(self._header.ids), elements=self._header.elements, ids=self._header.ids)


class _Others(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        position = self._particles()["position"]
        count, size, _ = position["value"].shape
        times = (
            _clock(position["time"], count) * _unit(position["time"]) if _has_unit(position, "time") else ()
        )
        self.indexed(np.full(count, size), _clock(position["step"], count), times)
        self.close()

    def open(self) -> h5py.File:
        return h5py.File(self.name, "r")

    def _particles(self) -> Any:
        groups = [group for group in self.file.get("particles", {}).values() if "position/value" in group]
        if not groups:
            raise WaterprintError("this HDF5 file has no positions under particles/, as H5MD has")
        return max(groups, key=lambda group: group["position/value"].shape[1])

    def snapshot(self, index: int) -> Snapshot:
        particles = self._particles()
        edges, ids = self._element("box/edges", index), self._element("id", index)
        positions = self._element("position", index)
        boundary = particles["box"].attrs.get("boundary") if "box" in particles else None
        return Snapshot(
            positions if ids is None else positions[np.argsort(ids)],
            None if edges is None else cell_from_numbers(edges),
            None if boundary is None else np.array(boundary, "S") == b"periodic",
            None if ids is None else np.sort(ids),
        )

    def atoms(self, index: int) -> Atoms:
        ids, species, masses = (self._element(name, index) for name in ("id", "species", "mass"))
        order = slice(None) if ids is None else np.argsort(ids)
        return Atoms(
            int(self.sizes[index]),
            types=None if species is None else species[order].astype(int).astype(str),
            masses=None if masses is None else masses[order],
            ids=None if ids is None else ids[order].astype(np.int64),
        )

    def _element(self, name: str, index: int) -> Any:
        """A property in one frame, whether it is fixed or has a series of its own."""
        particles = self._particles()
        if name not in particles:
            return None
        element = particles[name]
        if isinstance(element, h5py.Dataset):
            data, values = element, element[()]
        else:
            data, step = element["value"], particles["position/step"]
            if element["step"].shape and step.shape and len(data) != len(step):
                index = max(int(np.searchsorted(element["step"][:], step[index], "right")) - 1, 0)
            values = data[index]
        return values.astype(float) * (_unit(data) if name in ("position", "box/edges") else 1)


def _has_unit(group: Any, name: str) -> bool:
    return name in group and "unit" in group[name].attrs


def _unit(data: Any) -> float:
    name = data.attrs.get("unit", "")
    return unit_factor(name.decode(errors="replace") if isinstance(name, bytes) else name)


def _clock(data: Any, count: int) -> Any:
    """Steps or times, which are listed or else given by an interval."""
    return data[:count] if data.shape else data.attrs.get("offset", 0) + data[()] * np.arange(count)
