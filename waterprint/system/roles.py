"""What each atom of a system is, in a few bytes, so that any rank can make a frame of some of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags, Floats, Ids, Indices, indices_of
from .frame import Frame
from .water import Water

PARTS = ("oxygens", "hydrogens", "other_heavy", "other_hydrogens")  # files store this order


@dataclass(frozen=True, eq=False)
class Roles:
    """An atom's place is its index in the whole frame. Atoms of one kind share the entries by kind."""

    count: int
    ids: Ids | int  # or the first, if they follow each other
    kinds: NDArray[np.unsignedinteger]
    to_owners: NDArray[np.signedinteger] | None  # from a hydrogen's place to its oxygen's, by the topology
    # By kind.
    elements: NDArray[np.str_]
    parts: NDArray[np.int8]  # the place in PARTS, or -1 for a virtual site
    is_stored: Flags
    labels: NDArray  # the caller's own

    @classmethod
    def of(cls, frame: Frame, rows: Indices, labels: NDArray | None = None) -> "Roles":
        """`rows` are the waters to store. Atoms with different `labels` are of different kinds."""
        water, count = frame.water, len(frame)
        parts, is_stored = np.full(count, -1, np.int8), np.zeros(count, bool)
        for number, name in enumerate(PARTS):
            parts[getattr(water, name)] = number
        is_stored[water.oxygens[rows]] = True
        labels = np.zeros(count, int) if labels is None else labels
        codes = np.unique(frame.elements, return_inverse=True)[1] * (labels.max(initial=0) + 1) + labels
        _, firsts, kinds = np.unique(
            (codes * 5 + parts) * 2 + is_stored, return_index=True, return_inverse=True
        )
        to_owners = None
        if water.owners is not None:
            to_owners = np.zeros(count, np.intc)
            to_owners[water.hydrogens] = water.oxygens[water.owners] - water.hydrogens
            to_owners = to_owners.astype(np.min_scalar_type(-1 - np.abs(to_owners).max(initial=0)))
        ids = int(frame.ids[0]) if count and frame.ids[-1] - frame.ids[0] + 1 == count else frame.ids
        by_kind = frame.elements[firsts], parts[firsts], is_stored[firsts], labels[firsts]
        return cls(count, ids, kinds.astype(np.min_scalar_type(len(firsts))), to_owners, *by_kind)

    @property
    def beads(self) -> bool:
        return not (self.parts == PARTS.index("hydrogens")).any()

    def ids_at(self, places: NDArray) -> Ids:
        return places.astype(np.int64) + self.ids if isinstance(self.ids, int) else self.ids[places]

    def places_of(self, ids: NDArray) -> Indices | None:
        """None if any of the ids is not this system's."""
        places = ids - self.ids if isinstance(self.ids, int) else np.searchsorted(self.ids, ids)
        if len(ids) and not (
            places.min() >= 0 and places.max() < self.count and (self.ids_at(places) == ids).all()
        ):
            return None
        return places.astype(np.intc)

    def frame(self, places: Indices, positions: Floats, like: Frame) -> Frame:
        """The atoms at some rising places, in another frame's cell. A hydrogen may lack its oxygen."""
        kinds = self.kinds[places]
        parts = self.parts[kinds]
        oxygens, hydrogens, heavy, loose = (indices_of(parts == number) for number in range(len(PARTS)))
        owners = None
        if self.to_owners is not None:
            wanted, there = (
                places[hydrogens] + self.to_owners[places[hydrogens]],
                np.append(places[oxygens], -1),
            )
            owners = np.searchsorted(there[:-1], wanted).astype(np.intc)
            is_held = there[owners] == wanted
            owners, hydrogens, loose = (
                owners[is_held],
                hydrogens[is_held],
                np.union1d(loose, hydrogens[~is_held]),
            )
        water = Water(oxygens, hydrogens, owners, heavy, loose)
        known = {"step": like.step, "time": like.time, "origin": like.origin, "ids": self.ids_at(places)}
        return Frame(positions, like.cell, self.elements[kinds], like.pbc, water=water, **known)  # type: ignore[arg-type]
