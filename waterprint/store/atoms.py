"""Which atoms a frame holds and which of them are water, as the arrays of a file."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags, Floats, Indices, indices_of
from ..system.elements import numbers_and_masses
from ..system.frame import Frame
from ..system.roles import PARTS
from ..system.water import Water

WATER_ID = "water/id"  # of each stored water's oxygen
# Under particles/, each with its type and what stands for an absent atom.
FIELDS = {
    "trajectory/id": ("i8", -1),
    "trajectory/species": ("i2", -1),
    "trajectory/mass": ("f4", np.nan),
    "trajectory/element": ("S8", b""),
    "trajectory/role": ("i1", -1),
    "trajectory/owner": ("i4", -1),
    WATER_ID: ("i8", -1),
}
ROLES = {name: number for number, name in enumerate(PARTS, 1)}  # as stored; 0 is a virtual site
AtomArrays = Mapping[str, NDArray]


def atom_arrays(
    ids: NDArray, elements: NDArray[np.str_], masses: Floats | None, water: Water, rows: Indices
) -> dict[str, NDArray]:
    """In the order of the ids. `rows` are the waters to store."""
    species, usual_masses = numbers_and_masses(elements)
    roles, owners = np.zeros(len(ids)), np.full(len(ids), -1)
    for part, role in ROLES.items():
        roles[getattr(water, part)] = role
    if water.owners is not None:
        owners[water.hydrogens] = water.owners
    distinct, which = np.unique(elements, return_inverse=True)
    labels = np.char.encode(distinct, "ascii", "replace").astype("S8")[which]
    columns = (
        ids,
        species,
        usual_masses if masses is None else masses,
        labels,
        roles,
        owners,
        ids[water.oxygens[rows]],
    )
    return {
        name: np.asarray(column, kind)
        for (name, (kind, _)), column in zip(FIELDS.items(), columns, strict=True)
    }


def arrays_of(frame: Frame, rows: Indices) -> dict[str, NDArray]:
    return atom_arrays(frame.ids, frame.elements, frame.masses, frame.water, rows)


class StoredAtoms:
    """The atoms behind a file's arrays, which may have gaps and any order.

    `slots` gives each atom's place in those arrays, and `rows` each stored column's water, or -1.
    """

    def __init__(self, arrays: AtomArrays) -> None:
        self.arrays, ids = arrays, arrays["trajectory/id"]
        self.slots = np.flatnonzero(ids >= 0)[np.argsort(ids[ids >= 0], kind="stable")]
        own = {
            name.partition("/")[2]: array[self.slots] for name, array in arrays.items() if name != WATER_ID
        }
        self.ids, self.masses, self.elements = own["id"], own["mass"], own["element"].astype(str)
        parts = {part: indices_of(own["role"] == role) for part, role in ROLES.items()}
        owners = own["owner"][parts["hydrogens"]]
        self.water = Water(**parts, owners=owners if len(owners) and owners.min() >= 0 else None)
        self.oxygen_ids = arrays[WATER_ID]
        places = np.searchsorted(self.ids[self.water.oxygens], self.oxygen_ids)
        self.rows = np.where(self.oxygen_ids >= 0, places, -1).astype(np.intc)

    def frame(self, positions: Floats, cell: Floats, pbc: Flags) -> Frame:
        return Frame(positions, cell, self.elements, pbc, ids=self.ids, masses=self.masses, water=self.water)


def assign_slots(occupants: NDArray, ids: NDArray) -> NDArray[np.intp]:
    """A place for each of the sorted `ids`: its own among `occupants` if it has one, else the first free."""
    slots = np.full(len(ids), -1)
    _, old, staying = np.intersect1d(occupants, ids, return_indices=True)
    slots[staying] = old
    slots[slots < 0] = np.setdiff1d(np.arange(len(ids)), old)[: len(ids) - len(old)]
    return slots
