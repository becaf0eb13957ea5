"""Counts a frame's pairs of atoms by their distance."""

from dataclasses import dataclass

import numpy as np

from waterprint._kernels.grid import Grid
from waterprint._kernels.pair_counts import pair_counts
from waterprint.arrays import Floats, Indices
from waterprint.parallel.threads import map_slices
from waterprint.system.frame import Frame

LIQUID_DENSITY = 0.03343  # Å⁻³, which is 1 g/cm³
NO_MOLECULE = -1


@dataclass(frozen=True, eq=False)
class Sites:
    """Atoms of one kind, each with its water's row and the vector to it from that water's oxygen."""

    points: Floats
    labels: Indices
    offsets: Floats

    def __getitem__(self, picked: np.ndarray | slice) -> "Sites":
        return Sites(self.points[picked], self.labels[picked], self.offsets[picked])

    def __len__(self) -> int:
        return len(self.labels)

    def grid(self, frame: Frame, r_max: float) -> Grid:
        return frame.lattice.grid(self.points, spacing=max(r_max / 2, 2.5))

    def pairs_with(
        self, partners: "Sites", grid: Grid, width: float, bins: int, reach: float = 0.1
    ) -> Floats:
        """The counts in each bin. Pairs of one molecule, which lie within `reach`, are left out."""

        def share(part: slice) -> np.ndarray:
            own = self[part]
            sites = own.points, own.labels, own.offsets
            return pair_counts(grid, partners.labels, partners.offsets, *sites, width, bins, reach)

        return np.sum(map_slices(share, len(self)), axis=0)


@dataclass(frozen=True, eq=False)
class PairCounts:
    counts: Floats
    centres: int
    density: float  # Å⁻³ of the partners' kind


def count_pairs(
    frame: Frame, rows: Indices, width: float, bins: int, oxygens_only: bool
) -> dict[str, PairCounts]:
    """By names such as OH and Na_O. The waters in `rows` are the centres, or the partners of a solute."""
    water, points = frame.water, frame.rotated_positions
    labels = np.arange(len(water), dtype=np.intc)
    kinds = {"O": Sites(points.take(water.oxygens, axis=0), labels, np.zeros((len(water), 3)))}
    reach = 0.1
    if not (water.beads or oxygens_only):
        hydrogens = frame.hydrogens
        owners = np.repeat(labels, np.diff(hydrogens.start))
        kinds["H"] = Sites(points.take(hydrogens.atoms, axis=0), owners, hydrogens.vectors)
        reach += 2 * np.sqrt(np.vecdot(hydrogens.vectors, hydrogens.vectors).max(initial=0))
    is_selected = np.zeros(len(water), bool)
    is_selected[rows] = True
    volume = np.diagonal(frame.lattice.vectors).prod() or len(water) / LIQUID_DENSITY
    grids = {kind: sites.grid(frame, width * bins) for kind, sites in kinds.items()}

    def counted(centres: Sites, kind: str, partners: Sites, grid: Grid) -> PairCounts:
        counts = centres.pairs_with(partners, grid, width, bins, reach)
        return PairCounts(counts, len(centres), len(kinds[kind]) / (volume or 1))

    found = {}
    for first, second in (("O", "O"), ("O", "H"), ("H", "H"))[: 1 if len(kinds) == 1 else 3]:
        order = grids[first].order
        centres = kinds[first][order[is_selected[kinds[first].labels[order]]]]
        found[first + second] = counted(centres, second, kinds[second], grids[second])
    if oxygens_only or not len(solutes := water.other_heavy):
        return found
    for kind, sites in kinds.items():
        partners = sites[is_selected[sites.labels]]
        grid = partners.grid(frame, width * bins)
        for element in np.unique(frame.elements[solutes]).tolist():
            own = points[solutes[frame.elements[solutes] == element]]
            centres = Sites(own, np.full(len(own), NO_MOLECULE, np.intc), np.zeros_like(own))
            found[f"{element}_{kind}"] = counted(centres, kind, partners, grid)
    return found
