"""The atoms that LAMMPS spreads over its ranks: which are water, each rank's halo, and the writer's frame."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats, Ids, Indices, indices_of
from waterprint.parallel.ranks import Ranks
from waterprint.system.domains import Boxes, Domain, Part
from waterprint.system.frame import Frame
from waterprint.system.identify import Clues, Interface
from waterprint.system.labels import Atoms
from waterprint.system.roles import Roles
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

    def copy(self) -> "LocalAtoms":
        """One that outlives the call."""
        values: dict[str, Any] = {own.name: copy(getattr(self, own.name)) for own in fields(self)}
        return LocalAtoms(**values)

    @property
    def traits(self) -> Floats:
        """What must stay the same for an atom to keep its part: its type, mass and place in the group."""
        return np.array([self.types, self.masses, self.groups & self.group != 0])

    @cached_property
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


def first_frame(
    atoms: LocalAtoms, ranks: Ranks, line: FixLine, tracker: WaterTracker
) -> tuple[Frame, Floats] | None:
    """On the first rank: all the atoms by id, with their water found, and their traits."""
    parts = ranks.collect((atoms.ids, atoms.traits.T, atoms.rounded_positions, atoms.bonds))()
    if not parts:
        return None
    ids, traits, positions, bonds = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(ids, kind="stable")
    ids, traits = ids[order], traits[order]
    bonds = np.searchsorted(ids, bonds[np.isin(bonds, ids).all(axis=1)]).astype(np.intc)
    numbers, which = np.unique(traits[:, 0].astype(int), return_inverse=True)
    labels = Atoms(
        len(ids), types=numbers.astype(str)[which], masses=traits[:, 1], bonds=bonds, ids=ids.astype(np.int64)
    )
    cell, pbc, named = atoms.cell.reshape(3, 3), atoms.periodic != 0, (line.oxygen_types, line.hydrogen_types)
    frame = tracker.find(Clues(labels, positions[order], cell, pbc, *named, FIX, atoms.origin))[0]
    return frame.at(atoms.step, atoms.time), traits


@dataclass(frozen=True, eq=False)
class System:
    """Which atoms there are, and which of them are water. Only the first rank has the frame and its rows."""

    roles: Roles
    traits: Floats  # by the roles' labels
    pbc: NDArray[np.bool_]
    held: tuple[Frame, Indices] | None

    @classmethod
    def of(cls, found: tuple[Frame, Floats] | None, ranks: Ranks) -> "System":
        shared = held = None
        if found:
            frame, traits = found
            held = frame, indices_of(traits[frame.water.oxygens, 2] != 0)
            masses = np.unique(traits[:, 1], return_inverse=True)[1]
            codes = 2 * (masses * (int(traits[:, 0].max(initial=0)) + 1) + traits[:, 0].astype(int)) + (
                traits[:, 2] != 0
            )
            _, firsts, labels = np.unique(codes, return_index=True, return_inverse=True)
            shared = Roles.of(*held, labels), traits[firsts].T, np.array(frame.pbc)
        roles, traits, pbc = ranks.broadcast(shared)
        return cls(roles, traits, pbc, held)

    @cached_property
    def stored_ids(self) -> Ids:
        assert self.held is not None
        return self.held[0].oxygen_ids(self.held[1])

    def domain(self, atoms: LocalAtoms, ranks: Ranks) -> "RankDomain | None":
        """This step's atoms, or None if they or the boundaries are no longer the same."""
        roles, places = self.roles, self.roles.places_of(atoms.ids)
        same = (
            places is not None
            and np.array_equal(self.traits[:, roles.labels].take(roles.kinds[places], axis=1), atoms.traits)
            and np.array_equal(self.pbc, atoms.periodic != 0)
        )
        counts = ranks.gather(len(atoms.ids) if same else None)
        if places is None or None in counts or sum(counts) != roles.count:
            return None
        return RankDomain(self, atoms, places, ranks)


class RankDomain(Domain):
    """A rank's own waters are those whose oxygens LAMMPS has given it."""

    def __init__(self, system: System, atoms: LocalAtoms, places: Indices, ranks: Ranks) -> None:
        self.system, self.places, self.ranks, self.step = system, places, ranks, atoms.step
        roles, self.positions = system.roles, atoms.rounded_positions
        self.beads, self.has_water = roles.beads, bool((roles.parts == 0).any())
        own = np.flatnonzero(roles.is_stored[roles.kinds[places]])
        self.oxygens = own[np.argsort(places[own])]  # among the rank's atoms
        self._place = atoms.cell.reshape(3, 3).copy(), atoms.step, atoms.time, atoms.origin.copy()

    @cached_property
    def ids(self) -> Ids:
        return self.system.roles.ids_at(self.places[self.oxygens])

    def part(self, halo: float | None) -> Part | None:
        if self.ranks.size == 1:
            return Part(*self.whole()())
        cell, step, time, origin = self._place
        like = Frame(np.empty((0, 3)), cell, [], self.system.pbc, step=step, time=time, origin=origin)
        boxes = Boxes(like.cell, like.pbc)
        fractions = boxes.fractions(self.positions.astype(float))
        box = boxes.around(fractions[:, self.oxygens])
        asked = np.frombuffer(
            b"".join(self.ranks.gather(np.append(box, -np.inf if halo is None else halo).tobytes()))
        )
        theirs, halos = asked.reshape(-1, 7)[:, :6].reshape(-1, 2, 3), asked[6::7]
        is_near = boxes.distances(theirs[:, 0].T, boxes.around(fractions), theirs[:, 1].T) <= halos
        parcels = {}
        for rank in np.flatnonzero(is_near & (halos > 0)).tolist():
            own = np.flatnonzero(boxes.distances(fractions, theirs[rank]) <= halos[rank])
            parcels[rank] = self.places[own], self.positions.take(own, axis=0)
        received = self.ranks.deliver(parcels)
        if halo is None:
            return None
        places, positions = map(np.concatenate, zip(*received.values(), strict=True))
        order = np.argsort(places)
        part = Part.of(
            self.system.roles,
            places[order],
            positions.take(order, axis=0),
            self.places[self.oxygens],
            like,
            box,
        )
        return replace(part, frame=part.frame.rounded())

    @cached_property
    def all_ids(self) -> Ids:
        return self.system.stored_ids

    def whole(self) -> Callable[[], tuple[Frame, Indices]]:
        return self._whole

    @cached_property
    def _whole(self) -> Callable[[], tuple[Frame, Indices]]:
        parts = self.ranks.collect((self.places, self.positions))
        return cache(partial(_assembled, self.system, parts, self._place))


def _assembled(system: System, parts: Callable[[], list[Any]], place: Any) -> tuple[Frame, Indices]:
    assert system.held is not None
    first, rows = system.held
    positions = np.empty(len(first), "V12")  # a row as one item, which NumPy scatters much faster
    for theirs, points in parts():
        positions[theirs] = points.view("V12")[:, 0]
    return first.moved(positions.view(np.float32).reshape(-1, 3), *place).rounded(), rows
