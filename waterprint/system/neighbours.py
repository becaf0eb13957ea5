"""The searches among a frame's waters, which its descriptors share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._kernels.grid import Grid
from .._kernels.hydrogen_bonds import donated_bonds
from ..arrays import Floats, Indices
from ..bounds import checked
from ..errors import WaterprintError
from ..parallel.threads import map_slices
from .frame import Frame

MOST_NEIGHBOURS = 1000
LARGEST_RADIUS = 30.0  # Å
SHORTEST_SEARCH = 3.4  # Å; the usual radius of the four nearest


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The k nearest water oxygens of each of n waters, the nearest first, over all periodic images.

    Attributes
    ----------
    distances : (n, k) array
        In Å. NaN where an open system has no more waters.
    vectors : (n, k, 3) array
        From the water's oxygen to the neighbour's, in Å.
    rows : (n, k) array
        Each neighbour's row among all the frame's waters, or -1.
    """

    distances: Floats
    vectors: Floats
    rows: Indices


@dataclass(frozen=True, eq=False)
class Pairs:
    """The water oxygens within a radius of each of n waters, as one list of pairs.

    Attributes
    ----------
    counts : (n,) array
        How many pairs each water has. Its pairs follow each other, in no particular order.
    centres, rows : (pairs,) arrays
        The water's place among the n, and its neighbour's row among all the frame's waters.
    distances, vectors : (pairs,) and (pairs, 3) arrays
        From the water's oxygen to the neighbour's, in Å.
    """

    counts: NDArray[np.intp]
    centres: NDArray[np.intp]
    rows: Indices
    distances: Floats
    vectors: Floats

    def sum(self, values: ArrayLike) -> Floats:
        """For each water, the sum over its pairs of a value that is given for each pair."""
        return np.bincount(self.centres, np.asarray(values, float), len(self.counts)).astype(float)


@dataclass(frozen=True, eq=False)
class HydrogenBonds:
    """A frame's hydrogen bonds between waters, in the order of their hydrogens' waters.

    Attributes
    ----------
    donors, acceptors : (bonds,) arrays
        Rows among the frame's waters.
    hydrogens : (bonds,) array
        The index of each bond's hydrogen among the frame's atoms.
    vectors : (bonds, 3) array
        From the donor's oxygen to the acceptor's, in Å.
    shifts : (bonds, 3) array
        The cell vectors to add to the acceptor's position to reach the image that is bonded.
    """

    donors: Indices
    acceptors: Indices
    hydrogens: Indices
    vectors: Floats
    shifts: Indices
    waters: int

    def __len__(self) -> int:
        return len(self.donors)

    def to_scipy(self) -> Any:
        """A sparse (waters, waters) array that counts the bonds from each donor to each acceptor."""
        from scipy.sparse import coo_array

        return coo_array((np.ones(len(self), int), (self.donors, self.acceptors)), (self.waters,) * 2).tocsr()

    def to_networkx(self) -> Any:
        """A directed multigraph from donors to acceptors. Each edge has its `hydrogen` and its `shift`."""
        import networkx

        graph = networkx.empty_graph(self.waters, networkx.MultiDiGraph)
        parts = (part.tolist() for part in (self.donors, self.acceptors, self.hydrogens, self.shifts))
        for donor, acceptor, hydrogen, shift in zip(*parts, strict=True):
            graph.add_edge(donor, acceptor, hydrogen=hydrogen, shift=tuple(shift))
        return graph


def shell_radius(neighbours: int) -> float:
    """Å; it holds so many nearest, and a few more, in the liquid and in ice."""
    return 1 + (max(neighbours, 4) / 0.135) ** (1 / 3)


class Surroundings:
    """Each grid is built when first needed. Positions are in the lattice's rotated frame, results are not."""

    def __init__(self, frame: Frame) -> None:
        self.frame, self.widest = frame, 0.0  # the largest radius that was asked for
        self.oxygens = self.positions_of(frame.water.oxygens)

    def looked(self, radius: float) -> None:
        """Note how far a descriptor has looked, which may be more than its author stated."""
        self.widest = max(self.widest, radius)

    def overran(self, rows: Indices, lengths: Floats) -> None:
        """Note by how much searches from some waters, other than in their own grid, ran past the usual."""
        overruns = self.oxygen_grid.overruns
        overruns[rows] = np.maximum(overruns[rows], lengths)

    def positions_of(self, atoms: Indices) -> Floats:
        return self.frame.rotated_positions.take(atoms, axis=0)

    @cached_property
    def oxygen_grid(self) -> Grid:
        return self.frame.lattice.grid(self.oxygens)

    @cached_property
    def species_grids(self) -> list[Grid]:
        """The water's hydrogens, if it has any, and its oxygens."""
        if self.frame.water.beads:
            return [self.oxygen_grid]
        return [self.frame.lattice.grid(self.positions_of(self.frame.hydrogens.atoms)), self.oxygen_grid]

    def checked_rows(self, *selections: ArrayLike | None) -> Indices:
        """The rows that remain after each selection in turn: indices, flags, or None for all."""
        rows = np.arange(len(self.oxygens), dtype=np.intc)
        for selection in selections:
            if selection is not None:
                try:
                    rows = np.atleast_1d(rows[np.asarray(selection)]) if np.size(selection) else rows[:0]
                except IndexError:
                    raise WaterprintError(
                        f"rows must pick among the {len(rows)} waters, by indices from 0 or by flags"
                    ) from None
        return rows.ravel()

    def spatial_order(self, rows: Indices) -> Indices:
        """The order in which to visit rows so that each search finds its neighbours in the cache."""
        if len(rows) == len(self.oxygens) and np.array_equal(rows, self.checked_rows()):
            return self.oxygen_grid.order
        return np.argsort(self.oxygen_grid.slots[rows], kind="stable").astype(np.intc)

    def nearest(self, rows: Indices, count: int) -> Neighbours:
        shape = (len(rows), checked("the number of neighbours", count, 1, MOST_NEIGHBOURS))
        indices, vectors, distances = np.empty(shape, np.intc), np.empty((*shape, 3)), np.empty(shape)
        grid, visits = self.oxygen_grid, self.spatial_order(rows)
        map_slices(lambda part: grid.nearest(rows, visits[part], indices, vectors, distances), len(rows))
        return Neighbours(distances, self.frame.lattice.rotated_back(vectors), indices)

    def within(self, rows: Indices, radius: float) -> Pairs:
        reach = checked("the radius", radius, 0.0, LARGEST_RADIUS)
        self.looked(reach)
        offsets, indices, vectors = self.oxygen_grid.pairs(rows, reach, True)
        counts, distances = np.diff(offsets), np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        centres = np.repeat(np.arange(len(rows)), counts)
        return Pairs(counts, centres, indices, distances, self.frame.lattice.rotated_back(vectors))

    def donated_bonds(self, length: float, angle: float) -> tuple[Indices, Indices, Indices, Floats]:
        """Each bond's entry among the frame's hydrogens, its donor and acceptor, and the rotated vector."""
        hydrogens, rows = self.frame.hydrogens, self.checked_rows()
        if self.frame.water.beads:
            raise WaterprintError("this water is beads with no hydrogens, so it has no hydrogen bonds")
        grid, cosine = self.oxygen_grid, np.cos(np.radians(angle))
        parts = map_slices(
            lambda part: donated_bonds(grid, rows[part], hydrogens, length, cosine), len(rows), 2048
        )
        entries, acceptors, vectors = map(np.concatenate, zip(*parts, strict=True))
        return entries, np.repeat(rows, np.diff(hydrogens.start)).take(entries), acceptors, vectors

    def hydrogen_bonds(self, length: float, angle: float) -> HydrogenBonds:
        frame, (entries, donors, acceptors, vectors) = self.frame, self.donated_bonds(length, angle)
        jumps = self.oxygens.take(donors, axis=0) + vectors - self.oxygens.take(acceptors, axis=0)
        shifts = np.rint(frame.lattice.rotated_back(jumps) @ frame.duals.T).astype(np.intc)
        hydrogens, vectors = frame.hydrogens.atoms.take(entries), frame.lattice.rotated_back(vectors)
        return HydrogenBonds(donors, acceptors, hydrogens, vectors, shifts, len(self.oxygens))
