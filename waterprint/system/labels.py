"""What a file says about its atoms, and the elements that follow from names and masses."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices
from .elements import BEAD, OTHER, VIRTUAL, Labels, elements_from_masses

# Names whose first letter misleads. A site that passes for deuterium (DW) is told later, by its place.
KNOWN_NAMES = {
    **dict.fromkeys(["M", "MW", "OM", "EP", "EPW", "LP", "MCH", "MNH"], VIRTUAL),
    **dict.fromkeys(["D", "DW", "T"], "H"),
    **{"CL": "Cl", "CLA": "Cl", "NA": "Na", "SOD": "Na", "POT": "K", "CAL": "Ca", "SI": "Si"},
}
NOT_HYDROGEN_OR_OXYGEN = {"He", "Hf", "Hg", "Os"}
WATER_RESIDUES = ["HOH", "DOD", "H2O", "WAT", "SOL", "SPC", "SPCE", "TIP", "TIP3", "TIP4", "TIP5", "SWM4"]


@dataclass(frozen=True)
class Atoms:
    """One entry for each atom in each array. Whatever the file leaves out is None."""

    count: int
    names: Labels | None = None  # such as OW, HW1 or Na
    residues: Labels | None = None
    elements: Labels | None = None  # as declared; "" for an atom that has none
    types: Labels | None = None  # labels that mean nothing in themselves, such as LAMMPS's numbers
    masses: Floats | None = None
    bonds: Indices | None = None
    ids: NDArray[np.int64] | None = None  # sorted

    @property
    def label_columns(self) -> list[Labels]:
        """The columns by which a user can name atoms. The first one tells their kinds apart."""
        return [labels for labels in (self.types, self.names, self.elements) if labels is not None]

    @property
    def kinds(self) -> Labels | None:
        return next(iter(self.label_columns), None)


def stated_elements(atoms: Atoms) -> tuple[Labels, str] | None:
    """The elements that names and masses give, and which of the two gave them."""
    named = _named_elements(atoms)
    if atoms.masses is None:
        return None if named is None else (named, "names")
    weighed = elements_from_masses(atoms.masses)
    if named is None:
        return weighed, "masses"
    # Names settle what isotopes and repartitioned masses blur; masses overrule a misleading name.
    is_light = (atoms.masses > 0.9) & (atoms.masses < 4.5)
    fits = np.select(
        [named == "H", named == "O", named == VIRTUAL, named == BEAD],
        [is_light, (atoms.masses > 9) & (atoms.masses < 18.1), atoms.masses < 4.5, weighed == BEAD],
        (named != OTHER) & ~np.isin(weighed, ["H", "O", VIRTUAL, BEAD]),
    )
    return np.where(fits, named, weighed), "names and masses"


def _named_elements(atoms: Atoms) -> Labels | None:
    if atoms.names is None:
        return None if atoms.elements is None else _by_name(atoms.elements, lone=True)
    elements = _by_name(atoms.names, lone=False)
    if atoms.residues is not None:
        is_ion = atoms.names == atoms.residues
        elements[is_ion] = _by_name(atoms.names[is_ion], lone=True)
    if atoms.elements is not None:
        # Writers guess this column from the name, and so make an oxygen of the site OM.
        declared = (atoms.elements != "") & (elements != VIRTUAL)
        elements[declared] = _by_name(atoms.elements[declared], lone=True)
    return elements


def _by_name(names: Labels, lone: bool) -> Labels:
    distinct, which = np.unique(names, return_inverse=True)
    return np.array([_element(str(name), lone) for name in distinct], "U2")[which]


def _element(name: str, lone: bool) -> str:
    """`lone` marks an ion's name or a symbol, where CA is calcium and not an alpha carbon."""
    found = re.search("[A-Za-z]+", name)
    letters = found[0] if found else OTHER
    if letters == BEAD:
        return BEAD
    if letters.upper() in KNOWN_NAMES:
        return KNOWN_NAMES[letters.upper()]
    symbol, initial = letters.capitalize(), letters[0].upper()
    is_symbol = len(letters) <= 2 and (lone or letters == symbol)
    if is_symbol and (initial not in "HO" or symbol in NOT_HYDROGEN_OR_OXYGEN):
        return symbol
    return initial if initial in "HOCNSPF" else OTHER
