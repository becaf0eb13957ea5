"""Turns the atoms that a WATERPRINT action lists into frames, ordered by their numbers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats, Indices
from waterprint.errors import WaterprintError
from waterprint.store.header import Header
from waterprint.system.elements import OTHER
from waterprint.system.frame import Frame
from waterprint.system.water import Water

USUAL_BOND = 1.3  # Å; shorter than H–H within a molecule
CHECK = "Check OXYGENS and HYDROGENS, and the units of length"


@dataclass(frozen=True, eq=False)
class ListedAtoms:
    ids: Indices
    elements: NDArray[np.str_]
    order: NDArray[np.intp]  # where PLUMED, which lists oxygens, hydrogens and then solutes, has each atom
    places: NDArray[np.intp]  # the inverse: where the frame has each of PLUMED's
    rows: NDArray[np.intp]  # the waters to take means over

    @classmethod
    def of(
        cls, oxygens: Indices, hydrogens: Indices, solutes: Indices, centres: Indices, total: int
    ) -> "ListedAtoms":
        listed = np.concatenate([oxygens, hydrogens, solutes])
        ids, order, counts = np.unique(listed, return_index=True, return_counts=True)
        if not len(oxygens):
            raise WaterprintError("OXYGENS must list the water's oxygens, or its beads")
        if counts.max() > 1:
            raise WaterprintError(
                f"atom {ids[counts.argmax()]} is listed twice in OXYGENS, HYDROGENS and SOLUTES"
            )
        if ids[-1] > total:
            raise WaterprintError(f"atom {ids[-1]} is listed, but the system has only {total}")
        if len(strangers := np.setdiff1d(centres, oxygens)):
            raise WaterprintError(f"CENTRES lists atom {strangers[0]}, which is not among OXYGENS")
        elements = np.repeat(["O", "H", OTHER], [len(oxygens), len(hydrogens), len(solutes)])[order]
        rows = np.flatnonzero(np.isin(np.sort(oxygens), centres if len(centres) else oxygens))
        return cls(ids, elements, order, np.argsort(order), rows)

    def first_frame(self, positions: Floats, cell: Floats, periodic: bool, stored: Header | None) -> Frame:
        """Takes the lists at their word, once the geometry bears them out or a file to continue has."""
        if stored and np.array_equal(stored.ids, self.ids) and np.array_equal(stored.elements, self.elements):
            return Frame(positions, cell, self.elements, periodic, water=stored.water)
        is_water = self.elements != OTHER
        self._check(Frame(positions[is_water], cell, self.elements[is_water], periodic), self.ids[is_water])
        oxygens, hydrogens, solutes = (
            np.flatnonzero(self.elements == label).astype(np.intc) for label in ("O", "H", OTHER)
        )
        return Frame(
            positions,
            cell,
            self.elements,
            periodic,
            water=Water(oxygens, hydrogens, None, solutes, solutes[:0]),
        )

    def _check(self, frame: Frame, ids: Indices) -> None:
        try:
            found = np.concatenate([frame.water.oxygens, frame.hydrogens.atoms])
        except WaterprintError:
            raise WaterprintError(f"the listed atoms form no water molecules. {CHECK}") from None
        if len(strays := np.delete(ids, found)):
            raise WaterprintError(
                f"atom {strays[0]} is not part of a water molecule of the listed atoms. {CHECK}"
            )
        short = np.count_nonzero(np.linalg.norm(frame.hydrogens.vectors, axis=1) < USUAL_BOND)
        if not frame.water.beads and short < 1.5 * len(frame.water):
            raise WaterprintError(
                f"most of the listed oxygens do not hold two of the listed hydrogens. {CHECK}"
            )
