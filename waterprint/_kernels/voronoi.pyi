from collections.abc import Callable

from ..arrays import Floats, Indices
from .grid import Grid
from .tree import Tree

def voronoi_volumes(
    grid: Grid, make_tree: Callable[[], Tree], atoms: Indices, first_reach: float, out: Floats
) -> None: ...
