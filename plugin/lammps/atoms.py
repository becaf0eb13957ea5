"""Puts the atoms that LAMMPS spreads over its ranks together into a frame, ordered by id."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats, Indices, indices_of
from waterprint.parallel.ranks import Ranks
from waterprint.system.frame import Frame
from waterprint.system.identify import Clues, Interface
from waterprint.system.labels import Atoms
from waterprint.system.tracker import WaterTracker

from .words import FixLine

FIX = Interface(
    "types", "types", "name the water with `types O_TYPE [H_TYPE]`, where 1,3 lists several", True
)


@dataclass(frozen=True, eq=False)
class LocalAtoms:
    """One rank's atoms at one step, as views of LAMMPS's arrays. Time is in ps."""

    step: int
    time: float
    cell: Floats
    origin: Floats
    periodic: Indices
    positions: Floats
    ids: NDArray[np.integer]
    types: Indices
    masses: Floats
    groups: Indices
    group: int
    bond_counts: Indices
    bond_partners: NDArray[np.integer]

    @property
    def traits(self) -> Floats:
        """What must stay the same for an atom to keep its part: its type, mass and place in the group."""
        return np.stack([self.types, self.masses, self.groups & self.group != 0], axis=1)

    @property
    def rounded_positions(self) -> NDArray[np.float32]:
        """As the file will store them, which also halves what the ranks exchange."""
        with np.errstate(over="ignore"):
            return self.positions.reshape(-1, 3).astype(np.float32)

    @property
    def bonds(self) -> NDArray[np.integer]:
        """Pairs of ids."""
        if not len(self.bond_partners):
            return np.empty((0, 2), self.ids.dtype)
        partners = self.bond_partners.reshape(len(self.ids), -1)
        atom, slot = np.nonzero(np.arange(partners.shape[1]) < self.bond_counts[:, None])
        return np.stack([self.ids[atom], partners[atom, slot]], axis=1)


@dataclass(frozen=True, eq=False)
class System:
    """Which atoms there are, and which of them are water."""

    ids: NDArray[np.integer]
    traits: Floats
    first_frame: Frame

    @classmethod
    def found(cls, atoms: LocalAtoms, ranks: Ranks, line: FixLine, tracker: WaterTracker) -> "System":
        parts = ranks.gather((atoms.ids, atoms.traits, atoms.rounded_positions, atoms.bonds))
        ids, traits, positions, bonds = (np.concatenate(column) for column in zip(*parts, strict=True))
        order = np.argsort(ids, kind="stable")
        ids, traits = ids[order], traits[order]
        bonds = np.searchsorted(ids, bonds[np.isin(bonds, ids).all(axis=1)]).astype(np.intc)
        numbers, which = np.unique(traits[:, 0].astype(int), return_inverse=True)
        labels = Atoms(
            len(ids),
            types=numbers.astype(str)[which],
            masses=traits[:, 1],
            bonds=bonds,
            ids=ids.astype(np.int64),
        )
        cell, pbc, named = (
            atoms.cell.reshape(3, 3),
            atoms.periodic != 0,
            (line.oxygen_types, line.hydrogen_types),
        )
        frame = tracker.find(Clues(labels, positions[order], cell, pbc, *named, FIX, atoms.origin))[0]
        return cls(ids, traits, frame.at(atoms.step, atoms.time))

    @cached_property
    def rows(self) -> Indices:
        """The waters whose oxygen is in the fix's group."""
        return indices_of(self.traits[self.first_frame.water.oxygens, 2] != 0)

    @cached_property
    def columns(self) -> Indices:
        """For each atom, its place among those waters, or -1 if it is not such an oxygen."""
        columns = np.full(len(self.ids), -1, np.intc)
        columns[self.first_frame.water.oxygens[self.rows]] = np.arange(len(self.rows))
        return columns

    def places(self, atoms: LocalAtoms) -> Indices:
        """Where this rank's atoms lie in a frame, if they are this system's."""
        if len(self.ids) and self.ids[-1] - self.ids[0] + 1 == len(self.ids):
            places = atoms.ids - self.ids[0]
        else:
            places = np.searchsorted(self.ids, atoms.ids)
        return np.minimum(np.maximum(places, 0), len(self.ids) - 1).astype(np.intc)

    def frame(self, atoms: LocalAtoms, ranks: Ranks) -> Frame | None:
        """The frame at this step, or None if the atoms or the boundaries are no longer the same."""
        if not len(self.ids):
            return None
        places = self.places(atoms)
        same = (
            np.array_equal(self.ids[places], atoms.ids)
            and np.array_equal(self.traits.take(places, axis=0), atoms.traits)
            and np.array_equal(self.first_frame.pbc, atoms.periodic != 0)
        )
        parts = ranks.gather((places, atoms.rounded_positions) if same else None)
        if any(part is None for part in parts) or sum(len(part[0]) for part in parts) != len(self.ids):
            return None
        positions = np.empty(len(self.ids), "V12")  # a row as one item, which NumPy scatters much faster
        for theirs, points in parts:
            positions[theirs] = points.view("V12")[:, 0]
        return self.first_frame.moved(
            positions.view(np.float32).reshape(-1, 3),
            atoms.cell.reshape(3, 3),
            atoms.step,
            atoms.time,
            atoms.origin,
        )
