"""What a frame holds, in words."""

from itertools import compress

import numpy as np

from ..arrays import Flags, Floats
from .elements import OTHER, Labels
from .frame import Frame
from .water import Water

GRAMS_PER_CM3 = 18.015 / 0.602214  # for one H₂O in each Å³


def frame_summary(frame: Frame) -> str:
    """The water, the solutes, the cell and the density, as every run reports them at its start."""
    odd = 0 if frame.water.beads else int(np.count_nonzero(np.diff(frame.hydrogens.start) != 2))
    atoms = atom_summary(frame.water, frame.elements, frame.elements[frame.solutes], odd)
    return f"{atoms}; {cell_summary(frame.cell, frame.pbc, len(frame.water))}"


def atom_summary(water: Water, elements: Labels, solutes: Labels, odd: int = 0) -> str:
    """`odd` counts the waters that do not hold two hydrogens."""
    parts = [f"{len(water)} water {'beads' if water.beads else 'molecules'} among {len(elements)} atoms"]
    if odd:
        parts.append(f"{odd} of them do{'es' * (odd == 1)} not hold two hydrogens")
    counts = [
        f"{count} {'of unknown element' if symbol == OTHER else symbol}"
        for symbol, count in zip(*np.unique(solutes, return_counts=True), strict=True)
    ]
    parts.append(f"solute atoms: {', '.join(counts)}" if counts else "no solutes")
    if virtual := len(elements) - len(water.real_atoms):
        parts.append(f"{virtual} virtual sites, ignored")
    return "; ".join(parts)


def cell_summary(cell: Floats, pbc: Flags, waters: int) -> str:
    if not pbc.any():
        return "open on every side"
    lengths = np.linalg.norm(cell, axis=1)
    text = f"cell {' × '.join(f'{length:.2f}' for length in lengths)} Å"
    if not pbc.all():
        return f"{text}, periodic along {''.join(compress('xyz', pbc))}"
    directions = cell / lengths[:, None]
    angles = np.degrees(np.arccos(np.vecdot(directions[[1, 0, 0]], directions[[2, 2, 1]])))
    if np.abs(angles - 90).max() > 0.05:
        text += f" at {', '.join(f'{angle:.1f}°' for angle in angles)}"
    return f"{text}; {GRAMS_PER_CM3 * waters / abs(np.linalg.det(cell)):.3g} g/cm³ of water"
