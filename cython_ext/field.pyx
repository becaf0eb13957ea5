"""Moves values between points and a periodic grid, by quadratic B-splines.

A place is a position in units of the grid's steps.
"""
import numpy as np

from libc.math cimport floor

from lanes cimport vectorised


cdef struct Stencil:
    # The three nodes around a place, along one axis.
    Py_ssize_t node[3]
    double weight[3]
    double derivative[3]


cdef inline void find_stencil(double place, Py_ssize_t size, Stencil* stencil) noexcept nogil:
    cdef double nearest = floor(place + 0.5), offset = place - nearest
    cdef Py_ssize_t middle = <Py_ssize_t> nearest
    cdef int k
    for k in range(3):
        stencil.node[k] = middle + k - 1
    if middle < 1 or middle > size - 2:
        for k in range(3):
            stencil.node[k] = (stencil.node[k] % size + size) % size
    stencil.weight[0] = 0.5 * (0.5 - offset) * (0.5 - offset)
    stencil.weight[1] = 0.75 - offset * offset
    stencil.weight[2] = 0.5 * (0.5 + offset) * (0.5 + offset)
    stencil.derivative[0] = offset - 0.5
    stencil.derivative[1] = -2 * offset
    stencil.derivative[2] = offset + 0.5


cdef inline (Stencil, Stencil, Stencil) stencils_at(
    const double[:, ::1] places, Py_ssize_t point, const Py_ssize_t* shape
) noexcept nogil:
    cdef Stencil along[3]
    cdef int axis
    for axis in range(3):
        find_stencil(places[axis, point], shape[axis], &along[axis])
    return along[0], along[1], along[2]


cdef vectorised spread(const double[:, ::1] places, float[:, :, ::1] grid) noexcept nogil:
    cdef Stencil x, y, z
    cdef Py_ssize_t point
    cdef int i, j, k
    cdef float* row
    for point in range(places.shape[1]):
        x, y, z = stencils_at(places, point, grid.shape)
        for i in range(3):
            for j in range(3):
                row = &grid[x.node[i], y.node[j], 0]
                for k in range(3):
                    row[z.node[k]] += <float> (x.weight[i] * y.weight[j] * z.weight[k])


def deposit(const double[:, ::1] places, shape):
    """A grid that holds a weight of one for each of the places, which are (3, n)."""
    cdef float[:, :, ::1] grid = np.zeros(shape, np.float32)
    with nogil:
        spread(places, grid)
    return np.asarray(grid)


cdef vectorised collect(
    const float[:, :, ::1] grid, const double[:, ::1] places, double[::1] values, double[:, ::1] derivatives
) noexcept nogil:
    cdef Stencil x, y, z
    cdef Py_ssize_t point
    cdef int i, j, k
    cdef double node, along, rise
    for point in range(places.shape[1]):
        x, y, z = stencils_at(places, point, grid.shape)
        for i in range(3):
            for j in range(3):
                along = rise = 0
                for k in range(3):
                    node = grid[x.node[i], y.node[j], z.node[k]]
                    along += z.weight[k] * node
                    rise += z.derivative[k] * node
                values[point] += x.weight[i] * y.weight[j] * along
                derivatives[0, point] += x.derivative[i] * y.weight[j] * along
                derivatives[1, point] += x.weight[i] * y.derivative[j] * along
                derivatives[2, point] += x.weight[i] * y.weight[j] * rise


def interpolate(const float[:, :, ::1] grid, const double[:, ::1] places):
    """The grid's values (n,) at the places (3, n), and its derivatives (3, n) per step."""
    cdef double[::1] values = np.zeros(places.shape[1])
    cdef double[:, ::1] derivatives = np.zeros((3, places.shape[1]))
    with nogil:
        collect(grid, places, values, derivatives)
    return np.asarray(values), np.asarray(derivatives)
