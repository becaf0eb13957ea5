from ..arrays import Floats, Indices
from .accumulator import Accumulator
from .grid import Grid

def coordination_with_gradient(
    grid: Grid, centres: Indices, radius: float, halved: bool, out: Floats, accumulator: Accumulator
) -> None: ...
