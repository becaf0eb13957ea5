"""The intact frames of one file, or of all the parts of a run, in one line."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import continued
from ..descriptors.contract import Loader
from ..errors import WaterprintError
from ..system.frame import Frame
from . import layout
from .atoms import WATER_ID, StoredAtoms
from .file import RunFile
from .lazy import LazyArray
from .parts import chosen_parts

IDS = layout.atoms_path(WATER_ID)


class JoinedFiles:
    """Where a later part's clock goes back, it is counted on, so that steps and times only increase."""

    def __init__(self, path: Path, part: int | str | None, load: Loader | None, verify: bool) -> None:
        self._load = load
        self.files = [RunFile(own, load, verify) for own in chosen_parts(path, part)]
        self.first = self.files[0]
        for file in self.files[1:]:
            if why := replace(file.header, source=self.first.header.source).difference(self.first.header):
                raise WaterprintError(f"{file.path.name} cannot be pooled with {path.name}: {why}")
        self._index()

    def refresh(self) -> None:
        last = self.files[-1]
        if last.is_replaced:  # by a restart, to make room for more atoms, or by another run altogether
            newer = RunFile(last.path, self._load, last.is_verified)
            goes_on = not newer.header.difference(last.header) and newer.header.found == last.header.found
            self.files[-1], stale = (newer, last) if goes_on else (last, newer)
            self.first = self.files[0]
            stale.close()
        else:
            last.refresh()
        self._index()

    def close(self) -> None:
        for file in self.files:
            file.close()

    def _index(self) -> None:
        self._starts = np.cumsum([0, *(len(file.frames) for file in self.files)])
        self.steps = _counted_on([file.steps for file in self.files])
        self.times = _counted_on([file.times for file in self.files])
        fixed = [file.header.atoms for file in self.files]
        self.has_fixed_atoms = all(
            atoms and all(np.array_equal(atoms[key], fixed[0][key]) for key in ("trajectory/role", WATER_ID))  # type: ignore[index]
            for atoms in fixed
        )
        self.width = max(map(_most_waters, self.files))

    def series(self, name: str) -> LazyArray:
        if name == IDS:
            series = layout.Series("i8", (self.width,), fill=-1)
        else:
            series = max((file.series[name] for file in self.files), key=lambda own: own.shape)
        if name.startswith("particles/water/"):
            series = replace(series, shape=(self.width,))

        def read(key: tuple[Any, ...]) -> NDArray:
            first, *rest = key
            indices = (
                np.arange(*first.indices(len(self.steps))) if isinstance(first, slice) else np.array([first])
            )
            pieces = [self._read(name, series, *piece) for piece in self._by_file(indices)]
            block = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
            return block[slice(None) if isinstance(first, slice) else 0, *rest]

        def in_pieces(key: tuple[Any, ...]) -> NDArray:
            """A few columns of many frames must not take the memory of whole frames."""
            first, *rest = key
            if not (rest and isinstance(first, slice)):
                return read(key)
            pieces = self.first.blocks(np.arange(*first.indices(len(self.steps))), max(series.bytes, 1))
            blocks = [read((slice(own[0], own[-1] + 1, first.step), *rest)).copy() for own in pieces]
            return np.concatenate(blocks) if blocks else read(key)

        return LazyArray((len(self.steps), *series.shape), np.dtype(series.dtype), in_pieces)

    def atoms(self, index: int) -> StoredAtoms:
        if self.has_fixed_atoms and self.first.header.fixed_atoms:
            return self.first.header.fixed_atoms
        file, place = self._locate(index)
        return file.atoms(place)

    def frame(self, index: int) -> Frame:
        file, place = self._locate(index)
        frame = file.frame(place)
        return frame.at(
            int(self.steps[index]), frame.time if frame.time is None else float(self.times[index])
        )

    def follows(self, index: int) -> bool:
        """Whether a frame was stored right after the one before it."""
        return index not in self._starts and self._locate(index)[1] == self._locate(index - 1)[1] + 1

    def _locate(self, index: int) -> tuple[RunFile, int]:
        index = range(len(self.steps))[index]
        which = int(np.searchsorted(self._starts, index, "right")) - 1
        return self.files[which], int(self.files[which].frames[index - self._starts[which]])

    def _by_file(self, indices: NDArray) -> list[tuple[RunFile, NDArray]]:
        if len(self.files) == 1:
            return [(self.first, self.first.frames[indices])]
        pieces = np.split(indices, np.searchsorted(indices, self._starts[1:-1]))
        return [
            (file, file.frames[own - start])
            for file, own, start in zip(self.files, pieces, self._starts, strict=False)
        ]

    def _read(self, name: str, series: layout.Series, file: RunFile, places: NDArray) -> NDArray:
        if name == IDS and file.header.atoms:
            return series.padded(np.tile(file.header.atoms[WATER_ID], (len(places), 1)))
        return series.padded(file.read(name, places))


def _most_waters(file: RunFile) -> int:
    """Slots are filled from the first, so a file's spare room lies beyond this."""
    if file.header.atoms:
        return file.header.water_slots
    return int(file.read(layout.MOLECULES, file.frames).max(initial=0))


def _counted_on(clocks: list[NDArray]) -> NDArray:
    joined = clocks[0]
    for clock in clocks[1:]:
        joined = np.concatenate([joined, continued(clock, joined)])
    return joined
