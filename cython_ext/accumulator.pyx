"""One thread's share of a gradient."""
import numpy as np

from libc.stdlib cimport calloc, free

from gradient cimport BLOCK_ROWS, WIDEST_ROW, Gradient


cdef class Accumulator:
    """Adds to `total` itself or, given `places`, to blocks of its own until `finish`.

    `places` ranks the points in space. A thread's centres are close together, so it needs few blocks.
    `weights` has one for each of its centres.
    """
    cdef Gradient gradient
    cdef Py_ssize_t block_count
    cdef double[:, ::1] total
    cdef const int[::1] places
    cdef const double[::1] weights

    def __init__(self, double[:, ::1] total, const double[::1] weights=None, const int[::1] places=None):
        assert total.shape[1] <= WIDEST_ROW
        self.total, self.weights, self.places = total, weights, places
        self.gradient.width, self.gradient.weight = total.shape[1], 1
        if weights is not None and weights.shape[0]:
            self.gradient.weights = &weights[0]
        if places is None:
            self.gradient.total = &total[0, 0]
            return
        self.gradient.places = &places[0]
        self.gradient.blocks = <double**> calloc(total.shape[0] // BLOCK_ROWS + 1, sizeof(double*))
        if not self.gradient.blocks:
            raise MemoryError
        self.block_count = total.shape[0] // BLOCK_ROWS + 1

    def __dealloc__(self):
        cdef Py_ssize_t block
        for block in range(self.block_count):
            free(self.gradient.blocks[block])
        free(self.gradient.blocks)

    @property
    def address(self):
        return <size_t> &self.gradient

    def finish(self, const int[::1] points=None):
        """Add the blocks to the total, and return the virial. `points` is the inverse of `places`."""
        cdef int width = self.gradient.width, k
        cdef Py_ssize_t block, place, first
        cdef const double* rows
        if self.gradient.out_of_memory:
            raise MemoryError
        for block in range(self.block_count):
            rows, first = self.gradient.blocks[block], block * BLOCK_ROWS
            if rows:
                for place in range(first, min(first + BLOCK_ROWS, points.shape[0])):
                    for k in range(width):
                        self.total[points[place], k] += rows[(place - first) * width + k]
        cdef double[:, ::1] virial = np.empty((3, 3))
        for k in range(9):
            virial[k // 3, k % 3] = self.gradient.virial[k]
        return virial.base
