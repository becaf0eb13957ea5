"""What either complex gives: its cells in their order of entry, and which kill which classes."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Indices


@dataclass(frozen=True, eq=False)
class Cells:
    """The edges, triangles or tetrahedra that can matter: each one's value in Å, and its points."""

    values: Floats
    points: Indices


@dataclass(frozen=True, eq=False)
class Bars:
    """Those of one degree: birth and death in Å, and the points of the cell at each, or -1."""

    lengths: Floats
    at_birth: Indices
    at_death: Indices

    @classmethod
    def of(cls, cells: Cells, cofaces: Cells, killers: Indices, creates: Flags, shortest: float) -> "Bars":
        deaths = np.append(cofaces.values, np.inf)[killers]
        kept = np.flatnonzero(creates & (deaths - cells.values > shortest))
        killing = np.vstack([cofaces.points, np.full((1, cofaces.points.shape[1]), -1, np.intc)])
        return cls(
            np.column_stack([cells.values[kept], deaths[kept]]), cells.points[kept], killing[killers[kept]]
        )


def all_bars(
    vertices: int,
    cells: tuple[Cells, Cells, Cells],
    merges: Flags,
    killers: tuple[Indices, Indices],
    shortest: float,
) -> tuple[Bars, Bars, Bars]:
    """`killers` has the triangle for each edge, and the tetrahedron for each triangle, or -1."""
    edges, triangles, tetrahedra = cells
    # All points are born at once, so none of them is a component's own.
    points = Cells(np.zeros(vertices), np.full((vertices, 1), -1, np.intc))
    merging = np.pad(np.flatnonzero(merges), (0, vertices - merges.sum()), constant_values=-1).astype(np.intc)
    return (
        Bars.of(points, edges, merging, np.ones(vertices, bool), shortest),
        Bars.of(edges, triangles, killers[0], ~merges, shortest),
        Bars.of(triangles, tetrahedra, killers[1], enclosing(len(triangles.values), killers[0]), shortest),
    )


def enclosing(triangles: int, loop_killers: Indices) -> Flags:
    """The triangles that kill no loop, and so close a void."""
    return np.bincount(loop_killers[loop_killers >= 0], minlength=triangles) == 0
