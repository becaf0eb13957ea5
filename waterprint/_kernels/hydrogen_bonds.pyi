from typing import Any

from ..arrays import Floats, Indices
from .grid import Grid

def donated_bonds(
    grid: Grid, donors: Indices, hydrogens: Any, length: float, cosine: float
) -> tuple[Indices, Indices, Floats]: ...
