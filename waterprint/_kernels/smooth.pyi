from enum import IntEnum

from ..arrays import Floats, Indices
from .accumulator import Accumulator
from .grid import Grid

class Stage(IntEnum):
    TETRAHEDRAL = 0
    SIXFOLD = 1
    MOMENTS = 2
    AVERAGED = 3
    BACKWARD = 4

def smooth_order(
    stage: Stage,
    grid: Grid,
    centres: Indices,
    wanted: int,
    fade: float,
    out: Floats,
    accumulator: Accumulator | None,
    moments: Floats | None = None,
    moment_adjoints: Accumulator | None = None,
) -> None: ...
