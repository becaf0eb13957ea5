"""The cages of clathrates and of ice, and what they hold."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._kernels.cages import DOUBLE_DIAMOND_CAGE, HEXAGONAL_CAGE, find_cages
from .._kernels.grid import group_by_owner
from ..arrays import Flags, Floats, Ids, Indices
from ..errors import WaterprintError
from ..parallel.threads import map_slices
from .bonding import nearest_atoms
from .network import TOO_DENSE, Groups, Rings

LARGEST_FACE = 6
BONDS_ACROSS_CAGE = 4 + LARGEST_FACE // 2  # across the largest, and on to any shortcut of a face there
ICE_KINDS = {"hexagonal": HEXAGONAL_CAGE, "double_diamond": DOUBLE_DIAMOND_CAGE}
# By Euler's formula, twice the squares and the pentagons make twelve.
FACES = [(squares, 12 - 2 * squares, hexagons) for squares in range(7) for hexagons in range(9)]
CLATHRATE_KINDS = {
    "".join(f"{size}{count}" for size, count in enumerate(faces, 4) if count): int(
        np.dot(faces, (10000, 100, 1))
    )
    for faces in FACES
}
KINDS = CLATHRATE_KINDS | ICE_KINDS
NAMES = {code: name for name, code in KINDS.items()}
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True, eq=False, repr=False)
class Cages(Groups):
    """A sequence of cages, each an array of water rows.

    Attributes
    ----------
    kinds : list of str
        "hexagonal", "double_diamond", or a clathrate cage's faces: "51262" is 5¹²6².
    counts : dict of int
        By kind.
    centres : (cages, 3) array
        In Å, inside the cell.
    guests : list of arrays
        The indices of the solute atoms in each cage.
    """

    codes: Ids

    @classmethod
    def of(cls, rings: Rings, of_ice: bool) -> "Cages":
        """From the rings of up to six waters."""
        owners = np.repeat(np.arange(len(rings), dtype=np.intc), rings.sizes)
        passes, first = group_by_owner(rings.rows, len(rings.network.points))
        parts = map_slices(
            lambda part: find_cages(
                rings.sites, rings.starts, owners, first, passes, part.start, part.stop, of_ice
            ),
            len(rings),
            1024,
        )
        if None in parts:
            raise WaterprintError(f"this network has too many rings to look for cages: {TOO_DENSE}")
        sites, kinds = map(np.concatenate, zip(*parts, strict=True))
        return cls(rings.network, sites, kinds[:, 1], kinds[:, 0])

    def __add__(self, other: "Cages") -> "Cages":
        joined = (
            np.append(getattr(self, name), getattr(other, name)) for name in ("sites", "sizes", "codes")
        )
        return Cages(self.network, *joined)

    @property
    def kinds(self) -> list[str]:
        return [NAMES[code] for code in self.codes.tolist()]

    @property
    def counts(self) -> dict[str, int]:
        return {NAMES[code]: int(count) for code, count in zip(*np.unique_counts(self.codes), strict=True)}

    @property
    def is_clathrate(self) -> Flags:
        return self.codes > max(ICE_KINDS.values())

    @property
    def centres(self) -> Floats:
        return self.network.around.frame.wrapped(self._spheres[0])

    @cached_property
    def guests(self) -> list[Indices]:
        """An atom is in the nearest clathrate cage, if it is nearer to the centre than the waters are."""
        frame, hosts = self.network.around.frame, np.flatnonzero(self.is_clathrate)
        solutes, homes = np.sort(frame.solutes), np.full(len(frame.solutes), -1, np.intc)
        if len(hosts) and len(solutes):
            centres, radii = (part[hosts] for part in self._spheres)
            grid = frame.lattice.grid(frame.lattice.rotated(centres))
            nearest, ways = nearest_atoms(grid, frame.rotated_positions[solutes], radii.max())
            is_inside = (nearest >= 0) & (np.linalg.norm(ways, axis=1) < radii[nearest])
            homes[is_inside] = hosts[nearest[is_inside]]
        entries, start = group_by_owner(homes, len(self))
        return np.split(solutes[entries], start[1:-1])[: len(self)]

    def formula(self, index: int) -> str:
        """Of the atoms in one cage, such as C4H8O. Empty for none."""
        counts = Counter(self.network.around.frame.elements[self.guests[index]].tolist())
        order = sorted(counts, key=lambda element: (element != "C", element != "H", element))
        return "".join(element + str(counts[element]) * (counts[element] > 1) for element in order)

    @cached_property
    def _spheres(self) -> tuple[Floats, Floats]:
        """Each cage's centre, and its waters' mean distance from that."""
        points, firsts = self.network.positions(self.sites), self.starts[:-1]
        centres = np.add.reduceat(points, firsts) / self.sizes[:, None]
        distances = np.linalg.norm(points - np.repeat(centres, self.sizes, axis=0), axis=1)
        return centres, np.add.reduceat(distances, firsts) / self.sizes


def cage_label(kind: str) -> str:
    """As a paper prints it: 5¹²6² for 51262."""
    if kind in ICE_KINDS:
        return kind.replace("_", " ")
    faces = FACES[list(CLATHRATE_KINDS).index(kind)]
    return "".join(
        f"{size}{str(count).translate(SUPERSCRIPTS)}" for size, count in enumerate(faces, 4) if count
    )
