"""Labels for atoms, and the facts about elements that finding the water needs."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Flags, Floats

Labels = NDArray[np.str_]

BEAD = "mW"  # a whole water molecule as one particle
VIRTUAL = "M"  # a massless site or a Drude particle
OTHER = "X"  # a real atom of unknown element, such as a united atom

NON_METALS = "H He B C N O F Ne Si P S Cl Ar Ge As Se Br Kr Te I Xe Rn"
ALKALI_METALS = "Li Na K Rb Cs Fr"
UNKNOWN_RADIUS = 1.4  # Å, that of a typical metal


def labelled(elements: Labels, label: str) -> Flags:
    """`elements == label`, which is ten times as quick on two-letter labels taken as numbers."""
    if elements.dtype != "U2":
        return elements == label
    return elements.view(np.uint64) == np.array([label], "U2").view(np.uint64)


def same_elements(first: Labels, second: Labels) -> bool:
    """Whether two lists can be of the same atoms. An unknown element matches any."""
    return len(first) == len(second) and bool(
        ((first == second) | (first == OTHER) | (second == OTHER)).all()
    )


def elements_from_masses(masses: ArrayLike) -> Labels:
    """Label atoms by their mass in g/mol alone. BEAD stands for a mass of 18, which ¹⁸O has too."""
    distinct, which = np.unique(np.asarray(masses, float), return_inverse=True)
    return np.array([_element_of_mass(mass) for mass in distinct.tolist()], "U2")[which]


def _element_of_mass(mass: float) -> str:
    if mass < 0.9:
        return VIRTUAL
    if mass < 4.5:  # with its isotopes, and any mass repartitioned to it
        return "He" if abs(mass - 4.0026) < 0.002 else "H"
    if abs(mass - 16) < 0.012:
        return "O"
    if abs(mass - 18) < 0.1:
        return BEAD
    from ase.data import atomic_masses, chemical_symbols

    # Narrow enough to keep a united-atom CH2 apart from nitrogen, unless the mass was typed rounded.
    tolerance = 0.1 if round(mass, 1) == mass else max(0.012, 5e-4 * mass)
    matches = [
        chemical_symbols[number] for number in np.flatnonzero(np.abs(atomic_masses - mass) < tolerance)
    ]
    return matches[0] if len(matches) == 1 and matches[0] != "O" else OTHER


@dataclass(frozen=True, eq=False)
class Chemistry:
    """For each atom, its covalent radius in Å and its class. An unknown element is in no class."""

    radius: Floats
    is_metal: Flags
    is_alkali: Flags
    is_non_metal: Flags

    @classmethod
    def of(cls, elements: Labels) -> "Chemistry":
        symbols, which = np.unique(elements, return_inverse=True)
        traits = zip(*map(_traits, symbols.tolist()), strict=True)
        return cls(*(np.array(trait)[which] for trait in traits))


@cache
def _traits(symbol: str) -> tuple[float, bool, bool, bool]:
    if symbol == "O":  # so that pure water does not wait for ASE to load
        return 0.66, False, False, True
    from ase.data import atomic_numbers, covalent_radii

    if not (number := atomic_numbers.get(symbol)):
        return UNKNOWN_RADIUS, False, False, False
    is_non_metal = symbol in NON_METALS.split()
    return covalent_radii[number], not is_non_metal, symbol in ALKALI_METALS.split(), is_non_metal


def numbers_and_masses(elements: Labels) -> tuple[NDArray[np.int64], Floats]:
    """Each atom's atomic number and usual mass in g/mol: 0 and NaN where the element is unknown."""
    symbols, which = np.unique(elements, return_inverse=True)
    table = np.array([_number_and_mass(symbol) for symbol in symbols.tolist()]).reshape(-1, 2)[which]
    return table[:, 0].astype(np.int64), table[:, 1]


def _number_and_mass(symbol: str) -> tuple[int, float]:
    if symbol in (common := {"H": (1, 1.008), "O": (8, 15.999), BEAD: (8, 18.015), VIRTUAL: (0, 0.0)}):
        return common[symbol]
    from ase.data import atomic_masses, atomic_numbers

    number = atomic_numbers.get(symbol, 0)
    return number, atomic_masses[number] if number else np.nan
