"""Frames from the objects of ASE and MDAnalysis."""

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats, Indices
from ..errors import WaterprintError
from ..system.elements import VIRTUAL
from ..system.frame import Frame
from ..system.identify import Clues, identify
from ..system.labels import Atoms
from .dcd import Dcd
from .source import Snapshot, Source, cell_from_numbers


def frame_from_object(system: Any) -> tuple[Frame, Indices | None]:
    """The frame of an ASE Atoms, or an MDAnalysis Universe or AtomGroup, and the rows picked (None: all).

    A group picks the waters whose oxygens it holds. Their neighbours come from its whole universe.
    """
    if _is_ase(system):
        return identify(Clues(ase_atoms(system), system.positions, system.cell.array, system.pbc))[0], None
    if not hasattr(system, "universe"):
        raise WaterprintError(
            f"expected a Frame, an ASE Atoms or an MDAnalysis AtomGroup, not {type(system).__name__}"
        )
    universe = system.universe
    cell = _universe_cell(universe)
    if cell is None:
        raise WaterprintError("the universe has no cell: set its dimensions, or make a Frame with pbc=False")
    frame, _ = identify(Clues(universe_atoms(universe), universe.atoms.positions, cell, np.ones(3, bool)))
    picked = np.isin(frame.water.oxygens, system.atoms.ix)
    if not picked.any():
        raise WaterprintError("the group holds no water oxygen")
    return frame, None if picked.all() else np.flatnonzero(picked).astype(np.intc)


def source_from_object(system: Any) -> Source:
    """The frames of a Universe, or of one ASE Atoms or a sequence of them."""
    if hasattr(system, "universe"):
        if len(system.atoms) < len(system.universe.atoms):
            raise WaterprintError(
                "a frame holds every atom: read the group's universe, or `describe` the group"
            )
        return _Universe(system.universe)
    images = [system] if _is_ase(system) else system
    if not (hasattr(images, "__len__") and len(images) and _is_ase(images[0])):
        raise WaterprintError(
            f"expected files, ASE Atoms or an MDAnalysis Universe, not {type(system).__name__}"
        )
    return _Images(images)


class _Images(Source):
    def __init__(self, images: Any) -> None:
        super().__init__("the ASE Atoms")
        self._images = images
        self.indexed([len(image) for image in images])

    def snapshot(self, index: int) -> Snapshot:
        image = self._images[index]
        return Snapshot(image.positions, cell_from_numbers(image.cell.array), image.pbc, image.numbers)

    def atoms(self, index: int) -> Atoms:
        return ase_atoms(self._images[index])


class _Universe(Source):
    def __init__(self, universe: Any) -> None:
        super().__init__("the Universe")
        self._universe = universe
        # Its clock is not taken, since MDAnalysis makes one up where a file has none.
        self.indexed(np.full(len(universe.trajectory), len(universe.atoms)))

    def snapshot(self, index: int) -> Snapshot:
        self._universe.trajectory[index]
        return Snapshot(self._universe.atoms.positions, _universe_cell(self._universe))

    def atoms(self, index: int) -> Atoms:
        return universe_atoms(self._universe)


def _is_ase(system: Any) -> bool:
    return hasattr(system, "get_chemical_symbols")


def ase_atoms(system: Any) -> Atoms:
    from ase.data import chemical_symbols

    symbols = np.array([VIRTUAL, *chemical_symbols[1:]])[system.numbers]
    types = system.arrays.get("type")  # ASE takes LAMMPS's type numbers for atomic numbers
    return Atoms(len(system), elements=symbols, types=None if types is None else types.astype(str))


def universe_atoms(universe: Any) -> Atoms:
    atoms = universe.atoms

    def labels(name: str) -> Any:
        return getattr(atoms, name).astype(str) if hasattr(atoms, name) else None

    names = labels("names")
    # MDAnalysis guesses missing masses from the names, and gives 0 to a real atom that it does not know.
    has_masses = hasattr(atoms, "masses") and (names is None or not universe._topology.masses.is_guessed)
    return Atoms(
        len(atoms),
        names=names,
        residues=labels("resnames"),
        elements=labels("elements"),
        types=labels("types") if names is None else None,
        masses=atoms.masses if has_masses else None,
        bonds=np.array(universe._topology.bonds.values, np.intc)
        if hasattr(universe._topology, "bonds")
        else None,
    )


def _universe_cell(universe: Any) -> Floats | None:
    if universe.dimensions is None:
        return None
    reader = getattr(universe.trajectory, "active_reader", universe.trajectory)
    if reader.format == "DCD" and not reader.transformations:
        # MDAnalysis rebuilds CHARMM's cell from lengths and angles, which turns it against the atoms.
        with closing(Dcd(Path(reader.filename))) as file:
            if file.has_symmetric_cell:
                return file.snapshot(reader.frame).cell
    return cell_from_numbers(universe.dimensions)
