from ..arrays import Floats, Indices
from .grid import Grid

def coordination_with_slopes(
    grid: Grid, centres: Indices, radius: float, halved: bool, out: Floats, gradient: Floats
) -> None: ...
