import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices

class Grid:
    order: Indices
    slots: Indices
    overruns: Floats
    def __init__(self, points: Floats, lattice: Floats, spacing: float) -> None: ...
    def __len__(self) -> int: ...
    def pairs(
        self, centres: Indices, radius: float, with_vectors: bool = False, points: Floats | None = None
    ) -> tuple[NDArray[np.intp], Indices, Floats]: ...
    def nearest(
        self, centres: Indices, visits: Indices, indices: Indices, vectors: Floats, distances: Floats
    ) -> None: ...

def group_by_owner(owners: Indices, count: int) -> tuple[NDArray[np.intp], Indices]: ...
def nearest_within(
    grid: Grid,
    points: Floats,
    likely: float,
    radius: float,
    nearest: Indices,
    vectors: Floats,
) -> None: ...
