"""The neighbour searches that one frame's descriptors share."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.grid import Grid
from ..arrays import Floats, Indices
from ..errors import WaterprintError
from ..system.frame import Frame


class Surroundings:
    """Each grid is built when first needed. Positions are in the lattice's turned frame."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.oxygens = self.positions_of(frame.water.oxygens)

    def positions_of(self, atoms: Indices) -> Floats:
        return self.frame.turned_positions.take(atoms, axis=0)

    @cached_property
    def oxygen_grid(self) -> Grid:
        return self.frame.lattice.grid(self.oxygens)

    @cached_property
    def species_grids(self) -> list[Grid]:
        """The water's hydrogens, if it has any, and its oxygens."""
        if self.frame.water.beads:
            return [self.oxygen_grid]
        return [self.frame.lattice.grid(self.positions_of(self.frame.hydrogens.atoms)), self.oxygen_grid]

    def checked_rows(self, *selections: ArrayLike | None) -> Indices:
        """The rows that remain after each selection in turn: indices, flags, or None for all."""
        rows = np.arange(len(self.oxygens), dtype=np.intc)
        for selection in selections:
            if selection is not None:
                try:
                    rows = np.atleast_1d(rows[np.asarray(selection)]) if np.size(selection) else rows[:0]
                except IndexError as error:
                    raise WaterprintError(f"rows must pick among the {len(rows)} waters: {error}") from None
        return rows.ravel()

    def spatial_order(self, rows: Indices) -> Indices:
        """The order in which to visit rows so that each search finds its neighbours in the cache."""
        if np.array_equal(rows, self.checked_rows()):
            return self.oxygen_grid.order
        return np.argsort(self.oxygen_grid.slots[rows], kind="stable").astype(np.intc)
