from ..arrays import Floats, Indices
from ..descriptors.radial_basis import RadialBasis
from .grid import Grid

RADIAL_PADDING: int

class Expansion:
    def __init__(self, basis: RadialBasis, grids: list[Grid]) -> None: ...
    def spectra(self, centres: Floats, out: Floats) -> None: ...
    def distances(
        self, oxygens: Floats, centres: Indices, reference: Floats, out: Floats, gradient: Floats | None
    ) -> None: ...
