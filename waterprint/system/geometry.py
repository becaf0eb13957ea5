"""Tells which atom types are water's from the distances between them, where nothing else says."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags, Floats, Indices
from .bonding import LONGEST_BOND, pairs_within
from .elements import OTHER, VIRTUAL, Labels
from .frame import Frame

SITE_REACH = 0.75  # Å; TIP5P's lone pairs lie 0.7 from the oxygen, and OPC's hydrogens 0.78 from its site
DRUDE_REACH = 0.1  # Å; a Drude particle is too near its atom for distances to tell them apart
HYDROGEN_REACH = 1.2  # Å; a bond to hydrogen, however it vibrates
LONGEST_MEAN_OH = 1.07  # Å; C–H is 1.09


@dataclass(frozen=True)
class _Pairs:
    """Atoms within a bond's length of each other, both ways round."""

    first: Indices
    second: Indices
    distance: Floats
    atom_count: int

    def total(self, chosen: Flags, values: Floats | None = None) -> NDArray:
        """For each atom, the number of its chosen pairs, or the sum of their values."""
        return np.bincount(self.first[chosen], None if values is None else values[chosen], self.atom_count)

    def among(self, kept: Flags) -> "_Pairs":
        both = kept[self.first] & kept[self.second]
        return _Pairs(self.first[both], self.second[both], self.distance[both], self.atom_count)


def share_of_kind(kinds: NDArray, flags: Flags) -> Floats:
    """For each atom, the share of the atoms of its kind that are flagged."""
    kind = np.unique(kinds, return_inverse=True)[1]
    return (np.bincount(kind, flags) / np.bincount(kind))[kind]


def elements_from_geometry(types: Labels | None, frame: Frame, is_real: Flags) -> Labels:
    """Label each type as water's oxygen, a hydrogen, a virtual site or something else.

    Atoms are judged one by one and their type follows the majority, so a few odd molecules change nothing.
    With no types there is no majority, and only water among lone ions is trusted. `is_real` marks atoms
    known not to be sites. Where the answer is in doubt, no atom is labelled as oxygen.
    """
    kind = np.arange(len(frame)) if types is None else np.unique(types, return_inverse=True)[1]
    everyone = np.arange(len(kind), dtype=np.intc)
    pairs = _Pairs(
        *pairs_within(frame.lattice.grid(frame.rotated_positions), everyone, LONGEST_BOND), len(kind)
    )
    share_of_type = partial(share_of_kind, kind)
    in_doubt = (pairs.distance < DRUDE_REACH).any() and not is_real.any()
    is_site = share_of_type(_sites(pairs, is_real)) > 0.5
    pairs = pairs.among(~is_site)
    is_hydrogen = share_of_type(_hydrogens(pairs)) > 0.5
    # In a reactive run, water may share its oxygen's type with a much larger solid.
    is_oxygen = share_of_type(_water_oxygens(pairs, is_hydrogen)) > 0.01
    if types is None:
        is_bonded = pairs.total(pairs.distance > 0) > 0
        is_water = is_oxygen | is_hydrogen
        in_doubt |= (is_bonded & ~is_water).any() or is_hydrogen.sum() != 2 * is_oxygen.sum()
    return np.select([is_site, is_hydrogen, is_oxygen & ~np.bool_(in_doubt)], [VIRTUAL, "H", "O"], OTHER)


def _sites(pairs: _Pairs, is_real: Flags) -> Flags:
    """Of two atoms too close to be bonded, the site is the one whose bonds are fewer or shorter."""
    bonded = pairs.distance < HYDROGEN_REACH
    span = np.where(is_real, np.inf, pairs.total(bonded, pairs.distance))
    is_host = pairs.total(bonded) >= 3
    return (
        pairs.total(
            (pairs.distance < SITE_REACH) & is_host[pairs.second] & (span[pairs.second] > span[pairs.first])
        )
        > 0
    )


def _hydrogens(pairs: _Pairs) -> Flags:
    """A hydrogen has one short bond, to an atom with more bonds than that."""
    short = pairs.distance < HYDROGEN_REACH
    short_bonds, bonds = pairs.total(short), pairs.total(pairs.distance < 1.6)
    to_hub = (short_bonds[pairs.second] > 1) | (bonds[pairs.second] > bonds[pairs.first])
    in_dihydrogen = pairs.distance < 0.8
    return (short_bonds == 1) & (pairs.total(short & (to_hub | in_dihydrogen) & (pairs.distance < 1.14)) == 1)


def _water_oxygens(pairs: _Pairs, is_hydrogen: Flags) -> Flags:
    held = is_hydrogen[pairs.second] & (pairs.distance < HYDROGEN_REACH)
    return (
        (pairs.total(held) == 2)
        & (pairs.total(held, pairs.distance) < 2 * LONGEST_MEAN_OH)
        & (pairs.total(~is_hydrogen[pairs.second]) == 0)
    )
