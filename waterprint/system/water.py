"""Finds which atoms are water, and which hydrogens each oxygen holds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._kernels.grid import group_by_owner
from ..arrays import Flags, Floats, Indices, indices_of
from ..errors import WaterprintError
from .bonding import bound_oxygens, nearest_atoms
from .elements import BEAD, VIRTUAL, Labels, labelled
from .lattice import Lattice

SHARED_PROTON = 1.35  # Å from either oxygen at most, as in ice X
# Å. A "hydrogen" this near an oxygen is a charge site that was given a mass.
VIRTUAL_SITE_REACH = 0.5


@dataclass(frozen=True, eq=False)
class Water:
    """Sorted indices of the water and solute atoms. They are found once, and hold while the atoms stay."""

    oxygens: Indices  # one for each water, or its bead
    hydrogens: Indices  # those that belong, or may come to belong, to a water
    owners: Indices | None  # each hydrogen's row in `oxygens`; None where the nearest heavy atom decides
    other_heavy: Indices  # real atoms that are neither water oxygens nor hydrogens
    other_hydrogens: Indices  # hydrogens that can never belong to a water

    def __len__(self) -> int:
        return len(self.oxygens)

    @property
    def beads(self) -> bool:
        return len(self.hydrogens) == 0

    @property
    def real_atoms(self) -> Indices:
        """Every atom but the virtual sites, the oxygens first."""
        return np.concatenate([self.oxygens, self.hydrogens, self.other_heavy, self.other_hydrogens])


@dataclass(frozen=True, eq=False)
class Hydrogens:
    """The water hydrogens of one frame. Water k holds entries start[k] to start[k + 1]."""

    start: Indices
    atoms: Indices
    vectors: Floats  # from the oxygen, in the lattice's rotated frame

    @classmethod
    def of(cls, atoms: Indices, owners: Indices, vectors: Floats, waters: int) -> "Hydrogens":
        """Group hydrogens by `owners`, leaving out those whose owner is not a water's row."""
        owned, start = group_by_owner(np.ascontiguousarray(owners, np.intc), waters)
        return cls(start, atoms[owned], vectors.take(owned, axis=0))


def assign_hydrogens(water: Water, positions: Floats, lattice: Lattice) -> Hydrogens:
    """Give each hydrogen to its oxygen: by the topology, or else to the nearest heavy atom."""
    points = positions.take(water.hydrogens, axis=0)
    if water.owners is None:
        heavy = positions.take(np.concatenate([water.oxygens, water.other_heavy]), axis=0)
        owners, to_owner = nearest_atoms(lattice.grid(heavy), points)
    else:
        owners = water.owners
        to_owner = lattice.shortest(positions.take(water.oxygens[owners], axis=0) - points)
    return Hydrogens.of(water.hydrogens, owners, -to_owner, len(water))


def find_water(
    elements: Labels, positions: Floats, lattice: Lattice, bonds: Indices | None, named: Sequence[Flags] = ()
) -> tuple[Water, Hydrogens | None]:
    """Find the oxygens that hold hydrogens and are bound to nothing else, or else the beads.

    Each entry of `named` marks atoms that are said to be water's oxygens. They are, unless the same label
    covers both free water and the oxygens of a solid or a solute, as one type does in a reactive run.
    The frame's hydrogens come along when they fall out of the search.
    """
    is_hydrogen, is_oxygen, is_bead = (labelled(elements, label) for label in ("H", "O", BEAD))
    is_heavy = ~(is_hydrogen | labelled(elements, VIRTUAL))
    heavy, hydrogens = indices_of(is_heavy), indices_of(is_hydrogen)
    if is_bead.any():
        return Water(
            indices_of(is_bead), hydrogens[:0], None, indices_of(is_heavy & ~is_bead), hydrogens
        ), None
    if not is_oxygen.any():
        raise WaterprintError(
            f"no water found: none of the {len(elements)} atoms is an oxygen or a water bead"
        )

    heavy_points = positions.take(heavy, axis=0)
    grid = lattice.grid(heavy_points)
    nearest, to_nearest = nearest_atoms(grid, positions.take(hydrogens, axis=0))
    partner = np.append(heavy, np.intc(-1)).take(nearest)  # the atom that each hydrogen is bonded to
    lengths2 = np.einsum("ij,ij->i", to_nearest, to_nearest)
    is_real = (nearest < 0) | (lengths2 > VIRTUAL_SITE_REACH**2) | ~is_oxygen.take(partner)
    if not is_real.all():
        hydrogens, partner, to_nearest = (
            array.compress(is_real, axis=0) for array in (hydrogens, partner, to_nearest)
        )

    is_fixed, heavy_bonds = np.zeros(len(hydrogens), bool), None
    if bonds is not None:
        first, second = np.concatenate([bonds, bonds[:, ::-1]]).T
        bonded_to = np.full(len(elements), -1, np.intc)
        bonded_to[first[is_heavy[second]]] = second[is_heavy[second]]
        is_fixed = bonded_to[hydrogens] >= 0
        partner = np.where(is_fixed, bonded_to[hydrogens], partner)
        heavy_bonds = np.searchsorted(heavy, bonds[is_heavy[bonds].all(axis=1)]).astype(np.intc)
    held = np.bincount(partner[partner >= 0], minlength=len(elements))

    is_free = is_oxygen.copy()
    is_free[heavy] &= ~bound_oxygens(
        elements.take(heavy), heavy_points, lattice, grid, held.take(heavy), heavy_bonds
    )
    is_water = is_free & (held > 0) if len(hydrogens) else is_free
    if len(bare := indices_of(is_free & ~is_water)) and not is_fixed.all():
        protons = lattice.grid(positions[hydrogens[~is_fixed]])
        is_water[bare] = nearest_atoms(protons, positions[bare], SHARED_PROTON)[0] >= 0
    for flags in named:
        is_water |= flags & is_oxygen & (is_free | (held >= 2) | (not (is_water & flags).any()))
    oxygens = indices_of(is_water)
    if not len(oxygens):
        raise WaterprintError(
            f"no water found: none of the {is_oxygen.sum()} oxygens holds some of the {len(hydrogens)} "
            "hydrogens and is bonded to nothing else. Are the lengths in Å, and the elements right?"
        )

    row = np.full(len(elements) + 1, -1, np.intc)
    row[oxygens] = np.arange(len(oxygens))
    owners = row.take(partner)
    is_other = is_fixed & (owners < 0)
    other_heavy = indices_of(is_heavy & ~is_water)
    if is_fixed.any() and is_fixed[owners >= 0].all():
        owned = owners >= 0
        return Water(oxygens, hydrogens[owned], owners[owned], other_heavy, hydrogens[~owned]), None
    water = Water(oxygens, hydrogens[~is_other], None, other_heavy, hydrogens[is_other])
    return water, None if is_fixed.any() else Hydrogens.of(hydrogens, owners, -to_nearest, len(water))
