"""Persistent homology of the Vietoris–Rips complex, over Z/2 and in degrees 0 to 2."""

from collections.abc import Callable, Sequence

import numpy as np

from .._kernels.reduction import merging_edges, pair_cells
from .._kernels.rips import Filtration
from ..arrays import Floats, Indices
from ..parallel.threads import map_slices
from .cloud import Cloud
from .pairing import Bars, Cells, all_bars, enclosing

# Å. A shorter bar is the rounding noise of two distances that tie, as they do in a crystal or a replica.
SHORTEST_BAR = 1e-9


def rips_bars(cloud: Cloud, threshold: float) -> tuple[Bars, Bars, Bars]:
    """Each periodic axis must be wider than three thresholds."""
    # The points are renumbered so that near ones have near numbers.
    vertices, rows = len(cloud.points), cloud.lattice.grid(cloud.points).order
    grid = cloud.lattice.grid(cloud.points[rows])

    def edges_from(part: slice) -> tuple[Indices, Floats]:
        centres = np.arange(part.start, part.stop, dtype=np.intc)
        offsets, others, lengths = grid.pairs(centres, threshold + SHORTEST_BAR)
        centres = centres.repeat(np.diff(offsets))
        upward = np.flatnonzero(centres < others)
        return np.column_stack([centres[upward], others[upward]]), lengths[upward]

    ends, lengths = map(np.concatenate, zip(*map_slices(edges_from, vertices), strict=True))
    order = np.argsort(lengths)
    ends = ends.take(order, axis=0)
    filtration = Filtration(vertices, ends)
    edges, strays, tetrahedra = _joined(
        map_slices(lambda part: filtration.match(part.start, part.stop), vertices)
    )
    filtration.keep_strays(strays)
    edges.sort()
    triangle_rows = np.flatnonzero(strays[:, 2] < 0)
    triangles = strays[triangle_rows]

    merges = merging_edges(vertices, ends[edges])
    faces, cofaces, triangle_places = _boundaries(filtration.triangle_boundaries, triangles)
    loop_killers = pair_cells(_places_among(edges, len(ends))[faces], cofaces, ~merges)

    encloses = enclosing(len(triangles), loop_killers)
    faces, cofaces, _ = _boundaries(filtration.tetrahedron_boundaries, tetrahedra)
    void_killers = pair_cells(
        triangle_places[_places_among(triangle_rows, len(strays))[faces]], cofaces, encloses
    )

    def cells(listed: Indices) -> Cells:
        """From rows of a last edge and further vertices."""
        listed = listed[np.argsort(listed[:, 0])]
        return Cells(lengths[order[listed[:, 0]]], rows[np.hstack([ends[listed[:, 0]], listed[:, 1:]])])

    critical = cells(edges[:, None]), cells(triangles[:, :2]), cells(tetrahedra)
    return all_bars(vertices, critical, merges, (loop_killers, void_killers), SHORTEST_BAR)


def _boundaries(
    boundaries_of: Callable[[Indices], tuple[Indices, Indices]], cells: Indices
) -> tuple[Indices, Indices, Indices]:
    """The faces and cells of a boundary matrix's entries, and each cell's place in the order of entry.

    Cells are visited as they were found, close together in space, which is kinder to the cache.
    """
    counts, faces = _joined(map_slices(lambda part: boundaries_of(cells[part]), len(cells)))
    places = _places_among(np.argsort(cells[:, 0]), len(cells))
    return faces, places.repeat(counts), places


def _places_among(chosen: np.ndarray, count: int) -> Indices:
    """A table over range(count) that gives each chosen number's place in `chosen`."""
    places = np.empty(count, np.intc)
    places[chosen] = np.arange(len(chosen))
    return places


def _joined(parts: Sequence[tuple[Indices, ...]]) -> list[Indices]:
    return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]
