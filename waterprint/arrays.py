"""Names for the array types that cross into the kernels, and evenly spread indices."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intc]
Ids = NDArray[np.int64]
Flags = NDArray[np.bool_]


def evenly_spaced(count: int, most: int) -> NDArray[np.intp]:
    """At most `most` of range(count), evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def indices_of(flags: Flags) -> Indices:
    return flags.nonzero()[0].astype(np.intc)


def unit_vectors(vectors: Floats) -> Floats:
    """Along the last axis."""
    return vectors / np.sqrt(np.vecdot(vectors, vectors))[..., None]


def components(count: int, first: NDArray, second: NDArray) -> Indices:
    """The connected component, numbered from 0, of each of `count` points that some pairs join."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def continued(clock: NDArray, earlier: NDArray, shares_first: bool = False) -> NDArray:
    """Steps or times, shifted to follow the earlier ones if they went back. The first may be their last."""
    if not (len(clock) and len(earlier) and clock[0] <= earlier[-1]):
        return clock
    spaced = clock if len(clock) > 1 else earlier
    interval = spaced[-1] - spaced[-2] if len(spaced) > 1 else 1
    return clock - clock[0] + earlier[-1] + (0 if shares_first else interval)
