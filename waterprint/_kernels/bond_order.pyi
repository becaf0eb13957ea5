from ..arrays import Floats, Indices
from .grid import Grid

def bond_moments(
    grid: Grid,
    centres: Indices,
    degrees: tuple[int, ...],
    cutoff: float,
    moments: Floats,
    neighbours: Indices,
) -> None: ...
