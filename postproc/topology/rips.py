"""Vietoris–Rips persistence diagrams of the water oxygens."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np

from waterprint.api.describing import as_frame
from waterprint.arrays import Floats, Indices
from waterprint.bounds import checked
from waterprint.errors import WaterprintError
from waterprint.parallel.threads import map_slices

from .cloud import Cloud
from .homology import SHORTEST_BAR, clique_persistence

DEGREES = (0, 1, 2)
THRESHOLD = 8.0  # Å
THRESHOLDS = (0.01, 100.0)  # Å
# The work for each water grows as the square of its neighbours. The liquid has this many within 19 Å.
MOST_NEIGHBOURS = 1000
MOST_EDGES = 100_000_000  # nearly three million waters at the default threshold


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
    """Compute the Vietoris–Rips persistence diagrams of the water oxygens, over Z/2, in degrees 0 to 2.

    A periodic axis no wider than three thresholds is replicated until it is wider. The result is then the
    exact diagram of that supercell, in which each local feature appears `copies` times. A warning tells
    of loops or voids that the threshold cuts off.

    Parameters
    ----------
    frame : Frame, ase.Atoms or MDAnalysis.AtomGroup
    threshold : float
        The longest edge, in Å.
    periodic : bool
        False takes the oxygens of one cell, with a slab or droplet whole, and ignores their images.

    Returns
    -------
    Diagrams
        For each degree, a (bars, 2) array of births and deaths in Å.

    Examples
    --------
    >>> components, loops, voids = diagrams(frame)
    """
    found = cloud_diagrams(Cloud.of(*as_frame(frame), periodic), threshold)
    _, loops, voids = found.cut_off
    if loops or voids:
        warnings.warn(
            f"{loops} loops and {voids} voids outlive the threshold of {threshold:g} Å, so they die at inf "
            "and stay out of images: raise it to include them",
            stacklevel=2,
        )
    return found


def cloud_diagrams(cloud: Cloud, threshold: float) -> Diagrams:
    checked("threshold", threshold, *THRESHOLDS)
    widths = np.diagonal(cloud.lattice.vectors)
    # In a narrower cell, three edges could close a triangle around the torus.
    repeats = [int(3 * (threshold + SHORTEST_BAR) / width) + 1 if width else 1 for width in widths]
    copies = int(np.prod(repeats))
    _check_work(cloud, threshold, copies)
    cloud = cloud.replicated(repeats)
    bars = clique_persistence(len(cloud.points), *_edges(cloud, threshold))
    return Diagrams(bars, copies, int(np.count_nonzero(widths)))


def _check_work(cloud: Cloud, threshold: float, copies: int) -> None:
    """Refuse, from a sample of the points, a complex that would take hours or exhaust the memory."""
    count = len(cloud.points)
    sample = np.arange(0, count, 1 + count // 16, dtype=np.intc)
    neighbours = len(cloud.lattice.grid(cloud.points).pairs(sample, threshold)[1]) / max(len(sample), 1)
    edges = neighbours * count * copies / 2
    if neighbours > MOST_NEIGHBOURS or edges > MOST_EDGES:
        raise WaterprintError(
            f"a threshold of {threshold:g} Å gives each water {neighbours:.0f} neighbours and the frame "
            f"{edges:.2g} edges; the limits are {MOST_NEIGHBOURS} and {MOST_EDGES:.0e}. Lower the threshold: "
            f"in liquid water and ice, every feature has died by {THRESHOLD:g} Å"
        )


def _edges(cloud: Cloud, threshold: float) -> tuple[Indices, Floats]:
    """Each pair up to the threshold, once, with the points renumbered so that near ones have near numbers."""
    points, lattice = cloud.points, cloud.lattice
    grid = lattice.grid(points[lattice.grid(points).order])

    def edges_from(part: slice) -> tuple[Indices, Floats]:
        centres = np.arange(part.start, part.stop, dtype=np.intc)
        offsets, others, lengths = grid.pairs(centres, threshold + SHORTEST_BAR)
        centres = centres.repeat(np.diff(offsets))
        upward = np.flatnonzero(centres < others)
        return np.column_stack([centres[upward], others[upward]]), lengths[upward]

    ends, lengths = zip(*map_slices(edges_from, len(points)), strict=True)
    return np.concatenate(ends), np.concatenate(lengths)
