"""A periodic network, seen as the infinite one that it stands for.

A site is one image of a water. Its key holds the row in the upper 32 bits and the three cell shifts in 10
bits each, so a bond is a constant to add, and the order of two keys survives a translation.
"""
from libc.stdint cimport int64_t

from search cimport regrow

ctypedef int64_t Site

cdef enum:
    HOME = (512 << 20) | (512 << 10) | 512  # the shift (0, 0, 0)


cdef struct Links:
    const int* start  # water k has the bonds start[k] to start[k + 1]
    const Site* steps


cdef struct Listed:
    Site* items
    Py_ssize_t count
    Py_ssize_t capacity
    bint out_of_memory


cdef inline Links links_of(network) except *:
    """Valid while the network lives."""
    cdef const int[::1] start = network.start
    cdef const Site[::1] steps = network.steps
    cdef Links links
    links.start, links.steps = &start[0], NULL
    if steps.shape[0]:
        links.steps = &steps[0]
    return links


cdef inline Site home_of(Py_ssize_t row) noexcept nogil:
    return (<Site> row << 32) + HOME


cdef inline int row_of(Site site) noexcept nogil:
    return site >> 32


cdef inline int shift_of(Site site, int axis) noexcept nogil:
    return (site >> 10 * axis & 1023) - 512


cdef inline void append(Listed* listed, const Site* items, int count) noexcept nogil:
    cdef int k
    if listed.count + count > listed.capacity:
        if not regrow(&listed.items, (2 * listed.capacity + 4096) * sizeof(Site)):
            listed.out_of_memory = True
            return
        listed.capacity = 2 * listed.capacity + 4096
    for k in range(count):
        listed.items[listed.count + k] = items[k]
    listed.count += count


cdef inline object as_array(const Listed* listed):
    import numpy as np

    if listed.out_of_memory:
        raise MemoryError
    return np.array(<Site[:listed.count]> listed.items) if listed.count else np.empty(0, np.int64)
