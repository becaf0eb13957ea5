import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices
from .grid import Grid

def pair_counts(
    grid: Grid,
    labels: Indices,
    offsets: Floats,
    centres: Floats,
    centre_labels: Indices,
    centre_offsets: Floats,
    width: float,
    bins: int,
    own_reach: float,
) -> NDArray[np.int64]: ...
