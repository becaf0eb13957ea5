from ..arrays import Floats, Indices
from ..descriptors.settings import Settings
from ..system.water import Hydrogens
from .grid import Grid

def describe_shells(
    grid: Grid,
    centres: Indices,
    values: dict[str, Floats],
    gradients: dict[str, Floats],
    settings: Settings,
    hydrogens: Hydrogens | None,
) -> None: ...
