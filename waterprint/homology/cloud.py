"""The points whose topology is measured, with the space that they lie in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Ids, Indices
from ..system.frame import Frame
from ..system.lattice import Lattice

VACUUM = 4.0  # Å; no layer this thick is empty in the liquid or in ice
OPEN_SPACE = Lattice(np.zeros((3, 3)), None)


@dataclass(frozen=True, eq=False)
class Cloud:
    """Oxygens in the rotated frame of a lattice, and their number in an Å³ (NaN with no volume to fill)."""

    points: Floats
    lattice: Lattice
    density: float
    source: Any = None  # what an analysis wants to keep with them

    @classmethod
    def of(cls, frame: Frame, rows: Indices | None = None, periodic: bool = True) -> "Cloud":
        oxygens = frame.water.oxygens if rows is None else frame.water.oxygens[rows]
        volume = np.diagonal(frame.lattice.vectors).prod()
        density = len(oxygens) / volume if volume else np.nan
        if periodic:
            return cls(frame.rotated_positions[oxygens], frame.lattice, density)
        return cls(in_one_cell(frame.positions[oxygens], frame.cell[frame.pbc]), OPEN_SPACE, density)

    def replicated(self, repeats: list[int]) -> "Cloud":
        vectors = self.lattice.vectors
        shifts = np.indices(repeats).reshape(3, -1).T @ vectors
        supercell = Lattice(vectors * np.array(repeats)[:, None], self.lattice.rotation)
        return Cloud((shifts[:, None] + self.points).reshape(-1, 3), supercell, self.density)


def images_between(
    points: Floats, lattice: Lattice, low: Floats, high: Floats, once: bool = False
) -> tuple[Floats, Ids, Ids]:
    """The images in a box along the periodic axes, with their points' rows and their shifts.

    With `once`, the box is as wide as the cell, and rounding neither loses a point nor doubles one.
    """
    rows, shifts = np.arange(len(points)), np.zeros((len(points), 3), np.int64)
    for axis in (2, 1, 0):  # a lattice vector moves no axis after its own
        if width := (vector := lattice.vectors[axis])[axis]:
            first = np.ceil((low[axis] - points[:, axis]) / width).astype(np.int64)
            counts = np.maximum(np.floor((high[axis] - points[:, axis]) / width) - first + 1, 0).astype(int)
            own = np.repeat(np.arange(len(points)), 1 if once else counts)
            turns = first[own] + np.arange(len(own)) - np.searchsorted(own, own)
            points, rows, shifts = points[own] + np.outer(turns, vector), rows[own], shifts[own]
            shifts[:, axis] = turns
    return points, rows, shifts


def in_one_cell(points: Floats, periodic_vectors: Floats) -> Floats:
    """Cut each periodic axis where it is empty; failing that, wrap it if the points spread beyond a cell."""
    if not len(points):
        return points
    for vector, dual in zip(periodic_vectors, np.linalg.pinv(periodic_vectors).T, strict=True):
        fractions = points @ dual
        wrapped = np.sort(fractions % 1)
        gaps = np.diff(wrapped, append=wrapped[0] + 1)
        if gaps.max() > VACUUM * np.linalg.norm(dual):
            points = points - np.outer(np.floor(fractions - wrapped[gaps.argmax()] - gaps.max() / 2), vector)
        elif np.ptp(fractions) > 1:
            points = points - np.outer(np.floor(fractions), vector)
    return points
