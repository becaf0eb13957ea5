"""H5MD, as we and as other programs write it.

MDAnalysis ignores the atoms' ids, so it mixes up atoms that change places, and it refuses a fixed cell.
"""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..errors import WaterprintError
from ..store import hdf5
from ..store.file import NotOursError, RunFile
from ..store.parts import parts_of
from ..system.labels import Atoms
from .source import Snapshot, Source, cell_from_numbers
from .units import unit_factor


def open_h5md(path: Path) -> Source:
    try:
        file = RunFile(path)
    except NotOursError:
        return _Others(path)
    with file:
        return _Ours(file)


class _Ours(Source):
    """A run, which may be live or killed. Its frames carry their water, as it was found then."""

    def __init__(self, file: RunFile) -> None:
        super().__init__(file.path)
        if not file.header.plan.positions:
            raise WaterprintError("it holds no positions: it was written with `positions no`")
        self.header, self._places = file.header, file.frames
        self.notes += filter(None, [file.loss])
        if file.header.segment == 1 and len(paths := list(parts_of(file.path))) > 1:
            self.notes.append(f"it is the first part of a run that goes on to {paths[-1].name}")
        times = () if np.isnan(file.times).any() else file.times
        self.indexed(np.full(len(file.frames), file.header.atom_slots), file.steps, times)

    def open(self) -> RunFile:
        return RunFile(Path(self.name))

    def snapshot(self, index: int) -> Snapshot:
        rows = self.file.atoms(self._places[index]).rows
        return Snapshot.of(self.file.frame(self._places[index]), np.sort(rows[rows >= 0]))

    def atoms(self, index: int) -> Atoms:
        stored = self.file.atoms(self._places[index])
        return Atoms(len(stored.ids), elements=stored.elements, ids=stored.ids)


class _Others(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if hdf5.is_cut_short(path):
            raise WaterprintError("it is cut short")
        position = self._particles()["position"]
        count, size, _ = position["value"].shape
        times = (
            _clock(position["time"], count) * _unit(position["time"]) if _has_unit(position, "time") else ()
        )
        self.indexed(np.full(count, size), _clock(position["step"], count), times)
        self.close()

    def open(self) -> h5py.File:
        return hdf5.Reader(Path(self.name)).file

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
