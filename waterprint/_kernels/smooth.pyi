from enum import IntEnum

from ..arrays import Floats, Indices
from .grid import Grid

class Stage(IntEnum):
    TETRAHEDRAL = 0
    SIXFOLD = 1
    MOMENTS = 2
    AVERAGED = 3
    PULLED = 4

def smooth_order(
    stage: Stage,
    grid: Grid,
    centres: Indices,
    wanted: int,
    fade: float,
    out: Floats,
    gradient: Floats | None,
    moments: Floats | None = None,
    moment_pulls: Floats | None = None,
) -> None: ...
