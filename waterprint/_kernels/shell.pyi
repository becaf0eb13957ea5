from typing import Any

from ..arrays import Floats, Indices
from .accumulator import Accumulator
from .grid import Grid

def describe_shells(
    grid: Grid,
    centres: Indices,
    values: dict[str, Floats],
    gradients: dict[str, Accumulator],
    settings: Any,
    hydrogens: Any,
) -> None: ...
