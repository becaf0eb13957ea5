"""A frame's atoms as a viewer should show them: real ones only, and waters whole."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices
from ..system.elements import BEAD
from ..system.frame import Frame


@dataclass(frozen=True)
class Shown:
    """Each atom hangs from an anchor: a water's hydrogen from its oxygen, and any other from itself."""

    atoms: Indices  # sorted
    anchors: Indices
    offsets: Floats  # from the anchor
    waters: Indices  # each atom's row in the frame's water, or -1
    symbols: NDArray[np.str_]

    @classmethod
    def of(cls, frame: Frame) -> "Shown":
        from ase.data import chemical_symbols

        oxygens, hydrogens = frame.water.oxygens, frame.hydrogens
        rows = np.arange(len(oxygens))
        anchors, waters = np.arange(len(frame), dtype=np.intc), np.full(len(frame), -1, np.intc)
        waters[oxygens], waters[hydrogens.atoms] = rows, np.repeat(rows, np.diff(hydrogens.start))
        anchors[hydrogens.atoms] = oxygens[waters[hydrogens.atoms]]
        offsets = np.zeros((len(frame), 3))
        offsets[hydrogens.atoms] = frame.lattice.rotated_back(hydrogens.vectors)
        symbols = np.where(frame.elements == BEAD, "O", frame.elements)
        symbols[~np.isin(symbols, chemical_symbols)] = "X"
        atoms = np.sort(frame.water.real_atoms)
        return cls(atoms, anchors[atoms], offsets[atoms], waters[atoms], symbols[atoms])
