import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices

def wrap(
    points: Floats, origin: Floats, cell: Floats, duals: Floats
) -> tuple[NDArray[np.float32], Indices]: ...
def unwrap(wrapped: NDArray[np.float32], images: Indices, cell: Floats) -> Floats: ...
