"""Turns the atoms that a WATERPRINT action lists into frames, ordered by their numbers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats, Indices, indices_of
from waterprint.errors import WaterprintError
from waterprint.system.elements import OTHER
from waterprint.system.frame import Frame
from waterprint.system.plausibility import (
    require_bead_spacing,
    require_fit,
    require_room,
    require_water_bonds,
)
from waterprint.system.water import Water

CHECK = (
    "Check OXYGENS and HYDROGENS, and the unit of length, which is nm unless --length-units or UNITS sets it"
)


@dataclass(frozen=True, eq=False)
class ListedAtoms:
    ids: Indices
    elements: NDArray[np.str_]
    order: NDArray[np.intp]  # where PLUMED, which lists oxygens, hydrogens and then solutes, has each atom
    places: NDArray[np.intp]  # the inverse: where the frame has each of PLUMED's
    rows: Indices  # the waters to take means over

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
        if len(unlisted := np.setdiff1d(centres, oxygens)):
            raise WaterprintError(f"CENTRES lists atom {unlisted[0]}, which is not among OXYGENS")
        elements = np.repeat(["O", "H", OTHER], [len(oxygens), len(hydrogens), len(solutes)])[order]
        rows = indices_of(np.isin(np.sort(oxygens), centres if len(centres) else oxygens))
        return cls(ids, elements, order, np.argsort(order), rows)

    def first_frame(self, positions: Floats, cell: Floats, periodic: bool) -> Frame:
        """The listed atoms are the water."""
        oxygens, hydrogens, solutes = (indices_of(self.elements == label) for label in ("O", "H", OTHER))
        water = Water(oxygens, hydrogens, None, solutes, solutes[:0])
        return Frame(positions, cell, self.elements, periodic, ids=self.ids, water=water)

    def require_water(self, frame: Frame) -> None:
        """The listed atoms must form water molecules in the first frame."""
        try:
            self._check(frame)
        except WaterprintError as error:
            raise WaterprintError(f"{error}{'' if str(error).endswith('?') else '.'} {CHECK}") from None

    def _check(self, frame: Frame) -> None:
        require_room(frame)
        require_water_bonds(frame)
        require_fit(frame, "check the box")
        if frame.water.beads:
            require_bead_spacing(frame, is_certain=True)
        elif len(strays := np.setdiff1d(frame.water.hydrogens, frame.hydrogens.atoms)):
            raise WaterprintError(f"atom {self.ids[strays[0]]} is not part of a molecule of the listed atoms")
        elif len(frame.water.hydrogens) < 1.5 * len(frame.water):
            raise WaterprintError("most of the listed oxygens do not hold two of the listed hydrogens")
