"""Loads the structure that a setting such as ice_structure names."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from ..errors import WaterprintError
from ..system.elements import BEAD
from ..system.frame import Frame


def load_structure(path: str) -> Frame:
    """The water alone, of a file's first frame."""
    if not Path(path).exists():
        raise WaterprintError(f"there is no structure {path}")
    status = Path(path).stat()
    return _load(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=8)
def _load(path: str, *_: int) -> Frame:
    from .options import Reading
    from .trajectory import Trajectory

    frame = Trajectory(path, Reading(stop=1)).first
    atoms = np.sort(np.concatenate([frame.water.oxygens, frame.hydrogens.atoms]))
    elements = np.full(len(atoms), BEAD) if frame.water.beads else frame.elements[atoms]
    return Frame(frame.positions[atoms], frame.cell, elements, frame.pbc)
