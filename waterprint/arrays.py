"""Names for the array types that cross into the kernels, and evenly spread indices."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intc]
Ids = NDArray[np.int64]
Flags = NDArray[np.bool_]


def spread(count: int, most: int) -> NDArray[np.intp]:
    """At most `most` of range(count), evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def indices_of(flags: Flags) -> Indices:
    return flags.nonzero()[0].astype(np.intc)
