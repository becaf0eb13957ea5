"""Names for the array types that cross into the kernels."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intc]
Flags = NDArray[np.bool_]
