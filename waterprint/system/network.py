"""The network of bonds between a frame's waters, and its rings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._kernels.links import far_sites, link, nearest_at_depth, site_positions
from .._kernels.rings import LARGEST_RING, find_rings
from ..arrays import Floats, Ids, Indices
from ..bounds import checked
from ..errors import WaterprintError
from ..parallel.threads import map_slices
from .neighbours import Surroundings

USUAL_LARGEST = 8
MOST_BONDS = 32  # of a water, on average; ice VII has 14 neighbours within 3.5 Å
TOO_DENSE = "check hb_length and hb_angle or, for beads, ice_cutoff"


@dataclass(frozen=True, eq=False)
class Network:
    """Bonds without their directions, over all periodic images. cython_ext/links.pxd explains sites."""

    around: Surroundings
    start: Indices
    steps: Ids
    points: Floats

    @classmethod
    def of(cls, around: Surroundings, length: float, angle: float, bead_cutoff: float) -> "Network":
        grid = around.oxygen_grid
        if around.frame.water.beads:
            offsets, second, vectors = grid.pairs(grid.order, bead_cutoff, True)
            first = np.repeat(grid.order, np.diff(offsets))
        else:
            _, first, second, vectors = around.donated_bonds(length, angle)
        if len(first) > MOST_BONDS * max(len(grid), 1):
            raise WaterprintError(f"a water has {len(first) // len(grid)} bonds on average: {TOO_DENSE}")
        return cls(around, *link(grid, first, second, vectors))

    def positions(self, sites: Ids) -> Floats:
        """In the frame's own axes, near the cell."""
        lattice = self.around.frame.lattice
        return lattice.rotated_back(site_positions(sites, self.points, lattice.vectors))

    def bonds_of(self, rows: Indices) -> tuple[Indices, Indices, Floats]:
        """For each bond of these waters: the water's place among them, its partner, and the vector."""
        sites, places = far_sites(self, rows), np.repeat(np.arange(len(rows)), np.diff(self.start)[rows])
        ends = site_positions(sites, self.points, self.around.frame.lattice.vectors)
        return (
            places.astype(np.intc),
            rows_of(sites),
            self.around.frame.lattice.rotated_back(ends - self.points.take(rows[places], axis=0)),
        )

    def nearest_at(self, rows: Indices, bonds: int) -> Floats:
        """The least distance from each water to one that is exactly so many bonds away."""
        out, lattice = np.empty(len(rows)), self.around.frame.lattice.vectors
        map_slices(lambda part: nearest_at_depth(self, lattice, rows[part], bonds, out[part]), len(rows))
        return out

    def rings(self, largest: int = USUAL_LARGEST) -> "Rings":
        checked("the largest ring's size", largest, 3, LARGEST_RING)
        roots = self.around.oxygen_grid.order
        parts = map_slices(lambda part: find_rings(self, roots[part], largest), len(roots), 1024)
        if None in parts:
            raise WaterprintError(
                f"this network has too many paths for rings of up to {largest}: ask for smaller rings, or "
                f"{TOO_DENSE}"
            )
        return Rings(self, *map(np.concatenate, zip(*parts, strict=True)))

    def to_scipy(self) -> Any:
        """A symmetric sparse array over the waters' rows. A pair that is bonded through two images has 2."""
        from scipy.sparse import coo_array

        first, second, _ = self.bonds_of(self.around.checked_rows())
        return coo_array((np.ones(len(first), int), (first, second)), (len(self.points),) * 2).tocsr()

    def to_networkx(self) -> Any:
        """An undirected graph with a node for each water's row."""
        import networkx

        return networkx.from_scipy_sparse_array(self.to_scipy())


@dataclass(frozen=True, eq=False, repr=False)
class Groups(Sequence):
    """Rings or cages. Each is an array of water rows, in which a thin cell can repeat one."""

    network: Network
    sites: Ids
    sizes: Ids

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        return self.rows[self.starts[:-1][index] : self.starts[1:][index]]

    def __repr__(self) -> str:
        return f"<{len(self)} {type(self).__name__.lower()} among {len(self.network.points)} waters>"

    @cached_property
    def rows(self) -> Indices:
        """Those of all the groups, one after another."""
        return rows_of(self.sites)

    @cached_property
    def starts(self) -> Ids:
        return np.append(0, np.cumsum(self.sizes))

    def positions(self, index: int) -> Floats:
        """One group's oxygens, in one piece across the cell's boundaries, in Å."""
        return self.network.positions(self.sites[self.starts[:-1][index] : self.starts[1:][index]])

    def per_water(self, weights: Any) -> Floats:
        """For each water, the sum over its groups of a number or flag that each group has."""
        return np.bincount(self.rows, np.repeat(weights, self.sizes), len(self.network.points)).astype(float)

    def shares(self, rows: Indices) -> Floats:
        """The part of each group that these waters make up."""
        flags = np.zeros(len(self.network.points))
        flags[rows] = 1
        return np.diff(np.append(0, np.cumsum(flags[self.rows]))[self.starts]) / self.sizes


class Rings(Groups):
    """A sequence of rings, each an array of water rows in order.

    Attributes
    ----------
    sizes : (rings,) array
    network : Network
        With `to_scipy()` and `to_networkx()`.
    """


def rows_of(sites: Ids) -> Indices:
    return (sites >> 32).astype(np.intc)
