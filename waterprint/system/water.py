"""Finds which atoms are water, and which hydrogens each oxygen holds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._kernels.grid import Grid, group_by_owner, nearest_within
from ..arrays import Floats, Indices
from ..errors import NoWaterError
from ..parallel.threads import map_slices
from .elements import BEAD, VIRTUAL, labelled
from .lattice import Lattice

# Å. Longer than O–C, O–Si or a shared proton's bond, shorter than water's approach to any ion.
LONGEST_BOND = 1.75
# Å. Most hydrogens find their atom this near.
USUAL_BOND = 1.15
# Å. A "hydrogen" this near an oxygen is a charge site that was given a mass.
VIRTUAL_SITE_REACH = 0.5


@dataclass(frozen=True, eq=False)
class Water:
    """The parts that atoms play, as sorted indices. It is found once and holds for a whole run."""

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

    def summary(self, atom_count: int) -> str:
        """What was found, for a log."""
        virtual = atom_count - len(self.real_atoms)
        parts = [f"{len(self)} water {'beads' if self.beads else 'molecules'} among {atom_count} atoms"]
        if len(self.other_heavy):
            parts.append(f"{len(self.other_heavy)} other heavy atoms")
        if virtual:
            parts.append(f"{virtual} virtual sites, ignored")
        return "; ".join(parts)


@dataclass(frozen=True, eq=False)
class Hydrogens:
    """The water hydrogens of one frame. Water k holds entries start[k] to start[k + 1]."""

    start: Indices
    atoms: Indices
    vectors: Floats  # from the oxygen, in the lattice's turned frame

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
        owners, to_owner = _nearest(lattice.grid(heavy), points)
    else:
        owners = water.owners
        to_owner = lattice.shortest(positions.take(water.oxygens[owners], axis=0) - points)
    return Hydrogens.of(water.hydrogens, owners, -to_owner, len(water))


def find_water(
    elements: NDArray[np.str_], positions: Floats, lattice: Lattice, bonds: Indices | None
) -> tuple[Water, Hydrogens | None]:
    """Find oxygens bonded to one to three hydrogens and to nothing else, or else beads.

    An atom that the topology gives no bond is bonded by distance. The frame's hydrogens come along when
    they fall out of the search.
    """
    is_hydrogen, is_oxygen, is_bead = (labelled(elements, label) for label in ("H", "O", BEAD))
    is_heavy = ~(is_hydrogen | labelled(elements, VIRTUAL))
    heavy, hydrogens = _indices(is_heavy), _indices(is_hydrogen)
    if is_bead.any():
        return Water(_indices(is_bead), hydrogens[:0], None, _indices(is_heavy & ~is_bead), hydrogens), None

    heavy_points = positions.take(heavy, axis=0)
    grid = lattice.grid(heavy_points)
    nearest, to_nearest = _nearest(grid, positions.take(hydrogens, axis=0))
    partner = np.append(heavy, np.intc(-1)).take(nearest)  # the atom that each hydrogen is bonded to
    lengths2 = np.einsum("ij,ij->i", to_nearest, to_nearest)
    is_real = (nearest < 0) | (lengths2 > VIRTUAL_SITE_REACH**2) | ~is_oxygen.take(partner)
    if not is_real.all():
        is_hydrogen[hydrogens[~is_real]] = False
        hydrogens, partner, to_nearest = (
            array.compress(is_real, axis=0) for array in (hydrogens, partner, to_nearest)
        )

    # Two oxygens that touch are a peroxide or a clash; the hydrogens that each holds tell which.
    held = np.bincount(partner[partner >= 0], minlength=len(elements))
    asked = _indices((held.take(heavy) < 2) | ~is_oxygen.take(heavy).all())
    touched, _ = _nearest(grid, heavy_points.take(asked, axis=0), skipped=asked)
    clashes = is_oxygen[heavy[touched]] & (held[heavy[asked]] >= 2)
    has_heavy_bond = np.zeros(len(elements), bool)
    has_heavy_bond[heavy[asked]] = (touched >= 0) & ~clashes

    is_fixed = np.zeros(len(hydrogens), bool)
    if bonds is not None:
        first, second = np.concatenate([bonds, bonds[:, ::-1]]).T
        has_heavy_bond[first[is_heavy[second] | is_hydrogen[second]]] = False
        has_heavy_bond[first[is_heavy[second]]] = True
        bonded_to = np.full(len(elements), -1, np.intc)
        bonded_to[first[is_heavy[second]]] = second[is_heavy[second]]
        is_fixed = bonded_to[hydrogens] >= 0
        partner = np.where(is_fixed, bonded_to[hydrogens], partner)
        held = np.bincount(partner[partner >= 0], minlength=len(elements))

    is_water = is_oxygen & ~has_heavy_bond
    if len(hydrogens):
        is_water &= (held >= 1) & (held <= 3)
    oxygens = _indices(is_water)
    if not len(oxygens):
        raise NoWaterError(_why_no_water(int(is_oxygen.sum()), len(hydrogens), len(elements)))

    row = np.full(len(elements) + 1, -1, np.intc)
    row[oxygens] = np.arange(len(oxygens))
    owners = row.take(partner)
    is_other = is_fixed & (owners < 0)
    other_heavy = _indices(is_heavy & ~is_water)
    if is_fixed.any() and is_fixed[owners >= 0].all():
        owned = owners >= 0
        return Water(oxygens, hydrogens[owned], owners[owned], other_heavy, hydrogens[~owned]), None
    water = Water(oxygens, hydrogens[~is_other], None, other_heavy, hydrogens[is_other])
    return water, None if is_fixed.any() else Hydrogens.of(hydrogens, owners, -to_nearest, len(water))


def _indices(flags: NDArray[np.bool_]) -> Indices:
    return flags.nonzero()[0].astype(np.intc)


def _nearest(grid: Grid, points: Floats, skipped: Indices | None = None) -> tuple[Indices, Floats]:
    """For each point, the grid's nearest within a bond's length (or -1), and the vector to it."""
    count = len(points)
    likely = USUAL_BOND if skipped is None else LONGEST_BOND
    own = np.full(count, -1, np.intc) if skipped is None else skipped
    nearest, vectors = np.empty(count, np.intc), np.empty((count, 3))
    map_slices(
        lambda part: nearest_within(
            grid, points[part], own[part], likely, LONGEST_BOND, nearest[part], vectors[part]
        ),
        count,
        smallest=4096,
    )
    return nearest, vectors


def _why_no_water(oxygens: int, hydrogens: int, atoms: int) -> str:
    if not oxygens:
        return f"no water found: none of the {atoms} atoms is an oxygen or a water bead"
    return (
        f"no water found: none of the {oxygens} oxygens is bonded to one to three of the {hydrogens} "
        "hydrogens and to nothing else. Are the lengths in Å, and the elements right?"
    )
