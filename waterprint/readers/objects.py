"""Frames from what a Python caller hands in: Waterprint's own, and the objects of ASE and MDAnalysis."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..arrays import Indices, indices_of
from ..errors import WaterprintError
from ..system.frame import Frame
from ..system.identify import Clues
from ..system.labels import Atoms
from ..system.plausibility import require_fit, require_room, require_water_bonds
from ..system.tracker import WaterTracker
from .libraries import Structure, Structures, Universe, ase_structure, universe_atoms, universe_cell
from .source import Snapshot, Source

CURE = "check the cell and the periodic axes"


class FrameMaker:
    """Turns a run's objects into frames. The water is found anew only when the atoms change."""

    def __init__(self) -> None:
        self.template: Frame | None = None
        self._tracker = WaterTracker()
        self._identity: Any = None

    def __call__(self, system: Any) -> tuple[Frame, Indices | None]:
        """The frame, and the indices of the atoms that a group picks (None: all)."""
        if isinstance(system, Frame):
            return self._from_frame(system), None
        if _is_ase(system):
            snapshot, atoms = ase_structure(system)
            return self.from_arrays(snapshot, lambda: atoms), None
        if not hasattr(system, "universe"):
            raise WaterprintError(
                f"expected a Frame, an ASE Atoms or an MDAnalysis AtomGroup, not {type(system).__name__}"
            )
        universe = system.universe
        if (cell := universe_cell(universe)) is None:
            raise WaterprintError(
                "the universe has no cell: set its dimensions, or make a Frame with pbc=False"
            )
        snapshot = Snapshot(universe.atoms.positions, cell, np.ones(3, bool), np.array([id(universe)]))
        return self.from_arrays(snapshot, lambda: universe_atoms(universe)), system.atoms.ix

    def from_arrays(self, snapshot: Snapshot, atoms: Any) -> Frame:
        """`atoms()` is asked only if the snapshot's identity is new."""
        known, pbc = self.template, snapshot.pbc
        assert pbc is not None and snapshot.identity is not None
        if known and np.array_equal(snapshot.identity, self._identity) and np.array_equal(known.pbc, pbc):
            return known.moved(snapshot.positions, snapshot.cell)
        self.template = self._tracker.find(Clues(atoms(), snapshot.positions, snapshot.cell, pbc))[0]
        self._identity = snapshot.identity
        if known is None:
            require_fit(self.template, CURE)
        return self.template

    def _from_frame(self, frame: Frame) -> Frame:
        known = self.template
        if known is None:
            require_room(frame)
            require_water_bonds(frame)
            require_fit(frame, CURE)
        elif all(
            np.array_equal(getattr(known, name), getattr(frame, name)) for name in ("ids", "elements", "pbc")
        ):
            return known.moved(frame.positions, frame.cell, frame.step, frame.time, frame.origin)
        self.template, self._identity = frame, None
        return frame


def frame_from_object(system: Any) -> tuple[Frame, Indices | None]:
    """The frame of an ASE Atoms, or an MDAnalysis Universe or AtomGroup, and the rows picked (None: all).

    A group picks the waters whose oxygens it holds. Their neighbours come from its whole universe.
    """
    frame, atoms = FrameMaker()(system)
    if atoms is None or (picked := np.isin(frame.water.oxygens, atoms)).all():
        return frame, None
    if not picked.any():
        raise WaterprintError("the group holds no water oxygen")
    return frame, indices_of(picked)


def source_from_object(system: Any) -> Source:
    """The frames of a Universe, or of one Frame or ASE Atoms, or of any iterable of those."""
    if hasattr(system, "universe"):
        if len(system.atoms) < len(system.universe.atoms):
            raise WaterprintError(
                "a frame holds every atom: read the group's universe, or `describe` the group"
            )
        return Universe("the Universe", system.universe)
    images = system if isinstance(system, Iterable) and not _is_ase(system) else [system]
    if iter(images) is not images and not isinstance(images, list | tuple):
        return Structures("the frames", lambda: _structures(images))
    kept = list(_structures(images))  # a generator runs once, and may yield one Atoms again and again
    source = Structures("the frames", lambda: kept)
    frames = [snapshot.template for snapshot, _ in kept if snapshot.template]
    steps, times = (
        [clock for frame in frames if (clock := getattr(frame, name)) is not None]
        for name in ("step", "time")
    )
    source.indexed(source.sizes, steps, times)
    return source


def _structures(images: Iterable[Any]) -> Iterator[Structure]:
    maker = FrameMaker()
    for image in images:
        if _is_ase(image):
            yield ase_structure(image)
        elif isinstance(image, Frame):
            frame = maker(image)[0]
            yield Snapshot.of(frame), Atoms(len(frame), elements=frame.elements, ids=frame.ids)
        else:
            raise WaterprintError(
                f"expected files, frames, ASE Atoms or an MDAnalysis Universe, not {type(image).__name__}"
            )


def _is_ase(system: Any) -> bool:
    return hasattr(system, "get_chemical_symbols")
