"""Persistent homology of the alpha complex, in any cell.

GUDHI triangulates the cell with a margin of images. Each simplex is then kept once: the copy whose first
vertex is no image. Values are diameters, so that they compare with the Rips complex's lengths.
"""

import numpy as np

from .._kernels.reduction import merging_edges, pair_cells
from ..arrays import Floats, Ids, Indices
from .cloud import Cloud, images_between
from .pairing import Bars, Cells, all_bars, enclosing

# Å. Each point and its images move alike, so a perfect lattice is cut into the same simplices throughout.
JITTER = 1e-7
SHORTEST_BAR = 20 * JITTER


def alpha_bars(cloud: Cloud, threshold: float) -> tuple[Bars, Bars, Bars]:
    """Each periodic axis must be wider than two thresholds, so that its points alone name a simplex."""
    count, widths = len(cloud.points), cloud.lattice.vectors.diagonal()
    shaken = cloud.points + np.random.default_rng(0).uniform(-JITTER, JITTER, (count, 3))
    inside = images_between(shaken, cloud.lattice, np.zeros(3), widths, once=True)[0]
    points, rows, shifts = images_between(inside, cloud.lattice, np.full(3, -threshold), widths + threshold)
    order = np.argsort(rows, kind="stable")  # a simplex and its translates then list their vertices alike
    found = _simplices(points[order], np.abs(shifts[order]).sum(axis=1) == 0, threshold)
    edges, triangles, tetrahedra = (
        Cells(own.values, rows[order][own.points].astype(np.intc)) for own in found
    )

    def edge_keys(cells: Cells, one: int, other: int) -> Ids:
        return cells.points[:, one].astype(np.int64) * count + cells.points[:, other]

    def triangle_keys(cells: Cells, first: int, second: int, third: int) -> Ids:
        return edge_places(edge_keys(cells, first, second)) * count + cells.points[:, third]

    edges = _entering(edges, np.empty((0, len(edges.values)), np.int64), edges)[0]
    edge_places = _Places(edge_keys(edges, 0, 1))
    sides = np.array([edge_places(edge_keys(triangles, *ends)) for ends in ((0, 1), (0, 2), (1, 2))])
    triangles, side_list, side_owners = _entering(triangles, sides, edges)
    triangle_places = _Places(triangle_keys(triangles, 0, 1, 2))
    corners = (0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3)
    faces = np.array([triangle_places(triangle_keys(tetrahedra, *own)) for own in corners])
    tetrahedra, face_list, face_owners = _entering(tetrahedra, faces, triangles)

    merges = merging_edges(count, edges.points)
    loops = pair_cells(side_list, side_owners, ~merges)
    voids = pair_cells(face_list, face_owners, enclosing(len(triangles.values), loops))
    return all_bars(count, (edges, triangles, tetrahedra), merges, (loops, voids), SHORTEST_BAR)


def _simplices(points: Floats, is_inside: np.ndarray, threshold: float) -> list[Cells]:
    """The edges, triangles and tetrahedra up to the threshold whose first vertex is inside."""
    from gudhi import AlphaComplex

    vertices: list[list[int]] = [[] for _ in range(5)]
    squares: list[list[float]] = [[] for _ in range(5)]
    if len(points):
        tree, flags = AlphaComplex(points=points).create_simplex_tree(threshold**2 / 4), is_inside.tolist()
        for simplex, square in tree.get_simplices():
            if flags[simplex[0]]:
                vertices[len(simplex)] += simplex
                squares[len(simplex)].append(square)
    return [
        Cells(2 * np.sqrt(squares[size]), np.array(vertices[size], np.intc).reshape(-1, size))
        for size in (2, 3, 4)
    ]


def _entering(cells: Cells, faces: Ids, lower: Cells) -> tuple[Cells, Indices, Indices]:
    """The cells in their order of entry, and the faces and cells of their boundary matrix's entries.

    Translates differ by rounding, which must not let a cell enter before its faces, or without them.
    """
    whole = np.flatnonzero((faces >= 0).all(axis=0))
    values = np.vstack([cells.values[whole], lower.values[faces[:, whole]]]).max(axis=0)
    order = np.argsort(values)
    listed = faces[:, whole[order]].T.ravel().astype(np.intc)
    return (
        Cells(values[order], cells.points[whole[order]]),
        listed,
        np.arange(len(order), dtype=np.intc).repeat(len(faces)),
    )


class _Places:
    """Looks keys up among some distinct ones, and gives -1 for any other."""

    def __init__(self, keys: Ids) -> None:
        self.order = np.append(np.argsort(keys), -1)
        self.keys = np.append(keys[self.order[:-1]], np.iinfo(np.int64).max)

    def __call__(self, keys: Ids) -> Ids:
        places = np.searchsorted(self.keys, keys)
        return np.where(self.keys[places] == keys, self.order[places], -1)
