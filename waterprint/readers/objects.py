"""Frames from the objects of ASE and MDAnalysis."""

from typing import Any

import numpy as np

from ..arrays import Floats, Indices
from ..elements import VIRTUAL
from ..errors import WaterprintError
from ..frame import Frame
from .atoms import Atoms
from .identify import Clues, identify


def frame_from_object(system: Any) -> tuple[Frame, Indices | None]:
    """The frame of an ASE Atoms, or an MDAnalysis Universe or AtomGroup, and the rows picked (None: all).

    A group picks the waters whose oxygens it holds. Their neighbours come from its whole universe.
    """
    if hasattr(system, "get_chemical_symbols"):
        return identify(Clues(ase_atoms(system), system.positions, system.cell.array, system.pbc))[0], None
    if not hasattr(system, "universe"):
        raise WaterprintError(
            f"expected a Frame, an ASE Atoms or an MDAnalysis AtomGroup, not {type(system).__name__}"
        )
    universe = system.universe
    cell = universe_cell(universe)
    if cell is None:
        raise WaterprintError("the universe has no cell: set its dimensions, or make a Frame with pbc=False")
    frame, _ = identify(Clues(universe_atoms(universe), universe.atoms.positions, cell, np.ones(3, bool)))
    return frame, picked_rows(frame, system.atoms.ix)


def picked_rows(frame: Frame, atoms: Indices) -> Indices | None:
    picked = np.isin(frame.water.oxygens, atoms)
    if not picked.any():
        raise WaterprintError("the group holds no water oxygen")
    return None if picked.all() else np.flatnonzero(picked).astype(np.intc)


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


def universe_cell(universe: Any) -> Floats | None:
    from MDAnalysis.lib.mdamath import triclinic_vectors

    return None if universe.dimensions is None else triclinic_vectors(universe.dimensions, np.float64)
