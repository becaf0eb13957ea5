"""Vietoris–Rips persistence diagrams of the water oxygens."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np

from waterprint.arrays import Floats, Indices
from waterprint.errors import WaterprintError
from waterprint.frame import as_frame
from waterprint.lattice import Lattice
from waterprint.threads import map_slices

from .homology import SHORTEST_BAR, clique_persistence

DEGREES = (0, 1, 2)
THRESHOLD = 8.0  # Å
LARGEST_THRESHOLD = 100.0  # Å
# The work for each water grows as the square of its neighbours. The liquid has this many within 19 Å.
MOST_NEIGHBOURS = 1000
MOST_EDGES = 200_000_000  # 5 million waters at the default threshold
VACUUM = 4.0  # Å; no layer this thick is empty in the liquid or in ice
OPEN_SPACE = Lattice(np.zeros((3, 3)), None)


@dataclass(frozen=True, eq=False)
class Diagrams:
    """A frame's diagrams in degrees 0, 1 and 2. Index or unpack it as three (k, 2) arrays.

    bars: birth and death in Å, in order of birth. A class that outlives the threshold dies at inf.
    copies: how many copies of the cell the bars describe; above 1 if the cell had to be replicated.
    periodic_axes: how many axes were periodic.
    """

    bars: tuple[Floats, ...]
    copies: int = 1
    periodic_axes: int = 0

    def __getitem__(self, degree: int) -> Floats:
        return self.bars[degree]

    def __iter__(self) -> Iterator[Floats]:
        return iter(self.bars)

    def __len__(self) -> int:
        return len(self.bars)

    @property
    def infinite(self) -> tuple[int, ...]:
        """The number of classes in each degree that never die."""
        return tuple(int(np.isinf(bars[:, 1]).sum()) for bars in self.bars)

    @property
    def cut_off(self) -> tuple[int, ...]:
        """The infinite classes that one body of water, wrapped around the periodic axes, does not explain.

        A body that wraps around r axes keeps C(r, degree) classes: (1, 3, 3) in bulk and (1, 2, 1) as a slab.
        """
        infinite = self.infinite
        for wrapped in range(self.periodic_axes, -1, -1):
            excess = tuple(infinite[degree] - comb(wrapped, degree) for degree in DEGREES)
            if min(excess) >= 0:
                return excess
        return infinite


def diagrams(frame: Any, threshold: float = THRESHOLD, periodic: bool = True) -> Diagrams:
    """The Vietoris–Rips persistence diagrams of the water oxygens, over Z/2, in degrees 0 to 2.

    frame: a Frame, an ASE Atoms or an MDAnalysis AtomGroup.
    threshold: the longest edge, in Å.
    periodic: False takes the oxygens of one cell, with a slab or droplet whole, and ignores their images.

    A periodic axis no wider than three thresholds is replicated until it is wider. The result is then the
    exact diagram of that supercell, in which each local feature appears `copies` times.
    """
    frame, rows = as_frame(frame)
    oxygens = frame.water.oxygens if rows is None else frame.water.oxygens[rows]
    if periodic:
        return point_diagrams(frame.turned_positions[oxygens], frame.lattice, threshold)
    return point_diagrams(
        _in_one_cell(frame.positions[oxygens], frame.cell[frame.pbc]), OPEN_SPACE, threshold
    )


def point_diagrams(points: Floats, lattice: Lattice, threshold: float) -> Diagrams:
    """The diagrams of any points, given in the lattice's turned frame."""
    check_threshold(threshold)
    widths = np.diagonal(lattice.vectors)
    # In a narrower cell, three edges could close a triangle around the torus.
    repeats = [int(3 * (threshold + SHORTEST_BAR) / width) + 1 if width else 1 for width in widths]
    copies = int(np.prod(repeats))
    _check_work(points, lattice, threshold, copies)
    shifts = np.indices(repeats).reshape(3, -1).T @ lattice.vectors
    points = (shifts[:, None] + points).reshape(-1, 3)
    supercell = Lattice(lattice.vectors * np.array(repeats)[:, None], None)
    bars = clique_persistence(len(points), *_edges(points, supercell, threshold))
    return Diagrams(bars, copies, int(np.count_nonzero(widths)))


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= LARGEST_THRESHOLD:
        raise WaterprintError(
            f"the threshold must lie between 0 and {LARGEST_THRESHOLD:g} Å, not {threshold}. "
            f"In liquid water and ice, every feature has died by {THRESHOLD:g} Å"
        )


def _in_one_cell(points: Floats, periodic_vectors: Floats) -> Floats:
    """Cut each periodic axis where it is empty; failing that, wrap it if the points spread beyond a cell."""
    for vector, dual in zip(periodic_vectors, np.linalg.pinv(periodic_vectors).T, strict=True):
        fractions = points @ dual
        wrapped = np.sort(fractions % 1)
        gaps = np.diff(wrapped, append=wrapped[0] + 1)
        if gaps.max() > VACUUM * np.linalg.norm(dual):
            points = points - np.outer(np.floor(fractions - wrapped[gaps.argmax()] - gaps.max() / 2), vector)
        elif np.ptp(fractions) > 1:
            points = points - np.outer(np.floor(fractions), vector)
    return points


def _check_work(points: Floats, lattice: Lattice, threshold: float, copies: int) -> None:
    """Refuse, from a sample of the points, a complex that would take hours or exhaust the memory."""
    sample = np.arange(0, len(points), 1 + len(points) // 16, dtype=np.intc)
    neighbours = len(lattice.grid(points).pairs(sample, threshold)[1]) / max(len(sample), 1)
    edges = neighbours * len(points) * copies / 2
    if neighbours > MOST_NEIGHBOURS or edges > MOST_EDGES:
        raise WaterprintError(
            f"a threshold of {threshold:g} Å gives each water {neighbours:.0f} neighbours and the frame "
            f"{edges:.2g} edges; the limits are {MOST_NEIGHBOURS} and {MOST_EDGES:.0e}. Lower the threshold: "
            f"in liquid water and ice, every feature has died by {THRESHOLD:g} Å"
        )


def _edges(points: Floats, lattice: Lattice, threshold: float) -> tuple[Indices, Floats]:
    """Each pair up to the threshold, once, with the points renumbered so that near ones have near numbers."""
    grid = lattice.grid(points[lattice.grid(points).order])

    def edges_from(part: slice) -> tuple[Indices, Floats]:
        centres = np.arange(part.start, part.stop, dtype=np.intc)
        offsets, others, lengths = grid.pairs(centres, threshold + SHORTEST_BAR)
        centres = centres.repeat(np.diff(offsets))
        upward = np.flatnonzero(centres < others)
        return np.column_stack([centres[upward], others[upward]]), lengths[upward]

    ends, lengths = zip(*map_slices(edges_from, len(points)), strict=True)
    return np.concatenate(ends), np.concatenate(lengths)
