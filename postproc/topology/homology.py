"""Persistent homology, over Z/2 and in degrees 0 to 2, of the cliques of a graph with edge lengths."""

from collections.abc import Callable, Sequence

import numpy as np

from waterprint._kernels.reduction import merging_edges, pair_cells
from waterprint._kernels.rips import Filtration
from waterprint.arrays import Flags, Floats, Indices
from waterprint.parallel.threads import map_slices

# Å. A shorter bar is the rounding noise of two distances that tie, as they do in a crystal or a replica.
SHORTEST_BAR = 1e-9


def clique_persistence(vertices: int, ends: Indices, lengths: Floats) -> tuple[Floats, Floats, Floats]:
    """Births and deaths in each degree. `ends` holds each edge's two vertices, and lists no edge twice."""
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

    encloses = np.ones(len(triangles), bool)
    encloses[loop_killers[loop_killers >= 0]] = False
    faces, cofaces, _ = _boundaries(filtration.tetrahedron_boundaries, tetrahedra)
    void_killers = pair_cells(
        triangle_places[_places_among(triangle_rows, len(strays))[faces]], cofaces, encloses
    )

    edge_lengths, triangle_lengths, tetrahedron_lengths = (
        lengths[order[np.sort(last_edges)]] for last_edges in (edges, triangles[:, 0], tetrahedra[:, 0])
    )
    component_deaths = np.full(vertices, np.inf)
    component_deaths[: merges.sum()] = edge_lengths[merges]
    return (
        _bars(np.zeros(vertices), component_deaths, np.ones(vertices, bool)),
        _bars(edge_lengths, np.append(triangle_lengths, np.inf)[loop_killers], ~merges),
        _bars(triangle_lengths, np.append(tetrahedron_lengths, np.inf)[void_killers], encloses),
    )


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


def _bars(births: Floats, deaths: Floats, creates: Flags) -> Floats:
    return np.column_stack([births, deaths])[creates & (deaths - births > SHORTEST_BAR)]
