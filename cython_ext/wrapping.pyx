"""Positions as a file stores them: in single precision inside the cell, with counts of cell vectors."""
import numpy as np

from libc.string cimport memcpy


def wrap(const double[:, ::1] points, const double[::1] origin, const double[:, ::1] cell, duals):
    """The wrapped points and their images. `duals` are the cell's reciprocal rows, zero on an open axis."""
    cdef const double[:, ::1] inverse = duals
    cdef float[:, ::1] wrapped = np.empty((points.shape[0], 3), np.float32)
    cdef int[:, ::1] images = np.empty((points.shape[0], 3), np.intc)
    cdef double[9] vectors, rows  # copies, which the compiler can keep in registers
    cdef double x0 = origin[0], y0 = origin[1], z0 = origin[2], x, y, z, fraction
    cdef int[3] image
    cdef Py_ssize_t i
    cdef int k
    memcpy(vectors, &cell[0, 0], sizeof(vectors))
    memcpy(rows, &inverse[0, 0], sizeof(rows))
    with nogil:
        for i in range(points.shape[0]):
            x, y, z = points[i, 0] - x0, points[i, 1] - y0, points[i, 2] - z0
            for k in range(3):
                fraction = x * rows[3 * k] + y * rows[3 * k + 1] + z * rows[3 * k + 2]
                image[k] = <int> fraction - (fraction < <int> fraction)
                images[i, k] = image[k]
            if image[0] | image[1] | image[2]:
                for k in range(3):
                    wrapped[i, k] = points[i, k] - shift(image, vectors, k)
            else:
                for k in range(3):
                    wrapped[i, k] = points[i, k]
    return wrapped.base, images.base


def unwrap(const float[:, ::1] wrapped, const int[:, ::1] images, const double[:, ::1] cell):
    cdef double[:, ::1] points = np.asarray(wrapped).astype(float)
    cdef double[9] vectors
    cdef Py_ssize_t i
    cdef int k
    memcpy(vectors, &cell[0, 0], sizeof(vectors))
    with nogil:
        for i in range(wrapped.shape[0]):
            if images[i, 0] | images[i, 1] | images[i, 2]:
                for k in range(3):
                    points[i, k] += shift(&images[i, 0], vectors, k)
    return points.base


cdef inline double shift(const int* image, const double* cell, int axis) noexcept nogil:
    return image[0] * cell[axis] + image[1] * cell[3 + axis] + image[2] * cell[6 + axis]
