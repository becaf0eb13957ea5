"""Frames from what a Python caller hands in: the objects of ASE and MDAnalysis."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..arrays import Indices, indices_of
from ..errors import WaterprintError
from ..system.frame import Frame
from ..system.identify import Clues, identify
from ..system.plausibility import require_fit
from .libraries import Structures, Universe, ase_structure, universe_atoms, universe_cell
from .source import Source


def frame_from_object(system: Any) -> tuple[Frame, Indices | None]:
    """The frame of an ASE Atoms, or an MDAnalysis Universe or AtomGroup, and the rows picked (None: all).

    A group picks the waters whose oxygens it holds. Their neighbours come from its whole universe.
    """
    if _is_ase(system):
        snapshot, atoms = ase_structure(system)
        return _checked(Clues(atoms, snapshot.positions, snapshot.cell, system.pbc)), None
    if not hasattr(system, "universe"):
        raise WaterprintError(
            f"expected a Frame, an ASE Atoms or an MDAnalysis AtomGroup, not {type(system).__name__}"
        )
    universe = system.universe
    cell = universe_cell(universe)
    if cell is None:
        raise WaterprintError("the universe has no cell: set its dimensions, or make a Frame with pbc=False")
    frame = _checked(Clues(universe_atoms(universe), universe.atoms.positions, cell, np.ones(3, bool)))
    picked = np.isin(frame.water.oxygens, system.atoms.ix)
    if not picked.any():
        raise WaterprintError("the group holds no water oxygen")
    return frame, None if picked.all() else indices_of(picked)


def source_from_object(system: Any) -> Source:
    """The frames of a Universe, or of one ASE Atoms or any iterable of them."""
    if hasattr(system, "universe"):
        if len(system.atoms) < len(system.universe.atoms):
            raise WaterprintError(
                "a frame holds every atom: read the group's universe, or `describe` the group"
            )
        return Universe("the Universe", system.universe)
    images = system if isinstance(system, Iterable) and not _is_ase(system) else [system]

    def structure(image: Any) -> Any:
        if not _is_ase(image):
            raise WaterprintError(
                f"expected files, ASE Atoms or an MDAnalysis Universe, not {type(image).__name__}"
            )
        return ase_structure(image)

    if iter(images) is images or isinstance(images, list | tuple):
        kept = list(map(structure, images))  # a generator runs once, and may yield one Atoms again and again
        return Structures("the ASE Atoms", lambda: kept)
    return Structures("the ASE Atoms", lambda: map(structure, images))


def _checked(clues: Clues) -> Frame:
    frame = identify(clues)[0]
    require_fit(frame, "check the cell and the periodic axes")
    return frame


def _is_ase(system: Any) -> bool:
    return hasattr(system, "get_chemical_symbols")
