from typing import Any

from ..arrays import Floats, Indices
from .accumulator import Accumulator
from .grid import Grid

WIDE: bool

class Expansion:
    def __init__(self, basis: Any, grids: list[Grid]) -> None: ...
    def spectra(self, centres: Floats, out: Floats) -> None: ...
    def distances(
        self,
        oxygens: Floats,
        centres: Indices,
        reference: Floats,
        out: Floats,
        accumulator: Accumulator | None,
    ) -> None: ...
    def pull_back(
        self, oxygens: Floats, centres: Indices, adjoints: Floats, accumulator: Accumulator
    ) -> None: ...
