from ..arrays import Floats, Indices
from .grid import Grid

def smooth_order(
    grid: Grid,
    centres: Indices,
    sixfold: bool,
    wanted: int,
    fade: float,
    out: Floats,
    gradient: Floats | None,
) -> None: ...
