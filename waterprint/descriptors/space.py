"""Descriptors of the room around a water, in which solutes count."""

from functools import cache

import numpy as np

from .._kernels.tree import Tree
from .._kernels.voronoi import voronoi_volumes
from ..arrays import Indices
from .request import Request, Values

LAYERS = ("vapour", "layer 1", "layer 2", "layer 3", "bulk")

# Å. Twice the farthest corner of most Voronoi cells in the liquid.
ATOM_REACH, BEAD_REACH = 5.0, 6.5


def voronoi_density(request: Request) -> Values:
    around, frame = request.around, request.around.frame
    waters, start = len(frame.water), frame.hydrogens.start
    points = around.positions_of(np.concatenate([frame.water.oxygens, frame.hydrogens.atoms, frame.solutes]))
    reach = BEAD_REACH if frame.water.beads else ATOM_REACH
    grid = frame.lattice.grid(points, spacing=0.66 * reach)
    make_tree = cache(lambda: Tree(points, frame.lattice.vectors))

    def fill(rows: Indices, values: Values, _: Values) -> None:
        sizes = 1 + start[rows + 1] - start[rows]
        firsts = np.cumsum(sizes) - sizes
        atoms = np.arange(sizes.sum()) + np.repeat(waters + start[rows] - firsts - 1, sizes)
        atoms[firsts] = rows
        volumes = np.empty(len(atoms))
        voronoi_volumes(grid, make_tree, atoms.astype(np.intc), reach, volumes)
        values["rho_voro"][:] = 1 / np.add.reduceat(volumes, firsts)

    return request.run(fill, smallest=32)


def solute_distance(request: Request) -> Values:
    around, frame = request.around, request.around.frame
    if not len(solutes := frame.solutes):
        return {"solute_distance": np.full(len(request.rows), np.nan)}
    tree = Tree(around.positions_of(solutes), frame.lattice.vectors)
    return request.run(
        lambda rows, values, _: tree.distances(around.oxygens[rows], values["solute_distance"])
    )


def depth_and_layer(request: Request) -> Values:
    from .surface import find_surface  # brings in much of SciPy

    around, settings = request.around, request.settings
    surface = find_surface(around.frame, settings.surface_width, settings.bulk_density)
    depth = surface.depth(around.oxygens[request.rows]) if surface else np.full(len(request.rows), np.nan)
    # NaN sorts last, so with no surface all is bulk.
    values = {"depth": depth, "layer": np.searchsorted(settings.layer_edges, depth, "right").astype(float)}
    return {name: values[name] for name in request.names}
