"""Tells the oxygens of a solute, a mineral or a surface from free ones, by what they are bonded to."""

import numpy as np
from numpy.typing import NDArray

from .._kernels.grid import Grid, nearest_within
from ..arrays import Flags, Floats, Indices, indices_of
from ..parallel.threads import map_slices
from .elements import Chemistry, Labels, labelled
from .lattice import Lattice

# Å. Longer than O–C, O–Si or a shared proton's bond, shorter than water's approach to any ion.
LONGEST_BOND = 1.75
USUAL_BOND = 1.15  # Å; most hydrogens find their atom this near
BOND_TOLERANCE = 0.45  # Å that a bond may exceed the sum of its atoms' covalent radii
HYDRATION_SHELL = 3.2  # Å


def nearest_atoms(grid: Grid, points: Floats, radius: float = LONGEST_BOND) -> tuple[Indices, Floats]:
    """For each point, the grid's nearest within `radius` (or -1), and the vector to it."""
    nearest, vectors = np.empty(len(points), np.intc), np.empty((len(points), 3))
    likely = min(USUAL_BOND, radius)
    map_slices(
        lambda part: nearest_within(grid, points[part], likely, radius, nearest[part], vectors[part]),
        len(points),
        smallest=4096,
    )
    return nearest, vectors


def pairs_within(grid: Grid, centres: Indices, radius: float) -> tuple[Indices, Indices, Floats]:
    """The centre, the neighbour and the distance of each pair."""
    offsets, neighbours, distances = grid.pairs(centres, radius)
    return np.repeat(centres, np.diff(offsets)), neighbours, distances


def bound_oxygens(
    elements: Labels, points: Floats, lattice: Lattice, grid: Grid, held: NDArray, bonds: Indices | None
) -> Flags:
    """Which heavy atoms are oxygens that belong to something other than water.

    The arguments list the heavy atoms alone. `held` counts each one's hydrogens, and `bonds` are the
    topology's between them. An oxygen with two hydrogens or more is bound only by a non-metal. One with
    fewer is also bound by a metal that is part of a solid or a complex.
    """
    is_oxygen = labelled(elements, "O")
    is_whole = is_oxygen & (held >= 2)
    bound = np.zeros(len(elements), bool)
    if is_whole.all() and (bonds is None or not len(bonds)):
        return bound
    chemistry = Chemistry.of(elements)

    # A whole water that touches another oxygen is a clash, not a peroxide.
    partners = ~is_oxygen & ~chemistry.is_metal
    if partners.any() and bonds is None:
        bound[is_whole] = nearest_atoms(lattice.grid(points[partners]), points[is_whole])[0] >= 0
    if bonds is not None:
        first, second = np.concatenate([bonds, bonds[:, ::-1]]).T
        only_coordinated = np.where(is_whole[first], chemistry.is_metal[second], chemistry.is_alkali[second])
        bound[first[~only_coordinated]] = True

    # Force fields such as ClayFF list only O–H bonds, so distances count here even with a topology.
    radius = chemistry.radius
    first, second, distance = pairs_within(
        grid,
        indices_of(is_oxygen & ~is_whole),
        radius[is_oxygen].max(initial=0) + radius.max() + BOND_TOLERANCE,
    )
    bonded = (distance < radius[first] + radius[second] + BOND_TOLERANCE) & ~is_whole[second]
    first, second, distance = first[bonded], second[bonded], distance[bonded]
    covalent = chemistry.is_non_metal[second] | (~chemistry.is_metal[second] & (distance < LONGEST_BOND))
    bound[first[covalent]] = True
    anchored = ~covalent & _is_undissolved(grid, np.unique(second[~covalent]), chemistry, is_whole)[second]
    # Where no oxygen has hydrogens, one that touches a single metal atom is a bead on a surface.
    fewest = 1 if held.any() else 2
    return is_oxygen & (bound | (np.bincount(first[anchored], minlength=len(bound)) >= fewest))


def _is_undissolved(grid: Grid, metals: Indices, chemistry: Chemistry, is_whole: Flags) -> Flags:
    """A dissolved ion is an alkali metal, or has more waters around it than other atoms bonded to it."""
    radius = chemistry.radius
    first, second, distance = pairs_within(
        grid, metals, max(2 * radius.max() + BOND_TOLERANCE, HYDRATION_SHELL)
    )
    waters = is_whole[second] & (distance < HYDRATION_SHELL)
    others = ~is_whole[second] & (distance < radius[first] + radius[second] + BOND_TOLERANCE)
    return (np.bincount(first, others.astype(int) - waters, len(radius)) >= 0) & ~chemistry.is_alkali
