"""Follows each molecule through the frames, as rows of 32-bit numbers that a `Spool` keeps.

All bits set is both NaN and -1, so that one value marks an absent molecule, an empty code and a gap.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats, Ids, Indices
from waterprint.descriptors.columns import Column
from waterprint.descriptors.environment import Environment
from waterprint.store.atoms import assign_slots
from waterprint.store.condition import Condition
from waterprint.system.lattice import Lattice

from ..streaming import Molecules
from .sources import Job

ID, GROUPS, FIRST_VALUE = 0, 1, 2
MOST_GROUPS = 31  # the bits of a row


@dataclass(frozen=True)
class Selection:
    """A condition, with the name of the column behind each of its words."""

    condition: Condition
    names: Mapping[str, str]

    def __call__(self, values: Mapping[str, NDArray]) -> NDArray:
        return self.condition(lambda word: values[self.names[word]])


@dataclass(frozen=True)
class Followed:
    """What is kept of each molecule, and in which rows: its id, its groups, and then these in order."""

    groups: Mapping[str, Selection | None]
    descriptors: tuple[Column, ...]
    states: Mapping[str, Selection]
    parts: frozenset[str]

    @property
    def names(self) -> list[str]:
        selections = filter(None, [*self.groups.values(), *self.states.values()])
        used = [name for own in selections for name in own.names.values()]
        return list(dict.fromkeys([*(column.name for column in self.descriptors), *used]))

    @property
    def first_state(self) -> int:
        return FIRST_VALUE + len(self.descriptors)

    @property
    def first_position(self) -> int:
        return self.first_state + len(self.states)

    @property
    def first_direction(self) -> int:
        """Both O–H bonds, the dipole, and a code for which hydrogens those are."""
        return self.first_position + 3 * ("msd" in self.parts)

    @property
    def first_bond(self) -> int:
        """There are as many rows as the most bonds that a molecule donates."""
        return self.first_direction + 10 * ("reorientation" in self.parts)


@dataclass(frozen=True, eq=False)
class Oxygens:
    """All those of a frame, wrapped into its cell."""

    ids: Ids
    points: Floats
    lattice: Lattice
    followed: Indices


def frame_rows(job: Job, followed: Followed) -> tuple[Ids, Indices, Oxygens | None]:
    """A frame's molecules, with their rows (rows, molecules). The positions are left for `Tracker`."""
    (molecules, ids), oxygens = job, None
    values = molecules.values
    bonds = _bond_codes(molecules) if "hbond" in followed.parts else np.empty((0, len(ids)), np.intc)
    table = np.zeros((followed.first_bond + len(bonds), len(ids)), np.intc)
    numbers = table.view(np.float32)
    table[ID], table[followed.first_bond :] = _code(0, ids), bonds
    for bit, selection in enumerate(followed.groups.values()):
        table[GROUPS] |= np.left_shift(selection(values) if selection else 1, bit, dtype=np.intc)
    for row, column in enumerate(followed.descriptors, FIRST_VALUE):
        numbers[row] = column.terms(values[column.name])
    for row, selection in enumerate(followed.states.values(), followed.first_state):
        table[row] = np.where(selection(values), 0, -1)
    if "msd" in followed.parts:
        frame = molecules.frame
        points = frame.wrapped(frame.positions.take(frame.water.oxygens, axis=0))
        oxygens = Oxygens(frame.ids[frame.water.oxygens], points, frame.lattice, molecules.rows)
    if "reorientation" in followed.parts and len(ids):
        frame, first = molecules.frame, followed.first_direction
        arms = Environment(molecules.evaluation, molecules.rows, molecules.settings).oh_vectors.T
        vectors = np.stack([arms[:, 0], arms[:, 1], arms[:, 0] + arms[:, 1]])
        with np.errstate(invalid="ignore"):
            numbers[first : first + 9] = (vectors / np.sqrt((vectors**2).sum(axis=1))[:, None]).reshape(9, -1)
        entries = frame.hydrogens.start[molecules.rows] + np.arange(2)[:, None]
        table[first + 9] = _code(*frame.ids[frame.hydrogens.atoms.take(entries, mode="clip")])
    return ids, table, oxygens


def _bond_codes(molecules: Molecules) -> Indices:
    frame, settings = molecules.frame, molecules.settings
    entries, donors, acceptors, _ = molecules.evaluation.around.donated_bonds(
        settings.hb_length, settings.hb_angle
    )
    codes = _code(frame.ids[frame.hydrogens.atoms[entries]], frame.ids[frame.water.oxygens[acceptors]])
    if (is_twice := codes[1:] == codes[:-1]).any():  # to two images, in a thin cell
        donors, codes = donors[np.append(True, ~is_twice)], codes[np.append(True, ~is_twice)]
    counts = np.bincount(donors, minlength=len(frame.water))
    table = np.full((counts.max(initial=1), len(counts)), -1, np.intc)
    table[np.arange(len(donors)) - (np.cumsum(counts) - counts)[donors], donors] = codes
    return table.take(molecules.rows, axis=1)


def _code(first: Ids | int, second: Ids) -> Ids:
    """31 bits for a pair of ids. Only the codes of one molecule meet, so they practically never clash."""
    return (first * 1_327_217_885 + second) & 0x7FFFFFFF


@dataclass(eq=False)
class Tracker:
    """Keeps each molecule in one column, and adds up its shortest steps, less the mean step of all water.

    Under a barostat that is right, and adding cell vectors to a position is not (von Bülow, Bullerjahn and
    Hummer, J. Chem. Phys. 153, 021101, 2020).
    """

    followed: Followed
    ids: Ids = field(default_factory=lambda: np.empty(0, np.int64))
    slots: NDArray[np.intp] | None = None  # None while the columns are in order
    last: Oxygens | None = None
    travelled: Floats = field(default_factory=lambda: np.empty((0, 3)))
    squared_steps: Floats = field(default_factory=lambda: np.zeros(3))  # in widths of the cell
    step_count: int = 0

    def placed(self, ids: Ids, table: Indices, oxygens: Oxygens | None) -> Indices:
        if oxygens:
            self._move(oxygens)
            first = self.followed.first_position
            table.view(np.float32)[first : first + 3] = self.travelled.take(oxygens.followed, axis=0).T
        if len(self.ids) and not np.array_equal(ids, self.ids):
            occupants = np.full(len(self.ids) if self.slots is None else self.slots.max() + 1, -1)
            occupants[slice(None) if self.slots is None else self.slots] = self.ids
            self.slots = assign_slots(occupants, ids)
        elif not len(self.ids):
            self.slots = None
        self.ids = ids
        if self.slots is None:
            return table
        by_slot = np.full((len(table), self.slots.max(initial=0) + 1), -1, np.intc)
        by_slot[:, self.slots] = table
        return by_slot

    @property
    def steps_are_ambiguous(self) -> bool:
        """Whether half the cell lies within four standard deviations of a step."""
        return bool(self.squared_steps.max() > self.step_count / 64)

    def _move(self, now: Oxygens) -> None:
        last, self.last, travelled = self.last or now, now, np.zeros((len(now.ids), 3))
        old: NDArray | slice = slice(None)
        new: NDArray | slice = slice(None)
        if not np.array_equal(last.ids, now.ids):
            _, old, new = np.intersect1d(last.ids, now.ids, return_indices=True)
        if last is not now and len(
            steps := now.lattice.shortest(now.lattice.rotated(now.points[new] - last.points[old]))
        ):
            widths = now.lattice.vectors.diagonal()
            self.squared_steps += np.einsum("ij,ij->j", steps, steps) / np.where(widths, widths, np.inf) ** 2
            self.step_count += len(steps)
            drift = np.einsum("ij->j", steps) / len(steps)
            travelled[new] = self.travelled[old] + now.lattice.rotated_back(steps - drift)
        self.travelled = travelled
