"""Labels for atoms, and how to tell them from masses. Only a few matter; any other is a solute's."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

BEAD = "mW"  # a whole water molecule as one particle
VIRTUAL = "M"  # a massless site or a Drude particle
OTHER = "X"  # a real atom that is neither hydrogen nor oxygen


def labelled(elements: NDArray[np.str_], label: str) -> NDArray[np.bool_]:
    """`elements == label`, which is ten times as quick on two-letter labels taken as numbers."""
    if elements.dtype != "U2":
        return elements == label
    return elements.view(np.uint64) == np.array([label], "U2").view(np.uint64)


def elements_from_masses(masses: ArrayLike) -> NDArray[np.str_]:
    """Label atoms by mass in g/mol.

    Hydrogen spans its isotopes and repartitioned masses, but not helium. Oxygen may have lent mass to a
    Drude particle, and stays clear of united-atom CH3 and CH4.
    """
    mass = np.asarray(masses, float)
    labels = np.full(mass.shape, OTHER, "U2")
    labels[mass < 3.5] = "H"
    labels[mass < 0.9] = VIRTUAL
    labels[(mass > 15.5) & (mass < 16.015)] = "O"
    labels[np.abs(mass - 18.01) < 0.02] = BEAD
    return labels
