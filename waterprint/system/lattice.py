"""A cell in the form that the neighbour search wants."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from .._kernels.grid import Grid
from ..arrays import Flags, Floats
from ..errors import WaterprintError

THINNEST_CELL = 1.5  # Å; below any bond between heavy atoms' images
LENGTH_UNITS = {"angstrom": 1.0, "nm": 10.0, "bohr": 0.529177210903}  # in Å


@dataclass(frozen=True)
class Lattice:
    """The same periodic lattice with short vectors, rotated so that they form a lower triangle.

    Periodic axes come first; an open axis has a row of zeros. `positions @ rotation` is in the rotated frame.
    """

    vectors: Floats
    rotation: Floats | None

    @classmethod
    def of(cls, cell: Floats, pbc: Flags) -> "Lattice":
        if all(pbc) and np.count_nonzero(cell) == 3 and min(cell.diagonal()) >= THINNEST_CELL:
            return cls(cell, None)
        periodic = cell[pbc]
        vectors, rotation = np.zeros((3, 3)), None
        if count := len(periodic):
            _require_width(np.linalg.svd(periodic, compute_uv=False).min(), 1e-6)
            rotation, triangle = np.linalg.qr(_shortened(periodic).T, mode="complete")
            signs = np.ones(3)
            signs[:count] = np.sign(np.diagonal(triangle))
            rotation = rotation * signs
            vectors[:count] = triangle.T * signs
            _require_width(np.diagonal(vectors)[:count].min(), THINNEST_CELL)
        return cls(vectors, rotation)

    def rotated(self, positions: Floats) -> Floats:
        return positions if self.rotation is None else positions @ self.rotation

    def rotated_back(self, vectors: Floats) -> Floats:
        return vectors if self.rotation is None else vectors @ self.rotation.T

    def grid(self, rotated_positions: Floats, spacing: float = 5.0) -> Grid:
        return Grid(rotated_positions, self.vectors, spacing)

    def shortest(self, rotated_vectors: Floats) -> Floats:
        """The shortest images of vectors, such as bonds, that have one within half the cell's width."""
        vectors = rotated_vectors.copy()
        for axis in (2, 1, 0):
            if width := self.vectors[axis, axis]:
                long = np.flatnonzero(np.abs(vectors[:, axis]) > width / 2)
                vectors[long] -= np.rint(vectors[long, axis] / width)[:, None] * self.vectors[axis]
        return vectors


def _shortened(vectors: Floats) -> Floats:
    """Subtract whole vectors from each other while that shortens one, which undoes a strong skew."""
    vectors = vectors.copy()
    changed = True
    while changed:
        changed = False
        for i, j in permutations(range(len(vectors)), 2):
            overlap = vectors[i] @ vectors[j] / (vectors[j] @ vectors[j])
            if abs(overlap) > 0.501:
                vectors[i] -= round(overlap) * vectors[j]
                changed = True
    return vectors


def _require_width(width: float, least: float) -> None:
    if width < least:
        raise WaterprintError(
            f"the cell is only {width:.3g} Å thick along a periodic axis: give its vectors in Å, "
            "or mark the axis as open"
        )
