"""Descriptors of the room around a water, in which solutes count."""

from functools import cache
from typing import Any

import numpy as np

from ..._kernels.tree import Tree
from ..._kernels.voronoi import voronoi_volumes
from ...arrays import Floats, Indices
from ...parallel.threads import map_slices
from ..contract import descriptor
from ..environment import Environment, Values

# Å. Twice the farthest corner of most Voronoi cells in the liquid.
ATOM_REACH, BEAD_REACH = 5.6, 6.5


@descriptor(unit="Å⁻³", symbol="ρ_voro", reach=BEAD_REACH, needs_solutes=True, defaults={"rho_voro": 6})
def rho_voro(env: Environment) -> Values:
    """Voronoi density."""
    frame = env.frame
    waters, start = len(frame.water), frame.hydrogens.start
    points = env.around.positions_of(
        np.concatenate([frame.water.oxygens, frame.hydrogens.atoms, frame.solutes])
    )
    reach = BEAD_REACH if frame.water.beads else ATOM_REACH
    grid = frame.lattice.grid(points, spacing=0.66 * reach)
    make_tree = cache(lambda: Tree(points, frame.lattice.vectors))

    def fill(rows: Indices, values: Values, _: Any) -> None:
        sizes = 1 + start[rows + 1] - start[rows]
        firsts = np.cumsum(sizes) - sizes
        atoms = np.arange(sizes.sum()) + np.repeat(waters + start[rows] - firsts - 1, sizes)
        atoms[firsts] = rows
        volumes = np.empty(len(atoms))
        voronoi_volumes(grid, make_tree, atoms.astype(np.intc), reach, volumes)
        values["rho_voro"][:] = 1 / np.add.reduceat(volumes, firsts)
        env.around.overran(rows, np.maximum.reduceat(grid.overruns[atoms], firsts) + reach - BEAD_REACH)

    return env.in_threads(fill, smallest=32)


def _solute_distance_at(env: Environment, points: Floats) -> Floats:
    distances = np.full(len(points), np.nan)
    if len(solutes := env.frame.solutes):
        tree = Tree(env.around.positions_of(solutes), env.frame.lattice.vectors)
        map_slices(lambda part: tree.distances(points[part], distances[part]), len(points))
    return distances


@descriptor(unit="Å", is_place=True, needs_solutes=True, at_points=_solute_distance_at)
def solute_distance(env: Environment) -> Floats:
    """Distance to the nearest solute atom."""
    return _solute_distance_at(env, env.around.oxygens[env.rows])
